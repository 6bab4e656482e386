//! Runs the files of `tests/text/`. `SNAPSHOTS=overwrite cargo test` rewrites their expectations.
//!
//! A file holds cases. Each is a line `=== title`, a source, and one or more requests, under which the
//! answer is kept:
//!
//! - `--- words FLAGS`: the assembled words, an instruction to a line;
//! - `--- dis FLAGS`: their disassembly, with no header unless the flag `header` is given.
//!
//! An error is an answer too. A source may be a hex stream.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use snapbox::{Data, assert_data_eq};
use spirel_core::binary::{Binary, Header};
use spirel_core::text::{
    AssembleOptions, DisassembleOptions, Input, SourceMap, assemble_mapped, disassemble,
};
use spirel_core::{Diagnostic, Location, Result};

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/text");
    let trials = fs::read_dir(folder).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        Trial::test(path.file_name().unwrap().to_string_lossy().into_owned(), move || {
            let answered = answer_all(&fs::read_to_string(&path)?);
            assert_data_eq!(answered, Data::read_from(&path, None).raw());
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn answer_all(file: &str) -> String {
    let (mut out, mut source, mut in_source) = (String::new(), String::new(), true);
    for line in file.split_inclusive('\n') {
        if let Some(request) = line.strip_prefix("--- ") {
            in_source = false;
            out += line;
            out += &answer(&source, request).unwrap_or_else(|error| show_error(&source, &error));
        } else if line.starts_with("=== ") {
            out.extend((!out.is_empty()).then_some('\n'));
            out += line;
            (source, in_source) = (String::new(), true);
        } else if in_source {
            out += line;
            source += line;
        }
    }
    out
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

fn show_error(source: &str, error: &Diagnostic) -> String {
    let mut out = format!("error[{}]: {}\n", error.code(), error.message());
    if let Location::Text(range) = error.location() {
        let line = 1 + source[..range.start].matches('\n').count();
        writeln!(out, "  line {line}: `{}`", source[range.clone()].trim_end()).unwrap();
    }
    out.extend(error.help().map(|help| format!("  help: {help}\n")));
    out
}
