//! Dense tables keyed by [`Id`].

use crate::{Arena, Id};

/// A dense map from ids, for a pass's working data.
///
/// Entries are stamped with a generation, so that one map serves every function of a module at a cost
/// that follows the function's size, not the module's. The stamp is short, so that a map of flags stays small.
#[derive(Clone)]
pub struct IdMap<T> {
    entries: Vec<(u16, T)>,
    generation: u16,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        IdMap { entries: Vec::new(), generation: 1 }
    }
}

impl<T: Copy + Default> IdMap<T> {
    /// An empty map with capacity for twice the ids of `arena`. Capacity that is never touched costs nothing, while
    /// each reallocation touches new pages.
    pub fn for_arena(arena: &Arena) -> Self {
        Self::for_nodes(arena.node_count())
    }

    pub(crate) fn for_nodes(count: usize) -> Self {
        IdMap { entries: Vec::with_capacity(2 * count), ..IdMap::default() }
    }

    /// Removes every entry, in constant time unless the generations have run out.
    pub fn clear(&mut self) {
        self.generation = self.generation.checked_add(1).unwrap_or_else(|| {
            self.entries.clear();
            1
        });
    }

    /// The entry for `id`.
    #[inline]
    pub fn get(&self, id: Id) -> Option<T> {
        self.entries.get(id.index()).filter(|entry| entry.0 == self.generation).map(|entry| entry.1)
    }

    /// Whether `id` has an entry.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.get(id).is_some()
    }

    /// Sets the entry for `id`.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) {
        self.update(id, |_| value);
    }

    /// Sets the entry for `id` from the one that it had.
    #[inline]
    pub fn update(&mut self, id: Id, new: impl FnOnce(Option<T>) -> T) {
        let generation = self.generation;
        let entry = match self.entries.get_mut(id.index()) {
            Some(entry) => entry,
            None => self.grow(id),
        };
        *entry = (generation, new((entry.0 == generation).then_some(entry.1)));
    }

    /// Makes room for `id`, and returns its entry.
    #[cold]
    fn grow(&mut self, id: Id) -> &mut (u16, T) {
        let len = (id.index() + 1).next_multiple_of(512);
        let room = Some(self.entries.capacity()).filter(|&room| room > id.index());
        self.entries.resize(room.map_or(len, |room| len.min(room)), (0, T::default()));
        &mut self.entries[id.index()]
    }
}

/// A set of ids, for a pass over a whole module.
pub struct IdSet(Vec<bool>);

impl IdSet {
    /// An empty set of the ids that `arena` has now. No later id can be inserted.
    pub fn for_arena(arena: &Arena) -> IdSet {
        IdSet(vec![false; arena.node_count()])
    }

    /// Whether `id` is in the set.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.0.get(id.index()) == Some(&true)
    }

    /// Adds `id`.
    #[inline]
    pub fn insert(&mut self, id: Id) {
        self.0[id.index()] = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_entry_comes_back_when_the_generations_run_out() {
        let mut map = IdMap::default();
        map.insert(Id(1), true);
        for _ in 0..=u16::MAX {
            map.clear();
            assert_eq!(map.get(Id(1)), None);
        }
    }
}
