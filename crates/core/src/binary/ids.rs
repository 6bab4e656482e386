//! A table keyed by ids that come from untrusted input.

use rustc_hash::FxHashMap;

const ABSENT: u32 = u32::MAX;

/// Maps ids to numbers below `u32::MAX`.
///
/// Real modules number their ids densely, and get a plain array. Ids beyond what the input's size
/// justifies go to a hash table, so memory stays proportional to the input.
#[derive(Clone, Debug)]
pub struct IdTable {
    dense: Vec<u32>,
    sparse: FxHashMap<u32, u32>,
}

impl IdTable {
    /// An empty table for a module that claims `bound` and is `words` long.
    pub fn new(bound: u32, words: usize) -> Self {
        Self {
            dense: vec![ABSENT; (bound as usize).min(words.saturating_mul(4))],
            sparse: FxHashMap::default(),
        }
    }

    /// The number stored for `id`.
    #[inline]
    pub fn get(&self, id: u32) -> Option<u32> {
        match self.dense.get(id as usize) {
            Some(&value) => (value != ABSENT).then_some(value),
            None => self.get_sparse(id),
        }
    }

    /// Kept out of line, so that the dense look-up is small enough to inline everywhere.
    #[cold]
    fn get_sparse(&self, id: u32) -> Option<u32> {
        self.sparse.get(&id).copied()
    }

    /// Stores `value` unless `id` has a number already, and gives the number that it has now.
    #[inline]
    pub fn insert_new(&mut self, id: u32, value: u32) -> u32 {
        let slot = match self.dense.get_mut(id as usize) {
            Some(slot) => slot,
            None => self.sparse.entry(id).or_insert(ABSENT),
        };
        if *slot == ABSENT {
            *slot = value;
        }
        *slot
    }
}
