//! `opt --verify`: tests that the output does what the input does, and finds the stage to blame if not.
//!
//! Only the output is tested at first. On a difference the transformation is repeated, and the module is tested
//! after each stage that changed it. So the transformation must be deterministic.

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};
use spirel_ir::Module;
use spirel_opt::{Behavior, Observer, Options, Pass, Stage, optimize};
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

/// How close the floats of a result must be, if it was optimised with `options`.
pub fn tolerance(options: &Options) -> Tolerance {
    match (options.strict_float, options.fast_math) {
        (true, _) => Tolerance::Exact,
        (false, true) => Tolerance::FastMath,
        (false, false) => Tolerance::Rounding,
    }
}

/// Tests `output`, which the optimiser made of `input` with `options`. A difference is the error. `settings` give the
/// user's jobs, and the way to cancel.
///
/// A pass that freezes constants is tested on its own, with those values. One that changes behaviour on purpose
/// cannot be tested, and makes the verdict unknown; the passes before and after it are tested all the same.
pub fn optimized(
    input: &Binary<'_>,
    options: &Options,
    output: &[u32],
    settings: &Settings,
) -> Result<Verified> {
    let keeps = |pass: &Pass| pass.info().behavior == Behavior::Kept;
    let mut runs: Vec<&[Pass]> = options.passes.chunk_by(|a, b| keeps(a) && keeps(b)).collect();
    // Without `-O`, the user's rules run after the last pass.
    let has_late_rules = options.rules.is_some() && options.passes.iter().all(|pass| pass.level().is_none());
    if runs.is_empty() || has_late_rules && !options.passes.last().is_some_and(keeps) {
        runs.push(&[]);
    }
    let (mut words, mut part, mut unknown) = (input.words().to_vec(), options.clone(), None);
    loop {
        let passes = runs.remove(0);
        let applies_rules =
            runs.is_empty() && has_late_rules || passes.iter().any(|pass| pass.level().is_some());
        (part.passes, part.rules) = (passes.to_vec(), options.rules.clone().filter(|_| applies_rules));
        let before = Binary::parse_with_max_id_bound(&words, u32::MAX)?;
        let after = if runs.is_empty() { output.to_vec() } else { optimize(&before, &part, &mut ())?.words };
        match (one_run(&before, &part, &after, settings)?, runs.is_empty()) {
            (verdict, true) => return Ok(unknown.unwrap_or(verdict)),
            (verdict @ Verified::Unknown(_), false) => _ = unknown.get_or_insert(verdict),
            (Verified::Same(_), false) => {}
        }
        part.target_env = passes.iter().rev().find_map(Pass::new_env).unwrap_or(part.target_env);
        words = after;
    }
}

/// `settings` for testing what `passes` make of `input`, which gets the constants that they freeze.
pub fn adapted(input: &Binary<'_>, passes: &[Pass], mut settings: Settings) -> Result<Settings> {
    // The first pass that freezes a constant decides its value.
    for pass in passes.iter().rev() {
        // What the pass freezes is no longer for a job to choose.
        let setups = settings.jobs.iter_mut().map(|job| &mut job.setup).chain([&mut settings.setup]);
        // This pass is there to move accesses into bounds.
        settings.robust &= !matches!(pass, Pass::GraphicsRobustAccess);
        match pass.info().behavior {
            Behavior::Kept | Behavior::Changes(_) => {}
            Behavior::KeptForDefaults => {
                setups.for_each(|setup| setup.constants.clear());
                settings.variations = 0;
            }
            Behavior::KeptForValues => {
                let frozen = pass.frozen_values(input)?;
                setups.for_each(|setup| setup.constants.extend(&frozen));
            }
        }
    }
    Ok(settings)
}

/// A sentence for each of `passes` that changes behaviour on purpose.
pub fn intended_changes(passes: &[Pass]) -> impl Iterator<Item = String> {
    passes.iter().filter_map(|pass| match pass.info().behavior {
        Behavior::Changes(what) => Some(format!("{} changes {what} on purpose", pass.info().name)),
        _ => None,
    })
}

/// All passes keep behaviour, or there is only one.
fn one_run(input: &Binary<'_>, options: &Options, output: &[u32], settings: &Settings) -> Result<Verified> {
    if let Some(reason) = intended_changes(&options.passes).next().filter(|_| output != input.words()) {
        return Ok(Verified::Unknown(Diagnostic::new("unverifiable", reason)));
    }
    let settings =
        adapted(input, &options.passes, Settings { tolerance: tolerance(options), ..settings.clone() })?;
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
        Err(reason) => return unknown(reason),
    };
    let difference = match reference.check(&Binary::parse_with_max_id_bound(output, u32::MAX)?) {
        Verdict::Same(agreement) => return Ok(Verified::Same(agreement)),
        Verdict::Unknown(reason) => return unknown(reason),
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

/// There is no verdict. That is an error if the caller or one of their jobs is the reason.
fn unknown(reason: Diagnostic) -> Result<Verified> {
    if matches!(reason.code(), "cancelled" | "bad-job") { Err(reason) } else { Ok(Verified::Unknown(reason)) }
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
