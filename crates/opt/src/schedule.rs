//! The passes that are repeated on one function, and which of them gives work to which.

use spirel_ir::Function;

use crate::context::Context;
use crate::{control, dead, legalise, loops, memory, rules, simplify};

/// A pass, in order of priority: the first that has something to look at runs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    Promote,
    Simplify,
    Propagate,
    DeadCode,
    Legalise,
    Blocks,
    Unroll,
    Select,
    JointRules,
}

use Pass::*;

pub(crate) struct Row {
    pub name: &'static str,
    pub run: fn(&mut Context<'_>, &mut Function) -> bool,
    /// The passes to run again if this one changes something.
    wakes: &'static [Pass],
}

/// Indexed by [`Pass`].
const ROWS: [Row; 9] = [
    Row { name: "promote", run: memory::promote, wakes: &[Promote, Simplify, Propagate, DeadCode, Legalise] },
    Row {
        name: "simplify",
        run: simplify::run,
        wakes: &[Promote, Propagate, DeadCode, Legalise, Blocks, Unroll, Select, JointRules],
    },
    Row { name: "propagate", run: loops::propagate, wakes: &[Simplify, DeadCode] },
    Row { name: "dead-code", run: dead::remove_code, wakes: &[Promote, Blocks, Select] },
    Row {
        name: "legalise",
        run: legalise::stage,
        wakes: &[Promote, Simplify, Propagate, DeadCode, Legalise],
    },
    Row { name: "merge-blocks", run: control::tidy_blocks, wakes: &[Unroll, Select] },
    Row { name: "unroll", run: loops::unroll, wakes: &[Promote, Simplify, DeadCode, Blocks, Unroll] },
    Row { name: "if-convert", run: control::convert_to_selects, wakes: &[Simplify, Blocks] },
    Row { name: "joint-rules", run: rules::apply_joint, wakes: &[Simplify, DeadCode] },
];

/// Each level of nested unrolled loops takes a round of about ten passes. Every pass leaves the function
/// correct, so stopping early costs only quality.
const MAX_RUNS: usize = 200;

/// For legalisation it would cost the result. This limit is only for rules of the user's that never settle.
const MAX_LEGALISING_RUNS: usize = 10_000;

/// The passes that have yet to look at a function.
pub(crate) struct Schedule {
    pending: u32,
    enabled: u32,
    runs_left: usize,
}

impl Schedule {
    pub fn everything(legalises: bool) -> Schedule {
        let all = (1 << ROWS.len()) - 1;
        let (enabled, runs_left) =
            if legalises { (all, MAX_LEGALISING_RUNS) } else { (all & !(1 << Legalise as u32), MAX_RUNS) };
        Schedule { pending: enabled, enabled, runs_left }
    }

    pub fn next(&mut self) -> Option<&'static Row> {
        let row = ROWS.get(self.pending.trailing_zeros() as usize).filter(|_| self.runs_left > 0)?;
        self.pending &= self.pending - 1;
        self.runs_left -= 1;
        Some(row)
    }

    /// Whether it ended with work left.
    pub fn was_cut_short(&self) -> bool {
        self.pending != 0
    }

    pub fn changed(&mut self, row: &Row) {
        row.wakes.iter().for_each(|&pass| self.pending |= 1 << pass as u32 & self.enabled);
    }
}
