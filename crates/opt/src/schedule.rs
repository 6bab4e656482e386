//! Runs the function passes of `-O` to a fixed point.
//!
//! A worklist holds the stages that may have something to do. A stage that changes the function wakes those to which
//! that can give work, and the first pending stage in the table's order runs next. A stage that will seldom find work is
//! only deferred: it runs once nothing else is pending. So a cascade of if-conversions, each of which lets the simplifier
//! empty the next branch, costs one clean-up at its end, and not one for each step.

use bitflags::bitflags;
use spirel_ir::Function;

use crate::analysis::Events;
use crate::context::Context;
use crate::runner::Runner;
use crate::{control, dce, legalize, loops, rules, sccp, simplify, sroa};

bitflags! {
    /// A set of stages. The position of a stage's bit is its position in [`STAGES`].
    #[derive(Clone, Copy)]
    struct Stages: u16 {
        const SROA = 1 << 0;
        const SIMPLIFY = 1 << 1;
        const SCCP = 1 << 2;
        const DCE = 1 << 3;
        const LEGALIZE = 1 << 4;
        const SIMPLIFY_CFG = 1 << 5;
        const UNROLL = 1 << 6;
        const IF_CONVERT = 1 << 7;
        const JOINT_RULES = 1 << 8;
    }
}

/// The stages to run again.
#[derive(Clone, Copy)]
struct Wakes {
    now: Stages,
    last: Stages,
}

macro_rules! wakes {
    ($($now:ident)|* $(, then $($last:ident)|+)?) => {
        Wakes {
            now: Stages::empty()$(.union(Stages::$now))*,
            last: Stages::empty()$($(.union(Stages::$last))+)?,
        }
    };
}

type Run = fn(&mut Context<'_>, &mut Function) -> bool;

/// Each stage with its name, and what it wakes if it changes something.
const STAGES: [(&str, Run, Wakes); 9] = [
    ("promote", sroa::run, wakes!(SIMPLIFY | SCCP | DCE | LEGALIZE, then SROA)),
    ("simplify", simplify::run, wakes!(LEGALIZE | IF_CONVERT | JOINT_RULES, then SIMPLIFY_CFG | UNROLL)),
    ("propagate", sccp::run, wakes!(SIMPLIFY | DCE)),
    ("dead-code", dce::run, wakes!(SIMPLIFY_CFG | IF_CONVERT, then SROA)),
    ("legalise", legalize::stage, wakes!(SROA | SIMPLIFY | SCCP | DCE | LEGALIZE)),
    ("merge-blocks", control::simplify_cfg, wakes!(IF_CONVERT, then UNROLL)),
    ("unroll", loops::unroll, wakes!(SIMPLIFY | DCE | SIMPLIFY_CFG | UNROLL)),
    ("if-convert", control::if_convert, wakes!(SIMPLIFY, then SIMPLIFY_CFG | UNROLL)),
    ("joint-rules", rules::apply_joint, wakes!(SIMPLIFY | DCE)),
];

const EVENTS: [(Events, Wakes); 3] = [
    (Events::DROPPED_USES, wakes!(, then SROA | SCCP | DCE)),
    (Events::PROMOTABLE, wakes!(SROA)),
    (Events::DROPPED_EDGES, wakes!(DCE | SIMPLIFY_CFG)),
];

/// A guard against the user's rules that loop. Every pass leaves the function correct, so stopping only costs quality.
const MAX_RUNS: usize = 2000;

/// Stopping early would leave the module illegal.
const MAX_LEGALIZING_RUNS: usize = 10_000;

/// Optimises the function at `index` until no stage changes it.
pub(crate) fn run(runner: &mut Runner<'_>, index: usize) {
    let legalizes = runner.info.legalizes();
    let (enabled, max_runs) = match legalizes {
        true => (Stages::all(), MAX_LEGALIZING_RUNS),
        false => (Stages::all() - Stages::LEGALIZE, MAX_RUNS),
    };
    let (mut pending, mut deferred) = (enabled, Stages::empty());
    runner.take_events();
    for _ in 0..max_runs {
        // Legalisation goes over the user's hints for what it finds, so it must see only what the others leave.
        if pending.is_empty() || legalizes {
            pending |= std::mem::replace(&mut deferred, Stages::empty());
        }
        let Some(next) = pending.iter().next().filter(|_| !runner.is_cancelled()) else { return };
        (pending, deferred) = (pending - next, deferred - next);
        let (name, run, own) = STAGES[next.bits().trailing_zeros() as usize];
        let changed = runner.pass(name, index, |cx, function, _| run(cx, function));
        let events = runner.take_events();
        let raised = EVENTS.iter().filter(|row| events.intersects(row.0)).map(|row| row.1);
        for wakes in raised.chain(changed.then_some(own)) {
            pending |= wakes.now & enabled;
            deferred |= wakes.last;
        }
    }
    if !(pending | deferred).is_empty() {
        let cause = match runner.info.rules {
            Some(_) => "`spirel rules check` tells whether your rules loop",
            None => "it needs too many rounds of passes",
        };
        runner.warn(index, &format!("does not settle, and is optimised only in part: {cause}"));
    }
}
