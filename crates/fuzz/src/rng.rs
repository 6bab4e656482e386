//! The random number generator. Steps use it only when they are proposed, and never when they are applied.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

pub(crate) struct Rng {
    random: Xoshiro256PlusPlus,
}

impl Rng {
    pub fn new(seed: u64) -> Self {
        Rng { random: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    /// A number below `end`, or 0 if that is 0.
    pub fn below(&mut self, end: usize) -> usize {
        (self.random.next_u64() % end.max(1) as u64) as usize
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below((high - low + 1) as usize) as u32
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn small(&mut self) -> i8 {
        self.below(12) as i8 - 3
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).cloned()
    }

    /// All of `items`, rotated to start at a random one.
    pub fn rotation<'b, T: Copy>(&mut self, items: &'b [T]) -> impl Iterator<Item = T> + use<'b, T> {
        let (early, late) = items.split_at(self.below(items.len()));
        late.iter().chain(early).copied()
    }
}
