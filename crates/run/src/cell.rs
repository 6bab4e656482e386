//! The interpreter's scalar: its bits, and a bound on how far another valid execution could be from them.

use spirel_core::scalar::number::decode_float;

/// How far a scalar may be from the result of exact arithmetic. A wider bound compares as greater.
///
/// It is the bits of an `f32`, so that one `max` joins the bounds of several operands. An undefined value has the
/// sign bit set. The next eight bits then say which of its bytes are undefined, and the rest where it came from.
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
    pub const UNDEFINED: ErrorBound = ErrorBound(u32::MAX << Self::ORIGIN_BITS);
    const ORIGIN_BITS: u32 = 23;

    /// Whether any part of the value is undefined.
    #[inline(always)]
    pub fn is_undefined(self) -> bool {
        self > ErrorBound::UNSURE
    }

    /// An undefined value that comes from the instruction at this word of the module.
    pub(crate) fn undefined_from(offset: u32) -> ErrorBound {
        ErrorBound(Self::UNDEFINED.0 | if offset >> Self::ORIGIN_BITS == 0 { offset } else { 0 })
    }

    /// The word at which the instruction that made an undefined value starts, if that is known.
    pub(crate) fn origin(self) -> Option<u32> {
        Some(self.0 & !Self::UNDEFINED.0).filter(|&offset| self.is_undefined() && offset != 0)
    }

    /// The same without an origin, which means nothing outside one module.
    pub(crate) fn anonymous(self) -> ErrorBound {
        if self.is_undefined() { ErrorBound::UNDEFINED } else { self }
    }

    /// A bit for each byte of the value that is not exact.
    pub(crate) fn inexact_bytes(self) -> u8 {
        match self {
            ErrorBound::EXACT => 0,
            _ if self.is_undefined() => (self.0 >> Self::ORIGIN_BITS) as u8,
            _ => u8::MAX,
        }
    }

    /// This undefined value's bound, for a scalar of `size` bytes in which only those in `mask` are undefined.
    pub(crate) fn in_bytes(self, mask: u8, size: usize) -> ErrorBound {
        let all = u8::MAX >> (8 - size);
        match mask & all {
            0 => ErrorBound::EXACT,
            mask if mask == all => self.of_bits(),
            mask => ErrorBound(self.of_bits().0 ^ u32::from(!mask) << Self::ORIGIN_BITS),
        }
    }

    /// Whether some bytes are undefined and the rest exact, as in an integer that carries a structure's padding.
    #[inline(always)]
    pub(crate) fn is_partial(self) -> bool {
        self.is_undefined() && self < ErrorBound::UNDEFINED
    }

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
        match self {
            ErrorBound::EXACT => self,
            _ if self.is_undefined() => ErrorBound(self.0 | Self::UNDEFINED.0),
            _ => ErrorBound::UNSURE,
        }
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
            let error_bound = error_bound.get(offset..offset + N).map_or(ErrorBound::EXACT, |bounds| {
                let worst = bounds.iter().copied().max().unwrap_or_default();
                if worst.is_undefined() { gather_undefined(worst, bounds) } else { worst }
            });
            Cell { bits: u64::from_le_bytes(word), error_bound }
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
        if size == 4 {
            put(4)
        } else {
            put(size)
        }
        if self.error_bound.is_partial() {
            scatter_undefined(self.error_bound, &mut error_bound[offset..offset + size]);
        }
    }
}

#[cold]
fn gather_undefined(worst: ErrorBound, bytes: &[ErrorBound]) -> ErrorBound {
    let mask = bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | u8::from(byte != ErrorBound::EXACT));
    worst.in_bytes(mask, bytes.len())
}

#[cold]
fn scatter_undefined(partial: ErrorBound, bytes: &mut [ErrorBound]) {
    for (at, byte) in bytes.iter_mut().enumerate() {
        *byte = partial.in_bytes(partial.inexact_bytes() >> at, 1);
    }
}
