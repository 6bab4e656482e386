//! The flags of every command that chooses capabilities and extensions.

use spirel::{Error, Preferences};

#[derive(clap::Args)]
pub struct Choices {
    /// Use no extensions but these, or `none` [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = |name: &str| checked(name, Preferences::allow_extension))]
    allow_extension: Vec<String>,
    /// Choose these capabilities only where there is no alternative
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = |name: &str| checked(name, Preferences::avoid_capability))]
    avoid_capability: Vec<String>,
}

/// Refuses an unknown name as a usage error, before any file is read.
fn checked(name: &str, add: fn(Preferences, &str) -> spirel::Result<Preferences>) -> Result<String, String> {
    let with_advice = |error: Error| match error.diagnostics()[0].help() {
        Some(help) => format!("{error}; {help}"),
        None => error.to_string(),
    };
    add(Preferences::new(), name).map(|_| name.into()).map_err(with_advice)
}

impl Choices {
    pub fn preferences(&self) -> spirel::Result<Preferences> {
        let allowed = self
            .allow_extension
            .iter()
            .try_fold(Preferences::new(), |all, name| all.allow_extension(name))?;
        self.avoid_capability.iter().try_fold(allowed, |all, name| all.avoid_capability(name))
    }
}
