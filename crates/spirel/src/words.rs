//! Modules as words and as bytes.

use spirel_core::binary::{self, Binary};

use crate::diagnostic::Result;

/// The words of a `.spv` file in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    Ok(binary::words_from_bytes(bytes)?.into_owned())
}

/// The contents of a `.spv` file, in little-endian order.
pub fn words_to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The limit on ids is for the validator to apply.
pub(crate) fn parse(words: &[u32]) -> Result<Binary<'_>> {
    Ok(Binary::parse_with_max_id_bound(words, u32::MAX)?)
}
