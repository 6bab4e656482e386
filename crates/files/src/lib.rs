//! Reads files up to a size limit, and replaces them atomically.
//!
//! The compiler itself opens no file. This crate serves those that do so on its behalf: the command, the library's
//! ready-made host, and fuzzing campaigns.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod read;
mod write;

pub use read::{read, read_stream};
pub use write::{Staged, stage, write};
