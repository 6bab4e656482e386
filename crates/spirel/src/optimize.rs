//! Optimisation.
//!
//! Flags that follow each other are one run of the optimiser. A pass of the user's gets the module loaded afresh,
//! and its result is validated, so neither side can break what the other relies on.

use std::fmt;
use std::sync::Arc;

use spirel_check::validated::{self, Refusal};
use spirel_opt::{Options, Step};
use spirel_rules::{Natives, Rule, RuleSet};

use crate::{Error, Result, TargetEnv, Validator, ir, parse};

type Pass = dyn Fn(&mut ir::Module) -> Result<()> + Send + Sync;

/// Runs passes on modules, as `spirel opt` does. It validates what it takes and what it gives.
#[derive(Clone, Default)]
pub struct Optimizer {
    /// Its steps are those after the last of `stages`.
    pub(crate) options: Options,
    stages: Vec<Stage>,
    validator: Validator,
    rules: Vec<Rule>,
    #[cfg(feature = "run")]
    verifies: bool,
}

/// Some flags, and then a pass of the user's.
#[derive(Clone)]
struct Stage {
    steps: Vec<Step>,
    name: String,
    pass: Arc<Pass>,
}

/// What [`Optimizer::optimize`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The module.
    pub words: Vec<u32>,
    /// What the user should be told, a sentence each.
    pub warnings: Vec<String>,
}

impl Optimizer {
    /// An optimiser with no passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a pass, by its flag: `-O`, `-Os`, `--convert-relaxed-to-half=profitable`.
    pub fn flag(mut self, flag: &str) -> Result<Self> {
        self.options.steps.push(flag.parse().map_err(Error::one)?);
        Ok(self)
    }

    /// Appends a pass of your own. Errors call it `name`.
    #[must_use]
    pub fn pass(
        mut self,
        name: &str,
        pass: impl Fn(&mut ir::Module) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let steps = std::mem::take(&mut self.options.steps);
        self.stages.push(Stage { steps, name: name.into(), pass: Arc::new(pass) });
        self
    }

    /// Adds the rewrite rules in the text of a rule file, as `--rules` does.
    pub fn rules(mut self, text: &str) -> Result<Self> {
        self.rules.extend(spirel_rules::parse(text, &Natives::default()).map_err(Error::one)?);
        self.options.rules = Some(RuleSet::compile(&self.rules).into());
        Ok(self)
    }

    /// Says what will consume the module, for the passes and for validation.
    #[must_use]
    pub fn target_env(self, env: TargetEnv) -> Self {
        let validator = self.validator.clone().target_env(env);
        self.validator(validator)
    }

    /// Sets the rules that the input and the result must keep, and so the environment and the limit on ids.
    #[must_use]
    pub fn validator(mut self, validator: Validator) -> Self {
        self.options.target_env = validator.options.target_env;
        self.options.max_id_bound = validator.options.limits.id_bound;
        Self { validator, ..self }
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
    }

    /// Runs the passes, in the order in which they were added.
    pub fn optimize(&self, words: &[u32]) -> Result<Optimized> {
        let mut result = Optimized { words: words.into(), warnings: Vec::new() };
        let mut rules = self.validator.options.clone();
        for Stage { steps, name, pass } in &self.stages {
            self.run_steps(steps, &mut rules, &mut result)?;
            let mut module = ir::Module::load(&result.words)?;
            pass(&mut module)?;
            result.words = module.emit(self.options.max_id_bound)?;
            if !self.options.trust_input {
                spirel_val::validate(&result.words, &rules).map_err(|errors| {
                    Error::within("invalid-result", &format!("after the pass `{name}`"), &errors)
                })?;
            }
        }
        self.run_steps(&self.options.steps, &mut rules, &mut result)?;
        Ok(result)
    }

    /// `rules` follow the module if a step moves it to another environment.
    fn run_steps(
        &self,
        steps: &[Step],
        rules: &mut spirel_val::Options,
        result: &mut Optimized,
    ) -> Result<()> {
        let options = Options { steps: steps.into(), target_env: rules.target_env, ..self.options.clone() };
        let binary = parse(&result.words)?;
        let optimized =
            validated::optimize(&binary, &options, rules, &mut ()).map_err(|refusal| match refusal {
                Refusal::Input(errors) => Error::all(errors),
                Refusal::Output(_, errors) => {
                    Error::within("internal-error", "a bug in Spirel made an invalid module", &errors)
                }
            })?;
        #[cfg(feature = "run")]
        if self.verifies {
            use spirel_check::verify::{self, Verified};

            if let Verified::Unknown(reason) =
                verify::optimized(&binary, &options, &optimized.words).map_err(Error::one)?
            {
                result.warnings.push(format!("not verified: {}", reason.message()));
            }
        }
        rules.target_env = steps.iter().rev().find_map(Step::new_env).unwrap_or(rules.target_env);
        result.warnings.extend(optimized.stats.warnings);
        result.words = optimized.words;
        Ok(())
    }
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        for stage in &self.stages {
            list.entries(&stage.steps).entry(&stage.name);
        }
        list.entries(&self.options.steps).finish()
    }
}
