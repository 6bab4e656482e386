//! `pipeline --verify`: tests that the optimised stages, run in sequence, do what the given ones do.

use spirel_core::binary::Binary;
use spirel_core::grammar::ExecutionModel as Model;
use spirel_core::{Diagnostic, Result};
use spirel_opt::cross_stage::Stage;
use spirel_run::Setup;
use spirel_run::equiv::{Agreement, Reference, Settings, Verdict, check_sequence};

/// Tests the modules `after` against `before`, of which `stages` are the pipeline. It is an error if they differ, and
/// also if they cannot be tested.
pub fn verify(
    stages: &[Stage],
    before: &[Binary<'_>],
    after: &[Binary<'_>],
    mut settings: Settings,
) -> Result<Agreement> {
    let other = stages.iter().find(|stage| !matches!(stage.model, Model::Vertex | Model::Fragment));
    let verdict = match (other, stages) {
        (None, [vertex, fragment]) => {
            let [before, after] = [before, after].map(|all| [&all[vertex.module], &all[fragment.module]]);
            check_sequence(before, after, [&vertex.name, &fragment.name], &settings)
        }
        (None, [vertex]) => {
            let stage = Some(spirel_run::Stage::Vertex);
            settings.setup = Setup { entry: Some(vertex.name.clone()), stage, ..Setup::default() };
            Reference::new(&before[vertex.module], &settings)?.check(&after[vertex.module])
        }
        _ => {
            let stage = other.map(|stage| format!(", and not the {} stage", stage.model)).unwrap_or_default();
            let reason = format!("the interpreter runs vertex and fragment shaders{stage}");
            Verdict::Unknown(Diagnostic::new("unsupported", reason))
        }
    };
    match verdict {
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
