//! One scalar, with what is known of how far another valid execution could be from it.

use spirel_core::scalar::number::decode_float;

/// How far a scalar may be from the result of exact arithmetic. More doubt compares as greater.
///
/// It is the bits of an `f32`, so that one `max` joins the slack of several operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slack(u32);

impl Slack {
    /// Every execution gives these bits.
    pub const EXACT: Slack = Slack(0);
    /// A zero that may have either sign.
    pub const EITHER_ZERO: Slack = Slack(1);
    /// A defined value that rounding, a NaN or a race could make into any other.
    pub const UNSURE: Slack = Slack(f32::INFINITY.to_bits());
    /// An undefined value.
    pub const UNDEFINED: Slack = Slack(u32::MAX);

    /// The slack of a float that is within `distance` of the truth.
    pub fn within(distance: f64) -> Slack {
        match distance {
            0.0 => Slack::EXACT,
            _ if distance < f32::MAX.into() => Slack((distance as f32).to_bits() + 2),
            _ => Slack::UNSURE,
        }
    }

    /// The distance, which is infinite if the value is unsure or undefined.
    pub fn distance(self) -> f64 {
        if self <= Slack::EITHER_ZERO { 0.0 } else { f32::from_bits(self.min(Slack::UNSURE).0).into() }
    }

    /// The slack of what depends on the very bits of a value that has this slack.
    pub fn of_bits(self) -> Slack {
        if self == Slack::EXACT { self } else { self.max(Slack::UNSURE) }
    }
}

/// One scalar of one invocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// Its bits, zero-extended. True is 1.
    pub bits: u64,
    /// How far they can be trusted.
    pub slack: Slack,
}

impl Cell {
    /// An undefined value.
    pub const UNDEFINED: Cell = Cell { bits: 0, slack: Slack::UNDEFINED };

    /// A value that is beyond doubt.
    pub fn exact(bits: u64) -> Cell {
        Cell { bits, slack: Slack::EXACT }
    }

    /// Its value as a float of `width` bits.
    pub fn float(self, width: u8) -> f64 {
        decode_float(self.bits, width)
    }

    /// The scalar of `size` bytes at `offset`. Empty `slack` stands for exact bytes.
    #[inline(always)]
    pub(crate) fn read(bytes: &[u8], slack: &[Slack], offset: usize, size: usize) -> Cell {
        #[inline(always)]
        fn sized<const N: usize>(bytes: &[u8], slack: &[Slack], offset: usize) -> Cell {
            let mut word = [0; 8];
            word[..N].copy_from_slice(&bytes[offset..offset + N]);
            let slack = slack.get(offset..offset + N).and_then(|bytes| bytes.iter().max());
            Cell { bits: u64::from_le_bytes(word), slack: slack.copied().unwrap_or_default() }
        }
        match size {
            4 => sized::<4>(bytes, slack, offset),
            8 => sized::<8>(bytes, slack, offset),
            2 => sized::<2>(bytes, slack, offset),
            _ => sized::<1>(bytes, slack, offset),
        }
    }

    /// The reverse of [`Cell::read`].
    #[inline(always)]
    pub(crate) fn write(self, bytes: &mut [u8], slack: &mut Vec<Slack>, offset: usize, size: usize) {
        if slack.is_empty() && self.slack != Slack::EXACT {
            slack.resize(bytes.len(), Slack::EXACT);
        }
        let mut put = |size: usize| {
            bytes[offset..offset + size].copy_from_slice(&self.bits.to_le_bytes()[..size]);
            if let Some(slack) = slack.get_mut(offset..offset + size) {
                slack.fill(self.slack);
            }
        };
        // A constant length becomes one move.
        if size == 4 { put(4) } else { put(size) }
    }
}
