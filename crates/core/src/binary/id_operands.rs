//! The result of decoding a module, in the form in which a second reader needs it.

use super::Binary;

/// Which operand words are ids, in the instructions that are not [plain](crate::grammar::Op::plain_ids).
///
/// The validator records this as it decodes, so that the IR can be loaded without decoding anything again.
pub struct IdOperands {
    /// A bit for each word of the module.
    bits: Vec<u64>,
}

impl IdOperands {
    /// An empty set of the words of `binary`.
    pub fn none(binary: &Binary<'_>) -> Self {
        IdOperands { bits: vec![0; binary.words().len().div_ceil(64)] }
    }

    /// Records that the word at this offset in the module is an id.
    #[inline]
    pub fn insert(&mut self, offset: usize) {
        self.bits[offset / 64] |= 1 << (offset % 64);
    }

    /// Calls `visit` with the position of each id among the `len` words from `offset` on.
    #[inline]
    pub fn for_each(&self, offset: usize, len: usize, mut visit: impl FnMut(usize)) {
        let mut at = offset;
        while at < offset + len {
            match self.bits[at / 64] >> (at % 64) {
                0 => at = at / 64 * 64 + 64,
                bits if bits & 1 == 0 => at += bits.trailing_zeros() as usize,
                _ => {
                    visit(at - offset);
                    at += 1;
                }
            }
        }
    }
}
