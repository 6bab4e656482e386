//! Errors. No conversion from an internal type is public, so none of those becomes part of the API.

use std::fmt;
use std::ops::Range;

use spirel_core::Location;
use spirel_core::text::escaped;

/// A result whose error is Spirel's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed: one problem or more. It displays as one line for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    /// The error with which a pass of your own gives up. Its code is `custom`.
    pub fn custom(message: impl Into<String>) -> Error {
        Error::one(spirel_core::Diagnostic::new("custom", message))
    }

    /// The problems, of which there is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    pub(crate) fn one(diagnostic: spirel_core::Diagnostic) -> Error {
        Error::all(vec![diagnostic])
    }

    pub(crate) fn all(diagnostics: Vec<spirel_core::Diagnostic>) -> Error {
        Error(diagnostics.into_iter().map(Diagnostic).collect())
    }

    /// Says which of the caller's modules has the problems.
    pub(crate) fn about(self, name: &str) -> Error {
        Error::all(self.0.into_iter().map(|diagnostic| diagnostic.0.about(name)).collect())
    }

    /// Problems in a module that the caller has not seen, and so without their places.
    pub(crate) fn within(
        code: &'static str,
        subject: &str,
        diagnostics: &[spirel_core::Diagnostic],
    ) -> Error {
        let reword = |inner: &spirel_core::Diagnostic| {
            let outer = spirel_core::Diagnostic::new(code, format!("{subject}: {}", inner.message()))
                .with_vuid(inner.vuid().map(str::to_owned));
            inner.help().into_iter().fold(outer, spirel_core::Diagnostic::with_help)
        };
        Error::all(diagnostics.iter().map(reword).collect())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}

/// One problem. It displays as one line, in which the control characters of a module's names are escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(spirel_core::Diagnostic);

impl Diagnostic {
    /// The stable name of this kind of problem, such as `bad-magic`.
    pub fn code(&self) -> &str {
        self.0.code()
    }

    /// What is wrong. The wording may change.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// Its details, such as each need that a target cannot meet, or the lines of a driver's log.
    pub fn notes(&self) -> &[String] {
        self.0.notes()
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help()
    }

    /// The name of the Vulkan rule that is broken.
    pub fn vuid(&self) -> Option<&str> {
        self.0.vuid()
    }

    /// The position of the first word of the instruction, if the problem is in one of a binary.
    pub fn word(&self) -> Option<usize> {
        if let Location::Word(word) = self.0.location() { Some(*word) } else { None }
    }

    /// The bytes at fault, if the problem is in a text.
    pub fn span(&self) -> Option<Range<usize>> {
        if let Location::Text(range) = self.0.location() { Some(range.clone()) } else { None }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.vuid().iter().try_for_each(|vuid| write!(f, "[{vuid}] "))?;
        f.write_str(&escaped(&self.0.headline(), &[]))?;
        self.notes().iter().try_for_each(|note| write!(f, "; {}", escaped(note, &[])))
    }
}
