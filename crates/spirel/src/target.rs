//! Target environments.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::{Error, Result};

/// What will consume a module. It is parsed from a name such as `vulkan1.3`, `opencl2.2` or `spv1.5`. The default
/// is the newest SPIR-V, with no rules of an API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TargetEnv(pub(crate) spirel_core::TargetEnv);

impl TargetEnv {
    /// The name of every environment.
    pub fn names() -> impl Iterator<Item = &'static str> {
        spirel_core::TargetEnv::ALL.iter().map(|env| env.name)
    }
}

/// Gives the argument of `Pass::Retarget`.
impl From<TargetEnv> for spirel_core::TargetEnv {
    fn from(env: TargetEnv) -> Self {
        env.0
    }
}

impl FromStr for TargetEnv {
    type Err = Error;

    fn from_str(name: &str) -> Result<TargetEnv> {
        Ok(TargetEnv(name.parse()?))
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
