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
mod execution;
mod failure;
mod input;
mod interest;
mod job;
mod listing;
mod message;
mod optimize;
mod output;
mod rule_file;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

const EXAMPLES: &str = "\
Examples:
  spirel opt -O shader.spv -o out.spv            Optimise a shader
  spirel opt -O --verify --out-dir out shaders   Optimise a folder, and test each result by running it
  spirel val --target-env vulkan1.3 shaders      Validate a folder
  spirel needs shader.spv                        Tell which Vulkan features to enable
  spirel diff before.spv after.spv               Show what changed
  spirel install-links ~/.local/bin              Stand in for spirv-opt, spirv-val and the others";

/// A SPIR-V compiler toolchain.
#[derive(Parser)]
#[command(name = "spirel", version, propagate_version = true, args_override_self = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Every command and flag.
pub fn command() -> clap::Command {
    Cli::command().mut_subcommand("opt", |opt| optimize::steps::declare(opt, &|_| true))
}

/// The other names under which the program can be called.
pub fn aliases() -> impl Iterator<Item = String> {
    alias::ALL.iter().map(alias::Alias::name)
}

/// The whole program.
pub fn main() -> ExitCode {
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
