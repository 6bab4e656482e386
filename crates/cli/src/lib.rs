//! The `spirel` command.
//!
//! It holds arguments, files, terminals and signals, and leaves all else to the crate `spirel`.
//!
//! Each file of `commands` turns its flags into calls of the library, and `flags` has those that several share. `input`
//! reads files, `output` writes them without risk to what was there, and `batch` does both for many at once. `failure`
//! tells the user what went wrong, and `message` tells the rest. `host` is the library's view of this process. `alias`
//! is what changes under the names of SPIRV-Tools.
//!
//! This is a library so that man pages and completions can be made from it. Its API may change in any release.

mod alias;
mod batch;
mod commands;
mod failure;
mod flags;
mod host;
mod identity;
mod input;
mod message;
mod output;
mod progress;
mod signals;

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
    keep_freed_memory();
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

/// Page faults are a large part of a run, so each stage and each file of a batch should reuse the memory of the one before.
/// glibc gives a freed block back to the system unless it has already freed a larger one: see `mallopt(3)`.
fn keep_freed_memory() {
    if cfg!(target_env = "gnu") {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
    }
}
