//! The flags by which `reduce` and `fuzz shrink` are told what is interesting, and how a long search is stopped.

use std::time::Duration;

use spirel::fuzz::{Command, Criterion};

use crate::{message, signals};

#[derive(clap::Args)]
#[group(id = "criterion", required = true, multiple = false)]
struct Choice {
    /// A program that succeeds if the module is interesting. It is given ARGS, and then the module's path
    #[arg(value_name = "SCRIPT [ARGS]")]
    script: Vec<String>,
    /// Interesting: the validator has an error with this code, or with this text
    #[arg(long, value_name = "ERROR")]
    invalid: Option<String>,
    /// Interesting: this command fails on {in}, or passes --timeout
    #[arg(long, value_name = "COMMAND")]
    fails: Option<Command>,
    /// Interesting: this command prints TEXT, on either stream
    #[arg(long, value_name = "COMMAND", requires = "prints")]
    command: Option<Command>,
    /// Interesting: what this command writes to {out} computes something else than {in} does
    #[arg(long, value_name = "COMMAND", value_parser = with_output)]
    miscompiles: Option<Command>,
}

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    choice: Choice,
    /// What --command must print
    #[arg(long, value_name = "TEXT", requires = "command")]
    prints: Option<String>,
    /// Stop each run of the command or script after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "invalid")]
    pub timeout: Option<Duration>,
}

fn with_output(text: &str) -> Result<Command, String> {
    if !text.contains("{out}") {
        return Err("the command must write its module to {out}".into());
    }
    text.parse().map_err(|error: spirel::Error| error.to_string())
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number above 0")
}

impl Flags {
    pub fn criterion(self) -> Criterion {
        let Choice { script, invalid, fails, command, miscompiles } = self.choice;
        let built_in = invalid
            .map(Criterion::Invalid)
            .or(fails.map(Criterion::Fails))
            .or(command.zip(self.prints).map(|(command, text)| Criterion::Prints(command, text)))
            .or(miscompiles.map(Criterion::Miscompiles));
        built_in.unwrap_or_else(|| Criterion::Succeeds(Command::script(&script)))
    }
}

/// Does work that starts children and makes temporary files, all of which Ctrl-C then clears away. `advice` says what
/// is left of the work.
pub fn interruptible<T>(advice: &str, work: impl FnOnce() -> T) -> T {
    signals::interruptible(work, || message::hint(&format!("interrupted; {advice}")))
}
