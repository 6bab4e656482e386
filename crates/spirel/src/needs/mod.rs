//! What a module needs.

#[cfg(feature = "reports")]
mod report;

use spirel_needs::{CapabilitySet, Declarations, ExtensionSet, Target, parse_capability, parse_extensions};

#[cfg(feature = "reports")]
pub use self::report::{ModuleRequirements, Profile, Requirements};
use crate::diagnostic::{Error, Result};
use crate::target::TargetEnv;
use crate::words::parse;

/// What a module's contents need, whatever it declares, as `spirel needs` tells.
///
/// ```
/// let words = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// assert_eq!(spirel::Needs::of(&words, "vulkan1.2".parse()?)?.capabilities, ["Shader"]);
/// # Ok::<(), spirel::Error>(())
/// ```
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
        let found = spirel_needs::Needs::of(&binary)?.resolve(&target, &Declarations::of(&binary));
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

/// Guides the choice of capabilities and extensions, wherever a module could declare one of several.
#[derive(Clone, Debug, Default)]
pub struct Preferences {
    pub(crate) allowed: Option<ExtensionSet>,
    pub(crate) avoided: Option<CapabilitySet>,
}

impl Preferences {
    /// No preferences.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows an extension, `all` or `none`. Once this is called, no other extension is allowed.
    pub fn allow_extension(mut self, name: &str) -> Result<Self> {
        let named = parse_extensions(name)?;
        self.allowed = Some(self.allowed.unwrap_or_default().iter().chain(named.iter()).collect());
        Ok(self)
    }

    /// Takes back an extension, or `all`, from those that are allowed so far.
    pub fn forbid_extension(mut self, name: &str) -> Result<Self> {
        let named = parse_extensions(name)?;
        self.allowed =
            Some(self.allowed.unwrap_or_default().iter().filter(|&it| !named.contains(it)).collect());
        Ok(self)
    }

    /// Has this capability chosen only where there is no alternative.
    pub fn avoid_capability(mut self, name: &str) -> Result<Self> {
        let named = parse_capability(name)?;
        self.avoided = Some(self.avoided.unwrap_or_default().iter().chain([named]).collect());
        Ok(self)
    }
}
