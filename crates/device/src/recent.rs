//! A cache of what a driver compiled, since compiling takes far longer than most jobs do.

/// Comparing two modules runs them alternately.
const CAPACITY: usize = 2;

/// A least-recently-used cache.
pub(crate) struct Recent<K, V>(Vec<(K, V)>);

impl<K: PartialEq, V> Recent<K, V> {
    pub fn new() -> Self {
        Recent(Vec::new())
    }

    pub fn get<E>(&mut self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<&mut V, E> {
        let entry = match self.0.iter().position(|(known, _)| *known == key) {
            Some(at) => self.0.remove(at),
            None => (key, make()?),
        };
        self.0.truncate(CAPACITY - 1);
        self.0.insert(0, entry);
        Ok(&mut self.0[0].1)
    }
}
