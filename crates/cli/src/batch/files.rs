//! The arguments of a command that turns one file, or folders of them, into modules.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::{Batch, Kinds};
use crate::failure::Failure;
use crate::input::is_standard_stream;

#[derive(clap::Args)]
pub struct Files {
    /// The input, in binary or as text, or `-` for standard input. With --out-dir, any number of files and folders
    #[arg(value_name = "FILE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Where to write the result, or `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write each result into this folder. Folders among the inputs are searched at every depth
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["output", "print_all"])]
    out_dir: Option<PathBuf>,
    /// How many results to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", conflicts_with = "output")]
    pub jobs: Option<NonZeroUsize>,
}

/// What the arguments ask for.
pub enum Work<'a> {
    Single { input: &'a Path, output: &'a Path },
    Batch(Batch),
}

impl Files {
    /// The input, for a `flag` that names its own outputs.
    pub fn only_input(&self, flag: &str) -> Result<&Path, Failure> {
        match &self.inputs[..] {
            [input] => Ok(input),
            inputs => Err(Failure::usage(
                format!("there are {} inputs", inputs.len()),
                &format!("{flag} takes one"),
            )),
        }
    }

    /// The inputs and the output, if there are several of the former and they are to become one.
    pub fn joined(&self) -> Option<(&[PathBuf], &Path)> {
        Some((&self.inputs[..], self.output.as_deref()?)).filter(|_| self.inputs.len() > 1)
    }

    /// `verb` says what the command does with these `kinds` of file.
    pub fn work(&self, verb: &str, kinds: Kinds) -> Result<Work<'_>, Failure> {
        let refuse = |cause| {
            Err(Failure::usage(cause, &format!("use `--out-dir FOLDER` to {verb} several files, or folders")))
        };
        match (&self.inputs[..], &self.output, &self.out_dir) {
            (inputs, _, Some(out_dir)) => Batch::plan(kinds, inputs, out_dir).map(Work::Batch),
            ([input], ..) if !is_standard_stream(input) && input.is_dir() => {
                refuse(format!("{} is a folder", input.display()))
            }
            ([input], Some(output), None) => Ok(Work::Single { input, output }),
            ([_], None, None) => Err(Failure::usage(
                "no output is named".into(),
                "use `-o FILE`, `-o -` for standard output, or `--out-dir FOLDER`",
            )),
            (inputs, ..) => refuse(format!("there are {} inputs", inputs.len())),
        }
    }
}
