//! Tasks for working on Spirel, run as `cargo xtask TASK`.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod grammar;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Generate the grammar tables from Khronos' JSON files.
    Grammar(grammar::Args),
}

/// The root of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Grammar(args) => grammar::run(&args),
    }
}
