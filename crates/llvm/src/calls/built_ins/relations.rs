//! Comparisons and tests, which give 1 for a scalar and -1 for each lane of a vector.

use spirel_core::grammar::Op;
use spirel_ir::Id;

use super::{BuiltInCall, look_up};
use crate::builder::Builder;

#[rustfmt::skip]
const TESTS: &[(&str, Op)] = &[
    ("isequal", Op::FOrdEqual), ("isnotequal", Op::FUnordNotEqual), ("isgreater", Op::FOrdGreaterThan),
    ("isgreaterequal", Op::FOrdGreaterThanEqual), ("isless", Op::FOrdLessThan),
    ("islessequal", Op::FOrdLessThanEqual), ("islessgreater", Op::FOrdNotEqual), ("isordered", Op::Ordered),
    ("isunordered", Op::Unordered), ("isfinite", Op::IsFinite), ("isinf", Op::IsInf), ("isnan", Op::IsNan),
    ("isnormal", Op::IsNormal), ("signbit", Op::SignBitSet), ("any", Op::Any), ("all", Op::All),
];

pub fn function(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let op = look_up(TESTS, call.name)?;
    let first = *call.args.first()?;
    let holds = if matches!(op, Op::Any | Op::All) {
        let signs = b.is_negative(first);
        let bool = b.bool_type();
        if b.ty(signs) == bool { signs } else { b.apply(op, bool, &[signs]) }
    } else {
        b.test(op, call.args)
    };
    Some(truth(b, holds, call.ty))
}

/// A boolean as a value of type `ty`.
pub fn truth(b: &mut Builder, holds: Id, ty: Id) -> Id {
    if b.lane_count(ty).is_some() { b.resize_signed(holds, ty) } else { b.resize(holds, ty) }
}

/// Whether a number is not zero.
pub fn condition(b: &mut Builder, value: Id) -> Id {
    if b.is_bool(b.ty(value)) { value } else { b.compare(Op::INotEqual, value, 0) }
}
