//! The interpreter's scalar: its bits, and a bound on how far another valid execution could be from them.

use spirel_core::scalar::number::decode_float;

/// How far a scalar may be from the result of exact arithmetic. A wider bound compares as greater.
///
/// It is the bits of an `f32`, so that one `max` joins the bounds of several operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ErrorBound(u32);

impl ErrorBound {
    /// Every execution gives these bits.
    pub const EXACT: ErrorBound = ErrorBound(0);
    /// A zero that may have either sign.
    pub const EITHER_ZERO: ErrorBound = ErrorBound(1);
    /// A defined value that rounding, a NaN or a race could make into any other.
    pub const UNSURE: ErrorBound = ErrorBound(f32::INFINITY.to_bits());
    /// An undefined value.
    pub const UNDEFINED: ErrorBound = ErrorBound(u32::MAX);

    /// The bound of a float that is within `distance` of the exact result.
    pub fn within(distance: f64) -> ErrorBound {
        match distance {
            0.0 => ErrorBound::EXACT,
            _ if distance < f32::MAX.into() => ErrorBound((distance as f32).to_bits() + 2),
            _ => ErrorBound::UNSURE,
        }
    }

    /// The distance, which is infinite if the value is unsure or undefined.
    pub fn distance(self) -> f64 {
        if self <= ErrorBound::EITHER_ZERO {
            0.0
        } else {
            f32::from_bits(self.min(ErrorBound::UNSURE).0).into()
        }
    }

    /// The bound of a result that depends on the exact bits of a value with this bound.
    pub fn of_bits(self) -> ErrorBound {
        if self == ErrorBound::EXACT { self } else { self.max(ErrorBound::UNSURE) }
    }
}

/// One scalar of one invocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// Its bits, zero-extended. True is 1.
    pub bits: u64,
    /// How far the value may be from the exact result.
    pub error_bound: ErrorBound,
}

impl Cell {
    /// An undefined value.
    pub const UNDEFINED: Cell = Cell { bits: 0, error_bound: ErrorBound::UNDEFINED };

    /// A value that every valid execution gives.
    pub fn exact(bits: u64) -> Cell {
        Cell { bits, error_bound: ErrorBound::EXACT }
    }

    /// Its value as a float of `width` bits.
    pub fn float(self, width: u8) -> f64 {
        decode_float(self.bits, width)
    }

    /// The scalar of `size` bytes at `offset`. Empty `error_bound` stands for exact bytes.
    #[inline(always)]
    pub(crate) fn read(bytes: &[u8], error_bound: &[ErrorBound], offset: usize, size: usize) -> Cell {
        #[inline(always)]
        fn sized<const N: usize>(bytes: &[u8], error_bound: &[ErrorBound], offset: usize) -> Cell {
            let mut word = [0; 8];
            word[..N].copy_from_slice(&bytes[offset..offset + N]);
            let error_bound = error_bound.get(offset..offset + N).and_then(|bytes| bytes.iter().max());
            Cell { bits: u64::from_le_bytes(word), error_bound: error_bound.copied().unwrap_or_default() }
        }
        match size {
            4 => sized::<4>(bytes, error_bound, offset),
            8 => sized::<8>(bytes, error_bound, offset),
            2 => sized::<2>(bytes, error_bound, offset),
            _ => sized::<1>(bytes, error_bound, offset),
        }
    }

    /// The reverse of [`Cell::read`].
    #[inline(always)]
    pub(crate) fn write(
        self,
        bytes: &mut [u8],
        error_bound: &mut Vec<ErrorBound>,
        offset: usize,
        size: usize,
    ) {
        if error_bound.is_empty() && self.error_bound != ErrorBound::EXACT {
            error_bound.resize(bytes.len(), ErrorBound::EXACT);
        }
        let mut put = |size: usize| {
            bytes[offset..offset + size].copy_from_slice(&self.bits.to_le_bytes()[..size]);
            if let Some(error_bound) = error_bound.get_mut(offset..offset + size) {
                error_bound.fill(self.error_bound);
            }
        };
        // A constant length becomes one move.
        if size == 4 { put(4) } else { put(size) }
    }
}
