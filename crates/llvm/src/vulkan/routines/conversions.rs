//! Conversions that saturate or round.
//!
//! Where a float cannot hold a number, Vulkan lets a conversion give either neighbour, and OpenCL wants the nearest. So
//! the device converts only what it can convert exactly.

use spirel_core::grammar::{Decoration, FPRoundingMode as Mode, Glsl, Op};
use spirel_ir::Id;

use super::floats::power_of_two;
use super::integers::leading_zeros;
use super::{DOUBLE_TO_FLOAT, LONG_TO_FLOAT, Value};
use crate::builder::{Builder, fraction_bits};

/// A conversion that a shader has no instruction for.
#[derive(Clone, Copy)]
pub struct Conversion {
    op: Op,
    /// The width of the result.
    width: u32,
    mode: Option<Mode>,
    saturates: bool,
}

impl Conversion {
    pub fn of(b: &Builder, id: Id) -> Option<Conversion> {
        let op = b.op(id);
        (Op::ConvertFToU.0..=Op::SatConvertUToS.0).contains(&op.0).then_some(())?;
        let (width, mode) = (b.width(b.ty(id)), b.decoration_value(id, Decoration::FPRoundingMode).map(Mode));
        let saturates = matches!(op, Op::SatConvertSToU | Op::SatConvertUToS)
            || b.has_decoration(id, Decoration::SaturatedConversion);
        let source = b.width(b.ty(b.arg(id, 0)));
        let may_round = match op {
            Op::FConvert => width < source,
            Op::ConvertSToF | Op::ConvertUToF => source > fraction_bits(width) + 1,
            _ => false,
        };
        let is_special = mode.is_some() || saturates || may_round;
        is_special.then_some(Conversion { op, width, mode, saturates })
    }

