//! The named constants of the emitted source: bindings, ranges, ids and locations.

use super::names::{Scope, sanitize, sanitize_or, upper_snake_case};
use super::records::Records;
use crate::model::Reflection;
use crate::vulkan::Stage;

/// The constants that describe one thing.
pub(super) struct Group {
    pub comment: String,
    /// Whether they measure the host's memory. The others are arguments of Vulkan's, of 32 bits.
    pub are_sizes: bool,
    pub values: Vec<(String, u64)>,
}

/// In C a constant is a macro, so it must differ from every type and field too.
pub(super) fn all(
    reflection: &Reflection,
    records: &Records<'_>,
    prefix: &str,
    mut scope: Scope,
) -> Vec<Group> {
    scope.taken.extend(records.scope.taken.iter().cloned());
    scope
        .taken
        .extend(records.records.iter().flat_map(|record| &record.fields).map(|field| field.name.clone()));
    let mut groups = Vec::new();
    let mut add = |name: String, comment: String, are_sizes: bool, values: &[(&str, u64)]| {
        let name = upper_snake_case(&name);
        let values = values.iter().map(|&(suffix, value)| (scope.claim(&format!("{name}_{suffix}")), value));
        groups.push(Group { comment, are_sizes, values: values.collect() });
    };
    let named =
        |name: &Option<String>, fallback: String| format!("{prefix}{}", sanitize_or(name, || fallback));
    for it in &reflection.bindings {
        let values = [("SET", it.set.into()), ("BINDING", it.binding.into()), ("COUNT", it.count.into())];
        let comment = format!("{}: {}", it.descriptor_type.vulkan_name(), records.describe(it.ty));
        let name = named(&it.name, format!("resource_{}_{}", it.set, it.binding));
        add(name, comment, false, &values[..if it.count == 1 { 2 } else { 3 }]);
    }
    for it in &reflection.push_constants {
        let values = [("OFFSET", it.offset), ("SIZE", it.size)]
            .map(|(name, bytes)| (name, bytes.min(u32::MAX.into())));
        let comment = format!("VkPushConstantRange: {}", records.describe(it.ty));
        add(named(&it.name, "push_constants".into()), comment, false, &values);
    }
    for it in &records.tails {
        let comment = format!("An unbounded array of {}", it.alias);
        add(it.name.clone(), comment, true, &[("OFFSET", it.offset), ("STRIDE", it.element.size)]);
    }
    for it in &reflection.specialization_constants {
        let comment = format!("A specialisation constant: {}, by default {}", it.ty, it.number());
        add(named(&it.name, format!("constant_{}", it.id)), comment, false, &[("ID", it.id.into())]);
    }
    for entry in &reflection.entry_points {
        for it in entry.inputs.iter().filter(|_| entry.stage == Stage::Vertex) {
            let Some((location, format)) = it.location.zip(it.format) else { continue };
            let comment = format!("A vertex input: {}, as {format}", records.describe(it.ty));
            add(
                named(&it.name, format!("input_{location}")),
                comment,
                false,
                &[("LOCATION", location.into())],
            );
        }
        if let Some(it) = entry.workgroup_size {
            let values = [("X", 0), ("Y", 1), ("Z", 2)].map(|(name, axis)| (name, it.size[axis].into()));
            let name = sanitize(&format!("{prefix}{}_workgroup_size", sanitize(&entry.name)));
            add(name, format!("The workgroup of a {} shader", entry.stage), false, &values);
        }
    }
    groups
}
