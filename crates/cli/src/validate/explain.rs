//! Puts the validator's errors in the user's terms: lines of assembly, names of ids, functions and sources.
//! Only an invalid module pays for that.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};
use serde::Serialize;
use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Location};
use spirel_inspect::listing::Listing;

use crate::alias;
use crate::message;

/// One error. Its fields are those of `--message-format json`.
#[derive(Serialize)]
pub struct Explained {
    file: String,
    code: &'static str,
    vuid: Option<String>,
    message: String,
    /// The validator gives none, but the passes do.
    #[serde(skip)]
    notes: Vec<String>,
    help: Option<String>,
    /// Of the instruction, in the binary.
    word: Option<usize>,
    /// In the text, or in what `spirel dis` prints.
    line: Option<usize>,
    /// Which instruction it is, from 1, or else 0.
    #[serde(skip)]
    ordinal: usize,
    instruction: Option<String>,
    function: Option<String>,
    /// `FILE:LINE`, from debug information.
    source: Option<String>,
}

/// Explains errors about `words`, which are in the file called `file`.
pub fn explain(file: &str, words: &[u32], listing: &Listing, errors: &[Diagnostic]) -> Vec<Explained> {
    let binary = Binary::parse_with_max_id_bound(words, u32::MAX).ok();
    let contexts = binary.as_ref().map(|binary| contexts(binary, errors)).unwrap_or_default();
    let named = |text: &str| {
        binary.as_ref().map_or_else(|| text.to_owned(), |binary| listing.with_names(binary, text))
    };
    let explain = |error: &Diagnostic| {
        let (word, range) = match error.location() {
            Location::Word(word) => (Some(*word), listing.range(*word)),
            Location::Text(range) => (None, Some(range.clone())),
            Location::Module => (None, None),
        };
        let (function, source) = word.and_then(|word| contexts.get(&word)).cloned().unwrap_or_default();
        Explained {
            file: file.to_owned(),
            code: error.code(),
            vuid: error.vuid().map(str::to_owned),
            message: named(error.message()),
            notes: error.notes().iter().map(|note| named(note)).collect(),
            help: error.help().map(str::to_owned),
            word,
            line: range.as_ref().map(|range| listing.line(range)),
            ordinal: word.zip(binary.as_ref()).map_or(0, |(word, binary)| ordinal(binary, word)),
            instruction: range.map(|range| listing.excerpt(range)),
            function: function.map(|id| named(&format!("%{id}"))),
            source,
        }
    };
    let shown = if alias::current().is_some() { 1 } else { errors.len() };
    errors.iter().take(shown).map(explain).collect()
}

/// Only an alias shows it, and for one error, so a search is cheap enough.
fn ordinal(binary: &Binary<'_>, word: usize) -> usize {
    alias::current().map_or(0, |_| binary.insts().take_while(|inst| inst.offset as usize <= word).count())
}

/// For the word of each error: its function, and its place in the source program.
fn contexts(binary: &Binary<'_>, errors: &[Diagnostic]) -> HashMap<usize, (Option<u32>, Option<String>)> {
    let mut contexts = HashMap::new();
    for error in errors {
        if let Location::Word(word) = *error.location() {
            contexts.insert(word, (None, None));
        }
    }
    let (mut function, mut place) = (None, None);
    for inst in binary.insts() {
        function = if inst.op() == Op::Function { inst.result() } else { function };
        place = marked_place(binary, inst).unwrap_or(place);
        if let Some(context) = contexts.get_mut(&(inst.offset as usize)) {
            let source = place.and_then(|(file, line)| {
                Some(format!("{}:{line}", decode_string(binary.definition(file)?.operands())))
            });
            *context = (function, source);
        }
        place = place.filter(|_| !is_terminator(inst.op()));
        function = function.filter(|_| inst.op() != Op::FunctionEnd);
    }
    contexts
}

/// If `inst` is a line marker, the file's `OpString` and the line that it sets.
fn marked_place(binary: &Binary<'_>, inst: Inst<'_>) -> Option<Option<(u32, u32)>> {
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

impl Explained {
    /// A report with an excerpt, in colours.
    pub fn human(&self) -> String {
        if alias::current().is_some() {
            let vuid = self.vuid.as_ref().map(|vuid| format!("[{vuid}] ")).unwrap_or_default();
            let quoted =
                self.instruction.as_ref().map(|text| format!("  {}\n\n", one_line(text))).unwrap_or_default();
            let notes = message::indented(&self.notes);
            return format!(
                "error: line {}: {vuid}{}\n{notes}{quoted}",
                self.ordinal,
                one_line(&self.message)
            );
        }
        let title = |text: String| Level::ERROR.primary_title(one_line(&text)).id(self.code);
        let group = match (&self.instruction, self.line, self.word) {
            (Some(text), Some(line), _) => {
                let marked = AnnotationKind::Primary.span(0..text.len());
                title(self.message.clone()).element(
                    Snippet::source(text).line_start(line).path(one_line(&self.file)).annotation(marked),
                )
            }
            (.., Some(word)) => {
                Group::with_title(title(format!("{}: {} (at word {word})", self.file, self.message)))
            }
            _ => Group::with_title(title(format!("{}: {}", self.file, self.message))),
        };
        let notes =
            [("in the function", &self.function), ("from", &self.source), ("this breaks", &self.vuid)];
        let notes = notes.into_iter().filter_map(|(label, value)| {
            Some(Level::NOTE.message(format!("{label} {}", one_line(value.as_ref()?))))
        });
        message::render(
            group
                .elements(self.notes.iter().map(|note| Level::NOTE.message(one_line(note))))
                .elements(notes)
                .elements(self.help.as_ref().map(|help| Level::HELP.message(one_line(help)))),
        )
    }

    /// One line.
    pub fn short(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let vuid = self.vuid.as_ref().map(|vuid| format!(" [{vuid}]")).unwrap_or_default();
        one_line(&format!("{}{line}: error[{}]: {}{vuid}", self.file, self.code, self.message)) + "\n"
    }

    /// One object on one line.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers can be written") + "\n"
    }
}
