//! The operations that work on each lane alone. Results are truncated or rounded to their type.

use std::f64::consts::PI;

use super::float::{fused, max, min, smooth_step, unordered};
use super::lane::{AnyWidth, Bits, FloatBits, Lane, LaneFunction, Semantics};
use super::number::{float_format, narrow, power_of_two, sign_bit, sign_extend, smallest_normal, truncate};
use super::{Failure, Operation, ScalarType, defined_unless, opencl};
use crate::grammar::{Glsl, Op};

impl LaneFunction {
    /// The function for each lane of `operation`, if it works lane by lane and takes these types.
    pub fn new(operation: Operation, result: ScalarType, operands: &[ScalarType]) -> Option<Self> {
        single(operation)?.bind(result, operands.iter().copied())
    }

    /// The lane functions for the two results that [`evaluate_pair`](super::evaluate_pair) gives.
    pub fn pair(
        operation: Operation,
        results: [ScalarType; 2],
        operands: &[ScalarType],
    ) -> Option<[Self; 2]> {
        let rows = pair(operation)?;
        let member = |at: usize| rows[at].bind(results[at], operands.iter().copied());
        Some([member(0)?, member(1)?])
    }
}

pub(super) fn single(operation: Operation) -> Option<Semantics> {
    exact(operation).or_else(|| approximate(operation))
}

pub(super) fn exact(operation: Operation) -> Option<Semantics> {
    match operation {
        Operation::Core(op) => exact_core(op),
        Operation::Glsl(inst) => exact_glsl(inst),
        Operation::OpenCl(inst) => opencl::exact(inst),
    }
}

