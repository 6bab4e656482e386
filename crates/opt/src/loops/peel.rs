//! Loop peeling: splits a loop at the iteration where the outcome of a branch in it changes for good, so that the
//! branch folds in both halves.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function};

use super::copies::{self, LoopCopy};
use super::shape::CanonicalLoop;
use super::trip_count::Trace;
use crate::analysis::size::code_size;
use crate::context::Context;

/// The most iterations that are followed.
const MAX_TRIPS: usize = 1 << 12;

/// Peels loops until that would add more than `limit` instructions to the function.
pub(crate) fn peel(cx: &mut Context<'_>, function: &mut Function, limit: usize) -> bool {
    let mut room = limit;
    copies::each_loop(cx, function, |cx, function, range| {
        let size = code_size(cx.arena, function, range.blocks());
        let Some(canonical) = CanonicalLoop::of(cx, function, range).filter(|_| size <= room) else {
            return false;
        };
        let Some((branch, at_first, trips)) = find_turn(cx, function, canonical) else { return false };
        if !copies::isolate(cx, function, range) {
            return false;
        }
        room -= size;
        let second = LoopCopy::new(cx, function, range, range.merge);
        let first = LoopCopy::new(cx, function, range, second.header);
        copies::decide(cx, function, first.of(branch), at_first);
        copies::decide(cx, function, second.of(branch), !at_first);
        copies::enter(cx, function, range, first.header);
        stop_after(cx, function, canonical, first, trips);
        cx.normalize(function);
        copies::simplify_copies(cx, function);
        true
    })
}

/// Finds a branch whose outcome changes exactly once. Returns its block, its first outcome, and how many iterations
/// have that outcome.
fn find_turn(cx: &Context<'_>, function: &Function, canonical: CanonicalLoop) -> Option<(Block, bool, u32)> {
    let trace = |block: Block| {
        Trace::of(
            cx,
            function,
            canonical.range.header,
            canonical.latch,
            cx.arena.arg(function[block].terminator, 0),
        )
    };
    let trips = trace(canonical.test)?.take(MAX_TRIPS).position(|outcome| outcome != canonical.stays_on)?;
    let is_branch = |&block: &Block| {
        block > canonical.test
            && cx.arena.op(function[block].terminator) == Op::BranchConditional
            && cx.arena.op(function[block].merge) == Op::SelectionMerge
    };
    canonical.range.blocks().filter(is_branch).find_map(|block| {
        let outcomes: Vec<bool> = trace(block)?.take(trips).collect();
        let runs: Vec<&[bool]> = outcomes.chunk_by(|a, b| a == b).collect();
        (outcomes.len() == trips && runs.len() == 2).then(|| (block, outcomes[0], runs[0].len() as u32))
    })
}

/// Replaces the copy's exit test by a counter. The next loop repeats the interrupted iteration, which has had no side
/// effect.
fn stop_after(
    cx: &mut Context<'_>,
    function: &mut Function,
    canonical: CanonicalLoop,
    copy: LoopCopy,
    trips: u32,
) {
    let arena = &mut *cx.arena;
    let [zero, one, end] = [0, 1, trips].map(|value| arena.u32_constant(value));
    let (uint, truth) = (arena.ty(zero), arena.bool_type());
    let count = arena.create(Op::Phi, uint, &[]);
    let next = arena.create(Op::IAdd, uint, &[count.into(), one.into()]);
    arena.rewrite(
        count,
        Op::Phi,
        &[zero.into(), canonical.range.header.into(), next.into(), copy.of(canonical.latch).into()],
    );
    let condition = arena.create(
        if canonical.stays_on { Op::ULessThan } else { Op::UGreaterThanEqual },
        truth,
        &[count.into(), end.into()],
    );
    function[copy.header].phis.push(count);
    function[copy.of(canonical.latch)].body.push(next);
    function[copy.of(canonical.test)].body.push(condition);
    arena.operands_mut(function[copy.of(canonical.test)].terminator)[0] = condition.into();
}
