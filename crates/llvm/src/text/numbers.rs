//! The digits of integer and floating-point constants.

use smallvec::{SmallVec, smallvec};

/// The two's complement of an integer in decimal, `u0x` or `s0x` form, in enough limbs for `width` bits.
pub fn integer(word: &str, width: u32) -> Option<SmallVec<[u64; 2]>> {
    let (digits, radix) = match word.get(..3) {
        Some("u0x" | "s0x") => (&word[3..], 16),
        _ => (word.strip_prefix('-').unwrap_or(word), 10),
    };
    let mut limbs: SmallVec<[u64; 2]> = smallvec![0; width.div_ceil(64) as usize];
    for digit in digits.chars() {
        let mut carry = u128::from(digit.to_digit(radix)?);
        for limb in &mut limbs {
            carry += u128::from(*limb) * u128::from(radix);
            *limb = carry as u64;
            carry >>= 64;
        }
    }
    if word.starts_with('-') {
        let mut carry = true;
        for limb in &mut limbs {
            (*limb, carry) = (!*limb).overflowing_add(carry.into());
        }
    } else if word.starts_with('s') {
        // The highest bit that is set is the sign.
        if let Some(top) = limbs.iter().rposition(|&limb| limb != 0) {
            limbs[top] |= u64::MAX << limbs[top].ilog2();
            limbs[top + 1..].fill(u64::MAX);
        }
    }
    (!digits.is_empty()).then_some(limbs)
}

/// The bits of a float of `width` bits, if `word` is exactly such a number.
pub fn float(word: &str, width: u32) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0xH") {
        return u16::from_str_radix(digits, 16).ok().filter(|_| width == 16).map(u64::from);
    }
    let double = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => word.parse::<f64>().ok()?.to_bits(),
    };
    match width {
        16 => narrow(double, 5, 10),
        32 => narrow(double, 8, 23),
        _ => Some(double),
    }
}

/// Narrows a double exactly. It works on the bits, as a conversion would change a signalling NaN.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let exponent = (double >> 52 & 0x7FF) as i64;
    let fraction = double & ((1 << 52) - 1);
    let all_ones = (1 << exponent_bits) - 1;
    let dropped = 52 - fraction_bits;
    let (exponent, fraction, dropped) = match (exponent, exponent - 1023 + all_ones / 2) {
        (0, _) if fraction == 0 => (0, 0, dropped),
        (0x7FF, _) => (all_ones, fraction, dropped),
        (_, biased @ ..=0) => (0, fraction | 1 << 52, dropped + (1 - biased) as u32),
        (_, biased) if biased < all_ones => (biased, fraction, dropped),
        _ => return None,
    };
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (fraction.trailing_zeros() >= dropped)
        .then(|| sign | (exponent as u64) << fraction_bits | fraction >> dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_fill_every_limb() {
        assert_eq!(integer("-5", 100).unwrap()[..], [-5i64 as u64, u64::MAX]);
        assert_eq!(integer("18446744073709551617", 128).unwrap()[..], [1, 1]);
        assert_eq!(integer("s0x8000", 64).unwrap()[..], [-32768i64 as u64]);
        assert_eq!([integer("-", 8), integer("1.5", 8)], [None, None]);
    }

    #[test]
    fn floats_must_be_exact() {
        assert_eq!(float("-1.5e0", 32), Some((-1.5f32).to_bits().into()));
        assert_eq!(float("0x36A0000000000000", 32), Some(1));
        assert_eq!(float("0x7FF4000000000000", 32), Some(0x7FA0_0000));
        assert_eq!(float("65504.0", 16), Some(0x7BFF));
        assert_eq!([float("0.1", 32), float("65536.0", 16), float("1.0e-300", 32)], [None; 3]);
    }
}