fn exact_core(op: Op) -> Option<Semantics> {
    rows! { op, Op, widths:
        (a: u64) -> u64 {
            SNegate => a.wrapping_neg(),
            Not => !a,
            BitReverse => a.reverse_bits() >> (64 - widths.result),
        }
        (a: u64, b: u64) -> u64 {
            IAdd => a.wrapping_add(b),
            ISub => a.wrapping_sub(b),
            IMul => a.wrapping_mul(b),
            UDiv => a.checked_div(b).ok_or(Failure::UndefinedBehavior)?,
            UMod => a.checked_rem(b).ok_or(Failure::UndefinedBehavior)?,
            BitwiseOr => a | b,
            BitwiseXor => a ^ b,
            BitwiseAnd => a & b,
        }
        (a: i64, b: i64) -> i64 {
            SDiv => divide(a, b, widths.result)?.0,
            SRem => divide(a, b, widths.result)?.1,
            SMod => match divide(a, b, widths.result)?.1 {
                remainder if remainder != 0 && (remainder < 0) != (b < 0) => remainder + b,
                remainder => remainder,
            },
        }
        (base: u64, by: AnyWidth<u64>) -> u64 {
            ShiftLeftLogical => base << shift(by, widths.result)?,
            ShiftRightLogical => base >> shift(by, widths.result)?,
        }
        (base: i64, by: AnyWidth<u64>) -> i64 {
            ShiftRightArithmetic => base >> shift(by, widths.result)?,
        }
        (base: u64, offset: AnyWidth<u64>, count: AnyWidth<u64>) -> u64 {
            BitFieldUExtract => match field(offset, count, widths.result)? {
                0 => 0,
                mask => (base & mask) >> offset,
            },
            BitFieldSExtract => match field(offset, count, widths.result)? {
                0 => 0,
                _ => sign_extend(base >> offset, count as u8) as u64,
            },
        }
        (base: u64, insert: u64, offset: AnyWidth<u64>, count: AnyWidth<u64>) -> u64 {
            BitFieldInsert => match field(offset, count, widths.result)? {
                0 => base,
                mask => base & !mask | insert << offset & mask,
            },
        }

        (a: FloatBits) -> FloatBits {
            FNegate => a ^ sign_bit(widths.result),
        }
        (a: f64, b: f64) -> f64 {
            FAdd => a + b,
            FSub => a - b,
            FMul | VectorTimesScalar | MatrixTimesScalar => a * b,
        }
        (a: f64, b: f64, c: f64) -> f64 {
            FmaKHR => fused(a, b, c, widths.result),
        }

        (a: AnyWidth<u64>) -> u64 {
            UConvert => a,
            SatConvertUToS => a.min(sign_bit(widths.result) - 1),
            BitCount => a.count_ones().into(),
        }
        (a: AnyWidth<i64>) -> u64 {
            SConvert => a as u64,
            SatConvertSToU => (a.max(0) as u64).min(truncate(u64::MAX, widths.result)),
        }
        // A 64-bit integer would round twice on its way to 32 bits. At 16 bits it overflows instead.
        (a: AnyWidth<u64>) -> f64 {
            ConvertUToF => if widths.result == 32 { (a as f32).into() } else { a as f64 },
        }
        (a: AnyWidth<i64>) -> f64 {
            ConvertSToF => if widths.result == 32 { (a as f32).into() } else { a as f64 },
        }
        (x: AnyWidth<f64>) -> u64 {
            ConvertFToU => whole_within(x, 0.0, power_of_two(widths.result.into()))? as u64,
            ConvertFToS => {
                let limit = sign_bit(widths.result) as f64;
                whole_within(x, -limit, limit)? as i64 as u64
            },
        }
        (x: AnyWidth<f64>) -> f64 {
            FConvert => x,
        }

        (a: Bits) -> Bits {
            CopyObject => a,
        }
        (condition: bool, a: Bits, b: Bits) -> Bits {
            Select => if condition { a } else { b },
        }
        (a: bool) -> bool {
            LogicalNot => !a,
        }
        (a: bool, b: bool) -> bool {
            LogicalEqual => a == b,
            LogicalNotEqual => a != b,
            LogicalOr => a || b,
            LogicalAnd => a && b,
        }
        (a: u64, b: u64) -> bool {
            IEqual => a == b,
            INotEqual => a != b,
            UGreaterThan => a > b,
            UGreaterThanEqual => a >= b,
            ULessThan => a < b,
            ULessThanEqual => a <= b,
        }
        (a: i64, b: i64) -> bool {
            SGreaterThan => a > b,
            SGreaterThanEqual => a >= b,
            SLessThan => a < b,
            SLessThanEqual => a <= b,
        }
        (a: FloatBits) -> bool {
            SignBitSet => a & sign_bit(widths.operands[0]) != 0,
        }
        (x: f64) -> bool {
            IsNan => x.is_nan(),
            IsInf => x.is_infinite(),
            IsFinite => x.is_finite(),
            IsNormal => x.is_finite() && x.abs() >= smallest_normal(widths.operands[0]),
        }
        (a: f64, b: f64) -> bool {
            Ordered => !unordered(a, b),
            FOrdEqual => a == b,
            FOrdNotEqual | LessOrGreater => a != b && !unordered(a, b),
            FOrdLessThan => a < b,
            FOrdGreaterThan => a > b,
            FOrdLessThanEqual => a <= b,
            FOrdGreaterThanEqual => a >= b,
            Unordered => unordered(a, b),
            FUnordEqual => a == b || unordered(a, b),
            FUnordNotEqual => a != b,
            FUnordLessThan => a < b || unordered(a, b),
            FUnordGreaterThan => a > b || unordered(a, b),
            FUnordLessThanEqual => a <= b || unordered(a, b),
            FUnordGreaterThanEqual => a >= b || unordered(a, b),
        }
    }
}

