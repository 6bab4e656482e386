//! Optimises a module only if it is valid, and gives the result only if that is.

use spirel_core::binary::{Binary, IdOperands};
use spirel_core::grammar::Capability;
use spirel_core::target::Api;
use spirel_core::text::quoter;
use spirel_core::{Diagnostic, TargetEnv};
use spirel_ir::Module;
use spirel_needs::{Completed, Declared};
use spirel_opt::{Behavior, Observer, Optimized, Options, Pass, Stage, Stripped, Validated};
use spirel_val::{decode_valid, validate, validate_binary};

use crate::resources;

/// Why there is no result.
#[derive(Clone, Debug)]
pub enum OptimizeError {
    /// The input is invalid, or the optimiser cannot do what is asked with it.
    Input(Vec<Diagnostic>),
    /// These words were made from a valid module and are invalid, which is a fault in Spirel.
    Output(Vec<u32>, Vec<Diagnostic>),
}

/// Runs [`spirel_opt::optimize`] between two validations under `rules`, unless the options trust the input.
/// A result that was moved to another environment is validated for that one.
pub fn optimize(
    binary: &Binary<'_>,
    options: &Options,
    rules: &spirel_val::Options,
    observer: &mut dyn Observer,
) -> Result<Optimized, OptimizeError> {
    let rules = &rules_for(options, rules);
    let mut validated = Validated::default();
    if !options.trust_input {
        validated.id_operands = validate_input(binary, options, rules).map_err(OptimizeError::Input)?;
        validated.is_valid =
            !(rules.before_hlsl_legalization || rules.relax_logical_pointer || rules.relax_struct_store);
        observer.after_check("validate-input");
    }
    let optimized = spirel_opt::optimize_validated(binary, &validated, options, observer)
        .map_err(|error| OptimizeError::Input(vec![error]))?;
    // Other passes may move or remove bindings, so it is the result that must agree with the next stages.
    if options.passes.iter().any(|pass| pass.next_stage_file().is_some()) {
        let check = |next| resources::check_next_stage(&optimized.words, next);
        options.next_stages.iter().try_for_each(check).map_err(OptimizeError::Input)?;
    }
    if options.trust_input {
        return Ok(optimized);
    }
    let new_env = options.passes.iter().rev().find_map(Pass::new_env);
    // The user's own values, offsets or bindings may be what is invalid.
    let is_own_choice =
        new_env.is_some() || options.passes.iter().any(|pass| pass.info().behavior != Behavior::Kept);
    let env = new_env.unwrap_or(rules.target_env);
    let result_rules = spirel_val::Options { target_env: env, ..rules.clone() };
    if options.passes.iter().any(Pass::accepts_hlsl) {
        check_legal(&optimized.words, options, &result_rules).map_err(OptimizeError::Input)?;
    }
    let verdict = validate(&optimized.words, &result_rules);
    observer.after_check("validate-result");
    match verdict {
        Ok(()) => Ok(optimized),
        Err(errors) if is_own_choice => Err(OptimizeError::Input(obstacles(&optimized.words, env, errors))),
        Err(errors) => Err(match latent(binary, rules, &errors) {
            Some(causes) => OptimizeError::Input(causes),
            None => OptimizeError::Output(optimized.words, errors),
        }),
    }
}

/// The validator overlooks what spirv-val does, and a pass may bring that to light. These are such faults of
/// the input that are of a kind with the result's `errors`.
fn latent(
    binary: &Binary<'_>,
    rules: &spirel_val::Options,
    errors: &[Diagnostic],
) -> Option<Vec<Diagnostic>> {
    let mut causes =
        validate(binary.words(), &spirel_val::Options { strict: true, ..rules.clone() }).err()?;
    causes.retain(|cause| errors.iter().any(|error| error.code() == cause.code()));
    (!causes.is_empty()).then_some(causes)
}

