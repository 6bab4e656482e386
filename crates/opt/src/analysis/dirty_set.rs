//! Remembers the instructions that folding and the built-in rules have found nothing in.
//!
//! A function is swept again after any change, and most of it is then as it was. What those two make of an instruction
//! depends only on the expression that it is the root of. So each instruction has a hash of that expression, and no
//! pass has to say what it changed. A collision would only miss a simplification.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use spirel_ir::{Arena, Id, IdMap};

const IS_CLEAN: u32 = 1;

/// The hash of each instruction, as of its last visit.
pub(crate) struct DirtySet(IdMap<u32>);

impl DirtySet {
    pub fn new(arena: &Arena) -> DirtySet {
        DirtySet(IdMap::for_arena(arena))
    }

    /// Renews the hash of `id`, whose operands must be fresh and have had theirs renewed. Says whether it is settled.
    #[inline]
    pub fn rehash(&mut self, arena: &Arena, id: Id) -> bool {
        let mut hasher = FxHasher::default();
        hasher.write_u16(arena.op(id).0);
        for &operand in arena.operands(id) {
            let below = operand.id().and_then(|arg| self.0.get(arg)).unwrap_or(0) | IS_CLEAN;
            hasher.write_u64(u64::from(below) << 32 | u64::from(operand.bits()));
        }
        let hash = hasher.finish() as u32 & !IS_CLEAN;
        let is_clean = self.0.get(id) == Some(hash | IS_CLEAN);
        if !is_clean {
            self.0.insert(id, hash);
        }
        is_clean
    }

    /// Says that nothing can be made of `id`, as it was when it was last renewed.
    #[inline]
    pub fn mark_clean(&mut self, id: Id) {
        self.0.insert(id, self.0.get(id).unwrap_or(0) | IS_CLEAN);
    }
}
