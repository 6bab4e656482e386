//! The choices of the generators.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// A program reads the first words of its one buffer, and writes the rest.
pub const INPUTS: usize = 8;
pub const WORDS: usize = 32;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.0.next_u32() % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// Often a number at which something changes.
    pub fn word(&mut self) -> u64 {
        match self.below(8) {
            0 => self.below(9).into(),
            1 => !u64::from(self.below(3)),
            2 => (1u64 << self.below(64)) - u64::from(self.below(2)),
            _ => self.0.next_u64(),
        }
    }

    /// A width of `least` to `most` bits, which is often a native one or next to one.
    pub fn width(&mut self, least: u32, most: u32) -> u32 {
        let width = match self.below(3) {
            0 => self.pick(&[8, 16, 32, 32, 64, 64, 128]),
            1 => self.pick(&[1, 1, 2, 7, 9, 24, 31, 33, 48, 63, 65, 96, 127, 129, 192, 256]),
            _ => 1 + self.below(most),
        };
        width.clamp(least, most)
    }
}
