//! Operations on one lane, and the notation in which they are defined.
//!
//! A definition is an expression over host numbers, whose Rust types stand for SPIR-V's: `u64` and `i64` for
//! an integer read without or with a sign, `f64` for a float, and `bool`. Decoding, encoding and the
//! check of operand types all follow from that signature.

use super::number::{decode_float, encode_float, sign_extend, truncate};
use super::{Failure, ScalarType};

type Operands<T> = [T; LaneFunction::MAX_OPERANDS];

/// An operation on lanes of known types. Look-up and type checks are done once, when it is made.
///
/// Besides the lanewise operations, these cover integer division, conversion to integers and
/// `OpMatrixTimesScalar`.
#[derive(Clone, Copy, Debug)]
pub struct LaneFunction {
    body: Body,
    widths: Widths,
}

pub(super) type Body = fn(&Operands<u64>, Widths) -> Result<u64, Failure>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Widths {
    pub result: u8,
    pub operands: Operands<u8>,
}

impl LaneFunction {
    /// The most operands that one takes.
    pub const MAX_OPERANDS: usize = 4;

    /// One lane of the result, from the zero-extended bits of that lane of each operand. A scalar operand serves
    /// every lane, and unused operands are ignored. It never fails as `Unmodeled`.
    #[inline]
    pub fn apply(&self, operands: [u64; Self::MAX_OPERANDS]) -> Result<u64, Failure> {
        (self.body)(&operands, self.widths)
    }
}

/// The types that an operand or result in a signature admits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Sort {
    Bool,
    Int,
    Float,
    Any,
}

impl Sort {
    /// Whether `ty` is of this sort.
    #[inline]
    pub fn admits(self, ty: ScalarType) -> bool {
        self == Sort::Any || self == Sort::of(ty)
    }

    /// The narrowest sort of `ty`.
    #[inline]
    pub fn of(ty: ScalarType) -> Sort {
        match ty {
            ScalarType::Bool => Sort::Bool,
            ScalarType::Int(_) => Sort::Int,
            ScalarType::Float(_) => Sort::Float,
        }
    }
}

impl std::fmt::Display for Sort {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(["bool", "int", "float", "any"][*self as usize])
    }
}

/// The result or one operand in a signature.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// What its lanes may be.
    pub sort: Sort,
    /// All tied operands and results of a signature have the same type.
    pub tied: bool,
}

/// The definition of one operation, for any widths.
#[derive(Clone, Copy)]
pub(super) struct Semantics {
    pub result: Place,
    pub operands: &'static [Place],
    pub body: Body,
}

impl Semantics {
    pub fn bind(
        self,
        result: ScalarType,
        operands: impl ExactSizeIterator<Item = ScalarType>,
    ) -> Option<LaneFunction> {
        let mut shared = None;
        let mut width = |place: Place, ty: ScalarType| {
            (place.sort.admits(ty) && ty.is_modeled() && (!place.tied || *shared.get_or_insert(ty) == ty))
                .then_some(ty.width())
        };
        if operands.len() != self.operands.len() {
            return None;
        }
        let mut widths = Widths { result: width(self.result, result)?, operands: Operands::default() };
        for (at, ty) in operands.enumerate() {
            widths.operands[at] = width(self.operands[at], ty)?;
        }
        Some(LaneFunction { body: self.body, widths })
    }
}

/// A Rust type that stands for a lane in a definition.
pub(super) trait Lane {
    const PLACE: Place;
    /// What the definition's body sees.
    type Host;
    fn decode(bits: u64, width: u8) -> Self::Host;
    fn encode(host: Self::Host, width: u8) -> u64;
}

/// An operand whose width need not be that of the others or of the result.
pub(super) struct AnyWidth<T>(std::marker::PhantomData<T>);

/// A float as its bits, which keep the payload of a NaN.
pub(super) enum FloatBits {}

/// A lane of any type as its bits.
pub(super) enum Bits {}

macro_rules! lanes {
    ($($ty:ty as $host:ty: $sort:ident, $decode:expr, $encode:expr;)+) => {$(
        impl Lane for $ty {
            const PLACE: Place = Place { sort: Sort::$sort, tied: !matches!(Sort::$sort, Sort::Bool) };
            type Host = $host;

            #[inline]
            fn decode(bits: u64, width: u8) -> $host {
                $decode(bits, width)
            }

            #[inline]
            fn encode(host: $host, width: u8) -> u64 {
                $encode(host, width)
            }
        }
    )+};
}

lanes! {
    bool as bool: Bool, |bits, _| bits != 0, |truth, _| u64::from(truth);
    u64 as u64: Int, |bits, _| bits, truncate;
    i64 as i64: Int, sign_extend, |x, width| truncate(x as u64, width);
    f64 as f64: Float, decode_float, encode_float;
    FloatBits as u64: Float, |bits, _| bits, truncate;
    Bits as u64: Any, |bits, _| bits, truncate;
}

impl<T: Lane> Lane for AnyWidth<T> {
    const PLACE: Place = Place { tied: false, ..T::PLACE };
    type Host = T::Host;

    #[inline]
    fn decode(bits: u64, width: u8) -> T::Host {
        T::decode(bits, width)
    }

    #[inline]
    fn encode(host: T::Host, width: u8) -> u64 {
        T::encode(host, width)
    }
}

/// A `match` from the named constants of `$ty` to their [`Semantics`]s.
///
/// Each group opens with a signature. Its bodies see the parameters and `$widths`, and fail with `?`.
macro_rules! rows {
    ($value:expr, $ty:ident, $widths:ident: $(
        $parameters:tt -> $result:ty { $($($name:ident)|+ => $body:expr,)+ }
    )+) => {
        match $value {
            $($($($ty::$name)|+ => Some(rows!(@row $widths $parameters $result, $body)),)+)+
            _ => None,
        }
    };
    (@row $widths:ident ($($name:ident: $operand:ty),+) $result:ty, $body:expr) => {
        Semantics {
            result: <$result as Lane>::PLACE,
            operands: &[$(<$operand as Lane>::PLACE),+],
            body: |bits, $widths| {
                let mut at = 0;
                $(
                    at += 1;
                    let $name = <$operand as Lane>::decode(bits[at - 1], $widths.operands[at - 1]);
                )+
                Ok(<$result as Lane>::encode($body, $widths.result))
            },
        }
    };
}
