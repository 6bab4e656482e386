//! Differential testing of two modules.

use std::fmt;
use std::num::NonZeroU16;

use spirel_run::compare::Tolerance;
use spirel_run::equiv::{self, Effort, Reference, Settings, Witness};
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Program, Setup};

use super::options::RunOptions;
use crate::diagnostic::{Error, Result};
use crate::source::Source;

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
    options: RunOptions,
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
    pub fn exact(mut self, enabled: bool) -> Self {
        self.settings.tolerance = if enabled { Tolerance::Exact } else { Tolerance::Rounding };
        self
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

    /// Fails if they cannot be run.
    pub fn compare(&self, original: &[u32], variant: &[u32]) -> Result<Comparison> {
        let original = Source::from_words("the original", original.into());
        let verdict = self.compare_sources(&original, &Source::from_words("the variant", variant.into()));
        verdict.map(|verdict| verdict.comparison).map_err(Error::naming_modules)
    }

    /// The same for files, into which errors then point.
    pub fn compare_sources(&self, original: &Source, variant: &Source) -> Result<Verdict> {
        self.compare_with(original, variant, None, None)
    }

    pub(super) fn compare_with(
        &self,
        original: &Source,
        variant: &Source,
        device: Option<&mut dyn Executor>,
        device_subgroup_size: Option<u32>,
    ) -> Result<Verdict> {
        for source in [original, variant] {
            source.process(|words| self.options.validate(words, device.is_some()))?;
        }
        let subgroup_size = device_subgroup_size.or(self.options.subgroup_size);
        let mut settings = Settings {
            subgroup_size: subgroup_size.unwrap_or(self.settings.subgroup_size),
            ..self.settings.clone()
        };
        let reference = original.with_binary(|binary| {
            settings.setup = self.options.setup(binary, Setup::default(), std::iter::empty())?;
            Reference::new(binary, &settings)
        })?;
        match variant.with_binary(|binary| Ok(reference.check_on(binary, device)))? {
            equiv::Verdict::Same(agreement) => {
                let floats = match settings.tolerance {
                    Tolerance::Exact => "were compared bit for bit",
                    _ => "may differ by the rounding of their own computation",
                };
                let text = format!("{agreement}\nFloats {floats}. This is testing, and no proof.\n");
                Ok(Verdict { comparison: Comparison::Same, text })
            }
            equiv::Verdict::Different(witness) => {
                let program = original.with_binary(|binary| Program::new(binary, &witness.setup))?;
                Ok(different(&program, *witness, settings.subgroup_size))
            }
            equiv::Verdict::Unknown(reason) => Err(Error::from(reason).in_file(&format!(
                "cannot compare {} with {}",
                original.name(),
                variant.name()
            ))),
        }
    }
}

fn different(
    program: &Program,
    Witness { setup, job, difference, .. }: Witness,
    subgroup_size: u32,
) -> Verdict {
    let interface = program.interface();
    let constants: String = (interface.constants.iter())
        .filter(|constant| setup.constants.contains_key(&constant.id))
        .map(|constant| format!(", with constant {} = {}", constant.id, constant.scalar.show(constant.bits)))
        .collect();
    let text = format!("different: {difference}\nThe entry point is `{}`{constants}.\n", interface.name);
    let job = JobFile::text_of(interface, &setup, &job, subgroup_size);
    Verdict { comparison: Comparison::Different { difference, job }, text }
}
