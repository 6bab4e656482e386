//! The optimiser.
//!
//! [`optimize`] is the whole job. `passes` is the table of what a user can ask for, `pass_manager` runs those
//! requests in order, and `pipeline` decides what `-O` runs when. The passes are grouped by family in
//! `inline`, `memory`, `simplify`, `loops`, `control` and `dead`, and `pieces` runs them one at a time. Those that
//! `-O` does not run are in `constants`, `resources`, `interface`, `legalize`, `features`, `half` and `tidy`, and
//! share `edit`.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod analysis;
mod clone;
mod constants;
mod context;
mod control;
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
mod memory;
mod needs;
mod observer;
mod options;
mod pass_context;
mod pass_manager;
mod passes;
mod pipeline;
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
mod tidy;

pub use driver::{Optimized, optimize, optimize_valid};
pub use groups::flatten as flatten_groups;
pub use legalize::check_legal;
pub use observer::{Observer, Stage};
pub use options::{NextStage, Options};
pub use passes::{
    Argument, Behavior, DescriptorBinding, FAMILIES, Family, HalfPolicy, Level, PackingRule, Pass, PassInfo,
    Reconvergence, SetSwitch, SpecValues, StructPacking,
};
pub use rules::{BUILT_IN as BUILT_IN_RULES, FILES as BUILT_IN_RULE_FILES};
pub use specializer::Specializer;
pub use stats::{Change, Stats};
pub use tidy::strip::Stripped;
