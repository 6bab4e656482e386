//! The liberties that a rule may take with floats.

use std::ops::{BitAnd, BitOr};

/// A set of assumptions about floats. A rule fires only where every instruction that it matches grants
/// all that the rule needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FastMathFlags(pub u8);

impl FastMathFlags {
    /// The results are those of IEEE 754.
    pub const NONE: FastMathFlags = FastMathFlags(0);
    /// No operand or result is a NaN.
    pub const NO_NAN: FastMathFlags = FastMathFlags(1);
    /// No operand or result is infinite.
    pub const NO_INF: FastMathFlags = FastMathFlags(2);
    /// The sign of a zero does not matter.
    pub const NO_SIGNED_ZERO: FastMathFlags = FastMathFlags(4);
    /// The laws of real numbers hold, whatever they do to rounding.
    pub const REASSOCIATE: FastMathFlags = FastMathFlags(8);
    /// Operations may be fused, and so round less often.
    pub const CONTRACT: FastMathFlags = FastMathFlags(16);
    /// A result may be any that Vulkan's precision allows the matched instructions.
    pub const APPROXIMATE: FastMathFlags = FastMathFlags(32);
    /// Those that let a result be rounded differently.
    pub const ROUNDING: FastMathFlags =
        FastMathFlags(Self::REASSOCIATE.0 | Self::CONTRACT.0 | Self::APPROXIMATE.0);
    /// Those that may cost a finite result its accuracy or its range.
    pub const LOSSY: FastMathFlags = FastMathFlags(Self::REASSOCIATE.0 | Self::CONTRACT.0);
    /// All of them.
    pub const ALL: FastMathFlags = FastMathFlags(63);

    /// Each name that a rule can use.
    pub(crate) const NAMES: [(&str, FastMathFlags); 7] = [
        ("nnan", Self::NO_NAN),
        ("ninf", Self::NO_INF),
        ("nsz", Self::NO_SIGNED_ZERO),
        ("approx", Self::APPROXIMATE),
        ("reassoc", Self::REASSOCIATE),
        ("contract", Self::CONTRACT),
        ("fast", Self::ALL),
    ];

    /// Whether it has all of `other`.
    #[inline]
    pub fn contains(self, other: FastMathFlags) -> bool {
        self & other == other
    }

    /// Whether it has any of `other`.
    #[inline]
    pub fn intersects(self, other: FastMathFlags) -> bool {
        self & other != Self::NONE
    }
}

impl BitOr for FastMathFlags {
    type Output = FastMathFlags;

    fn bitor(self, other: FastMathFlags) -> FastMathFlags {
        FastMathFlags(self.0 | other.0)
    }
}

impl BitAnd for FastMathFlags {
    type Output = FastMathFlags;

    fn bitand(self, other: FastMathFlags) -> FastMathFlags {
        FastMathFlags(self.0 & other.0)
    }
}
