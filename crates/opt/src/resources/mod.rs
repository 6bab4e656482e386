//! Passes that change how resources are declared and bound. The host must follow them, so none can be verified.

pub(crate) mod arrays;
pub(crate) mod bindings;
pub(crate) mod combine;
pub(crate) mod indexing;
pub(crate) mod packing;
pub(crate) mod separate;

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, Module, Operand};

use crate::edit;

/// The variables that have a descriptor set and a binding.
fn descriptors(module: &Module) -> Vec<Id> {
    let mut variables = edit::variables(module);
    variables.retain(|&variable| edit::binding_of(&module.arena, variable).is_some());
    variables
}

/// Finds or declares a type that the arena's own table does not hold.
fn unique_type(arena: &mut Arena, op: Op, operands: &[Operand]) -> Id {
    let is_same = |&id: &Id| {
        arena.op(id) == op && arena.operands(id) == operands && arena.decorations(id).next().is_none()
    };
    arena.globals().iter().copied().find(is_same).unwrap_or_else(|| {
        let ty = arena.create(op, Id::NONE, operands);
        arena.push_global(ty);
        ty
    })
}
