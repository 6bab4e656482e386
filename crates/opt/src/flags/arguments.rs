//! Reads what follows a flag. Each function is both the flag's check and the pass's way to its argument.

use spirel_core::{Diagnostic, Result};

fn expected<T>(what: &str, text: &str) -> Result<T> {
    Err(Diagnostic::new("bad-argument", format!("expected {what}, and found `{text}`")))
}

pub(crate) fn positive(text: &str) -> Result<usize> {
    text.parse()
        .ok()
        .filter(|&number| number > 0)
        .map_or_else(|| expected("a whole number above 0", text), Ok)
}

/// The most elements of an aggregate that is split. 0 is no limit.
pub(crate) fn element_limit(text: &str) -> Result<u32> {
    match text.parse() {
        _ if text.is_empty() => Ok(100),
        Ok(0) => Ok(u32::MAX),
        Ok(limit) => Ok(limit),
        Err(_) => expected("a whole number", text),
    }
}

/// The share of its elements below which a load is narrowed.
pub(crate) fn threshold(text: &str) -> Result<f64> {
    match text.parse() {
        _ if text.is_empty() => Ok(0.9),
        Ok(share) if share >= 0.0 => Ok(share),
        _ => expected("a number that is not negative", text),
    }
}

pub(crate) fn pair(text: &str) -> Result<(u32, u32)> {
    match text.split_once(':').map(|(first, second)| (first.parse(), second.parse())) {
        Some((Ok(first), Ok(second))) => Ok((first, second)),
        _ => expected("two whole numbers with a colon between them", text),
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| character == ',' || character.is_whitespace())
        .filter(|item| !item.is_empty())
}

pub(crate) fn pairs(text: &str) -> Result<Vec<(u32, u32)>> {
    items(text).map(pair).collect()
}

/// Each `SpecId` with the text of its value, which can be read only once its type is known.
pub(crate) fn assignments(text: &str) -> Result<Vec<(u32, &str)>> {
    let mut all: Vec<(u32, &str)> = Vec::new();
    for item in items(text) {
        match item.split_once([':', '=']).map(|(id, value)| (id.parse(), value)) {
            Some((Ok(id), _)) if all.iter().any(|earlier| earlier.0 == id) => {
                return Err(Diagnostic::new(
                    "bad-argument",
                    format!("the constant {id} is given two values"),
                ));
            }
            Some((Ok(id), value)) if !value.is_empty() => all.push((id, value)),
            _ => return expected("ID=VALUE or ID:VALUE", item),
        }
    }
    Ok(all)
}
