//! Places phis, at the iterated dominance frontier of each slot's stores.

use spirel_core::grammar::{Decoration, Op};
use spirel_core::graph::Adjacency;
use spirel_ir::{Block, Function, Id, Operands};

use super::parts::Parts;
use crate::context::Context;

/// The new phis, each with its slot, sorted by block.
pub(super) struct Phis {
    phis: Vec<(Block, u32, Id)>,
    /// Where each block's phis start in `phis`. It is empty if there are none.
    starts: Vec<u32>,
}

impl Phis {
    #[inline]
    pub fn of(&self, block: Block) -> impl Iterator<Item = (u32, Id)> {
        let range = self
            .starts
            .get(block.index()..block.index() + 2)
            .map_or(0..0, |at| at[0] as usize..at[1] as usize);
        self.phis[range].iter().map(|&(_, slot, phi)| (slot, phi))
    }
}

/// How one slot is accessed.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// A block that starts by overwriting the slot, and dominates all its other accesses. What the slot
    /// holds outside that block's region cannot matter.
    scope: Option<Block>,
    last_write: Option<Block>,
    is_accessed: bool,
    /// Whether some block reads what another wrote.
    crosses_blocks: bool,
}

pub(super) fn place(cx: &mut Context<'_>, function: &Function, parts: &Parts) -> Phis {
    let mut usages = vec![Usage::default(); parts.slots.len()];
    let mut writes: Vec<(u32, Block)> = Vec::new();
    for access in &parts.accesses {
        let (block, owner) = (access.block, parts[access.part].owner);
        let overwrites = access.is_write && owner == access.part;
        for slot in parts[owner].slots.clone() {
            let usage = &mut usages[slot as usize];
            usage.scope = match usage.is_accessed {
                true => usage.scope.filter(|&scope| cx.cfg.dominates(scope, block)),
                false => overwrites.then_some(block),
            };
            usage.is_accessed = true;
            usage.crosses_blocks |= !overwrites && usage.last_write != Some(block);
            if access.is_write && usage.last_write.replace(block) != Some(block) {
                writes.push((slot, block));
            }
        }
    }
    writes.retain(|&(slot, block)| {
        usages[slot as usize].crosses_blocks && usages[slot as usize].scope != Some(block)
    });
    let mut phis = Vec::new();
    if writes.is_empty() {
        return Phis { phis, starts: Vec::new() };
    }
    writes.sort_unstable();

    let mut frontiers = Adjacency::default();
    cx.cfg.dominance_frontiers(&mut frontiers);
    let (mut placed, mut pending) = (vec![u32::MAX; function.blocks.len()], Vec::new());
    for writes in writes.chunk_by(|a, b| a.0 == b.0) {
        let slot = writes[0].0;
        let (part, scope) = (&parts[parts.slots[slot as usize]], usages[slot as usize].scope);
        pending.extend(writes.iter().map(|write| write.1));
        while let Some(block) = pending.pop() {
            for &join in frontiers.of(block) {
                let matters = scope.is_none_or(|scope| scope != join && cx.cfg.dominates(scope, join));
                if matters && std::mem::replace(&mut placed[join.index()], slot) != slot {
                    let blank: Operands = cx
                        .cfg
                        .predecessors(join)
                        .iter()
                        .flat_map(|&from| [Id::NONE.into(), from.into()])
                        .collect();
                    let phi = cx.arena.create(Op::Phi, part.ty, &blank);
                    cx.arena.inherit(part.variable, phi, &[Decoration::RelaxedPrecision]);
                    phis.push((join, slot, phi));
                    pending.push(join);
                }
            }
        }
    }
    phis.sort_unstable();
    let mut starts = vec![0; function.blocks.len() + 1];
    phis.iter().for_each(|phi| starts[phi.0.index() + 1] += 1);
    (1..starts.len()).for_each(|block| starts[block] += starts[block - 1]);
    Phis { phis, starts }
}
