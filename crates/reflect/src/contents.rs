//! The text in which `NonSemantic.ClspvReflection` gives the contents of a buffer: two hexadecimal digits for each byte.
//!
//! That is one `OpString`, which holds under 128 KiB, and the reflection has no other way to state a size. So where the
//! digits do not fit, the text is instead a list of words with spaces between them, and a word `00*N` stands for N zeros.
//! This is Spirel's own form. Its length is always odd, so that no other host can take it for pairs of digits.

use std::fmt::Write;

/// The fewest zeros that are written as a run.
const MIN_RUN: usize = 16;

/// The text for `bytes`, if there is one of at most `limit` characters.
pub fn encode(bytes: &[u8], limit: usize) -> Option<String> {
    let (is_plain, mut text) = (2 * bytes.len() <= limit, String::new());
    for run in bytes.chunk_by(|&a, &b| (a == 0) == (b == 0)) {
        if !is_plain && run[0] == 0 && run.len() >= MIN_RUN {
            _ = write!(text, " 00*{} ", run.len());
        } else if run.len() <= limit && text.len() <= limit {
            run.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
        } else {
            return None;
        }
    }
    if !is_plain && text.len().is_multiple_of(2) {
        text.push(' ');
    }
    (text.len() <= limit).then_some(text)
}

/// The bytes of `text`, unless it is malformed or its zeros bring it to more than `limit` bytes.
pub fn decode(text: &str, limit: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in text.split(' ') {
        if let Some(count) = word.strip_prefix("00*") {
            bytes.resize(bytes.len().checked_add(count.parse().ok()?).filter(|&end| end <= limit)?, 0);
            continue;
        }
        for at in (0..word.len()).step_by(2) {
            bytes.push(u8::from_str_radix(word.get(at..at + 2)?, 16).ok()?);
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_are_runs_only_where_digits_do_not_fit() {
        let bytes = [&[1, 0, 0xAB][..], &[0; 20], &[2]].concat();
        let plain = format!("0100ab{}02", "00".repeat(20));
        for (limit, text) in [(48, plain.as_str()), (47, "0100ab 00*20 02")] {
            assert_eq!(encode(&bytes, limit).unwrap(), text);
            assert_eq!(decode(text, 24).unwrap(), bytes);
        }
        assert_eq!(encode(&[0; 100], 20).unwrap(), " 00*100  ");
        assert_eq!(encode(&bytes, 14), None);
        assert_eq!(["00*25", "00*", "0", "0g"].map(|text| decode(text, 24)), [None, None, None, None]);
    }
}
