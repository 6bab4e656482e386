//! Linking.

use spirel_link::{Devices, Input, Options};

use crate::diagnostic::{Error, Result};
use crate::source::{Source, TextFile};
use crate::validate::Validator;
use crate::words::parse;

/// Links modules into one, as `spirel link` does.
///
/// ```
/// let kernel = "OpCapability Kernel\nOpCapability Addresses\nOpCapability Linkage\nOpMemoryModel Physical64 OpenCL";
/// let words = spirel::Assembler::new().assemble(kernel)?;
/// let library = spirel::Linker::new().create_library(true).link(&[("a", &words), ("b", &words)])?;
/// spirel::Validator::new().validate(&library)?;
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Linker {
    options: Options,
    validator: Validator,
    skips_validation: bool,
}

impl Linker {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the rules that the inputs and the result must keep, and so the limit on ids. Its environment limits the
    /// version of the inputs, and its other rules hold for a result that keeps no exports or imports.
    #[must_use]
    pub fn validator(mut self, validator: Validator) -> Self {
        self.options.max_id_bound = validator.options.limits.id_bound;
        Self { validator, ..self }
    }

    switches! {
        /// Keeps the exports.
        create_library,
        /// Keeps the imports that nothing defines.
        allow_partial_linkage,
        /// Casts the pointers of a call whose import and definition disagree on what they point to. In kernels that
        /// is always done.
        allow_pointer_mismatch,
        /// Takes inputs of different versions, and writes the highest.
        use_highest_version,
    }

    /// Validates neither the inputs nor the result.
    #[must_use]
    pub fn skip_validation(self, skips_validation: bool) -> Self {
        Self { skips_validation, ..self }
    }

    /// Makes a multi-target module, by `SPV_INTEL_function_variants`.
    #[must_use]
    pub fn targets(mut self, targets: Targets) -> Self {
        self.options.devices = Some(targets.0);
        self
    }

    /// Links `modules`, each of which comes with the name that errors call it.
    pub fn link(&self, modules: &[(&str, &[u32])]) -> Result<Vec<u32>> {
        let source = |&(name, words): &(&str, &[u32])| Source::from_words(name, words.into());
        self.link_sources(&modules.iter().map(source).collect::<Vec<_>>()).map_err(Error::naming_modules)
    }

    /// The same for files, into which errors then point.
    pub fn link_sources(&self, sources: &[Source]) -> Result<Vec<u32>> {
        let env = self.validator.options.target_env;
        let validate = |words: &[u32], target_env| match self.skips_validation {
            true => Ok(()),
            false => spirel_val::validate(
                words,
                &spirel_val::Options { target_env, ..self.validator.options.clone() },
            ),
        };
        let modules: Vec<_> = sources.iter().map(Source::words).collect::<Result<_>>()?;
        let check = |words| {
            validate(words, Default::default()).map_err(Error::invalid)?;
            let binary = parse(words)?;
            env.check_version(binary.header().version)?;
            Ok(binary)
        };
        let binaries: Vec<_> = sources
            .iter()
            .zip(&modules)
            .map(|(source, words)| check(words).map_err(|error| source.locate(error)))
            .collect::<Result<_>>()?;
        let inputs: Vec<_> = sources
            .iter()
            .zip(&binaries)
            .map(|(source, binary)| Input { name: source.name(), binary })
            .collect();
        let words = spirel_link::link(&inputs, &self.options).map_err(Error::all)?;
        match validate(&words, self.options.result_env(env)) {
            Ok(()) => Ok(words),
            Err(errors) => {
                Err(Error::invalid_result("invalid-result", "the linked module", "<linked>", &words, errors))
            }
        }
    }
}

/// The devices for which each input of a multi-target module is meant.
#[derive(Clone, Debug, Default)]
pub struct Targets(Devices);

impl Targets {
    /// No targets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a table in CSV, with the columns `module,target,features`.
    pub fn read_targets(mut self, table: &TextFile) -> Result<Self> {
        table.parse(|text| self.0.read_targets(text))?;
        Ok(self)
    }

    /// Adds a table in CSV, with the columns `module,category,family,op,architecture`.
    pub fn read_architectures(mut self, table: &TextFile) -> Result<Self> {
        table.parse(|text| self.0.read_architectures(text))?;
        Ok(self)
    }

    /// Chooses each input only on a device that has its capabilities.
    #[must_use]
    pub fn by_capabilities(mut self, enabled: bool) -> Self {
        self.0.by_capabilities = enabled;
        self
    }
}
