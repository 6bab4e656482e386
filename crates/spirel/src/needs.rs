//! What a module needs.

use spirel_needs::{Declarations, Target};

use crate::{Error, Result, TargetEnv, parse};

/// What a module's contents need, whatever it declares, as `spirel needs` tells.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// The names of the fewest capabilities that will do.
    pub capabilities: Vec<String>,
    /// The names of the extensions.
    pub extensions: Vec<String>,
    /// The oldest SPIR-V that will do with those, as its major and minor version.
    pub version: (u8, u8),
}

impl Needs {
    /// Fails if `env` cannot give the module what it needs.
    pub fn of(words: &[u32], env: TargetEnv) -> Result<Needs> {
        let binary = parse(words)?;
        let target = Target { version: Some(binary.header().version), ..Target::new(env.0) };
        let found = spirel_needs::Needs::of(&binary)
            .map_err(Error::one)?
            .resolve(&target, &Declarations::of(&binary));
        if !found.violations.is_empty() {
            return Err(Error::all(found.violations));
        }
        let version = found.least_version();
        Ok(Needs {
            capabilities: found.capabilities.keys().map(ToString::to_string).collect(),
            extensions: found.extensions.keys().map(|extension| extension.name().into()).collect(),
            version: (version.major, version.minor),
        })
    }
}
