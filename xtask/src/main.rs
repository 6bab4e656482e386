//! Tasks for working on Spirel, run as `cargo xtask TASK`.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod grammar;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time Spirel beside SPIRV-Tools on a folder of modules, and compare validity, size and memory.
    Bench(bench::Args),
    /// Generate the grammar tables from Khronos' JSON files.
    Grammar(grammar::Args),
    /// Run one command for `bench`, and print what it cost.
    #[command(hide = true)]
    Measure(bench::process::Args),
}

/// The root of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Grammar(args) => grammar::run(&args),
        Task::Measure(args) => bench::process::run(&args),
    }
}
