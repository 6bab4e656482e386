//! The optimiser: `-O`, `-Os` and every pass that has a flag of its own.
//!
//! [`optimize`] loads a module into the IR, runs the [`Pass`]es of [`Options`] in order, and emits the result. `-O`
//! inlines bottom-up over the call graph, and runs SROA, the simplifier (constant folding, rewrite rules, GVN, LICM and
//! store-to-load forwarding), SCCP, DCE, CFG simplification, unrolling and if-conversion on each function to a fixed
//! point.
//!
//! Three hazards concern every pass. Control flow must stay structured, and invocations must keep reconverging where
//! they did. A float rewrite needs the permission of `floats`. And debug instructions must not affect any decision, so
//! that a module gets the same code with and without them.
//!
//! The modules form layers, and none imports from a later layer:
//!
//! | Layer | Modules |
//! |---|---|
//! | Requests and results | `passes`, `options`, `stats`, `observer` |
//! | Analyses and editing | `floats`, `info`, `analysis`, `fold`, `edit`, `groups`, `debug`, `clone`, `unvalidated` |
//! | Running a pass | `context`, `demote`, `finish`, `runner`, `pass_context` |
//! | The passes of `-O` | `sroa`, `sccp`, `dce`, `memory`, `control`, `rules`, `simplify`, `loops`, `matrices`, `legalize`, `schedule`, `inline` |
//! | Other passes | `constants`, `resources`, `interface`, `features`, `half`, `tidy`, `needs`, `downgrade`, `standalone`, `structurize` |
//! | Whole runs | `pipeline`, `redundancy`, `pass_manager`, `driver`, `specializer`, `promote`, `cross_stage` |
//!
//! This crate is internal to Spirel: its API may change in any release.

mod analysis;
mod clone;
mod constants;
mod context;
mod control;
pub mod cross_stage;
mod dce;
mod debug;
mod demote;
mod downgrade;
mod driver;
mod edit;
mod features;
mod finish;
mod floats;
mod fold;
mod groups;
pub mod half;
mod info;
mod inline;
mod interface;
mod legalize;
mod loops;
mod matrices;
mod memory;
mod needs;
mod observer;
mod options;
mod pass_context;
mod pass_manager;
mod passes;
mod pipeline;
mod promote;
mod redundancy;
mod resources;
mod rules;
mod runner;
mod sccp;
mod schedule;
mod simplify;
mod specializer;
mod sroa;
mod standalone;
mod stats;
mod structurize;
mod tidy;
mod unvalidated;

pub use constants::SpecNames;
pub use driver::{Optimized, Validated, optimize, optimize_validated};
pub use groups::flatten as flatten_groups;
pub use legalize::check_legal;
pub use observer::{Observer, Stage};
pub use options::{NextStage, Options};
pub use passes::{
    Argument, Behavior, DescriptorBinding, FAMILIES, Family, HalfPolicy, Level, LiveInputs, PackingRule,
    Pass, PassInfo, Reconvergence, SetSwitch, SpecValues, StructPacking,
};
pub use promote::promote_variables;
pub use rules::{BUILT_IN as BUILT_IN_RULES, FILES as BUILT_IN_RULE_FILES};
pub use specializer::Specializer;
pub use stats::{Change, Stats, count_instructions};
pub use structurize::structurize;
pub use tidy::strip::Stripped;
