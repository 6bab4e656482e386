//! The facts of SPIR-V, each written down once, for every other part of Spirel to read.
//!
//! [`grammar`] holds Khronos' tables, [`binary`] parses a module's words, and [`view`] indexes its declarations.
//! [`text`] is the assembler and disassembler. [`effects`] says what a transformation may do to an instruction, and
//! [`scalar`] what the instruction computes. [`graph`] has dominator trees, and [`calls`] call graphs.
//!
//! Input is untrusted and may be invalid. No table is sized by a number that a module merely claims, and no recursion
//! has a depth that the input controls.
//!
//! This crate is internal to Spirel: its API may change in any release.

pub mod binary;
pub mod calls;
pub mod diagnostic;
pub mod effects;
pub mod grammar;
pub mod graph;
pub mod scalar;
pub mod section;
mod suggest;
pub mod target;
pub mod text;
pub mod view;

pub use diagnostic::{Diagnostic, Location, Result};
pub use suggest::suggest;
pub use target::{TargetEnv, Version};
