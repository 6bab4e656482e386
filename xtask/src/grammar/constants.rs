//! Writes the named constants: one newtype for each namespace of the grammar.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;

use super::json::{Entry, Grammar};

pub fn render(grammar: &Grammar) -> Result<String> {
    let mut out = String::new();
    block(&mut out, "constants! { Op:", entries("Op", &grammar.core.instructions))?;
    block(&mut out, "constants! { Kind:", numbered(grammar.kinds().map(|kind| &kind.name[..])))?;
    block(&mut out, "constants! { ExtSet:", numbered(grammar.sets.iter().map(|set| set.name)))?;
    block(&mut out, "constants! { Extension:", numbered(grammar.extensions().into_iter()))?;
    for kind in grammar.kinds().filter(|kind| !kind.enumerants.is_empty()) {
        let form = if kind.category == "BitEnum" { "mask" } else { "enumeration" };
        block(&mut out, &format!("{form}! {{ {}:", kind.name), entries(&kind.name, &kind.enumerants))?;
    }
    for set in &grammar.sets {
        block(
            &mut out,
            &format!("instruction_set! {{ {}:", set.name),
            entries(set.name, &set.file.instructions),
        )?;
    }
    let classes: BTreeSet<String> = grammar.core.instructions.iter().map(Entry::class_name).collect();
    writeln!(out, "/// The section of the specification that describes an opcode.")?;
    writeln!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\npub enum Class {{")?;
    for class in classes {
        writeln!(out, "    {class},")?;
    }
    Ok(out + "}\n")
}

fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = (String, u32)> {
    names.map(String::from).zip(0..)
}

/// A name that starts with a digit takes its namespace's last word as a prefix: `Dim::Dim2D`.
fn entries<'a>(namespace: &'a str, entries: &'a [Entry]) -> impl Iterator<Item = (String, u32)> + 'a {
    let prefix = &namespace[namespace.rfind(char::is_uppercase).unwrap_or(0)..];
    entries.iter().flat_map(move |entry| {
        [&entry.name].into_iter().chain(&entry.aliases).map(move |name| {
            let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) { prefix } else { "" };
            (format!("{prefix}{name}"), entry.value)
        })
    })
}

fn block(out: &mut String, opening: &str, constants: impl Iterator<Item = (String, u32)>) -> Result<()> {
    writeln!(out, "{opening}")?;
    for (name, value) in constants {
        writeln!(out, "    {name} = {value},")?;
    }
    Ok(writeln!(out, "}}\n")?)
}
