//! One whole run: strips, loads and verifies the module, runs the passes, and emits the result.

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_ir::{Module, Verifier};

use crate::observer::{Observer, Stage};
use crate::options::Options;
use crate::stats::{self, Stats};
use crate::tidy::strip::Stripped;
use crate::{pass_manager, unvalidated};

/// The result of [`optimize`].
#[derive(Clone, Debug)]
pub struct Optimized {
    /// The module.
    pub words: Vec<u32>,
    /// What changed, with remarks on what was not optimised.
    pub stats: Stats,
}

/// Optimises a module. `observer` sees each stage; `&mut ()` watches nothing.
///
/// # Panics
///
/// On a bug in Spirel, or possibly on a module that is invalid in a way that only a validator sees. What could make a
/// pass run or grow without end is refused here.
pub fn optimize(binary: &Binary<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Optimized> {
    optimize_input(binary, true, options, observer)
}

/// Like [`optimize`], for a module that the validator has accepted with no rule relaxed. Such a module meets every
/// invariant of the IR, so only debug builds verify it again.
pub fn optimize_valid(
    binary: &Binary<'_>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized> {
    optimize_input(binary, cfg!(debug_assertions), options, observer)
}

fn optimize_input(
    binary: &Binary<'_>,
    verifies: bool,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized> {
    options.check()?;
    let Some(stripped) = Stripped::with_names(binary, options) else {
        return load_and_run(binary, verifies, options, observer);
    };
    Binary::parse_with_max_id_bound(&stripped.words, u32::MAX)
        .and_then(|binary| load_and_run(&binary, verifies, options, observer))
        .map_err(|error| stripped.in_original(error))
}

fn load_and_run(
    binary: &Binary<'_>,
    verifies: bool,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized> {
    if !options.trust_input {
        options.target_env.check_version(binary.header().version)?;
    }
    let mut module = Module::load(binary)?;
    observer.after(Stage::of_module("load", true), &module);
    if verifies {
        let checked = match options.trust_input {
            true if options.rules.is_none() && options.passes.iter().all(|pass| pass.info().keeps_code) => {
                Ok(())
            }
            true => unvalidated::check(&module),
            false => Verifier::new(&module).module(&module),
        };
        checked.map_err(|(id, error)| match module.loaded_index(id) {
            Some(index) => error.at(binary.inst(index).location()),
            None => error,
        })?;
        observer.after(Stage::of_module("verify", false), &module);
    }

    let mut stats = Stats::default();
    stats.instructions_before = stats::count_instructions(&module);
    let rewritten = pass_manager::run(binary, &mut module, options, &mut stats, observer)?;
    stats.instructions_after = stats::count_instructions(&module);
    stats.remarks.sort_unstable();
    stats.remarks.dedup();
    let words = rewritten.map_or_else(|| module.emit(options.max_id_bound), Ok)?;
    observer.after(Stage::of_module("emit", false), &module);
    Ok(Optimized { words, stats })
}
