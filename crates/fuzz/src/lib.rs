//! Finds bugs in compilers by metamorphic, transformation-based fuzzing.
//!
//! The fuzzer changes a module by small steps that preserve its semantics, so a compiler that fails on a variant, or
//! makes it compute something else, has a bug. A step whose precondition does not hold is skipped, so any subsequence
//! of the steps also gives a sound variant, which is what lets a finding be shrunk.
//!
//! Steps are a stored format: a transformation must never change what it does.
//!
//! | Module | Job |
//! |---|---|
//! | `transformations` | The transformations, by family. |
//! | `program` | The module under transformation, and the queries and edits that transformations share. |
//! | `facts`, `uniforms` | What earlier steps have established, and what is known of the inputs. |
//! | `original`, `steps` | Mutating and replaying, and the file of steps. |
//! | [`originals`] | Random modules of every stage, to make variants of. |
//! | `shrink` | Delta debugging over the steps of a variant. |
//! | `interest` | The interestingness tests of shrinking and reducing. |
//! | `harness` | The compiler under test, in a child process, and the oracle that judges it. |
//! | [`campaign`] | Many variants, a folder of findings, and reports. |
//! | [`interrupt`] | Ending cleanly when the caller cancels. |
//!
//! This crate is internal to Spirel: its API may change in any release.

/// Returns `None` from the enclosing function unless a condition holds.
macro_rules! require {
    ($condition:expr) => {
        match $condition {
            true => {}
            false => return None,
        }
    };
}

#[cfg(feature = "process")]
pub mod campaign;
mod facts;
#[cfg(feature = "process")]
mod files;
#[cfg(feature = "process")]
mod harness;
#[cfg(feature = "process")]
mod interest;
#[cfg(feature = "process")]
pub mod interrupt;
mod json;
mod name;
mod original;
pub mod originals;
mod program;
mod rng;
mod shrink;
mod steps;
mod transformations;
mod uniforms;

#[cfg(feature = "process")]
pub use harness::{Target, Template, serve};
#[cfg(feature = "process")]
pub use interest::{Criterion, Interest};
pub use original::{Donors, Original, Variant};
pub use shrink::{difference, shrink};
pub use steps::{Step, StepsFile};
pub use uniforms::KnownUniform;

/// The name of each transformation.
pub fn transformation_names() -> impl Iterator<Item = &'static str> {
    transformations::TRANSFORMATIONS.iter().map(|row| row.name)
}
