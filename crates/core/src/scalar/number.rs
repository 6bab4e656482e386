//! Between the bits of a lane and the host's widest numbers.
//!
//! Every float widens to `f64` exactly. That has more than twice the precision of the narrower formats,
//! so a sum, product, quotient or square root that is rounded to it and then narrowed is still correctly
//! rounded. Fused operations and conversions from integers have no such guarantee.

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
        16 => decode_half(bits),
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

fn decode_half(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> 10 & 0x1F) as i32, (bits & 0x3FF) as f64);
    let magnitude = match exponent {
        0 => fraction * power_of_two(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * power_of_two(exponent - 25),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

/// The `half` crate goes through `f32` on some hosts, and so rounds twice.
fn encode_half(x: f64) -> u64 {
    const INFINITY: u64 = 0x7C00;
    let magnitude = x.abs().min(65536.0);
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(-14);
    // The significand's leading one, and any carry out of it, add to the exponent field.
    let significand = libm::roundeven(magnitude * power_of_two(10 - exponent)) as u64;
    let bits = (((exponent + 14) as u64) << 10) + significand;
    bits.min(INFINITY) | u64::from(x.is_sign_negative()) << 15
}
