//! What the tests of Spirel's crates share. It is only ever a dev-dependency.
//!
//! - [`cases`] runs text files that keep each expectation beside its input, and can rewrite them.
//! - [`source`] fills a few lines of assembly out to a module, and shows a module as briefly.
//! - [`generate`] writes random shaders with structured control flow.
//! - [`llvm`] turns the source of a case into LLVM IR.
//! - [`peer`] finds the programs and drivers that a test may have to do without.
//!
//! A failure here is a failed test, so these functions panic instead of returning errors.

pub mod cases;
pub mod generate;
pub mod llvm;
pub mod peer;
pub mod source;
