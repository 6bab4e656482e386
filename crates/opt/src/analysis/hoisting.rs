//! Whether it pays to hoist an instruction. The work that this saves must be worth the register that the value then holds.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Id};

use super::cost::{SLOW, cost};
use crate::passes::Level;

/// Across how many blocks a value may be kept for a second user.
const MAX_DISTANCE: u32 = 6;

/// Whether to hoist `id` out of a loop, through all of which it then holds a register.
pub(crate) fn pays_out_of_loop(arena: &Arena, id: Id) -> bool {
    let cost = cost(arena, id);
    cost == 0 || cost >= SLOW && !is_condition(arena, id)
}

/// Whether to hoist `id` to the block `target`, so that the later block `user` can share it. That always saves bytes,
/// and what costs nothing holds no register of its own.
pub(crate) fn pays_to_share(arena: &Arena, level: Level, id: Id, target: Block, user: Block) -> bool {
    level == Level::Size
        || user.0 - target.0 <= MAX_DISTANCE && !is_condition(arena, id)
        || cost(arena, id) == 0
}

/// A comparison beside its branch sets the flags that the branch reads. Anywhere else it must be saved and restored.
fn is_condition(arena: &Arena, id: Id) -> bool {
    arena.op(arena.lane_type(arena.ty(id))) == Op::TypeBool && arena.op(id) != Op::Load
}