fn exact_glsl(inst: Glsl) -> Option<Semantics> {
    rows! { inst, Glsl, widths:
        (x: u64) -> i64 {
            FindILsb => highest_bit(x & x.wrapping_neg()),
            FindUMsb => highest_bit(x),
        }
        (x: i64) -> i64 {
            FindSMsb => highest_bit(if x < 0 { !x } else { x } as u64),
            SAbs => x.wrapping_abs(),
            SSign => x.signum(),
        }
        (x: u64, y: u64) -> u64 {
            UMin => x.min(y),
            UMax => x.max(y),
        }
        (x: i64, y: i64) -> i64 {
            SMin => x.min(y),
            SMax => x.max(y),
        }
        (x: u64, low: u64, high: u64) -> u64 {
            UClamp => defined_unless(low > high, x.max(low).min(high))?,
        }
        (x: i64, low: i64, high: i64) -> i64 {
            SClamp => defined_unless(low > high, x.max(low).min(high))?,
        }

        (x: FloatBits) -> FloatBits {
            FAbs => x & !sign_bit(widths.result),
        }
        (x: f64) -> f64 {
            RoundEven => libm::roundeven(x),
            Trunc => libm::trunc(x),
            Floor => libm::floor(x),
            Ceil => libm::ceil(x),
            Fract => x - libm::floor(x),
            FSign => defined_unless(x.is_nan(), if x == 0.0 { 0.0 } else { x.signum() })?,
        }
        (x: f64, y: f64) -> f64 {
            FMin => defined_unless(unordered(x, y), min(x, y))?,
            FMax => defined_unless(unordered(x, y), max(x, y))?,
            NMin => min(x, y),
            NMax => max(x, y),
        }
        (edge: f64, x: f64) -> f64 {
            Step => if x < edge { 0.0 } else { 1.0 },
        }
        (x: f64, low: f64, high: f64) -> f64 {
            FClamp => defined_unless(low > high || unordered(low, high) || x.is_nan(), min(max(x, low), high))?,
            NClamp => defined_unless(low > high, min(max(x, low), high))?,
        }
    }
}

/// The operations for which devices have an error bound or a choice.
fn approximate(operation: Operation) -> Option<Semantics> {
    match operation {
        Operation::Core(op) => rows! { op, Op, widths:
            (a: f64, b: f64) -> f64 {
                FDiv => a / b,
                FRem => defined_unless(b == 0.0, libm::fmod(a, b))?,
                FMod => match defined_unless(b == 0.0, libm::fmod(a, b))? {
                    remainder if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) => remainder + b,
                    remainder => remainder.copysign(b),
                },
            }
            (x: f64) -> f64 {
                QuantizeToF16 => if x.abs() < smallest_normal(16) { 0f64.copysign(x) } else { narrow(x, 16) },
            }
        },
        Operation::Glsl(inst) => rows! { inst, Glsl, widths:
            // Outside their domains these are NaN, where older revisions left them undefined.
            (x: f64) -> f64 {
                Round => libm::roundeven(x),
                Radians => x * (PI / 180.0),
                Degrees => x * (180.0 / PI),
                Sin => libm::sin(x),
                Cos => libm::cos(x),
                Tan => libm::tan(x),
                Asin => libm::asin(x),
                Acos => libm::acos(x),
                Atan => libm::atan(x),
                Sinh => libm::sinh(x),
                Cosh => libm::cosh(x),
                Tanh => libm::tanh(x),
                Asinh => libm::asinh(x),
                Acosh => if x < 1.0 { f64::NAN } else { libm::acosh(x) },
                Atanh => if x.abs() >= 1.0 { f64::NAN } else { libm::atanh(x) },
                Exp => libm::exp(x),
                Log => libm::log(x),
                Exp2 => libm::exp2(x),
                Log2 => libm::log2(x),
                Sqrt => libm::sqrt(x),
                InverseSqrt => 1.0 / libm::sqrt(x),
            }
            (a: f64, b: f64) -> f64 {
                Atan2 => defined_unless(a == 0.0 && b == 0.0, libm::atan2(a, b))?,
                Pow => defined_unless(a < 0.0 || a == 0.0 && b <= 0.0, libm::pow(a, b))?,
            }
            (a: f64, b: f64, c: f64) -> f64 {
                Fma => fused(a, b, c, widths.result),
                FMix => a * (1.0 - c) + b * c,
            }
            (low: f64, high: f64, x: f64) -> f64 {
                SmoothStep => smooth_step(low, high, x)?,
            }
            // A device may give zero for a very negative exponent, even where the product is normal.
            (x: f64, exponent: AnyWidth<i64>) -> f64 {
                Ldexp => {
                    let product = narrow(libm::ldexp(x, exponent.clamp(-4096, 4096) as i32), widths.result);
                    let limit = i64::from(float_format(widths.result).0) + 1;
                    defined_unless(exponent > limit || product.is_infinite(), product)?
                },
            }
        },
        Operation::OpenCl(inst) => opencl::approximate(inst),
    }
}

