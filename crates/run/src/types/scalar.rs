//! Scalar types, and their values as numbers and as text.

use std::fmt;

use spirel_core::scalar::ScalarType;
use spirel_core::scalar::number::{encode_float, sign_extend, truncate};

use super::{FloatFormat, Minifloat};
use crate::Cell;

/// A scalar type. Widths are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    Signed(u8),
    Unsigned(u8),
    Float(u8),
    Minifloat(Minifloat),
}

impl Scalar {
    /// Its range and precision, if it is any kind of float.
    pub fn float_format(self) -> Option<FloatFormat> {
        match self {
            Self::Float(width) => Some(FloatFormat::ieee(width)),
            Self::Minifloat(kind) => Some(kind.format()),
            _ => None,
        }
    }

    /// The same without its sign. To the scalar semantics, a minifloat is only bits.
    pub fn lane(self) -> ScalarType {
        match self {
            Self::Bool => ScalarType::Bool,
            Self::Signed(width) | Self::Unsigned(width) => ScalarType::Int(width),
            Self::Float(width) => ScalarType::Float(width),
            Self::Minifloat(kind) => ScalarType::Int(kind.width()),
        }
    }

    /// Its size in memory, in bytes.
    pub fn size(self) -> u32 {
        if self == Self::Bool { 4 } else { u32::from(self.lane().width()) / 8 }
    }

    /// The bits of the nearest float, or the low bits of the whole part.
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Self::Bool => (x != 0.0).into(),
            Self::Signed(width) | Self::Unsigned(width) => truncate(x as i128 as u64, width),
            Self::Float(width) => encode_float(x, width),
            Self::Minifloat(kind) => kind.encode(x),
        }
    }

    /// The number that these bits stand for, rounded to a double.
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Signed(width) => sign_extend(bits, width) as f64,
            Self::Float(width) => Cell::exact(bits).float(width),
            Self::Minifloat(kind) => kind.decode(bits),
            Self::Bool | Self::Unsigned(_) => bits as f64,
        }
    }

    /// `text`, or the infinity that it becomes if it is too large for this type of float.
    pub(crate) fn saturated(self, text: &str) -> &str {
        match (self.overflows(text), text.starts_with('-')) {
            (true, true) => "-inf",
            (true, false) => "inf",
            (false, _) => text,
        }
    }

    /// Whether `text` is a number that this type of float could hold only as another kind: a finite one as an infinity,
    /// or either as a NaN.
    pub fn overflows(self, text: &str) -> bool {
        let Some(x) = self.float_format().and(text.parse::<f64>().ok()) else { return false };
        let stored = self.decode(self.encode(x));
        // Digits make it finite, even where a double is too small for it.
        if text.contains(|it: char| it.is_ascii_digit()) {
            !stored.is_finite()
        } else {
            stored.is_nan() != x.is_nan()
        }
    }

    /// The bits of a number or truth value that is written as in Rust, if this type can hold it. A float may be rounded.
    pub fn parse(self, text: &str) -> Option<u64> {
        let (range, width) = match self {
            Self::Bool => return text.parse::<bool>().ok().map(u64::from),
            _ if self.overflows(text) => return None,
            Self::Float(_) | Self::Minifloat(_) => return text.parse().ok().map(|x| self.encode(x)),
            Self::Signed(width) => (-1 << (width - 1)..1 << (width - 1), width),
            // A kernel's integers have no sign, whatever they had in its source.
            Self::Unsigned(width) => (-1 << (width - 1)..1 << width, width),
        };
        text.parse::<i128>()
            .ok()
            .filter(|number| range.contains(number))
            .map(|number| truncate(number as u64, width))
    }

    /// The shortest text that reads back as these bits, if they are not a NaN.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::Bool => (bits != 0).to_string(),
            Self::Signed(width) => sign_extend(bits, width).to_string(),
            Self::Unsigned(_) => bits.to_string(),
            Self::Float(64) => format!("{:?}", f64::from_bits(bits)),
            Self::Float(_) | Self::Minifloat(_) => format!("{:?}", self.decode(bits) as f32),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Signed(width) => write!(f, "i{width}"),
            Self::Unsigned(width) => write!(f, "u{width}"),
            Self::Float(width) => write!(f, "f{width}"),
            Self::Minifloat(Minifloat::BFloat16) => f.write_str("bf16"),
            Self::Minifloat(Minifloat::E4M3) => f.write_str("e4m3"),
            Self::Minifloat(Minifloat::E5M2) => f.write_str("e5m2"),
        }
    }
}
