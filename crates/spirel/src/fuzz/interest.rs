//! Ready-made tests for reducing and shrinking, most of which run a program.

use std::str::FromStr;
use std::time::Duration;

use spirel_fuzz::Template;

use super::Original;
use crate::diagnostic::{Error, Result};
use crate::validate::Validator;

/// A program with its arguments, in which `{in}` and `{out}` stand for files. It is parsed as a shell splits words, but
/// no shell runs it.
#[derive(Clone, Debug)]
pub struct Command(Template);

impl Command {
    /// A program that is given `words[1..]`, and then the module's path.
    pub fn script(words: &[String]) -> Command {
        Command(Template::script(words))
    }
}

impl FromStr for Command {
    type Err = Error;

    fn from_str(text: &str) -> Result<Command> {
        Ok(Command(text.parse()?))
    }
}

/// What makes a module interesting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Criterion {
    /// The command succeeds.
    Succeeds(Command),
    /// The command fails, or passes the time limit.
    Fails(Command),
    /// The command prints this text, whatever its status.
    Prints(Command, String),
    /// The validator has an error with this code, or with this text in its message.
    Invalid(String),
    /// The command's output computes something else than its input does.
    Miscompiles(Command),
}

impl Criterion {
    fn into_inner(self) -> spirel_fuzz::Criterion {
        match self {
            Self::Succeeds(command) => spirel_fuzz::Criterion::Succeeds(command.0),
            Self::Fails(command) => spirel_fuzz::Criterion::Fails(command.0),
            Self::Prints(command, text) => spirel_fuzz::Criterion::Prints(command.0, text),
            Self::Invalid(text) => spirel_fuzz::Criterion::Invalid(text),
            Self::Miscompiles(command) => spirel_fuzz::Criterion::Miscompiles(command.0),
        }
    }
}

/// Applies a [`Criterion`]. Threads may share one.
pub struct Interest(spirel_fuzz::Interest);

impl Interest {
    /// `timeout` limits each run of a command. Its input is named `prefix`, a number and `.spv`, or else lies in a
    /// temporary folder.
    pub fn new(
        criterion: Criterion,
        validator: &Validator,
        timeout: Option<Duration>,
        prefix: Option<String>,
    ) -> Self {
        Interest(spirel_fuzz::Interest::new(
            criterion.into_inner(),
            validator.options.clone(),
            timeout,
            prefix,
        ))
    }

    /// For the variants of `original`, under its rules and its facts.
    pub fn of_variants(criterion: Criterion, original: &Original, timeout: Option<Duration>) -> Self {
        let rules = original.0.rules().clone();
        Interest(
            spirel_fuzz::Interest::new(criterion.into_inner(), rules, timeout, None)
                .fixing(original.0.fixed()),
        )
    }

    /// Whether a module is interesting.
    pub fn holds(&self, words: &[u32]) -> Result<bool> {
        Ok(self.0.holds(words)?)
    }
}
