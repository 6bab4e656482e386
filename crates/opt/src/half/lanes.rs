//! Splits the half arithmetic of straight-line code into operations on single lanes, as a driver will.
//!
//! Moves vanish, and dot products and the functions that are made of them become their sums and products. Every
//! instruction is a node too, so that the graph holds all that orders the code.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirel_core::effects::{Effect, is_lanewise};
use spirel_core::grammar::{Decoration, Glsl, Op};
use spirel_core::scalar::Operation::{self, Core, Glsl as G};
use spirel_ir::{Arena, Id, IdMap};

use super::kinds::is_texel;
use crate::analysis::cost::lane_count;

/// The most nodes in a graph. Pairing takes a bit for each two of them.
const MAX_NODES: usize = 4096;

/// The position of a node. Each node comes after its operands.
pub(super) type Index = usize;

type Lanes = SmallVec<[Index; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// An instruction that stays as it is.
    Whole,
    /// An instruction that was split, and is put together again from its lanes.
    Split,
    /// A lane of a value that was not split.
    Input(Id, u32),
    Scalar(Operation),
}

pub(super) struct Node {
    pub kind: Kind,
    pub args: Lanes,
    /// The instruction that it is, or that first needed it.
    pub origin: Id,
    /// Whether anything needs its result.
    pub is_live: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// The node of each instruction.
    insts: FxHashMap<Id, Index>,
    /// Finds a lane that was computed before.
    known: FxHashMap<(Kind, Lanes), Index>,
    origin: Id,
}

impl Graph {
    /// The graphs of successive parts of a block's body. Only the instructions for which `is_half` holds are split.
    /// `demanded` gives the live lanes of each value.
    pub fn of(arena: &Arena, body: &[Id], demanded: &IdMap<u32>, is_half: impl Fn(Id) -> bool) -> Vec<Graph> {
        let (mut graphs, mut graph) = (Vec::new(), Graph::default());
        let (mut last_effect, mut last_debug, mut debug_count) = (None, None, 0);
        for &id in body {
            if graph.nodes.len() - debug_count > MAX_NODES {
                graphs.push(std::mem::take(&mut graph));
                (last_effect, last_debug, debug_count) = (None, None, 0);
            }
            graph.origin = id;
            let node = match is_half(id).then(|| graph.split(arena, id)).flatten() {
                Some(lanes) => {
                    let live = lanes
                        .iter()
                        .zip(0..)
                        .filter(|(_, lane)| demanded.get(id).unwrap_or(0) >> lane & 1 == 1);
                    live.for_each(|(&lane, _)| graph.nodes[lane].is_live = true);
                    graph.push(Kind::Split, lanes)
                }
                None => {
                    // Side effects keep their order, and so do debug instructions, for which nothing else waits.
                    let previous = match arena.effect(id) {
                        Effect::Pure | Effect::NotSpeculatable => None,
                        Effect::Debug => last_debug.replace(graph.nodes.len()),
                        _ => last_effect.replace(graph.nodes.len()),
                    };
                    debug_count += usize::from(arena.effect(id) == Effect::Debug);
                    let args =
                        arena.args(id).filter_map(|arg| graph.insts.get(&arg).copied()).chain(previous);
                    graph.push(Kind::Whole, args.collect())
                }
            };
            graph.insts.insert(id, node);
        }
        graphs.push(graph);
        graphs.iter_mut().for_each(Graph::propagate_liveness);
        graphs
    }

    fn propagate_liveness(&mut self) {
        for at in (0..self.nodes.len()).rev() {
            if self.nodes[at].is_live && matches!(self.nodes[at].kind, Kind::Scalar(_)) {
                self.nodes[at].args.clone().into_iter().for_each(|arg| self.nodes[arg].is_live = true);
            }
        }
    }

    fn push(&mut self, kind: Kind, args: Lanes) -> Index {
        self.nodes.push(Node { kind, args, origin: self.origin, is_live: false });
        self.nodes.len() - 1
    }

