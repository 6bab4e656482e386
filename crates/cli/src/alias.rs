//! The names of SPIRV-Tools and of llvm-spirv, under which the program is one of its commands.
//!
//! Scripts and libraries parse what those tools print. So under a name of SPIRV-Tools an error has their shape and exit status,
//! only the first is shown, and text is assembled for their default version.

use std::path::Path;
use std::sync::LazyLock;

pub struct Alias {
    pub command: &'static str,
    /// The exit status for an input that cannot be read as a module.
    pub bad_input: u8,
    /// The whole name, unless it is one of SPIRV-Tools.
    pub own_name: Option<&'static str>,
}

pub const LLVM_SPIRV: &str = "llvm-spirv";

const fn alias(command: &'static str, bad_input: u8) -> Alias {
    Alias { command, bad_input, own_name: None }
}

pub const ALL: &[Alias] = &[
    alias("as", 247),
    alias("cfg", 1),
    alias("diff", 1),
    alias("dis", 252),
    alias("link", 1),
    alias("lint", 1),
    alias("objdump", 1),
    alias("opt", 1),
    alias("reduce", 1),
    alias("val", 1),
    Alias { own_name: Some(LLVM_SPIRV), ..alias(LLVM_SPIRV, 1) },
    // Clang 19 prefers this name, wherever on its path it finds it.
    Alias { own_name: Some("llvm-spirv-19"), ..alias(LLVM_SPIRV, 1) },
];

impl Alias {
    pub fn name(&self) -> String {
        self.own_name.map_or_else(|| format!("spirv-{}", self.command), String::from)
    }
}

/// The alias by which the program was called, if any.
pub fn current() -> Option<&'static Alias> {
    static CURRENT: LazyLock<Option<&Alias>> = LazyLock::new(|| {
        let program = std::env::args_os().next()?;
        // Windows and macOS find a program in whatever case its name is typed.
        let name = Path::new(&program).file_stem()?.to_str()?.to_ascii_lowercase();
        // Distributions add LLVM's version to the names of its tools.
        let command = name.strip_prefix("spirv-").or(name.starts_with(LLVM_SPIRV).then_some(LLVM_SPIRV))?;
        ALL.iter().find(|alias| alias.command == command)
    });
    *CURRENT
}
