//! Runs the compiler under test. It always runs in another process, so that the fuzzer survives its crashes and hangs.
//!
//! `command` runs a user's command, `worker` our optimiser or a driver, and `oracle` judges what they give.

mod command;
mod oracle;
mod worker;

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spirel_core::binary::words_from_bytes;
use spirel_core::{Diagnostic, Result};
use spirel_run::equiv::{Effort, Settings};

pub use self::command::Template;
use self::command::shell_line;
pub(crate) use self::oracle::{Judgement, Oracle, Symptom, TargetFailure};
pub use self::worker::serve;
use self::worker::{Request, Worker};
use crate::{Original, files};

/// A compiler to test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// Our optimiser, with these flags that name passes.
    #[serde(rename = "optimiser")]
    Optimizer(Vec<String>),
    /// A command, as a [`Template`].
    Command(String),
    /// The driver that this selects.
    Device(String),
}

/// What a target made of a module.
#[derive(Serialize, Deserialize)]
pub(crate) enum Response {
    Module(Vec<u32>),
    /// A driver gave the original's results.
    Same,
    Differs(String),
    /// The target accepted the module, and gave no output to judge.
    Untested,
    /// The target crashed, or refused the module.
    Crash(String),
    Hang,
}

/// The settings of differential testing. The effort is a quarter of `equiv`'s, since more variants find more bugs than
/// more jobs do.
fn settings(original: &Original) -> Settings {
    let effort = Effort { jobs: 3, attempts: 20, steps: 30_000 };
    // However little of an original reaches a result, a difference there is a finding.
    let least_share = 0.0;
    Settings {
        effort,
        variations: 0,
        max_steps: 200_000,
        fixed: original.fixed(),
        least_share,
        ..Settings::default()
    }
}

impl Target {
    /// Checks that the target can be run. A command is tried on the module `words`, and its result is ignored.
    pub(crate) fn check(&self, words: &[u32], limit: Duration) -> Result<()> {
        match self {
            Target::Optimizer(flags) => {
                flags.iter().try_for_each(|flag| match flag.parse::<spirel_opt::Pass>()?.next_stage_file() {
                    Some(_) => Err(Diagnostic::new("bad-argument", "--flags reads no file for --next-stage")
                        .with_help("give the whole command as --target")),
                    None => Ok(()),
                })
            }
            Target::Command(command) => respond(&command.parse()?, words, Some(limit)).map(drop),
            Target::Device(selector) => worker::open_device(selector).map(drop),
        }
    }

    /// A shell command that fails in a finding's folder as the target did. Nothing in it comes from the module.
    pub(crate) fn reproducer(&self, original: &Original, symptom: Symptom) -> Result<String> {
        let rules = original.rules();
        let layout = if rules.scalar_block_layout { " --scalar-block-layout" } else { "" };
        let env = format!("--target-env {}{layout}", rules.target_env);
        let equiv =
            if original.uniforms().is_empty() { "spirel equiv" } else { "spirel equiv --facts facts.json" };
        let run = match self {
            _ if symptom == Symptom::Unsound => return Ok(format!("{equiv} original.spv variant.spv")),
            Target::Device(selector) => {
                return Ok(format!("{equiv} --device {} original.spv variant.spv", shell_line([selector])));
            }
            Target::Optimizer(flags) => {
                format!("spirel opt {} {env} variant.spv -o out.spv", shell_line(flags))
            }
            Target::Command(command) => command.parse::<Template>()?.for_shell("variant.spv", "out.spv"),
        };
        Ok(match symptom {
            Symptom::Invalid => format!("{run} && spirel val {env} out.spv"),
            Symptom::Different => format!("{run} && {equiv} original.spv out.spv"),
            _ => run,
        })
    }
}

/// Runs one target, for one thread.
pub(crate) struct Runner<'a> {
    target: &'a Target,
    limit: Duration,
    worker: Option<Worker>,
    worker_program: &'a Path,
}

impl<'a> Runner<'a> {
    pub fn new(target: &'a Target, limit: Duration, worker_program: &'a Path) -> Self {
        Runner { target, limit, worker: None, worker_program }
    }

    fn run(&mut self, original: &Original, words: &[u32]) -> Result<Response> {
        let request = match self.target {
            Target::Command(command) => return respond(&command.parse()?, words, Some(self.limit)),
            Target::Optimizer(flags) => {
                let env = original.rules().target_env.name.into();
                Request::Optimize { flags: flags.clone(), env, words: words.to_vec() }
            }
            Target::Device(device) => Request::Execute {
                device: device.clone(),
                original: original.words().to_vec(),
                uniforms: original.uniforms().into(),
                variant: words.to_vec(),
            },
        };
        let mut worker = self.worker.take().map_or_else(|| Worker::start(self.worker_program), Ok)?;
        let response = worker.ask(&request, self.limit)?;
        if !matches!(response, Response::Crash(_) | Response::Hang) {
            self.worker = Some(worker);
        }
        Ok(response)
    }
}

/// What a command makes of a module.
pub(crate) fn respond(command: &Template, words: &[u32], limit: Option<Duration>) -> Result<Response> {
    let folder = files::scratch()?;
    let input = folder.path().join("in.spv");
    files::write_words(&input, words)?;
    let ended = command.run(&input, folder.path(), limit, true)?;
    let Some(status) = ended.status else { return Ok(Response::Hang) };
    if !status.success() {
        let mut lines = ended.printed.lines().map(str::trim).filter(|line| !line.is_empty());
        let line = lines.clone().find(|line| line.to_lowercase().contains("error")).or_else(|| lines.next());
        return Ok(Response::Crash(
            line.map_or_else(|| status.to_string(), |line| format!("{status}: {line}")),
        ));
    }
    if !command.has_output() {
        return Ok(Response::Untested);
    }
    Ok(match words_from_bytes(&ended.output.unwrap_or_default()) {
        Ok(words) => Response::Module(words.into_owned()),
        Err(error) => Response::Crash(format!("it succeeded, but {{out}} holds no module: {error}")),
    })
}
