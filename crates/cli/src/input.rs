//! Reads a module from a file or standard input, whether it is a binary or text.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_core::text::{self, AssembleOptions, Input};
use spirel_core::{Diagnostic, Location, TargetEnv, file};
use spirel_inspect::listing::Listing;

use crate::alias;
use crate::failure::{Failure, catch_panic};

/// The flags of every command that reads a module.
#[derive(Clone, Copy, clap::Args)]
pub struct Limits {
    /// Refuse a module whose id bound is larger than this
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_ID_BOUND)]
    pub max_id_bound: u32,
}

/// Parses `--target-env`, and lists the choices in help and errors.
pub fn target_env_parser() -> impl TypedValueParser<Value = TargetEnv> {
    PossibleValuesParser::new(TargetEnv::ALL.iter().map(|env| env.name)).try_map(|name| name.parse())
}

/// Whether `path` stands for standard input or output. A file of that name is `./-`.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name by which messages call a file or standard input, and its bytes.
pub fn read(path: &Path) -> Result<(String, Vec<u8>), Failure> {
    let (name, bytes) = if is_standard_stream(path) {
        ("<stdin>".into(), file::read_stream(io::stdin()))
    } else {
        (path.display().to_string(), file::read(path))
    };
    let bytes = bytes.map_err(|error| Failure::io("read", path, &name, &error))?;
    Ok((name, bytes))
}

/// The same as [`read`] for a file that must be text, however it was saved.
pub fn read_text(path: &Path) -> Result<(String, String), Failure> {
    let (name, bytes) = read(path)?;
    let text = text::decode(&bytes).map_err(|error| Failure::new(&name, &[], &error))?;
    Ok((name, text.into()))
}

/// Hands a file's text to `parse`, whose error is then one in that file.
pub fn read_with<T>(path: &Path, parse: impl FnOnce(&[u8]) -> spirel_core::Result<T>) -> Result<T, Failure> {
    let (name, text) = read_text(path)?;
    parse(text.as_bytes()).map_err(|error| Failure::new(&name, text.as_bytes(), &error))
}

/// One input, with the name by which messages call it.
pub struct Source {
    name: String,
    input: Input,
    limits: Limits,
    target_env: Option<TargetEnv>,
    checks_version: bool,
    /// Whether text keeps the numbers of ids such as `%7`.
    pub preserve_numeric_ids: bool,
}

impl Source {
    /// Text will be assembled for `target_env`, or else for the version that it declares.
    pub fn read(path: &Path, limits: Limits, target_env: Option<TargetEnv>) -> Result<Source, Failure> {
        let (name, bytes) = read(path)?;
        let input = Input::new(bytes);
        Ok(Source { name, input, limits, target_env, checks_version: true, preserve_numeric_ids: false })
    }

    /// Takes a binary even if it is too new for the target environment.
    pub fn of_any_version(self) -> Source {
        Source { checks_version: false, ..self }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The module's words. Those of text are not framed, as `!word` exists to write malformed modules.
    pub fn words(&self) -> Result<Cow<'_, [u32]>, Failure> {
        self.run(|| match self.input.binary()? {
            Some(words) => self.parse(&words).map(drop).map(|()| words),
            None => self.assemble(),
        })
    }

    /// The module's words, whether or not they can be framed.
    pub fn unchecked_words(&self) -> spirel_core::Result<Cow<'_, [u32]>> {
        self.input.binary()?.map_or_else(|| self.assemble(), Ok)
    }

    /// Its text and how that is assembled, unless it is a binary.
    pub fn text(&self) -> Option<(&[u8], AssembleOptions)> {
        (!matches!(self.input.binary(), Ok(Some(_)))).then(|| (self.input.bytes(), self.options()))
    }

    /// Of its text, or else of its `words`.
    pub fn listing(&self, words: &[u32]) -> Listing {
        match self.text() {
            Some((text, options)) => Listing::of_text(text.to_vec(), &options),
            None => Listing::of_binary(words),
        }
    }

    /// Hands the module to `job`. Its error or panic becomes a failure that points into this input.
    pub fn with_binary<T>(
        &self,
        job: impl FnOnce(&Binary<'_>) -> spirel_core::Result<T>,
    ) -> Result<T, Failure> {
        self.run(|| {
            let words = self.unchecked_words()?;
            let binary = self.parse(&words)?;
            job(&binary).map_err(|error| binary.truncation().unwrap_or(error))
        })
    }

    fn run<T>(&self, job: impl FnOnce() -> spirel_core::Result<T>) -> Result<T, Failure> {
        catch_panic(Some(&self.name), || job().map_err(|diagnostic| self.failure(diagnostic)))
    }

    fn assemble(&self) -> spirel_core::Result<Cow<'_, [u32]>> {
        text::assemble_bytes(self.input.bytes(), &self.options()).map(Cow::Owned)
    }

    fn options(&self) -> AssembleOptions {
        let declared = || text::declared_env(self.input.bytes()).filter(|_| alias::current().is_none());
        let target_env = self.target_env.or_else(declared);
        AssembleOptions {
            target_env: target_env.unwrap_or_default(),
            preserve_numeric_ids: self.preserve_numeric_ids,
        }
    }

    fn parse<'a>(&self, words: &'a [u32]) -> spirel_core::Result<Binary<'a>> {
        let binary = Binary::parse_with_max_id_bound(words, self.limits.max_id_bound)?;
        if self.checks_version {
            self.target_env.unwrap_or_default().check_version(binary.header().version)?;
        }
        Ok(binary)
    }

    /// A failure that points into this input. Text is assembled once more to learn where its instructions
    /// lie, so only a failure pays for that.
    pub fn failure(&self, mut diagnostic: Diagnostic) -> Failure {
        if let Location::Word(_) = diagnostic.location()
            && let Ok(None) = self.input.binary()
            && let Ok((_, map)) = text::assemble_mapped(self.input.bytes(), &self.options())
        {
            diagnostic = map.relocate(diagnostic);
        }
        Failure::new(&self.name, self.input.bytes(), &diagnostic)
    }
}
