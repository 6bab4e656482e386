//! Removes the declarations that one pass has left unused, for a pass that must remove nothing else.

use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Id, IdMap, Module};

/// Removes those of `candidates`, and of their parts, that nothing uses.
pub(crate) fn remove_if_unused(module: &mut Module, candidates: &[Id]) {
    let (mut doubtful, mut used) = (IdMap::default(), IdMap::default());
    candidates.iter().for_each(|&id| doubtful.insert(id, ()));
    let arena = &module.arena;
    let uses = |id: Id| {
        let others = arena.annotations(id).chain(arena.debug_loc_data(arena.debug_loc(id)));
        arena.args(id).chain([arena.ty(id)]).chain(others.flat_map(|other| arena.args(other)))
    };
    let code = module
        .functions
        .iter()
        .flat_map(|function| function.insts().chain([function.id]).chain(function.trailer.iter().copied()));
    // Only debug information and forward pointers may name what comes after them.
    let early = arena
        .globals()
        .iter()
        .filter(|&&id| arena.effect(id) == Effect::Debug || arena.op(id) == Op::TypeForwardPointer);
    let outside = module.preamble.iter().chain(&module.groups).chain(early).copied();
    code.chain(outside).flat_map(uses).for_each(|id| used.insert(id, ()));
    for &id in arena.globals().iter().rev() {
        let stays = used.contains(id)
            || !doubtful.contains(id)
            || arena.is_pinned(id)
            || arena.effect(id) == Effect::Allocates
            || arena.decorations(id).next().is_some();
        if stays {
            used.insert(id, ());
        }
        uses(id).for_each(|part| if stays { used.insert(part, ()) } else { doubtful.insert(part, ()) });
    }
    module.arena.edit_globals(|_, globals| globals.retain(|&id| used.contains(id)));
}
