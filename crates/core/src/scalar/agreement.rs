//! How closely devices agree with a result of the scalar semantics.
//!
//! Vulkan defines many instructions by a formula, which a device may evaluate in any order, at the operands' width,
//! with a division that is a few units in the last place (ULP) off. Near a discontinuity or a cancellation, or where
//! a step overflows, that gives a quite different number. One test finds discontinuities and cancellations alike: the
//! operation is evaluated again with each operand moved by a few ULP, and the result must move little.

use super::number::{
    decode_float, encode_float, float_format, narrow, power_of_two, sign_extend, smallest_normal,
};
use super::{Operation, ScalarType, Value, evaluate, is_exact};
use crate::grammar::{Glsl, Op, OpenCl};

/// How far a device's result may be from ours, if no operand or result is a NaN or denormal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    /// Nothing was rounded, so every device gives this number.
    Exact,
    /// Every device that rounds to nearest gives it.
    Rounded,
    /// Devices differ in its last bits.
    Approximate,
    /// Devices may differ by more than rounding.
    Divergent,
}

use Agreement::{Approximate, Divergent, Exact, Rounded};

/// How many ULP an operand is moved by. A division may be off by 2.5.
const NUDGE: f64 = 4.0;

/// Judges the `result` that [`evaluate`] gave for these operands.
pub fn agreement(operation: Operation, operands: &[Value], result: &Value) -> Agreement {
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    let width = result.shape.scalar.width();
    let by_lane = |judge: &dyn Fn(f64, f64, f64) -> Agreement| {
        let operand = |position: usize, at| operands.get(position).map_or(0.0, |value| lane(value, at));
        let lanes = 0..result.shape.lanes();
        lanes.map(|at| judge(operand(0, at), operand(1, at), lane(result, at))).max().unwrap_or(Exact)
    };
    let rounded = |is_exact: bool| if is_exact { Exact } else { Rounded };
    let sum = |a: f64, b: f64, r: f64| rounded(r - a == b && r - b == a);
    let smooth = || if is_well_conditioned(operation, operands, result) { Approximate } else { Divergent };
    let formula = |degree| if steps_stay_in_range(operands, degree) { smooth() } else { Divergent };

    let has = |position: usize, test: &dyn Fn(f64) -> bool| floats(&operands[position]).any(test);

    match operation {
        // A device may flush a result before it rounds that up to a normal number.
        Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::FmaKHR | Op::FConvert)
            if floats(result).any(|r| r.abs() == smallest_normal(width)) =>
        {
            Divergent
        }
        Core(Op::FAdd) => by_lane(&sum),
        Core(Op::FSub) => by_lane(&|a, b, r| sum(a, -b, r)),
        Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar) => {
            by_lane(&|a, b, r| rounded(libm::fma(a, b, -r) == 0.0))
        }
        Core(Op::FmaKHR) | Cl(OpenCl::fma | OpenCl::fdim | OpenCl::ldexp) => Rounded,
        // Some devices convert towards zero, and then never reach infinity.
        Core(Op::FConvert) => {
            by_lane(&|a, _, r| if r.is_infinite() && a != r { Divergent } else { rounded(a == r) })
        }
        Core(Op::ConvertSToF | Op::ConvertUToF) => by_lane(&|_, _, r| match r.is_infinite() {
            true => Divergent,
            false => rounded(r.abs() < power_of_two(float_format(width).1 + 1)),
        }),
        // Just below a whole number, some devices round up to 1, and others stay under it.
        G(Glsl::Fract) => by_lane(&|a, _, r| if r == 1.0 { Divergent } else { sum(a, -libm::floor(a), r) }),
        G(Glsl::ModfStruct) if has(0, &f64::is_infinite) => Divergent,
        _ if is_exact(operation) => Exact,

        G(Glsl::Round) => by_lane(&|a, _, r| if (a - r).abs() == 0.5 { Divergent } else { Exact }),
        Core(Op::QuantizeToF16) => by_lane(&|a, _, _| {
            let least = smallest_normal(16);
            let is_at_an_end =
                (least / 2.0..least).contains(&a.abs()) || (65504.0..65536.0).contains(&a.abs());
            if is_at_an_end && narrow(a, 16) != a { Divergent } else { Approximate }
        }),
        G(Glsl::PackHalf2x16) => halves(&operands[0]),
        G(Glsl::UnpackHalf2x16) => halves(result),
        // It may be a product with the reciprocal, which must be normal.
        Core(Op::FDiv) => by_lane(&|_, b, r| match b.abs() > 1.0 / smallest_normal(width) {
            false if b == 0.0 || r == 0.0 || is_in_range(r, width, 1) => Approximate,
            _ => Divergent,
        }),
        Core(Op::FMod | Op::FRem) if floats(&operands[1]).all(|y| libm::frexp(y).0.abs() == 0.5) => {
            if steps_stay_in_range(operands, 2) {
                Approximate
            } else {
                Divergent
            }
        }
        // `atan2` is discontinuous on the negative half of the x axis, and some devices take -0 for a point there.
        G(Glsl::Atan2)
            if has(0, &|y| y == 0.0) && (has(0, &f64::is_sign_negative) || has(1, &|x| x < 0.0)) =>
        {
            Divergent
        }
        // The formula of `refract` subtracts terms that are far larger than their difference, unless the vectors are
        // of length 1.
        G(Glsl::Refract) if operands.iter().flat_map(floats).any(|x| x.abs() > 4.0) => Divergent,
        // Their steps are powers of e, and of two.
        G(Glsl::Tanh) if has(0, &|x| !is_in_range(libm::exp(x), width, 2)) => Divergent,
        G(Glsl::Ldexp) if exponents(&operands[1]).any(|n| !is_in_range(libm::exp2(n), width, 1)) => Divergent,

        _ if floats(result).any(|r| r != 0.0 && !is_in_range(r, width, 1)) => Divergent,
        Core(Op::Dot | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix)
        | G(Glsl::Cross | Glsl::Fma | Glsl::FMix)
            if width >= 32 && operands.iter().flat_map(floats).all(is_short) =>
        {
            Approximate
        }
        G(Glsl::Sqrt | Glsl::InverseSqrt | Glsl::Log | Glsl::Log2 | Glsl::Ldexp) => formula(1),
        G(Glsl::Determinant | Glsl::MatrixInverse) => formula(operands[0].shape.rows.into()),
        G(Glsl::Reflect | Glsl::Refract) => formula(4),
        _ => formula(2),
    }
}

