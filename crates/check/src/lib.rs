//! Runs the optimiser with validation and differential testing.
//!
//! [`validated`] validates the optimiser's input and output.
//! [`verify`] runs the optimiser's input and output in the interpreter, and compares what they do.
//! [`pipeline`] does the same for the stages of a graphics pipeline, in sequence.
//! [`resources`] checks that those stages agree on their bindings and push constants.
//! [`precision`] measures what half precision costs, and tunes it.
//!
//! This crate is internal to Spirel: its API may change in any release.

#[cfg(feature = "execute")]
pub mod pipeline;
#[cfg(feature = "execute")]
pub mod precision;
pub mod resources;
pub mod validated;
#[cfg(feature = "execute")]
pub mod verify;
