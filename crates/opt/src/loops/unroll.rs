//! Loop unrolling, for loops that are marked `Unroll` and have a constant trip count. `-Os` unrolls only where the
//! copies are smaller than the loop. An unmarked loop is unrolled if it runs at most once, or if it holds code that
//! legalisation must remove.
//!
//! This file chooses the loops and counts their trips. `lcssa` gives a loop with several exits phis for the values that
//! leave it, and `expand` chains the copies, all in SSA form.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Cfg, Function};

use super::copies::simplify_copies;
use super::expand::{Loop, expand};
use super::profit::{is_requested, keeps_inner_loop, runs_at_most_once};
use super::{lcssa, trip_count};
use crate::analysis::Events;
use crate::analysis::constructs::{MAX_NESTING, branches_from_switch, has_continues};
use crate::analysis::size::{LABEL_WORDS, code_size, word_count, words_in};
use crate::context::Context;
use crate::passes::Level;
use crate::stats::Change;
use crate::{control, demote, legalize, sroa};

/// The budget: how many instructions unrolling may copy in a module, and for each instruction of the input.
const BUDGET: usize = 1 << 17;
const BUDGET_PER_INSTRUCTION: usize = 64;

/// The most instructions that it copies in a module, even for legalisation.
const MAX_COPIED: usize = 1 << 20;

/// The most copies to make of a loop that can also end early. Its trip count is only a bound, and each
/// copy keeps a branch, so a long one is better left to the driver, which still sees the request.
const MAX_UNCERTAIN_TRIPS: usize = 64;

/// The words of a counter's comparison and increment, which fold in the copies.
const WORDS_OF_COUNTER: usize = 10;

/// What one run of the pass has left to spend.
struct Budget {
    /// Instructions that were copied in the module so far, and the most that may be unless a loop must be unrolled.
    copied: usize,
    limit: usize,
    /// How many more iterations may be evaluated for loops that then turn out to be too long.
    wasted_trips: usize,
    /// Whether a loop that holds loops stays rolled.
    spares_nests: bool,
}

/// Whether a function has loops that ask to be unrolled.
pub(crate) fn has_requests(arena: &Arena, function: &Function) -> bool {
    function.block_ids().any(|block| is_requested(arena, function, block))
}

/// Unrolls the innermost requested loops, so that their copies are simplified before they are copied again.
pub(crate) fn unroll(cx: &mut Context<'_>, function: &mut Function) -> bool {
    unroll_by(cx, function, usize::MAX, true)
}

/// Gives each requested loop `factor` copies of its body, of which one keeps the exit test.
pub(crate) fn unroll_partly(cx: &mut Context<'_>, function: &mut Function, factor: usize) -> bool {
    if factor < 2 || !has_requests(cx.arena, function) {
        return false;
    }
    let mut changed = sroa::run_to_fixed_point(cx, function);
    while unroll_by(cx, function, factor, false) {
        simplify_copies(cx, function);
        changed = true;
    }
    changed
}

