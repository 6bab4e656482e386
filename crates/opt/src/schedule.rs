//! Runs the function passes of `-O` to a fixed point.
//!
//! A worklist holds the stages that may have something to do. A stage that changes the function wakes those to which
//! that can give work, and the first pending stage in the table's order runs next.

use bitflags::bitflags;
use spirel_ir::Function;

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

struct StageInfo {
    name: &'static str,
    run: fn(&mut Context<'_>, &mut Function) -> bool,
    /// The stages to run again if this one changes something.
    wakes: Stages,
}

macro_rules! stages {
    ($($name:literal: $run:path => $($woken:ident)|+;)*) => {
        &[$(StageInfo { name: $name, run: $run, wakes: Stages::empty()$(.union(Stages::$woken))+ }),*]
    };
}

const STAGES: &[StageInfo] = stages! {
    "promote": sroa::run => SROA | SIMPLIFY | SCCP | DCE | LEGALIZE;
    "simplify": simplify::run => SROA | SCCP | DCE | LEGALIZE | SIMPLIFY_CFG | UNROLL | IF_CONVERT | JOINT_RULES;
    "propagate": sccp::run => SIMPLIFY | DCE;
    "dead-code": dce::run => SROA | SIMPLIFY_CFG | IF_CONVERT;
    "legalise": legalize::stage => SROA | SIMPLIFY | SCCP | DCE | LEGALIZE;
    "merge-blocks": control::simplify_cfg => UNROLL | IF_CONVERT;
    "unroll": loops::unroll => SROA | SIMPLIFY | DCE | SIMPLIFY_CFG | UNROLL;
    "if-convert": control::if_convert => SIMPLIFY | SIMPLIFY_CFG;
    "joint-rules": rules::apply_joint => SIMPLIFY | DCE;
};

/// Each level of nested unrolled loops takes about ten runs. Every pass leaves the function correct, so stopping
/// early only costs quality.
const MAX_RUNS: usize = 200;

/// Stopping early would leave the module illegal, so this limit only guards against user's rules that loop.
const MAX_LEGALIZING_RUNS: usize = 10_000;

/// Optimises the function at `index` until no stage changes it.
pub(crate) fn run(runner: &mut Runner<'_>, index: usize) {
    let (enabled, max_runs) = match runner.info.legalizes() {
        true => (Stages::all(), MAX_LEGALIZING_RUNS),
        false => (Stages::all() - Stages::LEGALIZE, MAX_RUNS),
    };
    let mut pending = enabled;
    for _ in 0..max_runs {
        let Some(next) = pending.iter().next().filter(|_| !runner.is_cancelled()) else { return };
        pending -= next;
        let stage = &STAGES[next.bits().trailing_zeros() as usize];
        if runner.pass(stage.name, index, |cx, function, _| (stage.run)(cx, function)) {
            pending |= stage.wakes & enabled;
        }
    }
    if !pending.is_empty() {
        runner.remark(index, "is optimised only in part: it needs too many rounds of passes");
        if runner.info.rules.is_some() {
            runner.warn(index, "does not settle; `spirel rules check` tells whether your rules loop");
        }
    }
}
