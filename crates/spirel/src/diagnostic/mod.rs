//! Errors and warnings, as data.
//!
//! A job on bare words gives diagnostics that know only a word offset. A [`Source`](crate::Source) or a
//! [`TextFile`](crate::TextFile) adds their `context`: the file, the line and the function. `render` lays them out.

mod context;
#[cfg(feature = "reports")]
mod render;

use std::fmt;
use std::ops::Range;

use spirel_core::Location;
use spirel_core::text::escaped;

pub(crate) use self::context::{Context, explain};
#[cfg(feature = "reports")]
pub use self::render::Format;

/// The code of a fault in Spirel.
pub(crate) const INTERNAL_ERROR: &str = "internal-error";

/// A result whose error is Spirel's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed: one problem or more. It displays as one line for each.
///
/// ```
/// let error = spirel::Assembler::new().assemble("OpCapabilty Shader").unwrap_err();
/// assert_eq!(error.diagnostics()[0].span(), Some(0..11));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) Vec<Diagnostic>);

impl Error {
    /// The error with which a pass of your own gives up. Its code is `custom`.
    pub fn custom(message: impl Into<String>) -> Error {
        Error::new("custom", message)
    }

    /// An error of your own, to be shown beside Spirel's.
    pub fn new(code: &'static str, message: impl Into<String>) -> Error {
        spirel_core::Diagnostic::new(code, message).into()
    }

    /// Adds advice to each problem.
    #[must_use]
    pub fn with_help(self, help: &str) -> Error {
        self.map(|diagnostic| Diagnostic { inner: diagnostic.inner.with_help(help), ..diagnostic })
    }

    /// Its problems, and then those of `other`.
    #[must_use]
    pub fn and(mut self, other: Error) -> Error {
        self.0.extend(other.0);
        self
    }

    /// Names the file, or other subject, of each problem that has none yet.
    #[must_use]
    pub fn in_file(self, name: &str) -> Error {
        self.in_text(name, &[])
    }

    /// The problems, of which there is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Whether this is a bug in Spirel, and no fault of the input.
    pub fn is_internal(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.code() == INTERNAL_ERROR)
    }

    pub(crate) fn all(diagnostics: Vec<spirel_core::Diagnostic>) -> Error {
        Error(diagnostics.into_iter().map(Diagnostic::new).collect())
    }

    /// The validator's verdict on a module.
    pub(crate) fn invalid(diagnostics: Vec<spirel_core::Diagnostic>) -> Error {
        Error::all(diagnostics).map(|diagnostic| Diagnostic { is_verdict: true, ..diagnostic })
    }

    /// The validator's verdict on `words`, which Spirel made and the caller has not seen. The diagnostics therefore
    /// quote their instructions, under the name `file`, and have no word offset.
    pub(crate) fn invalid_result(
        code: &'static str,
        subject: &str,
        file: &str,
        words: &[u32],
        diagnostics: Vec<spirel_core::Diagnostic>,
    ) -> Error {
        let listing = spirel_core::text::Listing::of_binary(words);
        explain(Error::invalid(diagnostics), file, words, &listing).map(|diagnostic| {
            let inner = spirel_core::Diagnostic::new(code, format!("{subject}: {}", diagnostic.message()))
                .with_vuid(diagnostic.vuid().map(str::to_owned));
            let inner = diagnostic.help().into_iter().fold(inner, spirel_core::Diagnostic::with_help);
            let context =
                diagnostic.context.map(|context| Box::new(Context { is_named_in_message: true, ..*context }));
            Diagnostic { inner, context, ..diagnostic }
        })
    }

    /// Starts each message with the name of its module, for a job on several that the caller did not give as files.
    pub(crate) fn naming_modules(self) -> Error {
        self.map(|mut diagnostic| {
            if let Some(context) = diagnostic.context.as_mut().filter(|context| !context.is_named_in_message)
            {
                context.is_named_in_message = true;
                diagnostic.inner = diagnostic.inner.about(&context.file);
            }
            diagnostic
        })
    }

    /// Places each problem that has no file yet in `text`, which is called `name`.
    pub(crate) fn in_text(self, name: &str, text: &[u8]) -> Error {
        self.map(|diagnostic| diagnostic.in_text(name, text))
    }

    /// For a callback of the internal crates, which pass on one problem.
    #[cfg(feature = "fuzz")]
    pub(crate) fn into_first(mut self) -> spirel_core::Diagnostic {
        self.0.swap_remove(0).inner
    }

    pub(crate) fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Error {
        Error(self.0.into_iter().map(change).collect())
    }
}

