//! Single-entry, single-exit (SESE) regions, and the splitting and merging of blocks.
//!
//! Blocks are in structured order, so a region's blocks are a range of numbers.

use spirel_core::grammar::{Op, ShaderDebugInfo};

use crate::{Arena, Block, Function, Id, Module, Point, Sites};

/// The code from one point of a function up to a later one.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The point before the region's first instruction.
    pub start: Point,
    /// The point after the region's last instruction.
    pub end: Point,
}

impl Region {
    /// The region's blocks after the one that it starts in.
    pub fn later_blocks(self) -> impl DoubleEndedIterator<Item = Block> + Clone {
        (self.start.block.0 + 1..=self.end.block.0).map(Block)
    }

    /// The region's instructions in order, without the labels.
    pub fn insts(self, module: &Module) -> Vec<Id> {
        let Region { start, end } = self;
        let (function, first, last) =
            (&module.functions[start.function], module.block(start), module.block(end));
        let blocks = &function.blocks[start.block.index()..end.block.index()];
        let to_end = blocks.iter().flat_map(|block| block.insts());
        let to_end = to_end.chain(last.phis.iter().chain(&last.body[..end.index]).copied());
        to_end.skip(first.phis.len() + start.index).collect()
    }
}

impl Sites {
    /// Whether control enters `region` only at its start, and goes on in the function only at its end, and each
    /// construct that begins or ends in it lies wholly inside.
    pub fn is_closed(&self, module: &Module, region: Region) -> bool {
        let Region { start, end } = region;
        let (function, cfg) = (&module.functions[start.function], self.cfg(start.function));
        let is_source = |block: Block| (start.block..end.block).contains(&block);
        let is_target = |block: Block| start.block < block && block <= end.block;
        let stays = |block: Block| {
            let ends = [function[block].merge, function[block].terminator];
            ends.into_iter().flat_map(|id| module.arena.targets(id)).all(is_target)
        };
        let is_entered_from_inside = |block: Block| {
            let headers = cfg.merge_of(block).into_iter().chain(cfg.continue_of(block));
            cfg.predecessors(block).iter().copied().chain(headers).all(is_source)
        };
        start.function == end.function
            && (start.block, start.index) <= (end.block, end.index)
            && cfg.is_reachable(end.block)
            && region.later_blocks().all(|block| stays(Block(block.0 - 1)) && is_entered_from_inside(block))
    }
}

impl Module {
    /// Whether a block can be [cut in two](Function::split) at `point`, and code be put between the halves.
    pub fn may_split(&self, point: Point) -> bool {
        let (arena, block) = (&self.arena, self.block(point));
        let (early, late) = block.body.split_at(point.index);
        let is_tied = |&id: &Id| {
            let is_early_sampler = |arg| arena.op(arg) == Op::SampledImage && early.contains(&arg);
            arena.debug_op(id) == Some(ShaderDebugInfo::DebugFunctionDefinition)
                || arena.args(id).any(is_early_sampler)
        };
        arena.op(block.merge) != Op::LoopMerge && !late.iter().any(is_tied)
    }
}

impl Function {
    /// Moves all of `next` into `block`, which is its only predecessor. Its phis become copies.
    pub fn absorb(&mut self, arena: &mut Arena, block: Block, next: Block) {
        let taken = std::mem::take(&mut self[next]);
        for &phi in &taken.phis {
            arena.rewrite(phi, Op::CopyObject, &[arena.arg(phi, 0).into()]);
        }
        for target in arena.targets(taken.terminator).collect::<Vec<_>>() {
            self.rename_predecessor(arena, target, next, block);
        }
        let joined = &mut self[block];
        joined.body.extend(taken.phis.into_iter().chain(taken.body));
        joined.terminator = taken.terminator;
        if taken.merge.is_some() {
            joined.merge = taken.merge;
        }
    }
}
