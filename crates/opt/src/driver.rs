//! One whole run: strips, loads and verifies the module, runs the passes, and emits the result.

use spirel_core::Result;
use spirel_core::binary::{Binary, IdOperands};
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
    optimize_validated(binary, &Validated::default(), options, observer)
}

/// What the validator has found out about a module.
#[derive(Default)]
pub struct Validated {
    /// Whether it was accepted with no rule relaxed. Such a module meets every invariant of the IR, so only debug builds
    /// verify it again.
    pub is_valid: bool,
    /// Its decoding, if it was accepted as it stands.
    pub id_operands: Option<IdOperands>,
}

/// Like [`optimize`], without the work that the validator has done already.
pub fn optimize_validated(
    binary: &Binary<'_>,
    validated: &Validated,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized> {
    let verifies = !validated.is_valid || cfg!(debug_assertions);
    options.check()?;
    let Some(stripped) = Stripped::with_names(binary, options) else {
        return load_and_run(binary, validated.id_operands.as_ref(), verifies, options, observer);
    };
    Binary::parse_with_max_id_bound(&stripped.words, u32::MAX)
        .and_then(|binary| load_and_run(&binary, None, verifies, options, observer))
        .map_err(|error| stripped.in_original(error))
}

fn load_and_run(
    binary: &Binary<'_>,
    id_operands: Option<&IdOperands>,
    verifies: bool,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized> {
    if !options.trust_input {
        options.target_env.check_version(binary.header().version)?;
    }
    let mut module = Module::load_decoded(binary, id_operands)?;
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
