//! Shows the lines of a module that matter, with names that do not depend on how its ids are numbered.

use std::collections::{HashMap, HashSet};

use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::text::{DisassembleOptions, disassemble};

use super::line::{Line, Section};
use super::{Source, prelude};

pub(super) fn module(source: &Source, words: &[u32], with_globals: bool) -> String {
    let before: HashSet<Line> = read(source, &source.words).0.into_iter().collect();
    let (lines, self_evident) = read(source, words);
    let (globals, code) = lines.split_at(lines.iter().take_while(|line| line.op() != Op::Function).count());
    let locals: HashSet<&str> = code.iter().filter_map(Line::result).collect();
    let is_supplied = |line: &Line| {
        let id = line.result().or(line.target());
        id.is_some_and(|id| {
            source.supplied.contains(id) && before.contains(line) || self_evident.contains(id)
        })
    };
    let matters = |line: &&Line| match line.section() {
        _ if is_supplied(line) => false,
        Some(Section::EntryPoints) => with_globals,
        Some(Section::Annotations) if line.target().is_some_and(|id| locals.contains(id)) => true,
        section => with_globals && section.is_none_or(|it| it >= Section::Strings) || !before.contains(line),
    };

    let mut shown: Vec<(&str, &Line)> = globals.iter().filter(matters).map(|line| ("", line)).collect();
    let mut in_supplied = false;
    for line in code {
        if line.op() == Op::Function {
            in_supplied = is_supplied(line);
        }
        let is_frame =
            matches!(line.op(), Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd);
        if !(is_supplied(line) || in_supplied && line.op() == Op::FunctionEnd) {
            shown.push((if is_frame { "" } else { "  " }, line));
        }
    }

    let new_ids = shown.iter().filter_map(|(_, line)| line.result()).filter(|id| id.starts_with(NEW));
    let numbers: HashMap<&str, String> =
        new_ids.zip(1..).map(|(id, number)| (id, format!("%{number}"))).collect();
    let write = |&(indent, line): &(&str, &Line)| {
        let tokens = line.0.iter().map(|token| numbers.get(token.as_str()).unwrap_or(token).clone());
        format!("{indent}{}\n", Line(tokens.collect()))
    };
    shown.iter().map(write).collect()
}

/// Starts each id that has no name yet. No id of a source can.
const NEW: &str = "%?";

/// The module's lines with names for ids, and the new ids whose names say all that there is to say.
fn read(source: &Source, words: &[u32]) -> (Vec<Line>, HashSet<String>) {
    let options = DisassembleOptions { raw_id: true, handle_unknown_opcodes: true, ..Default::default() };
    let mut lines = Line::all(&disassemble(&Binary::parse(words).unwrap(), &options).unwrap());
    let (mut names, mut self_evident) = (source.names_by_number(), HashSet::new());
    let rename = |names: &HashMap<String, String>, line: &Line| {
        let name = |token: &String| match (names.get(token), token.strip_prefix('%')) {
            (None, Some(number)) => format!("{NEW}{number}"),
            (name, _) => name.unwrap_or(token).clone(),
        };
        Line(line.0.iter().map(name).collect())
    };
    let mut taken: HashSet<String> =
        lines.iter().filter_map(|line| names.get(line.result()?)).cloned().collect();
    for line in lines.iter().take_while(|line| line.op() != Op::Function) {
        if let Some(id) = line.result().filter(|&id| !names.contains_key(id))
            && let Some(name) = prelude::name_of(rename(&names, line).body())
            && !name.contains(&NEW[1..])
            && taken.insert(name.clone())
        {
            names.insert(id.into(), name.clone());
            self_evident.insert(name);
        }
    }
    lines.iter_mut().for_each(|line| *line = rename(&names, line));
    (lines, self_evident)
}
