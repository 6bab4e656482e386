//! The functions whose results are exact or correctly rounded: those on exponents, remainders, and basic arithmetic.

use spirel_core::grammar::{FPRoundingMode, Glsl, Op};

use super::conversions::{narrowed, shift_rounding};
use super::pair::Pair;
use super::writer::repeat_while;
use super::{LDEXP, Routine, SQRT, Value, inline};

/// The tests that only kernels have.
pub fn test(op: Op) -> Option<Routine> {
    Some(match op {
        Op::IsNan => inline(|it| it[0].is_nan()),
        Op::IsInf => inline(|it| it[0].is_infinite()),
        Op::IsFinite => inline(|it| it[0].is_finite()),
        Op::IsNormal => inline(|it| is_normal(it[0])),
        Op::SignBitSet => inline(|it| it[0].is_negative()),
        Op::Ordered => inline(|it| !(it[0].is_nan() | it[1].is_nan())),
        Op::Unordered => inline(|it| it[0].is_nan() | it[1].is_nan()),
        Op::LessOrGreater | Op::FOrdNotEqual => inline(|it| it[0].less(it[1]) | it[0].greater(it[1])),
        _ => return None,
    })
}

fn is_normal(x: Value<'_>) -> Value<'_> {
    x.is_finite() & x.magnitude().at_least(1u64 << x.precision())
}

/// For a regular `x`: the `m` in [1, 2) and the integer `e` with |x| = m 2^e.
pub fn decompose(x: Value<'_>) -> (Value<'_>, Value<'_>) {
    let (precision, magnitude) = (x.precision(), x.magnitude());
    let is_subnormal = magnitude.less(1u64 << precision);
    let bits = magnitude.unless(is_subnormal, magnitude.to_float(x).bits());
    let bias = is_subnormal.pick(x.word((2 * x.bias() + precision - 1) as i32), x.bias());
    let fraction = bits & ((1u64 << precision) - 1);
    ((fraction | u64::from(x.bias()) << precision).as_float(), (bits >> precision).resize(32) - bias)
}

/// 2^e in the type of `model`, which must be a normal number.
pub fn power_of_two<'a>(model: Value<'a>, e: Value<'a>) -> Value<'a> {
    ((e + model.bias()).resize(model.width()) << model.precision()).as_float()
}

/// x 2^e, for an `e` of up to twice the largest exponent.
pub fn scale<'a>(x: Value<'a>, e: Value<'a>) -> Value<'a> {
    let half = e.shift_signed(1);
    x * power_of_two(x, half) * power_of_two(x, e - half)
}

/// The fraction of an `m` in [1, 2) with its leading one, as an integer.
pub fn significand(m: Value<'_>) -> Value<'_> {
    let one = 1u64 << m.precision();
    (m.bits() & (one - 1)) | one
}

pub fn ldexp<'a>(x: Value<'a>, n: Value<'a>) -> Value<'a> {
    let (m, e) = decompose(x);
    let biased = e + n.clamp(-5000, 5000) + x.bias();
    let lost = (x.word(1) - biased).clamp(0, x.precision() + 2);
    let fraction = shift_rounding(significand(m), lost, None);
    let bits = ((biased.max(1) - 1).resize(x.width()) << x.precision()) + fraction;
    let bits = bits.unless(biased.greater(2 * x.bias()), x.infinity_bits());
    x.is_regular().pick(bits.as_float().with_sign_of(x), x)
}

pub fn frexp(x: Value<'_>) -> (Value<'_>, Value<'_>) {
    let ((m, e), is_regular) = (decompose(x), x.is_regular());
    (is_regular.pick((m * 0.5).with_sign_of(x), x), is_regular.pick(e + 1, 0))
}

pub fn ilogb(x: Value<'_>) -> Value<'_> {
    x.is_finite().pick(decompose(x).1, i32::MAX).unless(x.is_zero(), i32::MIN)
}

pub fn logb(x: Value<'_>) -> Value<'_> {
    x.is_finite().pick(decompose(x).1.to_float(x), x.abs()).unless(x.is_zero(), f64::NEG_INFINITY)
}

/// A float's huge divisor is scaled into the range in which Vulkan's division is precise.
pub fn divide<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    if x.width() == 64 {
        return x / y;
    }
    let factor = x.constant(1.0).unless(y.abs().greater(2f64.powi(126)), 0.25);
    (x * factor) / (y * factor)
}

/// Two steps of Newton's method with exact residuals, on the significands.
pub fn long_divide<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let ((a, x_exponent), (b, y_exponent)) = (decompose(x), decompose(y));
    let refine = |q: Value<'a>| q + Pair::product(q, b).shortfall(a).rough_quotient(b);
    let exponent = (x_exponent - y_exponent).clamp(-2000, 2000);
    let quotient =
        scale(refine(refine(a.rough_quotient(b))), exponent).negated_if(x.is_negative() ^ y.is_negative());
    // Scaling would round a subnormal quotient a second time.
    (x.is_regular() & y.is_regular() & is_normal(quotient)).pick(quotient, x.rough_quotient(y))
}

/// The same method, from the device's own root.
pub fn sqrt(x: Value<'_>) -> Value<'_> {
    let (m, e) = decompose(x);
    let m = m.unless(e.has(1), m * 2.0);
    let mut root = m.glsl(Glsl::Sqrt, &[]);
    for _ in 0..x.by_width(1, 2) {
        root = root + Pair::product(root, root).shortfall(m).rough_quotient(root * 2.0);
    }
    let root = x.is_regular().pick(root * power_of_two(x, e.shift_signed(1)), x);
    root.unless(x.is_negative() & !x.is_zero(), f64::NAN)
}

/// A sum that, if it is inexact, has its last bit set. Rounding it again then rounds the exact sum.
fn sum_to_odd<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let Pair { high, low } = Pair::sum(a, b);
    let truncated = high.bits() - (high.is_negative() ^ low.is_negative()).resize(a.width());
    (low.is_regular() & high.is_finite()).pick((truncated | 1).as_float(), high)
}

/// By Boldo and Melquiond's rounding to odd, on operands that are scaled so that nothing overflows.
pub fn fma<'a>(a: Value<'a>, b: Value<'a>, c: Value<'a>) -> Value<'a> {
    if a.width() == 16 {
        return narrowed(sum_to_odd(a.resize(32) * b.resize(32), c.resize(32)), 16, FPRoundingMode::RTE);
    }
    let [(x, x_exponent), (y, y_exponent), (z, z_exponent)] = [a, b, c].map(|operand| {
        let (m, e) = decompose(operand);
        (m.with_sign_of(operand), e)
    });
    let (exponent, precision) = (x_exponent + y_exponent, a.precision() as i32);
    let lead = z_exponent - exponent;
    // An addend far below the product only breaks ties, and one far above it is the result.
    let addend = z * power_of_two(a, lead.clamp(-2 * precision - 8, precision + 5));
    let product = Pair::product(x, y);
    let sum = Pair::sum(addend, product.high);
    let fused = LDEXP.apply(&[sum.high + sum_to_odd(sum.low, product.low), exponent]);
    let fused = fused.unless(lead.greater(precision + 5) | !c.is_finite(), c).unless(c.is_zero(), a * b);
    (a.is_regular() & b.is_regular()).pick(fused, a * b + c)
}

