//! Optimises a module only if it is valid, and gives the result only if that is.

use spirel_core::binary::Binary;
use spirel_core::text::quoter;
use spirel_core::{Diagnostic, TargetEnv};
use spirel_needs::Completed;
use spirel_opt::{Observer, Optimized, Options, Step};
use spirel_val::validate;

/// Why there is no result.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The input is invalid, or the optimiser cannot do what is asked with it.
    Input(Vec<Diagnostic>),
    /// These words were made from a valid module and are invalid, which is a fault in Spirel.
    Output(Vec<u32>, Vec<Diagnostic>),
}

/// Whether it has an opcode that is newer than the grammar. It is then not known which ids it defines.
fn is_too_new(binary: &Binary<'_>) -> bool {
    binary.insts().any(|inst| inst.op().entry().is_none())
}

/// What is known to be wrong with a module, which is nothing if it is too new to be validated.
pub fn errors(binary: &Binary<'_>, rules: &spirel_val::Options) -> Vec<Diagnostic> {
    validate(binary.words(), rules).err().filter(|_| !is_too_new(binary)).unwrap_or_default()
}

/// Runs [`spirel_opt::optimize`] between two validations under `rules`, unless the options trust the input.
/// A result that was moved to another environment is validated for that one.
///
/// A module that is too new to be validated is optimised all the same, with a warning.
pub fn optimize(
    binary: &Binary<'_>,
    options: &Options,
    rules: &spirel_val::Options,
    observer: &mut dyn Observer,
) -> Result<Optimized, Refusal> {
    let verdict = if options.trust_input { Ok(()) } else { validate_input(binary, options, rules) };
    let is_too_new = verdict.is_err() && is_too_new(binary);
    if !is_too_new {
        verdict.map_err(Refusal::Input)?;
    }
    let mut optimized =
        spirel_opt::optimize(binary, options, observer).map_err(|error| Refusal::Input(vec![error]))?;
    if is_too_new {
        optimized.stats.warnings.push("the module was not validated, as it has an unknown opcode".into());
        return Ok(optimized);
    }
    if options.trust_input {
        return Ok(optimized);
    }
    let Some(env) = options.steps.iter().rev().find_map(Step::new_env) else {
        return match validate(&optimized.words, rules) {
            Ok(()) => Ok(optimized),
            Err(errors) => Err(Refusal::Output(optimized.words, errors)),
        };
    };
    match validate(&optimized.words, &spirel_val::Options { target_env: env, ..rules.clone() }) {
        Ok(()) => Ok(optimized),
        Err(errors) => Err(Refusal::Input(obstacles(&optimized.words, env, errors))),
    }
}

/// A step that adds declarations excuses their absence, and nothing else.
fn validate_input(
    binary: &Binary<'_>,
    options: &Options,
    rules: &spirel_val::Options,
) -> Result<(), Vec<Diagnostic>> {
    let verdict = validate(binary.words(), rules);
    if verdict.is_ok() || !options.steps.iter().any(Step::mends_declarations) {
        return verdict;
    }
    let Ok(completed) = Completed::new(binary, rules.target_env) else { return verdict };
    validate(&completed.words, rules)
        .map_err(|errors| errors.into_iter().map(|error| completed.in_original(error)).collect())
}

/// What `env` has against a module that was moved to it. The user has not seen `words`, so each error quotes
/// its instruction in place of a position.
fn obstacles(words: &[u32], env: TargetEnv, errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let Ok(binary) = Binary::parse_with_max_id_bound(words, u32::MAX) else { return errors };
    let mut quote = quoter(&binary);
    let obstacle = |error: Diagnostic| {
        let inst = binary.insts().find(|inst| inst.location() == *error.location());
        let subject = inst.map_or_else(|| "the module".into(), |inst| format!("`{}`", quote(inst)));
        let obstacle =
            Diagnostic::new(error.code(), format!("{env} cannot take {subject}: {}", error.message()));
        match error.help() {
            Some(help) => obstacle.with_help(help.to_owned()),
            None => obstacle,
        }
    };
    errors.into_iter().map(obstacle).collect()
}
