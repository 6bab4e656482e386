//! Undoes what editors, terminals and web pages do to text. Every reader of a text file starts here.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memmem};

use super::assemble;
use crate::{Diagnostic, Result};

const ESCAPE: u8 = 0x1B;
const NO_BREAK_SPACE: &str = "\u{a0}";

/// The help for a file that may be text in an encoding that is not read.
pub(super) const SAVE_AS_UTF_8: &str =
    "save text as UTF-8; UTF-16 is read only with a byte-order mark, and UTF-32 not at all";

/// The text that a file holds, with no colours, with a line feed at the end of each line, and with no-break spaces
/// only between quotes. Assembly has [`Input`](super::Input) instead, as its strings are bytes and may span lines.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let refuse = |bytes: &[u8], at: usize| {
        let line = 1 + memchr::memchr_iter(b'\n', &bytes[..at]).count();
        let message = format!("line {line} has the byte {:#04x}, so this is not text in UTF-8", bytes[at]);
        Diagnostic::new("bad-encoding", message).with_help(SAVE_AS_UTF_8)
    };
    let mut text = match without_colors(to_utf8(bytes)?) {
        Cow::Borrowed(bytes) => {
            Cow::from(str::from_utf8(bytes).map_err(|error| refuse(bytes, error.valid_up_to()))?)
        }
        Cow::Owned(bytes) => String::from_utf8(bytes)
            .map_err(|error| refuse(error.as_bytes(), error.utf8_error().valid_up_to()))?
            .into(),
    };
    if let Some(at) = memchr(0, text.as_bytes()) {
        return Err(refuse(text.as_bytes(), at));
    }
    if memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if memmem::find(text.as_bytes(), NO_BREAK_SPACE.as_bytes()).is_some() {
        text = with_plain_spaces(&text).into();
    }
    Ok(text)
}

/// Removes a byte-order mark, and converts UTF-16 if the mark says that. Any other bytes stay as they are.
pub fn to_utf8(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    if encoding == UTF_8 {
        return Ok(bytes[mark..].into());
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let damaged = || Diagnostic::new("bad-encoding", "this is UTF-16 that is cut short or damaged");
    Ok(text.ok_or_else(damaged)?.into_owned().into_bytes().into())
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

/// Escapes that are all inside strings may be meant, and stay.
pub(super) fn without_colors(bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if !assemble::has_bare(&bytes, ESCAPE) {
        return bytes;
    }
    let (mut text, mut plain) = (&bytes[..], Vec::with_capacity(bytes.len()));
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
    plain.into()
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
