//! Tracks which instructions are *clean*: folding and the built-in rules have already found nothing to do on them.
//!
//! A function is swept again after any change, when most of it is as it was. The result of folding and of the rules
//! depends only on the expression tree below an instruction. So each instruction stores a hash of that tree, and no
//! pass has to report what it changed. A collision would only miss a simplification.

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

    /// Recomputes the hash of `id`, and returns whether `id` is still clean. Its operands must be refreshed and
    /// rehashed.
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

    /// Marks `id` as clean, in the form that it had when it was last hashed.
    #[inline]
    pub fn mark_clean(&mut self, id: Id) {
        self.0.insert(id, self.0.get(id).unwrap_or(0) | IS_CLEAN);
    }
}
