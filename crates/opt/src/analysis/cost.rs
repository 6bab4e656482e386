//! The cost model: about how long an instruction occupies a GPU. Rules and passes all weigh their choices with it.
//!
//! A GPU splits vectors into scalars, so work is counted for each lane, and moving lanes about is free. The weights are
//! the issue rates that current GPUs share.

use spirel_core::grammar::{Glsl, Op};
use spirel_core::scalar::{Operation, ScalarType, Shape};
use spirel_ir::{Arena, Id};

/// Logic on booleans, which are masks for a whole subgroup.
const LOGIC: u32 = 1;
/// One full-rate operation: a sum, a product of floats with or without a sum, a comparison, a select or a conversion.
pub(crate) const SIMPLE: u32 = 2;
/// One quarter-rate operation: a product of integers, a reciprocal, a root, a logarithm or the like.
pub(crate) const SLOW: u32 = 4 * SIMPLE;
/// A load, whatever its size: its address, the request, and the wait for the result.
const LOAD: u32 = 6 * SIMPLE;
/// What no GPU has an instruction for: a division of integers, an inverse trigonometric function or the like.
const EMULATED: u32 = 24 * SIMPLE;

/// What `id` costs. It must be an instruction without side effects.
pub(crate) fn cost(arena: &Arena, id: Id) -> u32 {
    use Operation::{Core, Glsl as G};

    let (operation, first) = arena.operation(id);
    let lanes = lane_count(arena, id);
    let operand_lanes = || lane_count(arena, arena.arg(id, first));
    match operation {
        Core(Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle)
        | Core(Op::CopyObject | Op::CopyLogical | Op::Transpose | Op::Bitcast | Op::Undef)
        | Core(Op::AccessChain | Op::InBoundsAccessChain) => 0,
        // These are modifiers of another instruction's operand.
        Core(Op::FNegate) | G(Glsl::FAbs) => 0,

        Core(Op::LogicalNot | Op::LogicalAnd | Op::LogicalOr | Op::LogicalEqual | Op::LogicalNotEqual) => {
            LOGIC * lanes
        }
        Core(Op::Any | Op::All) => LOGIC * operand_lanes(),
        Core(Op::Select) => select_cost(arena, id),

        Core(Op::Dot | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix) => {
            SIMPLE * multiplications(arena, id)
        }
        G(Glsl::FMix | Glsl::Cross | Glsl::Step | Glsl::FSign | Glsl::SSign) => 2 * SIMPLE * lanes,
        G(Glsl::Reflect | Glsl::FaceForward) => (2 * lanes + 1) * SIMPLE,
        G(Glsl::Length) => SIMPLE * operand_lanes() + SLOW,
        G(Glsl::Distance | Glsl::Normalize) => 2 * SIMPLE * operand_lanes() + SLOW,
        G(Glsl::Refract) => (3 * lanes + 6) * SIMPLE + SLOW,
        G(Glsl::Determinant) => 2 * SIMPLE * operand_lanes(),
        G(Glsl::MatrixInverse) => 8 * SIMPLE * lanes + SLOW,

        Core(Op::IMul) | G(Glsl::Sqrt | Glsl::InverseSqrt | Glsl::Exp2 | Glsl::Log2) => SLOW * lanes,
        Core(Op::Load) => LOAD,
        Core(Op::UMulExtended | Op::SMulExtended) => SLOW * operand_lanes(),
        Core(Op::FDiv) | G(Glsl::Sin | Glsl::Cos | Glsl::Exp | Glsl::Log) => (SLOW + SIMPLE) * lanes,
        Core(Op::FMod | Op::FRem) | G(Glsl::SmoothStep | Glsl::Pow) => (2 * SLOW + SIMPLE) * lanes,
        Core(Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem) => EMULATED * lanes,
        G(inst) if (Glsl::Tan..=Glsl::Atan2).contains(&inst) => EMULATED * lanes,
        _ => SIMPLE * lanes,
    }
}

/// What it costs to choose `value` by a select.
pub(crate) fn select_cost(arena: &Arena, value: Id) -> u32 {
    let is_mask = arena.shape(arena.ty(value)).is_some_and(|shape| shape.scalar == ScalarType::Bool);
    (if is_mask { LOGIC } else { SIMPLE }) * lane_count(arena, value)
}

/// How many scalar multiplications a product of matrices, vectors or scalars takes.
pub(crate) fn multiplications(arena: &Arena, product: Id) -> u32 {
    let terms = match arena.op(product) {
        Op::Dot | Op::VectorTimesMatrix => lane_count(arena, arena.arg(product, 0)),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            arena.shape(arena.ty(arena.arg(product, 0))).map_or(1, |shape| shape.columns.into())
        }
        _ => 1,
    };
    terms * lane_count(arena, product)
}

/// How many scalars `value` has, which is how many registers it holds.
pub(crate) fn lane_count(arena: &Arena, value: Id) -> u32 {
    arena.shape(arena.ty(value)).map_or(1, Shape::lanes) as u32
}
