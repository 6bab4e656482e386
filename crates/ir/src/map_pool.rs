//! Typed maps from ids that reuse each other's memory.
//!
//! An [`IdMap`] is as large as the module, so a pass cannot afford to allocate one for each function. It takes a
//! [`PooledMap`] instead, which returns its buffer to the [`MapPool`] when it is dropped. Every value is packed into
//! one word, so that maps of all types share the same few buffers, and touch few pages.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::{Arena, Block, Id, IdMap};

/// A value that fits in one word.
pub trait Packed: Copy {
    /// The value as a word.
    fn pack(self) -> u32;

    /// The inverse of [`pack`](Self::pack).
    fn unpack(word: u32) -> Self;
}

macro_rules! packed {
    ($($ty:ty: $value:pat => $pack:expr, $word:pat => $unpack:expr;)*) => {$(
        impl Packed for $ty {
            #[inline]
            fn pack(self) -> u32 {
                let $value = self;
                $pack
            }

            #[inline]
            fn unpack($word: u32) -> Self {
                $unpack
            }
        }
    )*};
}

packed! {
    u32: word => word, word => word;
    Id: Id(word) => word, word => Id(word);
    Block: Block(word) => word, word => Block(word);
}

impl Packed for () {
    #[inline]
    fn pack(self) -> u32 {
        0
    }

    #[inline]
    fn unpack(_: u32) {}
}

/// The buffers that no [`PooledMap`] is using.
pub struct MapPool {
    free: RefCell<Vec<IdMap<u32>>>,
    node_count: usize,
}

impl MapPool {
    /// A pool of maps for the ids of `arena`.
    pub fn new(arena: &Arena) -> MapPool {
        MapPool { free: RefCell::default(), node_count: arena.node_count() }
    }

    /// An empty map. This allocates only if every buffer is in use.
    pub fn take<T: Packed>(&self) -> PooledMap<'_, T> {
        let mut words = self.free.borrow_mut().pop().unwrap_or_else(|| IdMap::for_nodes(self.node_count));
        words.clear();
        PooledMap { words, pool: self, values: PhantomData }
    }
}

/// A map from ids to `T`, whose buffer is borrowed from a [`MapPool`].
pub struct PooledMap<'a, T> {
    words: IdMap<u32>,
    pool: &'a MapPool,
    values: PhantomData<T>,
}

impl<T: Packed> PooledMap<'_, T> {
    /// Removes every entry, in constant time.
    pub fn clear(&mut self) {
        self.words.clear();
    }

    /// The entry for `id`.
    #[inline]
    pub fn get(&self, id: Id) -> Option<T> {
        self.words.get(id).map(T::unpack)
    }

    /// Whether `id` has an entry.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.words.contains(id)
    }

    /// Sets the entry for `id`.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) {
        self.words.insert(id, value.pack());
    }
}

impl<T> Drop for PooledMap<'_, T> {
    fn drop(&mut self) {
        self.pool.free.borrow_mut().push(std::mem::take(&mut self.words));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_buffer_starts_empty() {
        let pool = MapPool::new(&Arena::with_capacity(0, 0));
        let (mut blocks, mut ids) = (pool.take(), pool.take());
        blocks.insert(Id(1), Block(2));
        ids.insert(Id(1), Id(3));
        assert_eq!((blocks.get(Id(1)), ids.get(Id(1))), (Some(Block(2)), Some(Id(3))));
        drop((blocks, ids));
        assert_eq!(pool.take::<u32>().get(Id(1)), None);
        assert_eq!(pool.free.borrow().len(), 2);
    }
}
