//! Runs an [`Optimizer`] on one module: validation, the passes, validation again, and perhaps differential testing.

use std::borrow::Cow;
use std::panic::{self, AssertUnwindSafe};

use spirel_check::validated::{self, EachPass, OptimizeError};
use spirel_opt::{Options, Pass, SpecNames};

use super::report::{Optimized, Statistics};
use super::watch::Watcher;
use super::{CustomPass, Optimizer};
use crate::diagnostic::{Error, INTERNAL_ERROR, Result, Warning};
use crate::ir;
use crate::words::parse;

impl Optimizer {
    /// Runs the passes, in the order in which they were added.
    pub fn optimize(&self, words: &[u32]) -> Result<Optimized> {
        if !self.options.skip_validation {
            return self.run(words);
        }
        // A pass may trip over what only the validator would have seen. That is then the error.
        panic::catch_unwind(AssertUnwindSafe(|| self.run(words))).unwrap_or_else(|payload| {
            let rules = self.options.rules();
            let rules =
                spirel_val::Options { target_env: Default::default(), skip_block_layout: true, ..rules };
            spirel_val::validate(words, &rules).map_err(Error::invalid)?;
            panic::resume_unwind(payload)
        })
    }

    fn run(&self, words: &[u32]) -> Result<Optimized> {
        let runs: Vec<&[Pass]> =
            self.custom.iter().map(|custom| &custom.before[..]).chain([&self.options.passes[..]]).collect();
        let mut rules = self.options.rules();
        rules.before_hlsl_legalization |= runs.iter().copied().flatten().any(Pass::accepts_hlsl);
        let has_level = |passes: &[Pass]| passes.iter().any(|pass| pass.level().is_some());
        let (mut current, mut result) = (Cow::from(words), Optimized::default());
        for (at, &passes) in runs.iter().enumerate() {
            let custom = self.custom.get(at);
            // Without `-O`, the user's rules run after the last pass.
            let applies_rules =
                has_level(passes) || custom.is_none() && !runs.iter().any(|run| has_level(run));
            // Only the input is sure to have the names of its constants.
            let resolved = passes.iter().map(|pass| pass.with_spec_ids(words)).collect::<Result<_, _>>()?;
            let mut options = Options { passes: resolved, target_env: rules.target_env, ..self.settings() };
            options.rules.take_if(|_| !applies_rules);
            let is_first = at == 0;
            let output = self.run_built_in(&current, &options, &rules, is_first, &mut result)?;
            self.compare([words, &current, &output], &options, &mut result)?;
            current = output.into();
            rules.target_env = passes.iter().rev().find_map(Pass::new_env).unwrap_or(rules.target_env);
            if let Some(custom) = custom {
                // A pass may leave it to `--infer-capabilities` to declare what it uses.
                let validates =
                    !self.options.skip_validation && !runs[at + 1].iter().any(Pass::adds_declarations);
                current = custom.run(&current, options.max_id_bound, validates.then_some(&rules))?.into();
            }
        }
        if self.built_in_passes().any(|pass| matches!(pass, Pass::Specialize(_))) {
            let warnings = SpecNames::of(&parse(words)?).warnings(self.built_in_passes())?;
            result.warnings.extend(warnings.into_iter().map(Warning));
        }
        result.statistics.bytes_before = size_of_val(words);
        result.statistics.bytes_after = size_of_val(&current[..]);
        Ok(Optimized { words: current.into_owned(), ..result })
    }

    /// The built-in passes, in order.
    pub(crate) fn built_in_passes(&self) -> impl DoubleEndedIterator<Item = &Pass> {
        self.custom.iter().flat_map(|custom| &custom.before).chain(&self.options.passes)
    }

    /// The [`settings`](Self::settings) for further work on a result, which a pass may have retargeted.
    pub(crate) fn settings_for_result(&self) -> Options {
        let settings = self.settings();
        Options {
            target_env: self.built_in_passes().rev().find_map(Pass::new_env).unwrap_or(settings.target_env),
            ..settings
        }
    }

