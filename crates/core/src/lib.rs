//! The facts of SPIR-V, each written down once, for every other part of Spirel to read.
//!
//! This crate is internal to Spirel: its API may change in any release.

pub mod binary;
pub mod calls;
pub mod diagnostic;
pub mod effects;
pub mod file;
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
