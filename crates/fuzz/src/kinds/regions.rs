//! Constructs that are put around straight code, or taken away from it.

use rustc_hash::FxHashMap;
use spirel_ir::Construct;

use super::prelude::*;
use crate::program::{Isolated, Span, branch_on};

/// Makes a run the body of a loop that runs once, or the only case of a switch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WrapInConstruct {
    run: Run,
    is_loop: bool,
}

impl Kind for WrapInConstruct {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(WrapInConstruct { run: p.any_run(dice)?, is_loop: !dice.one_in(3) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let span = p.span(self.run).filter(|&span| p.may_isolate(span))?;
        require!(self.is_loop || p.is_structured);

        let (index, Isolated { head, middle, tail }) = (span.start.function, p.isolate(span));
        if !self.is_loop {
            let (arena, function) = p.edit(index);
            function.open_breakable(arena, head, middle, tail);
            return Some(());
        }
        let (header, latch) = (p.add_block_to(index, middle), p.add_block_to(index, tail));
        let (arena, function) = p.edit(index);
        function.jump(arena, head, header);
        function.jump(arena, middle, latch);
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

impl Kind for WrapInBranches {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(WrapInBranches { run: p.any_run(dice)?, condition: dice.one_in(2), duplicates: dice.one_in(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let span = p.span(self.run).filter(|&span| p.may_isolate(span))?;
        let (escaping, mut spared) = (p.escaping(span)?, p.insts_of(span).to_vec());
        // Some opaque instructions, such as those of an interlock, must stand outside all control flow.
        require!(spared.iter().all(|&id| p.effect(id) != Effect::Opaque || p.op(id) == Op::FunctionCall));

        let (function, Isolated { middle, tail, .. }) = (span.start.function, p.isolate(span));
        let dead = p.add_block_to(function, tail);
        p.mark_dead(function, dead);
        p.branch_always(span.start, self.condition, [middle, dead], Some(tail));
        let (mut copies, mut end) = (FxHashMap::default(), p.end_of(function, dead));
        for &id in spared.iter().filter(|_| self.duplicates) {
            let copy = p.copy(id);
            p.map_args(copy, |arg| copies.get(&arg).copied().unwrap_or(arg));
            copies.insert(id, p.place_at(&mut end, copy));
        }
        for value in escaping {
            let ty = p.ty(value);
            let other = copies.get(&value).copied().unwrap_or_else(|| p.zero(ty));
            let phi =
                p.create_like(value, Op::Phi, &[value.into(), middle.into(), other.into(), dead.into()]);
            spared.push(phi);
            p.replace_uses(function, value, phi, &spared);
            p.edit(function).1[tail].phis.push(phi);
        }
        Some(())
    }
}

/// Runs both arms of a selection, and chooses between their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Flatten {
    header: Name,
}

impl Flatten {
    /// The block from which each arm enters the merge block, and that block.
    fn arms(p: &Program, end: Point) -> Option<([Block; 2], Block)> {
        let (function, cfg) = (p.function(end.function), p.cfg(end.function));
        require!(p.is_structured && function.construct(p, end.block) == Some(Construct::If));
        let merge = function.merge_target(p, end.block)?;
        let &[yes, no] = cfg.successors(end.block) else { return None };
        let source = |arm: Block| {
            if arm == merge {
                return Some(end.block);
            }
            let data = &function[arm];
            require!(
                cfg.successors(arm) == [merge] && cfg.predecessors(arm).len() == 1 && !data.merge.is_some()
            );
            let may_speculate = |&id: &Id| p.effect(id).may_speculate() && p.is_undecorated(id);
            require!(data.phis.is_empty() && data.body.iter().all(may_speculate));
            Some(arm)
        };
        require!(
            cfg.predecessors(merge).len() == 2
                && function[merge].phis.iter().all(|&phi| p.is_scalar(p.ty(phi)))
        );
        Some(([source(yes)?, source(no)?], merge))
    }
}

impl Kind for Flatten {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(Flatten { header: p.any_block(dice, |end| Self::arms(p, end).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let end = p.labelled(self.header)?;
        let (sources, merge) = Self::arms(p, end)?;

        let (arena, function) = p.edit(end.function);
        let condition = arena.arg(function[end.block].exit, 0);
        for arm in sources.into_iter().filter(|&arm| arm != end.block) {
            let body = std::mem::take(&mut function[arm].body);
            function[end.block].body.extend(body);
        }
        for phi in std::mem::take(&mut function[merge].phis) {
            let from =
                |source| arena.incoming(phi).find(|pair| pair.1 == source).map_or(Id::NONE, |pair| pair.0);
            let [yes, no] = sources.map(from);
            arena.rewrite(phi, Op::Select, &[condition.into(), yes.into(), no.into()]);
            function[end.block].body.push(phi);
        }
        function[end.block].merge = Id::NONE;
        function.jump(arena, end.block, merge);
        Some(())
    }
}

/// Turns an `OpSelect` into a branch and a phi.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SelectToBranch {
    select: Name,
}

impl Kind for SelectToBranch {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        let select = p.any_inst(dice, |id| p.op(id) == Op::Select && p.is_defined(p.arg(id, 0)))?;
        Some(SelectToBranch { select })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (select, point) = p.find(self.select, &[Slot::Body])?;
        let [condition, yes, no] = [0, 1, 2].map(|position| p.arg(select, position));
        require!(p.op(select) == Op::Select && p.is_plain(p.ty(select)) && p.is_undecorated(select));
        require!(p.is_scalar(p.ty(condition)) && p.is_defined(condition) && p.may_split(point));

        let Isolated { head, middle, tail } = p.isolate(Span { start: point, end: point });
        let merge = p.is_structured.then_some(tail);
        branch_on(p.edit(point.function), head, condition, [middle, tail], merge);
        let (arena, function) = p.edit(point.function);
        arena.rewrite(select, Op::Phi, &[yes.into(), middle.into(), no.into(), head.into()]);
        function[tail].body.remove(0);
        function[tail].phis.push(select);
        Some(())
    }
}
