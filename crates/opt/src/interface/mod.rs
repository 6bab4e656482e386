//! Removes what a shader declares to the outside and does not use.

pub(crate) mod members;
pub(crate) mod outputs;

use spirel_core::Result;
use spirel_core::grammar::{ExecutionModel, Op, StorageClass};
use spirel_ir::Id;

use crate::edit::{self, Users};
use crate::memory::Splitter;
use crate::pass_context::PassContext;

/// An output that has an initialiser is written, and so counts as used.
pub(crate) fn remove_unused_variables(pcx: &mut PassContext<'_>) -> Result<bool> {
    let mut changed = false;
    for entry in edit::entry_points(pcx.module).iter().filter(|_| !pcx.options.preserve_interface) {
        let (mut used, arena) = (pcx.module.reached_from([entry.function]), &mut pcx.module.arena);
        let is_written = |&id: &Id| {
            arena.storage_class(id) == Some(StorageClass::Output) && arena.initializer_position(id).is_some()
        };
        used.extend(entry.interface.iter().copied().filter(|id| is_written(id) || arena.is_pinned(*id)));
        let kept: Vec<Id> =
            entry.interface.iter().copied().filter(|variable| used.remove(variable)).collect();
        edit::set_interface(arena, entry, &kept);
        changed |= kept.len() < entry.interface.len();
    }
    Ok(changed)
}

/// Shortens the input arrays of vertex shaders. Any other stage's must match what the stage before it writes.
pub(crate) fn shorten_inputs(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (entries, users) = (edit::entry_points(pcx.module), Users::of(pcx.module));
    let mut changed = false;
    for variable in edit::variables(pcx.module).into_iter().filter(|_| !pcx.options.preserve_interface) {
        let (arena, ty) = (&pcx.module.arena, pcx.module.arena.pointee(variable));
        let stages = || entries.iter().filter(|entry| entry.interface.contains(&variable));
        let is_candidate = arena.storage_class(variable) == Some(StorageClass::Input)
            && arena.op(ty) == Op::TypeArray
            && edit::built_in(arena, variable).is_none()
            && stages().next().is_some()
            && stages().all(|entry| entry.model == ExecutionModel::Vertex);
        let Some(indices) = Splitter::accessed(arena, &users, variable, false).filter(|_| is_candidate)
        else {
            continue;
        };
        let length = indices.last().map_or(1, |last| last + 1);
        if Some(length) < arena.element_count(ty) {
            let arena = &mut pcx.module.arena;
            let shorter = arena.duplicate(ty);
            arena.operands_mut(shorter)[1] = arena.u32_constant(length).into();
            arena.push_global(shorter);
            edit::set_pointee(arena, variable, shorter);
            changed = true;
        }
    }
    Ok(changed)
}
