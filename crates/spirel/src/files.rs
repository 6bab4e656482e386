//! The file system, for programs that have one. Reads are refused beyond 1 GiB, and writes are atomic.

pub use spirel_files::{Staged, read, read_stream, stage, write};