fn unroll_by(cx: &mut Context<'_>, function: &mut Function, factor: usize, spares_nests: bool) -> bool {
    let required = legalize::required_loops(cx, function);
    let is_required = |header: &Block| required.binary_search(header).is_ok();
    let headers: Vec<Block> = function
        .block_ids()
        .filter(|&block| cx.arena.op(function[block].merge) == Op::LoopMerge)
        .filter(|block| {
            is_requested(cx.arena, function, *block)
                || is_required(block)
                || runs_at_most_once(cx, function, *block)
        })
        .collect();
    if headers.is_empty() {
        return false;
    }
    let limit = MAX_COPIED.min(BUDGET + BUDGET_PER_INSTRUCTION * cx.stats.instructions_before);
    let mut budget = Budget { copied: cx.stats.unrolled, limit, wasted_trips: limit, spares_nests };
    let mut owners: Vec<Option<Block>> = vec![None; function.blocks.len()];
    let mut loops = Vec::new();
    for &header in headers.iter().rev() {
        if let Some(found) = analyze(cx, function, header, is_required(&header), &owners, &mut budget) {
            found.blocks.iter().for_each(|block| owners[block.index()] = Some(header));
            loops.push(found);
        }
    }
    let needs_phis = |found: &Loop| !found.has_one_exit(factor);
    let may_demote = loops.iter().any(|found| needs_phis(found) || !found.continues_in_switches.is_empty());
    let stuck = if may_demote { demote::stuck_uses(cx, function) } else { Vec::new() };
    if stuck.is_empty() && continue_outside_switches(cx, function, &loops) {
        cx.analyses.events |= Events::PROMOTABLE;
        return true;
    }
    let leaving = stuck.iter().filter(|(def_block, user)| owners[def_block.index()] != owners[user.index()]);
    let refused: FxHashSet<Block> = leaving.filter_map(|(def_block, _)| owners[def_block.index()]).collect();
    loops.retain(|found| {
        !(needs_phis(found) && refused.contains(&found.blocks[0])) && found.continues_in_switches.is_empty()
    });
    if loops.is_empty() {
        return false;
    }

    lcssa::close(cx, function, &loops.iter().filter(|found| needs_phis(found)).collect::<Vec<_>>());
    loops.iter().for_each(|found| expand(cx, function, found, factor));
    cx.stats.count(Change::Unrolled, loops.len());
    cx.stats.unrolled = budget.copied;
    cx.analyses.outdate_use_counts();
    cx.normalize(function);
    true
}

/// In a copy, a continue is a break from the switch around it, which cannot be reached from inside another switch. So
/// such a continue first leaves its own. Returns whether there was one.
fn continue_outside_switches(cx: &mut Context<'_>, function: &mut Function, loops: &[Loop]) -> bool {
    let mut changed = false;
    for found in loops.iter().filter(|found| !found.continues_in_switches.is_empty()) {
        let (header, Some(target)) = (found.blocks[0], found.continued_at) else { continue };
        demote::demote_phis(cx.arena, function, target, |_, _| true);
        let around = |block: Block| cx.cfg.innermost_breakable(block).filter(|&around| around != header);
        control::escape(cx.arena, cx.cfg, function, &found.continues_in_switches, [header, target], around);
        changed = true;
    }
    if changed {
        cx.normalize(function);
        demote::demote(cx, function, |cfg, def_block, user| !cfg.dominates(def_block, user));
    }
    changed
}

/// The most trips for which the copies take no more words than the loop. The copies lose the loop's overhead: the
/// header's phis and merge instruction, the counter, and the blocks that only lead on.
fn trips_without_growth(arena: &Arena, function: &Function, blocks: &[Block]) -> usize {
    let (header, whole) = (&function[blocks[0]], words_in(arena, function, blocks.iter().copied()));
    let chained = blocks
        .iter()
        .filter(|&&block| block == blocks[0] || arena.op(function[block].terminator) == Op::Branch);
    let frame = header.phis.iter().chain([&header.merge]).map(|&id| word_count(arena, id)).sum::<usize>()
        + chained
            .take(3)
            .map(|&block| LABEL_WORDS + word_count(arena, function[block].terminator))
            .sum::<usize>()
        + WORDS_OF_COUNTER;
    whole / whole.saturating_sub(frame).max(1)
}

