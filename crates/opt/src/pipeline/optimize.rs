//! `-O` and `-Os`.
//!
//! Functions are optimised bottom-up over the call graph, so that a callee with several calls is simplified only once.
//! A function with one call only goes through SROA before it is inlined, as its caller simplifies that code anyway.

use spirel_core::Result;

use crate::analysis::call_graph::CallGraph;
use crate::inline::{Inliner, Outcome, Policy};
use crate::memory::{self, Privates};
use crate::pass_context::PassContext;
use crate::passes::Level;
use crate::runner::Runner;
use crate::{dce, loops, matrices, schedule, sroa};

/// The pass `-O` or `-Os`.
pub(crate) fn optimize(pcx: &mut PassContext<'_>, level: Level) -> Result<()> {
    match level {
        Level::Speed => run(pcx, Level::Speed),
        Level::Size => run_without_growth(pcx)?,
    }
    Ok(())
}

/// The cost models only estimate, and phis, new constants and debug values take room too. So `-Os` measures its
/// result. If the module has grown, only its dead code is removed, and if even that grows it, it stays as it was.
fn run_without_growth(pcx: &mut PassContext<'_>) -> Result<()> {
    type Attempt = fn(&mut PassContext<'_>) -> Result<()>;
    const ATTEMPTS: [Attempt; 2] = [
        |pcx| {
            run(pcx, Level::Size);
            Ok(())
        },
        |pcx| {
            pcx.prepare();
            dce::remove_dead(pcx)
        },
    ];
    let (limit, original, stats) = (pcx.word_count()?, pcx.module.clone(), pcx.stats.clone());
    for attempt in ATTEMPTS {
        attempt(pcx)?;
        if pcx.word_count()? <= limit {
            break;
        }
        (*pcx.module, *pcx.stats) = (original.clone(), stats.clone());
        pcx.stats.remarks.push("the module keeps its code, as optimising that would make it larger".into());
        pcx.end_stage("restore", true);
    }
    Ok(())
}

pub(crate) fn run(pcx: &mut PassContext<'_>, level: Level) {
    pcx.prepare();
    pcx.module.arena.merge_equal_constants();
    let calls = CallGraph::of(pcx.module);
    pcx.end_stage("prepare", true);

    functions(&mut pcx.runner(level), &calls, level);

    let changed = dce::remove_globals(pcx.module, pcx.options, pcx.stats);
    pcx.end_stage("dead-globals", changed);
}

fn functions(runner: &mut Runner<'_>, calls: &CallGraph, level: Level) {
    let policy = if level == Level::Size { Policy::Size } else { Policy::Speed };
    let mut entries = Vec::new();
    Inliner::new(calls, policy, &|_, _| true).moving_bodies().run(runner, |runner, index, outcome| {
        match outcome {
            Outcome::Deferred => _ = runner.pass("promote", index, |cx, function, _| sroa::run(cx, function)),
            _ if calls.is_only_entered(index) => entries.push(index),
            _ => schedule::run(runner, index),
        }
    });

    // Which private variables can be local is known only when it is known which functions are left.
    let survivors = CallGraph::of(runner.module);
    let privates = Privates::of(runner.module, &survivors);
    for &index in entries.iter().rev() {
        runner.pass("private-to-local", index, |cx, function, _| privates.localize(cx, function));
        schedule::run(runner, index);
    }

    let optimized: Vec<usize> =
        survivors.callees_first().iter().copied().filter(|&index| runner.can_optimize(index)).collect();
    for &index in &optimized {
        if matrices::order_products(runner, index) {
            schedule::run(runner, index);
        }
        if runner.pass("early-reads", index, |cx, function, _| memory::read_copies_early(cx, function)) {
            schedule::run(runner, index);
        }
        runner.pass("narrow-loads", index, |cx, function, _| memory::narrow_wide_loads(cx, function));
    }
    runner.finish(&optimized);
    for index in optimized {
        if loops::has_requests(&runner.module.arena, &runner.module.functions[index]) {
            let reason = match level {
                Level::Speed => "its trip count is unknown or too large, or it holds another loop",
                Level::Size => "its trip count is unknown, or its copies would be larger",
            };
            runner.remark(index, &format!("has a loop that is not unrolled: {reason}"));
        }
    }
}
