//! The groups of flags that several commands share. Each turns into settings of the library.

pub mod execution;
pub mod guarantees;
pub mod interest;
pub mod job;
pub mod passes;
pub mod preferences;
pub mod switches;
pub mod validation;
pub mod variants;
