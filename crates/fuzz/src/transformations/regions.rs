//! Wraps regions in constructs, and converts between branches and selects.

use rustc_hash::FxHashMap;
use spirel_ir::Construct;

use super::prelude::*;
use crate::program::{Isolated, branch_on};

/// Makes a run the body of a loop that runs once, or the only case of a switch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WrapInConstruct {
    run: Run,
    is_loop: bool,
}

impl Transform for WrapInConstruct {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(WrapInConstruct { run: p.any_run(rng)?, is_loop: !rng.one_in(3) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let region = p.region(self.run).filter(|&region| p.may_isolate(region))?;
        require!(self.is_loop || p.is_structured);

        let (index, Isolated { head, first, last, tail }) = (region.start.function, p.isolate(region));
        if !self.is_loop {
            let (arena, function) = p.edit(index);
            function.open_breakable(arena, head, first, tail);
            return Some(());
        }
        let (header, latch) = (p.add_block_to(index, first), p.add_block_to(index, tail));
        let (arena, function) = p.edit(index);
        function.jump(arena, head, header);
        function.jump(arena, last, latch);
        p.open_loop(index, header, tail, latch);
        p.branch_always(p.end_of(index, latch), false, [tail, header], None);
        Some(())
    }
}

/// Makes a run the live arm of a selection. The dead arm is empty, or a copy of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WrapInBranches {
    run: Run,
    condition: bool,
    duplicates: bool,
}

impl Transform for WrapInBranches {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(WrapInBranches { run: p.any_run(rng)?, condition: rng.one_in(2), duplicates: rng.one_in(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let region = p.region(self.run).filter(|&region| p.may_isolate(region))?;
        let (escaping, mut spared) = (p.escaping(region)?, region.insts(&p.module));
        // Some opaque instructions, such as those of an interlock, must stand outside all control flow.
        require!(spared.iter().all(|&id| p.effect(id) != Effect::Opaque || p.op(id) == Op::FunctionCall));

        let (function, Isolated { first, last, tail, .. }) = (region.start.function, p.isolate(region));
        let mut copies = FxHashMap::default();
        let [dead, dead_end] = if self.duplicates {
            let blocks = [first].into_iter().chain(region.later_blocks());
            let sources: Vec<_> = blocks.map(|block| (block, p.function(function)[block].clone())).collect();
            let blocks = p.copy_blocks(&sources, function, &mut copies);
            [blocks[&first], blocks[&last]]
        } else {
            [p.add_block_to(function, tail); 2]
        };
        p.mark_dead(function, dead);
        p.branch_always(region.start, self.condition, [first, dead], Some(tail));
        for value in escaping {
            let ty = p.ty(value);
            let other = copies.get(&value).copied().unwrap_or_else(|| p.zero(ty));
            let phi =
                p.create_like(value, Op::Phi, &[value.into(), last.into(), other.into(), dead_end.into()]);
            spared.push(phi);
            p.replace_uses(function, value, phi, &spared);
            p.edit(function).1[tail].phis.push(phi);
        }
        Some(())
    }
}

/// If-conversion: runs both arms of a selection, and selects between their values. An instruction that is not
/// speculatable stays under a selection of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Flatten {
    header: Name,
}

/// The blocks of one arm, which follow each other.
type Arm = Vec<Block>;

impl Flatten {
    /// The arms and the merge block.
    fn arms(p: &Program, end: Point) -> Option<([Arm; 2], Block)> {
        const MAX_GUARDED: usize = 12;
        let (function, cfg) = (p.function(end.function), p.cfg(end.function));
        require!(p.is_structured && function.construct(p, end.block) == Some(Construct::If));
        let merge = function.merge_target(p, end.block)?;
        let &[yes, no] = cfg.successors(end.block) else { return None };
        let follow = |mut block: Block| {
            let mut arm = Arm::new();
            while block != merge {
                let data = &function[block];
                require!(cfg.parent(block) == Some(end.block) && cfg.predecessors(block).len() == 1);
                require!(
                    p.op(data.terminator) == Op::Branch && !data.merge.is_some() && data.phis.is_empty()
                );
                arm.push(std::mem::replace(&mut block, p.targets(data.terminator).next()?));
            }
            Some(arm)
        };
        let arms = [follow(yes)?, follow(no)?];
        let insts = arms.iter().flatten().flat_map(|&block| &function[block].body);
        require!(insts.clone().all(|&id| p.op(id) != Op::SampledImage && p.effect(id) != Effect::Debug));
        let guarded: Vec<Id> = insts.copied().filter(|&id| Self::needs_guard(p, id)).collect();
        require!(guarded.len() <= MAX_GUARDED && guarded.iter().all(|&id| Self::may_guard(p, id)));
        require!(cfg.predecessors(merge).len() == 2);
        require!(function[merge].phis.iter().all(|&phi| p.is_scalar(p.ty(phi))));
        Some((arms, merge))
    }

