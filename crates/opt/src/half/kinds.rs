//! The instructions that can work on halves, and what that saves.

use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Class, Glsl, Op};
use spirel_core::scalar::{Operation, ScalarType, Shape};
use spirel_ir::{Arena, Id};

/// An instruction of any of these kinds has all its 32-bit floats narrowed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The instruction rounds, and so is narrowed only if it is marked. This is its cost for each lane.
    Arithmetic(u32),
    /// The instruction is exact on operands that are halves already.
    Exact,
    /// The instruction converts from half or to half, and vanishes if it is narrowed.
    Boundary,
}

/// The shape of a value that is a 32-bit float, or a vector or matrix of them.
#[inline]
pub(super) fn wide_shape(arena: &Arena, value: Id) -> Option<Shape> {
    arena
        .shape(arena.ty(value))
        .filter(|shape| shape.scalar == ScalarType::Float(32) && arena.op(value) != Op::Function)
}

#[inline]
pub(super) fn is_wide(arena: &Arena, value: Id) -> bool {
    wide_shape(arena, value).is_some()
}

pub(super) fn kind_of(arena: &Arena, id: Id) -> Option<Kind> {
    let kind = row(arena.operation(id).0)?;
    let values = || [id].into_iter().chain(arena.args(id).filter(|&arg| arena.op(arg) != Op::ExtInstImport));
    let widths = || values().map(|value| arena.shape(arena.ty(value)).map(|shape| shape.scalar));
    // A part of a struct or an array keeps the type that the whole gives it.
    let is_numeric = widths().all(|scalar| scalar.is_some());
    let is_constrained =
        arena.has_role(id, DecorationRole::Alters) || arena.has_role(id, DecorationRole::Opaque);
    if !is_numeric || is_constrained || arena.is_pinned(id) || !values().any(|value| is_wide(arena, value)) {
        return None;
    }
    let has = |width| widths().any(|scalar| scalar == Some(ScalarType::Float(width)));
    match arena.op(id) {
        Op::FConvert if has(16) => Some(Kind::Boundary),
        Op::FConvert if is_wide(arena, id) => Some(Kind::Arithmetic(0)),
        Op::FConvert => Some(Kind::Exact),
        _ => (!has(16) && !has(64)).then_some(kind),
    }
}

/// Derivatives, interpolation, packing and images take only 32 bits.
fn row(operation: Operation) -> Option<Kind> {
    use Operation::{Core, Glsl as G};

    Some(match operation {
        Core(Op::Phi | Op::CopyObject | Op::Select | Op::Transpose | Op::VectorShuffle | Op::FConvert)
        | Core(Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract)
        | Core(Op::VectorInsertDynamic | Op::VectorExtractDynamic | Op::ConvertFToS | Op::ConvertFToU) => {
            Kind::Exact
        }
        Core(op) if (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op) => Kind::Exact,

        Core(Op::ConvertSToF | Op::ConvertUToF) => Kind::Arithmetic(0),
        Core(
            Op::FNegate
            | Op::FAdd
            | Op::FSub
            | Op::FMul
            | Op::VectorTimesScalar
            | Op::MatrixTimesScalar
            | Op::Dot,
        )
        | Core(Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::OuterProduct)
        | G(
            Glsl::Round
            | Glsl::RoundEven
            | Glsl::Trunc
            | Glsl::Floor
            | Glsl::Ceil
            | Glsl::Fract
            | Glsl::FAbs
            | Glsl::FSign,
        )
        | G(Glsl::FMin | Glsl::FMax | Glsl::NMin | Glsl::NMax | Glsl::FClamp | Glsl::NClamp | Glsl::Step)
        | G(Glsl::Radians | Glsl::Degrees | Glsl::Fma | Glsl::Ldexp) => Kind::Arithmetic(1),

        Core(Op::FDiv | Op::FRem | Op::FMod | Op::MatrixTimesMatrix)
        | G(Glsl::FMix | Glsl::SmoothStep | Glsl::Determinant | Glsl::MatrixInverse)
        | G(
            Glsl::Length
            | Glsl::Distance
            | Glsl::Cross
            | Glsl::Normalize
            | Glsl::FaceForward
            | Glsl::Reflect
            | Glsl::Refract,
        ) => Kind::Arithmetic(2),
        G(inst) if (Glsl::Sin..=Glsl::InverseSqrt).contains(&inst) => Kind::Arithmetic(2),
        _ => return None,
    })
}

/// The most lanes that an instruction takes or gives.
pub(super) fn lanes(arena: &Arena, id: Id) -> u32 {
    let shapes = [id].into_iter().chain(arena.args(id)).filter_map(|value| wide_shape(arena, value));
    shapes.map(|shape| shape.lanes() as u32).max().unwrap_or(1)
}

/// Whether `value` comes from an image, which can give it as halves at no cost.
pub(super) fn is_texel(arena: &Arena, value: Id) -> bool {
    arena.op(value).class() == Some(Class::Image)
}