    /// Validates and verifies what `pass` made of `shared`, this optimiser's result for `original`, as the settings ask.
    pub(crate) fn check_variant(
        &self,
        [original, shared]: [&[u32]; 2],
        pass: Pass,
        variant: &mut Optimized,
    ) -> Result<()> {
        let options = Options { passes: vec![pass], ..self.settings_for_result() };
        if !self.options.skip_validation {
            let rules = spirel_val::Options { target_env: options.target_env, ..self.options.rules() };
            spirel_val::validate(&variant.words, &rules).map_err(|errors| {
                let subject = format!("`{}` makes the module invalid", options.passes[0]);
                Error::invalid_result("invalid-result", &subject, "<result>", &variant.words, errors)
            })?;
        }
        let words = std::mem::take(&mut variant.words);
        self.compare([original, shared, &words], &options, variant)?;
        variant.words = words;
        Ok(())
    }

    #[cfg(not(feature = "run"))]
    fn compare(&self, _: [&[u32]; 3], _: &Options, _: &mut Optimized) -> Result<()> {
        Ok(())
    }

    /// The options of the internal optimiser, with no passes.
    pub(crate) fn settings(&self) -> Options {
        let (own, usual) = (&self.options, Options::default());
        Options {
            passes: Vec::new(),
            next_stages: self.next_stages.clone(),
            rules: self.rule_set.clone(),
            target_env: own.rules().target_env,
            preserve_bindings: own.preserve_bindings,
            preserve_interface: own.preserve_interface,
            preserve_spec_constants: own.preserve_spec_constants,
            strict_float: own.strict_float,
            fast_math: own.fast_math,
            loop_peeling_threshold: own.loop_peeling_threshold.unwrap_or(usual.loop_peeling_threshold),
            allowed_extensions: own.preferences.allowed.unwrap_or(usual.allowed_extensions),
            avoided_capabilities: own.preferences.avoided.unwrap_or_default(),
            max_id_bound: own.max_id_bound(),
            trust_input: own.skip_validation,
        }
    }

    /// Gives the new words, and adds all else to `result`.
    fn run_built_in(
        &self,
        words: &[u32],
        options: &Options,
        rules: &spirel_val::Options,
        is_first: bool,
        result: &mut Optimized,
    ) -> Result<Vec<u32>> {
        let binary = parse(words)?;
        let mut watcher = Watcher::start(&*self.host, self.options.time_report, self.options.print_all)?;
        let optimized = match self.options.validate_after_all {
            true => {
                validated::optimize(&binary, options, rules, &mut EachPass::new(options, rules, &mut watcher))
            }
            false => validated::optimize(&binary, options, rules, &mut watcher),
        };
        if self.host.is_cancelled() {
            return Err(spirel_core::Diagnostic::cancelled().into());
        }
        let optimized = optimized.map_err(|error| match error {
            OptimizeError::Input(errors) => Error::invalid(errors),
            OptimizeError::Output(words, errors) => {
                let subject = "a bug in Spirel made an invalid module";
                Error::invalid_result(INTERNAL_ERROR, subject, "<result>", &words, errors)
            }
        })?;
        let (before, run) = (result.statistics.instructions_before, Statistics::of(&optimized.stats));
        result.statistics.add(&run);
        result.statistics.instructions_before = if is_first { run.instructions_before } else { before };
        result.statistics.instructions_after = run.instructions_after;
        result.timings.add(&watcher.timings);
        result.live_inputs = optimized.stats.live_inputs.or(result.live_inputs.take());
        result.warnings.extend(optimized.stats.warnings.into_iter().map(Warning));
        result.remarks.extend(optimized.stats.remarks.into_iter().map(Warning));
        Ok(optimized.words)
    }
}

impl CustomPass {
    fn run(&self, words: &[u32], max_id_bound: u32, rules: Option<&spirel_val::Options>) -> Result<Vec<u32>> {
        let mut module = ir::Module::load(words)?;
        (self.transform)(&mut module)?;
        let words = module.emit(max_id_bound)?;
        match rules.map_or(Ok(()), |rules| spirel_val::validate(&words, rules)) {
            Ok(()) => Ok(words),
            Err(errors) => {
                let subject = format!("after the pass `{}`", self.name);
                Err(Error::invalid_result("invalid-result", &subject, "<result>", &words, errors))
            }
        }
    }
}
