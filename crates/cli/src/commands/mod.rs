//! The commands, one to a file.

mod assemble;
mod disassemble;
mod optimize;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Assemble text into a binary module
    As(assemble::Args),
    /// Disassemble a module into text
    Dis(disassemble::Args),
    /// Optimise a module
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
