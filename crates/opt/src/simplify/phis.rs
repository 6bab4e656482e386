//! Removes redundant phis: those with one incoming value, and those that equal another phi of their block.

use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id, PooledMap, Revisit};

use super::edges::Edges;
use crate::analysis::ValueTable;
use crate::context::Context;
use crate::edit::replace_phis;

/// Returns how many phis it removed. Edges that are not taken, and undefined values, are ignored.
pub(super) fn remove_redundant(
    cx: &mut Context<'_>,
    function: &mut Function,
    block: Block,
    edges: &Edges,
    gvn: &mut ValueTable,
    def_blocks: &mut PooledMap<'_, Block>,
) -> usize {
    let Context { arena, cfg, info, .. } = cx;
    // A block that only later ones enter may be on a dead cycle, where each value would replace itself.
    let is_entered = cfg.entries_and_latches(block).0.iter().any(|&from| edges.is_taken(cfg, from, block));
    replace_phis(arena, function, block, |arena, phi| {
        arena.refresh(phi);
        let (mut undefined, mut defined, mut is_mixed) = (None, None, false);
        for (value, from) in arena.incoming(phi) {
            if value == phi || !edges.is_taken(cfg, from, block) {
                continue;
            } else if arena.is_undef(value) {
                undefined = undefined.or(Some(value));
            } else if *defined.get_or_insert(value) != value {
                is_mixed = true;
                break;
            }
        }
        let is_above = |value: Id| match def_blocks.get(value) {
            Some(def_block) => def_block != block && cfg.dominates(def_block, block),
            None => arena.effect(value) == Effect::Declaration || arena.op(value) == Op::Variable,
        };
        let only = match defined {
            _ if is_mixed => None,
            Some(value) if undefined.is_some() && !is_above(value) => {
                // The value may yet be hoisted above the phi.
                arena.flag(phi, Revisit::Placement);
                None
            }
            _ => defined.or(undefined),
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
