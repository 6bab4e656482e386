//! Unrolls the loops that ask for it and have a constant trip count.
//!
//! The values that go round or leave the loop are first sent through variables. What is left is to chain
//! plain copies of the blocks; promotion and the next sweep do the rest. Breaks need a construct to
//! leave, so the copies sit in a loop that never repeats. Continues need one too, so each copy that has
//! them sits in a switch. Whichever of these is not needed dissolves later.

use spirel_core::grammar::{LoopControl, Op};
use spirel_ir::{Arena, Block, BlockData, Function, Id};

use super::trips;
use crate::context::{Context, code_size};
use crate::control::{has_continues, is_reached_from_switch};
use crate::inline::{copy_block, link_block};
use crate::{Change, pieces, spill};

/// The most instructions that a function may have after unrolling.
const MAX_SIZE: usize = 1 << 19;

/// The most copies to make of a loop that can also end early. Its trip count is only a bound, and each
/// copy keeps a branch, so a long one is better left to the driver, which still sees the request.
const MAX_UNCERTAIN_TRIPS: usize = 64;

/// What one run of the pass has left to spend.
struct Budget {
    /// Instructions to add.
    room: usize,
    /// Trips to count of loops that then turn out to be too long.
    vain_trips: usize,
}

struct Loop {
    /// In order, the header first.
    blocks: Vec<Block>,
    latch: Block,
    merge: Block,
    /// The block whose branch ends the loop, and how often it stays first.
    test: Block,
    trips: usize,
    /// The continue target, if anything but the end of the body leads there.
    continued_at: Option<Block>,
}

fn is_requested(arena: &Arena, block: &BlockData) -> bool {
    let control = LoopControl(arena.literal(block.merge, 2).unwrap_or(0));
    control.intersects(LoopControl::Unroll)
        && !control.intersects(LoopControl::DontUnroll | LoopControl::PartialCount)
}

/// Why a function still has loops that ask to be unrolled.
pub(crate) fn unfulfilled_requests(arena: &Arena, function: &Function) -> Option<&'static str> {
    let reason = "has a loop that is not unrolled: its trip count is unknown or too large, or it continues from a switch";
    function.blocks.iter().any(|block| is_requested(arena, block)).then_some(reason)
}

/// Takes inner loops first, so that their copies are simplified before they are copied again.
pub(crate) fn unroll(cx: &mut Context<'_>, function: &mut Function) -> bool {
    unroll_by(cx, function, usize::MAX)
}

/// Gives each such loop `factor` copies of its body, of which one keeps the test.
pub(crate) fn unroll_partly(cx: &mut Context<'_>, function: &mut Function, factor: usize) -> bool {
    if factor < 2 || unfulfilled_requests(cx.arena, function).is_none() {
        return false;
    }
    let mut changed = pieces::promote_all(cx, function);
    while unroll_by(cx, function, factor) {
        super::tidy_copies(cx, function);
        changed = true;
    }
    changed
}

fn unroll_by(cx: &mut Context<'_>, function: &mut Function, factor: usize) -> bool {
    let headers: Vec<Block> =
        function.block_ids().filter(|&block| is_requested(cx.arena, &function[block])).collect();
    if headers.is_empty() {
        return false;
    }
    let room = MAX_SIZE.saturating_sub(code_size(cx.arena, function, function.block_ids()));
    let mut budget = Budget { room, vain_trips: MAX_SIZE };
    let mut owners: Vec<Option<Block>> = vec![None; function.blocks.len()];
    let mut loops = Vec::new();
    for &header in headers.iter().rev() {
        if let Some(found) = analyse(cx, function, header, &owners, &mut budget) {
            found.blocks.iter().for_each(|block| owners[block.index()] = Some(header));
            loops.push(found);
        }
    }
    for (home, user) in if loops.is_empty() { Vec::new() } else { spill::stuck_uses(cx, function) } {
        loops.retain(|found| {
            owners[home.index()] != Some(found.blocks[0]) || owners[user.index()] == owners[home.index()]
        });
    }
    if loops.is_empty() {
        return false;
    }

    owners.fill(None);
    for found in &loops {
        found.blocks.iter().for_each(|block| owners[block.index()] = Some(found.blocks[0]));
        let exits = found.blocks.iter().flat_map(|&block| cx.cfg.successors(block));
        for &block in
            exits.filter(|&&block| block == found.blocks[0] || found.blocks.binary_search(&block).is_err())
        {
            spill::demote_phis(cx.arena, function, block, |_, _| true);
        }
    }
    spill::spill(cx, function, |_, home, user| {
        owners[home.index()].is_some() && owners[home.index()] != owners[user.index()]
    });
    loops.iter().for_each(|found| expand(cx, function, found, factor));
    cx.stats.count(Change::Unrolled, loops.len());
    cx.normalise(function);
    true
}

