//! Passes that change how resources are declared and bound. The host must follow them, so none can be verified.

pub(crate) mod arrays;
pub(crate) mod bindings;
pub(crate) mod combine;
pub(crate) mod indexing;
pub(crate) mod packing;
pub(crate) mod separate;

use spirel_ir::{Id, Module};

use crate::edit;

/// The variables that have a descriptor set and a binding.
fn descriptors(module: &Module) -> Vec<Id> {
    let mut variables = edit::variables(module);
    variables.retain(|&variable| module.arena.binding_of(variable).is_some());
    variables
}
