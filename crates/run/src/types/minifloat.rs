//! The float formats that are not those of IEEE 754: bfloat16, and the two of eight bits.

use spirel_core::scalar::number::{float_format, power_of_two, sign_bit};

/// A narrow float format. `E4M3` has no infinities, and one NaN of each sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub enum Minifloat {
    BFloat16,
    E4M3,
    E5M2,
}

/// The range and precision of a float type.
#[derive(Clone, Copy, Debug)]
pub struct FloatFormat {
    bias: i32,
    fraction_bits: i32,
    largest: f64,
}

impl FloatFormat {
    fn new(bias: i32, fraction_bits: i32) -> FloatFormat {
        FloatFormat {
            bias,
            fraction_bits,
            largest: power_of_two(bias) * (2.0 - power_of_two(-fraction_bits)),
        }
    }

    pub(super) fn ieee(width: u8) -> FloatFormat {
        let (bias, fraction_bits) = float_format(width);
        FloatFormat::new(bias, fraction_bits)
    }

    /// One unit in the last place, relative to a number's magnitude.
    pub fn ulp(self) -> f64 {
        power_of_two(-self.fraction_bits)
    }

    /// The least positive number that is not denormal.
    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias)
    }

    /// The greatest finite number.
    pub fn largest(self) -> f64 {
        self.largest
    }
}

impl Minifloat {
    pub(super) fn width(self) -> u8 {
        if self == Self::BFloat16 { 16 } else { 8 }
    }

    pub(super) fn format(self) -> FloatFormat {
        match self {
            Self::BFloat16 => FloatFormat::new(127, 7),
            Self::E4M3 => FloatFormat { largest: 448.0, ..FloatFormat::new(7, 3) },
            Self::E5M2 => FloatFormat::new(15, 2),
        }
    }

    /// The bits of the positive number that follows the largest: an infinity, or else the NaN.
    fn beyond(self) -> u64 {
        match self {
            Self::BFloat16 => 0x7F80,
            Self::E4M3 => 0x7F,
            Self::E5M2 => 0x7C,
        }
    }

    pub(super) fn decode(self, bits: u64) -> f64 {
        let (FloatFormat { bias, fraction_bits, .. }, sign) = (self.format(), sign_bit(self.width()));
        let magnitude = bits & (sign - 1);
        let exponent = (magnitude >> fraction_bits).max(1);
        let x = match magnitude.checked_sub(self.beyond()) {
            Some(0) if self != Self::E4M3 => f64::INFINITY,
            Some(_) => f64::NAN,
            None => {
                let significand = magnitude - ((exponent - 1) << fraction_bits);
                significand as f64 * power_of_two(exponent as i32 - bias - fraction_bits)
            }
        };
        if bits & sign == 0 { x } else { -x }
    }

    /// Rounds to nearest, with ties to even.
    pub(super) fn encode(self, x: f64) -> u64 {
        let (FloatFormat { bias, fraction_bits, largest }, sign) = (self.format(), sign_bit(self.width()));
        if x.is_nan() {
            return sign - 1;
        }
        let size = x.abs().min(2.0 * largest);
        let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(1 - bias);
        let significand = libm::roundeven(size * power_of_two(fraction_bits - exponent)) as u64;
        // A significand that rounds up to the next power of two carries into the exponent.
        let magnitude = (((exponent + bias - 1) as u64) << fraction_bits) + significand;
        magnitude.min(self.beyond()) | if x.is_sign_negative() { sign } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_comes_back_and_ties_go_to_even() {
        for kind in [Minifloat::BFloat16, Minifloat::E4M3, Minifloat::E5M2] {
            assert_eq!(kind.decode(kind.beyond() - 1), kind.format().largest());
            for bits in 0..kind.beyond() - 1 {
                let [x, next] = [bits, bits + 1].map(|bits| kind.decode(bits));
                assert_eq!([x, (x + next) / 2.0].map(|x| kind.encode(x)), [bits, bits + (bits & 1)]);
            }
        }
        assert_eq!(Minifloat::BFloat16.encode(-1.5), u64::from((-1.5f32).to_bits() >> 16));
        assert!(Minifloat::E4M3.decode(Minifloat::E4M3.encode(1e9)).is_nan());
        assert_eq!(Minifloat::E5M2.decode(Minifloat::E5M2.encode(-1e9)), f64::NEG_INFINITY);
    }
}
