//! Puts the validator's errors in the user's terms: lines of assembly, names of ids, functions and sources.
//!
//! A binary is disassembled, and that text assembled again, so both kinds of input have a text and a map
//! into it. Only an invalid module pays for that.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};
use serde::Serialize;
use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo};
use spirel_core::text::{AssembleOptions, DisassembleOptions, SourceMap, assemble_mapped, disassemble_bytes};
use spirel_core::{Diagnostic, Location};

use crate::message;

/// One error. Its fields are those of `--message-format json`.
#[derive(Serialize)]
pub struct Explained {
    file: String,
    code: &'static str,
    vuid: Option<String>,
    message: String,
    help: Option<String>,
    /// Of the instruction, in the binary.
    word: Option<usize>,
    /// In the text, or in what `spirel dis` prints.
    line: Option<usize>,
    instruction: Option<String>,
    function: Option<String>,
    /// `FILE:LINE`, from debug information.
    source: Option<String>,
}

/// Assembly, and where each instruction is in it.
pub struct Listing {
    text: Vec<u8>,
    map: SourceMap,
    line_starts: Vec<usize>,
}

impl Listing {
    pub fn of_text(text: Vec<u8>, options: &AssembleOptions) -> Listing {
        let map = assemble_mapped(&text, options).map(|(_, map)| map).unwrap_or_default();
        let breaks = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
        Listing { line_starts: [0].into_iter().chain(breaks).collect(), text, map }
    }

    /// It is empty if the module is too broken to be disassembled.
    pub fn of_binary(words: &[u32]) -> Listing {
        let binary = Binary::parse_with_max_id_bound(words, u32::MAX);
        let text = binary.and_then(|binary| disassemble_bytes(&binary, &DisassembleOptions::default()));
        Listing::of_text(text.unwrap_or_default(), &AssembleOptions::default())
    }

    fn excerpt(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[range]).lines().next().unwrap_or_default().trim_end().to_owned()
    }

    fn name(&self, binary: &Binary<'_>, id: u32) -> Option<String> {
        let line = self.excerpt(self.map.range(binary.definition(id)?.offset as usize)?);
        line.split([' ', '\t', '=']).next().filter(|name| name.starts_with('%')).map(str::to_owned)
    }

    /// Replaces each `%7` by the name that the listing has for it.
    fn with_names(&self, binary: &Binary<'_>, message: &str) -> String {
        let mut parts = message.split('%');
        let mut named = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
            let name = digits.parse().ok().and_then(|id| self.name(binary, id));
            named += &name.unwrap_or_else(|| format!("%{digits}"));
            named += rest;
        }
        named
    }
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
            Location::Word(word) => (Some(*word), listing.map.range(*word)),
            Location::Text(range) => (None, Some(range.clone())),
            Location::Module => (None, None),
        };
        let (function, source) = word.and_then(|word| contexts.get(&word)).cloned().unwrap_or_default();
        Explained {
            file: file.to_owned(),
            code: error.code(),
            vuid: error.vuid().map(str::to_owned),
            message: named(error.message()),
            help: error.help().map(str::to_owned),
            word,
            line: range
                .as_ref()
                .map(|range| listing.line_starts.partition_point(|&start| start <= range.start)),
            instruction: range.map(|range| listing.excerpt(range)),
            function: function.map(|id| named(&format!("%{id}"))),
            source,
        }
    };
    errors.iter().map(explain).collect()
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
        let title = |text: String| Level::ERROR.primary_title(text).id(self.code);
        let group = match (&self.instruction, self.line, self.word) {
            (Some(text), Some(line), _) => {
                let marked = AnnotationKind::Primary.span(0..text.len());
                title(self.message.clone())
                    .element(Snippet::source(text).line_start(line).path(&self.file).annotation(marked))
            }
            (.., Some(word)) => {
                Group::with_title(title(format!("{}: {} (at word {word})", self.file, self.message)))
            }
            _ => Group::with_title(title(format!("{}: {}", self.file, self.message))),
        };
        let notes =
            [("in the function", &self.function), ("from", &self.source), ("this breaks", &self.vuid)];
        let notes = notes
            .into_iter()
            .filter_map(|(label, value)| Some(Level::NOTE.message(format!("{label} {}", value.as_ref()?))));
        message::render(
            group.elements(notes).elements(self.help.as_ref().map(|help| Level::HELP.message(help))),
        )
    }

    /// One line.
    pub fn short(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let vuid = self.vuid.as_ref().map(|vuid| format!(" [{vuid}]")).unwrap_or_default();
        format!("{}{line}: error[{}]: {}{vuid}\n", self.file, self.code, self.message)
    }

    /// One object on one line.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers can be written") + "\n"
    }
}
