//! Linking.

use spirel_link::{Input, Options};

use crate::{Error, Result, Validator, parse};

/// Links modules into one, as `spirel link` does.
#[derive(Clone, Debug, Default)]
pub struct Linker {
    options: Options,
    validator: Validator,
}

impl Linker {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the rules that the inputs and the result must keep, and so the limit on ids.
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
        /// Casts the pointers of a call whose import and definition disagree on what they point to.
        allow_pointer_mismatch,
        /// Takes inputs of different versions, and writes the highest.
        use_highest_version,
    }

    /// Links `modules`, each of which comes with the name that errors call it.
    pub fn link(&self, modules: &[(&str, &[u32])]) -> Result<Vec<u32>> {
        let mut binaries = Vec::new();
        for (name, words) in modules {
            // Vulkan forbids linkage, so an environment's rules can hold only for the result.
            let rules =
                spirel_val::Options { target_env: Default::default(), ..self.validator.options.clone() };
            spirel_val::validate(words, &rules)
                .map_err(|errors| Error::within("invalid-input", name, &errors))?;
            binaries.push(parse(words)?);
        }
        let inputs: Vec<_> =
            modules.iter().zip(&binaries).map(|((name, _), binary)| Input { name, binary }).collect();
        let words = spirel_link::link(&inputs, &self.options).map_err(Error::all)?;
        spirel_val::validate(&words, &self.validator.options)
            .map_err(|errors| Error::within("invalid-result", "the linked module", &errors))?;
        Ok(words)
    }
}
