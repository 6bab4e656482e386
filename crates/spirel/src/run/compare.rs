//! Differential testing of two modules.

use std::fmt;
use std::num::NonZeroU16;
use std::path::PathBuf;

#[cfg(feature = "opt")]
use spirel_check::verify;
use spirel_run::compare::Tolerance;
use spirel_run::equiv::{self, Effort, Reference, Settings, Witness};
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Program, Setup};

use super::JobText;
use super::options::{RunOptions, SubgroupSize};
use crate::diagnostic::{Error, Result};
use crate::host::{Host, SharedHost};
use crate::source::{Source, TextFile};
use crate::words::parse;

/// Tests whether one module does what another does, on generated inputs, as `spirel equiv` does.
///
/// ```
/// use spirel::{Assembler, Comparer, Comparison};
///
/// let text = include_str!("../../examples/scale.spvasm");
/// let (right, wrong) = (Assembler::new().assemble(text)?, Assembler::new().assemble(&text.replace("OpFDiv", "OpFAdd"))?);
/// assert!(matches!(Comparer::new().compare(&right, &wrong)?, Comparison::Different { .. }));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Comparer {
    settings: Settings,
    pub(super) options: RunOptions,
    exact: bool,
    fast_math: bool,
    jobs: Vec<JobText>,
    host: SharedHost,
    /// Those that made the variant.
    #[cfg(feature = "opt")]
    passes: Vec<crate::Pass>,
}

/// What [`Comparer::compare`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// No difference. This is testing, and no proof.
    Same,
    /// They differ.
    #[non_exhaustive]
    Different {
        /// A sentence that tells how.
        difference: String,
        /// The text of a job file on which they do.
        job: String,
    },
}

/// A [`Comparison`] with its evidence. It displays as `spirel equiv` prints it.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Whether they differ.
    pub comparison: Comparison,
    text: String,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spirel_core::text::escaped(&self.text, &['\n', '\t']))
    }
}

impl Comparer {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the entry point, the constants and the subgroup size.
    #[must_use]
    pub fn options(self, options: RunOptions) -> Self {
        Self { options, ..self }
    }

