//! Runs the case files of `tests/text/`. The requests are:
//!
//! - `--- words FLAGS`: the assembled words, an instruction to a line;
//! - `--- dis FLAGS`: their disassembly, with no header unless the flag `header` is given.
//!
//! An error is an answer too. A source may be a hex stream.

use std::fmt::Write;

use spirel_core::Result;
use spirel_core::binary::{Binary, Header};
use spirel_core::text::{
    AssembleOptions, DisassembleOptions, Input, SourceMap, assemble_mapped, disassemble,
};
use spirel_testing::cases;

fn main() {
    cases::run("tests/text", |source, request| {
        answer(source, request).unwrap_or_else(|error| cases::show_error(source, &error))
    })
}

fn answer(source: &str, request: &str) -> Result<String> {
    let mut flags = request.split_whitespace();
    let verb = flags.next();
    let mut to_words = AssembleOptions::default();
    let mut to_text = DisassembleOptions { no_header: true, ..Default::default() };
    for flag in flags {
        match flag {
            "preserve-numeric-ids" => to_words.preserve_numeric_ids = true,
            "header" => to_text.no_header = false,
            "raw-id" => to_text.raw_id = true,
            "no-indent" => to_text.no_indent = true,
            "color" => to_text.color = true,
            "nested-indent" => to_text.nested_indent = true,
            "reorder-blocks" => to_text.reorder_blocks = true,
            "offsets" => to_text.offsets = true,
            "comment" => to_text.comment = true,
            "handle-unknown-opcodes" => to_text.handle_unknown_opcodes = true,
            env => to_words.target_env = env.parse().expect("a flag or a target environment"),
        }
    }
    let (words, map) = match Input::new(source.into()).binary()? {
        Some(words) => (words.into_owned(), SourceMap::default()),
        None => assemble_mapped(source.as_bytes(), &to_words)?,
    };
    match verb {
        Some("words") => Ok(show_words(&words, &map)),
        Some("dis") => Binary::parse(&words)
            .and_then(|binary| disassemble(&binary, &to_text))
            .map(|text| text.replace('\x1b', "^["))
            .map_err(|error| map.relocate(error)),
        _ => panic!("unknown request: {request}"),
    }
}

fn show_words(words: &[u32], map: &SourceMap) -> String {
    let mut out = format!("bound {}", words[3]);
    for (at, word) in words.iter().enumerate().skip(Header::LEN) {
        write!(out, "{}{word:08x}", if map.range(at) == map.range(at - 1) { ' ' } else { '\n' }).unwrap();
    }
    out + "\n"
}
