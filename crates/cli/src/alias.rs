//! The names of SPIRV-Tools, under which the program is one of its commands.
//!
//! Scripts and libraries parse what those tools print. So under an alias an error has their shape and exit status,
//! only the first is shown, and text is assembled for their default version.

use std::path::Path;
use std::sync::LazyLock;

pub struct Alias {
    pub command: &'static str,
    /// The exit status for an input that cannot be read as a module.
    pub bad_input: u8,
}

const fn alias(command: &'static str, bad_input: u8) -> Alias {
    Alias { command, bad_input }
}

pub const ALL: &[Alias] = &[
    alias("as", 247),
    alias("cfg", 1),
    alias("diff", 1),
    alias("dis", 252),
    alias("link", 1),
    alias("opt", 1),
    alias("reduce", 1),
    alias("val", 1),
];

impl Alias {
    pub fn name(&self) -> String {
        format!("spirv-{}", self.command)
    }
}

/// The alias by which the program was called, if any.
pub fn current() -> Option<&'static Alias> {
    static CURRENT: LazyLock<Option<&Alias>> = LazyLock::new(|| {
        let program = std::env::args_os().next()?;
        let command = Path::new(&program).file_stem()?.to_str()?.strip_prefix("spirv-")?;
        ALL.iter().find(|alias| alias.command == command)
    });
    *CURRENT
}
