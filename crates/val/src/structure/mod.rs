//! The one pass over the instructions.
//!
//! Each instruction's operands are decoded once. If they are sound, its signature and its rules follow. An
//! instruction that uses a faulty one is not judged, so one mistake gives one error. `plan` says what to check
//! for each opcode, and `memo` spares the instructions that repeat an earlier one's types.

mod body;
mod constructs;
mod flow;
mod forms;
mod memo;
mod operands;
mod plan;
mod uses;

use flow::Flow;
use memo::Memo;
use operands::{Operands, Outcome};
use plan::Plans;
use spirel_core::binary::IdOperands;

use crate::module::{Mark, NONE};
use crate::prelude::*;
use crate::rules;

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
pub fn check(module: &Module<'_>, id_operands: &mut IdOperands, report: &mut Report) -> Option<Usage> {
    let (mut operands, mut state) = (Operands::new(module, id_operands), rules::State::default());
    let (mut plans, mut memo, mut ids_are_sound) = (Plans::default(), Memo::for_module(module), true);
    for inst in module.nodes_from(0) {
        let plan = plans.of(inst);
        let key = if plan.is_memoized { memo::key(inst, plan, &mut operands) } else { None };
        if key.is_some_and(|key| memo.contains(key)) {
            debug_assert_eq!(plan.judge(inst, &mut state), Ok(()), "a rule reads more than the memo's key");
            continue;
        }
        if inst.op == Op::Function {
            operands.flow.enter(inst, report);
        }
        match if key.is_some() { Outcome::Sound } else { operands.check(inst, plan, report) } {
            Outcome::Sound => {
                let mut outcome = plan.judge(inst, &mut state);
                if inst.op == Op::Phi {
                    outcome = outcome.and_then(|()| operands.flow.check_phi(inst));
                }
                if report.record(inst, outcome) {
                    key.into_iter().for_each(|key| memo.insert(inst, key));
                } else if !inst.is_variable() && inst.op != Op::Function {
                    inst.mark(Mark::Faulty);
                }
            }
            Outcome::UsesFaulty if inst.function == NONE => inst.mark(Mark::Faulty),
            Outcome::UsesFaulty => {}
            Outcome::Unsound => {
                inst.mark(Mark::Faulty);
                ids_are_sound = false;
            }
        }
        if report.is_full() {
            return None;
        }
    }
    let mut usage = operands.usage;
    usage.pairs.sort_unstable();
    usage.pairs.dedup();
    ids_are_sound.then_some(usage)
}