    fn needs_guard(p: &Program, id: Id) -> bool {
        !p.effect(id).may_speculate() || !p.is_undecorated(id)
    }

    /// Whether `id` may get a selection of its own: its result must pass through a phi, and it must not be convergent.
    fn may_guard(p: &Program, id: Id) -> bool {
        (!p.ty(id).is_some() || p.is_plain_or_void(p.ty(id)))
            && !matches!(p.effect(id), Effect::Opaque | Effect::Convergent)
    }

    /// Puts `id` at `end`, to run only if `condition` is `wanted`. Otherwise its users get zero.
    fn guard(p: &mut Program, end: &mut Point, id: Id, condition: Id, wanted: bool) {
        let Isolated { head, first, tail, .. } = p.isolate(Region { start: *end, end: *end });
        p.place_at(&mut p.end_of(end.function, first), id);
        let targets = if wanted { [first, tail] } else { [tail, first] };
        branch_on(p.edit(end.function), head, condition, targets, Some(tail));
        *end = p.end_of(end.function, tail);
        let ty = p.ty(id);
        if p.is_plain(ty) {
            let zero = p.zero(ty);
            let phi = p.create_like(id, Op::Phi, &[id.into(), first.into(), zero.into(), head.into()]);
            p.replace_uses(end.function, id, phi, &[]);
            p.edit(end.function).1[tail].phis.push(phi);
        }
    }
}

impl Transform for Flatten {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(Flatten { header: p.any_block(rng, |end| Self::arms(p, end).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut end = p.labeled(self.header)?;
        let (arms, merge) = Self::arms(p, end)?;

        let (index, condition) = (end.function, p.arg(p.block(end).terminator, 0));
        let sources = arms.each_ref().map(|arm| arm.last().copied().unwrap_or(end.block));
        let (arena, function) = p.edit(index);
        for &phi in &function[merge].phis {
            let from =
                |source| arena.incoming(phi).find(|pair| pair.1 == source).map_or(Id::NONE, |pair| pair.0);
            let [yes, no] = sources.map(from);
            arena.rewrite(phi, Op::Select, &[condition.into(), yes.into(), no.into()]);
        }
        function[end.block].merge = Id::NONE;
        function.jump(arena, end.block, merge);
        // The arms keep listing what they held, so that its operands can be replaced, until they are dropped.
        for (arm, wanted) in arms.into_iter().zip([true, false]) {
            for id in
                arm.into_iter().flat_map(|block| p.function(index)[block].body.clone()).collect::<Vec<_>>()
            {
                p.facts.forget(id);
                if Self::needs_guard(p, id) {
                    Self::guard(p, &mut end, id, condition, wanted);
                } else {
                    p.place_at(&mut end, id);
                }
            }
        }
        for select in std::mem::take(&mut p.edit(index).1[merge].phis) {
            p.place_at(&mut end, select);
        }
        Some(())
    }
}

/// Turns an `OpSelect` into a branch and a phi.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SelectToBranch {
    select: Name,
}

impl Transform for SelectToBranch {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let select = p.any_inst(rng, |id| p.op(id) == Op::Select && p.is_defined(p.arg(id, 0)))?;
        Some(SelectToBranch { select })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (select, point) = p.find(self.select, &[Slot::Body])?;
        let [condition, yes, no] = [0, 1, 2].map(|position| p.arg(select, position));
        require!(p.op(select) == Op::Select && p.is_plain(p.ty(select)) && p.is_undecorated(select));
        require!(p.is_scalar(p.ty(condition)) && p.is_defined(condition) && p.may_split(point));

        let Isolated { head, first: middle, tail, .. } = p.isolate(Region { start: point, end: point });
        let merge = p.is_structured.then_some(tail);
        branch_on(p.edit(point.function), head, condition, [middle, tail], merge);
        let (arena, function) = p.edit(point.function);
        arena.rewrite(select, Op::Phi, &[yes.into(), middle.into(), no.into(), head.into()]);
        function[tail].body.remove(0);
        function[tail].phis.push(select);
        Some(())
    }
}