fn analyze(
    cx: &Context<'_>,
    function: &Function,
    header: Block,
    is_required: bool,
    owners: &[Option<Block>],
    budget: &mut Budget,
) -> Option<Loop> {
    let (arena, cfg) = (&*cx.arena, &*cx.cfg);
    let (merge, target) = (function.merge_target(arena, header)?, function.continue_target(arena, header)?);
    let &[latch] = cfg.entries_and_latches(header).1 else { return None };
    let blocks = if cfg.is_structured() {
        (header.0..merge.0).map(Block).collect()
    } else {
        // Here the merge instruction is only a hint. If its block leads back into the loop, a branch to it is no exit.
        natural_loop(cx, header, latch).filter(|blocks| !blocks.contains(&merge))?
    };
    if !cfg.dominates(header, latch) || blocks.iter().any(|block| owners[block.index()].is_some()) {
        return None;
    }

    let is_continued = cfg.is_structured() && has_continues(arena, cfg, function, header);
    let continues_in_switches: Vec<Block> =
        branches_from_switch(arena, cfg, function, header, target).filter(|_| is_continued).collect();
    if is_continued && blocks.iter().any(|&block| cfg.depth(block) >= MAX_NESTING)
        || continues_in_switches.iter().any(|&from| arena.op(function[from].terminator) == Op::Switch)
    {
        return None;
    }

    // The test must run exactly once in each iteration.
    let is_in_inner_loop = |test: Block| {
        blocks[1..].iter().any(|&inner| inner <= test && cfg.loop_end(inner).is_some_and(|end| test < end))
    };
    let is_test = |&test: &Block| {
        arena.op(function[test].terminator) == Op::BranchConditional
            && cfg.successors(test).len() == 2
            && cfg.dominates(test, latch)
            && blocks.binary_search(&test).is_ok()
            && (test == header || !function[test].merge.is_some() && !is_in_inner_loop(test))
    };
    let size = code_size(arena, function, blocks.iter().copied());
    let mut exits = Vec::new();
    let mut ways_out = 0;
    for &block in blocks.iter().filter(|&&block| cfg.is_reachable(block)) {
        let (targets, before) = (cfg.successors(block), exits.len());
        let is_outside = |&&target: &&Block| match cfg.is_structured() {
            true => target >= merge || target < header,
            false => blocks.binary_search(&target).is_err(),
        };
        targets.iter().filter(is_outside).for_each(|&target| exits.push((block, target)));
        ways_out += usize::from(targets.is_empty() || exits.len() > before);
    }
    let profitable = match cx.level {
        _ if is_required => usize::MAX,
        _ if !is_requested(arena, function, header) => 1,
        _ if budget.spares_nests && keeps_inner_loop(cx, function, &blocks) => 1,
        Level::Size => trips_without_growth(arena, function, &blocks),
        Level::Speed if ways_out > 1 => MAX_UNCERTAIN_TRIPS,
        Level::Speed => usize::MAX,
    };
    let affordable = if is_required { usize::MAX } else { budget.wasted_trips.max(MAX_UNCERTAIN_TRIPS) };
    // In a kernel, many loops may leave to one block, whose phis are then written anew for each.
    let rewritten = phi_inputs_at_exits(cfg, function, &exits);
    let room = if is_required { MAX_COPIED } else { budget.limit }.checked_sub(budget.copied + rewritten)?;
    let limit = (room / size).min(profitable).min(affordable);
    let tests = cfg.predecessors(merge).iter().copied().filter(is_test);
    let conditions = |test: Block| {
        let all = trip_count::exit_conditions(arena, function[test].terminator, merge).into_iter();
        all.take(if is_required { usize::MAX } else { 1 })
            .enumerate()
            .map(move |(at, term)| (test, term, at > 0))
    };
    let (trips, may_end_sooner, test) = tests
        .flat_map(conditions)
        .filter_map(|(test, condition, is_term)| {
            let blocks = [header, latch, test, merge];
            Some((
                trip_count::count(
                    cx,
                    function,
                    blocks,
                    condition,
                    is_required,
                    limit,
                    &mut budget.wasted_trips,
                )?,
                is_term,
                test,
            ))
        })
        .min()?;
    budget.copied += trips * size + rewritten;
    Some(Loop {
        is_test_nested: test != header && cfg.is_structured() && cfg.parent(test) != Some(header),
        blocks,
        latch,
        merge,
        exits,
        test,
        trips,
        may_end_sooner,
        continued_at: is_continued.then_some(target),
        continues_in_switches,
    })
}

/// How many inputs the phis have that `exits` lead to.
fn phi_inputs_at_exits(cfg: &Cfg, function: &Function, exits: &[(Block, Block)]) -> usize {
    let targets: FxHashSet<Block> = exits.iter().map(|exit| exit.1).collect();
    targets.into_iter().map(|target| function[target].phis.len() * cfg.predecessors(target).len()).sum()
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

/// Unrolls from the inside out, and folds what each level makes constant.
pub(crate) fn unroll_all(cx: &mut Context<'_>, function: &mut Function) -> bool {
    if !has_requests(cx.arena, function) {
        return false;
    }
    let mut changed = sroa::run_to_fixed_point(cx, function);
    while unroll_by(cx, function, usize::MAX, false) {
        simplify_copies(cx, function);
        changed = true;
    }
    changed
}
