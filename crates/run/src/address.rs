//! How pointers and handles are encoded as integers.
//!
//! A pointer has a region number in its high bits and an offset in its low bits. The offset starts in the middle of
//! its range, so a pointer can stray to either side, and come back, and still name its region. Odd regions are the
//! job's resources in the order of their keys, so two modules store the same pointers. Even ones are variables.

use crate::job::{Comparison, Sampler, Wrap};

/// How pointers of one width are split.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addressing {
    /// In bits.
    pub width: u8,
    offset_bits: u8,
}

impl Addressing {
    pub const WIDE: Addressing = Addressing { width: 64, offset_bits: 32 };
    pub const NARROW: Addressing = Addressing { width: 32, offset_bits: 22 };
    /// The pointer that an out-of-bounds index gives. Like null, it lies in region 0, which is empty.
    pub const WILD: u64 = 1 << 20;

    pub fn resource_region(resource: usize) -> usize {
        2 * resource + 1
    }

    pub fn variable_region(variable: usize) -> usize {
        2 * variable + 2
    }

    /// The most bytes that a region can have.
    pub fn reach(self) -> u64 {
        1 << (self.offset_bits - 1)
    }

    /// The most regions that there can be.
    pub fn regions(self) -> u64 {
        1 << (self.width - self.offset_bits)
    }

    pub fn start_of(self, region: usize) -> u64 {
        ((region as u64) << self.offset_bits) + self.reach()
    }

    /// The region and the offset. An offset before the start is huge.
    #[inline]
    pub fn split(self, pointer: u64) -> (usize, u64) {
        let region = (pointer >> self.offset_bits) as usize;
        (region, pointer.wrapping_sub(self.start_of(region)))
    }

    #[inline]
    pub fn advance(self, pointer: u64, bytes: i64) -> u64 {
        let moved = pointer.wrapping_add_signed(bytes);
        if (moved ^ pointer) >> self.offset_bits == 0 { moved } else { Self::WILD }
    }
}

/// A handle has the region of its image in the low half, and its sampler spelt out in the high half.
pub(crate) fn sampler_handle(sampler: Sampler) -> u64 {
    let Sampler { linear, wrap, unnormalized, compare } = sampler;
    u64::from_le_bytes([0, 0, 0, 0, linear.into(), wrap as u8, unnormalized.into(), compare as u8])
}

/// The region of a handle's image, and its sampler.
pub(crate) fn split_handle(handle: u64) -> (usize, Sampler) {
    use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let [.., linear, wrap, unnormalized, compare] = handle.to_le_bytes().map(usize::from);
    let sampler = Sampler {
        linear: linear != 0,
        wrap: [Wrap::Repeat, Wrap::Mirror, Wrap::Edge, Wrap::Border][wrap % 4],
        unnormalized: unnormalized != 0,
        compare: [Less, LessOrEqual, Greater, GreaterOrEqual][compare % 4],
    };
    (handle as u32 as usize, sampler)
}
