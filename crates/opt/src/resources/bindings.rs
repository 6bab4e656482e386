//! Renumbers descriptor sets and bindings.

use std::collections::BTreeMap;

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::Id;

use crate::edit;
use crate::pass_context::PassContext;
use crate::passes::SetSwitch;

pub(crate) fn switch_set(pcx: &mut PassContext<'_>, SetSwitch { from, to }: SetSwitch) -> Result<bool> {
    let arena = &mut pcx.module.arena;
    let mut variables = arena.globals().to_vec();
    variables.retain(|&id| arena.decoration_value(id, Decoration::DescriptorSet) == Some(from));
    variables
        .iter()
        .for_each(|&variable| edit::set_decoration(arena, variable, Decoration::DescriptorSet, to));
    Ok(!variables.is_empty())
}

/// Where an entry point uses a sampler and another resource at one binding, renumbers the sampler, and any binding that
/// it then collides with. Other resources that share a binding are aliases, and move together.
pub(crate) fn resolve_conflicts(pcx: &mut PassContext<'_>) -> Result<bool> {
    let entries = edit::entry_points(pcx.module);
    let reached: Vec<_> = entries.iter().map(|entry| pcx.module.reached_from([entry.function])).collect();
    let (variables, arena) = (super::descriptors(pcx.module), &mut pcx.module.arena);
    let mut slots: BTreeMap<(u32, u32), Vec<Id>> = BTreeMap::new();
    for variable in variables {
        if let Some(slot) =
            arena.binding_of(variable).filter(|_| reached.iter().any(|used| used.contains(&variable)))
        {
            slots.entry(slot).or_default().push(variable);
        }
    }

    let (mut changed, mut free) = (false, (0, 0));
    for ((set, old), sharers) in slots {
        let is_sampler = |id: Id| arena.op(edit::without_arrays(arena, arena.pointee(id))) == Op::TypeSampler;
        let are_used_together =
            |a: Id, b: Id| reached.iter().any(|used| used.contains(&a) && used.contains(&b));
        let must_move = |&&id: &&Id| {
            is_sampler(id) && sharers.iter().any(|&other| !is_sampler(other) && are_used_together(id, other))
        };
        let (samplers, others): (Vec<Id>, Vec<Id>) = sharers.iter().partition(must_move);
        for group in [others, samplers].into_iter().filter(|group| !group.is_empty()) {
            let (_, new) = free.max((set, old));
            free = (set, new.saturating_add(1));
            if new != old {
                group
                    .iter()
                    .for_each(|&variable| edit::set_decoration(arena, variable, Decoration::Binding, new));
                changed = true;
            }
        }
    }
    Ok(changed)
}
