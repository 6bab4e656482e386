//! Splits and merges blocks, and adds edges that are never taken.

use spirel_core::grammar::ExecutionModel;

use super::prelude::*;

/// Splits a block in two.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SplitBlock {
    before: Name,
}

impl Transform for SplitBlock {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(SplitBlock { before: p.any_point(rng)?.0 })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let point = p.before(self.before).filter(|&point| p.may_split(point))?;

        p.split(point);
        Some(())
    }
}

/// The block that the one ending at `end` branches to, if it does nothing else.
fn only_successor(p: &Program, end: Point) -> Option<Block> {
    let block = p.block(end);
    require!(p.op(block.terminator) == Op::Branch && !block.merge.is_some());
    p.targets(block.terminator).next()
}

/// Joins a block with its only successor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MergeBlocks {
    block: Name,
}

impl MergeBlocks {
    fn partner(p: &Program, end: Point) -> Option<Block> {
        let (next, cfg) = (only_successor(p, end)?, p.cfg(end.function));
        let data = &p.function(end.function)[next];
        let has_role = cfg.merge_of(next).is_some() || cfg.continue_of(next).is_some();
        require!(cfg.predecessors(next).len() == 1 && !has_role && p.op(data.merge) != Op::LoopMerge);
        require!(data.phis.iter().all(|&phi| p.is_plain(p.ty(phi))));
        Some(next)
    }
}

impl Transform for MergeBlocks {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(MergeBlocks { block: p.any_block(rng, |end| Self::partner(p, end).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let end = p.labeled(self.block)?;
        let next = Self::partner(p, end)?;

        let (arena, function) = p.edit(end.function);
        function.absorb(arena, end.block, next);
        Some(())
    }
}

/// Splits an edge. Before a loop's header, the new block is a preheader.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InterposeBlock {
    from: Name,
    to: Name,
}

impl Transform for InterposeBlock {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let from = p.any_block(rng, |end| !p.cfg(end.function).successors(end.block).is_empty())?;
        let end = p.labeled(from)?;
        let to = rng.pick(p.cfg(end.function).successors(end.block))?;
        Some(InterposeBlock { from, to: p.name(p.function(end.function)[to].label) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (from, to) = (p.labeled(self.from)?, p.labeled(self.to)?);
        let (cfg, block) = (p.cfg(from.function), p.block(from));
        require!(from.function == to.function && cfg.successors(from.block).contains(&to.block));
        // A branch that opens no selection is legal only while it leads straight out of a construct.
        let is_free = p.op(block.terminator) == Op::Branch || p.op(block.merge) == Op::SelectionMerge;
        require!(
            !p.is_structured || is_free && p.op(block.terminator) != Op::Switch && to.block > from.block
        );

        let (arena, function) = p.edit(from.function);
        function.interpose(arena, to.block, &[from.block]);
        Some(())
    }
}

/// Adds a selection, one arm of which is empty and dead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddDeadBlock {
    before: Name,
    condition: bool,
}

impl Transform for AddDeadBlock {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(AddDeadBlock { before: p.any_point(rng)?.0, condition: rng.one_in(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let point = p.before(self.before).filter(|&point| p.may_split(point))?;

        let tail = p.split(point);
        let dead = p.add_block_to(point.function, tail);
        p.mark_dead(point.function, dead);
        p.branch_always(point, self.condition, [tail, dead], Some(tail));
        Some(())
    }
}

/// Adds an edge that is never taken: a break or a continue, or in a kernel a jump to any block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddDeadJump {
    from: Name,
    to: Name,
    condition: bool,
}

impl AddDeadJump {
    fn targets(p: &Program, end: Point) -> Vec<Block> {
        let (function, cfg) = (p.function(end.function), p.cfg(end.function));
        let Some(next) = only_successor(p, end).filter(|_| !cfg.in_continue(end.block)) else {
            return Vec::new();
        };
        let mut targets: Vec<Block> = if p.is_structured {
            let headers =
                [cfg.parent(end.block), cfg.innermost_breakable(end.block), cfg.innermost_loop(end.block)];
            headers.into_iter().flatten().flat_map(|header| p.targets(function[header].merge)).collect()
        } else if function.insts().any(|id| matches!(p.effect(id), Effect::Opaque | Effect::Convergent)) {
            // A kernel's invocations reconverge according to its loops, so those must stay as they are.
            let loops = function.block_ids().filter_map(|header| Some(header..cfg.loop_end(header)?));
            let others: Vec<_> = loops.filter(|range| !range.contains(&end.block)).collect();
            let is_inside = |block: &Block| others.iter().any(|range| range.contains(block));
            function.block_ids().filter(|block| *block > end.block && !is_inside(block)).collect()
        } else {
            function.block_ids().skip(1).collect()
        };
        let has_plain_phis = |block: Block| function[block].phis.iter().all(|&phi| p.is_plain(p.ty(phi)));
        targets.retain(|&block| block != next && cfg.is_reachable(block) && has_plain_phis(block));
        targets
    }
}

impl Transform for AddDeadJump {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let from = p.any_block(rng, |end| !Self::targets(p, end).is_empty())?;
        let end = p.labeled(from)?;
        let to = p.function(end.function)[rng.pick(&Self::targets(p, end))?].label;
        Some(AddDeadJump { from, to: p.name(to), condition: rng.one_in(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (from, to) = (p.labeled(self.from)?, p.labeled(self.to)?);
        let next = only_successor(p, from)?;
        require!(from.function == to.function && Self::targets(p, from).contains(&to.block));
        require!(p.edge_keeps_dominance(from, to.block));

        p.branch_always(from, self.condition, [next, to.block], None);
        Some(())
    }
}

/// Makes a dead block leave its function, or end the invocation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddDeadExit {
    block: Name,
    exit: Exit,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Exit {
    Return,
    Kill,
    Unreachable,
}

impl Transform for AddDeadExit {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let block = p.any_block(rng, |end| only_successor(p, end).is_some() && p.is_dead(end))?;
        Some(AddDeadExit {
            block,
            exit: rng.pick(&[Exit::Return, Exit::Return, Exit::Kill, Exit::Unreachable])?,
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let end = p.labeled(self.block)?;
        let (next, cfg, terminator) = (only_successor(p, end)?, p.cfg(end.function), p.block(end).terminator);
        let entries = cfg.entries_and_latches(next).0.iter().filter(|&&from| cfg.is_reachable(from));
        require!(p.is_dead(end) && !cfg.in_continue(end.block) && next > end.block && entries.count() > 1);
        require!(p.is_plain_or_void(p.ty(p.function(end.function).id)));
        let models: Vec<_> = p.module.preamble_of(Op::EntryPoint).map(|entry| p.literal(entry, 0)).collect();
        let is_fragment =
            !models.is_empty() && models.iter().all(|&model| model == Some(ExecutionModel::Fragment.0));
        require!(is_fragment || !matches!(self.exit, Exit::Kill));

        match self.exit {
            Exit::Return => p.return_zero(end.function, terminator),
            Exit::Kill => p.edit(end.function).0.rewrite(terminator, Op::Kill, &[]),
            Exit::Unreachable => p.edit(end.function).0.rewrite(terminator, Op::Unreachable, &[]),
        }
        Some(())
    }
}
