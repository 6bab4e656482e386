//! The rule checker: proves or refutes that each right side refines its left side, and lints sets of rules.
//!
//! A right side refines a left side if, wherever the left has no undefined behaviour and the guards hold,
//! the right has none either, and gives the same value in every lane that the left defines.
//!
//! A rule is tested on samples first. It is then proved by exhaustive testing if it has few input bits, and
//! otherwise by the caller's SMT [`Solver`]. The feature `z3` provides one, and is the only part of this crate
//! that starts a process.
//!
//! `instances` chooses concrete types for a rule, and `circuit` lowers each choice to gates on single lanes.
//! `trial` evaluates a circuit on the inputs that `samples` picks, and `query` encodes it for the solver with the
//! `formulas` of its gates. `examples` generates code that a rule matches, and `lint` finds rules that are
//! shadowed or loop.

mod circuit;
mod examples;
mod formulas;
mod instances;
mod lint;
mod query;
mod samples;
mod solver;
mod trial;
#[cfg(feature = "z3")]
mod z3;

use std::collections::BTreeMap;
use std::fmt;

use self::circuit::Circuit;
pub use self::examples::examples;
pub use self::lint::lint;
pub use self::solver::{Answer, Session, Solver};
use self::trial::{Outcome, Trial};
#[cfg(feature = "z3")]
pub use self::z3::Z3;
use crate::{FastMathFlags, Rule};

/// Circuits with up to `QUICK_BITS` input bits are tested exhaustively in place of asking the solver, and those with up
/// to `SLOW_BITS` if the solver has no answer.
const QUICK_BITS: u32 = 16;
const SLOW_BITS: u32 = 24;

/// How many samples a rule gets, over all its types.
const SAMPLES: usize = 60_000;

/// The result of checking one rule.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// No input refutes the rule. Each lane width maps to whether the rule was proved there, or only tested. An
    /// instance with several widths counts under its widest, and one with only booleans under 1.
    Holds(BTreeMap<u8, bool>),
    /// This input refutes the rule.
    Refuted(String),
    /// The rule could not be checked, for this reason.
    Unchecked(&'static str),
}

impl Verdict {
    /// Whether the rule was proved at some width.
    pub fn is_proved(&self) -> bool {
        matches!(self, Verdict::Holds(widths) if widths.values().any(|&proved| proved))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = match self {
            Verdict::Holds(widths) => widths,
            Verdict::Refuted(input) => return write!(f, "refuted {input}"),
            Verdict::Unchecked(reason) => return write!(f, "not checked, as {reason}"),
        };
        let phrase = |(verb, wanted): (&str, bool)| {
            let listed = widths.iter().filter(|entry| *entry.1 == wanted).map(|entry| entry.0.to_string());
            match listed.collect::<Vec<_>>().join(", ").as_str() {
                "" => None,
                "1" => Some(format!("{verb} for booleans")),
                list => Some(format!("{verb} at {list} bits")),
            }
        };
        f.write_str(
            &[("proved", true), ("tested", false)]
                .into_iter()
                .filter_map(phrase)
                .collect::<Vec<_>>()
                .join("; "),
        )
    }
}

/// Checks one rule. Proofs are tried up to `max_width` bits, and wider types are only tested.
pub fn judge(rule: &Rule, solver: Option<&dyn Solver>, max_width: u8) -> Verdict {
    let (circuits, is_complete) = Circuit::all(rule);
    if circuits.is_empty() {
        return Verdict::Unchecked("it has a range, or an instruction or type with no modelled meaning");
    }
    let mut applies = false;
    for circuit in &circuits {
        let inputs = samples::mixed(circuit, (SAMPLES / circuits.len()).max(32));
        match try_all(circuit, inputs) {
            Ok(witnessed) => applies |= witnessed,
            Err(refutation) => return Verdict::Refuted(refutation),
        }
    }

    let narrowest =
        circuits.iter().map(|circuit| circuit.width).filter(|&width| width > 1).min().unwrap_or(1);
    let mut by_width = BTreeMap::<u8, Vec<&Circuit<'_>>>::new();
    circuits
        .iter()
        .for_each(|circuit| by_width.entry(circuit.width.max(narrowest)).or_default().push(circuit));
    // A solver that gives up at one width has no hope at the next.
    let (mut session, mut widths) = (solver.map(Solver::session), BTreeMap::new());
    for (width, circuits) in by_width {
        let mut is_proved =
            is_complete && width <= max_width && !rule.fast_math_flags.intersects(FastMathFlags::ROUNDING);
        for circuit in circuits {
            if !is_proved {
                break;
            }
            let bits = circuit.input_bits();
            let answer = session
                .as_mut()
                .filter(|_| bits > QUICK_BITS)
                .and_then(|session| query::find_counterexample(circuit, &mut **session));
            session = session.filter(|_| answer != Some(Answer::Unknown));
            let tried = match answer {
                Some(Answer::Unsat) => continue,
                // The solver may choose the bits of a NaN, so only evaluating its model can refute the rule.
                Some(Answer::Sat(input)) => try_all(circuit, [input.into()].into_iter()).map(|_| false),
                _ if bits <= SLOW_BITS => try_all(circuit, samples::every(circuit))
                    .inspect(|witnessed| applies |= witnessed)
                    .map(|_| true),
                _ => Ok(false),
            };
            match tried {
                Ok(is_exhausted) => is_proved = is_exhausted,
                Err(refutation) => return Verdict::Refuted(refutation),
            }
        }
        widths.insert(width, is_proved);
    }
    if applies {
        Verdict::Holds(widths)
    } else {
        Verdict::Unchecked("no input was found to which it applies")
    }
}

/// Returns whether the rule applies to any of `inputs`, or else a counterexample. One with a wrong value is preferred
/// to one with an undefined value.
fn try_all(circuit: &Circuit<'_>, inputs: impl Iterator<Item = samples::Input>) -> Result<bool, String> {
    let (mut trial, mut applies, mut undefined) = (Trial::new(circuit), false, None);
    for input in inputs {
        match trial.run(&input) {
            Outcome::Excluded => {}
            Outcome::Agrees => applies = true,
            Outcome::Differs => return Err(trial.refutation()),
            Outcome::Undefined => _ = undefined.get_or_insert_with(|| trial.refutation()),
        }
    }
    undefined.map_or(Ok(applies), Err)
}
