//! Places phis at the iterated dominance frontier of each slot's stores (pruned SSA).
//!
//! DCE would remove an unused phi, but N short-lived slots in a loop with N breaks would first get N² operands. So two
//! cheap approximations of liveness prune the phis: a slot's scope, and a bounded backward search.

use spirel_core::grammar::{Decoration, Op};
use spirel_core::graph::Adjacency;
use spirel_ir::{Block, Cfg, Function, Id, Operand};

use super::parts::Parts;
use crate::context::Context;

/// How many edges the search for a slot's live blocks may follow, beyond one for each read.
const MAX_EDGES_SEARCHED: usize = 64;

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
    // The blocks that write each slot, and those that read what they have not written.
    let (mut writes, mut reads) =
        (Vec::<(u32, Block)>::with_capacity(parts.accesses.len()), Vec::with_capacity(parts.accesses.len()));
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
            if !overwrites && usage.last_write != Some(block) {
                usage.crosses_blocks = true;
                reads.push((slot, block));
            }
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
    let key = |&(slot, block): &(u32, Block)| u64::from(slot) << 32 | u64::from(block.0);
    writes.sort_unstable_by_key(key);
    reads.retain(|&(slot, _)| usages[slot as usize].scope.is_none());
    reads.sort_unstable_by_key(key);
    let mut live = vec![u32::MAX; function.blocks.len()];

    let mut frontiers = Adjacency::default();
    cx.cfg.dominance_frontiers(&mut frontiers);
    let (mut placed, mut pending) = (vec![u32::MAX; function.blocks.len()], Vec::new());
    let mut blank = Vec::new();
    for writes in writes.chunk_by(|a, b| a.0 == b.0) {
        let slot = writes[0].0;
        let (part, scope) = (&parts[parts.slots[slot as usize]], usages[slot as usize].scope);
        let is_pruned = scope.is_none() && mark_live(cx.cfg, writes, &reads, &mut live, &mut pending);
        pending.clear();
        pending.extend(writes.iter().map(|write| write.1));
        while let Some(block) = pending.pop() {
            for &join in frontiers.of(block) {
                let matters = scope.is_none_or(|scope| scope != join && cx.cfg.dominates(scope, join))
                    && (!is_pruned || live[join.index()] == slot);
                if matters && std::mem::replace(&mut placed[join.index()], slot) != slot {
                    blank.clear();
                    for &from in cx.cfg.predecessors(join) {
                        blank.extend([Operand::Id(Id::NONE), from.into()]);
                    }
                    let phi = cx.arena.create(Op::Phi, part.ty, &blank);
                    cx.arena.inherit(part.variable, phi, &[Decoration::RelaxedPrecision]);
                    phis.push((join, slot, phi));
                    pending.push(join);
                }
            }
        }
    }
    phis.sort_unstable_by_key(|&(block, slot, _)| u64::from(block.0) << 32 | u64::from(slot));
    let mut starts = vec![0; function.blocks.len() + 1];
    phis.iter().for_each(|phi| starts[phi.0.index() + 1] += 1);
    (1..starts.len()).for_each(|block| starts[block] += starts[block - 1]);
    Phis { phis, starts }
}

/// Writes the slot of `writes` into `live` for each block where it is live on entry. Returns false if the search ran
/// out of budget.
fn mark_live(
    cfg: &Cfg,
    writes: &[(u32, Block)],
    all_reads: &[(u32, Block)],
    live: &mut [u32],
    pending: &mut Vec<Block>,
) -> bool {
    let slot = writes[0].0;
    let reads =
        all_reads[all_reads.partition_point(|read| read.0 < slot)..].iter().take_while(|read| read.0 == slot);
    pending.extend(reads.map(|read| read.1));
    let mut budget = pending.len() + MAX_EDGES_SEARCHED;
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut live[block.index()], slot) != slot {
            let Some(left) = budget.checked_sub(cfg.predecessors(block).len()) else { return false };
            budget = left;
            pending.extend(
                cfg.predecessors(block)
                    .iter()
                    .filter(|&&from| writes.binary_search_by_key(&from, |write| write.1).is_err()),
            );
        }
    }
    true
}
