//! The things that a sweep does, for the flags that ask for only some of them.

/// A set of tasks. Phis that have only one value go in any sweep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tasks(u8);

impl Tasks {
    /// Fold constants, and simplify composites.
    pub const FOLD: Tasks = Tasks(1);
    /// Apply rules, and form selects and whole vectors.
    pub const REWRITE: Tasks = Tasks(2);
    /// Join access chains.
    pub const CHAINS: Tasks = Tasks(4);
    /// Merge equal values.
    pub const NUMBER: Tasks = Tasks(8);
    /// Forward loads, and remove stores.
    pub const MEMORY: Tasks = Tasks(16);
    /// Move instructions up.
    pub const HOIST: Tasks = Tasks(32);
    /// Fold branches.
    pub const BRANCHES: Tasks = Tasks(64);
    pub const ALL: Tasks = Tasks(127);
    /// A restriction: merge equal values only within a block.
    pub const IN_BLOCK: Tasks = Tasks(128);

    #[inline]
    pub fn has(self, tasks: Tasks) -> bool {
        self.0 & tasks.0 != 0
    }
}

impl std::ops::BitOr for Tasks {
    type Output = Tasks;

    fn bitor(self, other: Tasks) -> Tasks {
        Tasks(self.0 | other.0)
    }
}
