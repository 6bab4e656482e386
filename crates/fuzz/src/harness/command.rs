//! Runs a user's command on a module, within a time limit.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::Duration;

use spirel_core::{Diagnostic, Result};
use wait_timeout::ChildExt;

use crate::files::{self, cannot};
use crate::interrupt;

/// A command line in which `{in}` and `{out}` stand for files. It is split as a shell would, but none runs it.
#[derive(Clone, Debug)]
pub struct Template(Vec<String>);

/// How a command ended.
pub(crate) struct Ended {
    /// The exit status, or `None` if the command was stopped for taking too long.
    pub status: Option<ExitStatus>,
    /// The command's standard output and error, if captured, with `{in}` and `{out}` in place of the files' names.
    pub printed: String,
    /// What the command wrote to `{out}`.
    pub output: Option<Vec<u8>>,
}

impl FromStr for Template {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Template> {
        match split(text) {
            Some(words) if words.iter().any(|word| word.contains("{in}")) => Ok(Template(words)),
            Some(_) => Err(Diagnostic::new("bad-argument", "the command must take the module as {in}")),
            None => Err(Diagnostic::new("bad-argument", "the command has a quote that is not closed")),
        }
    }
}

/// The words of a command line. On Windows a backslash parts folders, and so escapes nothing.
fn split(text: &str) -> Option<Vec<String>> {
    if !cfg!(windows) {
        return shlex::split(text);
    }
    // No argument of a program can hold a NUL.
    let words = shlex::split(&text.replace('\\', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

impl Template {
    /// A program and its arguments, after which the module is given.
    pub fn script(words: &[String]) -> Template {
        Template([words, &["{in}".into()]].concat())
    }

    pub(crate) fn has_output(&self) -> bool {
        self.0.iter().any(|word| word.contains("{out}"))
    }

    /// The command's words, with the placeholders replaced. The files' names are not searched for placeholders in turn.
    fn words(&self, input: &Path, output: &Path) -> impl Iterator<Item = OsString> {
        self.0.iter().map(|word| {
            let with_output = |part: &str| {
                part.split("{out}").map(OsString::from).collect::<Vec<_>>().join(output.as_os_str())
            };
            word.split("{in}").map(with_output).collect::<Vec<_>>().join(input.as_os_str())
        })
    }

    /// The command as a line for a shell in another folder, so words that name local files become absolute paths.
    pub(crate) fn for_shell(&self, input: &str, output: &str) -> String {
        let anchored = self.0.iter().enumerate().map(|(position, word)| {
            let (flag, path) =
                word.split_at(word.find('=').filter(|_| word.starts_with('-')).map_or(0, |at| at + 1));
            let is_local =
                Path::new(path).is_file() && (position > 0 || path.contains(std::path::is_separator));
            let absolute = std::path::absolute(path).ok().filter(|_| is_local);
            absolute.map_or_else(|| word.clone(), |path| format!("{flag}{}", path.display()))
        });
        let anchored = Template(anchored.collect());
        shell_line(
            anchored.words(input.as_ref(), output.as_ref()).map(|word| word.to_string_lossy().into_owned()),
        )
    }

    /// Runs the command on the module in the file `input`. `{out}` goes in `folder`, as does the captured output if
    /// `listens` is set.
    pub(crate) fn run(
        &self,
        input: &Path,
        folder: &Path,
        limit: Option<Duration>,
        listens: bool,
    ) -> Result<Ended> {
        let (output, log) = (folder.join("out.spv"), folder.join("log"));
        let mut words = self.words(input, &output);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if listens {
            let file = File::create(&log).map_err(cannot("write", &log))?;
            command.stdout(file.try_clone().map_err(cannot("write", &log))?).stderr(file);
        }
        let status = wait(&mut command, limit)?;
        let printed = if listens { files::read(&log)? } else { Vec::new() };
        let printed = String::from_utf8_lossy(&printed).replace(&*input.to_string_lossy(), "{in}");
        Ok(Ended {
            status,
            printed: printed.replace(&*output.to_string_lossy(), "{out}"),
            output: std::fs::read(&output).ok(),
        })
    }
}

/// A line that a shell reads as just these words.
pub(crate) fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let quoted = words.into_iter().map(|word| quoter.quote(word.as_ref()).unwrap_or_default().into_owned());
    quoted.collect::<Vec<_>>().join(" ")
}

fn wait(command: &mut Command, limit: Option<Duration>) -> Result<Option<ExitStatus>> {
    // A process group of its own lets a script be stopped together with what it started.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, 0x200); // CREATE_NEW_PROCESS_GROUP
    let spawned = command.spawn();
    let failure = || cannot("run", command.get_program().as_ref());
    let mut child = spawned.map_err(failure())?;
    let status = interrupt::wait(limit, |time| child.wait_timeout(time).map_err(failure()));
    if !matches!(status, Ok(Some(_))) {
        stop_group(&mut child).map_err(failure())?;
    }
    status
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
