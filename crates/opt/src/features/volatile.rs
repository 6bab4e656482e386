//! Marks the built-ins that can change while a shader runs.

use std::collections::BTreeMap;

use spirel_core::grammar::{BuiltIn, Capability, Decoration, ExecutionModel as Model, MemoryAccess};
use spirel_core::{Result, Version};
use spirel_ir::{Arena, Id};

use super::qualifiers::{Flow, Qualifiers};
use crate::edit::{self, EntryPoint};
use crate::pass_context::PassContext;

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

/// The built-in that `variable` is, or those that its members are.
fn built_ins(arena: &Arena, variable: Id) -> impl Iterator<Item = BuiltIn> {
    let block = edit::without_arrays(arena, arena.pointee(variable));
    let members = arena.decorations(block).filter(|&(decoration, _)| decoration == Decoration::BuiltIn);
    members
        .filter_map(|(_, annotation)| arena.literal(annotation, 2).map(BuiltIn))
        .chain(edit::built_in(arena, variable))
}

/// Decorates those built-ins as `Volatile`. The Vulkan memory model has no such decoration, so there each read gets the
/// memory operand.
pub(crate) fn spread(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (module, mut changed) = (&mut *pcx.module, false);
    let (version, mut stages) = (module.header.version, BTreeMap::<Model, Vec<EntryPoint>>::new());
    edit::entry_points(module)
        .into_iter()
        .for_each(|entry| stages.entry(entry.model).or_default().push(entry));
    let flow = module.capabilities().contains(&Capability::VulkanMemoryModel).then(|| Flow::of(module));
    for (model, entries) in stages {
        let mut variables: Vec<Id> =
            entries.iter().flat_map(|entry| entry.interface.iter().copied()).collect();
        variables.retain(|&id| built_ins(&module.arena, id).any(|it| can_change(it, model, version)));
        let Some(flow) = &flow else {
            variables
                .into_iter()
                .for_each(|id| changed |= edit::decorate(&mut module.arena, id, Decoration::Volatile));
            continue;
        };

        let pointers = flow.spread(variables.into_iter().map(|id| (id, Qualifiers::VOLATILE)));
        let reached = module.reached_from(entries.iter().map(|entry| entry.function));
        let functions = module.functions.iter().filter(|function| reached.contains(&function.id));
        for id in functions.flat_map(|function| function.insts()) {
            changed |= edit::edit_accesses(&mut module.arena, version, id, |_, mut access| {
                if pointers.of(access.pointer).contains(Qualifiers::VOLATILE) {
                    access.set(MemoryAccess::Volatile, None);
                }
            });
        }
    }
    Ok(changed)
}