/// Lets `?` take the errors of the internal crates, and that of parsing a `Pass`.
#[doc(hidden)]
impl From<spirel_core::Diagnostic> for Error {
    fn from(diagnostic: spirel_core::Diagnostic) -> Error {
        Error::all(vec![diagnostic])
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error(vec![diagnostic])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}

/// Whether a [`Diagnostic`] stops the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// One problem. It displays as one line, in which the control characters of a module's names are escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub(crate) inner: spirel_core::Diagnostic,
    pub(crate) severity: Severity,
    /// Whether it judges the module, and so is shown with its instruction even if the module is a binary.
    pub(crate) is_verdict: bool,
    pub(crate) context: Option<Box<Context>>,
}

impl Diagnostic {
    pub(crate) fn new(inner: spirel_core::Diagnostic) -> Diagnostic {
        Diagnostic { inner, severity: Severity::Error, is_verdict: false, context: None }
    }

    pub(crate) fn in_text(mut self, name: &str, text: &[u8]) -> Diagnostic {
        let span = self.span();
        self.context.get_or_insert_with(|| Box::new(Context::in_text(name, text, span)));
        self
    }

    /// `FILE: `, if the message needs that before it.
    fn prefix(&self) -> String {
        let context = self.context.as_ref().filter(|context| !context.is_named_in_message);
        context.map(|context| format!("{}: ", context.file)).unwrap_or_default()
    }

    /// The stable name of this kind of problem, such as `bad-magic`.
    pub fn code(&self) -> &str {
        self.inner.code()
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong. The wording may change.
    pub fn message(&self) -> &str {
        self.inner.message()
    }

    /// Its details, such as each need that a target cannot meet, or the lines of a driver's log.
    pub fn notes(&self) -> &[String] {
        self.inner.notes()
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.inner.help()
    }

    /// The name of the Vulkan rule that is broken.
    pub fn vuid(&self) -> Option<&str> {
        self.inner.vuid()
    }

    /// The position of the first word of the instruction, if the problem is in one of a binary.
    pub fn word(&self) -> Option<usize> {
        if let Location::Word(word) = self.inner.location() { Some(*word) } else { None }
    }

    /// The bytes at fault, if the problem is in a text.
    pub fn span(&self) -> Option<Range<usize>> {
        if let Location::Text(range) = self.inner.location() { Some(range.clone()) } else { None }
    }

    /// The name of the [`Source`](crate::Source) or [`TextFile`](crate::TextFile) that has the problem.
    pub fn file(&self) -> Option<&str> {
        Some(&self.context.as_ref()?.file)
    }

    /// The line in that file, from 1. For a binary it is the line of the default disassembly.
    pub fn line(&self) -> Option<usize> {
        Some(self.context.as_ref()?.excerpt.as_ref()?.line)
    }

    /// The number of the instruction in its module, from 1, for a verdict that has a file.
    pub fn instruction_number(&self) -> Option<usize> {
        Some(self.context.as_ref()?.ordinal).filter(|&number| number > 0)
    }

    /// The text of the instruction or token at fault, up to any line break.
    pub fn excerpt(&self) -> Option<&str> {
        let excerpt = self.context.as_ref()?.excerpt.as_ref()?;
        Some(&excerpt.text[excerpt.marked.clone()])
    }

    /// The function that holds the instruction, such as `%main`.
    pub fn function(&self) -> Option<&str> {
        self.context.as_ref()?.function.as_deref()
    }

    /// Where the instruction came from, as `FILE:LINE`, if the module has debug information.
    pub fn source_location(&self) -> Option<&str> {
        self.context.as_ref()?.source_location.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escaped(&self.prefix(), &[]))?;
        self.vuid().iter().try_for_each(|vuid| write!(f, "[{vuid}] "))?;
        f.write_str(&escaped(&self.inner.headline(), &[]))?;
        self.notes().iter().try_for_each(|note| write!(f, "; {}", escaped(note, &[])))
    }
}

/// Something that a job could not do, and went on without. It displays as one sentence, in which the control
/// characters of a module's names are escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(pub(crate) String);

/// Its code is `warning`.
impl From<Warning> for Diagnostic {
    fn from(warning: Warning) -> Diagnostic {
        let inner = spirel_core::Diagnostic::new("warning", warning.0);
        Diagnostic { severity: Severity::Warning, ..Diagnostic::new(inner) }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escaped(&self.0, &[]))
    }
}
