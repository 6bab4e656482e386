//! Optimisation.
//!
//! Flags that follow each other are one run of the optimiser. A pass of the user's gets the module loaded afresh,
//! and its result is validated, so neither side can break what the other relies on.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use spirel_check::validated::{self, OptimizeError};
use spirel_core::Diagnostic;
use spirel_core::text::escaped;
use spirel_opt::Options;
use spirel_rules::{Natives, Rule, RuleSet};

use crate::{Error, Result, TargetEnv, Validator, ir, parse};

type Pass = dyn Fn(&mut ir::Module) -> Result<()> + Send + Sync;

/// Runs passes on modules, as `spirel opt` does. It validates what it takes and what it gives.
#[derive(Clone, Default)]
pub struct Optimizer {
    /// Its steps are those after the last of `stages`.
    pub(crate) options: Options,
    stages: Vec<Stage>,
    /// It wins over the validator's, whichever was set first.
    target_env: Option<TargetEnv>,
    validator: Validator,
    rules: Vec<Rule>,
    natives: Natives,
    #[cfg(feature = "run")]
    verifies: bool,
}

/// Some flags, and then a pass of the user's.
#[derive(Clone)]
struct Stage {
    steps: Vec<spirel_opt::Pass>,
    name: String,
    pass: Arc<Pass>,
}

/// What [`Optimizer::optimize`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The module.
    pub words: Vec<u32>,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
}

/// Something that a pass could not do, and went on without. It displays as one sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(String);

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escaped(&self.0, &[]))
    }
}

impl Optimizer {
    /// An optimiser with no passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a pass, by its flag: `-O`, `-Os`, `--convert-relaxed-to-half=profitable`. The flags of `spirel opt`
    /// that are settings or name a file are refused here; the other methods stand for most of them.
    pub fn flag(mut self, flag: &str) -> Result<Self> {
        let step: spirel_opt::Pass = flag.parse().map_err(Error::one)?;
        if step.next_stage_file().is_some() {
            let error = Diagnostic::new("bad-argument", "the library reads no file for --next-stage");
            return Err(Error::one(error.with_help("call `Optimizer::next_stage`")));
        }
        self.options.passes.push(step);
        Ok(self)
    }

    /// Appends the pass that removes the outputs which the shader in `words` never reads. Call it for each shader
    /// that may follow: an output stays if any of them reads it.
    #[must_use]
    pub fn next_stage(mut self, words: &[u32]) -> Self {
        let name = format!("number {}", self.options.next_stages.len() + 1);
        self.options.next_stages.push(spirel_opt::NextStage { name, words: words.into() });
        // One step heeds all the stages.
        if self.options.passes.last().and_then(spirel_opt::Pass::next_stage_file).is_none() {
            self.options.passes.push(spirel_opt::Pass::NextStage("given".into()));
        }
        self
    }

    /// Appends a pass of your own. Errors call it `name`.
    #[must_use]
    pub fn pass(
        mut self,
        name: &str,
        pass: impl Fn(&mut ir::Module) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let steps = std::mem::take(&mut self.options.passes);
        self.stages.push(Stage { steps, name: name.into(), pass: Arc::new(pass) });
        self
    }

    /// Adds the rewrite rules in the text of a rule file, as `--rules` does.
    pub fn rules(mut self, text: &str) -> Result<Self> {
        let text = spirel_core::text::to_utf8(text.as_bytes()).map_err(Error::one)?;
        self.rules
            .extend(spirel_rules::parse(&String::from_utf8_lossy(&text), &self.natives).map_err(Error::one)?);
        self.options.rules = Some(RuleSet::compile(&self.rules).into());
        Ok(self)
    }

    /// Lets the [`rules`](Self::rules) that are added later use `(name a b …)` as a guard with `arity` arguments.
    ///
    /// It holds if they are all constants with the same number of lanes, and `test` is true of the bits in each
    /// lane, which are zero-extended. `test` must always give the same answer to the same bits.
    #[must_use]
    pub fn guard(
        mut self,
        name: &str,
        arity: usize,
        test: impl Fn(&[u64]) -> bool + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        self.natives.add_test(name, arity, move |arguments| {
            let values: Option<Vec<_>> = arguments.iter().map(|argument| argument.constant).collect();
            values.is_some_and(|values| {
                let lanes = values.first().map_or(1, |value| value.shape.lanes());
                let in_lane = |lane: usize| values.iter().map(|value| value.lanes[lane]).collect::<Vec<_>>();
                values.iter().all(|value| value.shape.lanes() == lanes)
                    && (0..lanes).all(|lane| test(&in_lane(lane)))
            })
        });
        self
    }

    /// Says what will consume the module, for the passes and for validation.
    #[must_use]
    pub fn target_env(self, env: TargetEnv) -> Self {
        let validator = self.validator.clone();
        Self { target_env: Some(env), ..self }.validator(validator)
    }