pub fn hypot<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let exponent = decompose(x.magnitude().max(y.magnitude()).as_float()).1.max(-(x.bias() as i32));
    let [a, b] = [x, y].map(|side| scale(side, -exponent));
    scale(SQRT.apply(&[a * a + b * b]), exponent).unless(x.is_infinite() | y.is_infinite(), f64::INFINITY)
}

/// Long division of the significands, several bits at a time. For regular operands it gives the remainder of |x| / |y|
/// and the low bits of the quotient, which is rounded to nearest if `rounds` is set and otherwise down.
fn long_division<'a>(x: Value<'a>, y: Value<'a>, rounds: bool) -> (Value<'a>, Value<'a>) {
    let ((a, x_exponent), (b, y_exponent)) = (decompose(x), decompose(y));
    // The unit is half the last bit of y, so that a dividend one binade below it is still whole.
    let (divisor, steps) = (significand(b) << 1, x_exponent - y_exponent + 1);
    let spare = x.width() - x.precision() - 2;
    let [rest, quotient, _] = repeat_while(
        [significand(a), x.word(0), steps],
        |[_, _, left]| left.greater(0),
        |[rest, quotient, left]| {
            let count = left.min(spare);
            let digit = (rest << count).binary(Op::UDiv, divisor);
            [(rest << count) - digit * divisor, (quotient << count) + digit.resize(32), left - count]
        },
    );
    let is_small = steps.less(0);
    let (rest, quotient) = match rounds {
        true => {
            let is_up = ((rest << 1) + (quotient & 1).resize(x.width())).greater(divisor) & !is_small;
            (rest.unless(is_up, rest - divisor), quotient + is_up.resize(32))
        }
        false => (rest, quotient),
    };
    let remainder = LDEXP.apply(&[rest.to_float(x), y_exponent - (x.precision() + 1)]);
    (remainder.unless(is_small, x.magnitude().as_float()), quotient)
}

