//! From LLVM IR.

use spirel_core::Version;
use spirel_core::text::one_line;
use spirel_llvm::Options;
use spirel_opt::Level;

use crate::diagnostic::{Error, Result};
use crate::host::{Host, SharedHost};
use crate::needs::Preferences;
use crate::optimize::Watcher;
use crate::target::TargetEnv;

/// What a file holds, as far as its start tells. It may still be malformed.
///
/// ```
/// use spirel::InputKind;
///
/// assert_eq!(InputKind::of(b"; a comment\n%pair = type { i32, i32 }"), InputKind::LlvmText);
/// assert_eq!(InputKind::of(b"%void = OpTypeVoid"), InputKind::SpirvText);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InputKind {
    /// A binary module, in either byte order.
    SpirvBinary,
    /// Assembly or a hex stream. It is also what is none of the others, so that a [`Source`](crate::Source) says what is wrong.
    SpirvText,
    /// LLVM bitcode, for a [`Compiler`].
    LlvmBitcode,
    /// LLVM IR as text, for a [`Compiler`].
    LlvmText,
}

impl InputKind {
    /// Looks at the contents of a file.
    pub fn of(bytes: &[u8]) -> InputKind {
        match bytes {
            _ if spirel_core::binary::has_magic(bytes) => Self::SpirvBinary,
            _ if spirel_llvm::is_bitcode(bytes) => Self::LlvmBitcode,
            _ if spirel_llvm::is_text(bytes) => Self::LlvmText,
            _ => Self::SpirvText,
        }
    }

    /// The name in lower case, such as `llvm-text`.
    pub fn name(self) -> &'static str {
        match self {
            Self::SpirvBinary => "spirv-binary",
            Self::SpirvText => "spirv-text",
            Self::LlvmBitcode => "llvm-bitcode",
            Self::LlvmText => "llvm-text",
        }
    }
}

/// Compiles LLVM IR into OpenCL kernels or Vulkan compute shaders, as `spirel compile` does.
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
    linking: spirel_link::Options,
}

impl Compiler {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says what will consume the module, which decides its version. For Vulkan, each kernel becomes a compute shader.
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

    /// Runs `-Os` on the result, in place of `-O`.
    #[must_use]
    pub fn optimize_for_size(mut self) -> Self {
        self.options.level = Some(Level::Size);
        self
    }

    /// Compiles for `triple`, such as `spirv64`, whatever target the input was made for. Its data layout must suit.
    #[must_use]
    pub fn triple(mut self, triple: &str) -> Self {
        self.options.triple = Some(triple.into());
        self
    }

    /// Makes the function `name` a kernel, for a front end that has no calling convention for those.
    #[must_use]
    pub fn kernel(mut self, name: &str) -> Self {
        self.options.kernels.push(name.into());
        self
    }

    /// Allows or forbids fusing multiplications with additions in every kernel, whatever the IR says.
    #[must_use]
    pub fn contraction(mut self, is_allowed: bool) -> Self {
        self.options.contraction = Some(is_allowed);
        self
    }

    /// Imports the unknown intrinsics whose names start with `prefix`, such as `llvm.genx.`, instead of refusing them.
    #[must_use]
    pub fn import_intrinsics(mut self, prefix: &str) -> Self {
        self.options.imported_intrinsics.push(prefix.into());
        self
    }

    /// Has [`compile_files`](Self::compile_files) keep the exports.
    #[must_use]
    pub fn create_library(mut self, enabled: bool) -> Self {
        self.linking.create_library = enabled;
        self
    }

    /// Has [`compile_files`](Self::compile_files) keep the imports that nothing defines.
    #[must_use]
    pub fn allow_partial_linkage(mut self, enabled: bool) -> Self {
        self.linking.allow_partial_linkage = enabled;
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

    /// Writes the default version, or `version` if that is older.
    pub fn max_spirv_version(self, version: &str) -> Result<Self> {
        let mut compiler = self.spirv_version(version)?;
        compiler.options.version = compiler.options.version.min(Some(spirel_llvm::DEFAULT_VERSION));
        Ok(compiler)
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

    /// Compiles files, each with its name, and links them into one program. The optimiser sees the whole of it. A name
    /// that is given to [`kernel`](Self::kernel) need be in only one of them.
    pub fn compile_files(&self, files: &[(&str, &[u8])]) -> Result<Vec<u32>> {
        let mut unseen = self.options.kernels.clone();
        let mut modules = Vec::new();
        for &(name, input) in files {
            let defined = spirel_llvm::defined_functions(input, &self.options.kernels);
            unseen.retain(|kernel| !defined.contains(kernel));
            let options = Options { is_part: true, kernels: defined, ..self.options.clone() };
            modules.push(Self { options, ..self.clone() }.compile_file(name, input)?);
        }
        if let Some(kernel) = unseen.first() {
            return Err(Error::new(
                "no-kernel",
                format!("no input defines a function `{}`", one_line(kernel)),
            ));
        }
        let named: Vec<_> =
            files.iter().zip(&modules).map(|(&(name, _), words)| (name, &words[..])).collect();
        let mut watcher = Watcher::start(&*self.host, false, self.prints_all)?;
        spirel_llvm::link(&named, &self.options, &self.linking, &mut watcher).map_err(Error::all)
    }
}
