//! Numeric literals, read and written.
//!
//! A literal is held as the `u64` of its one or two words. Whatever [`write`] produces, [`parse`] turns
//! back into the same words. Words for which no such text exists are refused, and shown as `!word`.

mod float;

use float::Format;

use crate::binary::NumberType;

pub(super) const UNSIGNED: NumberType = NumberType::Int { width: 32, signed: false };
pub(super) const SIGNED: NumberType = NumberType::Int { width: 32, signed: true };
pub(super) const FLOAT: NumberType = NumberType::Float { width: 32, encoding: None };

/// Why a text is not a literal of some type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LiteralError {
    Malformed,
    OutOfRange,
    /// The format takes only the values that it holds exactly.
    Inexact,
    /// The type has no literals.
    Unsupported,
}

/// What friendly names call a float type, if it has a name of its own.
pub(super) fn float_name(ty: NumberType) -> Option<&'static str> {
    Format::of(ty).map(|format| format.name)
}

/// The bits of a literal of type `ty`, as the assembler reads it. A signed integer is sign-extended.
pub fn parse_number(text: &str, ty: NumberType) -> Option<u64> {
    parse(text.as_bytes(), ty).ok()
}

pub(super) fn parse(text: &[u8], ty: NumberType) -> Result<u64, LiteralError> {
    match ty {
        NumberType::Int { width: width @ 1..=64, signed } => parse_integer(text, width, signed),
        _ => Format::of(ty).ok_or(LiteralError::Unsupported)?.parse(text),
    }
}

/// Appends the literal that `words` hold, or nothing if none of type `ty` assembles to them.
#[must_use]
pub(super) fn write(out: &mut Vec<u8>, words: &[u32], ty: NumberType) -> bool {
    let (unsigned, signed) = match *words {
        [low] => (u64::from(low), i64::from(low as i32)),
        [low, high] => {
            let bits = u64::from(high) << 32 | u64::from(low);
            (bits, bits as i64)
        }
        _ => return false,
    };
    let width = ty.width();
    match (ty, Format::of(ty)) {
        _ if width == 0 || words.len() != ty.words() => return false,
        (NumberType::Int { signed: true, .. }, _) if sign_extend(unsigned, width) == signed => {
            write_decimal(out, signed);
        }
        (NumberType::Int { signed: false, .. }, _) if fits(unsigned, width) => write_decimal(out, unsigned),
        (_, Some(format)) if fits(unsigned, width) => format.write(out, unsigned),
        _ => return false,
    }
    true
}

#[inline]
pub(super) fn write_decimal(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends the lowest `digits` hexadecimal digits of `value`.
pub(super) fn write_hex(out: &mut Vec<u8>, value: u64, digits: u32) {
    out.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(value >> (4 * digit)) as usize & 15]));
}

/// The number of which `text` is the shortest decimal form, as in the name of an id that has no other.
#[inline]
pub(super) fn plain_number(text: &[u8]) -> Option<u32> {
    if text.len() > 10 || !matches!(text, [b'1'..=b'9', ..] | [b'0']) {
        return None;
    }
    let push = |value: u64, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0'));
    text.iter().try_fold(0, push)?.try_into().ok()
}

/// The value of one or more digits.
#[inline]
pub(super) fn digits(text: &[u8], radix: u32) -> Result<u64, LiteralError> {
    let empty = if text.is_empty() { Err(LiteralError::Malformed) } else { Ok(0u64) };
    text.iter().try_fold(empty?, |value, &byte| {
        let digit = char::from(byte).to_digit(radix).ok_or(LiteralError::Malformed)?;
        let value = value.checked_mul(radix.into()).and_then(|value| value.checked_add(digit.into()));
        value.ok_or(LiteralError::OutOfRange)
    })
}

/// Whether `text` is negative, and the rest of it.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn fits(value: u64, width: u32) -> bool {
    u64::BITS - value.leading_zeros() <= width
}

fn sign_extend(value: u64, width: u32) -> i64 {
    let unused = u64::BITS - width;
    (value << unused) as i64 >> unused
}

/// Integers are written as in C. Hexadecimal gives the bits, so `0xff` is a signed byte's -1.
fn parse_integer(text: &[u8], width: u32, signed: bool) -> Result<u64, LiteralError> {
    let (negative, text) = split_sign(text);
    let (magnitude, is_bits) = match text {
        [b'0', b'x' | b'X', rest @ ..] => (digits(rest, 16)?, true),
        [b'0', ..] => (digits(text, 8)?, false),
        _ => (digits(text, 10)?, false),
    };
    match (signed, negative) {
        (false, false) if fits(magnitude, width) => Ok(magnitude),
        (true, false) if fits(magnitude, width - u32::from(!is_bits)) => {
            Ok(sign_extend(magnitude, width) as u64)
        }
        (true, true) if magnitude <= 1 << (width - 1) => Ok(magnitude.wrapping_neg()),
        _ => Err(LiteralError::OutOfRange),
    }
}
