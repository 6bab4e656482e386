//! Tasks for working on Spirel, run as `cargo xtask TASK`.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod agree;
mod bench;
mod dist;
mod grammar;
mod headers;
mod install;
mod libraries;
mod parity;
mod passes;
mod pgo;
mod vulkan;
mod web;
mod windows;

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Hold the interpreter against a real driver, on a corpus.
    Agree(agree::Args),
    /// Time Spirel beside SPIRV-Tools on a folder of modules, and compare validity, size and memory.
    Bench(bench::Args),
    /// Make an archive with the binary, its links, the C libraries, completions, man pages and licences.
    Dist(dist::Args),
    /// Install what that archive holds below a prefix, such as ~/.local.
    Install(install::Args),
    /// Build the playground, and serve it on localhost.
    Playground(web::PlaygroundArgs),
    /// Make the npm package's tarball.
    Npm(web::NpmArgs),
    /// Print the licences of the crates that the wheel is built from.
    WheelLicences,
    /// Count the instructions that are executed in our output and in spirv-opt's.
    Executed(bench::executed::Args),
    /// Measure how time and memory grow with the size of a module.
    Growth(bench::growth::Args),
    /// Time the rule matcher with 100 and with 1,000 rules. Build xtask with --profile dist for this.
    Matcher(bench::Selection),
    /// Time reflection beside validation, and compile the source that it emits. Build xtask with --profile dist to time.
    Reflect(bench::Selection),
    /// Time specialising shaders in process, beside spirv-opt. Build xtask with --profile dist for this.
    #[command(name = "specialise")]
    Specialize(bench::Selection),
    /// Time a matrix multiplication in the interpreter and on lavapipe.
    BenchRun(bench::interpreter::Args),
    /// Time `Optimizer::Run` in process, on the libraries of SPIRV-Tools and on the drop-in.
    BenchLibrary(bench::library::Args),
    /// Measure the size of the WebAssembly, and time it in node on modules of about 100 kB.
    BenchWasm(web::BenchArgs),
    /// Generate spirel.h from the source of the C API.
    Headers(headers::Args),
    /// Generate the grammar tables from Khronos' JSON files.
    Grammar(grammar::Args),
    /// Compare the verdicts of `spirel val` and spirv-val on a folder of modules, and on mutants of them.
    Parity(parity::Args),
    /// Test that each single pass keeps what each module of a folder does. Build xtask with --profile dist for this.
    Passes(passes::Args),
    /// Generate the table of Vulkan features from vk.xml.
    Vulkan(vulkan::Args),
    /// Run the command's tests for Windows, under wine.
    Windows(windows::Args),
    /// Try one file for `agree`.
    #[command(hide = true)]
    Trial(agree::trial::Args),
    /// Run one command for `bench`, and print what it cost.
    #[command(hide = true)]
    Measure(bench::process::Args),
}

/// The root of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// Writes a generated file, or with `check` fails if that would change it.
fn write_generated(path: &Path, text: &str, check: bool) -> anyhow::Result<()> {
    if !check {
        return fs::write(path, text).with_context(|| format!("cannot write {}", path.display()));
    }
    let is_current = fs::read_to_string(path).is_ok_and(|committed| committed == text);
    ensure!(is_current, "{} is out of date; run this task without --check", path.display());
    Ok(())
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Agree(args) => agree::run(&args),
        Task::Trial(args) => agree::trial::run(&args),
        Task::BenchRun(args) => bench::interpreter::run(&args),
        Task::BenchLibrary(args) => bench::library::run(&args),
        Task::Headers(args) => headers::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Dist(args) => dist::run(args),
        Task::Install(args) => install::run(args),
        Task::Playground(args) => web::playground(args),
        Task::Npm(args) => web::package(args),
        Task::BenchWasm(args) => web::bench(args),
        Task::WheelLicences => dist::print_wheel_licences(),
        Task::Executed(args) => bench::executed::run(&args),
        Task::Growth(args) => bench::growth::run(&args),
        Task::Matcher(selection) => bench::matcher::run(&selection),
        Task::Reflect(selection) => bench::reflect::run(&selection),
        Task::Specialize(selection) => bench::specialize::run(&selection),
        Task::Grammar(args) => grammar::run(&args),
        Task::Parity(args) => parity::run(&args),
        Task::Passes(args) => passes::run(args),
        Task::Vulkan(args) => vulkan::run(&args),
        Task::Windows(args) => windows::run(&args),
        Task::Measure(args) => bench::process::run(&args),
    }
}
