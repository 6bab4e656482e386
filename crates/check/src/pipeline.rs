//! `pipeline --verify`: tests that the optimised stages, run in sequence, do what the given ones do.

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};
use spirel_opt::cross_stage::Stage;
use spirel_run::EntryPoint;
use spirel_run::equiv::{Agreement, SequenceStage, Settings, Verdict, check_sequence};

/// Tests the modules `after` against `before`, of which `stages` are the pipeline. It is an error if they differ, and
/// also if they cannot be tested.
pub fn verify(
    stages: &[Stage],
    before: &[Binary<'_>],
    after: &[Binary<'_>],
    settings: &Settings,
) -> Result<Agreement> {
    let mut sequence = Vec::new();
    for Stage { module, model, name, .. } in stages {
        let entries = EntryPoint::all(&before[*module]);
        let entry = entries.iter().find(|entry| entry.model == *model).expect("the stage is of this module");
        sequence.push(SequenceStage {
            modules: [&before[*module], &after[*module]],
            entry: name,
            stage: entry.stage()?,
        });
    }
    match check_sequence(&sequence, settings) {
        Verdict::Same(agreement) => Ok(agreement),
        Verdict::Unknown(reason) if reason.code() == "cancelled" => Err(reason),
        Verdict::Unknown(reason) => Err(Diagnostic::new(
            "unverifiable",
            format!("the pipeline cannot be verified: {}", reason.message()),
        )
        .with_notes(reason.notes())
        .with_help("leave out --verify to get the result untested")),
        Verdict::Different(witness) => {
            let message =
                format!("the optimised pipeline does not do what the input does: {}", witness.difference);
            Err(Diagnostic::new("changed-behaviour", message)
                .with_help("the first is the input; unless a flag asks for this change, please report it as a bug in Spirel"))
        }
    }
}
