//! Removes the last elements of an array, or members of a struct, that an input or output never accesses.
//!
//! The other parts keep their indices and locations, so no access changes. The type of the variable does, and with that
//! what it matches in the neighbouring stage.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::grammar::{ExecutionModel, Op, StorageClass};
use spirel_ir::{Arena, Id, Operands};

use super::layout::Qualifiers;
use super::outputs::remove_accesses;
use super::variables::{Interface, Variable};
use crate::edit;
use crate::pass_context::PassContext;

/// Shortens the inputs of vertex shaders, which match no other stage.
pub(crate) fn vertex_inputs(pcx: &mut PassContext<'_>) -> Result<bool> {
    let is_attribute = |input: &Variable| input.models.iter().all(|&model| model == ExecutionModel::Vertex);
    Ok(shorten(pcx, StorageClass::Input, is_attribute))
}

pub(crate) fn inputs(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(shorten(pcx, StorageClass::Input, |_| true))
}

pub(crate) fn outputs(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(shorten(pcx, StorageClass::Output, |_| true))
}

fn shorten(pcx: &mut PassContext<'_>, class: StorageClass, is_wanted: impl Fn(&Variable) -> bool) -> bool {
    let (interface, mut changed) = (Interface::of(pcx.module), false);
    for variable in interface.variables(class).filter(|it| is_wanted(it) && !pcx.options.preserve_interface) {
        let arena = &mut pcx.module.arena;
        let Some(length) = shorter_length(arena, variable) else { continue };
        let mut ty = truncated(arena, variable.ty, length);
        if variable.is_arrayed {
            let vertices = arena.duplicate(arena.pointee(variable.id));
            arena.operands_mut(vertices)[0] = ty.into();
            arena.push_global(vertices);
            ty = vertices;
        }
        edit::set_pointee(arena, variable.id, ty);
        changed = true;
    }
    if changed {
        // An unused pointer may lead to a part that is gone.
        remove_accesses(pcx.module, &FxHashSet::default());
        edit::retype_chains(pcx.module);
    }
    changed
}

fn shorter_length(arena: &Arena, variable: &Variable) -> Option<u32> {
    let can_shrink = match arena.op(variable.ty) {
        Op::TypeStruct => true,
        // The length of a built-in array has a meaning of its own.
        Op::TypeArray => !variable.is_built_in,
        _ => false,
    };
    let is_fixed = variable.escapes
        || variable.is_opaque && variable.models.len() > 1
        || variable.qualifiers.intersects(Qualifiers::CAPTURED | Qualifiers::PER_VIEW | Qualifiers::PER_TASK)
        || arena.initializer_position(variable.id).is_some();
    let mut indices = variable.accesses.iter().map(|access| arena.constant_index(*access.indices.first()?));
    let length = indices.try_fold(1, |length: u32, index| Some(length.max(index?.saturating_add(1))))?;
    (can_shrink && !is_fixed && length < arena.element_count(variable.ty)?).then_some(length)
}

/// A new type, with the first `length` parts of `ty`.
fn truncated(arena: &mut Arena, ty: Id, length: u32) -> Id {
    let shorter = arena.duplicate(ty);
    if arena.op(ty) == Op::TypeArray {
        arena.operands_mut(shorter)[1] = arena.u32_constant(length).into();
    } else {
        let members = Operands::from_slice(&arena.operands(ty)[..length as usize]);
        arena.rewrite(shorter, Op::TypeStruct, &members);
        arena.renumber_members(shorter, |member| (member < length).then_some(member));
    }
    arena.push_global(shorter);
    shorter
}