    fn intern(&mut self, kind: Kind, args: Lanes) -> Index {
        let key = (kind, args);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let node = self.push(kind, key.1.clone());
            self.known.insert(key, node);
            node
        })
    }

    fn op(&mut self, operation: Operation, args: &[Index]) -> Index {
        self.intern(Kind::Scalar(operation), args.into())
    }

    fn lanes_of(&mut self, arena: &Arena, value: Id) -> Lanes {
        match self.insts.get(&value).copied() {
            Some(node) if self.nodes[node].kind == Kind::Split => self.nodes[node].args.clone(),
            node => {
                let input = |lane| self.intern(Kind::Input(value, lane), node.into_iter().collect());
                (0..lane_count(arena, value)).map(input).collect()
            }
        }
    }

    /// Applies an operation to each lane. An operand with one lane serves them all.
    fn map(&mut self, operation: Operation, args: &[&Lanes]) -> Lanes {
        let count = args.iter().map(|arg| arg.len()).max().unwrap_or(0);
        let lane = |lane: usize| {
            self.op(operation, &args.iter().map(|arg| arg[lane % arg.len()]).collect::<Lanes>())
        };
        (0..count).map(lane).collect()
    }

    fn dot(&mut self, a: &Lanes, b: &Lanes) -> Lanes {
        let mut sum = self.op(Core(Op::FMul), &[a[0], b[0]]);
        for (&a, &b) in a.iter().zip(b).skip(1) {
            let product = self.op(Core(Op::FMul), &[a, b]);
            sum = self.op(Core(Op::FAdd), &[sum, product]);
        }
        smallvec![sum]
    }

    /// The lanes of `id`, if it can be split.
    fn split(&mut self, arena: &Arena, id: Id) -> Option<Lanes> {
        let (operation, first) = arena.operation(id);
        let values = || arena.args(id).skip(first.min(1));
        let is_short = |value: Id| {
            arena.shape(arena.ty(value)).is_some_and(|shape| shape.columns == 1 && shape.rows <= 4)
        };
        if !values().chain([id]).all(is_short)
            || arena.decorations(id).any(|found| found.0 != Decoration::RelaxedPrecision)
        {
            return None;
        }
        let args: SmallVec<[Lanes; 4]> = values().map(|value| self.lanes_of(arena, value)).collect();
        let all: SmallVec<[Index; 8]> = args.iter().flatten().copied().collect();
        Some(match (operation, &args[..]) {
            (Core(Op::CompositeConstruct | Op::CopyObject), _) => all.into_iter().collect(),
            (Core(Op::CompositeExtract | Op::VectorShuffle), _) => {
                arena.literals(id).map(|lane| all.get(lane as usize).copied()).collect::<Option<_>>()?
            }
            (Core(Op::CompositeInsert), [new, old]) => {
                let mut lanes = old.clone();
                *lanes.get_mut(arena.literal(id, 2)? as usize)? = new[0];
                lanes
            }
            (Core(Op::VectorTimesScalar), [v, s]) => self.map(Core(Op::FMul), &[v, s]),
            (Core(Op::Dot), [a, b]) => self.dot(a, b),
            (G(Glsl::Normalize), [v]) if v.len() > 1 => {
                let square = self.dot(v, v);
                let scale = self.map(G(Glsl::InverseSqrt), &[&square]);
                self.map(Core(Op::FMul), &[v, &scale])
            }
            (G(Glsl::Reflect), [incident, normal]) => {
                let along = self.dot(normal, incident);
                let twice = self.map(Core(Op::FAdd), &[&along, &along]);
                let bounce = self.map(Core(Op::FMul), &[normal, &twice]);
                self.map(Core(Op::FSub), &[incident, &bounce])
            }
            // A conversion of a whole texel lets the driver fetch halves.
            (Core(Op::FConvert), _) if is_texel(arena, arena.arg(id, 0)) => return None,
            (Core(Op::Select), _) => return None,
            _ if is_lanewise(operation) => self.map(operation, &args.iter().collect::<SmallVec<[_; 3]>>()),
            _ => return None,
        })
    }
}
