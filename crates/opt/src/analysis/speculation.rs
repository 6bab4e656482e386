//! Which instructions may be executed speculatively.

use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Id};

use super::alias;
use crate::info::{ModuleInfo, TypeFlags};

/// Whether `id` is cheap, and safe to execute on paths that did not execute it before.
pub(crate) fn may_speculate(arena: &Arena, info: &ModuleInfo, id: Id) -> bool {
    let is_cooperative = |id: Id| info.type_flags(arena, arena.ty(id)).intersects(TypeFlags::COOPERATIVE);
    match arena.op(id) {
        Op::Load => alias::is_always_readable(arena, info, id),
        _ => {
            arena.effect(id).may_speculate()
                && !may_not_wrap(arena, id)
                && !is_cooperative(id)
                && !arena.args(id).any(is_cooperative)
        }
    }
}

/// Whether overflow in `id` is undefined behaviour.
pub(crate) fn may_not_wrap(arena: &Arena, id: Id) -> bool {
    arena
        .decorations(id)
        .any(|(decoration, _)| matches!(decoration, Decoration::NoSignedWrap | Decoration::NoUnsignedWrap))
}
