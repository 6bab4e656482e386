//! The `spirel` command.
//!
//! Each file of `commands` turns its flags into a call of a library. What they share is here: `input`
//! reads a module in any form, `output` writes one without risk to what was there, `batch` does both for
//! many files at once, `failure` tells the user what went wrong, and `message` tells the rest. `optimize`
//! joins these to the optimiser, and reports on its work. `alias` is what changes under the names of SPIRV-Tools.
//!
//! This is a library so that man pages and completions can be made from it. Its API may change in any release.

mod alias;
mod batch;
mod commands;
mod declarations;
mod execution;
mod failure;
mod input;
mod interest;
mod job;
mod message;
mod optimize;
mod output;
mod progress;
mod rule_file;
mod signals;
mod validate;

use std::path::Path;
use std::process::ExitCode;

use self::failure::Failure;

/// Every command and flag.
pub fn command() -> clap::Command {
    commands::all()
}

/// The other names under which the program can be called.
pub fn aliases() -> impl Iterator<Item = String> {
    alias::ALL.iter().map(alias::Alias::name)
}

/// The whole program.
pub fn main() -> ExitCode {
    failure::capture_panics();
    let result = match commands::parse() {
        Ok(command) => failure::catch_panic(None, command),
        // It may quote an argument, which may be the name of a stranger's file.
        Err(error) if error.use_stderr() => {
            Err(Failure::bad_input(error.render().ansi().to_string()).at_least(commands::usage_status()))
        }
        Err(help) => output::told(Path::new("-"), "<stdout>", help.print()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            failure.print();
            ExitCode::from(failure.status())
        }
    }
}
