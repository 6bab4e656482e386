//! The one pass over the instructions.
//!
//! Each instruction's operands are decoded once. If they are sound, its signature and its rules follow. An
//! instruction that uses a faulty one is not judged, so one mistake gives one error.

mod body;
mod constructs;
mod flow;
mod operands;
mod uses;

use flow::Flow;

use crate::module::{Mark, NONE};
use crate::prelude::*;
use crate::{rules, signature};

/// The global variables that functions use.
#[derive(Default)]
pub struct Usage {
    /// The number of a function and the position of a variable, sorted.
    pairs: Vec<(u32, u32)>,
}

impl Usage {
    /// Each function's number, with the position of each global variable that it names.
    pub fn pairs(&self) -> &[(u32, u32)] {
        &self.pairs
    }

    /// The positions of the global variables that a function names.
    pub fn of(&self, function: u32) -> impl Iterator<Item = u32> {
        let own = &self.pairs[self.pairs.partition_point(|pair| pair.0 < function)..];
        own.iter().take_while(move |pair| pair.0 == function).map(|pair| pair.1)
    }
}

/// Checks each instruction. Returns `None` if an id is unsound, since the whole-module rules would only repeat that
/// error.
pub fn check(module: &Module<'_>, report: &mut Report) -> Option<Usage> {
    let (mut flow, mut usage, mut state) = (Flow::default(), Usage::default(), rules::State::default());
    let (mut enabled, mut ids_are_sound) = (operands::Enabled::default(), true);
    for inst in module.nodes_from(0) {
        if inst.op == Op::Function {
            flow.enter(inst, report);
        }
        match operands::check(inst, &flow, &mut usage, &mut enabled, report) {
            operands::Outcome::Sound => {
                let outcome = signature::check(inst).and_then(|()| rules::check(inst, &mut state));
                let outcome =
                    if inst.op == Op::Phi { outcome.and_then(|()| flow.check_phi(inst)) } else { outcome };
                if !report.record(inst, outcome) && !inst.is_variable() && inst.op != Op::Function {
                    inst.mark(Mark::Faulty);
                }
            }
            operands::Outcome::UsesFaulty if inst.function == NONE => inst.mark(Mark::Faulty),
            operands::Outcome::UsesFaulty => {}
            operands::Outcome::Unsound => {
                inst.mark(Mark::Faulty);
                ids_are_sound = false;
            }
        }
        if report.is_full() {
            return None;
        }
    }
    usage.pairs.sort_unstable();
    usage.pairs.dedup();
    ids_are_sound.then_some(usage)
}
