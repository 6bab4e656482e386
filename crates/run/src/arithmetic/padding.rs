//! Follows undefined bytes through the integer operations that only move or mask bytes.
//!
//! Compilers pass a small structure as one integer, padding and all, and take its members out again with shifts, masks
//! and truncations. A member is then defined although the integer is not.

use spirel_core::grammar::Op;
use spirel_core::scalar::{Operation, ScalarType};

use super::Arithmetic;
use crate::{Cell, ErrorBound};

/// A bit for each byte of `cell` that is exact and zero.
fn zero_bytes(cell: Cell) -> u8 {
    let zeros = cell.bits.to_be_bytes().into_iter().fold(0, |mask, byte| mask << 1 | u8::from(byte == 0));
    zeros & !cell.error_bound.inexact_bytes()
}

impl Arithmetic {
    /// The error bound of the result, where `worst` is that of an undefined operand.
    pub(super) fn undefined_result(&self, &[a, b, ..]: &[Cell; 4], worst: ErrorBound) -> ErrorBound {
        let (Operation::Core(op), ScalarType::Int(to), ScalarType::Int(from)) =
            (self.operation, self.result, self.operands[0])
        else {
            return worst.of_bits();
        };
        let first = a.error_bound.inexact_bytes() & u8::MAX >> (8 - from / 8);
        let either = first | b.error_bound.inexact_bytes();
        let is_known_shift = b.error_bound == ErrorBound::EXACT && b.bits < from.into();
        // A shift by a part of a byte spreads each byte over two.
        let shifts = [b.bits / 8, b.bits.div_ceil(8)];
        let mask = match op {
            Op::UConvert | Op::Not => first,
            Op::SConvert if to < from => first,
            Op::BitwiseOr | Op::BitwiseXor => either,
            Op::BitwiseAnd => either & !zero_bytes(a) & !zero_bytes(b),
            Op::ShiftLeftLogical if is_known_shift => {
                shifts.into_iter().fold(0, |mask, by| mask | (u16::from(first) << by) as u8)
            }
            Op::ShiftRightLogical if is_known_shift => {
                shifts.into_iter().fold(0, |mask, by| mask | (u16::from(first) >> by) as u8)
            }
            _ => u8::MAX,
        };
        worst.in_bytes(mask, usize::from(to / 8))
    }
}
