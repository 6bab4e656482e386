//! Circular functions and their inverses.
//!
//! An argument is reduced to k π/2 + r with |r| <= π/4: by Cody and Waite's method while it is small, and otherwise by
//! Payne and Hanek's, which multiplies by just those bits of 2/π that matter. The inverses all rest on the arctangent.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use super::exponential::factorial;
use super::floats::{decompose, scale, significand};
use super::pair::{PI, Pair};
use super::writer::{look_up, when};
use super::{SQRT, Value};

/// The first bits of π/2, from that of weight 1 on.
const HALF_PI: u128 = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1;

/// 2/π, with two words before its point.
#[rustfmt::skip]
const TWO_OVER_PI: [u32; 39] = [
    0, 0, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB, 0xDEBBC561, 0xB7246E3A,
    0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E, 0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41,
    0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B, 0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF,
    0x27CB09B7, 0x4F463F66, 0x9E5FEA2D, 0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08,
    0x56033046,
];

/// Below this, the low parts of a product may underflow, and plain arithmetic is precise enough.
const TINY: f64 = 1e-20;

/// k π/2 + r. Only the two low bits of k count.
#[derive(Clone, Copy)]
struct Angle<'a> {
    quadrant: Value<'a>,
    rest: Pair<'a>,
}

impl<'a> Angle<'a> {
    /// |x| radians.
    fn of_radians(x: Value<'a>) -> Angle<'a> {
        let (a, bits) = (x.abs(), x.by_width(16, 32));
        // Each piece of π/2 is so short that its product with k is exact.
        let piece = |index: u32| {
            let digits = HALF_PI << (bits * index) >> (128 - bits);
            digits as f64 * 2f64.powi(1 - (bits * (index + 1)) as i32)
        };
        let k = (a * FRAC_2_PI).rint();
        let rest = Pair::sum(a - k * piece(0), -(k * piece(1))) - k * piece(2) - k * piece(3);
        let is_large = a.greater(x.by_width(256.0, 1e6)) & a.is_finite();
        let [quadrant, high, low] = when(is_large, [k.to_word(), rest.high, rest.low], || {
            let Angle { quadrant, rest } =
                if x.width() == 64 { Angle::of_large::<7>(a) } else { Angle::of_large::<4>(a) };
            [quadrant, rest.high, rest.low]
        });
        Angle { quadrant, rest: Pair { high, low } }
    }

    /// Multiplies the significand by `N - 1` words of 2/π. The bits before those only add whole turns.
    fn of_large<const N: usize>(a: Value<'a>) -> Angle<'a> {
        let ((m, e), width) = (decompose(a), 32 * (N as u32 - 1));
        let start = e + (62 - a.precision());
        let (words, shift) = (look_up::<N>(&TWO_OVER_PI[..a.by_width(9, 39)], start >> 5), start & 31);
        let aligned = words.windows(2).map(|pair| (pair[0] << shift) | ((pair[1] >> 1) >> (shift ^ 31)));
        let window =
            aligned.fold(shift.constant(0).resize(width), |all, word| (all << 32) | word.resize(width));
        // It has two bits before its point.
        let turns = significand(m).resize(width) * window;
        let fraction = turns << 2;
        let (is_over, magnitude) = (fraction.less(0), fraction.abs());
        let digits = |index: u32| {
            let digits = (magnitude >> (width - 24 * index)).resize(32) & 0xFF_FFFF;
            digits.to_float(a) * 2f64.powi(-24 * index as i32)
        };
        let size = (2..=a.by_width(3, 6)).fold(Pair::from(digits(1)), |sum, index| sum + digits(index));
        let rest = size * Pair::constant(a, PI).scaled(0.5);
        Angle {
            quadrant: (turns >> (width - 2)).resize(32) + is_over.resize(32),
            rest: rest.unless(is_over, -rest),
        }
    }

    /// |x| half-turns, which are reduced exactly.
    fn of_half_turns(x: Value<'a>) -> Angle<'a> {
        let a = x.abs() - (x.abs() * 0.5).floor() * 2.0;
        let k = (a * 2.0).rint();
        let rest = (Pair::constant(x, PI) * (a - k * 0.5)).unless(a.less(TINY), (a * PI[0]).into());
        Angle { quadrant: k.to_word(), rest }
    }

    /// The sine and the cosine of the rest.
    fn series(self) -> [Value<'a>; 2] {
        let Pair { high: r, low } = self.rest;
        let (square, count) = (r * r, r.by_width(5, 9));
        let tail = |first: u32| {
            square.polynomial(
                (0..count)
                    .map(|n: u32| if n.is_multiple_of(2) { -1.0 } else { 1.0 } / factorial(first + 2 * n)),
            )
        };
        [r + (r * square * tail(3) + low), 1.0 + (square * tail(2) - r * low)]
    }

    fn sin(self) -> Value<'a> {
        let [sin, cos] = self.series();
        self.quadrant.has(1).pick(cos, sin).negated_if(self.quadrant.has(2))
    }

    fn cos(self) -> Value<'a> {
        Angle { quadrant: self.quadrant + 1, ..self }.sin()
    }

    fn tan(self) -> Value<'a> {
        let ([sin, cos], is_odd) = (self.series(), self.quadrant.has(1));
        (Pair::from(is_odd.pick(-cos, sin)) / is_odd.pick(sin, cos)).high
    }
}

