//! Looking at modules, which may be invalid as long as each instruction can be decoded.

use spirel_core::text::Listing;
use spirel_inspect::cfg::Graph;
pub use spirel_inspect::sources::{Origin, SourceFile};
use spirel_inspect::{diff, xref};

use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::source::Source;
use crate::words::parse;

/// Compares modules by structure, as `spirel diff` does.
///
/// ```
/// let old = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// let new = spirel::Optimizer::new().flag("--strip-debug")?.optimize(&old)?.words;
/// let text = spirel::inspect::Differ::new().diff(&old, &new)?;
/// assert!(text.lines().any(|line| line.starts_with('-') && line.contains("OpName")));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Differ {
    options: diff::Options,
}

impl Differ {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    switches! {
        /// Colours the lines that differ with ANSI escape sequences.
        color,
        /// Does not align the opcodes.
        no_indent,
        /// Leaves out the comments that show the header.
        no_header,
        /// First lists each id of the old module with its partner.
        with_id_map,
        /// Does not pair variables by their descriptor sets and bindings.
        ignore_set_binding,
        /// Does not pair variables by their locations.
        ignore_location,
        /// Calls ids by the names that the disassembly of the old module has, such as `%main`.
        friendly_names,
    }

    /// The text of `old`, with `-` before each line that `new` lacks, and `+` before each that it adds.
    pub fn diff(&self, old: &[u32], new: &[u32]) -> Result<String> {
        Ok(diff::diff(&parse(old)?, &parse(new)?, &self.options)?)
    }

    /// The same for files, into which errors then point.
    pub fn diff_sources(&self, old: &Source, new: &Source) -> Result<String> {
        [old, new].into_iter().try_for_each(|source| source.with_binary(diff::check))?;
        let new = new.words()?;
        old.process(|old| self.diff(old, &new))
    }
}

/// The control flow of a module, as `spirel cfg` draws it.
#[derive(Clone, Debug)]
pub struct FlowGraph(Graph);

impl FlowGraph {
    /// Reads all functions.
    pub fn of(words: &[u32]) -> Result<FlowGraph> {
        Ok(FlowGraph(Graph::of(&parse(words)?)?))
    }

    /// As input for Graphviz.
    pub fn dot(&self) -> String {
        self.0.dot()
    }

    /// As an SVG picture.
    pub fn svg(&self) -> String {
        self.0.svg()
    }
}

/// An instruction that [`references`] found. Lines and ids are those that the default
/// [`Disassembler`](crate::Disassembler) writes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The number of its line, from 1.
    pub line: usize,
    /// Its text, up to any line break.
    pub instruction: String,
    /// Whether it defines the subject, or with an opcode any id.
    pub is_definition: bool,
    /// The function around it, such as `%main`.
    pub function: Option<String>,
    /// Where the subject lives.
    pub role: Role,
}

/// Where an id lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It is a function, or outside any.
    Global,
    /// It is inside a function.
    Local,
    /// It is a function's parameter.
    Argument,
}

impl Role {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Role::Global => "global",
            Role::Local => "local",
            Role::Argument => "argument",
        }
    }
}

/// The definition and every use of a name or of an id such as `%42`, or every instruction with an opcode such as
/// `OpKill`, as `spirel xref` lists them.
pub fn references(words: &[u32], subject: &str) -> Result<Vec<Reference>> {
    Ok(to_public(xref::find(&parse(words)?, &Listing::of_binary(words), subject)?))
}

/// The same for a file. If that is text, lines and ids are its own.
pub fn references_in(source: &Source, subject: &str) -> Result<Vec<Reference>> {
    source.with_binary(|binary| xref::find(binary, &source.listing(binary.words()), subject)).map(to_public)
}

fn to_public(found: Vec<xref::Reference>) -> Vec<Reference> {
    let public = |xref::Reference { line, instruction, is_definition, function, role }| {
        let role = match role {
            xref::Role::Global => Role::Global,
            xref::Role::Local => Role::Local,
            xref::Role::Argument => Role::Argument,
        };
        Reference { line, instruction, is_definition, function, role }
    };
    found.into_iter().map(public).collect()
}

/// Warns of each derivative that is taken in divergent control flow, as `spirel lint` does.
///
/// ```
/// let source = spirel::Source::new("scale", include_bytes!("../examples/scale.spvasm").into());
/// assert!(spirel::inspect::lint(&source)?.is_empty());
/// # Ok::<(), spirel::Error>(())
/// ```
pub fn lint(source: &Source) -> Result<Vec<Diagnostic>> {
    let found = source.locate(Error::invalid(source.with_binary(spirel_inspect::lint::lint)?));
    Ok(found.map(|diagnostic| Diagnostic { severity: Severity::Warning, ..diagnostic }).0)
}

/// The source files, entry points and compiler's arguments that a module records, as `spirel objdump` shows them.
pub fn origin(words: &[u32]) -> Result<Origin> {
    Ok(spirel_inspect::sources::origin(&parse(words)?)?)
}
