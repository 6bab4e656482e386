//! Reduction of a module to a small test case.

use std::sync::Arc;

use spirel_core::Diagnostic;

use crate::diagnostic::{Error, Result};
use crate::host::{Host, SharedHost};
use crate::validate::Validator;
use crate::words::parse;

/// Makes a module as small as it can be while it stays interesting, as `spirel reduce` does.
///
/// ```
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// let divides = |words: &[u32]| Ok(spirel::Disassembler::new().disassemble(words)?.contains("OpFDiv"));
/// let reduced = spirel::Reducer::new().reduce(&words, divides, |_| Ok(()))?;
/// assert!(reduced.words.len() < words.len() && divides(&reduced.words)?);
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reducer {
    step_limit: u32,
    function: Option<u32>,
    threads: usize,
    validator: Validator,
    host: SharedHost,
}

/// What [`Reducer::reduce`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduced {
    /// The smallest interesting module that was found.
    pub words: Vec<u32>,
    /// How many candidates were tested.
    pub steps: u32,
    /// Whether the search ended before the step limit.
    pub is_complete: bool,
}

impl Default for Reducer {
    fn default() -> Reducer {
        let (validator, host) = Default::default();
        Reducer { step_limit: Reducer::DEFAULT_STEP_LIMIT, function: None, threads: 1, validator, host }
    }
}

impl Reducer {
    /// The default of [`step_limit`](Self::step_limit).
    pub const DEFAULT_STEP_LIMIT: u32 = 2500;

    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives up after testing this many candidates.
    #[must_use]
    pub fn step_limit(self, step_limit: u32) -> Self {
        Self { step_limit, ..self }
    }

    /// Changes only the function with this id, or all if it is 0.
    #[must_use]
    pub fn target_function(self, id: u32) -> Self {
        Self { function: Some(id).filter(|&id| id != 0), ..self }
    }

    /// Tests this many candidates at once, each on a thread. The default is 1, which starts none.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Sets the rules that candidates must keep, if the input does.
    #[must_use]
    pub fn validator(self, validator: Validator) -> Self {
        Self { validator, ..self }
    }

    /// Lets `host` cancel the search.
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: SharedHost::new(host), ..self }
    }

    /// Searches for the smallest module of which `is_interesting` holds, and shows `save` each new best one. An error
    /// from either ends the search.
    pub fn reduce(
        &self,
        words: &[u32],
        is_interesting: impl Fn(&[u32]) -> Result<bool> + Sync,
        mut save: impl FnMut(&[u32]) -> Result<()>,
    ) -> Result<Reduced> {
        let host = self.host.clone();
        let options = spirel_reduce::Options {
            step_limit: self.step_limit,
            function: self.function,
            threads: self.threads,
            rules: self.validator.options.clone(),
            check_cancelled: Arc::new(move || match host.is_cancelled() {
                true => Err(Diagnostic::cancelled()),
                false => Ok(()),
            }),
        };
        let spirel_reduce::Reduced { words, steps, is_complete } = spirel_reduce::reduce(
            &parse(words)?,
            &|words| is_interesting(words).map_err(Error::into_first),
            &options,
            &mut |words| save(words).map_err(Error::into_first),
        )?;
        Ok(Reduced { words, steps, is_complete })
    }
}
