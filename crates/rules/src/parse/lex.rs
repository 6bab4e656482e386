//! The lexer of rule files.

use std::ops::Range;

use spirel_core::{Diagnostic, Location, Result};

/// Punctuation, or an atom: a name, a number or a mask. The last token of a file is empty.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn span(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_atom(self) -> bool {
        self.text.starts_with(is_in_atom)
    }

    pub fn is_name(self) -> bool {
        is_name(self.text)
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn is_in_atom(c: char) -> bool {
    c.is_alphanumeric() || "_.+-|".contains(c)
}

pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start();
        let start = text.len() - rest.len();
        let error = |len: usize, message: String| {
            Diagnostic::new("unexpected-character", message).at(Location::Text(start..start + len))
        };
        let len = match rest.chars().next() {
            None => {
                let start = tokens.last().map_or(0, |last: &Token<'_>| last.span().end);
                tokens.push(Token { text: "", start });
                return Ok(tokens);
            }
            Some(';') => {
                rest = rest.trim_start_matches(|c| c != '\n' && c != '\r');
                continue;
            }
            Some('#' | '/') if !rest[1..].starts_with(is_in_atom) => {
                return Err(
                    error(1, format!("unexpected `{}`", &rest[..1])).with_help("a comment starts with `;`")
                );
            }
            Some('=') if rest.starts_with("=>") => 2,
            Some('(' | ')' | '[' | ']' | ',' | ':' | '=' | '@' | '#' | '!') => 1,
            Some(c) if is_in_atom(c) => rest.find(|c| !is_in_atom(c)).unwrap_or(rest.len()),
            Some(c) => return Err(error(c.len_utf8(), format!("unexpected `{}`", c.escape_debug()))),
        };
        tokens.push(Token { text: &rest[..len], start });
        rest = &rest[len..];
    }
}
