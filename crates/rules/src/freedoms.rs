//! The liberties that a rule may take with floats.

use std::ops::{BitAnd, BitOr};

/// A set of assumptions about floats. A rule fires only where every instruction that it matches grants
/// all that the rule needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freedoms(pub u8);

impl Freedoms {
    /// The results are those of IEEE 754.
    pub const NONE: Freedoms = Freedoms(0);
    /// No operand or result is a NaN.
    pub const NO_NAN: Freedoms = Freedoms(1);
    /// No operand or result is infinite.
    pub const NO_INF: Freedoms = Freedoms(2);
    /// The sign of a zero does not matter.
    pub const NO_SIGNED_ZERO: Freedoms = Freedoms(4);
    /// The laws of real numbers hold, whatever they do to rounding.
    pub const REASSOCIATE: Freedoms = Freedoms(8);
    /// Operations may be fused, and so round less often.
    pub const CONTRACT: Freedoms = Freedoms(16);
    /// All of them.
    pub const ALL: Freedoms = Freedoms(31);

    /// Each name that a rule can use.
    pub(crate) const NAMES: [(&str, Freedoms); 6] = [
        ("nnan", Self::NO_NAN),
        ("ninf", Self::NO_INF),
        ("nsz", Self::NO_SIGNED_ZERO),
        ("reassoc", Self::REASSOCIATE),
        ("contract", Self::CONTRACT),
        ("fast", Self::ALL),
    ];

    /// Whether it has all of `other`.
    #[inline]
    pub fn contains(self, other: Freedoms) -> bool {
        self & other == other
    }

    /// Whether a result may be rounded differently.
    pub(crate) fn is_inexact(self) -> bool {
        self & (Self::REASSOCIATE | Self::CONTRACT) != Self::NONE
    }
}

impl BitOr for Freedoms {
    type Output = Freedoms;

    fn bitor(self, other: Freedoms) -> Freedoms {
        Freedoms(self.0 | other.0)
    }
}

impl BitAnd for Freedoms {
    type Output = Freedoms;

    fn bitand(self, other: Freedoms) -> Freedoms {
        Freedoms(self.0 & other.0)
    }
}
