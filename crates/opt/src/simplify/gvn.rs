//! Value numbering: finds an earlier instruction that computes the same.
//!
//! The table holds one instruction for each computation. When that one does not dominate a new one, the
//! sweep has left its part of the dominator tree, so unless it can be moved up, the new one takes its place.

use hashbrown::HashTable;
use spirel_core::effects::commutes;
use spirel_core::grammar::Op;
use spirel_core::scalar::ScalarType;
use spirel_ir::{Arena, Function, Id};

use crate::info::ModuleInfo;

#[derive(Default)]
pub(super) struct Gvn {
    /// Each instruction with its hash, since a phi's operands can change after it is entered.
    table: HashTable<(Id, u32)>,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Gvn {
    pub fn for_function(function: &Function) -> Gvn {
        let size: usize = function.blocks.iter().map(|block| block.body.len()).sum();
        Gvn { table: HashTable::with_capacity(size * 2 / 3) }
    }

    /// The slot for what `id` computes, whose operands must be fresh. It holds `id` if that is the first.
    #[inline]
    pub fn slot(&mut self, arena: &Arena, info: &ModuleInfo, id: Id) -> &mut Id {
        let (op, ty, operands) = (arena.op(id), arena.ty(id), arena.operands(id));
        let swapped = match *operands {
            [a, b] if may_swap(arena, info, op, ty) => Some([b, a]),
            _ => None,
        };
        let lesser = swapped
            .as_ref()
            .filter(|swapped| swapped[0].id() < swapped[1].id())
            .map_or(operands, |swapped| swapped);
        let hash = Arena::hash_of(op, ty, lesser) as u32;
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

/// Which of two NaNs comes out of a float operation depends on their order, and so may which product a driver fuses.
#[inline]
fn may_swap(arena: &Arena, info: &ModuleInfo, op: Op, ty: Id) -> bool {
    let is_float = || arena.shape(ty).is_none_or(|shape| matches!(shape.scalar, ScalarType::Float(_)));
    commutes(op) && !(info.floats.has_code_as_written() && is_float())
}