/// The value at `x` of an odd function, from that at |x|.
fn odd<'a>(x: Value<'a>, result: Value<'a>) -> Value<'a> {
    x.is_finite().pick(result.negated_if(x.is_negative()), f64::NAN)
}

pub fn sin(x: Value<'_>) -> Value<'_> {
    odd(x, Angle::of_radians(x).sin())
}

pub fn cos(x: Value<'_>) -> Value<'_> {
    x.is_finite().pick(Angle::of_radians(x).cos(), f64::NAN)
}

pub fn tan(x: Value<'_>) -> Value<'_> {
    odd(x, Angle::of_radians(x).tan())
}

pub fn sinpi(x: Value<'_>) -> Value<'_> {
    let sin = Angle::of_half_turns(x).sin();
    odd(x, sin.unless(sin.is_zero(), 0.0))
}

pub fn cospi(x: Value<'_>) -> Value<'_> {
    let cos = Angle::of_half_turns(x).cos();
    x.is_finite().pick(cos.unless(cos.is_zero(), 0.0), f64::NAN)
}

pub fn tanpi(x: Value<'_>) -> Value<'_> {
    let angle = Angle::of_half_turns(x);
    let exact = angle.quadrant.has(1).pick(x.constant(f64::INFINITY), 0.0).negated_if(angle.quadrant.has(2));
    odd(x, angle.tan().unless(angle.rest.high.is_zero(), exact))
}

/// The angle of the point (±x, y), where `x` and `y` are not negative and the larger is near 1. It is folded into the
/// first octant, and there measured from 0 or from π/4, so that the series is short.
fn angle<'a>(y: Value<'a>, x: Value<'a>, is_left: Value<'a>) -> Value<'a> {
    let (is_steep, small, large) = (y.greater(x), x.min(y), x.max(y));
    let is_diagonal = small.greater(large * (SQRT_2 - 1.0));
    let rise = Pair::from(small).unless(is_diagonal, Pair::sum(small, -large));
    let t = rise / Pair::from(large).unless(is_diagonal, Pair::sum(small, large));
    let t = t.unless(small.less(TINY), (small / large).into());
    let square = t.high * t.high;
    let terms = (1..=x.by_width(9, 21))
        .map(|n: u32| if n.is_multiple_of(2) { 1.0 } else { -1.0 } / f64::from(2 * n + 1));
    let offset = t.high + (t.high * square * square.polynomial(terms) + t.low);

    let eighths = is_diagonal.pick(x.constant(1.0), 0.0);
    let eighths = eighths.unless(is_steep, 2.0 - eighths);
    let (eighths, quarter) = (eighths.unless(is_left, 4.0 - eighths), Pair::constant(x, PI).scaled(0.25));
    (quarter * eighths + offset.negated_if(is_steep ^ is_left)).high
}

pub fn atan2<'a>(y: Value<'a>, x: Value<'a>) -> Value<'a> {
    let has_infinity = x.is_infinite() | y.is_infinite();
    let exponent = decompose(x.magnitude().max(y.magnitude()).as_float()).1.max(-(x.bias() as i32));
    let [rise, run] = [y, x].map(|side| {
        scale(side.abs(), -exponent).unless(has_infinity, side.is_infinite().pick(side.constant(1.0), 0.0))
    });
    let run = run.unless(rise.is_zero(), 1.0);
    angle(rise, run, x.is_negative()).with_sign_of(y).unless(x.is_nan() | y.is_nan(), f64::NAN)
}

pub fn atan(x: Value<'_>) -> Value<'_> {
    let result = angle(x.abs().min(2f64.powi(60)), x.constant(1.0), x.is_nan().constant(0));
    result.with_sign_of(x).unless(x.is_nan(), x)
}

/// The other side of a right triangle whose hypotenuse is 1.
fn other_side(x: Value<'_>) -> Value<'_> {
    SQRT.apply(&[(Pair::from(x.constant(1.0)) - Pair::product(x, x)).high])
}

pub fn asin(x: Value<'_>) -> Value<'_> {
    let result = angle(x.abs(), other_side(x), x.is_nan().constant(0)).with_sign_of(x);
    x.abs().at_most(1.0).pick(result, f64::NAN)
}

pub fn acos(x: Value<'_>) -> Value<'_> {
    x.abs().at_most(1.0).pick(angle(other_side(x), x.abs(), x.is_negative()), f64::NAN)
}
