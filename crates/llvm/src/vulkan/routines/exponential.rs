//! Exponentials, logarithms, powers and hyperbolic functions.
//!
//! e^x is 2^k e^r with |r| <= ln 2 / 2, and e^r is its Taylor series. ln x is e ln 2 + ln m with m near 1, and
//! ln m = 2 atanh s with s = (m - 1) / (m + 1). A power is e^(y ln x), with the logarithm in double-word precision.

use std::f64::consts::{LN_10, LOG2_E, LOG10_2, LOG10_E, SQRT_2};

use super::floats::{decompose, scale};
use super::pair::{Constant, LN_2, Pair};
use super::{SQRT, Value};

const PRECISE_LN_10: Constant = [LN_10, -2.1707562233822494e-16];
const PRECISE_LOG10_2: Constant = [LOG10_2, -2.8037281277851704e-18];
const TWO_THIRDS: Constant = [2.0 / 3.0, 3.700743415417188e-17];

pub fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// A constant in two parts, of which the first is so short that its product with an exponent is exact.
fn split(model: Value<'_>, [high, low]: Constant) -> [f64; 2] {
    let unit = 2f64.powi(model.precision() as i32 - 11);
    let short = (high * unit).floor() / unit;
    [short, high - short + low]
}

/// e^r - 1, for |r| <= ln 2 / 2.
fn series(r: Value<'_>) -> Value<'_> {
    r + r * r * r.polynomial((2..=r.by_width(8, 14)).map(|n| 1.0 / factorial(n)))
}

/// The integer k and the p with e^x = 2^k (1 + p). Beyond the range of floats, k is just large enough to overflow.
fn reduce(x: Pair<'_>) -> (Value<'_>, Value<'_>) {
    let limit = x.high.by_width(110.0, 760.0);
    let (high, low) = (x.high.clamp(-limit, limit), x.high.abs().less(limit).pick(x.low, 0.0));
    let (k, [short, rest]) = ((high * LOG2_E).rint(), split(high, LN_2));
    (k.to_word(), series((high - k * short) + (low - k * rest)))
}

/// 2^shift e^x, for an `x` that is no NaN.
pub fn scaled_exp(x: Pair<'_>, shift: i32) -> Value<'_> {
    let (k, p) = reduce(x);
    scale(p + 1.0, k + shift)
}

pub fn exp(x: Value<'_>) -> Value<'_> {
    scaled_exp(x.into(), 0).unless(x.is_nan(), x)
}

pub fn exp2(x: Value<'_>) -> Value<'_> {
    let limit = x.by_width(160.0, 1100.0);
    let clamped = x.clamp(-limit, limit);
    let k = clamped.rint();
    scale(series((clamped - k) * LN_2[0]) + 1.0, k.to_word()).unless(x.is_nan(), x)
}

pub fn exp10(x: Value<'_>) -> Value<'_> {
    scaled_exp(Pair::constant(x, PRECISE_LN_10) * x.clamp(-400.0, 400.0), 0).unless(x.is_nan(), x)
}

pub fn expm1(x: Value<'_>) -> Value<'_> {
    let (k, p) = reduce(x.into());
    let power = scale(x.constant(1.0), k.min(64));
    let near = p * power + (power - 1.0);
    near.unless(k.greater(64), scale(p + 1.0, k)).unless(x.is_nan() | x.is_zero(), x)
}

/// For a regular `x`: the m in [1/√2, √2) and the whole number e with |x| = m 2^e.
fn centre(x: Value<'_>) -> (Value<'_>, Value<'_>) {
    let (m, e) = decompose(x);
    let is_high = m.greater(SQRT_2);
    (m.unless(is_high, m * 0.5), (e + is_high.resize(32)).to_float(x))
}

/// The terms of 2 atanh s from that in s^first on, divided by s^first. `square` is s².
fn atanh_tail(square: Value<'_>, first: u32) -> Value<'_> {
    square.polynomial((first / 2..=square.by_width(5, 12)).map(|n| 2.0 / f64::from(2 * n + 1)))
}

/// ln m, for an `m` from [`centre`]. With f = m - 1, 2 s = f - s f, which keeps the division out of the leading term.
fn log_near_one(m: Value<'_>) -> Value<'_> {
    let f = m - 1.0;
    let s = f / (m + 1.0);
    f - s * (f - s * s * atanh_tail(s * s, 3))
}

/// ln |x| in double-word precision, for a regular `x`.
pub fn precise_log(x: Value<'_>) -> Pair<'_> {
    let (m, e) = centre(x);
    let s = Pair::from(m - 1.0) / Pair::sum(m, m.constant(1.0));
    let square = s * s;
    let tail = Pair::constant(x, TWO_THIRDS) + square.high * atanh_tail(square.high, 5);
    Pair::constant(x, LN_2) * e + (s.scaled(2.0) + s * square * tail)
}

/// A logarithm's `result`, or what it must be if `x` is not regular and positive.
fn in_domain<'a>(x: Value<'a>, result: Value<'a>) -> Value<'a> {
    x.is_finite().pick(result, x).unless(x.is_negative(), f64::NAN).unless(x.is_zero(), f64::NEG_INFINITY)
}

pub fn log(x: Value<'_>) -> Value<'_> {
    let ((m, e), [short, rest]) = (centre(x), split(x, LN_2));
    in_domain(x, e * short + (e * rest + log_near_one(m)))
}

pub fn log2(x: Value<'_>) -> Value<'_> {
    let (m, e) = centre(x);
    in_domain(x, e + log_near_one(m) * LOG2_E)
}

pub fn log10(x: Value<'_>) -> Value<'_> {
    let ((m, e), [short, rest]) = (centre(x), split(x, PRECISE_LOG10_2));
    in_domain(x, e * short + (e * rest + log_near_one(m) * LOG10_E))
}

pub fn log1p(x: Value<'_>) -> Value<'_> {
    let sum = Pair::sum(x, x.constant(1.0));
    let correction = x.less(2f64.powi(60)).pick(sum.low / sum.high, 0.0);
    in_domain(sum.high, (precise_log(sum.high) + correction).high).unless(x.abs().less(2f64.powi(-60)), x)
}

/// |x| to the power whose logarithm `exponent` makes of ln |x|. That power is negative if `is_inverse` holds.
fn magnitude_power<'a>(
    x: Value<'a>,
    is_inverse: Value<'a>,
    exponent: impl FnOnce(Pair<'a>) -> Pair<'a>,
) -> Value<'a> {
    let limit = (x.is_zero() ^ is_inverse).pick(x.constant(0.0), f64::INFINITY);
    x.is_regular().pick(scaled_exp(exponent(precise_log(x)), 0), limit).unless(x.is_nan(), x)
}

/// |x|^y. A huge `y` is clamped to where the result has overflowed or vanished for any `x` but 1.
fn real_power<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let limit = 2f64.powi(x.by_width(40, 70));
    magnitude_power(x, y.is_negative(), |log| log * y.clamp(-limit, limit)).unless(y.is_nan(), y)
}

pub fn pow<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let is_whole = y.floor().equals(y) & (y.abs().at_least(1.0) | y.is_zero());
    let is_odd = is_whole & (y * 0.5).floor().differs(y * 0.5);
    let power = real_power(x, y).negated_if(x.is_negative() & is_odd);
    power
        .unless(x.is_negative() & x.is_regular() & !is_whole, f64::NAN)
        .unless(y.is_zero() | x.equals(1.0), 1.0)
}

pub fn powr<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let is_indeterminate = (y.is_zero() & !x.is_regular()) | (x.equals(1.0) & y.is_infinite());
    real_power(x, y).unless(is_indeterminate | (x.is_negative() & !x.is_zero()), f64::NAN)
}

pub fn pown<'a>(x: Value<'a>, n: Value<'a>) -> Value<'a> {
    let power = magnitude_power(x, n.less(0), |log| log * Pair::of_word(x, n));
    power.negated_if(x.is_negative() & n.has(1)).unless(n.equals(0), 1.0)
}

pub fn rootn<'a>(x: Value<'a>, n: Value<'a>) -> Value<'a> {
    let root =
        magnitude_power(x, n.less(0), |log| log / Pair::of_word(x, n)).negated_if(x.is_negative() & n.has(1));
    root.unless(n.equals(0) | (x.is_negative() & !x.is_zero() & !n.has(1)), f64::NAN)
}

pub fn cbrt(x: Value<'_>) -> Value<'_> {
    let root = scaled_exp(precise_log(x) * Pair::constant(x, TWO_THIRDS).scaled(0.5), 0);
    x.is_regular().pick(root.with_sign_of(x), x)
}

/// From here on e^-x does not count beside e^x.
const ONE_SIDED: f64 = 20.0;

pub fn sinh(x: Value<'_>) -> Value<'_> {
    let t = expm1(x.abs());
    let near = (t + t / (t + 1.0)) * 0.5;
    near.unless(x.abs().greater(ONE_SIDED), scaled_exp(x.abs().into(), -1)).with_sign_of(x)
}

pub fn cosh(x: Value<'_>) -> Value<'_> {
    let half = scaled_exp(x.abs().into(), -1);
    (half + 0.25 / half).unless(x.abs().greater(ONE_SIDED), half).unless(x.is_nan(), x)
}

pub fn tanh(x: Value<'_>) -> Value<'_> {
    let t = expm1(x.abs().min(ONE_SIDED) * 2.0);
    (Pair::from(t) / Pair::sum(t, t.constant(2.0))).high.with_sign_of(x).unless(x.is_nan(), x)
}

/// ln (1 + near), unless `x` is so large that the root in `near` equals it, and the result is ln 2x.
fn inverse_hyperbolic<'a>(x: Value<'a>, near: Value<'a>) -> Value<'a> {
    let is_large = x.greater(2f64.powi(28));
    let log = log1p(near.unless(is_large, x - 1.0));
    log.unless(is_large, log + LN_2[0])
}

pub fn asinh(x: Value<'_>) -> Value<'_> {
    let (a, square) = (x.abs(), x * x);
    inverse_hyperbolic(a, a + square / (SQRT.apply(&[square + 1.0]) + 1.0)).with_sign_of(x)
}

pub fn acosh(x: Value<'_>) -> Value<'_> {
    let t = x - 1.0;
    inverse_hyperbolic(x, t + SQRT.apply(&[t * 2.0 + t * t])).unless(x.less(1.0), f64::NAN)
}

pub fn atanh(x: Value<'_>) -> Value<'_> {
    let a = x.abs();
    let result = log1p((Pair::from(a * 2.0) / Pair::sum(a.constant(1.0), -a)).high) * 0.5;
    result.unless(a.equals(1.0), f64::INFINITY).unless(a.greater(1.0), f64::NAN).with_sign_of(x)
}
