//! The interestingness tests of the shrinker and the reducer.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_run::equiv::{Reference, Settings, Verdict};
use spirel_run::generate::Fixed;
use tempfile::TempPath;

use crate::harness::{Response, Template, respond};
use crate::{files, interrupt};

/// A test of a module.
#[derive(Clone, Debug)]
pub enum Criterion {
    /// The command succeeds.
    Succeeds(Template),
    /// The command fails, or exceeds the time limit.
    Fails(Template),
    /// The command prints this text, whatever its status.
    Prints(Template, String),
    /// The validator has an error with this code, or with this text in its message.
    Invalid(String),
    /// The command's output computes something else than its input does.
    Miscompiles(Template),
}

/// A criterion, and how it is applied. Threads may share one.
pub struct Interest {
    criterion: Criterion,
    rules: spirel_val::Options,
    limit: Option<Duration>,
    /// How the names of the files that a command is given start, if they are not in a temporary folder.
    prefix: Option<String>,
    files_made: AtomicU32,
    fixed: Vec<Fixed>,
}

impl Interest {
    /// `rules` are the validator's, and `limit` is for each run of a command.
    pub fn new(
        criterion: Criterion,
        rules: spirel_val::Options,
        limit: Option<Duration>,
        prefix: Option<String>,
    ) -> Self {
        Interest { criterion, rules, limit, prefix, files_made: AtomicU32::new(0), fixed: Vec::new() }
    }

    /// Fixes these inputs in every job, for modules that rely on them.
    pub fn fixing(self, fixed: Vec<Fixed>) -> Self {
        Interest { fixed, ..self }
    }

    /// Whether a module is interesting.
    pub fn holds(&self, words: &[u32]) -> Result<bool> {
        interrupt::check()?;
        let (command, text) = match &self.criterion {
            Criterion::Invalid(text) => {
                let errors = spirel_val::validate(words, &self.rules).err().unwrap_or_default();
                return Ok(errors.iter().any(|error| error.code() == text || error.message().contains(text)));
            }
            Criterion::Miscompiles(command) => return self.is_miscompiled(command, words),
            Criterion::Prints(command, text) => (command, Some(text)),
            Criterion::Succeeds(command) | Criterion::Fails(command) => (command, None),
        };
        let folder = files::scratch()?;
        let input = self.new_file(folder.path().join("in.spv"))?;
        files::write_words(&input, words)?;
        let ended = command.run(&input, folder.path(), self.limit, text.is_some())?;
        let succeeded = ended.status.is_some_and(|status| status.success());
        Ok(match text {
            Some(text) => ended.printed.contains(text),
            None => succeeded == matches!(self.criterion, Criterion::Succeeds(_)),
        })
    }

    /// Creates a new file, which is removed when the result is dropped.
    fn new_file(&self, usual: PathBuf) -> Result<TempPath> {
        loop {
            let numbered =
                |prefix| format!("{prefix}{:04}.spv", self.files_made.fetch_add(1, Ordering::Relaxed));
            let path = self.prefix.as_ref().map_or_else(|| usual.clone(), |prefix| numbered(prefix).into());
            match std::fs::File::create_new(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                created => {
                    return created
                        .and_then(|_| TempPath::try_from_path(&path))
                        .map_err(files::cannot("write", &path));
                }
            }
        }
    }

    /// Whether the command miscompiles the module. Only jobs that the module runs cleanly count, and any value may
    /// stand for one that it leaves undefined. So a reduction cannot get its difference from undefined behaviour.
    fn is_miscompiled(&self, command: &Template, words: &[u32]) -> Result<bool> {
        let Response::Module(output) = respond(command, words, self.limit)? else { return Ok(false) };
        if [words, &output].iter().any(|words| spirel_val::validate(words, &self.rules).is_err()) {
            return Ok(false);
        }
        let settings = Settings { fixed: self.fixed.clone(), ..Settings::default() };
        let Ok(reference) = Reference::new(&Binary::parse(words)?, &settings) else {
            return Ok(false);
        };
        Ok(matches!(reference.check(&Binary::parse(&output)?), Verdict::Different(_)))
    }
}
