//! The one type in which every part of Spirel reports a problem.
//!
//! A diagnostic knows nothing of files or terminals. Whoever supplied the input adds its name, and
//! turns the [`Location`] into an excerpt.

use std::fmt;
use std::ops::Range;

/// A result whose error is a [`Diagnostic`].
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Where in the input a problem lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Location {
    /// In the input as a whole.
    #[default]
    Module,
    /// In the instruction that starts at this word of a binary.
    Word(usize),
    /// In these bytes of a text.
    Text(Range<usize>),
}

/// A problem with the input. It is one pointer wide, so that a `Result` costs little on the happy path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: &'static str,
    message: String,
    location: Location,
    notes: Vec<String>,
    help: Option<String>,
    vuid: Option<String>,
}

impl Diagnostic {
    /// The `code` is a stable name in kebab case, such as `bad-magic`, on which programs may rely.
    /// The `message` names the cause, in lower case and with no full stop. It is one line: a line break
    /// in it is taken for part of a name, and is shown escaped. Further lines are [notes](Self::with_notes).
    #[cold]
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            code,
            message,
            location: Location::Module,
            notes: Vec::new(),
            help: None,
            vuid: None,
        }))
    }

    /// The error for a stored file, `what`, whose format `version` is later than the `newest` that is known.
    pub fn newer_format(what: &str, version: impl fmt::Display, newest: u32) -> Self {
        let message = format!("this is {what} of version {version}, and this release reads up to {newest}");
        Self::new("newer-format", message).with_help("a newer Spirel can read it")
    }

    /// Says which of several inputs has the problem.
    #[must_use]
    pub fn about(mut self, name: &str) -> Self {
        self.0.message.insert_str(0, &format!("{name}: "));
        self
    }

    /// Says where the problem lies.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.0.location = location;
        self
    }

    /// Adds details, each of which is shown on a line of its own.
    #[must_use]
    pub fn with_notes(mut self, notes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.notes.extend(notes.into_iter().map(Into::into));
        self
    }

    /// Says what the user can do about it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Says which of Vulkan's valid usage statements is broken, or that none is.
    #[must_use]
    pub fn with_vuid(mut self, vuid: Option<String>) -> Self {
        self.0.vuid = vuid;
        self
    }

    /// The name of Vulkan's valid usage statement, such as `VUID-StandaloneSpirv-None-04633`.
    pub fn vuid(&self) -> Option<&str> {
        self.0.vuid.as_deref()
    }

    /// The stable name of this kind of problem.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    /// The message, and where in the input the problem lies.
    pub fn headline(&self) -> String {
        match self.location() {
            Location::Module => self.message().into(),
            Location::Word(word) => format!("{} (at word {word})", self.message()),
            Location::Text(range) => format!("{} (at byte {})", self.message(), range.start),
        }
    }

    /// The error of a job that its caller has cancelled.
    pub fn cancelled() -> Self {
        Diagnostic::new("cancelled", "it was cancelled")
    }

    /// The same, with `reword` applied to the message and to each note.
    pub fn reworded(mut self, reword: impl Fn(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self.0.notes.iter_mut().for_each(|note| *note = reword(note));
        self
    }

    /// The details.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        self.notes().iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl std::error::Error for Diagnostic {}
