//! `opt --verify`: tests that the output does what the input does, and finds the stage to blame if not.
//!
//! Only the output is tested at first. On a difference the transformation is repeated, and the module is tested
//! after each stage that changed it. So the transformation must be deterministic.

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};
use spirel_ir::Module;
use spirel_opt::{Observer, Options, Stage, optimize};
use spirel_run::compare::Tolerance;
use spirel_run::equiv::{Agreement, Reference, Settings, Verdict};

/// What is known of an output in which no difference was found.
#[derive(Clone, Debug)]
pub enum Verified {
    /// It was tested this much.
    Same(Agreement),
    /// It could not be tested, for this reason.
    Unknown(Diagnostic),
}

/// Tests `output`, which the optimiser made of `input` with `options`. A difference is the error.
pub fn optimized(input: &Binary<'_>, options: &Options, output: &[u32]) -> Result<Verified> {
    let mut settings = Settings::default();
    if options.strict_float {
        settings.tolerance = Tolerance::Exact;
    }
    transformed(input, &settings, output, |observer| optimize(input, options, observer).map(drop))
}

/// The same for any transformation, which `repeat` does once more under an observer.
pub fn transformed(
    input: &Binary<'_>,
    settings: &Settings,
    output: &[u32],
    repeat: impl FnOnce(&mut dyn Observer) -> Result<()>,
) -> Result<Verified> {
    let reference = match Reference::new(input, settings) {
        Ok(reference) => reference,
        Err(reason) => return Ok(Verified::Unknown(reason)),
    };
    let difference = match reference.check(&Binary::parse_with_max_id_bound(output, u32::MAX)?) {
        Verdict::Same(agreement) => return Ok(Verified::Same(agreement)),
        Verdict::Unknown(reason) => return Ok(Verified::Unknown(reason)),
        Verdict::Different(witness) => witness.difference,
    };
    let mut judge = Judge { reference: &reference, charge: None };
    repeat(&mut judge)?;
    let message =
        judge.charge.unwrap_or_else(|| format!("the output does not do what the input does: {difference}"));
    Err(Diagnostic::new("changed-behaviour", message).with_help(
        "the first is the input; unless a rule of yours or a flag asks for this change, please report it as a bug in Spirel",
    ))
}

/// Tests the module after each stage, until one differs.
struct Judge<'a> {
    reference: &'a Reference,
    charge: Option<String>,
}

impl Observer for Judge<'_> {
    fn after(&mut self, stage: Stage, module: &Module) {
        if self.charge.is_some() || !stage.changed {
            return;
        }
        let Ok(words) = module.emit(u32::MAX) else { return };
        let Ok(binary) = Binary::parse_with_max_id_bound(&words, u32::MAX) else { return };
        if let Verdict::Different(witness) = self.reference.check(&binary) {
            let function =
                stage.function.map(|id| format!(" in {}", module.describe(id))).unwrap_or_default();
            self.charge = Some(format!(
                "the pass `{}` changed what the module does{function}: {}",
                stage.name, witness.difference
            ));
        }
    }
}
