//! The passes on what a shader declares to the outside.
//!
//! Those on inputs and outputs share one analysis. `layout` flattens a variable into leaves, which are scalars and
//! vectors with their locations, and `variables` finds which leaves each instruction may touch. Upon that, `matching`
//! and `built_ins` check two stages against each other, `outputs` and `next_stage` remove dead stores, `shorten` cuts
//! types, and `split` and `scalarize` replace variables.
//!
//! There are two hazards. The outermost array of some variables counts vertices, and takes no locations. And an output
//! has readers besides the next stage: transform feedback, the rasteriser, and the shader's own invocations.

pub(crate) mod built_ins;
pub(crate) mod layout;
pub(crate) mod matching;
pub(crate) mod members;
pub(crate) mod next_stage;
pub(crate) mod outputs;
pub(crate) mod scalarize;
pub(crate) mod shorten;
pub(crate) mod split;
pub(crate) mod variables;

use spirel_core::Result;
use spirel_core::grammar::StorageClass;
use spirel_ir::Id;

use crate::pass_context::PassContext;
use crate::{dce, edit};

/// Removes dead code, and then the outputs that nothing accesses.
pub(crate) fn remove_dead_code_and_outputs(pcx: &mut PassContext<'_>) -> Result<()> {
    dce::remove_dead(pcx)?;
    match pcx.edit("unused-outputs", outputs::remove_unused)? {
        true => dce::remove_dead(pcx),
        false => Ok(()),
    }
}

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