fn analyse(
    cx: &Context<'_>,
    function: &Function,
    header: Block,
    owners: &[Option<Block>],
    budget: &mut Budget,
) -> Option<Loop> {
    let (arena, cfg) = (&*cx.arena, &*cx.cfg);
    let (merge, target) = (function.merge_target(arena, header)?, function.continue_target(arena, header)?);
    let &[latch] = cfg.entries_and_latches(header).1 else { return None };
    let blocks = if cfg.is_structured() {
        (header.0..merge.0).map(Block).collect()
    } else {
        natural_loop(cx, header, latch)?
    };
    if !cfg.dominates(header, latch) || blocks.iter().any(|block| owners[block.index()].is_some()) {
        return None;
    }

    let is_continued = cfg.is_structured() && has_continues(arena, cfg, function, header);
    if is_continued && is_reached_from_switch(arena, cfg, function, header, target) {
        return None;
    }

    // The test must run exactly once in each iteration.
    let is_in_inner_loop = |test: Block| {
        blocks[1..].iter().any(|&inner| inner <= test && cfg.loop_end(inner).is_some_and(|end| test < end))
    };
    let is_test = |&test: &Block| {
        arena.op(function[test].exit) == Op::BranchConditional
            && cfg.successors(test).len() == 2
            && cfg.dominates(test, latch)
            && blocks.binary_search(&test).is_ok()
            && (test == header || !function[test].merge.is_some() && !is_in_inner_loop(test))
    };
    let size = code_size(arena, function, blocks.iter().copied());
    let leaves = |&&block: &&Block| {
        let targets = cfg.successors(block);
        cfg.is_reachable(block)
            && (targets.is_empty() || targets.iter().any(|target| blocks.binary_search(target).is_err()))
    };
    let limit = (budget.room / size)
        .min(budget.vain_trips.max(MAX_UNCERTAIN_TRIPS))
        .min(if blocks.iter().filter(leaves).count() > 1 { MAX_UNCERTAIN_TRIPS } else { usize::MAX });
    let tests = cfg.predecessors(merge).iter().copied().filter(is_test);
    let (trips, test) = tests
        .filter_map(|test| {
            Some((
                trips::count(cx, function, [header, latch, test, merge], limit, &mut budget.vain_trips)?,
                test,
            ))
        })
        .min()?;
    budget.room -= trips * size;
    Some(Loop { blocks, latch, merge, test, trips, continued_at: is_continued.then_some(target) })
}

/// The blocks from which `latch` is reached without passing `header`, if `header` dominates them all.
fn natural_loop(cx: &Context<'_>, header: Block, latch: Block) -> Option<Vec<Block>> {
    let mut is_inside = vec![false; (cx.cfg.loop_end(header)?.0 - header.0) as usize];
    is_inside[0] = true;
    let mut pending = vec![latch];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(is_inside.get_mut(block.0.checked_sub(header.0)? as usize)?, true) {
            pending.extend(cx.cfg.predecessors(block));
        }
    }
    Some(
        (header.0..)
            .zip(is_inside)
            .filter(|&(_, is_inside)| is_inside)
            .map(|(block, _)| Block(block))
            .collect(),
    )
}

/// The loop still repeats if it has more trips than `factor`.
fn expand(cx: &mut Context<'_>, function: &mut Function, found: &Loop, factor: usize) {
    let repeats = found.trips > factor;
    let (arena, copies, header) = (&mut *cx.arena, &mut cx.scratch.ids, found.blocks[0]);
    let mut previous_latch = None;
    let mut first = header;
    for trip in 0..if repeats { factor } else { found.trips + 1 } {
        copies.clear();
        let base = function.blocks.len() as u32;
        let copy_of = |block: Block| {
            found.blocks.binary_search(&block).map_or(block, |position| Block(base + position as u32))
        };
        for &block in &found.blocks {
            let copy = copy_block(arena, copies, &function[block]);
            function.push_block(copy);
        }
        function.blocks[base as usize..].iter().for_each(|block| link_block(arena, copies, block, copy_of));

        let (start, test, latch) = (copy_of(header), copy_of(found.test), copy_of(found.latch));
        function[start].merge = Id::NONE;
        let stay = arena.targets(function[test].exit).find(|&target| target != found.merge);
        if !repeats || trip != found.trips % factor {
            function.jump(arena, test, stay.filter(|_| trip < found.trips).unwrap_or(found.merge));
        }
        if let Some(target) = found.continued_at {
            let body = function.split(arena, start, 0);
            function.open_breakable(arena, start, body, copy_of(target));
        }
        match previous_latch.replace((latch, start)) {
            Some((latch, old)) => function.redirect(arena, latch, old, start),
            None => first = start,
        }
    }

    let old = std::mem::take(&mut function[header]);
    function[header] = BlockData {
        label: old.label,
        exit: arena.create(Op::Branch, Id::NONE, &[first.into()]),
        ..BlockData::default()
    };
    if cx.cfg.is_structured() || repeats {
        let again = function.add_block(arena, Op::Branch, &[header.into()]);
        let control = if repeats { LoopControl::DontUnroll } else { LoopControl::None };
        function[header].merge =
            arena.create(Op::LoopMerge, Id::NONE, &[found.merge.into(), again.into(), control.0.into()]);
        if let Some((latch, start)) = previous_latch.filter(|_| repeats) {
            function.redirect(arena, latch, start, again);
        }
    }
}
