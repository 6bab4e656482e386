//! Puts a diagnostic in the user's terms: lines of text, names of ids, functions and source locations.
//!
//! This costs a disassembly and a pass over the module, so it is done only once a job has failed.

use std::collections::HashMap;
use std::ops::Range;

use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo};
use spirel_core::text::Listing;

use super::{Diagnostic, Error};

/// Where a problem is, as the user would look for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Context {
    pub file: String,
    /// Whether the message says which module it is about, so that `file` need not precede it.
    pub is_named_in_message: bool,
    pub excerpt: Option<Excerpt>,
    /// The number of the instruction, from 1, or else 0.
    pub ordinal: usize,
    pub function: Option<String>,
    pub source_location: Option<String>,
}

/// One line of text, with the part that is at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub line: usize,
    /// In bytes of the file, from 1.
    pub column: usize,
    pub text: String,
    pub marked: Range<usize>,
}

impl Context {
    pub fn in_text(file: &str, text: &[u8], span: Option<Range<usize>>) -> Context {
        let excerpt = span.filter(|span| span.start <= text.len()).map(|span| Excerpt::of(text, span));
        Context { file: file.into(), excerpt, ..Context::default() }
    }
}

impl Excerpt {
    /// The line on which `span` starts.
    fn of(text: &[u8], span: Range<usize>) -> Excerpt {
        let (before, after) = text.split_at(span.start);
        let line_end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
        let line = 1 + before.iter().filter(|&&byte| byte == line_end).count();
        let before = before.rsplit(|&byte| byte == line_end).next().unwrap_or_default();
        let after = after.split(|byte| matches!(byte, b'\r' | b'\n')).next().unwrap_or_default();
        let (column, (marked, after)) = (before.len() + 1, after.split_at(span.len().min(after.len())));
        let [before, marked, after] = [before, marked, after].map(String::from_utf8_lossy);
        let text = format!("{before}{marked}{after}");
        Excerpt { line, column, text, marked: before.len()..before.len() + marked.len() }
    }
}

/// Gives a context to each problem of `error` that lacks one. They are about `words`, which `listing` shows.
pub(crate) fn explain(error: Error, file: &str, words: &[u32], listing: &Listing) -> Error {
    let binary = Binary::parse_with_max_id_bound(words, u32::MAX).ok();
    let sites = binary.as_ref().map(|binary| sites(binary, &error)).unwrap_or_default();
    let named = |text: &str| {
        binary.as_ref().map_or_else(|| text.to_owned(), |binary| listing.with_names(binary, text))
    };
    error.map(|diagnostic| {
        if diagnostic.context.is_some() {
            return diagnostic;
        }
        let range = diagnostic.word().map_or_else(|| diagnostic.span(), |word| listing.range(word));
        let excerpt = range.map(|range| {
            let (line, text) = (listing.line(&range), listing.excerpt(range));
            Excerpt { line, column: 1, marked: 0..text.len(), text }
        });
        let site = diagnostic.word().and_then(|word| sites.get(&word)).cloned().unwrap_or_default();
        let context = Context {
            file: file.into(),
            is_named_in_message: false,
            excerpt,
            ordinal: site.ordinal,
            function: site.function.map(|id| named(&format!("%{id}"))),
            source_location: site.source_location,
        };
        Diagnostic { inner: diagnostic.inner.reworded(named), context: Some(Box::new(context)), ..diagnostic }
    })
}

/// What a pass over the module tells of one instruction.
#[derive(Clone, Default)]
struct Site {
    ordinal: usize,
    function: Option<u32>,
    source_location: Option<String>,
}

/// The site of each problem, by its word.
fn sites(binary: &Binary<'_>, error: &Error) -> HashMap<usize, Site> {
    let words = error.diagnostics().iter().filter_map(Diagnostic::word);
    let mut sites: HashMap<_, _> = words.map(|word| (word, Site::default())).collect();
    let (mut function, mut line) = (None, None);
    for (inst, ordinal) in binary.insts().zip(1..) {
        function = if inst.op() == Op::Function { inst.result() } else { function };
        line = line_set_by(binary, inst).unwrap_or(line);
        if let Some(site) = sites.get_mut(&(inst.offset as usize)) {
            let source_location = line.and_then(|(file, line)| {
                Some(format!("{}:{line}", decode_string(binary.definition(file)?.operands())))
            });
            *site = Site { ordinal, function, source_location };
        }
        line = line.filter(|_| !is_terminator(inst.op()));
        function = function.filter(|_| inst.op() != Op::FunctionEnd);
    }
    sites
}

/// If `inst` is a line instruction, the file's `OpString` and the line that it sets.
fn line_set_by(binary: &Binary<'_>, inst: Inst<'_>) -> Option<Option<(u32, u32)>> {
    let operand = |id: u32, at: usize| binary.definition(id)?.operands().get(at).copied();
    match (inst.op(), inst.operands()) {
        (Op::Line, &[file, line, ..]) => Some(Some((file, line))),
        (Op::NoLine, _) => Some(None),
        (Op::ExtInst, &[set, number, ref rest @ ..])
            if binary.import(set)?.set == Some(ExtSet::ShaderDebugInfo) =>
        {
            match (ShaderDebugInfo(number), rest) {
                (ShaderDebugInfo::DebugLine, &[source, line, ..]) => {
                    Some(operand(source, 2).zip(operand(line, 0)))
                }
                (ShaderDebugInfo::DebugNoLine, _) => Some(None),
                _ => None,
            }
        }
        _ => None,
    }
}