/// The operations that give two results, one by one.
pub(super) fn pair(operation: Operation) -> Option<[Semantics; 2]> {
    let (first, second) = match operation {
        Operation::Core(op) => (
            rows! { op, Op, widths:
                (a: u64, b: u64) -> u64 {
                    IAddCarry => a.wrapping_add(b),
                    ISubBorrow => a.wrapping_sub(b),
                    UMulExtended | SMulExtended => a.wrapping_mul(b),
                }
            },
            rows! { op, Op, widths:
                (a: u64, b: u64) -> u64 {
                    IAddCarry => ((u128::from(a) + u128::from(b)) >> widths.result) as u64,
                    ISubBorrow => (a < b).into(),
                    UMulExtended => ((u128::from(a) * u128::from(b)) >> widths.result) as u64,
                }
                (a: i64, b: i64) -> i64 {
                    SMulExtended => ((i128::from(a) * i128::from(b)) >> widths.result) as i64,
                }
            },
        ),
        Operation::Glsl(inst) => (
            rows! { inst, Glsl, widths:
                (x: f64) -> f64 {
                    ModfStruct => if x.is_infinite() { 0.0 } else { x - libm::trunc(x) }.copysign(x),
                    FrexpStruct => defined_unless(!x.is_finite(), libm::frexp(x).0)?,
                }
            },
            rows! { inst, Glsl, widths:
                (x: f64) -> f64 {
                    ModfStruct => libm::trunc(x),
                }
                (x: AnyWidth<f64>) -> i64 {
                    FrexpStruct => defined_unless(!x.is_finite(), libm::frexp(x).1.into())?,
                }
            },
        ),
        Operation::OpenCl(inst) => opencl::pair(inst),
    };
    Some([first?, second?])
}

/// The quotient rounded towards zero, and its remainder.
#[inline]
fn divide(a: i64, b: i64, width: u8) -> Result<(i64, i64), Failure> {
    let overflows = b == -1 && a == sign_extend(sign_bit(width), width);
    if b == 0 || overflows { Err(Failure::UndefinedBehavior) } else { Ok((a / b, a % b)) }
}

#[inline]
fn shift(by: u64, width: u8) -> Result<u64, Failure> {
    defined_unless(by >= width.into(), by)
}

/// The mask of a bit field.
fn field(offset: u64, count: u64, width: u8) -> Result<u64, Failure> {
    let count = defined_unless(offset.saturating_add(count) > width.into(), count)?;
    Ok((((1u128 << count) - 1) << offset) as u64)
}

fn highest_bit(x: u64) -> i64 {
    x.checked_ilog2().map_or(-1, i64::from)
}

/// `x` rounded towards zero, which must lie from `low` up to but not including `high`.
#[inline]
fn whole_within(x: f64, low: f64, high: f64) -> Result<f64, Failure> {
    Some(libm::trunc(x)).filter(|whole| (low..high).contains(whole)).ok_or(Failure::UndefinedBehavior)
}
