//! The tasks of the simplifier, for the passes that ask for only some of them.

use bitflags::bitflags;

bitflags! {
    /// A set of tasks. Redundant phis are removed whatever the set.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Tasks: u8 {
        /// Fold constants, and simplify composites.
        const FOLD = 1;
        /// Apply rules, and form selects and whole vectors.
        const REWRITE = 1 << 1;
        /// Join access chains.
        const CHAINS = 1 << 2;
        /// Global value numbering.
        const GVN = 1 << 3;
        /// Forward stores to loads, and remove dead stores.
        const MEMORY = 1 << 4;
        /// Loop-invariant code motion, and hoisting for GVN.
        const LICM = 1 << 5;
        /// Fold branches.
        const BRANCHES = 1 << 6;
        /// Every task above, as in `-O`.
        const ALL = (1 << 7) - 1;
        /// Restricts GVN to one block.
        const IN_BLOCK = 1 << 7;
    }
}
