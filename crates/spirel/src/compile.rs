//! From LLVM IR.

use spirel_llvm::Options;
use spirel_opt::Level;

use crate::{Error, Result, TargetEnv};

/// Compiles LLVM IR into OpenCL kernel modules, as `spirel compile` does.
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    options: Options,
}

impl Compiler {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says what will consume the module, which decides its version.
    #[must_use]
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.options.target_env = Some(env.0);
        self
    }

    /// Runs `-O` on the result.
    #[must_use]
    pub fn optimize(mut self, enabled: bool) -> Self {
        self.options.level = enabled.then_some(Level::Speed);
        self
    }

    switches! {
        /// Lets [`optimize`](Self::optimize) reassociate and cancel the floats that the IR marks `fast`, at a cost in
        /// accuracy and range.
        fast_math,
    }

    /// Compiles text or bitcode. The result is valid.
    pub fn compile(&self, input: &[u8]) -> Result<Vec<u32>> {
        spirel_llvm::compile(input, &self.options, &mut ()).map_err(Error::one)
    }
}
