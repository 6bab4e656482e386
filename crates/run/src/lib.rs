//! Executes SPIR-V, and compares modules by what they do.
//!
//! A [`Program`] is one entry point of a module, and its [`Interface`] says what it takes. A [`Job`] gives that as
//! bytes. An [`Executor`], which is the [`Interpreter`] or a driver, turns the two into an [`Outcome`]. [`generate`]
//! creates random jobs, [`compare`] finds where two outcomes differ, and [`equiv`] joins these into differential
//! testing of two modules.
//!
//! The interpreter reads the binary and not the IR, so that it can catch the IR's own faults. `module` reads
//! declarations, `decode` turns functions into the bytecode of `code`, and `machine` executes that, with `arithmetic`
//! on each `cell` and pointers as in `address`.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod address;
mod arithmetic;
mod cell;
mod code;
pub mod compare;
mod decode;
mod emission;
pub mod equiv;
pub mod generate;
mod hosted;
mod interface;
pub mod job;
mod machine;
mod module;
mod outcome;
mod program;
#[cfg(feature = "files")]
pub mod report;
pub mod types;
mod variables;

pub use cell::{Cell, ErrorBound};
pub use code::{Line, Site};
pub use emission::{Emission, EmissionForm, EmittedScalar};
pub use hosted::Hosted;
pub use interface::{
    Arrayed, Binding, Component, Constant, GivenConstant, Interface, Key, Passed, Port, Resource, Role,
    Stage, check_subgroup_size,
};
pub use job::{Data, Job, Setup};
pub use machine::{BreakOn, Cancel, Event, Flow, Interpreter, Watcher, debug_printf};
pub use module::EntryPoint;
pub use outcome::{Cause, Contents, Executor, Outcome, Printed, RunError};
pub use program::Program;
