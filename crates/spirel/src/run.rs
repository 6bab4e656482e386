//! Running modules in the interpreter.

use std::path::PathBuf;

use spirel_core::Diagnostic;
use spirel_run::compare::Tolerance;
use spirel_run::equiv::{Reference, Settings, Verdict};
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Interpreter, Program, Setup};

use crate::{Error, Result, Validator, parse};

/// Runs shaders and kernels without a GPU, as `spirel run` does.
#[derive(Clone, Debug, Default)]
pub struct Runner {
    interpreter: Interpreter,
    folder: PathBuf,
}

/// What a run left behind.
#[derive(Clone, Debug)]
pub struct Outputs {
    /// Each with its variable's name and its key.
    resources: Vec<([String; 2], Vec<u8>)>,
}

impl Outputs {
    /// The bytes of an output, or of a buffer or image that was written. `name` is as in a job file: that of its
    /// variable, or a key such as `buffer 0.1`.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.resources
            .iter()
            .find(|(names, _)| names.iter().any(|own| own == name))
            .map(|(_, bytes)| &bytes[..])
    }
}

impl Runner {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the folder in which the files that a job names are found.
    #[must_use]
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Stops a run after this many instructions of all invocations together.
    #[must_use]
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.interpreter.max_steps = steps;
        self
    }

    /// Runs `job`, which is the text of a job file. Undefined behaviour and each unmet expectation are errors.
    ///
    /// A job may name any file that the process can read, so read a stranger's job first.
    pub fn run(&self, words: &[u32], job: &str) -> Result<Outputs> {
        validate(words)?;
        let file = JobFile::parse(job, &self.folder).map_err(Error::one)?;
        let program = program(words, &file)?;
        let (interface, mut interpreter) = (program.interface(), self.interpreter);
        interpreter.subgroup_size = file.subgroup_size.unwrap_or(interpreter.subgroup_size);
        let job = file.job(interface).map_err(Error::one)?;
        let outcome = job.check(interface).and_then(|()| interpreter.execute(&program, &job));
        let outcome = outcome.map_err(|stop| Error::one(stop.into()))?;

        let unmet = file.unmet(interface, &job, &outcome).map_err(Error::one)?;
        let unmet = unmet.into_iter().map(|sentence| Diagnostic::new("unexpected-result", sentence));
        let errors: Vec<Diagnostic> = unmet.chain(outcome.undefined).collect();
        if !errors.is_empty() {
            return Err(Error::all(errors));
        }
        let named = outcome.resources.into_iter().filter_map(|(key, contents)| {
            Some(([interface.resource(key)?.name.clone(), key.to_string()], contents.bytes))
        });
        Ok(Outputs { resources: named.collect() })
    }
}

/// The interpreter gives a meaning to what HLSL front ends leave for legalisation.
fn validate(words: &[u32]) -> Result<()> {
    Validator::new().before_hlsl_legalization(true).validate(words)
}

fn program(words: &[u32], file: &JobFile) -> Result<Program> {
    let setup = Setup { entry: file.entry.clone(), stage: file.stage, ..Setup::default() };
    let binary = parse(words)?;
    setup
        .with_constants(&binary, file.constants())
        .and_then(|setup| Program::new(&binary, &setup))
        .map_err(Error::one)
}

/// Tests whether one module does what another does, on generated inputs, as `spirel equiv` does.
#[derive(Clone, Debug, Default)]
pub struct Comparer {
    settings: Settings,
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
    },
}

impl Comparer {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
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

    /// Fails if they cannot be run.
    pub fn compare(&self, original: &[u32], variant: &[u32]) -> Result<Comparison> {
        validate(original).map_err(|error| error.about("the original"))?;
        validate(variant).map_err(|error| error.about("the variant"))?;
        let reference = Reference::new(&parse(original)?, &self.settings).map_err(Error::one)?;
        match reference.check(&parse(variant)?) {
            Verdict::Same(_) => Ok(Comparison::Same),
            Verdict::Different(witness) => Ok(Comparison::Different { difference: witness.difference }),
            Verdict::Unknown(reason) => Err(Error::one(reason)),
        }
    }
}
