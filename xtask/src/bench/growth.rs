//! Measures how each command's time and memory grow when a module of some shape grows tenfold.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use spirel_core::text::{AssembleOptions, assemble};

use super::process::{self, Usage};
use super::shapes::{KERNELS, SHADERS, Shape, Text};

const FACTOR: usize = 10;

/// The names with a dot are files in a scratch folder.
const SHADER_COMMANDS: [&str; 14] = [
    "as in.spvasm -o out.spv",
    "dis in.spv -o out.spvasm",
    "val in.spv",
    "opt -O in.spv -o out.spv",
    "opt --trim-capabilities in.spv -o out.spv",
    "opt --convert-relaxed-to-half in.spv -o out.spv",
    "needs in.spv",
    "link in.spv -o out.spv",
    "diff in.spv in.spv",
    "cfg in.spv -o out.dot",
    "xref in.spv OpLoad",
    "run in.spv",
    "equiv --effort 2 in.spv in.spv",
    "fuzz mutate --seed 1 in.spv -o out.spv",
];
const KERNEL_COMMANDS: [&str; 1] = ["compile in.ll -o out.spv"];

#[derive(clap::Args)]
pub struct Args {
    /// The size of the smaller modules.
    #[arg(long, default_value_t = 2000)]
    kilobytes: usize,
    /// Measure only the commands that start like this.
    #[arg(long, default_value = "")]
    only: String,
    /// The `spirel` to measure [default: build the release binary]
    #[arg(long, value_name = "PATH")]
    tool: Option<PathBuf>,
    /// Stop a command after this long, and count it as failed.
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    time_limit: u64,
}

/// Writes a module of so many units into a folder, and gives its size in bytes.
type Writer = fn(Shape, usize, &Path) -> Result<usize>;

fn write_shader(shape: Shape, units: usize, folder: &Path) -> Result<usize> {
    let text = Text::of(shape, units).shader();
    let words = assemble(&text, &AssembleOptions::default())?;
    fs::write(folder.join("in.spvasm"), text)?;
    fs::write(folder.join("in.spv"), bytemuck::cast_slice(&words))?;
    Ok(size_of_val(&words[..]))
}

fn write_kernel(shape: Shape, units: usize, folder: &Path) -> Result<usize> {
    let text = Text::of(shape, units).kernel();
    fs::write(folder.join("in.ll"), &text)?;
    Ok(text.len())
}

pub fn run(args: &Args) -> Result<()> {
    let tool = args.tool.clone().map_or_else(super::build, Ok)?;
    table(args, &tool, &SHADERS, write_shader, &SHADER_COMMANDS)?;
    table(args, &tool, &KERNELS, write_kernel, &KERNEL_COMMANDS)
}

/// Prints a row for each command, with the growth of its time and of its memory on each shape.
fn table(args: &Args, tool: &Path, shapes: &[Shape], write: Writer, commands: &[&str]) -> Result<()> {
    let commands: Vec<&str> = commands.iter().copied().filter(|line| line.starts_with(&args.only)).collect();
    let label = |line: &&str| {
        let words: Vec<&str> = line.split(' ').take_while(|word| !word.contains('.')).collect();
        format!("| `{}` |", words.join(" "))
    };
    let mut rows: Vec<String> = commands.iter().map(label).collect();
    for &shape in shapes.iter().filter(|_| !commands.is_empty()) {
        let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let unit = write(shape, 2, small.path())? - write(shape, 1, small.path())?;
        let units = (args.kilobytes * 1000 / unit).max(1);
        write(shape, units, small.path())?;
        write(shape, FACTOR * units, large.path())?;
        for (line, row) in commands.iter().zip(&mut rows) {
            let measure = |folder| process::measure(&command(tool, line, folder), args.time_limit);
            let (small, large) = (measure(small.path())?, measure(large.path())?);
            eprintln!("{}: {line}: {}, then {}", shape.0, describe(&small), describe(&large));
            *row += &match small.verdict.and(large.verdict) {
                Ok(()) => {
                    let memory = large.memory as f64 / small.memory as f64;
                    format!(" {:.0} / {memory:.0} |", large.seconds / small.seconds)
                }
                Err(_) => " failed |".into(),
            };
        }
    }
    let names: String = shapes.iter().map(|shape| format!(" {} |", shape.0)).collect();
    println!("| Command |{names}\n|---|{}\n{}\n", "--:|".repeat(shapes.len()), rows.join("\n"));
    Ok(())
}

fn command(tool: &Path, line: &str, folder: &Path) -> Vec<OsString> {
    let argument = |word: &str| if word.contains('.') { folder.join(word).into() } else { word.into() };
    [tool.into()].into_iter().chain(line.split(' ').map(argument)).collect()
}

fn describe(usage: &Usage) -> String {
    usage
        .verdict
        .clone()
        .err()
        .unwrap_or_else(|| format!("{:.2} s and {} MiB", usage.seconds, usage.memory >> 20))
}
