//! Fixes the types that disagree once a pointer has taken another's place.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, Module};

use crate::edit;
use crate::pass_context::PassContext;

/// The most extractions with which one value is rebuilt.
const MAX_CONVERTED: usize = 1 << 20;

/// Derived pointers get the class and type of their base, and images the type of their variable. A value that is
/// loaded or stored as a type with another layout is rebuilt piece by piece.
pub(crate) fn fix(pcx: &mut PassContext<'_>) -> Result<bool> {
    let mut changed = edit::retype_chains(pcx.module);
    edit::rewrite_code(pcx.module, |code, id| {
        let (pointer, stored) = (code.arena.arg(id, 0), code.arena.arg(id, 1));
        let pointee = code.arena.pointee(pointer);
        match code.arena.op(id) {
            Op::Load if needs_conversion(code.arena, pointee, code.arena.ty(id)) => {
                let load = code.arena.duplicate(id);
                code.arena.set_ty(load, pointee);
                code.body.push(load);
                code.convert(load, code.arena.ty(id));
                code.adopt_last();
            }
            Op::Store if needs_conversion(code.arena, code.arena.ty(stored), pointee) => {
                code.arena.operands_mut(id)[1] = code.convert(stored, pointee).into();
            }
            _ => return true,
        }
        changed = true;
        true
    });
    Ok(changed | retype_images(pcx.module))
}

fn needs_conversion(arena: &Arena, from: Id, to: Id) -> bool {
    from != to && arena.op(from) != Op::TypeImage && edit::is_convertible(arena, from, to, MAX_CONVERTED)
}

/// DXC gives a variable the format of `[[vk::image_format]]`, and the values that are loaded from it a guessed one.
fn retype_images(module: &mut Module) -> bool {
    let (arena, mut changed) = (&mut module.arena, false);
    for id in module.functions.iter().flat_map(|function| function.insts()) {
        let (old, first) = (arena.ty(id), arena.arg(id, 0));
        if !matches!(arena.op(old), Op::TypeImage | Op::TypeSampledImage) {
            continue;
        }
        let new = match arena.op(id) {
            Op::Load => arena.pointee(first),
            Op::CopyObject => arena.ty(first),
            Op::Image => arena.arg(arena.ty(first), 0),
            Op::SampledImage if !is_combinable(arena, arena.ty(first), arena.arg(old, 0)) => {
                arena.unique_type(Op::TypeSampledImage, &[arena.ty(first).into()])
            }
            _ => continue,
        };
        if new != old && arena.op(new) == arena.op(old) {
            arena.set_ty(id, new);
            changed = true;
        }
    }
    changed
}

/// An image may be combined into a sampled image of a type that differs from its own only in `Depth`.
fn is_combinable(arena: &Arena, image: Id, combined: Id) -> bool {
    const DEPTH: usize = 2;
    let mut pairs = arena.operands(image).iter().zip(arena.operands(combined)).enumerate();
    arena.op(image) != Op::TypeImage || pairs.all(|(position, (a, b))| a == b || position == DEPTH)
}
