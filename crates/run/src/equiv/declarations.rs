//! Compares what two entry points declare, where that changes a dispatch or a draw and no job can show it.

use std::mem::{Discriminant, discriminant};

use spirel_core::grammar::{Decoration, ImageFormat};

use crate::module::{Declaration, Force};
use crate::types::{ImageType, Kind, Scalar};
use crate::{Interface, Key, Port, Resource, Role, Stage};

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
        let start = first.resources.partition_point(|old| old.key < new.key);
        let mut aliases = first.resources[start..].iter().take_while(|old| old.key == new.key);
        let Some(old) = aliases.next() else {
            return (new.has_default() && new.is_used || is_captured(new))
                .then(|| format!("only the second has {}", new.key));
        };
        let is_varying = matches!(
            new.key,
            Key::Input(port) | Key::Output(port) if matches!(port, Port::Location { .. } | Port::Patch { .. })
        );
        let is_free = may_repack && is_varying && !is_captured(old) && !is_captured(new);
        let mismatch = |old: &Resource| {
            in_types(interfaces, [old, new])
                .or_else(|| in_qualifiers(interfaces, [old, new]).filter(|_| !is_free))
        };
        // There is no telling which of several variables at one binding has become which, so any may match.
        mismatch(old).filter(|_| aliases.all(|alias| mismatch(alias).is_some()))
    })
}

/// A type that must suit what the host binds. Jobs are made for the first module, and would hide a change.
fn in_types([first, second]: [&Interface; 2], [old, new]: [&Resource; 2]) -> Option<String> {
    let what = match (old.key, old.role, new.role, first.stage) {
        (Key::Buffer(_), before, after, _) if before != after => "kind of descriptor",
        (Key::Image(_), Role::Image { ty: before, .. }, Role::Image { ty: after, .. }, _) => {
            // Vulkan ignores `depth`, and an image that states no format takes any.
            let format = if after.format == ImageFormat::Unknown { after.format } else { before.format };
            let allowed = ImageType { depth: after.depth, format, ..before };
            (after != allowed).then_some("type of image")?
        }
        (Key::Input(Port::Location { .. }), .., Stage::Vertex)
        | (Key::Output(Port::Location { .. }), .., Stage::Fragment) => {
            (numeric_type(first, old)? != numeric_type(second, new)?).then_some("numeric type")?
        }
        _ => return None,
    };
    Some(format!("{} has another {what} in the second", old.label()))
}

/// Whether its scalars are floats, signed or unsigned, which is what a format must match.
fn numeric_type(interface: &Interface, resource: &Resource) -> Option<Discriminant<Scalar>> {
    let mut ty = resource.ty;
    while let Kind::Array(elements) = interface.types[ty].kind {
        ty = elements.ty;
    }
    interface.types.scalar(ty).as_ref().map(discriminant)
}

fn in_qualifiers([first, second]: [&Interface; 2], [old, new]: [&Resource; 2]) -> Option<String> {
    let has_operands = second.has_vulkan_memory_model && !first.has_vulkan_memory_model;
    let is_kept = |it: &&Declaration<Decoration>| {
        !(has_operands && matches!(it.kind, Decoration::Coherent | Decoration::Volatile))
    };
    old.qualifiers.iter().find_map(|(offset, before)| {
        let (_, after) = new.qualifiers.iter().find(|member| member.0 == *offset)?;
        let before: Vec<_> = before.iter().filter(is_kept).cloned().collect();
        let (which, decoration) = unmatched([&before, after])?;
        Some(format!("only the {which} has the decoration {decoration} on {}", old.label()))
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
