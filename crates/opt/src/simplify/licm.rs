//! Loop-invariant code motion (LICM), and hoisting to a common dominator for GVN. Only cheap, speculatable instructions
//! move.
//!
//! The sweep has already rewritten the earlier blocks, so hoisting only changes an instruction's entry in the map of
//! defining blocks. The blocks' bodies are updated at the end.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id, PooledMap, Revisit};

use crate::analysis::hoisting;
use crate::analysis::speculation::may_speculate;
use crate::context::Context;

/// How far up the dominator tree GVN hoists. A value that is far from its users holds a register for longer.
const MAX_CLIMB: usize = 24;

#[derive(Default)]
pub(super) struct Licm {
    /// The hoisted instructions with their new blocks, each after its operands.
    moves: Vec<(Block, Id)>,
    /// The blocks that have lost an instruction after the sweep had passed them.
    sources: Vec<Block>,
}

impl Licm {
    /// Hoists `id` out of each loop in which it is invariant and runs in every iteration. Returns its defining block.
    pub fn out_of_loops(
        &mut self,
        cx: &mut Context<'_>,
        def_blocks: &PooledMap<'_, Block>,
        id: Id,
        block: Block,
    ) -> Block {
        let (mut def_block, cfg) = (block, &*cx.cfg);
        while let Some(header) = cfg.loop_around(def_block) {
            let Some(before) = cfg.dominators().parent(header) else { break };
            if !(is_invariant(cx, def_blocks, id, header)
                && may_move(cx, id)
                && hoisting::pays_out_of_loop(cx.arena, id))
            {
                break;
            }
            let always_runs =
                cfg.entries_and_latches(header).1.iter().all(|&latch| cfg.dominates(def_block, latch));
            if !always_runs || cfg.loop_around(before) != cfg.innermost_loop(header) {
                cx.arena.flag(id, Revisit::Placement);
                break;
            }
            def_block = before;
        }
        if def_block != block {
            self.moves.push((def_block, id));
        }
        def_block
    }

    /// Hoists `id` to a dominator of `block`, unless that would move it into another loop.
    pub fn share(
        &mut self,
        cx: &Context<'_>,
        def_blocks: &mut PooledMap<'_, Block>,
        id: Id,
        block: Block,
    ) -> bool {
        let (cfg, Some(def_block)) = (&*cx.cfg, def_blocks.get(id)) else { return false };
        let encloses = |header: Block| cfg.loop_end(header).is_some_and(|end| block < end);
        let serves_both =
            |&above: &Block| cfg.dominates(above, block) && cfg.loop_around(above).is_none_or(encloses);
        let mut above =
            std::iter::successors(Some(def_block), |&block| cfg.dominators().parent(block)).take(MAX_CLIMB);
        let Some(target) = above.find(serves_both).filter(|&target| {
            cfg.is_structured()
                && has_operands_in(cx, def_blocks, id, target)
                && may_move(cx, id)
                && hoisting::pays_to_share(cx.arena, cx.level, id, target, block)
        }) else {
            return false;
        };
        def_blocks.insert(id, target);
        self.moves.push((target, id));
        self.sources.push(def_block);
        true
    }

    /// Moves each hoisted instruction to the end of its new block.
    pub fn finish(mut self, def_blocks: &PooledMap<'_, Block>, function: &mut Function) {
        self.sources.sort_unstable();
        self.sources.dedup();
        let is_def_block =
            |block: Block, id: Id| def_blocks.get(id).is_none_or(|def_block| def_block == block);
        for block in self.sources {
            function[block].body.retain(|&id| is_def_block(block, id));
        }
        for (block, id) in self.moves.into_iter().filter(|&(block, id)| is_def_block(block, id)) {
            function[block].body.push(id);
        }
    }
}

/// Whether the operands of `id`, which is in the loop of `header`, all come from outside it. Those that come before the
/// header in structured order dominate it.
#[inline]
pub(super) fn is_invariant(
    cx: &Context<'_>,
    def_blocks: &PooledMap<'_, Block>,
    id: Id,
    header: Block,
) -> bool {
    let is_inside = |arg: Id| def_blocks.get(arg).is_some_and(|def_block| def_block >= header);
    !cx.arena.args(id).any(is_inside)
}

#[inline]
fn has_operands_in(cx: &Context<'_>, def_blocks: &PooledMap<'_, Block>, id: Id, block: Block) -> bool {
    cx.arena
        .args(id)
        .all(|arg| def_blocks.get(arg).is_none_or(|def_block| cx.cfg.dominates(def_block, block)))
}

/// An access chain costs nothing until it is used. Images stay where their users are.
fn may_move(cx: &Context<'_>, id: Id) -> bool {
    let arena = &*cx.arena;
    match arena.op(id) {
        Op::AccessChain => {
            arena.args(id).skip(1).all(|index| arena.is_constant(index))
                && arena.op(arena.arg(id, 0)) == Op::Variable
        }
        _ => may_speculate(arena, cx.info, id) && cx.info.may_store(arena, id),
    }
}
