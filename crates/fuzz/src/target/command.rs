//! Runs a user's command on a module, within a time limit.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::Duration;

use spirel_core::{Diagnostic, Result};
use wait_timeout::ChildExt;

use crate::files::{self, cannot};

/// A command line in which `{in}` and `{out}` stand for files. It is split as a shell would, but none runs it.
#[derive(Clone, Debug)]
pub struct Template(Vec<String>);

/// How a command ended.
pub(crate) struct Ended {
    /// It has none if the command was stopped for taking too long.
    pub status: Option<ExitStatus>,
    /// Its standard output and error, with `{in}` and `{out}` for the files.
    pub printed: String,
    /// What it wrote to `{out}`.
    pub output: Option<Vec<u8>>,
}

impl FromStr for Template {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Template> {
        match shlex::split(text) {
            Some(words) if words.iter().any(|word| word.contains("{in}")) => Ok(Template(words)),
            Some(_) => Err(Diagnostic::new("bad-argument", "the command must take the module as {in}")),
            None => Err(Diagnostic::new("bad-argument", "the command has a quote that is not closed")),
        }
    }
}

impl Template {
    /// A program and its arguments, after which the module is given.
    pub fn script(words: &[String]) -> Template {
        Template([words, &["{in}".into()]].concat())
    }

    pub(crate) fn has_output(&self) -> bool {
        self.0.iter().any(|word| word.contains("{out}"))
    }

    /// Runs it on the module in the file `input`. `{out}` and what it prints go in `folder`.
    pub(crate) fn run(&self, input: &Path, folder: &Path, limit: Option<Duration>) -> Result<Ended> {
        let (output, log) = (folder.join("out.spv"), folder.join("log"));
        let (input_name, output_name) = (input.to_string_lossy(), output.to_string_lossy());
        let mut words =
            self.0.iter().map(|word| word.replace("{in}", &input_name).replace("{out}", &output_name));
        let program = words.next().unwrap_or_default();
        let (stdout, stderr) = File::create(&log)
            .and_then(|file| Ok((file.try_clone()?, file)))
            .map_err(cannot("write", &log))?;
        let mut command = Command::new(&program);
        command.args(words).stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        let status = wait(&mut command, limit).map_err(cannot("run", Path::new(&program)))?;
        let printed = String::from_utf8_lossy(&files::read(&log)?).replace(&*input_name, "{in}");
        Ok(Ended {
            status,
            printed: printed.replace(&*output_name, "{out}"),
            output: std::fs::read(&output).ok(),
        })
    }
}

fn wait(command: &mut Command, limit: Option<Duration>) -> std::io::Result<Option<ExitStatus>> {
    let Some(limit) = limit else { return command.status().map(Some) };
    // A group of its own lets a script be stopped together with what it started.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.spawn()?;
    let status = child.wait_timeout(limit)?;
    if status.is_none() {
        stop_group(&mut child)?;
    }
    Ok(status)
}

fn stop_group(child: &mut Child) -> std::io::Result<()> {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::KILL,
    );
    child.kill()?;
    child.wait().map(drop)
}
