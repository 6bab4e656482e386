//! The passes that are repeated on one function, and which of them gives work to which.

use spirel_ir::Function;

use crate::context::Context;
use crate::{control, dead, legalize, loops, memory, rules, simplify};

/// A pass, in order of priority: the first that has something to look at runs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StageId {
    Sroa,
    Simplify,
    Sccp,
    DeadCode,
    Legalize,
    Blocks,
    Unroll,
    Select,
    JointRules,
}

use StageId::*;

pub(crate) struct StageInfo {
    pub name: &'static str,
    pub run: fn(&mut Context<'_>, &mut Function) -> bool,
    /// The passes to run again if this one changes something.
    wakes: &'static [StageId],
}

/// Indexed by [`StageId`].
const STAGES: [StageInfo; 9] = [
    StageInfo { name: "promote", run: memory::promote, wakes: &[Sroa, Simplify, Sccp, DeadCode, Legalize] },
    StageInfo {
        name: "simplify",
        run: simplify::run,
        wakes: &[Sroa, Sccp, DeadCode, Legalize, Blocks, Unroll, Select, JointRules],
    },
    StageInfo { name: "propagate", run: loops::propagate, wakes: &[Simplify, DeadCode] },
    StageInfo { name: "dead-code", run: dead::remove_code, wakes: &[Sroa, Blocks, Select] },
    StageInfo { name: "legalise", run: legalize::stage, wakes: &[Sroa, Simplify, Sccp, DeadCode, Legalize] },
    StageInfo { name: "merge-blocks", run: control::tidy_blocks, wakes: &[Unroll, Select] },
    StageInfo { name: "unroll", run: loops::unroll, wakes: &[Sroa, Simplify, DeadCode, Blocks, Unroll] },
    StageInfo { name: "if-convert", run: control::convert_to_selects, wakes: &[Simplify, Blocks] },
    StageInfo { name: "joint-rules", run: rules::apply_joint, wakes: &[Simplify, DeadCode] },
];

/// Each level of nested unrolled loops takes a round of about ten passes. Every pass leaves the function
/// correct, so stopping early costs only quality.
const MAX_RUNS: usize = 200;

/// For legalisation it would cost the result. This limit is only for rules of the user's that never settle.
const MAX_LEGALIZING_RUNS: usize = 10_000;

/// The passes that have yet to look at a function.
pub(crate) struct Schedule {
    pending: u32,
    enabled: u32,
    runs_left: usize,
}

impl Schedule {
    pub fn everything(legalizes: bool) -> Schedule {
        let all = (1 << STAGES.len()) - 1;
        let (enabled, runs_left) =
            if legalizes { (all, MAX_LEGALIZING_RUNS) } else { (all & !(1 << Legalize as u32), MAX_RUNS) };
        Schedule { pending: enabled, enabled, runs_left }
    }

    pub fn next(&mut self) -> Option<&'static StageInfo> {
        let stage = STAGES.get(self.pending.trailing_zeros() as usize).filter(|_| self.runs_left > 0)?;
        self.pending &= self.pending - 1;
        self.runs_left -= 1;
        Some(stage)
    }

    /// Whether it ended with work left.
    pub fn was_cut_short(&self) -> bool {
        self.pending != 0
    }

    pub fn changed(&mut self, stage: &StageInfo) {
        stage.wakes.iter().for_each(|&pass| self.pending |= 1 << pass as u32 & self.enabled);
    }
}
