//! Specialisation at run time.

use std::fmt;

use crate::diagnostic::{Result, Warning};
use crate::optimize::{Optimized, Optimizer};
use crate::words::parse;

/// A module that is loaded once, and gives a variant for each choice of its specialisation constants.
///
/// ```
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// let specializer = spirel::Specializer::new(&words, &spirel::Optimizer::new().flag("-O")?)?;
/// let variant = specializer.variant(&[(specializer.spec_ids()[0], 2_f32.to_bits().into())])?;
/// spirel::Validator::new().validate(&variant)?;
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone)]
pub struct Specializer {
    loaded: spirel_opt::Specializer,
    warnings: Vec<Warning>,
}

impl Specializer {
    /// Runs `optimizer` on the module, and keeps its settings. With `-O` there, the work that all variants share
    /// is done once.
    pub fn new(words: &[u32], optimizer: &Optimizer) -> Result<Specializer> {
        let Optimized { words, warnings, .. } = optimizer.optimize(words)?;
        let loaded = spirel_opt::Specializer::new(&parse(&words)?, &optimizer.settings())?;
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
        Ok(self.loaded.variant(values)?)
    }
}

impl fmt::Debug for Specializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Specializer").field("spec_ids", &self.spec_ids()).finish_non_exhaustive()
    }
}
