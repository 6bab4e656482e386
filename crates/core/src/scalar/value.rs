//! Scalars, vectors and matrices, as bits.

use super::number::{decode_float, smallest_normal, truncate};

/// The type of one lane. Widths are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    /// A truth value.
    Bool,
    /// An integer of 8, 16, 32 or 64 bits. Each operation decides whether it has a sign.
    Int(u8),
    /// An IEEE 754 binary float of 16, 32 or 64 bits.
    Float(u8),
}

impl ScalarType {
    /// How many bits a lane uses.
    #[inline]
    pub fn width(self) -> u8 {
        match self {
            Self::Bool => 1,
            Self::Int(width) | Self::Float(width) => width,
        }
    }

    pub(super) fn is_modeled(self) -> bool {
        matches!(self, Self::Bool | Self::Int(8 | 16 | 32 | 64) | Self::Float(16 | 32 | 64))
    }
}

impl std::fmt::Display for ScalarType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(width) => write!(f, "f{width}"),
        }
    }
}

/// The type of a scalar (1 × 1), a vector (n × 1) or a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The type of each lane.
    pub scalar: ScalarType,
    /// The length of a column.
    pub rows: u8,
    /// The number of columns.
    pub columns: u8,
}

impl Shape {
    /// A vector, or with one row a scalar.
    pub const fn vector(scalar: ScalarType, rows: u8) -> Shape {
        Shape { scalar, rows, columns: 1 }
    }

    /// How many lanes it has.
    #[inline]
    pub fn lanes(self) -> usize {
        usize::from(self.rows) * usize::from(self.columns)
    }

    pub(super) fn is_modeled(self) -> bool {
        self.scalar.is_modeled() && (1..=Value::MAX_LANES).contains(&self.lanes())
    }
}

/// A scalar, vector or matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// Its type.
    pub shape: Shape,
    /// Its bits, column by column and zero-extended. True is 1. Lanes beyond the shape are 0.
    pub lanes: [u64; Self::MAX_LANES],
}

impl Value {
    /// The most lanes that a value can have.
    pub const MAX_LANES: usize = 16;

    /// Whether any lane is a denormal float.
    pub fn has_denormal(&self) -> bool {
        self.any_float(|x| x != 0.0 && x.abs() < smallest_normal(self.shape.scalar.width()))
    }

    /// Whether any lane is a NaN.
    pub fn has_nan(&self) -> bool {
        self.any_float(f64::is_nan)
    }

    /// Whether any lane is an infinite float.
    pub fn has_infinity(&self) -> bool {
        self.any_float(f64::is_infinite)
    }

    fn any_float(&self, test: impl Fn(f64) -> bool) -> bool {
        let ScalarType::Float(width @ (16 | 32 | 64)) = self.shape.scalar else { return false };
        self.used().any(|bits| test(decode_float(bits, width)))
    }

    /// A value whose lanes are the low bits of what `lane` gives for their positions.
    pub fn from_fn(shape: Shape, lane: impl Fn(usize) -> u64) -> Value {
        let mut value = Value { shape, lanes: [0; Self::MAX_LANES] };
        for (at, bits) in value.lanes.iter_mut().enumerate().take(shape.lanes()) {
            *bits = truncate(lane(at), shape.scalar.width());
        }
        value
    }

    /// The type and bits of its lanes, if they are all equal.
    pub fn splat(&self) -> Option<(ScalarType, u64)> {
        self.used().all(|lane| lane == self.lanes[0]).then_some((self.shape.scalar, self.lanes[0]))
    }

    /// The bits of each lane that its shape has.
    pub fn used(&self) -> impl Iterator<Item = u64> {
        self.lanes[..self.shape.lanes().min(Self::MAX_LANES)].iter().copied()
    }

    pub(super) fn is_modeled(&self) -> bool {
        self.shape.is_modeled() && self.used().all(|bits| bits == truncate(bits, self.shape.scalar.width()))
    }
}
