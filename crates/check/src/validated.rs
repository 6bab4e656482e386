//! Optimises a module only if it is valid, and gives the result only if that is.

use spirel_core::Diagnostic;
use spirel_core::binary::Binary;
use spirel_opt::{Observer, Optimized, Options};
use spirel_val::validate;

/// Why there is no result.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The input is invalid, or the optimiser cannot do what is asked with it.
    Input(Vec<Diagnostic>),
    /// These words were made from a valid module and are invalid, which is a fault in Spirel.
    Output(Vec<u32>, Vec<Diagnostic>),
}

/// Runs [`spirel_opt::optimize`] between two validations under `rules`, unless the options trust the input.
///
/// A module with an opcode that is newer than the grammar cannot be validated, as it is not known which ids
/// that defines. It is optimised all the same, with a warning.
pub fn optimize(
    binary: &Binary<'_>,
    options: &Options,
    rules: &spirel_val::Options,
    observer: &mut dyn Observer,
) -> Result<Optimized, Refusal> {
    let verdict = if options.trust_input { Ok(()) } else { validate(binary.words(), rules) };
    let is_too_new = verdict.is_err() && binary.insts().any(|inst| inst.op().entry().is_none());
    if !is_too_new {
        verdict.map_err(Refusal::Input)?;
    }
    let mut optimized =
        spirel_opt::optimize(binary, options, observer).map_err(|error| Refusal::Input(vec![error]))?;
    if is_too_new {
        optimized.stats.warnings.push("the module was not validated, as it has an unknown opcode".into());
    } else if !options.trust_input
        && let Err(errors) = validate(&optimized.words, rules)
    {
        return Err(Refusal::Output(optimized.words, errors));
    }
    Ok(optimized)
}