    /// Decides the inputs.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Demands that floats have the same bits, except that all NaNs are equal.
    #[must_use]
    pub fn exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    /// Lets the second module lose accuracy and range, as `opt --fast-math` may. With [`exact`](Self::exact) too,
    /// comparing is an error.
    #[must_use]
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { fast_math, ..self }
    }

    /// Allows what the optimiser may do with these options, as `opt --verify` does: floats are compared as they ask, and the
    /// original gets the constants that their passes freeze. A difference names the passes that change behaviour on purpose.
    #[cfg(feature = "opt")]
    #[must_use]
    pub fn optimized_with(self, options: &crate::OptimizeOptions) -> Self {
        let (exact, fast_math) = (options.strict_float, options.fast_math);
        Self { exact, fast_math, passes: options.passes.clone(), ..self }
    }

    /// Also runs this job file, and generates the inputs that it leaves out. The [`host`](Self::host) reads the files
    /// that it names, from `folder`.
    #[must_use]
    pub fn job(mut self, text: TextFile, folder: impl Into<PathBuf>) -> Self {
        self.jobs.push(JobText { text, folder: folder.into() });
        self
    }

    /// Lets `host` cancel a comparison, and read the files that jobs name.
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: SharedHost::new(host), ..self }
    }

    /// Tries this many times as many jobs and steps as the default.
    #[must_use]
    pub fn effort(mut self, times: NonZeroU16) -> Self {
        let (usual, times) = (Settings::default(), times.get());
        let Effort { jobs, attempts, steps } = usual.effort;
        self.settings.effort = Effort {
            jobs: jobs * usize::from(times),
            attempts: attempts * usize::from(times),
            steps: steps * u64::from(times),
        };
        self.settings.max_steps = usual.max_steps * u64::from(times);
        self
    }

    /// Gives uniforms, in every job, the values that the variants of `original` rely on.
    #[cfg(feature = "fuzz")]
    #[must_use]
    pub fn facts_of(mut self, original: &crate::fuzz::Original) -> Self {
        self.settings.fixed = original.0.fixed();
        self
    }

    /// Fails if they cannot be run, or if too little of what `original` computes reaches a compared result.
    pub fn compare(&self, original: &[u32], variant: &[u32]) -> Result<Comparison> {
        let original = Source::from_words("the original", original.into());
        let verdict = self.compare_sources(&original, &Source::from_words("the variant", variant.into()));
        verdict.map(|verdict| verdict.comparison).map_err(Error::naming_modules)
    }

    /// The same for files, into which errors then point.
    pub fn compare_sources(&self, original: &Source, variant: &Source) -> Result<Verdict> {
        self.compare_with(original, variant, None, None)
    }

    #[cfg(feature = "device")]
    pub(super) fn trying_robust_jobs(mut self, enabled: bool) -> Self {
        self.settings.robust = enabled;
        self
    }

    pub(super) fn compare_with(
        &self,
        original: &Source,
        variant: &Source,
        device: Option<&mut dyn Executor>,
        device_subgroup_size: Option<SubgroupSize>,
    ) -> Result<Verdict> {
        let (tolerance, floats) = match (self.exact, self.fast_math) {
            (false, false) => (Tolerance::Rounding, "may differ by the rounding of their own computation"),
            (false, true) => (Tolerance::FastMath, "may differ by rounding, and lose accuracy and range"),
            (true, false) => (Tolerance::Exact, "were compared bit for bit"),
            (true, true) => {
                return Err(Error::new("bad-argument", "--exact and --fast-math contradict each other"));
            }
        };
        for source in [original, variant] {
            source.process(|words| self.options.validate(words, device.is_some()))?;
        }
        let subgroup_size = device_subgroup_size.or(self.options.subgroup_size).map(SubgroupSize::get);
        let mut settings = Settings {
            subgroup_size: subgroup_size.unwrap_or(self.settings.subgroup_size),
            varies_subgroup_size: subgroup_size.is_none(),
            tolerance,
            cancel: self.host.cancel(),
            ..self.settings.clone()
        };
        settings.setup = original.with_binary(|binary| self.options.setup(binary, Setup::default(), None))?;
        for text in &self.jobs {
            let words = variant.words()?;
            let other = parse(&words)?;
            let mut job = original
                .with_binary(|binary| Ok(text.read(binary, Some(&other), &settings.setup, &self.host)))??;
            job.subgroup_size = subgroup_size.or(job.subgroup_size);
            settings.jobs.push(job);
        }
        #[cfg(feature = "opt")]
        let settings = original.with_binary(|binary| verify::adapted(binary, &self.passes, settings))?;
        let reference = original.with_binary(|binary| Reference::new(binary, &settings))?;
        match variant.with_binary(|binary| Ok(reference.check_on(binary, device)))? {
            equiv::Verdict::Same(agreement) => {
                let text = format!("{agreement}\nFloats {floats}. This is testing, and no proof.\n");
                Ok(Verdict { comparison: Comparison::Same, text })
            }
            equiv::Verdict::Different(witness) => {
                let program = original.with_binary(|binary| Program::new(binary, &witness.setup))?;
                let verdict = different(&program, *witness);
                #[cfg(feature = "opt")]
                let verdict = Verdict {
                    text: verify::intended_changes(&self.passes)
                        .fold(verdict.text, |text, why| text + &why + ".\n"),
                    ..verdict
                };
                Ok(verdict)
            }
            equiv::Verdict::Unknown(reason) => Err(Error::from(reason).in_file(&format!(
                "cannot compare {} with {}",
                original.name(),
                variant.name()
            ))),
        }
    }
}

fn different(program: &Program, Witness { setup, job, subgroup_size, difference }: Witness) -> Verdict {
    let interface = program.interface();
    // Several constants may share an id.
    let constants: String = (setup.constants.keys())
        .filter_map(|&id| interface.constants.iter().find(|constant| constant.id == id))
        .map(|constant| format!(", with constant {} = {}", constant.id, constant.scalar.show(constant.bits)))
        .collect();
    let text = format!("different: {difference}\nThe entry point is `{}`{constants}.\n", interface.name);
    let job = JobFile::text_of(interface, &setup, &job, subgroup_size);
    Verdict { comparison: Comparison::Different { difference, job }, text }
}
