//! Which instructions compute with floats, and at what widths.

use spirel_core::grammar::Op;
use spirel_core::scalar::ScalarType;
use spirel_ir::{Arena, Id};

/// The largest finite half.
pub(crate) const LARGEST_HALF: f64 = 65504.0;

/// The widths of the floats that an instruction takes or gives.
pub(crate) fn float_widths(arena: &Arena, id: Id) -> impl Iterator<Item = u8> {
    [id].into_iter().chain(arena.args(id)).filter_map(|value| float_width(arena, value))
}

pub(super) fn float_width(arena: &Arena, value: Id) -> Option<u8> {
    match arena.shape(arena.ty(value))?.scalar {
        ScalarType::Float(width) => Some(width),
        _ => None,
    }
}

/// Whether `id` computes with floats of any type, and does not only move their bits.
pub(super) fn computes_with_floats(arena: &Arena, id: Id) -> bool {
    let is_float = |value: Id| {
        let ty = arena.lane_type(arena.ty(value));
        let is_collection = matches!(
            arena.op(ty),
            Op::TypeVectorIdEXT | Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV
        );
        arena.op(if is_collection { arena.arg(ty, 0) } else { ty }) == Op::TypeFloat
    };
    let keeps_bits = spirel_rules::is_move(arena.operation(id).0)
        || matches!(
            arena.op(id),
            Op::Bitcast | Op::Transpose | Op::VectorExtractDynamic | Op::VectorInsertDynamic
        );
    !keeps_bits && !arena.is_constant(id) && [id].into_iter().chain(arena.args(id)).any(is_float)
}
