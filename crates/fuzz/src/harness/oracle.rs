//! The test oracle: judges a target's response to a variant.

use std::fmt;

use serde::{Deserialize, Serialize};
use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_run::equiv::{Reference, Verdict};

use super::{Response, Runner, settings};
use crate::Original;

/// How a target went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Symptom {
    /// The target crashed, or refused a valid module.
    Crash,
    /// The target exceeded the time limit.
    Hang,
    /// The target's output is invalid.
    Invalid,
    /// The target's output computes something else.
    Different,
    /// The variant itself is wrong, so the fault is the fuzzer's.
    Unsound,
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One failure of a target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetFailure {
    /// How the target failed.
    pub symptom: Symptom,
    /// The message of the target, the validator or the comparison.
    pub message: String,
}

impl TargetFailure {
    /// The signature by which failures are deduplicated: the message, without ids, names and numbers. It is empty for a
    /// wrong result, a hang or a silent crash, which say nothing of their cause.
    pub(crate) fn signature(&self) -> String {
        let is_all = |status| self.message.strip_prefix(status).is_some_and(|rest| !rest.contains(':'));
        let is_silent = ["signal: ", "exit status: ", "exit code: "].into_iter().any(is_all);
        if is_silent || !matches!(self.symptom, Symptom::Crash | Symptom::Invalid) {
            return String::new();
        }
        let is_general = |word: &&str| !word.contains(['%', '`', '\'', '"']);
        // A driver gives its whole log, most of which differs from one module to the next.
        let is_error = |line: &&str| line.to_lowercase().contains("error");
        let has_errors = self.message.lines().any(|line| is_error(&line));
        let lines = self.message.lines().filter(|line| !has_errors || is_error(line));
        let words = lines.flat_map(str::split_whitespace).filter(is_general);
        let words = words.map(|word| word.replace(|letter: char| letter.is_ascii_digit(), ""));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn is_like(&self, other: &TargetFailure) -> bool {
        self.symptom == other.symptom && self.signature() == other.signature()
    }
}

pub(crate) enum Judgement {
    /// Nothing is wrong, and the results were compared.
    Same,
    /// Nothing is wrong, as far as can be told without results.
    Uncompared,
    Failed(TargetFailure),
}

fn failed(symptom: Symptom, message: String) -> Judgement {
    Judgement::Failed(TargetFailure { symptom, message })
}

pub(crate) struct Oracle {
    pub original: Original,
    /// The original's results, unless results are ignored or the interpreter cannot run the original.
    reference: Option<Reference>,
}

fn reference_of(original: &Original) -> Option<Reference> {
    let binary = Binary::parse(original.words()).ok()?;
    let reference = Reference::new(&binary, &settings(original)).ok()?;
    matches!(reference.check(&binary), Verdict::Same(_)).then_some(reference)
}

impl Oracle {
    /// Creates the oracle. It drops the facts about uniforms if they alone keep the original from running cleanly.
    pub fn new(mut original: Original, compares_results: bool) -> Result<Self> {
        let mut reference = compares_results.then(|| reference_of(&original)).flatten();
        let assumed = original.uniforms().to_vec();
        if compares_results && reference.is_none() && !assumed.is_empty() {
            original.assume(Vec::new())?;
            reference = reference_of(&original);
            if reference.is_none() {
                original.assume(assumed)?;
            }
        }
        Ok(Oracle { original, reference })
    }

    pub fn judge(&self, runner: &mut Runner<'_>, variant: &[u32]) -> Result<Judgement> {
        let judgement = match runner.run(&self.original, variant)? {
            Response::Same => Judgement::Same,
            Response::Untested => Judgement::Uncompared,
            Response::Crash(message) => failed(Symptom::Crash, message),
            Response::Hang => failed(Symptom::Hang, format!("it did not end within {:?}", runner.limit)),
            Response::Differs(difference) => failed(Symptom::Different, difference),
            Response::Module(output) => match spirel_val::validate(&output, self.original.rules()) {
                Ok(()) => self.compare(&output, Symptom::Different)?,
                Err(errors) => {
                    failed(Symptom::Invalid, format!("{}: {}", errors[0].code(), errors[0].message()))
                }
            },
        };
        // Checking that the variant itself is sound costs a run, so it is done only after a difference.
        if let Judgement::Failed(TargetFailure { symptom: Symptom::Different, .. }) = judgement
            && let unsound @ Judgement::Failed(_) = self.compare(variant, Symptom::Unsound)?
        {
            return Ok(unsound);
        }
        Ok(judgement)
    }

    fn compare(&self, words: &[u32], symptom: Symptom) -> Result<Judgement> {
        let Some(reference) = &self.reference else { return Ok(Judgement::Uncompared) };
        Ok(match reference.check(&Binary::parse(words)?) {
            Verdict::Same(_) => Judgement::Same,
            Verdict::Unknown(_) => Judgement::Uncompared,
            Verdict::Different(witness) => failed(symptom, witness.difference),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_keeps_only_what_tells_of_the_cause() {
        let rows = [
            ("exit status: 1: error: line 7: `main` lacks %12", "exit status: : error: line : lacks"),
            ("no build\nremark: 3 gathers\nError: no symbol\nin the kernel sum", "Error: no symbol"),
            ("no build\nbad phi", "no build bad phi"),
            ("signal: 11 (SIGSEGV)", ""),
            ("exit status: 1", ""),
        ];
        for (message, signature) in rows {
            assert_eq!(
                TargetFailure { symptom: Symptom::Crash, message: message.into() }.signature(),
                signature
            );
        }
    }
}