    pub fn apply(self, x: Value<'_>) -> Value<'_> {
        let mode = self.mode.unwrap_or(Mode::RTE);
        match self.op {
            Op::FConvert if (x.width(), self.width, mode) == (64, 32, Mode::RTE) => {
                DOUBLE_TO_FLOAT.apply(&[x])
            }
            Op::FConvert if self.width < x.width() => narrowed(x, self.width, mode),
            Op::FConvert => x.resize(self.width),
            Op::ConvertFToS | Op::ConvertFToU => self.round_to_integer(x),
            Op::ConvertSToF | Op::ConvertUToF => {
                let result = to_float(x, self.op == Op::ConvertSToF, self.width.max(32), mode);
                if self.width == 16 { narrowed(result, 16, mode) } else { result }
            }
            _ => {
                let from_signed = matches!(self.op, Op::SConvert | Op::SatConvertSToU);
                saturated(x, from_signed, self.width, matches!(self.op, Op::SConvert | Op::SatConvertUToS))
            }
        }
    }

    fn round_to_integer(self, x: Value<'_>) -> Value<'_> {
        let x = x.resize(x.width().max(32));
        let whole = match self.mode {
            Some(Mode::RTE) => x.rint(),
            Some(Mode::RTP) => x.glsl(Glsl::Ceil, &[]),
            Some(Mode::RTN) => x.floor(),
            _ => x,
        };
        let result = whole.convert(self.op, x.integer_type(self.width));
        if !self.saturates {
            return result;
        }
        let bits = self.width - u32::from(self.op == Op::ConvertFToS);
        let (largest, bound) = (u64::MAX >> (64 - bits), 2f64.powi(bits as i32));
        let (least, smallest) = if self.op == Op::ConvertFToS { (-bound, !largest) } else { (0.0, 0) };
        result
            .unless(whole.at_least(bound), largest)
            .unless(whole.at_most(least), smallest)
            .unless(x.is_nan(), 0)
    }
}

/// The integer of `width` bits that is nearest to `x`.
pub fn saturated(mut x: Value<'_>, from_signed: bool, width: u32, to_signed: bool) -> Value<'_> {
    let bits = width - u32::from(to_signed);
    let largest = u64::MAX >> (64 - bits);
    if from_signed && (!to_signed || width < x.width()) {
        x = x.max(if to_signed { !largest } else { 0 });
    }
    if bits < x.width() - u32::from(from_signed) {
        x = if from_signed { x.min(largest) } else { x.less_unsigned(largest).pick(x, largest) };
    }
    if from_signed { x.resize_signed(width) } else { x.resize(width) }
}

/// Whether a direction rounds a number of this sign away from zero. There is no answer for rounding to nearest.
fn rounds_away(mode: Mode, is_negative: Value<'_>) -> Option<Value<'_>> {
    match mode {
        Mode::RTE => None,
        Mode::RTP => Some(!is_negative),
        Mode::RTN => Some(is_negative),
        _ => Some(is_negative.constant(0)),
    }
}

/// Drops the low `count` bits of a number, and rounds to nearest even, or else up or down as `is_up` says.
pub fn shift_rounding<'a>(value: Value<'a>, count: Value<'a>, is_up: Option<Value<'a>>) -> Value<'a> {
    let (kept, unit) = (value >> count, value.constant(1) << count);
    let rest = value & (unit - 1);
    let carries = match is_up {
        Some(is_up) => is_up & rest.differs(0),
        None => unit.less_unsigned((rest << 1) + (kept & 1)),
    };
    kept + carries.resize(value.width())
}

/// Converts an integer to a float or a double.
fn to_float(x: Value<'_>, is_signed: bool, width: u32, mode: Mode) -> Value<'_> {
    let (ty, digits) = (x.float_type(width), fraction_bits(width) + 1);
    let op = if is_signed { Op::ConvertSToF } else { Op::ConvertUToF };
    if x.width() <= digits {
        return x.convert(op, ty);
    }
    // Both parts convert exactly, so only their sum rounds.
    if mode == Mode::RTE && x.width() == width {
        let low = (1u64 << (width - digits)) - 1;
        return (x & !low).convert(op, ty) + (x & low).convert(op, ty);
    }
    let is_negative = if is_signed { x.less(0) } else { x.equals(0).constant(0) };
    let magnitude = x.negated_if(is_negative);
    let Some(is_away) = rounds_away(mode, is_negative) else {
        return LONG_TO_FLOAT.apply(&[magnitude]).negated_if(is_negative);
    };
    // The integer is cut to the bits that the float holds, and the result then moves a step.
    let excess = (x.constant(x.width() - digits) - leading_zeros(magnitude)).max(0);
    let kept = (magnitude >> excess) << excess;
    let is_up = is_away & kept.differs(magnitude);
    (kept.convert(Op::ConvertUToF, ty).bits() + is_up.resize(width)).as_float().negated_if(is_negative)
}

/// The float that is nearest to an unsigned 64-bit integer. Its highest word is converted, whose last bit is a sticky bit.
pub fn long_to_float(x: Value<'_>) -> Value<'_> {
    let excess = x.word(32) - leading_zeros((x >> 32).resize(32));
    let top = x >> excess;
    let float = to_float(top.resize(32) | (top << excess).differs(x).resize(32), false, 32, Mode::RTE);
    float * power_of_two(float, excess)
}

pub fn double_to_float(x: Value<'_>) -> Value<'_> {
    narrowed(x, 32, Mode::RTE)
}

/// The bits of `x`, rounded to a narrower float of `width` bits.
pub fn narrowed_bits(x: Value<'_>, width: u32, mode: Mode) -> Value<'_> {
    let (precision, own) = (fraction_bits(width), x.precision());
    let (infinity, bias) = ((1u64 << (width - 1)) - (1 << precision), (1u32 << (width - precision - 2)) - 1);
    let (magnitude, is_up) = (x.magnitude(), rounds_away(mode, x.is_negative()));
    let biased = (magnitude >> own).max(1);
    let significand = magnitude - ((biased - 1) << own);
    let exponent = biased - (x.bias() - bias);
    let lost = ((x.bits().constant(1) - exponent).max(0) + (own - precision)).min(own + 2);
    let bits = ((exponent.max(1) - 1) << precision) + shift_rounding(significand, lost, is_up);
    let limit =
        is_up.map_or(bits.constant(infinity), |is_up| is_up.pick(bits.constant(infinity), infinity - 1));
    let bits =
        x.is_finite().pick(bits.min(limit), infinity).unless(x.is_nan(), infinity | 1 << (precision - 1));
    (bits | ((x.bits() & x.sign_mask()) >> (x.width() - width))).resize(width)
}

pub fn narrowed(x: Value<'_>, width: u32, mode: Mode) -> Value<'_> {
    narrowed_bits(x, width, mode).as_float()
}

/// The float of `width` bits that equals the half with these bits.
pub fn from_half(bits: Value<'_>, width: u32) -> Value<'_> {
    let bits = bits.resize(32);
    let magnitude = bits & 0x7FFF;
    let rebias = magnitude.less(0x7C00).pick(bits.constant((127 - 15) << 23), (255 - 31) << 23);
    let normal = ((magnitude << 13) + rebias).as_float();
    let value = normal.unless(magnitude.less(0x400), magnitude.to_float(normal) * 2f64.powi(-24));
    (value.bits() | ((bits & 0x8000) << 16)).as_float().resize(width)
}
