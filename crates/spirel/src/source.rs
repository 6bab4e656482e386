//! Files as users save them, with the names and lines by which errors point into them.

use std::borrow::Cow;

use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND, Header};
use spirel_core::grammar::{Capability, ExecutionModel};
use spirel_core::text::{self, AssembleOptions, Input, Listing};
use spirel_core::view::EntryPoint;
use spirel_needs::Declared;

use crate::diagnostic::{Diagnostic, Error, Result, explain};
use crate::target::TargetEnv;
use crate::words::parse;

/// How a [`Source`] is read.
#[derive(Clone, Copy, Debug)]
pub struct Reader {
    options: ReadOptions,
}

#[derive(Clone, Copy, Debug)]
struct ReadOptions {
    target_env: Option<TargetEnv>,
    max_id_bound: u32,
    preserve_numeric_ids: bool,
    any_version: bool,
    ignore_version_comment: bool,
    prefer_version_comment: bool,
}

impl Default for Reader {
    fn default() -> Reader {
        let options = ReadOptions {
            target_env: None,
            max_id_bound: DEFAULT_MAX_ID_BOUND,
            preserve_numeric_ids: false,
            any_version: false,
            ignore_version_comment: false,
            prefer_version_comment: false,
        };
        Reader { options }
    }
}

impl Reader {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decides the version of text, and refuses a newer binary. Without it, text has the version in its leading
    /// `; Version:` comment, or the newest.
    #[must_use]
    pub fn target_env(mut self, env: impl Into<Option<TargetEnv>>) -> Self {
        self.options.target_env = env.into();
        self
    }

    /// Refuses a module whose id bound is larger.
    #[must_use]
    pub fn max_id_bound(mut self, limit: u32) -> Self {
        self.options.max_id_bound = limit;
        self
    }

    switches! {
        /// Makes `%7` in text id 7. Named ids fill the gaps.
        preserve_numeric_ids,
        /// Takes a binary even if it is too new for the environment.
        any_version,
        /// Assembles text for the newest version whatever its comments say, as SPIRV-Tools does.
        ignore_version_comment,
        /// Lets the `; Version:` comment of text win over the environment, so that a disassembly stays the module that it was.
        prefer_version_comment,
    }

    /// Takes the contents of the file called `name`. What is wrong with them shows when they are used.
    pub fn read(&self, name: impl Into<String>, bytes: Vec<u8>) -> Source {
        Source { name: name.into(), content: Content::File(Input::new(bytes)), options: self.options }
    }
}

/// A module as its file holds it: a binary in either byte order, a hex stream, or assembly text.
///
/// Every job takes bare words. Run it through [`Source::process`], and its errors point into the file.
///
/// ```
/// use spirel::{Source, Validator};
///
/// let text = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n%bad = OpTypeInt 7 0\n";
/// let source = Source::new("sky.spvasm", text.into());
/// let error = source.process(|words| Validator::new().validate(words)).unwrap_err();
/// assert!(error.diagnostics().iter().any(|it| it.file() == Some("sky.spvasm") && it.line() == Some(3)));
/// ```
pub struct Source {
    name: String,
    content: Content,
    options: ReadOptions,
}

enum Content {
    File(Input),
    Words(Vec<u32>),
}

impl Source {
    /// Takes the contents of the file called `name`, with the default [`Reader`].
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> Source {
        Reader::new().read(name, bytes)
    }

    /// Gives a name to words, with no limit on their ids.
    pub fn from_words(name: impl Into<String>, words: Vec<u32>) -> Source {
        let options = Reader::new().max_id_bound(u32::MAX).options;
        Source { name: name.into(), content: Content::Words(words), options }
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The module's words. A binary must be well formed. Text need not give one that is, as `!word` exists to write
    /// malformed modules.
    pub fn words(&self) -> Result<Cow<'_, [u32]>> {
        let words = self.unchecked_words().and_then(|words| {
            if self.text().is_none() {
                self.check_header(&words)?;
                parse(&words)?;
            }
            Ok(words)
        });
        words.map_err(|error| self.locate(error))
    }

    /// Whether it is a module that declares the capability `Shader`.
    pub fn is_shader(&self) -> bool {
        let declares =
            |words: &[u32]| parse(words).is_ok_and(|binary| Declared::of(&binary).has(Capability::Shader));
        self.unchecked_words().is_ok_and(|words| declares(&words))
    }

