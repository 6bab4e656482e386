//! Undoes what editors, terminals and web pages do to text. Every reader of a text file starts here.

use std::borrow::Cow;

use memchr::{memchr, memmem};

use super::assemble;
use crate::{Diagnostic, Result};

const ESCAPE: u8 = 0x1B;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const NO_BREAK_SPACE: &str = "\u{a0}";

/// The text that a file holds, with no colours, with a line feed at the end of each line, and with no-break spaces
/// only between quotes. Assembly has [`Input`](super::Input) instead, as its strings are bytes and may span lines.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    refuse_broken_wide(bytes)?;
    let refuse = |bytes: &[u8], at: usize| {
        let line = 1 + memchr::memchr_iter(b'\n', &bytes[..at]).count();
        let message =
            format!("line {line} has the byte {:#04x}, so this is not UTF-8, UTF-16 or UTF-32", bytes[at]);
        Diagnostic::new("bad-encoding", message).with_help("save the file as UTF-8")
    };
    let mut text = match unwrapped(bytes.into()) {
        Cow::Borrowed(bytes) => {
            Cow::from(str::from_utf8(bytes).map_err(|error| refuse(bytes, error.valid_up_to()))?)
        }
        Cow::Owned(bytes) => String::from_utf8(bytes)
            .map_err(|error| refuse(error.as_bytes(), error.utf8_error().valid_up_to()))?
            .into(),
    };
    if memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if memmem::find(text.as_bytes(), NO_BREAK_SPACE.as_bytes()).is_some() {
        text = with_plain_spaces(&text).into();
    }
    Ok(text)
}

/// Text in UTF-16 or UTF-32 becomes UTF-8, and loses its byte-order mark and its colours.
pub(super) fn unwrapped(mut bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if let Some(text) = decode_wide(&bytes) {
        bytes = text.into_bytes().into();
    }
    if let Some(rest) = bytes.strip_prefix(BYTE_ORDER_MARK) {
        bytes = rest.to_vec().into();
    }
    // Escapes that are all inside strings may be meant.
    if assemble::has_bare(&bytes, ESCAPE) { without_colors(&bytes).into() } else { bytes }
}

/// Refuses what has the byte-order mark of UTF-16, and cannot be decoded.
pub(super) fn refuse_broken_wide(bytes: &[u8]) -> Result<()> {
    if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) && decode_wide(bytes).is_none() {
        return Err(Diagnostic::new("bad-encoding", "this is UTF-16 or UTF-32 that is cut short or damaged"));
    }
    Ok(())
}

/// A quote that is not closed, such as an apostrophe in a comment, reaches to the end of its line.
fn with_plain_spaces(text: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let plain = |character: char| {
        match (character, quote) {
            ('\n', _) => quote = None,
            ('"' | '\'', None) => quote = Some(character),
            _ if Some(character) == quote && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = character == '\\' && quote == Some('"') && !is_escaped;
        if quote.is_none() && NO_BREAK_SPACE.starts_with(character) { ' ' } else { character }
    };
    text.chars().map(plain).collect()
}

fn without_colors(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let [byte, rest @ ..] = text {
        text = rest;
        if let (ESCAPE, [b'[', codes @ ..]) = (*byte, rest)
            && let Some(end) = codes.iter().position(|code| !matches!(code, b'0'..=b'9' | b';'))
            && matches!(codes[end], b'm' | b'K')
        {
            text = &codes[end + 1..];
        } else {
            plain.push(*byte);
        }
    }
    plain
}

/// Decodes UTF-16 or UTF-32, known by a byte-order mark or by two leading characters of ASCII.
fn decode_wide(bytes: &[u8]) -> Option<String> {
    [(4, false), (4, true), (2, false), (2, true)].into_iter().find_map(|(size, big_endian)| {
        let push_byte = |unit: u32, &byte: &u8| unit << 8 | u32::from(byte);
        let units = bytes.chunks(size).map(|unit| match big_endian {
            true => unit.iter().fold(0, push_byte),
            false => unit.iter().rfold(0, push_byte),
        });
        let mut start = units.clone();
        let is_text = matches!((start.next()?, start.next()), (0xFEFF, _) | (9..0x7F, Some(9..0x7F)));
        match size {
            _ if !is_text || !bytes.len().is_multiple_of(size) => None,
            2 => char::decode_utf16(units.map(|unit| unit as u16)).map(Result::ok).collect(),
            _ => units.map(char::from_u32).collect(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn only_quotes_keep_a_no_break_space() {
        let text = "a~\"~\\\"~\"~'~'~# it's\r~b".replace('~', "\u{a0}");
        assert_eq!(decode(text.as_bytes()).unwrap().replace('\u{a0}', "~"), "a \"~\\\"~\" '~' # it's\n b");
    }

    #[test]
    fn another_encoding_is_refused_with_its_line() {
        assert!(decode(b"one\ncaf\xe9").unwrap_err().message().starts_with("line 2 has the byte 0xe9"));
    }

    #[test]
    fn half_a_character_of_utf_16_is_named() {
        let bytes = b"\xff\xfe;\0a";
        assert!(decode(bytes).unwrap_err().message().contains("cut short"));
        assert_eq!(crate::text::Input::new(bytes.into()).binary().unwrap_err(), decode(bytes).unwrap_err());
    }
}