/// Refuses a legalised module that only the front ends' rules still allow. A library is exempt, as the resources that
/// its functions take are known only once it is linked.
fn check_legal(words: &[u32], options: &Options, rules: &spirel_val::Options) -> Result<(), Vec<Diagnostic>> {
    let binary = Binary::parse_with_max_id_bound(words, u32::MAX).map_err(|error| vec![error])?;
    if Declared::of(&binary).has(Capability::Linkage) {
        return Ok(());
    }
    let takes_variable_offsets = rules.allow_offset_texture_operand || rules.target_env.api == Api::OpenGl;
    spirel_opt::check_legal(&binary, options, takes_variable_offsets).map_err(|error| vec![error])?;
    match validate_binary(&binary, &spirel_val::Options { before_hlsl_legalization: false, ..rules.clone() })
    {
        Err(errors) if validate_binary(&binary, rules).is_ok() => {
            Err(obstacles(words, rules.target_env, errors))
        }
        _ => Ok(()),
    }
}

/// A module that is to be legalised is held to the front ends' rules until the last pass.
fn rules_for(options: &Options, rules: &spirel_val::Options) -> spirel_val::Options {
    let before_hlsl_legalization =
        rules.before_hlsl_legalization || options.passes.iter().any(Pass::accepts_hlsl);
    spirel_val::Options { before_hlsl_legalization, ..rules.clone() }
}

/// An observer that validates the module after each pass, and tells another of all stages.
pub struct EachPass<'a> {
    rules: spirel_val::Options,
    inner: &'a mut dyn Observer,
}

impl<'a> EachPass<'a> {
    /// For a run with these options and rules.
    pub fn new(options: &Options, rules: &spirel_val::Options, inner: &'a mut dyn Observer) -> Self {
        EachPass { rules: rules_for(options, rules), inner }
    }
}

impl Observer for EachPass<'_> {
    fn after(&mut self, stage: Stage, module: &Module) {
        self.inner.after(stage, module);
    }

    fn after_check(&mut self, name: &'static str) {
        self.inner.after_check(name);
    }

    fn is_cancelled(&self) -> bool {
        self.inner.is_cancelled()
    }

    fn after_pass(&mut self, pass: &Pass, module: &Module) -> spirel_core::Result<()> {
        self.rules.target_env = pass.new_env().unwrap_or(self.rules.target_env);
        let words = module.emit(self.rules.limits.id_bound)?;
        let errors = validate(&words, &self.rules).err().unwrap_or_default();
        match obstacles(&words, self.rules.target_env, errors).first() {
            Some(first) => Err(Diagnostic::new(first.code(), format!("after {pass}, {}", first.message()))),
            None => self.inner.after_pass(pass, module),
        }
    }
}

/// Returns the module's decoding if it is valid as it stands. A pass that strips debug information excuses whatever is
/// wrong with that.
fn validate_input(
    binary: &Binary<'_>,
    options: &Options,
    rules: &spirel_val::Options,
) -> Result<Option<IdOperands>, Vec<Diagnostic>> {
    let errors = match validate_completed(binary, options, rules) {
        Ok(id_operands) => return Ok(id_operands),
        Err(errors) => errors,
    };
    let Some(stripped) = Stripped::of(binary, options) else { return Err(errors) };
    let binary = Binary::parse_with_max_id_bound(&stripped.words, u32::MAX).map_err(|_| errors)?;
    validate_completed(&binary, options, rules)
        .map(|_| None)
        .map_err(|errors| errors.into_iter().map(|error| stripped.in_original(error)).collect())
}

/// A pass that adds declarations excuses their absence, and nothing else.
fn validate_completed(
    binary: &Binary<'_>,
    options: &Options,
    rules: &spirel_val::Options,
) -> Result<Option<IdOperands>, Vec<Diagnostic>> {
    let verdict = decode_valid(binary, rules).map(Some);
    if verdict.is_ok() || !options.passes.iter().any(Pass::adds_declarations) {
        return verdict;
    }
    let Ok(completed) = Completed::new(binary, rules.target_env) else { return verdict };
    validate(&completed.words, rules)
        .map(|()| None)
        .map_err(|errors| errors.into_iter().map(|error| completed.in_original(error)).collect())
}

/// What `env` has against a module that the passes made. The user has not seen `words`, so each error quotes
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