/// A lane of a float value. A scalar serves every lane.
fn lane(value: &Value, at: usize) -> f64 {
    match value.shape.scalar {
        ScalarType::Float(width) => decode_float(value.lanes[at % value.shape.lanes()], width),
        _ => 0.0,
    }
}

/// Every lane of a float value, and nothing of any other.
fn floats(value: &Value) -> impl Iterator<Item = f64> {
    let count = if let ScalarType::Float(_) = value.shape.scalar { value.shape.lanes() } else { 0 };
    (0..count).map(|at| lane(value, at))
}

fn exponents(value: &Value) -> impl Iterator<Item = f64> {
    value.used().map(|bits| sign_extend(bits, value.shape.scalar.width()) as f64)
}

/// Devices round to 16 bits in either direction, and a denormal half may be flushed, or must be.
fn halves(value: &Value) -> Agreement {
    let is_half = |x: f64| x == 0.0 || narrow(x, 16) == x && x.is_finite() && x.abs() >= smallest_normal(16);
    if floats(value).all(is_half) { Exact } else { Divergent }
}

/// Whether a sum of a few products of `degree` numbers like `x` is normal.
fn is_in_range(x: f64, width: u8, degree: i32) -> bool {
    let limit = power_of_two((float_format(width).0 - 2) / degree);
    (1.0 / limit..=limit).contains(&x.abs())
}

fn steps_stay_in_range(operands: &[Value], degree: i32) -> bool {
    let fits =
        |value: &Value| floats(value).all(|x| x == 0.0 || is_in_range(x, value.shape.scalar.width(), degree));
    operands.iter().all(fits)
}

/// Whether `x` has so few bits that a sum of four products of such numbers is exact at 32 bits, in any order.
fn is_short(x: f64) -> bool {
    x.abs() <= 64.0 && libm::trunc(x * 16.0) == x * 16.0
}

/// Whether the operation is well conditioned: an error in an operand costs the result at most a third of its bits. An
/// integer result may not change at all.
fn is_well_conditioned(operation: Operation, operands: &[Value], result: &Value) -> bool {
    let is_near = |other: Value| match result.shape.scalar {
        ScalarType::Float(width) => {
            let bits = float_format(width).1;
            let tolerance = NUDGE * power_of_two(bits / 3 - bits);
            // A NaN lies outside the domain, where no device goes.
            floats(result)
                .zip(floats(&other))
                .all(|(r, o)| o.is_nan() || (r - o).abs() <= tolerance * r.abs())
        }
        _ => other == *result,
    };
    let mut nudged = operands.to_vec();
    for (position, operand) in operands.iter().enumerate() {
        let width = operand.shape.scalar.width();
        for (at, x) in floats(operand).enumerate().filter(|&(_, x)| x != 0.0) {
            for ulps in [-NUDGE, NUDGE] {
                nudged[position].lanes[at] =
                    encode_float(x + x * ulps * power_of_two(-float_format(width).1), width);
                if evaluate(operation, result.shape, &nudged).is_ok_and(|other| !is_near(other)) {
                    return false;
                }
            }
            nudged[position] = *operand;
        }
    }
    true
}
