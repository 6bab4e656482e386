//! The functions of OpenCL.std that work on each lane alone.
//!
//! The special cases are those of C99's annex F, with the additions of the OpenCL environment.

use std::f64::consts::PI;

use super::float::{fused, max, min, smooth_step, unordered};
use super::lane::{AnyWidth, Bits, FloatBits, Lane, Semantics};
use super::number::{decode_float, encode_float, power_of_two, sign_bit, sign_extend, truncate};
use super::{Failure, defined_unless};
use crate::grammar::OpenCl;

pub(super) fn exact(inst: OpenCl) -> Option<Semantics> {
    rows! { inst, OpenCl, widths:
        (x: u64) -> u64 {
            u_abs => x,
            clz => u64::from(x.leading_zeros()) + u64::from(widths.result) - 64,
            ctz => x.trailing_zeros().min(widths.result.into()).into(),
            popcount => x.count_ones().into(),
        }
        (x: i64) -> i64 {
            s_abs => x.wrapping_abs(),
        }
        (x: u64, y: u64) -> u64 {
            u_abs_diff => x.abs_diff(y),
            u_add_sat => saturate_unsigned(u128::from(x) + u128::from(y), widths.result),
            u_sub_sat => x.saturating_sub(y),
            u_hadd => ((u128::from(x) + u128::from(y)) >> 1) as u64,
            u_rhadd => ((u128::from(x) + u128::from(y) + 1) >> 1) as u64,
            u_max => x.max(y),
            u_min => x.min(y),
            u_mul_hi => high_unsigned(x, y, widths.result),
            u_mul24 => product_unsigned_24(x, y)?,
            rotate => match y % u64::from(widths.result) {
                0 => x,
                by => x << by | x >> (u64::from(widths.result) - by),
            },
        }
        (x: i64, y: i64) -> i64 {
            s_abs_diff => x.abs_diff(y) as i64,
            s_add_sat => saturate_signed(i128::from(x) + i128::from(y), widths.result),
            s_sub_sat => saturate_signed(i128::from(x) - i128::from(y), widths.result),
            s_hadd => ((i128::from(x) + i128::from(y)) >> 1) as i64,
            s_rhadd => ((i128::from(x) + i128::from(y) + 1) >> 1) as i64,
            s_max => x.max(y),
            s_min => x.min(y),
            s_mul_hi => high_signed(x, y, widths.result),
            s_mul24 => product_signed_24(x, y)?,
        }
        (x: u64, y: u64, z: u64) -> u64 {
            u_clamp => defined_unless(y > z, x.max(y).min(z))?,
            u_mad_hi => high_unsigned(x, y, widths.result).wrapping_add(z),
            u_mad_sat => saturate_unsigned(u128::from(x) * u128::from(y) + u128::from(z), widths.result),
            u_mad24 => product_unsigned_24(x, y)?.wrapping_add(z),
        }
        (x: i64, y: i64, z: i64) -> i64 {
            s_clamp => defined_unless(y > z, x.max(y).min(z))?,
            s_mad_hi => high_signed(x, y, widths.result).wrapping_add(z),
            s_mad_sat => saturate_signed(i128::from(x) * i128::from(y) + i128::from(z), widths.result),
            s_mad24 => product_signed_24(x, y)?.wrapping_add(z),
        }
        (high: AnyWidth<u64>, low: AnyWidth<u64>) -> u64 {
            u_upsample | s_upsample => high << (widths.result / 2) | low,
        }
        (a: Bits, b: Bits, mask: Bits) -> Bits {
            bitselect => a & !mask | b & mask,
        }

        (x: FloatBits) -> FloatBits {
            fabs => x & !sign_bit(widths.result),
        }
        (x: FloatBits, y: FloatBits) -> FloatBits {
            copysign => x & !sign_bit(widths.result) | y & sign_bit(widths.result),
            nextafter => next_after(x, y, widths.result),
        }
        (x: f64) -> f64 {
            ceil => libm::ceil(x),
            floor => libm::floor(x),
            trunc => libm::trunc(x),
            rint => libm::roundeven(x),
            round => libm::round(x),
            logb => if x.is_finite() && x != 0.0 { libm::ilogb(x).into() } else { libm::log(x.abs()) },
            sign => if x.is_nan() { 0.0 } else if x == 0.0 { x } else { x.signum() },
        }
        (x: f64, y: f64) -> f64 {
            fdim => libm::fdim(x, y),
            fmax => max(x, y),
            fmin => min(x, y),
            fmod => libm::fmod(x, y),
            remainder => libm::remainder(x, y),
            maxmag => if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { max(x, y) },
            minmag => if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { min(x, y) },
            fmax_common => defined_unless(!x.is_finite() || !y.is_finite(), if x < y { y } else { x })?,
            fmin_common => defined_unless(!x.is_finite() || !y.is_finite(), if y < x { y } else { x })?,
            step => if y < x { 0.0 } else { 1.0 },
        }
        (x: f64, y: f64, z: f64) -> f64 {
            fma => fused(x, y, z, widths.result),
            fclamp => defined_unless(y > z, min(max(x, y), z))?,
        }
        (x: f64, exponent: AnyWidth<i64>) -> f64 {
            ldexp => libm::ldexp(x, exponent.clamp(-4096, 4096) as i32),
        }
        // Each implementation chooses what zero and a NaN give.
        (x: AnyWidth<f64>) -> i64 {
            ilogb => defined_unless(x == 0.0 || x.is_nan(), libm::ilogb(x).into())?,
        }
    }
}

