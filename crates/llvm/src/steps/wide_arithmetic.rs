//! `wide-arithmetic`: expands division and float conversion beyond the native widths into simpler wide operations.

use spirel_core::Result;
use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::Id;

use crate::builder::Builder;

pub fn run(b: &mut Builder) -> Result<()> {
    let is_wide = |b: &Builder, ty: Id| !b.is_float(ty) && b.width(ty) > b.target.limb_width();
    if !b.globals().iter().any(|&ty| is_wide(b, ty)) {
        return Ok(());
    }
    b.replace(|b, id| {
        let op = b.op(id);
        let ty = b.ty(id);
        let x = b.arg(id, 0);
        let y = b.arg(id, 1);
        if !is_wide(b, ty) && !is_wide(b, b.ty(x)) {
            return Ok(None);
        }
        Ok(Some(match op {
            Op::UDiv => divide(b, x, y)[0],
            Op::UMod => divide(b, x, y)[1],
            Op::SDiv | Op::SRem => {
                let x_negative = b.is_negative(x);
                let y_negative = b.is_negative(y);
                let x = b.negate_if(x_negative, x);
                let y = b.negate_if(y_negative, y);
                let [quotient, remainder] = divide(b, x, y);
                let differ = b.xor(x_negative, y_negative);
                if op == Op::SDiv {
                    b.negate_if(differ, quotient)
                } else {
                    b.negate_if(x_negative, remainder)
                }
            }
            Op::ConvertUToF => to_float(b, x, ty),
            Op::ConvertSToF => {
                let is_negative = b.is_negative(x);
                let magnitude = b.negate_if(is_negative, x);
                let magnitude = to_float(b, magnitude, ty);
                let negated = b.apply(Op::FNegate, ty, &[magnitude]);
                b.select(is_negative, negated, magnitude)
            }
            Op::ConvertFToU | Op::ConvertFToS => from_float(b, x, ty),
            _ => return Ok(None),
        }))
    })
}

/// The quotient and the remainder, by long division. The quotient's bits take the place of the dividend's.
fn divide(b: &mut Builder, dividend: Id, divisor: Id) -> [Id; 2] {
    let ty = b.ty(dividend);
    let width = b.width(b.ty(dividend));
    let initial = [dividend, b.int(ty, 0), b.u32_constant(width)];
    let [quotient, remainder, _] = b.repeat(initial, |b, [bits, remainder, left]| {
        // The remainder has no more bits than have been taken, so doubling it loses none.
        let taken = b.lshr(bits, width - 1);
        let doubled = b.shl(remainder, 1);
        let trial = b.or(doubled, taken);
        let fits = b.compare(Op::UGreaterThanEqual, trial, divisor);
        let reduced = b.sub(trial, divisor);
        let bits = b.shl(bits, 1);
        let digit = b.resize(fits, ty);
        let left = b.sub(left, 1);
        let again = b.compare(Op::INotEqual, left, 0);
        let bits = b.or(bits, digit);
        let remainder = b.select(fits, reduced, trial);
        (again, [bits, remainder, left])
    });
    [quotient, remainder]
}

/// Converts the highest limb's worth of bits to a float. The last is a sticky bit, so that the result is rounded only once.
fn to_float(b: &mut Builder, value: Id, ty: Id) -> Id {
    let long = b.int_type(b.target.limb_width());
    let word = b.int_type(32);
    let excess = b.lshr(value, b.target.limb_width());
    let shift = b.significant_bits(excess);
    let top = b.lshr(value, shift);
    let kept = b.shl(top, shift);
    let is_inexact = b.compare(Op::INotEqual, kept, value);
    let top = b.resize(top, long);
    let sticky = b.resize(is_inexact, long);
    let top = b.or(top, sticky);
    let float = b.apply(Op::ConvertUToF, ty, &[top]);
    let shift = b.resize(shift, word);
    b.library(OpenCl::ldexp, ty, &[float, shift])
}

fn from_float(b: &mut Builder, value: Id, ty: Id) -> Id {
    let float = b.ty(value);
    let long = b.int_type(b.target.limb_width());
    let word = b.int_type(32);
    let magnitude = b.library(OpenCl::fabs, float, &[value]);
    let top_bit = b.int(word, (b.target.limb_width() - 1).into());
    let exponent = b.library(OpenCl::ilogb, word, &[magnitude]);
    let exponent = b.library(OpenCl::s_max, word, &[exponent, top_bit]);
    let up = b.sub(exponent, top_bit);
    let down = b.sub(top_bit, exponent);
    let scaled = b.library(OpenCl::ldexp, float, &[magnitude, down]);
    let top = b.apply(Op::ConvertFToU, long, &[scaled]);
    let top = b.resize(top, ty);
    let up = b.resize(up, ty);
    let zero = b.zero(float);
    let magnitude = b.shl(top, up);
    let is_negative = b.compare(Op::FOrdLessThan, value, zero);
    b.negate_if(is_negative, magnitude)
}