fn signed_remainder<'a>(x: Value<'a>, y: Value<'a>, rounds: bool) -> Value<'a> {
    let rest = (long_division(x, y, rounds).0.bits() ^ (x.bits() & x.sign_mask())).as_float();
    rest.unless(x.is_zero() | y.is_infinite(), x).unless(!x.is_finite() | y.is_zero() | y.is_nan(), f64::NAN)
}

pub fn fmod<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    signed_remainder(x, y, false)
}

pub fn remainder<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    signed_remainder(x, y, true)
}

/// The seven low bits of the quotient that `remquo` gives.
pub fn nearest_quotient<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let quotient = (long_division(x, y, true).1 & 0x7F).negated_if(x.is_negative() ^ y.is_negative());
    (x.is_regular() & y.is_regular()).pick(quotient, 0)
}

pub fn round(x: Value<'_>) -> Value<'_> {
    let whole = x.abs().floor();
    whole.unless((x.abs() - whole).at_least(0.5), whole + 1.0).with_sign_of(x)
}

pub fn fract(x: Value<'_>) -> Value<'_> {
    let below_one = (x.constant(1.0).bits() - 1).as_float();
    let special = x.is_nan().pick(x, x.constant(0.0).with_sign_of(x));
    x.is_regular().pick((x - x.floor()).min(below_one), special)
}

/// What `modf` returns.
pub fn fraction(x: Value<'_>) -> Value<'_> {
    (x - x.trunc()).unless(x.is_infinite(), 0.0).with_sign_of(x)
}

pub fn nextafter<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let goes_out = !(x.is_negative() ^ y.is_negative()) & x.magnitude().less(y.magnitude());
    let next = goes_out.pick(x.bits() + 1, x.bits() - 1).unless(x.is_zero(), (y.bits() & x.sign_mask()) | 1);
    let is_there = x.bits().equals(y.bits()) | (x.is_zero() & y.is_zero());
    next.as_float().unless(is_there | y.is_nan(), y).unless(x.is_nan(), x)
}

/// The operand of the larger or the smaller magnitude, or `tie` if neither is that.
pub fn by_magnitude<'a>(x: Value<'a>, y: Value<'a>, tie: Value<'a>, wants_larger: bool) -> Value<'a> {
    let (if_above, if_below) = if wants_larger { (x, y) } else { (y, x) };
    tie.unless(x.abs().greater(y.abs()), if_above).unless(x.abs().less(y.abs()), if_below)
}

pub fn smoothstep<'a>(low: Value<'a>, high: Value<'a>, x: Value<'a>) -> Value<'a> {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - t * 2.0)
}

pub fn sign(x: Value<'_>) -> Value<'_> {
    x.constant(1.0).with_sign_of(x).unless(x.is_zero(), x).unless(x.is_nan(), 0.0)
}
