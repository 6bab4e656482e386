//! Optimisation.
//!
//! Built-in passes that follow each other are one run of the optimiser. A pass of the user's gets the module loaded
//! afresh, and its result is validated, so neither side can break what the other relies on.

mod arguments;
mod execute;
mod options;
mod pipeline;
mod report;
#[cfg(feature = "run")]
mod verify;
mod watch;

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use spirel_opt::{NextStage, Pass};
use spirel_rules::{Natives, Rule, RuleSet};

pub use self::arguments::CommandLine;
pub use self::options::OptimizeOptions;
pub use self::pipeline::{OptimizedPipeline, PipelineOptimizer, PipelineReport, StageReport, StageSize};
pub use self::report::{Optimized, Statistics, Timings};
#[cfg(feature = "run")]
pub use self::verify::Verify;
pub use self::watch::Stage;
#[cfg(feature = "llvm")]
pub(crate) use self::watch::Watcher;
use crate::diagnostic::{Error, Result};
use crate::host::{Host, SharedHost};
use crate::ir;
use crate::rules::RuleFile;
use crate::source::TextFile;
use crate::target::TargetEnv;
use crate::validate::Validator;

/// The built-in passes, their arguments, and the table from which their flags and help come.
///
/// ```
/// use spirel::passes::{FAMILIES, Level, Pass};
///
/// assert_eq!("-Os".parse::<Pass>()?, Pass::Optimize(Level::Size));
/// assert!(FAMILIES.iter().flat_map(|family| family.flags).any(|info| info.name == "--strip-debug"));
/// # Ok::<(), spirel::Error>(())
/// ```
pub mod passes {
    pub use spirel_opt::{
        Argument, Behavior, DescriptorBinding, FAMILIES, Family, HalfPolicy, Level, LiveInputs, PackingRule,
        Pass, PassInfo, Reconvergence, SetSwitch, SpecValues, StructPacking,
    };
}

type Transform = dyn Fn(&mut ir::Module) -> Result<()> + Send + Sync;

/// Runs passes on modules, as `spirel opt` does. It validates what it takes and what it gives.
///
/// ```
/// use spirel::passes::{Level, Pass};
///
/// let words = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// let optimizer = spirel::Optimizer::new().built_in(Pass::Optimize(Level::Size))?.flag("--strip-debug")?;
/// let optimized = optimizer.optimize(&words)?;
/// assert!(optimized.statistics.bytes_after < optimized.statistics.bytes_before);
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Optimizer {
    /// Its passes are those after the last of `custom`.
    options: OptimizeOptions,
    custom: Vec<CustomPass>,
    next_stages: Vec<NextStage>,
    rules: Vec<Rule>,
    rule_set: Option<Arc<RuleSet>>,
    natives: Natives,
    #[cfg(feature = "run")]
    jobs: Vec<crate::run::JobText>,
    host: SharedHost,
}

/// A pass of the user's, and the built-in ones that come before it.
#[derive(Clone)]
struct CustomPass {
    before: Vec<Pass>,
    name: String,
    transform: Arc<Transform>,
}

impl Optimizer {
    /// An optimiser with no passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// An optimiser with these options. `host` reads the rules, jobs and next stages that they name.
    pub fn with_options(mut options: OptimizeOptions, host: impl Host + 'static) -> Result<Self> {
        let (passes, rule_files) =
            (std::mem::take(&mut options.passes), std::mem::take(&mut options.rule_files));
        let reader = options.reader();
        let mut optimizer = Optimizer { options, ..Optimizer::default() }.host(host);
        for pass in passes {
            optimizer = match pass {
                Pass::NextStage(file) => {
                    let source = reader.read(&file, arguments::read(&*optimizer.host, file.as_ref())?);
                    optimizer.named_next_stage(file, &source.words()?)
                }
                pass => optimizer.built_in(pass)?,
            };
        }
        for path in rule_files {
            let file = TextFile::new(path.to_string_lossy(), &arguments::read(&*optimizer.host, &path)?)?;
            optimizer = optimizer.rule_file(file)?;
        }
        #[cfg(feature = "run")]
        for path in std::mem::take(&mut optimizer.options.job_files) {
            let text = TextFile::new(path.to_string_lossy(), &arguments::read(&*optimizer.host, &path)?)?;
            optimizer = optimizer.job(text, path.parent().unwrap_or(&path));
        }
        Ok(optimizer)
    }

