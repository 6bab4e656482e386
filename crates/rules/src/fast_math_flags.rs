//! The liberties that a rule may take with floats.

use bitflags::bitflags;

/// A set of assumptions about floats. A rule fires only where every instruction that it matches grants
/// all that the rule needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FastMathFlags(u8);

// Declared outside the macro, so that `Debug` prints the bits, as `RuleSet::to_rust` needs.
bitflags! {
    impl FastMathFlags: u8 {
        /// No operand or result is a NaN.
        const NO_NAN = 1;
        /// No operand or result is infinite.
        const NO_INF = 2;
        /// The sign of a zero does not matter.
        const NO_SIGNED_ZERO = 4;
        /// The laws of real numbers hold, whatever they do to rounding.
        const REASSOCIATE = 8;
        /// Operations may be fused, and so round less often.
        const CONTRACT = 16;
        /// A result may be any that Vulkan's precision allows the matched instructions.
        const APPROXIMATE = 32;
        /// Those that let a result be rounded differently.
        const ROUNDING = Self::REASSOCIATE.bits() | Self::CONTRACT.bits() | Self::APPROXIMATE.bits();
        /// Those that may cost a finite result its accuracy or its range.
        const LOSSY = Self::REASSOCIATE.bits() | Self::CONTRACT.bits();
    }
}

impl FastMathFlags {
    /// Each name that a rule can use.
    pub(crate) const NAMES: [(&str, FastMathFlags); 7] = [
        ("nnan", Self::NO_NAN),
        ("ninf", Self::NO_INF),
        ("nsz", Self::NO_SIGNED_ZERO),
        ("approx", Self::APPROXIMATE),
        ("reassoc", Self::REASSOCIATE),
        ("contract", Self::CONTRACT),
        ("fast", Self::all()),
    ];
}
