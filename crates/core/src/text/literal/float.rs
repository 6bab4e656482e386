//! Float literals of every width and encoding.
//!
//! Infinities and NaNs have no words of their own. They are hexadecimal floats, read as though the largest
//! exponent were an ordinary one, so a NaN keeps its payload: `0x1.8p+128`.
//!
//! Rounding follows `spirv-as`. A decimal goes to the nearest `f32` or `f64`. Every other step, from a long
//! hexadecimal fraction or from `f32` to a narrower format, truncates.

use std::io::{Cursor, Write};
use std::str::FromStr;

use super::{LiteralError, digits, split_sign, write_decimal, write_hex};
use crate::binary::NumberType;
use crate::grammar::FPEncoding;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// A sign, an exponent and a fraction, with infinities and NaNs at the largest exponent.
    Ieee,
    /// The same fields, but only the largest magnitude is a NaN.
    OneNan,
    /// The same fields, and every value is finite.
    Finite,
    /// An exponent alone.
    PowerOfTwo,
    /// A two's complement integer, of which the low bits are the fraction.
    Fixed,
}

pub(super) struct Format {
    pub name: &'static str,
    encoding: Option<FPEncoding>,
    width: u32,
    fraction: u32,
    layout: Layout,
}

const fn row(
    name: &'static str,
    encoding: Option<FPEncoding>,
    width: u32,
    fraction: u32,
    layout: Layout,
) -> Format {
    Format { name, encoding, width, fraction, layout }
}

const SINGLE: Format = row("float", None, 32, 23, Layout::Ieee);

static FORMATS: [Format; 11] = [
    SINGLE,
    row("half", None, 16, 10, Layout::Ieee),
    row("double", None, 64, 52, Layout::Ieee),
    row("bfloat16", Some(FPEncoding::BFloat16KHR), 16, 7, Layout::Ieee),
    row("fp8e4m3", Some(FPEncoding::Float8E4M3EXT), 8, 3, Layout::OneNan),
    row("fp8e5m2", Some(FPEncoding::Float8E5M2EXT), 8, 2, Layout::Ieee),
    row("fp6e2m3", Some(FPEncoding::Float6E2M3EXT), 6, 3, Layout::Finite),
    row("fp6e3m2", Some(FPEncoding::Float6E3M2EXT), 6, 2, Layout::Finite),
    row("fp4e2m1", Some(FPEncoding::Float4E2M1EXT), 4, 1, Layout::Finite),
    row("fp8e8m0", Some(FPEncoding::Float8UnsignedE8M0EXT), 8, 0, Layout::PowerOfTwo),
    row("mxint8", Some(FPEncoding::MXInt8EXT), 8, 6, Layout::Fixed),
];

/// The number `significand * 2^(exponent - 63)`. The significand is zero or has its top bit set.
#[derive(Clone, Copy)]
struct Real {
    negative: bool,
    significand: u64,
    exponent: i64,
}

impl Real {
    /// The number `integer * 2^scale`.
    fn new(negative: bool, integer: u64, scale: i64) -> Real {
        match integer.leading_zeros() {
            64 => Real { negative, significand: 0, exponent: 0 },
            zeros => {
                Real { negative, significand: integer << zeros, exponent: scale + 63 - i64::from(zeros) }
            }
        }
    }

    /// How many whole units of `2^scale` its magnitude holds, and whether nothing is left over.
    fn units(self, scale: i64) -> (u64, bool) {
        match 63 + scale - self.exponent {
            shift @ 0..64 => (self.significand >> shift, self.significand.trailing_zeros() >= shift as u32),
            64.. => (0, self.significand == 0),
            _ => (u64::MAX, false),
        }
    }

