//! Rewrites returns, and the terminators that end an invocation.

use rustc_hash::FxHashSet;
use spirel_core::effects::ends_invocation;
use spirel_ir::Function;

use super::functions::is_return;
use super::prelude::*;
use crate::program::{Isolated, branch_on};

/// Turns the returns that lie outside loops and switches into breaks to one new return.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MergeReturns {
    function: Name,
}

impl Transform for MergeReturns {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(MergeReturns { function: p.any_function(rng)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let index = p.function_index(p.id(self.function)?)?;
        let (function, start) = (p.function(index), Point { function: index, block: Block::ENTRY, index: 0 });
        let may_break = |&block: &Block| p.cfg(index).innermost_breakable(block).is_none();
        let exits = function.block_ids().filter(may_break).map(|block| function[block].terminator);
        let (returns, ty) = (
            exits.filter(|&terminator| is_return(p.op(terminator))).collect::<FxHashSet<_>>(),
            p.ty(function.id),
        );
        require!(!returns.is_empty() && p.is_plain_or_void(ty) && p.may_split(start));

        let (body, is_structured) = (p.split(start), p.is_structured);
        let (arena, function) = p.edit(index);
        let (end, mut incoming) = (function.add_block(arena, Op::Return, &[]), Operands::new());
        for block in function.block_ids() {
            if returns.contains(&function[block].terminator) {
                incoming.extend([arena.arg(function[block].terminator, 0).into(), block.into()]);
                function.jump(arena, block, end);
            }
        }
        if arena.op(ty) != Op::TypeVoid {
            let result = arena.create(Op::Phi, ty, &incoming);
            function[end].phis.push(result);
            arena.rewrite(function[end].terminator, Op::ReturnValue, &[result.into()]);
        }
        if is_structured {
            function.open_breakable(arena, Block::ENTRY, body, end);
        }
        Some(())
    }
}

/// Makes a return break from its loop or switch, after which a flag says to return. Step by step, that brings any
/// return to where [`MergeReturns`] takes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReturnLater {
    exit: Name,
}

impl ReturnLater {
    /// The start of the block that a break from `point` leads to.
    fn way_out(p: &Program, point: Point) -> Option<Point> {
        let (function, cfg) = (p.function(point.function), p.cfg(point.function));
        let block = function.merge_target(p, cfg.innermost_breakable(point.block)?)?;
        let start = Point { block, index: 0, ..point };
        require!(p.is_reachable(start) && p.may_split(start) && !cfg.in_continue(block));
        require!(p.is_plain_or_void(p.ty(function.id)));
        require!(function[block].phis.iter().all(|&phi| p.is_plain(p.ty(phi))));
        p.edge_keeps_dominance(point, block).then_some(start)
    }
}

impl Transform for ReturnLater {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let is_fit = |id, point| is_return(p.op(id)) && Self::way_out(p, point).is_some();
        Some(ReturnLater { exit: p.any(rng, |id, point, _| is_fit(id, point).then(|| p.name(id)))? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (terminator, mut point) = p.find(self.exit, &[Slot::Terminator])?;
        require!(is_return(p.op(terminator)));
        let mut start = Self::way_out(p, point)?;

        let (index, truth, value) = (point.function, p.bool_constant(true), p.arg(terminator, 0));
        p.block(start).phis.clone().into_iter().for_each(|phi| p.facts.forget(phi));
        let flag = p.add_variable(index, p.ty(truth), false);
        p.store(&mut point, flag, truth);
        let has_returned = p.load_from(&mut start, flag);
        let Isolated { head, first, tail, .. } = p.isolate(Region { start, end: start });
        branch_on(p.edit(index), head, has_returned, [first, tail], Some(tail));
        let later_terminator = p.function(index)[first].terminator;
        if value.is_some() {
            let variable = p.add_variable(index, p.ty(value), false);
            p.store(&mut point, variable, value);
            let result = p.load_from(&mut p.end_of(index, first), variable);
            p.recompute(later_terminator, Op::ReturnValue, &[result]);
        } else {
            p.recompute(later_terminator, Op::Return, &[]);
        }
        p.rewrite(terminator, Op::Branch, &[head.into()]);
        Some(())
    }
}

/// Moves an `OpKill` or the like into a function of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallTerminator {
    terminator: Name,
}

impl Transform for CallTerminator {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(CallTerminator { terminator: p.any_inst(rng, |id| ends_invocation(p.op(id)))? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (terminator, mut point) = p.find(self.terminator, &[Slot::Terminator])?;
        let op = p.op(terminator);
        require!(ends_invocation(op) && p.operands(terminator).is_empty());

        let (void, mut wrapper) = (p.void_type(), Function::default());
        wrapper.add_block(p, op, &[]);
        let wrapper = p.define_function(void, wrapper);
        p.compute(&mut point, Op::FunctionCall, void, &[p.function(wrapper).id]);
        p.rewrite(terminator, Op::Unreachable, &[]);
        Some(())
    }
}
