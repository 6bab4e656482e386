//! Double-word arithmetic: a number as the sum of two floats, which has nearly twice their precision (Dekker, Knuth).
//!
//! Operands must be finite, and far enough from overflow and underflow for the low parts to be held.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::Value;

/// A constant, as the nearest double and what that leaves over.
pub type Constant = [f64; 2];

pub const PI: Constant = [std::f64::consts::PI, 1.2246467991473532e-16];
pub const LN_2: Constant = [std::f64::consts::LN_2, 2.3190468138462996e-17];

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub high: Value<'a>,
    pub low: Value<'a>,
}

impl<'a> From<Value<'a>> for Pair<'a> {
    fn from(high: Value<'a>) -> Self {
        Pair { high, low: high.constant(0.0) }
    }
}

impl<'a> Pair<'a> {
    /// A constant in the type of `model`.
    pub fn constant(model: Value<'a>, [high, low]: Constant) -> Pair<'a> {
        let rounded = model.by_width(f64::from(high as f32), high);
        Pair { high: model.constant(rounded), low: model.constant(high - rounded + low) }
    }

    /// A signed 32-bit integer, exactly, in the type of `model`.
    pub fn of_word(model: Value<'a>, word: Value<'a>) -> Pair<'a> {
        Pair::sum((word & !0xFF).to_float(model), (word & 0xFF).to_float(model))
    }

    /// The exact sum.
    pub fn sum(a: Value<'a>, b: Value<'a>) -> Pair<'a> {
        let high = a + b;
        let from_b = high - a;
        Pair { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// The exact sum, where `a` is the larger.
    fn ordered_sum(a: Value<'a>, b: Value<'a>) -> Pair<'a> {
        let high = a + b;
        Pair { high, low: b - (high - a) }
    }

    /// The exact product. Each factor is rounded to half its bits, so that the products of the halves are exact.
    pub fn product(a: Value<'a>, b: Value<'a>) -> Pair<'a> {
        let half = 1u64 << (a.precision() / 2);
        let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|factor| {
            let high = ((factor.bits() + half) & !(2 * half - 1)).as_float();
            (high, factor - high)
        });
        let high = a * b;
        Pair { high, low: (((a_high * b_high - high) + a_high * b_low) + a_low * b_high) + a_low * b_low }
    }

    /// What is left of `value` after this pair, which is close to it, is taken away.
    pub fn shortfall(self, value: Value<'a>) -> Value<'a> {
        (value - self.high) - self.low
    }

    /// The product with a power of two.
    pub fn scaled(self, factor: f64) -> Pair<'a> {
        Pair { high: self.high * factor, low: self.low * factor }
    }

    pub fn unless(self, test: Value<'a>, other: Pair<'a>) -> Pair<'a> {
        Pair { high: self.high.unless(test, other.high), low: self.low.unless(test, other.low) }
    }
}

impl<'a> Neg for Pair<'a> {
    type Output = Pair<'a>;

    fn neg(self) -> Pair<'a> {
        Pair { high: -self.high, low: -self.low }
    }
}

impl<'a, T: Into<Pair<'a>>> Add<T> for Pair<'a> {
    type Output = Pair<'a>;

    fn add(self, other: T) -> Pair<'a> {
        let other = other.into();
        let sum = Pair::sum(self.high, other.high);
        Pair::sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl<'a, T: Into<Pair<'a>>> Sub<T> for Pair<'a> {
    type Output = Pair<'a>;

    fn sub(self, other: T) -> Pair<'a> {
        self.add(other.into().neg())
    }
}

impl<'a, T: Into<Pair<'a>>> Mul<T> for Pair<'a> {
    type Output = Pair<'a>;

    fn mul(self, other: T) -> Pair<'a> {
        let other = other.into();
        let product = Pair::product(self.high, other.high);
        Pair::ordered_sum(product.high, product.low + (self.high * other.low + self.low * other.high))
    }
}

impl<'a, T: Into<Pair<'a>>> Div<T> for Pair<'a> {
    type Output = Pair<'a>;

    fn div(self, other: T) -> Pair<'a> {
        let other = other.into();
        let first = self.high / other.high;
        let rest = Pair::product(first, other.high).shortfall(self.high) + (self.low - first * other.low);
        Pair::ordered_sum(first, rest / other.high)
    }
}
