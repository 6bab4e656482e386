//! Marks the built-ins that can change while a shader runs.

use rustc_hash::FxHashSet;
use spirel_core::grammar::{
    BuiltIn, Capability, Decoration, ExecutionModel as Model, Kind, MemoryAccess, Op,
};
use spirel_core::{Result, Version};
use spirel_ir::Operands;

use crate::edit;
use crate::steps::Job;

/// A ray tracing invocation can move to another subgroup, and a fragment can be demoted.
fn can_change(built_in: BuiltIn, model: Model, version: Version) -> bool {
    match built_in {
        BuiltIn::HelperInvocation => model == Model::Fragment && version >= Version::V1_6,
        BuiltIn::RayTmaxKHR => model == Model::IntersectionKHR,
        BuiltIn::SMIDNV
        | BuiltIn::WarpIDNV
        | BuiltIn::SubgroupSize
        | BuiltIn::SubgroupLocalInvocationId
        | BuiltIn::SubgroupEqMask
        | BuiltIn::SubgroupGeMask
        | BuiltIn::SubgroupGtMask
        | BuiltIn::SubgroupLeMask
        | BuiltIn::SubgroupLtMask => matches!(
            model,
            Model::RayGenerationKHR
                | Model::ClosestHitKHR
                | Model::MissKHR
                | Model::IntersectionKHR
                | Model::CallableKHR
        ),
        _ => false,
    }
}

/// The Vulkan memory model has no `Volatile` decoration, so there each load says it.
pub(crate) fn spread(job: &mut Job<'_>) -> Result<bool> {
    let (module, mut changed) = (&mut *job.module, false);
    let marks_loads = module.capabilities().contains(&Capability::VulkanMemoryModel);
    for entry in edit::entry_points(module) {
        let (reached, arena) = (module.reached_from([entry.function]), &mut module.arena);
        let mut variables = entry.interface.clone();
        variables.retain(|&id| {
            edit::built_in(arena, id).is_some_and(|it| can_change(it, entry.model, module.header.version))
        });
        if !marks_loads {
            changed |=
                variables.iter().filter(|&&id| edit::decorate(arena, id, Decoration::Volatile)).count() > 0;
            continue;
        }
        let variables: FxHashSet<_> = variables.into_iter().collect();
        for id in module
            .functions
            .iter()
            .filter(|function| reached.contains(&function.id))
            .flat_map(|function| function.insts())
        {
            if arena.op(id) == Op::Load && variables.contains(&edit::flatten_chain(arena, arena.arg(id, 0)).0)
            {
                let mut operands = Operands::from_slice(arena.operands(id));
                edit::set_flag(&mut operands, 1, Kind::MemoryAccess, MemoryAccess::Volatile.0, None);
                changed |= *operands != *arena.operands(id);
                arena.rewrite(id, Op::Load, &operands);
            }
        }
    }
    Ok(changed)
}
