//! `-O` and `-Os`: takes the functions callees first, so that what is inlined is simplified already.

use crate::inline::{CallGraph, Inliner};
use crate::memory::Privates;
use crate::runner::Runner;
use crate::steps::Job;
use crate::{Level, dead, loops};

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
    let mut entries = Vec::new();
    for &index in calls.callees_first() {
        if runner.start(index) {
            inliner.inline_into(runner, index);
            if calls.is_only_entered(index) { entries.push(index) } else { runner.simplify(index) }
        }
        inliner.finish(index);
    }

    // Which private variables can be local is known only when it is known which functions are left.
    let survivors = CallGraph::of(runner.module);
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
