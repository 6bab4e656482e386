//! A module and a job for it, from the flags that `run` and `precision` share.

use std::path::{Path, PathBuf};

use spirel::{Device, Job, Runner, Source};

use super::execution::Choices;
use crate::failure::Failure;
use crate::input::{self, Limits};

#[derive(clap::Args)]
pub struct Inputs {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE")]
    module: PathBuf,
    /// A TOML file that gives the inputs, and may give results for `spirel run` to check
    #[arg(value_name = "JOB")]
    job: Option<PathBuf>,
    /// Generate from this number the inputs that no job gives [default without a job: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The number of workgroups or vertices, or the frame's size, as in 64 or 640x480
    #[arg(long, value_name = "XxYxZ", value_parser = parse_size)]
    size: Option<Box<[u32]>>,
    #[command(flatten)]
    choices: Choices,
    /// Stop after this many instructions of all invocations together
    #[arg(long, value_name = "N", default_value_t = Runner::default_limits().0)]
    max_steps: u64,
    /// Refuse a job whose variables and values need more bytes than this
    #[arg(long, value_name = "BYTES", default_value_t = Runner::default_limits().1)]
    max_memory: u64,
    #[command(flatten)]
    limits: Limits,
}

fn parse_size(text: &str) -> Result<Box<[u32]>, &'static str> {
    text.split('x').map(|length| length.parse().map_err(|_| "write numbers, joined by `x`")).collect()
}

impl Inputs {
    /// `runner` has the settings of the command's own flags.
    pub fn prepare(&self, runner: Runner, device: Option<&Device>) -> Result<(Source, Job), Failure> {
        let source = input::module(&self.module, self.limits.reader(None))?;
        let file = self.job.as_deref().map(input::text).transpose()?;
        let runner = runner
            .options(self.choices.options(self.limits, device))
            .folder(self.job.as_deref().and_then(Path::parent).unwrap_or(Path::new("")))
            .max_steps(self.max_steps)
            .max_memory(self.max_memory);
        let runner = self.seed.into_iter().fold(runner, Runner::seed);
        let runner = self
            .size
            .as_deref()
            .into_iter()
            .try_fold(runner, Runner::size)
            .map_err(|error| error.in_file("--size"))?;
        let job = input::process(&source, |words| runner.prepare(words, file.as_ref()))?;
        Ok((source, job))
    }
}
