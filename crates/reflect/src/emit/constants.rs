//! The named constants of the emitted source: bindings, ranges, ids and locations.

use super::names::{Scope, UNNAMED_PUSH_CONSTANTS, Wanted, sanitize, unnamed_resource, upper_snake_case};
use super::records::Records;
use crate::model::Reflection;
use crate::vulkan::Stage;

/// The constants that describe one thing. Their names have one stem.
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
    let (mut names, mut groups) = (Vec::new(), Vec::new());
    let mut add = |name: Wanted, comment: String, are_sizes: bool, values: &[(&'static str, u64)]| {
        let suffixes = values.iter().map(|&(suffix, _)| suffix).collect();
        names.push(Wanted { stem: upper_snake_case(&name.stem), suffixes, ..name });
        let values = values.iter().map(|&(suffix, value)| (suffix.into(), value)).collect();
        groups.push(Group { comment, are_sizes, values });
    };
    let named =
        |name: &Option<String>, fallback: String| Wanted::new(name.as_deref(), || fallback).prefixed(prefix);
    for it in &reflection.bindings {
        let values = [("_SET", it.set.into()), ("_BINDING", it.binding.into()), ("_COUNT", it.count.into())];
        let comment = format!("{}: {}", it.descriptor_type.vulkan_name(), records.describe(it.ty));
        add(
            named(&it.name, unnamed_resource(it)),
            comment,
            false,
            &values[..if it.count == 1 { 2 } else { 3 }],
        );
    }
    for it in &reflection.push_constants {
        let values =
            [("_STAGES", it.stages.vulkan_value().into()), ("_OFFSET", it.offset), ("_SIZE", it.size)]
                .map(|(name, value)| (name, value.min(u32::MAX.into())));
        let comment = format!("VkPushConstantRange: {}", records.describe(it.ty));
        add(named(&it.name, UNNAMED_PUSH_CONSTANTS.into()), comment, false, &values);
    }
    for it in &records.tails {
        let comment = format!("An unbounded array of {}", it.alias);
        add(
            Wanted::generated(it.name.clone()),
            comment,
            true,
            &[("_OFFSET", it.offset), ("_STRIDE", it.element.size)],
        );
    }
    for it in &reflection.specialization_constants {
        let comment = format!("A specialisation constant: {}, by default {}", it.ty, it.number());
        add(named(&it.name, format!("constant_{}", it.id)), comment, false, &[("_ID", it.id.into())]);
    }
    for entry in &reflection.entry_points {
        for it in entry.inputs.iter().filter(|_| entry.stage == Stage::Vertex) {
            let Some((location, format)) = it.location.zip(it.format) else { continue };
            let comment = format!("A vertex input: {}, as {format}", records.describe(it.ty));
            let name = named(&it.name, format!("input_{location}"));
            add(name, comment, false, &[("_LOCATION", location.into())]);
        }
        if let Some(it) = entry.workgroup_size {
            let values = [("_X", 0), ("_Y", 1), ("_Z", 2)].map(|(name, axis)| (name, it.size[axis].into()));
            let name = sanitize(&format!("{prefix}{}_workgroup_size", sanitize(&entry.name)));
            add(
                Wanted::generated(name),
                format!("The workgroup of a {} shader", entry.stage),
                false,
                &values,
            );
        }
    }
    for (group, stem) in groups.iter_mut().zip(scope.claim_all(&names)) {
        group.values.iter_mut().for_each(|(suffix, _)| suffix.insert_str(0, &stem));
    }
    groups
}
