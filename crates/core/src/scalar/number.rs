//! Converts between the bits of a lane and the host's widest numbers.
//!
//! Every float widens to `f64` exactly. That has more than twice the precision of the narrower formats,
//! so a sum, product, quotient or square root that is rounded to it and then narrowed is still correctly
//! rounded. Fused operations and conversions from integers have no such guarantee.

use std::cmp::Ordering;

use half::f16;

/// The low `width` bits, for a width from 1 to 64.
#[inline]
pub fn truncate(bits: u64, width: u8) -> u64 {
    bits & u64::MAX >> (64 - width)
}

/// The low `width` bits as a signed number, for a width from 1 to 64.
#[inline]
pub fn sign_extend(bits: u64, width: u8) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The highest of `width` bits.
#[inline]
pub fn sign_bit(width: u8) -> u64 {
    1 << (width - 1)
}

/// The exponent of the largest finite float, and the number of stored fraction bits.
#[inline]
pub fn float_format(width: u8) -> (i32, i32) {
    match width {
        16 => (15, 10),
        32 => (127, 23),
        _ => (1023, 52),
    }
}

/// Two to a power. For an exponent within the normal range of `f64`.
#[inline]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The least positive float that is not denormal.
pub fn smallest_normal(width: u8) -> f64 {
    power_of_two(1 - float_format(width).0)
}

/// The value of a float of `width` bits.
#[inline]
pub fn decode_float(bits: u64, width: u8) -> f64 {
    match width {
        16 => f16::from_bits(bits as u16).to_f32().into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds to nearest, with ties to even. Hosts differ in the NaNs that they make, so all become one.
#[inline]
pub fn encode_float(x: f64, width: u8) -> u64 {
    match (width, x.is_nan()) {
        (16, false) => encode_half(x),
        (32, false) => (x as f32).to_bits().into(),
        (_, false) => x.to_bits(),
        (16, true) => 0x7E00,
        (32, true) => 0x7FC0_0000,
        (_, true) => 0x7FF8 << 48,
    }
}

/// The nearest float of `width` bits.
pub fn narrow(x: f64, width: u8) -> f64 {
    decode_float(encode_float(x, width), width)
}

/// `half` narrows an `f64` in two steps, and so may round twice. Rounding to odd on the way to `f32` keeps the first
/// step from making a tie.
fn encode_half(x: f64) -> u64 {
    let nearest = x as f32;
    let odd = match x.total_cmp(&nearest.into()) {
        _ if nearest.to_bits() & 1 == 1 => nearest,
        Ordering::Less => nearest.next_down(),
        Ordering::Equal => nearest,
        Ordering::Greater => nearest.next_up(),
    };
    f16::from_f32(odd).to_bits().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_is_rounded_once_on_either_side_of_each_tie() {
        for below in 0..0x7C00u64 {
            let above = if below == 0x7BFF { 65536.0 } else { decode_float(below + 1, 16) };
            let tie = (decode_float(below, 16) + above) / 2.0;
            let rounded = [tie.next_down(), tie, tie.next_up()];
            assert_eq!(rounded.map(|x| encode_float(x, 16)), [below, below + (below & 1), below + 1]);
            assert_eq!(encode_float(-rounded[2], 16), 0x8000 | (below + 1));
        }
        assert_eq!(
            [1e300, f64::INFINITY, 1e-300, -1e-300].map(|x| encode_float(x, 16)),
            [0x7C00, 0x7C00, 0, 0x8000]
        );
    }
}