    /// Appends a pass, by its flag: `-O`, `-Os`, `--convert-relaxed-to-half=profitable`. The flags of `spirel opt`
    /// that are settings or name a file are refused here; [`OptimizeOptions::from_args`] takes those too.
    pub fn flag(self, flag: &str) -> Result<Self> {
        self.built_in(flag.parse()?)
    }

    /// Appends a pass. One that names a file is refused.
    pub fn built_in(mut self, pass: Pass) -> Result<Self> {
        if pass.next_stage_file().is_some() {
            let error = Error::new("bad-argument", "the library reads no file for --next-stage");
            return Err(error.with_help("call `Optimizer::next_stage`"));
        }
        self.options.passes.push(pass);
        Ok(self)
    }

    /// Appends the pass that removes the outputs which the shader in `words` never reads. Call it for each shader
    /// that may follow: an output stays if any of them reads it.
    #[must_use]
    pub fn next_stage(self, words: &[u32]) -> Self {
        let name = format!("number {}", self.next_stages.len() + 1);
        self.named_next_stage(name, words)
    }

    fn named_next_stage(mut self, name: String, words: &[u32]) -> Self {
        // One run of the pass heeds all the stages.
        if self.options.passes.last().and_then(Pass::next_stage_file).is_none() {
            self.options.passes.push(Pass::NextStage(name.clone()));
        }
        self.next_stages.push(NextStage { name, words: words.into() });
        self
    }

    /// Appends a pass of your own. Errors call it `name`.
    #[must_use]
    pub fn pass(
        mut self,
        name: &str,
        pass: impl Fn(&mut ir::Module) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let before = std::mem::take(&mut self.options.passes);
        self.custom.push(CustomPass { before, name: name.into(), transform: Arc::new(pass) });
        self
    }

    /// Adds the rewrite rules in the text of a rule file, as `--rules` does.
    pub fn rules(mut self, text: &str) -> Result<Self> {
        let text = spirel_core::text::to_utf8(text.as_bytes())?;
        let file = TextFile::verbatim("the rules", &String::from_utf8_lossy(&text));
        self.rules.extend(file.parse(|text| spirel_rules::parse(text, &self.natives))?);
        self.compile_rules();
        Ok(self)
    }

    /// The same for a file, into which errors then point. Its rules cannot use a [`guard`](Self::guard).
    pub fn rule_file(mut self, file: TextFile) -> Result<Self> {
        self.rules.extend(RuleFile::new(file)?.rules);
        self.compile_rules();
        Ok(self)
    }

    fn compile_rules(&mut self) {
        self.rule_set = Some(RuleSet::compile(&self.rules).into());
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
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.options.target_env = Some(env);
        self
    }

    /// Sets the rules that the input and the result must keep, and so the limit on ids. Its environment counts
    /// unless [`target_env`](Self::target_env) names one.
    #[must_use]
    pub fn validator(mut self, validator: Validator) -> Self {
        self.options.validator = validator;
        self
    }

    /// Lets `host` cancel a run, and supply what `time_report` and `print_all` need.
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: SharedHost::new(host), ..self }
    }

    /// Sets the most instructions that `--loop-peeling` adds to a function.
    #[must_use]
    pub fn loop_peeling_threshold(mut self, instructions: u32) -> Self {
        self.options.loop_peeling_threshold = Some(instructions);
        self
    }

    switches! {
        /// Validates neither the input nor the result. An invalid module then gives an error or a result. Where panics
        /// abort, as in WebAssembly, it may also cause one.
        skip_validation,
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
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        for custom in &self.custom {
            list.entries(custom.before.iter().map(Pass::to_string)).entry(&custom.name);
        }
        list.entries(self.options.passes.iter().map(Pass::to_string)).finish()
    }
}
