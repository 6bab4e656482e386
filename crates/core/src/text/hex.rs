//! A binary written out in hexadecimal, as debuggers and C headers show one.
//!
//! The stream holds words or bytes, in either byte order, and its magic number tells which. With a `0x` or
//! `x` prefix each token is one value. Without, digits pair up into bytes however they are spaced.

use std::ops::Range;

use super::literal::digits;
use crate::binary::{MAGIC, has_magic};
use crate::{Diagnostic, Location, Result};

/// The bytes that `text` spells, if it starts by spelling the magic number.
pub(super) fn decode(text: &[u8]) -> Option<Result<Vec<u8>>> {
    let first = &text[tokens(text).next()?];
    let prefixed = strip_prefix(first);
    let as_words = prefixed.is_some_and(|first| digits(first, 16) == Ok(MAGIC.into()));
    let mut bytes = Vec::new();
    for range in tokens(text) {
        let token = &text[range.clone()];
        let mut push = |token: &[u8], len: usize| {
            let value = digits(token, 16).ok().filter(|value| value >> (8 * len) == 0)?;
            bytes.extend_from_slice(&value.to_le_bytes()[..len]);
            Some(())
        };
        let (pushed, wanted) = match (prefixed, as_words) {
            (_, true) => (strip_prefix(token).and_then(|word| push(word, 4)), "a word such as 0x0002000e"),
            (Some(_), _) => (strip_prefix(token).and_then(|byte| push(byte, 1)), "a byte such as 0x0e"),
            (None, _) => {
                let pushed = token.chunks(2).try_for_each(|pair| push(pair.get(..2)?, 1));
                (pushed, "pairs of hexadecimal digits")
            }
        };
        if (pushed.is_none() || bytes.len() >= 4) && !has_magic(&bytes) {
            return None;
        }
        if pushed.is_none() {
            let error = Diagnostic::new("bad-hex", format!("expected {wanted} in this hex stream"));
            return Some(Err(error.at(Location::Text(range))));
        }
    }
    has_magic(&bytes).then_some(Ok(bytes))
}

fn strip_prefix(token: &[u8]) -> Option<&[u8]> {
    match token {
        [b'0', b'x' | b'X', rest @ ..] | [b'x' | b'X', rest @ ..] => Some(rest),
        _ => None,
    }
}

/// What stands between blanks, commas, braces and `//` comments.
fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b",{}".contains(byte);
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at += text[at..].iter().position(|byte| !is_separator(byte))?;
            let (start, rest) = (at, &text[at..]);
            if rest.starts_with(b"//") {
                at += memchr::memchr(b'\n', rest)?;
            } else {
                at += rest.iter().position(is_separator).unwrap_or(rest.len());
                return Some(start..at);
            }
        }
    })
}
