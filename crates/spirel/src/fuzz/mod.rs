//! Transformation-based fuzzing: variants of a module that must all compute the same.
//!
//! ```
//! use spirel::fuzz::{Donors, Original};
//! use spirel::{Comparer, Comparison, Optimizer};
//!
//! let words = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
//! let variant = Original::new(&words, None)?.mutate(7, 20, &Donors::new())?;
//! let optimized = Optimizer::new().flag("-O")?.optimize(variant.words())?;
//! assert_eq!(Comparer::new().compare(&words, &optimized.words)?, Comparison::Same);
//! # Ok::<(), spirel::Error>(())
//! ```

#[cfg(feature = "process")]
mod campaign;
#[cfg(feature = "process")]
mod interest;

use spirel_fuzz::{KnownUniform, StepsFile};

#[cfg(feature = "process")]
pub use self::campaign::{Campaign, Report, Target, interrupt_flag, serve};
#[cfg(feature = "process")]
pub use self::interest::{Command, Criterion, Interest};
use crate::diagnostic::{Error, Result, Warning};
use crate::source::TextFile;
use crate::target::TargetEnv;
use crate::words::parse;

/// The name of each transformation.
pub fn transformations() -> impl Iterator<Item = &'static str> {
    spirel_fuzz::transformation_names()
}

/// A random module to make variants of, with a name such as `geom` or `aliased.comp`. Consecutive numbers go through
/// every stage and theme in turn. Another release may give another module.
pub fn generate(number: u64) -> (String, Vec<u32>) {
    let spirel_fuzz::originals::Generated { name, words } = spirel_fuzz::originals::generate(number);
    (name, words)
}

/// Modules whose functions may be copied into a variant.
#[derive(Default)]
pub struct Donors(spirel_fuzz::Donors);

impl Donors {
    /// No donors, in which case the original gives its own functions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails if the module is invalid.
    pub fn add(&mut self, words: &[u32]) -> Result<()> {
        Ok(self.0.add(&parse(words)?)?)
    }
}

/// A valid module of which variants are made.
pub struct Original(pub(crate) spirel_fuzz::Original);

/// A module that computes what its [`Original`] does, with the steps that made it.
pub struct Variant {
    inner: spirel_fuzz::Variant,
    warnings: Vec<Warning>,
}

impl Variant {
    /// The module.
    pub fn words(&self) -> &[u32] {
        &self.inner.words
    }

    /// The transformation of each step.
    pub fn steps(&self) -> Vec<&'static str> {
        self.inner.steps.iter().map(|step| step.kind()).collect()
    }

    /// The steps that were left out.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl Original {
    /// Variants will be valid in `env`, or else in the strictest environment that takes the module.
    pub fn new(words: &[u32], env: Option<TargetEnv>) -> Result<Original> {
        Ok(Original(spirel_fuzz::Original::new(&parse(words)?, env.map(|env| env.0))?))
    }

    /// Lets variants rely on the values of uniforms that a file of facts gives.
    pub fn assume(&mut self, facts: &TextFile) -> Result<()> {
        facts.parse(|text| self.0.assume(KnownUniform::parse_file(text.as_bytes())?))
    }

    /// Applies `count` random steps, which `seed` decides.
    pub fn mutate(&self, seed: u64, count: u32, donors: &Donors) -> Result<Variant> {
        let inner = self.0.mutate(seed, count, &donors.0)?;
        let left_out = inner.refused.iter().map(|(step, error)| {
            Warning(format!("a step of the kind {} was left out: {}", step.kind(), error.message()))
        });
        Ok(Variant { warnings: left_out.collect(), inner })
    }

    /// Applies the steps that [`steps_file`](Self::steps_file) wrote, skips those that no longer apply, and takes on
    /// the file's facts.
    pub fn replay(&mut self, steps: &TextFile) -> Result<Variant> {
        let file = steps.parse(|text| {
            let file = StepsFile::parse(text.as_bytes())?;
            self.0.adopt(&file).map(|()| file)
        })?;
        let inner = self.0.replay(&file.steps)?;
        let (all, skipped) = (file.steps.len(), file.steps.len() - inner.steps.len());
        let warning = (skipped > 0).then(|| Warning(format!("{skipped} of {all} steps did not apply")));
        Ok(Variant { inner, warnings: warning.into_iter().collect() })
    }

    /// The text of a file that stores the steps of `variant`.
    pub fn steps_file(&self, variant: &Variant) -> String {
        self.0.steps_file(&variant.inner.steps).to_text()
    }

    /// Finds the fewest steps that keep `variant` interesting, in at most `step_limit` tests.
    pub fn shrink(
        &self,
        variant: Variant,
        step_limit: usize,
        mut is_interesting: impl FnMut(&[u32]) -> Result<bool>,
    ) -> Result<Variant> {
        let test = |words: &[u32]| is_interesting(words).map_err(Error::into_first);
        let inner = spirel_fuzz::shrink(&self.0, variant.inner, step_limit, test)?;
        Ok(Variant { inner, warnings: Vec::new() })
    }

    /// The lines in which `variant` differs from this module.
    pub fn difference(&self, variant: &Variant) -> Result<String> {
        Ok(spirel_fuzz::difference(&self.0, &variant.inner)?)
    }
}
