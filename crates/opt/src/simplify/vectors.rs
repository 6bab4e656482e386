//! Simplifies vectors that are assembled from the lanes of others.
//!
//! Inserts, shuffles and constructs can express the same vector. Tracing each lane to its source replaces any tree of
//! them by at most one instruction.

use smallvec::SmallVec;
use spirel_core::grammar::{Capability, Op};
use spirel_ir::{Arena, Id, Operand, Operands};

use super::aggregates::constant_of;
use super::lanes::{Lane, source, step, trace, width};
use super::simpler::Simpler;
use crate::info::ModuleInfo;

const MAX_LANES: u32 = 16;

/// What a shuffle picks for an undefined lane. A real lane would make the driver compute it.
const UNDEFINED: u32 = u32::MAX;

/// The simplest form of an insert, construct or shuffle that gives a vector.
pub(super) fn rebuild(arena: &mut Arena, info: &ModuleInfo, id: Id) -> Option<Simpler> {
    let ty = arena.ty(id);
    let count = arena.lane_count(ty).filter(|&count| count <= MAX_LANES && info.is_plain(arena, ty))?;
    let lanes = (0..count).map(|lane| step(arena, id, lane).map(|lane| trace(arena, lane)));
    let lanes: SmallVec<[Lane; 4]> = lanes.collect::<Option<_>>()?;
    // Drivers read an undefined lane of a constant as zero, and then write that zero.
    let is_partly_undefined =
        lanes.contains(&Lane::Undefined) && lanes.iter().any(|&lane| lane != Lane::Undefined);
    as_shuffle(arena, id, &lanes)
        .or_else(|| (!is_partly_undefined).then(|| as_constant(arena, info, ty, &lanes))?)
        .or_else(|| as_insert(arena, ty, &lanes))
        .or_else(|| with_constants(arena, info, ty, &lanes))
        .or_else(|| as_construct(arena, info, ty, &lanes))
}

/// The scalar that a lane holds, if that needs no new instruction.
fn scalar(arena: &mut Arena, ty: Id, lane: Lane) -> Option<Id> {
    match lane {
        Lane::Scalar(scalar) => Some(scalar),
        Lane::Of(vector, _) if arena.op(vector) == Op::ConstantNull => Some(arena.zero(arena.lane_type(ty))),
        Lane::Of(..) => None,
        Lane::Undefined => Some(arena.undef(arena.lane_type(ty))),
    }
}

fn is_known(arena: &Arena, lane: Lane) -> bool {
    match lane {
        Lane::Scalar(value) | Lane::Of(value, _) => arena.is_constant(value),
        Lane::Undefined => true,
    }
}

fn as_constant(arena: &mut Arena, info: &ModuleInfo, ty: Id, lanes: &[Lane]) -> Option<Simpler> {
    if !lanes.iter().all(|&lane| is_known(arena, lane)) {
        return None;
    }
    let scalars: SmallVec<[Id; 4]> =
        lanes.iter().map(|&lane| scalar(arena, ty, lane)).collect::<Option<_>>()?;
    constant_of(arena, info, ty, &scalars).map(Simpler::Value)
}

/// An insert, if the lanes are those of one vector with one replaced.
fn as_insert(arena: &Arena, ty: Id, lanes: &[Lane]) -> Option<Simpler> {
    let mut bases = lanes.iter().filter_map(|&lane| source(arena, lane)).map(|(vector, _)| vector).take(2);
    bases.find_map(|base| {
        let mut others = (0..).zip(lanes).filter(|&(at, &lane)| source(arena, lane) != Some((base, at)));
        match (others.next()?, others.next()) {
            ((at, &Lane::Scalar(new)), None) if arena.ty(base) == ty => Some(Simpler::Inst(
                Op::CompositeInsert,
                Operands::from_slice(&[new.into(), base.into(), at.into()]),
            )),
            _ => None,
        }
    })
}

/// A construct, if the lanes are scalars and whole vectors.
fn as_construct(arena: &mut Arena, info: &ModuleInfo, ty: Id, mut lanes: &[Lane]) -> Option<Simpler> {
    // OpenCL's drivers take every part for one lane, and fail to build a module in which one is a vector.
    let may_hold_vectors = !info.has(Capability::Kernel);
    let mut parts = Operands::new();
    while let Some(&lane) = lanes.first() {
        let is_whole = |&(vector, _): &(Id, u32)| {
            let run = lanes.get(..width(arena, vector) as usize);
            run.is_some_and(|run| (0..).zip(run).all(|(at, &lane)| source(arena, lane) == Some((vector, at))))
        };
        let part = match source(arena, lane).filter(is_whole) {
            Some((vector, _)) if may_hold_vectors => vector,
            _ => scalar(arena, ty, lane)?,
        };
        parts.push(part.into());
        lanes = &lanes[width(arena, part) as usize..];
    }
    Some(Simpler::Inst(Op::CompositeConstruct, parts))
}