/// The functions for which devices have an error bound or a choice.
pub(super) fn approximate(inst: OpenCl) -> Option<Semantics> {
    rows! { inst, OpenCl, widths:
        (x: f64) -> f64 {
            acos => libm::acos(x),
            acosh => if x < 1.0 { f64::NAN } else { libm::acosh(x) },
            acospi => libm::acos(x) / PI,
            asin => libm::asin(x),
            asinh => libm::asinh(x),
            asinpi => libm::asin(x) / PI,
            atan => libm::atan(x),
            atanh => libm::atanh(x),
            atanpi => libm::atan(x) / PI,
            cbrt => libm::cbrt(x),
            cos | native_cos => libm::cos(x),
            cosh => libm::cosh(x),
            cospi => cos_pi(x),
            erf => libm::erf(x),
            erfc => libm::erfc(x),
            exp | half_exp | native_exp => libm::exp(x),
            exp2 | half_exp2 | native_exp2 => libm::exp2(x),
            exp10 | half_exp10 | native_exp10 => libm::exp10(x),
            expm1 => libm::expm1(x),
            lgamma => libm::lgamma(x),
            log | half_log | native_log => libm::log(x),
            log2 | half_log2 | native_log2 => libm::log2(x),
            log10 | half_log10 | native_log10 => libm::log10(x),
            log1p => libm::log1p(x),
            rsqrt | half_rsqrt | native_rsqrt => 1.0 / libm::sqrt(x),
            sin | native_sin => libm::sin(x),
            sinh => libm::sinh(x),
            sinpi => sin_pi(x),
            sqrt | half_sqrt | native_sqrt => libm::sqrt(x),
            tan | native_tan => libm::tan(x),
            tanh => libm::tanh(x),
            tanpi => sin_pi(x) / cos_pi(x),
            tgamma => libm::tgamma(x),
            half_recip | native_recip => 1.0 / x,
            half_cos => libm::cos(half_angle(x)?),
            half_sin => libm::sin(half_angle(x)?),
            half_tan => libm::tan(half_angle(x)?),
            degrees => x * (180.0 / PI),
            radians => x * (PI / 180.0),
        }
        (x: f64, y: f64) -> f64 {
            atan2 => libm::atan2(x, y),
            atan2pi => libm::atan2(x, y) / PI,
            hypot => libm::hypot(x, y),
            pow => libm::pow(x, y),
            powr | half_powr | native_powr => power_of_positive(x, y),
            half_divide | native_divide => x / y,
        }
        (x: f64, n: AnyWidth<i64>) -> f64 {
            pown => libm::pow(x, n as f64),
            rootn => root(x, n),
        }
        (x: f64, y: f64, z: f64) -> f64 {
            mad => fused(x, y, z, widths.result),
            mix => x + (y - x) * z,
            smoothstep => defined_unless(unordered(x, y) || z.is_nan(), smooth_step(x, y, z)?)?,
        }
        (_code: AnyWidth<u64>) -> f64 {
            nan => f64::NAN,
        }
    }
}

