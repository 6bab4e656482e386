//! The optimiser.
//!
//! [`optimize`] is the whole job. `passes` is the table of what a user can ask for, `pass_manager` runs those
//! requests in order, and `pipeline` decides what `-O` runs when. The passes are grouped by family in
//! `inline`, `memory`, `simplify`, `loops`, `control` and `dead`, and `pieces` runs them one at a time. Those that
//! `-O` does not run are in `constants`, `resources`, `interface`, `legalize`, `features`, `half` and `tidy`, and
//! share `edit`.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod constants;
mod context;
mod control;
mod dead;
mod debug;
mod demote;
mod downgrade;
mod edit;
mod features;
mod finish;
mod floats;
mod groups;
pub mod half;
mod info;
mod inline;
mod interface;
mod legalize;
mod loops;
mod memory;
mod needs;
mod observer;
mod options;
mod pass_context;
mod pass_manager;
mod passes;
mod pieces;
mod pipeline;
mod resources;
mod rules;
mod runner;
mod schedule;
mod simplify;
mod stats;
mod tidy;

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Module, Verifier};

pub use constants::Specializer;
pub use groups::flatten as flatten_groups;
pub use legalize::check_legal;
pub use observer::{Observer, Stage};
pub use options::{NextStage, Options};
pub use passes::{
    Argument, Behavior, DescriptorBinding, FAMILIES, Family, HalfPolicy, Level, PackingRule, Pass, PassInfo,
    Reconvergence, SetSwitch, SpecValues, StructPacking,
};
pub use rules::{BUILT_IN as BUILT_IN_RULES, FILES as BUILT_IN_RULE_FILES};
pub use stats::{Change, Stats};
pub use tidy::strip::Stripped;

/// What [`optimize`] gives.
#[derive(Clone, Debug)]
pub struct Optimized {
    /// The module.
    pub words: Vec<u32>,
    /// What changed, and what was left alone.
    pub stats: Stats,
}

/// Optimises a module. `observer` sees each stage; `&mut ()` watches nothing.
///
/// # Panics
///
/// On a fault in Spirel, or possibly on a module that is invalid in a way that only a validator sees.
pub fn optimize(binary: &Binary<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Optimized> {
    optimize_input(binary, !options.trust_input, options, observer)
}

/// The same for a module that the validator has accepted with no rule relaxed, so that it has all that the
/// passes rely on. Only debug builds check that again.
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
    let (module, stats) = transform(binary, verifies, options, observer)?;
    let words = module.emit(options.max_id_bound)?;
    observer.after(Stage::of_module("emit", false), &module);
    Ok(Optimized { words, stats })
}

fn transform(
    binary: &Binary<'_>,
    verifies: bool,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<(Module, Stats)> {
    if options.strict_float && options.fast_math {
        return Err(Diagnostic::new("bad-argument", "--fast-math cannot be used with --strict-float"));
    }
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
) -> Result<(Module, Stats)> {
    options.target_env.check_version(binary.header().version)?;
    let mut module = Module::load(binary)?;
    observer.after(Stage::of_module("load", true), &module);
    if verifies {
        Verifier::new(&module).module(&module).map_err(|(id, error)| match module.loaded_index(id) {
            Some(index) => error.at(binary.inst(index).location()),
            None => error,
        })?;
        observer.after(Stage::of_module("verify", false), &module);
    }

    let mut stats = Stats::default();
    stats.instructions_before = stats::count_instructions(&module);
    pass_manager::run(binary, &mut module, options, &mut stats, observer)?;
    stats.instructions_after = stats::count_instructions(&module);
    stats.remarks.sort_unstable();
    stats.remarks.dedup();
    Ok((module, stats))
}
