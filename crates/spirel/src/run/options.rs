//! The choices that running and comparing share.

use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_run::Setup;

use crate::diagnostic::Result;
use crate::validate::Validator;

/// What is executed, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// The name of the entry point.
    pub entry: Option<String>,
    /// Specialisation constants, each as its name or id and the text of its value.
    pub constants: Vec<(String, String)>,
    /// How many invocations a subgroup has. The default is 32, and a comparison then tries others too.
    pub subgroup_size: Option<u32>,
    /// Validates no module, and gives a device even a job with undefined behaviour.
    pub skip_validation: bool,
    /// The largest id bound that a module may have.
    pub max_id_bound: u32,
}

impl Default for RunOptions {
    fn default() -> RunOptions {
        RunOptions {
            entry: None,
            constants: Vec::new(),
            subgroup_size: None,
            skip_validation: false,
            max_id_bound: DEFAULT_MAX_ID_BOUND,
        }
    }
}

impl RunOptions {
    /// The interpreter gives a meaning to what HLSL front ends leave for legalisation, and drivers do not.
    pub(super) fn validate(&self, words: &[u32], is_for_device: bool) -> Result<()> {
        let validator =
            Validator::new().max_id_bound(self.max_id_bound).before_hlsl_legalization(!is_for_device);
        if self.skip_validation { Ok(()) } else { validator.validate(words) }
    }

    /// These options, laid over what a job file chose.
    pub(super) fn setup(
        &self,
        binary: &Binary<'_>,
        mut setup: Setup,
        constants: impl Iterator<Item = (String, String)>,
    ) -> spirel_core::Result<Setup> {
        if self.entry.is_some() {
            (setup.entry, setup.stage) = (self.entry.clone(), None);
        }
        setup.with_constants(binary, constants.chain(self.constants.iter().cloned()))
    }
}
