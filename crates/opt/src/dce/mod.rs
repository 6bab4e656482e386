//! Dead code elimination (DCE), by mark and sweep: `code` within a function, and `globals` across the module.

mod code;
mod globals;
mod lanes;
mod passes;
mod unused;
mod workgroup;

pub(crate) use code::run;
pub(crate) use globals::{remove_globals, remove_some_globals, replace_variables};
pub(crate) use lanes::demanded_lanes;
pub(crate) use passes::{
    remove_dead, remove_dead_constants, remove_dead_functions, remove_dead_variables, remove_unused,
};
pub(crate) use unused::remove_if_unused;
