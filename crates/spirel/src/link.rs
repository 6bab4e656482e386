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
        /// Casts the pointers of a call whose import and definition disagree on what they point to.
        allow_pointer_mismatch,
        /// Takes inputs of different versions, and writes the highest.
        use_highest_version,
    }

    /// Links `modules`, each of which comes with the name that errors call it.
    pub fn link(&self, modules: &[(&str, &[u32])]) -> Result<Vec<u32>> {
        let env = self.validator.options.target_env;
        let validate = |words: &[u32], target_env| {
            spirel_val::validate(words, &spirel_val::Options { target_env, ..self.validator.options.clone() })
        };
        let mut binaries = Vec::new();
        for (name, words) in modules {
            let refuse = |errors: Vec<_>| Error::all(errors).about(name);
            validate(words, Default::default()).map_err(refuse)?;
            let binary = parse(words)?;
            env.check_version(binary.header().version).map_err(|error| refuse(vec![error]))?;
            binaries.push(binary);
        }
        let inputs: Vec<_> =
            modules.iter().zip(&binaries).map(|((name, _), binary)| Input { name, binary }).collect();
        let words = spirel_link::link(&inputs, &self.options).map_err(Error::all)?;
        validate(&words, self.options.result_env(env))
            .map_err(|errors| Error::within("invalid-result", "the linked module", &errors))?;
        Ok(words)
    }
}