    /// Sets the rules that the input and the result must keep, and so the limit on ids. Its environment counts
    /// unless [`target_env`](Self::target_env) names one.
    #[must_use]
    pub fn validator(mut self, validator: Validator) -> Self {
        let validator = self.target_env.into_iter().fold(validator, Validator::target_env);
        self.options.target_env = validator.options.target_env;
        self.options.max_id_bound = validator.options.limits.id_bound;
        Self { validator, ..self }
    }

    /// Sets the most instructions that `--loop-peeling` adds to a function.
    #[must_use]
    pub fn loop_peeling_threshold(mut self, instructions: u32) -> Self {
        self.options.loop_peeling_threshold = instructions;
        self
    }

    /// Validates nothing. An invalid module may then cause a panic.
    #[must_use]
    pub fn skip_validation(mut self, enabled: bool) -> Self {
        self.options.trust_input = enabled;
        self
    }

    /// Runs the module before and after the built-in passes. A difference is an error that names its pass, and
    /// a module that cannot be run gets a warning.
    #[cfg(feature = "run")]
    #[must_use]
    pub fn verify(self, verifies: bool) -> Self {
        Self { verifies, ..self }
    }

    switches! {
        /// Keeps unused variables that have a descriptor set or binding.
        preserve_bindings,
        /// Keeps every entry point's list of variables as it is.
        preserve_interface,
        /// Keeps unused specialisation constants.
        preserve_spec_constants,
        /// Changes no bit of any floating-point result.
        strict_float,
        /// Reassociates and cancels floats wherever the module permits, at a cost in accuracy and range. With
        /// [`strict_float`](Self::strict_float) too, optimising is an error.
        fast_math,
    }

    /// Runs the passes, in the order in which they were added.
    pub fn optimize(&self, words: &[u32]) -> Result<Optimized> {
        let mut result = Optimized { words: words.into(), warnings: Vec::new() };
        let runs: Vec<&[spirel_opt::Pass]> =
            self.stages.iter().map(|stage| &stage.steps[..]).chain([&self.options.passes[..]]).collect();
        let mut rules = self.validator.options.clone();
        rules.before_hlsl_legalization |= runs.iter().copied().flatten().any(spirel_opt::Pass::accepts_hlsl);
        let has_level = |steps: &[spirel_opt::Pass]| steps.iter().any(|step| step.level().is_some());
        for (at, &steps) in runs.iter().enumerate() {
            let stage = self.stages.get(at);
            // Rules that no -O applies come last.
            let applies_rules = has_level(steps) || stage.is_none() && !runs.iter().any(|run| has_level(run));
            let options = Options {
                passes: steps.into(),
                rules: self.options.rules.clone().filter(|_| applies_rules),
                target_env: rules.target_env,
                ..self.options.clone()
            };
            self.run_steps(&options, &mut rules, &mut result)?;
            let Some(Stage { name, pass, .. }) = stage else { break };
            let mut module = ir::Module::load(&result.words)?;
            pass(&mut module)?;
            result.words = module.emit(self.options.max_id_bound)?;
            // A pass may leave it to `--infer-capabilities` to declare what it uses.
            if !self.options.trust_input && !runs[at + 1].iter().any(spirel_opt::Pass::adds_declarations) {
                spirel_val::validate_binary(&parse(&result.words)?, &rules).map_err(|errors| {
                    Error::within("invalid-result", &format!("after the pass `{name}`"), &errors)
                })?;
            }
        }
        Ok(result)
    }

    /// `rules` follow the module if a step moves it to another environment.
    fn run_steps(
        &self,
        options: &Options,
        rules: &mut spirel_val::Options,
        result: &mut Optimized,
    ) -> Result<()> {
        let binary = parse(&result.words)?;
        let optimized =
            validated::optimize(&binary, options, rules, &mut ()).map_err(|refusal| match refusal {
                OptimizeError::Input(errors) => Error::all(errors),
                OptimizeError::Output(_, errors) => {
                    Error::within("internal-error", "a bug in Spirel made an invalid module", &errors)
                }
            })?;
        #[cfg(feature = "run")]
        if self.verifies {
            use spirel_check::verify::{self, Verified};

            if let Verified::Unknown(reason) =
                verify::optimized(&binary, options, &optimized.words).map_err(Error::one)?
            {
                result.warnings.push(Warning(format!("not verified: {}", reason.message())));
            }
        }
        rules.target_env =
            options.passes.iter().rev().find_map(spirel_opt::Pass::new_env).unwrap_or(rules.target_env);
        result.warnings.extend(optimized.stats.warnings.into_iter().map(Warning));
        result.words = optimized.words;
        Ok(())
    }
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        for stage in &self.stages {
            list.entries(stage.steps.iter().map(spirel_opt::Pass::to_string)).entry(&stage.name);
        }
        list.entries(self.options.passes.iter().map(spirel_opt::Pass::to_string)).finish()
    }
}