    /// Reads what follows `0x`.
    fn parse_hex(negative: bool, text: &[u8]) -> Result<Real, LiteralError> {
        let p =
            text.iter().position(|byte| byte.eq_ignore_ascii_case(&b'p')).ok_or(LiteralError::Malformed)?;
        let (mut integer, mut scale, mut in_fraction) = (0u64, 0, false);
        for &byte in &text[..p] {
            if byte == b'.' && !in_fraction {
                in_fraction = true;
                continue;
            }
            let digit = digits(&[byte], 16)?;
            if integer >> 60 == 0 {
                integer = integer << 4 | digit;
            } else {
                // The lowest bit lies below every format's precision, and records that digits were dropped.
                integer |= u64::from(digit != 0);
                scale += 4;
            }
            scale -= 4 * i64::from(in_fraction);
        }
        let (exponent_negative, exponent) = split_sign(&text[p + 1..]);
        if exponent.is_empty() || !exponent.iter().all(u8::is_ascii_digit) {
            return Err(LiteralError::Malformed);
        }
        let exponent = digits(exponent, 10).unwrap_or(u64::MAX).min(1 << 48) as i64;
        Ok(Real::new(negative, integer, if exponent_negative { scale - exponent } else { scale + exponent }))
    }

    fn write_hex(self, out: &mut Vec<u8>) {
        out.extend(self.negative.then_some(b'-'));
        out.extend_from_slice(if self.significand == 0 { b"0x0" } else { b"0x1" });
        let fraction = self.significand << 1;
        if fraction != 0 {
            let unused = fraction.trailing_zeros() / 4;
            out.push(b'.');
            write_hex(out, fraction >> (4 * unused), 16 - unused);
        }
        out.extend_from_slice(if self.exponent < 0 { b"p" } else { b"p+" });
        write_decimal(out, self.exponent);
    }
}

impl Format {
    pub fn of(ty: NumberType) -> Option<&'static Format> {
        let NumberType::Float { width, encoding } = ty else { return None };
        FORMATS.iter().find(|format| format.width == width && format.encoding == encoding)
    }

    fn sign_bit(&self) -> u64 {
        1 << (self.width - 1)
    }

    /// The magnitude whose exponent is all ones and whose fraction is zero.
    fn infinity(&self) -> u64 {
        self.sign_bit() - (1 << self.fraction)
    }

    fn bias(&self) -> i64 {
        match self.layout {
            Layout::PowerOfTwo => self.sign_bit() as i64 - 1,
            _ => (self.infinity() >> self.fraction >> 1) as i64,
        }
    }

    fn decode(&self, bits: u64) -> Real {
        let (negative, magnitude) = (bits & self.sign_bit() != 0, bits & !self.sign_bit());
        let fraction = i64::from(self.fraction);
        match self.layout {
            Layout::PowerOfTwo => Real::new(false, 1, bits as i64 - self.bias()),
            Layout::Fixed if negative => Real::new(true, self.sign_bit() - magnitude, -fraction),
            Layout::Fixed => Real::new(false, magnitude, -fraction),
            _ => {
                // Subnormals share the scale of the first normal exponent.
                let steps = (magnitude >> fraction).saturating_sub(1);
                Real::new(
                    negative,
                    magnitude - (steps << fraction),
                    steps as i64 + 1 - self.bias() - fraction,
                )
            }
        }
    }

    /// With `finite`, the value is a quantity, and may not spell an infinity or a NaN.
    fn encode(&self, real: Real, finite: bool) -> Result<u64, LiteralError> {
        let sign = if real.negative { self.sign_bit() } else { 0 };
        let fraction = i64::from(self.fraction);
        match self.layout {
            Layout::PowerOfTwo if real.negative || real.significand != 1 << 63 => Err(LiteralError::Inexact),
            Layout::PowerOfTwo => match u8::try_from(real.exponent + self.bias()) {
                Ok(bits) if !finite || bits != u8::MAX => Ok(bits.into()),
                _ => Err(LiteralError::OutOfRange),
            },
            Layout::Fixed => match real.units(-fraction) {
                (units, _) if units > self.sign_bit() - u64::from(!real.negative) => {
                    Err(LiteralError::OutOfRange)
                }
                (_, false) => Err(LiteralError::Inexact),
                (units, true) if real.negative => Ok(units.wrapping_neg() % (1 << self.width)),
                (units, true) => Ok(units),
            },
            _ if real.significand == 0 => Ok(sign),
            Layout::Ieee if !finite && real.exponent > self.bias() + 1 => Ok(sign | self.infinity()),
            _ if real.exponent > self.bias() + 1 => Err(LiteralError::OutOfRange),
            _ => {
                let steps = (real.exponent + self.bias() - 1).max(0);
                let (units, exact) = real.units(steps + 1 - self.bias() - fraction);
                let magnitude = ((steps as u64) << fraction) + units;
                let too_large = match self.layout {
                    Layout::Ieee => magnitude >= self.infinity(),
                    Layout::OneNan => magnitude + u64::from(!exact) >= self.sign_bit() - 1,
                    _ => magnitude + u64::from(!exact) >= self.sign_bit(),
                };
                if finite && too_large { Err(LiteralError::OutOfRange) } else { Ok(sign | magnitude) }
            }
        }
    }

    pub fn parse(&self, text: &[u8]) -> Result<u64, LiteralError> {
        let finite = |is_finite: bool| is_finite.then_some(()).ok_or(LiteralError::OutOfRange);
        match split_sign(text) {
            (negative, [b'0', b'x' | b'X', rest @ ..]) => {
                self.encode(Real::parse_hex(negative, rest)?, false)
            }
            (_, [b'0'..=b'9' | b'.', ..]) if self.width == 64 => {
                let value: f64 = parse_decimal(text)?;
                finite(value.is_finite()).map(|()| value.to_bits())
            }
            (_, [b'0'..=b'9' | b'.', ..]) => {
                let value: f32 = parse_decimal(text)?;
                finite(value.is_finite())?;
                self.encode(SINGLE.decode(value.to_bits().into()), true)
            }
            _ => Err(LiteralError::Malformed),
        }
    }

    /// Zero and the normal numbers of 32 and 64 bits are decimal. All else is hexadecimal.
    pub fn write(&self, out: &mut Vec<u8>, bits: u64) {
        let magnitude = bits & !self.sign_bit();
        let ordinary = magnitude == 0 || (1 << self.fraction..self.infinity()).contains(&magnitude);
        match self.width {
            32 if ordinary => write_general(out, f32::from_bits(bits as u32).into(), 9),
            64 if ordinary => write_general(out, f64::from_bits(bits), 17),
            _ => self.decode(bits).write_hex(out),
        }
    }
}

