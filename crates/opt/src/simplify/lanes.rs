//! Traces a lane of a vector back through inserts, shuffles and constructs.

use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Id};

/// How many instructions a lane is traced through. Those before were simplified already, so few are needed.
const MAX_STEPS: usize = 20;

/// What one lane holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Undefined,
    Scalar(Id),
    /// This lane of a vector that is not put together from others.
    Of(Id, u32),
}

/// Whether an instruction may be looked through. One that marks a value as non-uniform may not.
#[inline]
pub(super) fn is_transparent(arena: &Arena, id: Id) -> bool {
    !arena.has_decoration(id, Decoration::NonUniform) && !arena.is_pinned(id)
}

pub(super) fn width(arena: &Arena, value: Id) -> u32 {
    arena.lane_count(arena.ty(value)).unwrap_or(1)
}

/// What `vector`'s own instruction puts in a lane, if it only moves lanes.
#[inline]
pub(super) fn step(arena: &Arena, vector: Id, lane: u32) -> Option<Lane> {
    let pick = |mut lane: u32| {
        for part in arena.args(vector) {
            match arena.op(arena.ty(part)) {
                Op::TypeVectorIdEXT => break,
                Op::TypeVector if lane < width(arena, part) => return Some(Lane::Of(part, lane)),
                Op::TypeVector => lane -= width(arena, part),
                _ if lane == 0 => return Some(Lane::Scalar(part)),
                _ => lane -= 1,
            }
        }
        None
    };
    match arena.op(vector) {
        Op::Undef => Some(Lane::Undefined),
        Op::CompositeInsert if arena.literal(vector, 2) == Some(lane) => {
            Some(Lane::Scalar(arena.arg(vector, 0)))
        }
        Op::CompositeInsert => Some(Lane::Of(arena.arg(vector, 1), lane)),
        Op::CompositeConstruct | Op::ConstantComposite => pick(lane),
        Op::VectorShuffle => match arena.literal(vector, 2 + lane as usize)? {
            u32::MAX => Some(Lane::Undefined),
            lane => pick(lane),
        },
        _ => None,
    }
}

/// Follows a lane back for as long as it is only moved.
#[inline]
pub(super) fn trace(arena: &Arena, mut lane: Lane) -> Lane {
    for _ in 0..MAX_STEPS {
        let Lane::Of(vector, index) = lane else { break };
        match step(arena, vector, index).filter(|_| is_transparent(arena, vector)) {
            Some(earlier) => lane = earlier,
            None => break,
        }
    }
    match lane {
        Lane::Scalar(scalar) if arena.is_undef(scalar) => Lane::Undefined,
        _ => lane,
    }
}

/// The lane of a vector that `lane` holds, also where it went through a scalar.
pub(super) fn source(arena: &Arena, lane: Lane) -> Option<(Id, u32)> {
    match lane {
        Lane::Of(vector, index) => Some((vector, index)),
        Lane::Scalar(scalar) if arena.op(scalar) == Op::CompositeExtract && is_transparent(arena, scalar) => {
            let vector = arena.arg(scalar, 0);
            arena.lane_count(arena.ty(vector)).and(Some((vector, arena.literal(scalar, 1)?)))
        }
        _ => None,
    }
}
