//! Whether it pays to hoist an instruction. The work that this saves must be worth the register that the value then holds.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Id};

use super::cost::{SLOW, cost};
use super::uniformity::is_uniform;

/// Across how many blocks a value that differs between invocations may be kept for a second user.
const MAX_DISTANCE: u32 = 8;

/// Whether to hoist `id` out of a loop, through all of which it then holds a register.
pub(crate) fn pays_out_of_loop(arena: &Arena, id: Id) -> bool {
    is_move(arena, id) || !is_condition(arena, id) && cost(arena, id) >= SLOW
}

/// Whether to hoist `id` to the block `target`, so that the later block `user` can share it.
pub(crate) fn pays_to_share(arena: &Arena, id: Id, target: Block, user: Block) -> bool {
    is_move(arena, id)
        || !is_condition(arena, id) && (user.0 - target.0 <= MAX_DISTANCE || is_uniform(arena, id))
}

/// A driver places these by itself, so hoisting them only saves bytes, and lets their users follow.
fn is_move(arena: &Arena, id: Id) -> bool {
    arena.op(id) == Op::Load || cost(arena, id) == 0
}

/// A comparison beside its branch sets the flags that the branch reads. Anywhere else it must be saved and restored.
fn is_condition(arena: &Arena, id: Id) -> bool {
    arena.op(arena.lane_type(arena.ty(id))) == Op::TypeBool
}
