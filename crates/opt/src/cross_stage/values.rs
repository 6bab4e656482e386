//! What a stage writes to each lane of its outputs: whether that is always one constant, or what another lane gets.
//!
//! The code is cut into segments, which end with a block and at each call, barrier or `OpEmitVertex`. Nothing outside
//! an invocation can observe its outputs within a segment. So two lanes are duplicates if each segment makes the same
//! writes to both, on whatever paths the segments run.

use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, IdMap, Module};

use super::link::Port;
use crate::interface::variables::AccessKind;

/// How far a scalar is followed through the instructions that build composites.
const MAX_STEPS: usize = 64;

type Path = SmallVec<[u32; 4]>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Scalar {
    Undefined,
    Constant(u64),
    /// The part of a value at a path.
    Part(Id, Path),
}

/// The writes to one lane, in order. Each has its segment, the index of its vertex, and its value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Writes(Vec<(u32, Id, Scalar)>);

impl Writes {
    /// The bits that the lane holds wherever it is defined. One that is never defined may as well be zero.
    pub fn constant(&self) -> Option<u64> {
        let mut defined = self.0.iter().map(|write| &write.2).filter(|&value| *value != Scalar::Undefined);
        match defined.next() {
            None => Some(0),
            Some(first @ &Scalar::Constant(bits)) => defined.all(|value| value == first).then_some(bits),
            Some(_) => None,
        }
    }
}

/// The segment of each store.
pub(super) struct Segments(IdMap<u32>);

impl Segments {
    pub fn of(module: &Module) -> Segments {
        let (arena, mut segments, mut current) = (&module.arena, IdMap::default(), 0);
        for id in module.functions.iter().flat_map(|function| function.insts()) {
            match arena.effect(id) {
                Effect::Control | Effect::Opaque => current += 1,
                _ if arena.op(id) == Op::Store => segments.insert(id, current),
                _ => {}
            }
        }
        Segments(segments)
    }

    /// The writes to a lane of an output that is not rigid, so that all are plain stores to known places.
    pub fn writes(&self, arena: &Arena, output: Port<'_>, lane: u32) -> Writes {
        let (variable, leaf) = (output.variable, output.leaf());
        let stores = variable.accesses.iter().filter(|access| {
            access.kind == AccessKind::Store
                && access.lanes(leaf) >> lane & 1 == 1
                && access.leaves.contains(&output.at)
        });
        let writes = stores.map(|store| {
            let whole = leaf.path.iter().copied().chain((leaf.lanes > 1).then_some(lane));
            let value = match variable.is_whole_array(store) {
                // A store to all vertices at once equals no other write.
                true => Scalar::Part(store.inst, whole.collect()),
                false => trace(arena, arena.arg(store.inst, 1), whole.skip(store.indices.len()).collect()),
            };
            (self.0.get(store.inst).unwrap_or(0), store.vertex, value)
        });
        Writes(writes.collect())
    }
}

/// Where the scalar at `path` in `value` comes from.
fn trace(arena: &Arena, mut value: Id, mut path: Path) -> Scalar {
    for _ in 0..MAX_STEPS {
        match (arena.op(value), arena.constant_bits(value)) {
            (Op::Undef, _) => return Scalar::Undefined,
            (Op::ConstantNull, _) => return Scalar::Constant(0),
            (_, Some(bits)) => return Scalar::Constant(bits),
            _ => {}
        }
        let Some(earlier) = step(arena, value, &path) else { break };
        (value, path) = earlier;
    }
    Scalar::Part(value, path)
}

/// The operand of `value`, and the path in it, from which the scalar at `path` is copied.
fn step(arena: &Arena, value: Id, path: &[u32]) -> Option<(Id, Path)> {
    let (first, second) = (arena.arg(value, 0), arena.arg(value, 1));
    // The lane at this position among the lanes of `parts`, which are scalars and vectors.
    let lane_among = |parts: &mut dyn Iterator<Item = Id>, mut position: u32| {
        for part in parts {
            match arena.lane_count(arena.ty(part)) {
                None if position == 0 => return Some((part, Path::new())),
                Some(count) if position < count => return Some((part, Path::from_slice(&[position]))),
                count => position -= count.unwrap_or(1),
            }
        }
        None
    };
    match arena.op(value) {
        Op::CopyObject => Some((first, path.into())),
        Op::CompositeExtract => Some((first, arena.literals(value).chain(path.iter().copied()).collect())),
        Op::CompositeInsert => Some(match path.strip_prefix(&arena.literals(value).collect::<Path>()[..]) {
            Some(rest) => (first, rest.into()),
            None => (second, path.into()),
        }),
        Op::VectorShuffle => {
            lane_among(&mut [first, second].into_iter(), arena.literal(value, 2 + *path.first()? as usize)?)
        }
        Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
            match arena.op(arena.ty(value)) {
                Op::TypeVector => lane_among(&mut arena.args(value), *path.first()?),
                Op::TypeMatrix | Op::TypeArray | Op::TypeStruct => {
                    Some((arena.args(value).nth(*path.first()? as usize)?, path[1..].into()))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