/// What the functions with a pointer operand return, and what they store through it.
pub(super) fn pair(inst: OpenCl) -> (Option<Semantics>, Option<Semantics>) {
    let returned = rows! { inst, OpenCl, widths:
        (x: f64) -> f64 {
            fract => fraction(x, widths.result),
            frexp => libm::frexp(x).0,
            lgamma_r => libm::lgamma(x),
            modf => libm::modf(x).0,
            sincos => libm::sin(x),
        }
        (x: f64, y: f64) -> f64 {
            remquo => libm::remainder(x, y),
        }
    };
    let stored = rows! { inst, OpenCl, widths:
        (x: f64) -> f64 {
            fract => libm::floor(x),
            modf => libm::trunc(x),
            sincos => libm::cos(x),
        }
        (x: AnyWidth<f64>) -> i64 {
            frexp => if x.is_finite() { libm::frexp(x).1.into() } else { 0 },
            lgamma_r => if x <= 0.0 && x == libm::floor(x) { 0 } else { libm::lgamma_r(x).1.into() },
        }
        (x: AnyWidth<f64>, y: AnyWidth<f64>) -> i64 {
            remquo => (libm::remquo(x, y).1 % 128).into(),
        }
    };
    (returned, stored)
}

fn saturate_unsigned(x: u128, width: u8) -> u64 {
    x.min(truncate(u64::MAX, width).into()) as u64
}

fn saturate_signed(x: i128, width: u8) -> i64 {
    let limit = i128::from(sign_bit(width));
    x.clamp(-limit, limit - 1) as i64
}

fn high_unsigned(x: u64, y: u64, width: u8) -> u64 {
    ((u128::from(x) * u128::from(y)) >> width) as u64
}

fn high_signed(x: i64, y: i64, width: u8) -> i64 {
    ((i128::from(x) * i128::from(y)) >> width) as i64
}

fn product_unsigned_24(x: u64, y: u64) -> Result<u64, Failure> {
    defined_unless((x | y) >> 24 != 0, x.wrapping_mul(y))
}

fn product_signed_24(x: i64, y: i64) -> Result<i64, Failure> {
    defined_unless([x, y].iter().any(|&n| n != sign_extend(n as u64, 24)), x.wrapping_mul(y))
}

fn half_angle(x: f64) -> Result<f64, Failure> {
    defined_unless(x.is_finite() && x.abs() > power_of_two(16), x)
}

fn next_after(from: u64, towards: u64, width: u8) -> u64 {
    let (x, y) = (decode_float(from, width), decode_float(towards, width));
    if unordered(x, y) {
        encode_float(f64::NAN, width)
    } else if x == y {
        towards
    } else if x == 0.0 {
        towards & sign_bit(width) | 1
    } else if (x < y) == (x > 0.0) {
        from + 1
    } else {
        from - 1
    }
}

/// The fractional part. It stays below 1, even where the subtraction rounds up to 1.
fn fraction(x: f64, width: u8) -> f64 {
    if x.is_nan() || x == 0.0 {
        return x;
    }
    if x.is_infinite() {
        return 0f64.copysign(x);
    }
    (x - libm::floor(x)).min(decode_float(encode_float(1.0, width) - 1, width))
}

/// The angle is reduced before it is scaled, which is exact.
fn sin_pi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    match turn.abs().min(1.0 - turn.abs()) {
        0.0 => 0f64.copysign(x),
        reduced => libm::sin(PI * reduced).copysign(turn),
    }
}

fn cos_pi(x: f64) -> f64 {
    libm::sin(PI * (0.5 - libm::remainder(x, 2.0).abs()))
}

/// OpenCL's `powr`, which gives NaN in the special cases that `pow` defines by convention.
fn power_of_positive(x: f64, y: f64) -> f64 {
    let indeterminate = y == 0.0 && (x == 0.0 || x.is_infinite()) || x == 1.0 && y.is_infinite();
    if x < 0.0 || indeterminate || unordered(x, y) { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn root(x: f64, n: i64) -> f64 {
    let magnitude = libm::pow(x.abs(), 1.0 / n as f64);
    match n % 2 {
        0 if n == 0 || x < 0.0 => f64::NAN,
        0 => magnitude,
        _ => magnitude.copysign(x),
    }
}
