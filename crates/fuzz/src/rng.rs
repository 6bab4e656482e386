//! Random choices, which only the proposing of steps makes.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

use crate::transformations::Donor;

pub(crate) struct Rng<'a> {
    random: Xoshiro256PlusPlus,
    /// The functions that may be donated.
    pub donations: &'a [Donor],
}

impl<'a> Rng<'a> {
    pub fn new(seed: u64, donations: &'a [Donor]) -> Self {
        Rng { random: Xoshiro256PlusPlus::seed_from_u64(seed), donations }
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

    /// All of `items`, from a random one on and round to the one before it.
    pub fn round<'b, T: Copy>(&mut self, items: &'b [T]) -> impl Iterator<Item = T> + use<'b, T> {
        let (early, late) = items.split_at(self.below(items.len()));
        late.iter().chain(early).copied()
    }
}
