//! The choices that running and comparing share.

use std::str::FromStr;

use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_run::job::file::JobFile;
use spirel_run::{GivenConstant, Setup};

use crate::diagnostic::{Error, Result};
use crate::validate::Validator;

/// How many invocations a subgroup has: a power of two up to 64, or whatever a device has.
///
/// ```
/// let mut options = spirel::RunOptions::default();
/// options.subgroup_size = Some(spirel::SubgroupSize::new(8)?);
/// assert!(spirel::SubgroupSize::new(3).is_err());
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubgroupSize(pub(super) u32);

impl SubgroupSize {
    /// Fails unless the interpreter has subgroups of that size.
    pub fn new(size: u32) -> Result<SubgroupSize> {
        spirel_run::check_subgroup_size(size, 1).map_err(|problem| Error::new("bad-argument", problem))?;
        Ok(SubgroupSize(size))
    }

    /// The number.
    pub fn get(self) -> u32 {
        self.0
    }
}

impl FromStr for SubgroupSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<SubgroupSize> {
        let size =
            text.parse().map_err(|_| Error::new("bad-argument", "the subgroup size is a number, such as 32"));
        SubgroupSize::new(size?)
    }
}

/// What is executed, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// The name of the entry point.
    pub entry: Option<String>,
    /// Specialisation constants, each as its name or id and the text of its value.
    pub constants: Vec<(String, String)>,
    /// How many invocations a subgroup has. The default is 32, and a comparison then tries others too.
    pub subgroup_size: Option<SubgroupSize>,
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
        file: Option<&JobFile>,
    ) -> spirel_core::Result<Setup> {
        if self.entry.is_some() {
            (setup.entry, setup.stage) = (self.entry.clone(), None);
        }
        let own = self.constants.iter().cloned().map(|(name, value)| GivenConstant {
            name,
            value,
            saturates: false,
        });
        setup.with_constants(binary, file.into_iter().flat_map(JobFile::constants).chain(own))
    }
}
