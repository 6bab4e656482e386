//! The commands, one to a file.

mod assemble;
mod disassemble;
mod optimize;

use std::ffi::OsString;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Assemble text into a binary module
    As(assemble::Args),
    /// Disassemble a module into text
    Dis(disassemble::Args),
    /// Optimise a module, or folders of them
    Opt(optimize::Args),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::As(args) => assemble::run(args),
            Self::Dis(args) => disassemble::run(args),
            Self::Opt(args) => optimize::run(args),
        }
    }
}

/// The program's arguments, with those that clap cannot read as SPIRV-Tools spells them respelled.
pub fn arguments() -> Vec<OsString> {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    if let [_, command, rest @ ..] = &mut args[..]
        && command == "opt"
    {
        optimize::attach_levels(rest);
    }
    args
}
