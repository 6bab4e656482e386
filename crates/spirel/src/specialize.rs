//! Specialisation at run time.

use std::fmt;

use crate::{Error, Optimized, Optimizer, Result, Warning, parse};

/// A module that is loaded once, and gives a variant for each choice of its specialisation constants.
#[derive(Clone)]
pub struct Specializer {
    loaded: spirel_opt::Specializer,
    warnings: Vec<Warning>,
}

impl Specializer {
    /// Runs `optimizer` on the module, and keeps its settings. With `-O` there, the work that all variants share
    /// is done once.
    pub fn new(words: &[u32], optimizer: &Optimizer) -> Result<Specializer> {
        let Optimized { words, warnings } = optimizer.optimize(words)?;
        let options = spirel_opt::Options { passes: Vec::new(), ..optimizer.options.clone() };
        let loaded = spirel_opt::Specializer::new(&parse(&words)?, &options).map_err(Error::one)?;
        Ok(Specializer { loaded, warnings })
    }

    /// What the optimiser had to say of the module.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The `SpecId` of each constant that can be set, in ascending order.
    pub fn spec_ids(&self) -> Vec<u32> {
        self.loaded.spec_ids()
    }

    /// The module with these constants frozen, and without what that makes dead. For speed it is not validated.
    ///
    /// Each value is a `SpecId` and its bits, and a Boolean is true unless they are 0. As in Vulkan, an id that the
    /// module lacks has no effect.
    pub fn variant(&self, values: &[(u32, u64)]) -> Result<Vec<u32>> {
        self.loaded.variant(values).map_err(Error::one)
    }
}

impl fmt::Debug for Specializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Specializer").field("spec_ids", &self.spec_ids()).finish_non_exhaustive()
    }
}
