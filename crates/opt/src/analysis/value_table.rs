//! Global value numbering (GVN): finds an earlier instruction that computes the same value.
//!
//! The hash table holds one leader for each expression. If the leader does not dominate a new instruction, the sweep
//! has left the leader's subtree of the dominator tree. The new instruction then becomes the leader, unless the old one
//! can be hoisted.
//!
//! The table is kept from one sweep of a function to the next, so that only edited instructions are entered again. An
//! entry may therefore name an instruction that is dead, or that has changed since. Each look-up compares the operands as
//! they are now, and the sweep accepts only a leader that it has passed.

use hashbrown::HashTable;
use spirel_core::effects::commutes;
use spirel_core::grammar::Op;
use spirel_core::scalar::ScalarType;
use spirel_ir::{Arena, Function, Id};

use crate::info::ModuleInfo;

#[derive(Default)]
pub(crate) struct ValueTable {
    /// Each instruction with the hash that it had when it was entered.
    table: HashTable<(Id, u32)>,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl ValueTable {
    pub fn for_function(function: &Function) -> ValueTable {
        let size: usize = function.blocks.iter().map(|block| block.body.len()).sum();
        ValueTable { table: HashTable::with_capacity(size * 2 / 3) }
    }

    /// The leader's slot for the expression of `id`, whose operands must be refreshed. A new slot holds `id`.
    #[inline(always)]
    pub fn slot(&mut self, arena: &Arena, info: &ModuleInfo, id: Id) -> &mut Id {
        let (op, ty, operands) = (arena.op(id), arena.ty(id), arena.operands(id));
        let swapped = match *operands {
            [a, b] if may_swap(arena, info, op, ty) => Some([b, a]),
            _ => None,
        };
        let hash = match *operands {
            [a, b] => {
                let pair = if swapped.is_some() && b.bits() < a.bits() { [b, a] } else { [a, b] };
                Arena::hash_of(op, ty, &pair)
            }
            _ => Arena::hash_of(op, ty, operands),
        } as u32;
        let is_equal = |&(other, other_hash): &(Id, u32)| {
            (other_hash, arena.op(other), arena.ty(other)) == (hash, op, ty)
                && (arena.operands(other) == operands
                    || swapped.is_some_and(|swapped| arena.operands(other) == swapped))
                && arena.same_decorations(other, id)
        };
        &mut self
            .table
            .entry(spread(hash), is_equal, |entry| spread(entry.1))
            .or_insert((id, hash))
            .into_mut()
            .0
    }
}

/// Whether the operands commute. In float code that must keep every bit they do not: their order decides which NaN
/// propagates, and may decide which product a driver fuses.
#[inline]
fn may_swap(arena: &Arena, info: &ModuleInfo, op: Op, ty: Id) -> bool {
    let is_float = || arena.shape(ty).is_none_or(|shape| matches!(shape.scalar, ScalarType::Float(_)));
    commutes(op) && !(info.floats.has_code_as_written() && is_float())
}
