//! `wide-arithmetic`: division and float conversion beyond 64 bits, in terms of simpler wide operations.

use spirel_core::Result;
use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::Id;

use crate::build::Builder;

pub fn run(b: &mut Builder) -> Result<()> {
    if !b.globals().iter().any(|&ty| b.width(ty) > 64) {
        return Ok(());
    }
    b.replace(|b, id| {
        let (op, ty, x, y) = (b.op(id), b.ty(id), b.arg(id, 0), b.arg(id, 1));
        if b.width(ty).max(b.width(b.ty(x))) <= 64 {
            return Ok(None);
        }
        Ok(Some(match op {
            Op::UDiv => divide(b, x, y)[0],
            Op::UMod => divide(b, x, y)[1],
            Op::SDiv | Op::SRem => {
                let (x_negative, y_negative) = (b.is_negative(x), b.is_negative(y));
                let (x, y) = (b.negate_if(x_negative, x), b.negate_if(y_negative, y));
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
    let (ty, width) = (b.ty(dividend), b.width(b.ty(dividend)));
    let initial = [dividend, b.int(ty, 0), b.u32_constant(width)];
    let [quotient, remainder, _] = b.repeat(initial, |b, [bits, remainder, left]| {
        // The remainder has no more bits than have been taken, so doubling it loses none.
        let (taken, doubled) = (b.lshr(bits, width - 1), b.shl(remainder, 1));
        let trial = b.or(doubled, taken);
        let (fits, reduced) = (b.compare(Op::UGreaterThanEqual, trial, divisor), b.sub(trial, divisor));
        let (bits, digit, left) = (b.shl(bits, 1), b.resize(fits, ty), b.sub(left, 1));
        (b.compare(Op::INotEqual, left, 0), [b.or(bits, digit), b.select(fits, reduced, trial), left])
    });
    [quotient, remainder]
}

/// Converts the highest 64 bits, of which the last stands for all that follow, so that it rounds once.
fn to_float(b: &mut Builder, value: Id, ty: Id) -> Id {
    let (long, word) = (b.int_type(64), b.int_type(32));
    let excess = b.lshr(value, 64);
    let shift = b.significant_bits(excess);
    let top = b.lshr(value, shift);
    let kept = b.shl(top, shift);
    let is_inexact = b.compare(Op::INotEqual, kept, value);
    let (top, sticky) = (b.resize(top, long), b.resize(is_inexact, long));
    let top = b.or(top, sticky);
    let (float, shift) = (b.apply(Op::ConvertUToF, ty, &[top]), b.resize(shift, word));
    b.library(OpenCl::ldexp, ty, &[float, shift])
}

fn from_float(b: &mut Builder, value: Id, ty: Id) -> Id {
    let (float, long, word) = (b.ty(value), b.int_type(64), b.int_type(32));
    let (magnitude, top_bit) = (b.library(OpenCl::fabs, float, &[value]), b.u32_constant(63));
    let exponent = b.library(OpenCl::ilogb, word, &[magnitude]);
    let exponent = b.library(OpenCl::s_max, word, &[exponent, top_bit]);
    let (up, down) = (b.sub(exponent, top_bit), b.sub(top_bit, exponent));
    let scaled = b.library(OpenCl::ldexp, float, &[magnitude, down]);
    let top = b.apply(Op::ConvertFToU, long, &[scaled]);
    let (top, up, zero) = (b.resize(top, ty), b.resize(up, ty), b.zero(float));
    let (magnitude, is_negative) = (b.shl(top, up), b.compare(Op::FOrdLessThan, value, zero));
    b.negate_if(is_negative, magnitude)
}
