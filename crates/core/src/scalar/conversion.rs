//! Conversions under the `FPRoundingMode` and `SaturatedConversion` decorations.

use super::number::{decode_float, encode_float, sign_bit, sign_extend, truncate};
use super::{Failure, ScalarType};
use crate::grammar::{FPRoundingMode, Op};

/// The conversion of one lane.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    /// Which conversion it is.
    pub op: Op,
    /// The operand's type.
    pub from: ScalarType,
    /// The result's type.
    pub to: ScalarType,
    /// The rounding mode. By default, floats round to nearest and integers towards zero.
    pub rounding: Option<FPRoundingMode>,
    /// Whether an integer result that is out of range becomes the nearest that is within it.
    pub saturates: bool,
}

impl Conversion {
    /// The result for an operand's zero-extended bits.
    pub fn apply(&self, bits: u64) -> Result<u64, Failure> {
        let (from, to) = (self.from.width(), self.to.width());
        let (unsigned, signed) = (i128::from(bits), i128::from(sign_extend(bits, from)));
        match self.op {
            Op::UConvert => self.integer(unsigned, false),
            Op::SConvert => self.integer(signed, true),
            Op::SatConvertUToS => Conversion { saturates: true, ..*self }.integer(unsigned, true),
            Op::SatConvertSToU => Conversion { saturates: true, ..*self }.integer(signed, false),
            Op::ConvertFToU | Op::ConvertFToS => {
                let x = decode_float(bits, from);
                if x.is_nan() && !self.saturates {
                    return Err(Failure::UndefinedBehavior);
                }
                self.integer(self.whole(x) as i128, self.op == Op::ConvertFToS)
            }
            Op::ConvertUToF | Op::ConvertSToF => {
                let n = if self.op == Op::ConvertUToF { unsigned } else { signed };
                let nearest = encode_float(if to == 32 { (n as f32).into() } else { n as f64 }, to);
                let rounded = decode_float(nearest, to) as i128;
                Ok(self.direct(nearest, rounded > n, rounded < n))
            }
            Op::FConvert => {
                let x = decode_float(bits, from);
                let nearest = encode_float(x, to);
                let rounded = decode_float(nearest, to);
                Ok(self.direct(nearest, rounded > x, rounded < x))
            }
            _ => Err(Failure::Unmodeled),
        }
    }

    fn whole(&self, x: f64) -> f64 {
        match self.rounding {
            Some(FPRoundingMode::RTE) => libm::roundeven(x),
            Some(FPRoundingMode::RTP) => libm::ceil(x),
            Some(FPRoundingMode::RTN) => libm::floor(x),
            _ => libm::trunc(x),
        }
    }

    fn integer(&self, n: i128, signed: bool) -> Result<u64, Failure> {
        let width = self.to.width();
        let least = if signed { -i128::from(sign_bit(width)) } else { 0 };
        let clamped = n.clamp(least, least + i128::from(truncate(u64::MAX, width)));
        if clamped != n && !self.saturates && matches!(self.from, ScalarType::Float(_)) {
            return Err(Failure::UndefinedBehavior);
        }
        Ok(truncate(if self.saturates { clamped } else { n } as u64, width))
    }

    /// Directed rounding: moves the `nearest` float to its neighbour, if it lies on the wrong side of the true value.
    fn direct(&self, nearest: u64, too_high: bool, too_low: bool) -> u64 {
        let negative = nearest & sign_bit(self.to.width()) != 0;
        let (too_far, too_near) = if negative { (too_low, too_high) } else { (too_high, too_low) };
        let outwards = match self.rounding {
            Some(FPRoundingMode::RTZ) => false,
            Some(FPRoundingMode::RTP) => !negative,
            Some(FPRoundingMode::RTN) => negative,
            _ => return nearest,
        };
        if outwards { nearest + u64::from(too_near) } else { nearest - u64::from(too_far) }
    }
}