/// A shuffle, if the lanes are constants and some lanes of one vector. If all its lanes are used, a construct is
/// simpler.
fn with_constants(arena: &mut Arena, info: &ModuleInfo, ty: Id, lanes: &[Lane]) -> Option<Simpler> {
    let (vector, _) =
        lanes.iter().filter(|&&lane| !is_known(arena, lane)).find_map(|&lane| source(arena, lane))?;
    if lanes.iter().filter(|&&lane| !is_known(arena, lane)).count() >= width(arena, vector) as usize {
        return None;
    }
    let (mut picks, mut constants) = (Operands::new(), SmallVec::<[Lane; 4]>::new());
    for (at, &lane) in (0..).zip(lanes) {
        let own = source(arena, lane).filter(|&(other, _)| other == vector);
        picks.push(own.map_or(width(arena, vector) + at, |(_, index)| index).into());
        constants.push(if own.is_some() { Lane::Undefined } else { lane });
    }
    let Simpler::Value(constant) = as_constant(arena, info, ty, &constants)? else { return None };
    picks.insert_many(0, [vector.into(), constant.into()]);
    Some(Simpler::Inst(Op::VectorShuffle, picks))
}

/// Lanes that come from at most two vectors are a shuffle of those, or one of them as it is.
fn as_shuffle(arena: &Arena, id: Id, lanes: &[Lane]) -> Option<Simpler> {
    let mut vectors = SmallVec::<[Id; 2]>::new();
    let mut picks = SmallVec::<[Option<u32>; 4]>::new();
    for &lane in lanes {
        picks.push(if lane == Lane::Undefined {
            None
        } else {
            let (vector, index) = source(arena, lane).filter(|&(vector, _)| !arena.is_constant(vector))?;
            if !vectors.contains(&vector) {
                (vectors.len() < 2).then(|| vectors.push(vector))?;
            }
            Some(if vector == vectors[0] { index } else { width(arena, vectors[0]) + index })
        });
    }
    let (&first, &second) = (vectors.first()?, vectors.last()?);
    let drops_lanes = arena.op(id) == Op::VectorShuffle && arena.literals(id).any(|pick| pick == UNDEFINED);
    if arena.ty(first) == arena.ty(id)
        && !drops_lanes
        && picks.iter().zip(0..).all(|(pick, lane)| pick.is_none_or(|pick| pick == lane))
    {
        return Some(Simpler::Value(first));
    }
    let picks = picks.iter().map(|pick| Operand::Literal(pick.unwrap_or(UNDEFINED)));
    Some(Simpler::Inst(Op::VectorShuffle, [first.into(), second.into()].into_iter().chain(picks).collect()))
}

/// Makes a dynamic insert or extract static, if its index is a constant.
pub(super) fn make_static(arena: &Arena, id: Id) -> Option<Simpler> {
    let (vector, index) = (arena.arg(id, 0), arena.constant_index(arena.args(id).next_back()?)?);
    (index < arena.lane_count(arena.ty(vector))?).then(|| match arena.op(id) {
        Op::VectorExtractDynamic => {
            Simpler::Inst(Op::CompositeExtract, Operands::from_slice(&[vector.into(), index.into()]))
        }
        _ => Simpler::Inst(
            Op::CompositeInsert,
            Operands::from_slice(&[arena.arg(id, 1).into(), vector.into(), index.into()]),
        ),
    })
}

/// Simplifies a select whose condition is constant, or whose arms are equal or undefined.
pub(super) fn select(arena: &Arena, id: Id) -> Option<Simpler> {
    let [condition, yes, no] = [0, 1, 2].map(|position| arena.arg(id, position));
    if yes == no || arena.is_undef(no) {
        return Some(Simpler::Value(yes));
    } else if arena.is_undef(yes) {
        return Some(Simpler::Value(no));
    }
    let condition = arena.constant_value(condition)?;
    let lanes = &condition.lanes[..condition.shape.lanes()];
    if lanes.iter().all(|&lane| lane == lanes[0]) {
        return Some(Simpler::Value(if lanes[0] != 0 { yes } else { no }));
    }
    let picks = lanes
        .iter()
        .zip(0..)
        .map(|(&chosen, lane)| Operand::Literal(if chosen != 0 { lane } else { lanes.len() as u32 + lane }));
    Some(Simpler::Inst(Op::VectorShuffle, [yes.into(), no.into()].into_iter().chain(picks).collect()))
}
