//! Finds the floats that are decorated `RelaxedPrecision`.

use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Id, Module};

use super::kinds;

/// Whether any float of the module is marked, or may be through a decoration group.
pub fn has_relaxed(module: &Module) -> bool {
    let arena = &module.arena;
    let is_applied = |&id: &Id| arena.op(id) == Op::GroupDecorate && is_relaxed(arena, arena.arg(id, 0));
    !marked(module).is_empty() || module.groups.iter().any(is_applied)
}

/// The relaxed instructions and variables that involve floats. The decorations on integers are left for the driver.
pub(super) fn marked(module: &Module) -> Vec<Id> {
    let arena = &module.arena;
    let functions = module.functions.iter().filter(|function| !function.blocks.is_empty());
    let local = functions.flat_map(|function| function.insts().chain([function.id]));
    let is_marked = |&id: &Id| {
        arena.ty(id).is_some()
            && is_relaxed(arena, id)
            && (holds_floats(arena, arena.ty(id)) || arena.args(id).any(|arg| kinds::is_wide(arena, arg)))
    };
    arena.globals().iter().copied().chain(local).filter(is_marked).collect()
}

pub(super) fn is_relaxed(arena: &Arena, id: Id) -> bool {
    arena.has_decoration(id, Decoration::RelaxedPrecision)
}

fn holds_floats(arena: &Arena, mut ty: Id) -> bool {
    if arena.op(ty) == Op::TypePointer {
        ty = arena.arg(ty, 1);
    }
    while matches!(arena.op(ty), Op::TypeArray | Op::TypeRuntimeArray | Op::TypeSampledImage | Op::TypeImage)
    {
        ty = arena.arg(ty, 0);
    }
    arena.op(arena.lane_type(ty)) == Op::TypeFloat
}
