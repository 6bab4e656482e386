//! Compares what two entry points declare, where that changes a dispatch or a draw and no job can show it.

use spirel_core::grammar::{BuiltIn, Decoration};

use crate::module::{Declaration, Force};
use crate::{Interface, Key, Port, Resource};

/// The outputs for which the pipeline has a value of its own, as long as the shader has none.
const WITH_DEFAULTS: [BuiltIn; 8] = [
    BuiltIn::FragDepth,
    BuiltIn::FragStencilRefEXT,
    BuiltIn::SampleMask,
    BuiltIn::Layer,
    BuiltIn::ViewportIndex,
    BuiltIn::ViewportMaskNV,
    BuiltIn::PrimitiveShadingRateKHR,
    BuiltIn::CullPrimitiveEXT,
];

/// The first such difference. `may_repack` leaves out the varyings that only the neighbouring stages see.
pub(super) fn difference(interfaces @ [first, second]: [&Interface; 2], may_repack: bool) -> Option<String> {
    let [before, after] = interfaces.map(|interface| interface.local_size.unwrap_or_default());
    if before != after {
        return Some(format!("the workgroup size is {before:?} in the first, and {after:?} in the second"));
    }
    if let Some((which, mode)) = unmatched([&first.modes, &second.modes]) {
        return Some(format!("only the {which} has the execution mode {mode}"));
    }
    second.resources.iter().find_map(|new| {
        let Some(old) = first.resource(new.key) else {
            let has_default =
                matches!(new.key, Key::Output(Port::BuiltIn(built_in)) if WITH_DEFAULTS.contains(&built_in));
            return (has_default || is_captured(new)).then(|| format!("only the second has {}", new.key));
        };
        let is_varying = matches!(
            new.key,
            Key::Input(port) | Key::Output(port) if matches!(port, Port::Location { .. } | Port::Patch { .. })
        );
        let is_free = may_repack && is_varying && !is_captured(old) && !is_captured(new);
        // There is no telling which of several variables at one binding has become which.
        let is_aliased = |it: &&Interface| it.resources.iter().filter(|it| it.key == new.key).count() > 1;
        let (which, decoration) = old.qualifiers.iter().find_map(|(offset, before)| {
            let (_, after) = new.qualifiers.iter().find(|member| member.0 == *offset)?;
            let has_operands = second.has_vulkan_memory_model && !first.has_vulkan_memory_model;
            let is_kept = |it: &&Declaration<Decoration>| {
                !(has_operands && matches!(it.kind, Decoration::Coherent | Decoration::Volatile))
            };
            let before: Vec<_> = before.iter().filter(is_kept).cloned().collect();
            unmatched([&before, after]).map(|(which, decoration)| (which, decoration.to_string()))
        })?;
        (!is_free && !interfaces.iter().any(is_aliased))
            .then(|| format!("only the {which} has the decoration {decoration} on {}", old.label()))
    })
}

/// A declaration that the second may not drop or add, with the module that has it.
fn unmatched<T: PartialEq>(
    [first, second]: [&[Declaration<T>]; 2],
) -> Option<(&'static str, &Declaration<T>)> {
    let dropped = first.iter().find(|it| it.force != Force::Promise && !second.contains(it));
    let added = second.iter().find(|it| it.force != Force::Demand && !first.contains(it));
    dropped.map(|it| ("first", it)).or(added.map(|it| ("second", it)))
}

/// Whether transform feedback writes any part of it to a buffer.
fn is_captured(output: &Resource) -> bool {
    output.qualifiers.iter().flat_map(|(_, qualifiers)| qualifiers).any(|it| it.kind == Decoration::Offset)
}