    /// Whether it is a module that has an entry point of the fragment stage, and so can be drawn.
    pub fn is_fragment_shader(&self) -> bool {
        let has_entry = |binary: Binary<'_>| {
            binary
                .preamble()
                .filter_map(EntryPoint::read)
                .any(|entry| entry.model == ExecutionModel::Fragment)
        };
        self.unchecked_words().is_ok_and(|words| parse(&words).is_ok_and(has_entry))
    }

    /// Runs `job` on the module's words, and makes its errors point into this file.
    pub fn process<T>(&self, job: impl FnOnce(&[u32]) -> Result<T>) -> Result<T> {
        let words = self.unchecked_words().map_err(|error| self.locate(error))?;
        self.check_header(&words).and_then(|()| job(&words)).map_err(|error| {
            // A cut is the cause of whatever else a job finds. The validator looks for one itself.
            let is_open = |diagnostic: &Diagnostic| !diagnostic.is_verdict && diagnostic.context.is_none();
            let cut = error.0.iter().all(is_open).then(|| parse(&words).ok()?.truncation()).flatten();
            self.locate(cut.map_or(error, Error::from))
        })
    }

    /// Makes the problems of `error`, which a job found in this module, point into this file. Those that have a file
    /// already stay as they are.
    pub fn locate(&self, error: Error) -> Error {
        let lacks_context = |diagnostic: &&Diagnostic| diagnostic.context.is_none();
        if error.0.iter().filter(lacks_context).any(|diagnostic| diagnostic.is_verdict) {
            let words = self.unchecked_words().unwrap_or_default();
            return explain(error, &self.name, &words, &self.listing(&words));
        }
        let Some(text) = self.text() else { return error.in_file(&self.name) };
        // Text is assembled once more to learn where its instructions lie, so only a failure pays for that.
        let needs_map = error.0.iter().filter(lacks_context).any(|diagnostic| diagnostic.word().is_some());
        let map = needs_map.then(|| text::assemble_mapped(text, &self.assemble_options(text)).ok()).flatten();
        let relocate = |diagnostic: Diagnostic| match &map {
            Some((_, map)) if diagnostic.context.is_none() => {
                Diagnostic { inner: map.relocate(diagnostic.inner), ..diagnostic }
            }
            _ => diagnostic,
        };
        error.map(relocate).in_text(&self.name, text)
    }

    /// The words, whether or not they are well formed. Errors are not located yet.
    pub(crate) fn unchecked_words(&self) -> Result<Cow<'_, [u32]>> {
        match &self.content {
            Content::Words(words) => Ok(words.into()),
            Content::File(input) => match input.binary()? {
                Some(words) => Ok(words),
                None => {
                    Ok(text::assemble_bytes(input.bytes(), &self.assemble_options(input.bytes()))?.into())
                }
            },
        }
    }

    /// The lines and names of its text, or else of the disassembly of its `words`.
    pub(crate) fn listing(&self, words: &[u32]) -> Listing {
        match self.text() {
            Some(text) => Listing::of_text(text.to_vec(), &self.assemble_options(text)),
            None => Listing::of_binary(words),
        }
    }

    /// Runs a job of the internal crates, which take a parsed module.
    #[cfg(any(feature = "inspect", feature = "reports", feature = "run"))]
    pub(crate) fn with_binary<T>(
        &self,
        job: impl FnOnce(&Binary<'_>) -> spirel_core::Result<T>,
    ) -> Result<T> {
        self.process(|words| Ok(job(&parse(words)?)?))
    }

    fn text(&self) -> Option<&[u8]> {
        match &self.content {
            Content::File(input) if !matches!(input.binary(), Ok(Some(_))) => Some(input.bytes()),
            _ => None,
        }
    }

    fn assemble_options(&self, text: &[u8]) -> AssembleOptions {
        let declared = || text::declared_env(text).filter(|_| !self.options.ignore_version_comment);
        let preferred = self.options.prefer_version_comment.then(declared).flatten();
        AssembleOptions {
            target_env: preferred
                .or(self.options.target_env.map(|env| env.0))
                .or_else(declared)
                .unwrap_or_default(),
            preserve_numeric_ids: self.options.preserve_numeric_ids,
        }
    }

    /// Each job parses the instructions, so doing that here too would only cost time.
    fn check_header(&self, words: &[u32]) -> Result<()> {
        let header = Header::parse(words, self.options.max_id_bound)?;
        if !self.options.any_version {
            self.options.target_env.unwrap_or_default().0.check_version(header.version)?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A file of text that is no module: rules, a job, a profile, a table or a list of flags.
#[derive(Clone, Debug)]
pub struct TextFile {
    name: String,
    text: String,
}

impl TextFile {
    /// Takes UTF-8, or UTF-16 with a byte-order mark, with any line ends.
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Result<TextFile> {
        let name = name.into();
        match text::decode(bytes) {
            Ok(text) => Ok(TextFile { name, text: text.into() }),
            Err(error) => Err(Error::from(error).in_file(&name)),
        }
    }

    /// For text that a caller gave as a string, whose spans must stay those of that string.
    #[cfg(any(feature = "opt", feature = "run"))]
    pub(crate) fn verbatim(name: &str, text: &str) -> TextFile {
        TextFile { name: name.into(), text: text.into() }
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, with a line feed at the end of each line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Makes the problems of `error` point into this file.
    pub(crate) fn locate(&self, error: impl Into<Error>) -> Error {
        error.into().in_text(&self.name, self.text.as_bytes())
    }

    /// Hands the text to a parser of the internal crates.
    pub(crate) fn parse<T>(&self, parser: impl FnOnce(&str) -> spirel_core::Result<T>) -> Result<T> {
        parser(&self.text).map_err(|error| self.locate(error))
    }
}
