//! The error function and the gamma function.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use super::Value;
use super::exponential::{exp, factorial, log, precise_log, scaled_exp};
use super::pair::{Constant, Pair};
use super::trigonometric::sinpi;
use super::writer::repeat_while;

const LN_PI: Constant = [1.1447298858494002, 1.0265951162707826e-17];
const HALF_LN_TWO_PI: Constant = [0.9189385332046728, -3.8782941580672414e-17];
/// The Bernoulli numbers B2, B4 and so on.
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

/// Below this, erf is its Taylor series.
const SERIES_LIMIT: f64 = 0.75;

fn erf_series(x: Value<'_>) -> Value<'_> {
    let term = |n: u32| {
        FRAC_2_SQRT_PI * if n.is_multiple_of(2) { 1.0 } else { -1.0 } / (factorial(n) * f64::from(2 * n + 1))
    };
    x * (x * x).polynomial((0..x.by_width(9, 17)).map(term))
}

/// erfc x = (2x/π) e^(-x²) times the integral over t > 0 of e^(-t²) / (t² + x²). The trapezoidal rule with step h has an
/// error of only e^(-π²/h²) on that, once the residue at the pole is taken away (Chiarella and Reichel).
fn erfc_integral(x: Value<'_>) -> Value<'_> {
    let (x, (step, count)) = (x.clamp(SERIES_LIMIT, 30.0), x.by_width((0.6875, 6), (0.5, 13)));
    let square = Pair::product(x, x);
    let nodes = (1..=count).rev().map(|n| (f64::from(n) * step).powi(2));
    let sum = nodes.fold(x.constant(0.0), |sum, node| sum + (-node).exp() / (square.high + node));
    let rule = x * (2.0 * step / PI) * (sum + 0.5 / square.high) * scaled_exp(-square, 0);
    x.less(PI / step).pick(rule - 2.0 / (exp(x * (2.0 * PI / step)) - 1.0), rule)
}

pub fn erf(x: Value<'_>) -> Value<'_> {
    x.abs().at_least(SERIES_LIMIT).pick((1.0 - erfc_integral(x.abs())).with_sign_of(x), erf_series(x))
}

pub fn erfc(x: Value<'_>) -> Value<'_> {
    let tail = erfc_integral(x.abs());
    x.abs().at_least(SERIES_LIMIT).pick(tail.unless(x.is_negative(), 2.0 - tail), 1.0 - erf_series(x))
}

fn log_of_pair(x: Pair<'_>) -> Pair<'_> {
    precise_log(x.high) + x.low / x.high
}

/// Up to here, double-word arithmetic on an argument does not overflow.
const HUGE: f64 = 1e18;

/// ln |Γ(x)|, away from its poles. It is Stirling's series at |x| + n, which the recurrence brings back to |x|, and the
/// reflection formula to a negative x.
fn log_gamma(x: Value<'_>) -> Pair<'_> {
    let (a, one) = (x.abs().min(HUGE), x.constant(1.0));
    let zero = x.constant(0.0);
    let [high, low, product_high, product_low] = repeat_while(
        [a, zero, one, zero],
        |[z, ..]| z.less(x.by_width(8.0, 12.0)),
        |[high, low, product_high, product_low]| {
            let z = Pair { high, low };
            let (next, product) = (z + one, Pair { high: product_high, low: product_low } * z);
            [next.high, next.low, product.high, product.low]
        },
    );
    let (z, inverse) = (Pair { high, low }, 1.0 / high);
    let terms =
        (1..=x.by_width(3, 7)).map(|k: u32| BERNOULLI[k as usize - 1] / f64::from(2 * k * (2 * k - 1)));
    let series = inverse * (inverse * inverse).polynomial(terms);
    let stirling = (z - x.constant(0.5)) * log_of_pair(z) - z + Pair::constant(x, HALF_LN_TWO_PI) + series;
    let positive = stirling - log_of_pair(Pair { high: product_high, low: product_low });
    let reflected = Pair::constant(x, LN_PI) - log_of_pair(Pair::product(a, sinpi(a).abs())) - positive;
    let is_tiny = a.less(2f64.powi(-3 - x.precision() as i32));
    positive.unless(x.is_negative(), reflected).unless(is_tiny, -precise_log(x))
}

/// Whether `x` is zero, a negative integer, or -∞.
fn is_pole(x: Value<'_>) -> Value<'_> {
    x.is_zero() | (x.at_most(-1.0) & x.floor().equals(x))
}

fn is_gamma_negative(x: Value<'_>) -> Value<'_> {
    let half = x.abs().floor() * 0.5;
    x.is_negative() & half.floor().equals(half)
}

pub fn lgamma(x: Value<'_>) -> Value<'_> {
    let result = log_gamma(x).high.unless(x.greater(HUGE), x * (log(x) - 1.0));
    result.unless(x.equals(1.0) | x.equals(2.0), 0.0).unless(is_pole(x), f64::INFINITY).unless(x.is_nan(), x)
}

/// What `lgamma_r` stores.
pub fn sign_of_gamma(x: Value<'_>) -> Value<'_> {
    x.word(1).unless(is_gamma_negative(x), -1).unless(is_pole(x), 0)
}

pub fn tgamma(x: Value<'_>) -> Value<'_> {
    let result = scaled_exp(log_gamma(x), 0).negated_if(is_gamma_negative(x));
    result
        .unless(is_pole(x) | x.is_nan(), f64::NAN)
        .unless(x.is_zero(), x.constant(f64::INFINITY).with_sign_of(x))
}
