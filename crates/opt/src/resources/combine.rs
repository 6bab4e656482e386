//! Turns an image, and the sampler at its binding, into one sampled image.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{Decoration, Dim, Op};
use spirel_core::{Diagnostic, Result, Version};
use spirel_ir::{Arena, Id, Operands};

use crate::edit::{self, ImageType, Users};
use crate::pass_context::PassContext;
use crate::passes::DescriptorBinding;
use crate::{dce, debug};

pub(crate) fn convert(pcx: &mut PassContext<'_>, bindings: &[DescriptorBinding]) -> Result<bool> {
    let slots: Vec<(u32, u32)> = bindings.iter().map(|slot| (slot.set, slot.binding)).collect();
    let users = Users::of(pcx.module);
    let mut chosen = super::descriptors(pcx.module);
    chosen
        .retain(|&variable| pcx.module.arena.binding_of(variable).is_some_and(|slot| slots.contains(&slot)));
    let element = |arena: &Arena, variable: Id| edit::without_arrays(arena, arena.pointee(variable));
    let (mut images, mut samplers, mut image_slots) = (Vec::new(), Vec::new(), Vec::new());
    for variable in chosen {
        let (arena, ty) = (&pcx.module.arena, element(&pcx.module.arena, variable));
        let ImageType { dim, is_storage, .. } = ImageType::of(arena, ty);
        let can_sample = !is_storage
            && dim != Dim::SubpassData
            && (dim != Dim::Buffer || pcx.module.header.version < Version::V1_6);
        image_slots.extend(
            matches!(arena.op(ty), Op::TypeImage | Op::TypeSampledImage).then(|| arena.binding_of(variable)),
        );
        match arena.op(ty) {
            Op::TypeSampler => samplers.push(variable),
            Op::TypeImage if !can_sample => {
                return Err(cannot_combine(pcx, variable, "it cannot be sampled"));
            }
            Op::TypeImage if is_only_loaded(arena, &users, variable) => images.push(variable),
            // An image may be read from a combined descriptor, so the module still suits the new layout.
            Op::TypeImage => pcx.warn(variable, "stays an image: it is not only loaded"),
            _ => {}
        }
    }
    if let Some(&sampler) =
        samplers.iter().find(|&&id| !image_slots.contains(&pcx.module.arena.binding_of(id)))
    {
        return Err(cannot_combine(pcx, sampler, "it is a sampler, and there is no image at its binding"));
    }
    let arena = &mut pcx.module.arena;
    for &variable in &images {
        let combined = sampled_image_type(arena, element(arena, variable));
        let ty = with_elements(arena, arena.pointee(variable), combined);
        edit::set_pointee(arena, variable, ty);
    }
    let slots: Vec<_> = images.iter().map(|&image| arena.binding_of(image)).collect();
    for sampler in samplers
        .extract_if(.., |sampler| !slots.contains(&pcx.module.arena.binding_of(*sampler)))
        .collect::<Vec<_>>()
    {
        pcx.warn(sampler, "stays a sampler: no image at its binding is converted");
    }
    if images.is_empty() {
        return Ok(false);
    }
    edit::retype_chains(pcx.module);
    rewrite_loads(pcx, &images);

    // A sampler that other images use stays, and reads the sampler of the combined descriptor.
    let is_of_sampler = |arena: &Arena, id: Id| {
        let pointer = if arena.op(id) == Op::Load { arena.arg(id, 0) } else { id };
        samplers.contains(&edit::flatten_chain(arena, pointer).0)
    };
    let mut used: FxHashSet<Id> = FxHashSet::default();
    let arena = &pcx.module.arena;
    for function in &pcx.module.functions {
        let code =
            function.insts().collect::<Vec<_>>().into_iter().rev().filter(|&id| arena.debug_op(id).is_none());
        for id in code {
            if used.contains(&id) || !is_of_sampler(arena, id) {
                used.extend(arena.args(id));
            }
        }
    }
    edit::rewrite_code(pcx.module, |code, id| used.contains(&id) || !is_of_sampler(code.arena, id));
    debug::remove_dangling(pcx.module);
    edit::edit_interfaces(pcx.module, |id| {
        if samplers.contains(&id) && !used.contains(&id) { vec![] } else { vec![id] }
    });
    dce::remove_unused(pcx, |_, id| samplers.contains(&id));
    Ok(true)
}

fn cannot_combine(pcx: &PassContext<'_>, variable: Id, reason: &str) -> Diagnostic {
    let message =
        format!("the variable {} cannot become a sampled image: {reason}", pcx.module.describe(variable));
    Diagnostic::new("cannot-combine", message)
}

fn is_only_loaded(arena: &Arena, users: &Users, variable: Id) -> bool {
    let mut pending = vec![variable];
    while let Some(pointer) = pending.pop() {
        for &user in users.get(pointer) {
            match arena.op(user) {
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => pending.push(user),
                Op::Load if arena.op(arena.ty(user)) == Op::TypeImage => {}
                _ => return false,
            }
        }
    }
    true
}

fn sampled_image_type(arena: &mut Arena, image: Id) -> Id {
    arena.unique_type(Op::TypeSampledImage, &[image.into()])
}

/// A type with the same dimensions as `ty`, if it is an array, and other elements.
pub(super) fn with_elements(arena: &mut Arena, ty: Id, element: Id) -> Id {
    let levels: Vec<Id> = std::iter::successors(Some(ty), |&ty| Some(arena.arg(ty, 0)))
        .take_while(|&ty| edit::is_array(arena, ty))
        .collect();
    levels.into_iter().rev().fold(element, |element, array| {
        let mut operands = Operands::from_slice(arena.operands(array));
        operands[0] = element.into();
        arena.unique_type(arena.op(array), &operands)
    })
}

fn rewrite_loads(pcx: &mut PassContext<'_>, images: &[Id]) {
    // The pointer to the sampled image from which each image is now taken.
    let mut pointers = FxHashMap::default();
    edit::rewrite_code(pcx.module, |code, id| {
        let (first, second) = (code.arena.arg(id, 0), code.arena.arg(id, 1));
        match (code.arena.op(id), pointers.get(&first)) {
            (Op::Load, _) if images.contains(&edit::flatten_chain(code.arena, first).0) => {
                let combined = code.load(first);
                code.arena.inherit(id, combined, &[Decoration::NonUniform, Decoration::RelaxedPrecision]);
                code.arena.rewrite(id, Op::Image, &[combined.into()]);
                pointers.insert(id, first);
            }
            (Op::SampledImage, Some(&pointer)) if code.arena.op(second) == Op::Load => {
                let (image, image_path) = edit::flatten_chain(code.arena, pointer);
                let (sampler, sampler_path) = edit::flatten_chain(code.arena, code.arena.arg(second, 0));
                let is_pair = code.arena.binding_of(image) == code.arena.binding_of(sampler)
                    && image_path == sampler_path;
                if is_pair && code.arena.ty(id) == code.arena.pointee(pointer) {
                    code.arena.rewrite(id, Op::Load, &[pointer.into()]);
                }
            }
            _ => {}
        }
        true
    });
}
