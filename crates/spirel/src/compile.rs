//! From LLVM IR.

use spirel_core::Version;
use spirel_llvm::Options;
use spirel_opt::Level;

use crate::diagnostic::{Error, Result};
use crate::host::{Host, SharedHost};
use crate::needs::Preferences;
use crate::optimize::Watcher;
use crate::target::TargetEnv;

/// Compiles LLVM IR into OpenCL kernel modules, as `spirel compile` does.
///
/// ```
/// let ir = "target triple = \"spirv64\"\ndefine spir_kernel void @nothing() {\n  ret void\n}\n";
/// let words = spirel::Compiler::new().optimize(true).compile(ir.as_bytes())?;
/// assert!(spirel::Disassembler::new().disassemble(&words)?.contains("OpEntryPoint Kernel"));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    options: Options,
    host: SharedHost,
    prints_all: bool,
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

    /// Sets the version to write, as in `1.4`. The default is the newest that the environment takes, or else 1.4.
    pub fn spirv_version(mut self, version: &str) -> Result<Self> {
        let mut known = (0..=Version::LATEST.minor).map(|minor| Version::new(1, minor));
        let unknown = || Error::new("bad-argument", format!("the versions are 1.0 to {}", Version::LATEST));
        self.options.version = Some(known.find(|known| known.to_string() == version).ok_or_else(unknown)?);
        Ok(self)
    }

    /// Guides the choice of capabilities and extensions. By default no extension is allowed.
    #[must_use]
    pub fn preferences(mut self, preferences: Preferences) -> Self {
        self.options.allowed_extensions = preferences.allowed.unwrap_or_default();
        self.options.avoided_capabilities = preferences.avoided.unwrap_or_default();
        self
    }

    /// Lets `host` cancel the optimiser, and see what `print_all` shows.
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: SharedHost::new(host), ..self }
    }

    /// Shows the host the module after each stage.
    #[must_use]
    pub fn print_all(self, prints_all: bool) -> Self {
        Self { prints_all, ..self }
    }

    /// Compiles text or bitcode. The result is valid.
    pub fn compile(&self, input: &[u8]) -> Result<Vec<u32>> {
        Ok(spirel_llvm::compile(
            input,
            &self.options,
            &mut Watcher::start(&*self.host, false, self.prints_all)?,
        )?)
    }

    /// The same for the file called `name`, into which errors then point.
    pub fn compile_file(&self, name: &str, input: &[u8]) -> Result<Vec<u32>> {
        let text = || spirel_core::text::decode(input).unwrap_or_default();
        self.compile(input).map_err(|error| error.in_text(name, text().as_bytes()))
    }
}
