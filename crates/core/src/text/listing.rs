//! The lines and names by which the user knows a module.
//!
//! A binary is disassembled, and that text assembled again, so both kinds of input have a text and a map into it.

use std::ops::Range;

use super::{AssembleOptions, DisassembleOptions, SourceMap, assemble_mapped, disassemble_bytes};
use crate::binary::Binary;

/// Assembly, and where each instruction is in it.
pub struct Listing {
    text: Vec<u8>,
    map: SourceMap,
    line_starts: Vec<usize>,
    /// Whether it is the user's own text, whose ids need not have the numbers that it shows.
    pub is_source: bool,
}

impl Listing {
    /// The listing of a source text. It is empty if the text cannot be assembled.
    pub fn of_text(text: Vec<u8>, options: &AssembleOptions) -> Listing {
        let map = assemble_mapped(&text, options).map(|(_, map)| map).unwrap_or_default();
        let breaks = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
        Listing { line_starts: [0].into_iter().chain(breaks).collect(), text, map, is_source: true }
    }

    /// The listing of a binary. It is empty if the module is too broken to be disassembled.
    pub fn of_binary(words: &[u32]) -> Listing {
        let binary = Binary::parse_with_max_id_bound(words, u32::MAX);
        let text = binary.and_then(|binary| disassemble_bytes(&binary, &DisassembleOptions::default()));
        Listing {
            is_source: false,
            ..Listing::of_text(text.unwrap_or_default(), &AssembleOptions::default())
        }
    }

    /// The bytes of the instruction that starts at this word.
    pub fn range(&self, word: usize) -> Option<Range<usize>> {
        self.map.range(word)
    }

    /// The number of the line on which `range` starts.
    pub fn line(&self, range: &Range<usize>) -> usize {
        self.line_starts.partition_point(|&start| start <= range.start)
    }

    /// The first line of `range`.
    pub fn excerpt(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[range]).lines().next().unwrap_or_default().trim_end().to_owned()
    }

    /// The listing's name for an id, with the `%`.
    pub fn name(&self, binary: &Binary<'_>, id: u32) -> Option<String> {
        let line = self.excerpt(self.map.range(binary.definition(id)?.offset as usize)?);
        line.split([' ', '\t', '=']).next().filter(|name| name.starts_with('%')).map(str::to_owned)
    }

    /// Replaces each `%7` by the name that the listing has for it.
    pub fn with_names(&self, binary: &Binary<'_>, message: &str) -> String {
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
