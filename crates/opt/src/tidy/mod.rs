//! Passes that change how a module is written, and nothing that it does.

pub(crate) mod duplicates;
pub(crate) mod ids;
pub(crate) mod lines;
pub(crate) mod strip;
