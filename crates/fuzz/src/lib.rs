//! Finds bugs in compilers by metamorphic, transformation-based fuzzing.
//!
//! The fuzzer changes a module by small steps that keep its meaning, so a compiler that fails on a variant, or
//! makes it compute something else, has a bug. Any subsequence of the steps is as good as all of them, which
//! is what lets a finding be shrunk.
//!
//! | Module | Job |
//! |---|---|
//! | `kinds` | The transformations, by family. |
//! | `program` | The module under transformation, and the queries and edits that the kinds share. |
//! | `facts`, `uniforms` | What earlier steps have established, and what is known of the inputs. |
//! | `original`, `steps` | Mutating and replaying, and the file of steps. |
//! | `shrink` | The fewest steps that still show something. |
//! | `interest` | The tests that shrinking and reducing keep true. |
//! | `target` | What is tested, in a child process, and the oracle that judges it. |
//! | [`campaign`] | Many variants, a folder of findings, and reports. |
//! | [`interrupt`] | Ending cleanly when the caller cancels. |
//!
//! This crate is internal to Spirel: its API may change in any release.

/// Gives up, with `None`, unless a condition holds.
macro_rules! require {
    ($condition:expr) => {
        match $condition {
            true => {}
            false => return None,
        }
    };
}

pub mod campaign;
mod facts;
mod files;
mod harness;
mod interest;
pub mod interrupt;
mod name;
mod original;
mod program;
mod rng;
mod shrink;
mod steps;
mod transformations;
mod uniforms;

pub use harness::{Target, Template, serve};
pub use interest::{Criterion, Interest};
pub use original::{Donors, Original, Variant};
pub use shrink::{difference, shrink};
pub use steps::{Step, StepsFile};
pub use uniforms::KnownUniform;

/// The name of each kind of step.
pub fn kinds() -> impl Iterator<Item = &'static str> {
    transformations::TRANSFORMATIONS.iter().map(|row| row.name)
}
