//! Counts uses on demand, for the rules that fire only on a value with one use.

use std::cell::{Cell, RefCell};

use spirel_core::effects::Effect;
use spirel_ir::{Arena, Function, Id, IdMap};

/// Whether each value has more than one use. The uses are counted on the first query, and the counts then go stale.
pub(crate) struct UseCounts {
    /// Whether the uses have been counted, and which values have several.
    counts: RefCell<(bool, IdMap<bool>)>,
    questions: Cell<usize>,
}

impl UseCounts {
    pub fn new(arena: &Arena) -> UseCounts {
        UseCounts { counts: RefCell::new((false, IdMap::for_arena(arena))), questions: Cell::new(0) }
    }

    pub fn invalidate(&mut self) {
        self.counts.get_mut().0 = false;
    }

    /// Records that `id` has gained the users of an equal value.
    #[inline]
    pub fn share(&mut self, id: Id) {
        if let (true, shared) = self.counts.get_mut() {
            shared.insert(id, true);
        }
    }

    /// How many queries there have been.
    pub fn questions(&self) -> usize {
        self.questions.get()
    }

    pub fn is_shared(&self, arena: &Arena, function: &Function, id: Id) -> bool {
        self.questions.set(self.questions.get() + 1);
        let (is_counted, shared) = &mut *self.counts.borrow_mut();
        if !std::mem::replace(is_counted, true) {
            shared.clear();
            for user in function.insts().filter(|&user| arena.effect(user) != Effect::Debug) {
                for arg in arena.args(user) {
                    shared.update(arg, |earlier| earlier.is_some());
                }
            }
        }
        shared.get(id) == Some(true)
    }
}
