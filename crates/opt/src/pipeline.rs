//! `-O` and `-Os`: takes the functions callees first, so that what is copied several times is simplified only once.
//!
//! A function with one call is only promoted before it is inlined, as its caller goes over its code anyway.

use rustc_hash::FxHashSet;

use crate::inline::{self, CallGraph, Inliner};
use crate::memory::Privates;
use crate::runner::Runner;
use crate::steps::Job;
use crate::{Level, dead, loops, memory};

/// How many times code is copied into a caller before it is simplified. More would make a long chain of calls grow.
const MAX_RAW_COPIES: u32 = 4;

pub(crate) fn run(job: &mut Job<'_>, level: Level) {
    job.module.arena.merge_equal_constants();
    let calls = CallGraph::of(job.module);
    job.ended("prepare", true);

    functions(&mut job.runner(level), &calls);

    let changed = dead::remove_globals(job.module, job.options, job.stats);
    job.ended("dead-globals", changed);
}

fn functions(runner: &mut Runner<'_>, calls: &CallGraph) {
    let mut inliner = Inliner::new(calls);
    let (mut entries, mut raw) = (Vec::new(), FxHashSet::default());
    for &index in calls.callees_first() {
        if runner.start(index) {
            inliner.inline_into(runner, index);
            if calls.is_only_entered(index) {
                entries.push(index);
            } else if calls.is_lone_within(index, MAX_RAW_COPIES) && inline::takes_as_it_is(runner, index) {
                runner.pass("promote", index, |cx, function, _| memory::promote(cx, function));
                raw.insert(index);
            } else {
                runner.simplify(index);
            }
        }
        inliner.finish(index);
    }

    let mut survivors = CallGraph::of(runner.module);
    let refused: Vec<usize> =
        survivors.callees_first().iter().copied().filter(|index| raw.contains(index)).collect();
    if !refused.is_empty() {
        refused.into_iter().for_each(|index| runner.simplify(index));
        survivors = CallGraph::of(runner.module);
    }

    // Which private variables can be local is known only when it is known which functions are left.
    let privates = Privates::of(runner.module, &survivors);
    for &index in entries.iter().rev() {
        runner.pass("private-to-local", index, |cx, function, _| privates.localise(cx, function));
        runner.simplify(index);
    }

    let optimised: Vec<usize> =
        survivors.callees_first().iter().copied().filter(|&index| runner.can_optimise(index)).collect();
    runner.finish(&optimised);
    for index in optimised {
        if let Some(reason) =
            loops::unfulfilled_requests(&runner.module.arena, &runner.module.functions[index])
        {
            runner.leave_alone(index, reason);
        }
    }
}
