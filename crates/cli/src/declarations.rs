//! The flags of every command that chooses capabilities and extensions.

use spirel_core::Diagnostic;
use spirel_core::grammar::Capability;
use spirel_needs::{CapabilitySet, ExtensionSet, parse_capability, parse_extensions};

#[derive(clap::Args)]
pub struct Choices {
    /// Use no extensions but these, or `none` [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = |name: &str| parse_extensions(name).map_err(with_advice))]
    allow_extension: Vec<ExtensionSet>,
    /// Choose these capabilities only where there is no alternative
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = |name: &str| parse_capability(name).map_err(with_advice))]
    avoid_capability: Vec<Capability>,
}

fn with_advice(error: Diagnostic) -> String {
    error.help().map_or_else(|| error.to_string(), |help| format!("{error}; {help}"))
}

impl Choices {
    /// `None` if the flag is not given.
    pub fn allowed(&self) -> Option<ExtensionSet> {
        let sets = &self.allow_extension;
        (!sets.is_empty()).then(|| sets.iter().flat_map(|set| set.iter()).collect())
    }

    /// Likewise.
    pub fn avoided(&self) -> Option<CapabilitySet> {
        (!self.avoid_capability.is_empty()).then(|| self.avoid_capability.iter().copied().collect())
    }
}
