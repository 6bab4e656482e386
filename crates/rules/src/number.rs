//! The untyped constants of the rule language.

use std::fmt;

use spirel_core::scalar::number::{encode_float, sign_bit};
use spirel_core::scalar::{ScalarType, Shape, Sort, Value};

/// A constant of no fixed type, which has the same value in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Number {
    Bool(bool),
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    IntMin,
    IntMax,
}

impl Number {
    pub(crate) fn sort(self) -> Sort {
        match self {
            Number::Bool(_) => Sort::Bool,
            Number::Float(_) => Sort::Float,
            Number::Int(_) | Number::IntMin | Number::IntMax => Sort::Int,
        }
    }

    /// The number's value at one type, if it fits. An integer may fit as signed or as unsigned.
    pub fn at(self, shape: Shape) -> Option<Value> {
        let bits = match (self, shape.scalar) {
            (Number::Bool(truth), ScalarType::Bool) => truth.into(),
            (Number::Int(int), ScalarType::Int(width)) => {
                (-1 << (width - 1)..1 << width).contains(&i128::from(int)).then_some(int as u64)?
            }
            (Number::IntMin, ScalarType::Int(width)) => sign_bit(width),
            (Number::IntMax, ScalarType::Int(width)) => sign_bit(width) - 1,
            (Number::Float(bits), ScalarType::Float(width)) => encode_float(f64::from_bits(bits), width),
            _ => return None,
        };
        let value = Value::from_fn(shape, |_| bits);
        (!value.has_infinity() || matches!(self, Number::Float(bits) if f64::from_bits(bits).is_infinite()))
            .then_some(value)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Bool(truth) => write!(f, "{truth}"),
            Number::Int(int) => write!(f, "{int}"),
            Number::Float(bits) => write!(f, "{:?}", f64::from_bits(bits)),
            Number::IntMin => f.write_str("INT_MIN"),
            Number::IntMax => f.write_str("INT_MAX"),
        }
    }
}
