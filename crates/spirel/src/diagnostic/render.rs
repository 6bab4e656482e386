//! Lays diagnostics out, for people and for programs.
//!
//! Names come from files that strangers wrote, so each passes [`one_line`], which escapes what would act on a terminal.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;
use spirel_core::text::one_line;

use super::{Context, Diagnostic, Error, Severity};

/// How a [`Diagnostic`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// With the line at fault, carets under it, and notes.
    Human,
    /// The same, with ANSI colours.
    Colored,
    /// One line: `FILE:LINE: error[CODE]: MESSAGE`.
    Short,
    /// One JSON object on one line.
    Json,
    /// In the shape that SPIRV-Tools prints, for the scripts that parse it.
    SpirvTools,
}

/// The fields of [`Format::Json`].
#[derive(Serialize)]
struct Json<'a> {
    file: Option<&'a str>,
    code: &'a str,
    vuid: Option<&'a str>,
    message: &'a str,
    help: Option<&'a str>,
    word: Option<usize>,
    line: Option<usize>,
    instruction: Option<&'a str>,
    function: Option<&'a str>,
    source: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
}

impl Error {
    /// Every problem, one after another.
    pub fn render(&self, format: Format) -> String {
        self.0.iter().map(|diagnostic| diagnostic.render(format)).collect()
    }
}

impl Diagnostic {
    /// The text ends with a line feed.
    pub fn render(&self, format: Format) -> String {
        let nowhere = Context::default();
        let context = self.context.as_deref().unwrap_or(&nowhere);
        match format {
            Format::Human => Renderer::plain().render(&[self.annotated(context)]) + "\n",
            Format::Colored => Renderer::styled().render(&[self.annotated(context)]) + "\n",
            Format::Short => self.short(),
            Format::Json => self.json(),
            Format::SpirvTools => self.as_spirv_tools(context),
        }
    }

    fn label(&self) -> &'static str {
        match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }

    fn annotated<'a>(&'a self, context: &'a Context) -> Group<'a> {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let title = |text: &str| level.primary_title(one_line(text)).id(self.code());
        let group = match &context.excerpt {
            Some(excerpt) => title(self.message()).element(
                Snippet::source(&excerpt.text)
                    .line_start(excerpt.line)
                    .path(one_line(&context.file))
                    .annotation(AnnotationKind::Primary.span(excerpt.marked.clone())),
            ),
            None => Group::with_title(title(&(self.prefix() + &self.inner.headline()))),
        };
        let facts = [
            ("in the function", self.function()),
            ("from", self.source_location()),
            ("this breaks", self.vuid()),
        ];
        let facts = facts.into_iter().filter_map(|(label, value)| Some(format!("{label} {}", value?)));
        group
            .elements(
                self.notes().iter().cloned().chain(facts).map(|note| Level::NOTE.message(one_line(&note))),
            )
            .elements(self.help().map(|help| Level::HELP.message(one_line(help))))
    }

    fn short(&self) -> String {
        let place = match (self.file(), self.line()) {
            (Some(file), Some(line)) => format!("{file}:{line}: "),
            _ => self.prefix(),
        };
        let vuid = self.vuid().map(|vuid| format!(" [{vuid}]")).unwrap_or_default();
        one_line(&format!("{place}{}[{}]: {}{vuid}", self.label(), self.code(), self.message())) + "\n"
    }

    fn json(&self) -> String {
        let object = Json {
            file: self.file(),
            code: self.code(),
            vuid: self.vuid(),
            message: self.message(),
            help: self.help(),
            word: self.word(),
            line: self.line(),
            instruction: self.excerpt(),
            function: self.function(),
            source: self.source_location(),
            notes: self.notes(),
        };
        serde_json::to_string(&object).expect("strings and numbers can be written") + "\n"
    }

    fn as_spirv_tools(&self, context: &Context) -> String {
        let indented = |text: &str| format!("  {}\n", one_line(text));
        let (headline, quoted) = match &context.excerpt {
            _ if self.is_verdict => {
                let vuid = self.vuid().map(|vuid| format!("[{vuid}] ")).unwrap_or_default();
                (format!("line {}: {vuid}{}", context.ordinal, self.message()), self.excerpt())
            }
            Some(excerpt) => (format!("{}: {}: {}", excerpt.line, excerpt.column, self.message()), None),
            None => (format!("line 0: {}{}", self.prefix(), self.inner.headline()), None),
        };
        let notes: String = self.notes().iter().map(|note| indented(note)).collect();
        let quoted = quoted.map(|text| indented(text) + "\n").unwrap_or_default();
        format!("{}: {}\n{notes}{quoted}", self.label(), one_line(&headline))
    }
}
