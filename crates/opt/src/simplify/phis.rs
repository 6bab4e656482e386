//! Removes redundant phis: those with one incoming value, and those that equal another phi of their block.

use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id, PooledMap};

use super::edges::Edges;
use super::gvn::Gvn;
use crate::context::Context;
use crate::edit::replace_phis;

/// Returns how many phis it removed. Edges that are not taken, and undefined values, are ignored.
pub(super) fn remove_redundant(
    cx: &mut Context<'_>,
    function: &mut Function,
    block: Block,
    edges: &Edges,
    gvn: &mut Gvn,
    def_blocks: &mut PooledMap<'_, Block>,
) -> usize {
    let Context { arena, cfg, info, .. } = cx;
    // A block that only later ones enter may be on a dead cycle, where each value would replace itself.
    let is_entered = cfg.entries_and_latches(block).0.iter().any(|&from| edges.is_taken(cfg, from, block));
    replace_phis(arena, function, block, |arena, phi| {
        arena.refresh(phi);
        let taken =
            arena.incoming(phi).filter(|&(value, from)| value != phi && edges.is_taken(cfg, from, block));
        let values = taken.map(|(value, _)| value);
        let mut defined = values.clone().filter(|&value| !arena.is_undef(value));
        let is_above = |value: Id| match def_blocks.get(value) {
            Some(def_block) => def_block != block && cfg.dominates(def_block, block),
            None => arena.effect(value) == Effect::Declaration || arena.op(value) == Op::Variable,
        };
        let only = match defined.next() {
            None => values.clone().next(),
            Some(first) if defined.any(|other| other != first) => None,
            Some(first) => {
                Some(first).filter(|_| is_above(first) || values.clone().all(|value| value == first))
            }
        };
        def_blocks.insert(phi, block);
        only.filter(|_| is_entered).or_else(|| {
            let slot = gvn.slot(arena, info, phi);
            if def_blocks.get(*slot) != Some(block) {
                *slot = phi;
            }
            Some(*slot).filter(|&other| other != phi)
        })
    })
}
