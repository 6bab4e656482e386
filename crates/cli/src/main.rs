//! The `spirel` command.
//!
//! Each file of `commands` turns its flags into a call of a library. What they share is here: `input`
//! reads a module in any form, `output` writes one without risk to what was there, `batch` does both for
//! many files at once, `failure` tells the user what went wrong, and `message` tells the rest. `optimize`
//! joins these to the optimiser, and reports on its work.

mod batch;
mod commands;
mod execution;
mod failure;
mod input;
mod job;
mod message;
mod optimize;
mod output;
mod rule_file;
mod validate;

use std::process::ExitCode;

use clap::Parser;

/// A SPIR-V compiler toolchain.
#[derive(Parser)]
#[command(name = "spirel", version, propagate_version = true, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    failure::capture_panics();
    match commands::parse::<Cli>() {
        Ok(cli) => match failure::catch_panic(None, || cli.command.run()) {
            Ok(()) => ExitCode::SUCCESS,
            Err(failure) => {
                failure.print();
                ExitCode::from(failure.status())
            }
        },
        Err(message) => {
            let _ = message.print();
            ExitCode::from(if message.use_stderr() { commands::usage_status() } else { 0 })
        }
    }
}
