//! The test-case reducer: makes a module as small as it can be while it stays interesting. It does not preserve
//! semantics.
//!
//! The method is delta debugging over structured edits. Runs of the user's test cost more than all else, so the search
//! learns from them. It first skips the candidates that it expects to fail, and now and then leaps to the smallest
//! module that it expects to pass. Only at the end, when the module is small, does it test everything.
//!
//! An edit need not keep the module valid, and may even make the IR panic: such candidates are discarded.
//!
//! `search` makes candidates, `tester` tests them, and `suspects` holds what was learnt. `draft` applies edits, and
//! `words`, `values`, `control` and `declarations` hold the passes.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod candidate;
mod control;
mod declarations;
mod draft;
mod search;
mod suspects;
mod tester;
mod values;
mod words;

use std::sync::Arc;

use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::{Diagnostic, Result};

use self::candidate::Judge;
use self::search::Search;
use self::tester::Tester;

/// Says whether a module is interesting. Several threads may ask at once.
pub type Test<'a> = &'a (dyn Fn(&[u32]) -> Result<bool> + Sync);

/// The settings of one reduction.
pub struct Options {
    /// The most candidates that are tested.
    pub step_limit: u32,
    /// The id of the only function that may change.
    pub function: Option<u32>,
    /// How many candidates are tested at once. With 1, no thread is started.
    pub threads: usize,
    /// The validator's options.
    pub rules: spirel_val::Options,
    /// Called before each candidate is made. An error ends the reduction.
    pub check_cancelled: Arc<dyn Fn() -> Result<()> + Send + Sync>,
}

/// The result of a reduction.
pub struct Reduced {
    /// The smallest interesting module.
    pub words: Vec<u32>,
    /// How many candidates were tested.
    pub steps: u32,
    /// Whether no edit is left to try. Otherwise the limit on steps stopped it.
    pub is_complete: bool,
}

/// Reduces an interesting module. `save` is given the input, and then each better result.
pub fn reduce(
    binary: &Binary<'_>,
    is_interesting: Test<'_>,
    options: &Options,
    save: &mut dyn FnMut(&[u32]) -> Result<()>,
) -> Result<Reduced> {
    if let Some(id) =
        options.function.filter(|&id| binary.definition(id).is_none_or(|inst| inst.op() != Op::Function))
    {
        return Err(Diagnostic::new("bad-argument", format!("the module has no function with the id {id}")));
    }
    if !is_interesting(binary.words())? {
        return Err(Diagnostic::new("not-interesting", "the module is not interesting to begin with"));
    }
    save(binary.words())?;
    let (mut search, mut tester) = (Search::new(binary, options), Tester::new(is_interesting, options, save));
    // Leaps grow rarer, since they keep failing for a test that needs more than certain instructions.
    let (mut next_leap, mut pause) = (0, 1);
    search.run_to_fixed_point(&mut tester, |search, tester| {
        if tester.steps() >= next_leap && tester.capacity() > 0 && !tester.suspects.is_empty() {
            leap(search, tester)?;
            (next_leap, pause) = (tester.steps() + pause, pause.saturating_mul(2));
        }
        Ok(())
    })?;
    tester.is_thorough = true;
    search.run_to_fixed_point(&mut tester, |_, _| Ok(()))?;
    Ok(Reduced { is_complete: tester.capacity() > 0, words: search.best.words, steps: tester.steps() })
}

/// Runs the rest of the search on predictions alone, and tests only its final module.
fn leap(search: &mut Search<'_>, tester: &mut Tester<'_>) -> Result<()> {
    let mut guess = search.clone();
    guess.run_to_fixed_point(&mut tester.suspects, |_, _| Ok(()))?;
    if guess.best.hash != search.best.hash
        && tester.choose(&search.best, std::slice::from_ref(&guess.best))?.is_some()
    {
        *search = guess;
    }
    Ok(())
}
