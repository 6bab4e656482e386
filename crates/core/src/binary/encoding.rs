//! Converts between bytes and words: whole modules in either byte order, and literal strings.

use std::borrow::Cow;

use super::MAGIC;
use crate::{Diagnostic, Result};

/// Whether `bytes` start like a binary module, in either byte order.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

pub(super) fn bad_magic(found: u32) -> Diagnostic {
    let message =
        format!("this is not a SPIR-V binary: its magic number is {found:#010x}, not {MAGIC:#010x}");
    Diagnostic::new("bad-magic", message)
}

/// The words of a module in the host's byte order, borrowed where order and alignment allow.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Cow<'_, [u32]>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let first = chunks.first().map(|&chunk| u32::from_ne_bytes(chunk));
    match first {
        Some(found) if !has_magic(bytes) => return Err(bad_magic(found)),
        _ if !rest.is_empty() => {
            let message =
                format!("the module is truncated: its {} bytes are not a whole number of words", bytes.len());
            return Err(Diagnostic::new("truncated", message));
        }
        _ => {}
    }
    let words = chunks.iter().map(|&chunk| u32::from_ne_bytes(chunk));
    Ok(match bytemuck::try_cast_slice(bytes) {
        _ if first != Some(MAGIC) => words.map(u32::swap_bytes).collect(),
        Ok(aligned) => Cow::Borrowed(aligned),
        Err(_) => words.collect(),
    })
}

/// How many of `words` the string at their start takes, if it is terminated.
#[inline]
pub fn string_len(words: &[u32]) -> Option<usize> {
    let has_zero_byte = |&word: &u32| word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 != 0;
    // The source text in a module is long, and this test of many words at once is vectorised.
    let is_inner = |chunk: &&[u32; 16]| !chunk.iter().fold(false, |found, word| found | has_zero_byte(word));
    let skipped = 16 * words.as_chunks().0.iter().take_while(is_inner).count();
    words[skipped..].iter().position(has_zero_byte).map(|last| skipped + last + 1)
}

/// The bytes of the string at the start of `words`, without its terminator.
#[inline]
pub fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// The string at the start of `words`. Bytes that are not UTF-8 become U+FFFD.
pub fn decode_string(words: &[u32]) -> String {
    let mut bytes = Vec::with_capacity(4 * string_len(words).unwrap_or(words.len()));
    string_bytes(words).for_each(|byte| bytes.push(byte));
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// The words of a literal string, its terminator included.
pub fn encode_string(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    chunks.iter().copied().chain([last]).map(u32::from_le_bytes)
}