fn parse_decimal<F: FromStr>(text: &[u8]) -> Result<F, LiteralError> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(LiteralError::Malformed)
}

/// C's `%.*g`.
fn write_general(out: &mut Vec<u8>, value: f64, precision: usize) {
    out.extend(value.is_sign_negative().then_some(b'-'));
    let value = value.abs();
    if value < 1e9 && f64::from(value as u32) == value {
        return write_decimal(out, value as u32);
    }
    // Only the standard library's formatter rounds to a given number of digits. It gives `d.ddde-x`.
    let mut buffer = Cursor::new([0; 32]);
    write!(buffer, "{value:.*e}", precision - 1).expect("17 digits and an exponent fit in the buffer");
    let (len, mut text) = (buffer.position() as usize, buffer.into_inner());
    let exponent: i32 = parse_decimal(&text[precision + 2..len]).expect("the exponent follows the digits");
    text[1] = text[0];
    let figures = &text[1..=precision];
    let significant = figures.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
    let mut write_with_point = |whole: usize| {
        out.extend_from_slice(&figures[..whole]);
        if significant > whole {
            out.push(b'.');
            out.extend_from_slice(&figures[whole..significant]);
        }
    };
    match exponent {
        0.. if exponent < precision as i32 => write_with_point(exponent as usize + 1),
        -4..0 => {
            out.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
            out.extend_from_slice(&figures[..significant]);
        }
        _ => {
            write_with_point(1);
            out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
            out.extend((exponent.abs() < 10).then_some(b'0'));
            write_decimal(out, exponent.abs());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_of_the_grammar_has_a_format() {
        for encoding in FPEncoding::all() {
            assert!(FORMATS.iter().any(|format| format.encoding == Some(encoding)), "{encoding}");
        }
    }
}
