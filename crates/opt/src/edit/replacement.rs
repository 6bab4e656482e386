//! Replaces all uses of a value without losing its `NonUniform` decoration.

use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Block, Function, Id};

/// Replaces all uses of `old` by `new`, and returns whether `old` can be removed.
///
/// It cannot if only `old` is decorated `NonUniform`. It then becomes a copy of `new`, which keeps the decoration.
#[inline]
#[must_use]
pub(crate) fn replace(arena: &mut Arena, old: Id, new: Id) -> bool {
    let non_uniform = |id| arena.has_decoration(id, Decoration::NonUniform);
    let stays = non_uniform(old) && !non_uniform(new) && !arena.is_constant(new);
    if stays {
        arena.rewrite(old, Op::CopyObject, &[new.into()]);
    } else {
        arena.replace_all_uses(old, new);
    }
    !stays
}

/// Replaces each phi of `block` for which `value_of` gives a value, and returns how many it replaced.
pub(crate) fn replace_phis(
    arena: &mut Arena,
    function: &mut Function,
    block: Block,
    mut value_of: impl FnMut(&mut Arena, Id) -> Option<Id>,
) -> usize {
    let data = &mut function[block];
    let before = data.phis.len();
    data.phis.retain(|&phi| {
        let Some(value) = value_of(arena, phi) else { return true };
        if !replace(arena, phi, value) {
            data.body.insert(0, phi);
        }
        false
    });
    before - data.phis.len()
}
