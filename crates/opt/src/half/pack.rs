//! Writes paired lanes as operations on two-lane vectors, where that beats what a driver would pair by itself.
//!
//! A pair needs the operands of both its lanes, so those of the later lane are pulled forward to it. Each value is handed
//! on as scalars, and the simplifier then removes the moves between pairs.

use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_core::scalar::Operation;
use spirel_ir::{Arena, Function, Id, IdMap, Operands};

use super::lanes::{Graph, Index, Kind};
use super::pairs::{Pair, Pairing};
use crate::context::Context;
use crate::dce;
use crate::edit::Builder;
use crate::simplify::{self, Tasks};

/// Pairs the lanes of the `narrowed` instructions, and returns whether it did.
pub(super) fn pack(
    cx: &mut Context<'_>,
    function: &mut Function,
    narrowed: &IdMap<()>,
    demanded: &IdMap<u32>,
) -> bool {
    let mut changed = false;
    for block in &mut function.blocks {
        let graphs = Graph::of(cx.arena, &block.body, demanded, |id| narrowed.contains(id));
        block.body.clear();
        for graph in graphs {
            let Pairing { pairs, is_new, .. } = Pairing::of(cx.arena, &graph);
            if is_new {
                block.body.extend(write(cx.arena, &graph, pairs));
                changed = true;
            } else {
                let insts = graph.nodes.iter().filter(|node| matches!(node.kind, Kind::Whole | Kind::Split));
                block.body.extend(insts.map(|node| node.origin));
            }
        }
    }
    if changed {
        simplify::run_only(cx, function, Tasks::FOLD | Tasks::GVN | Tasks::IN_BLOCK);
        dce::run(cx, function);
    }
    changed
}

/// Writes the nodes in their order, each after a depth-first search for what its pair still needs.
fn write(arena: &mut Arena, graph: &Graph, mut pairs: Vec<Option<Pair>>) -> Vec<Id> {
    let nodes = &graph.nodes;
    let mut writer = Writer { graph, values: vec![Id::NONE; nodes.len()], body: Vec::new() };
    let (mut path, mut is_waiting) = (Vec::new(), vec![false; nodes.len()]);
    for root in 0..nodes.len() {
        path.extend((!writer.values[root].is_some()).then_some(root));
        while let Some(&at) = path.last() {
            let group = pairs[at].as_ref().map_or(std::slice::from_ref(&at), |pair| pair);
            group.iter().for_each(|&node| is_waiting[node] = true);
            match group.iter().flat_map(|&node| &nodes[node].args).find(|&&arg| !writer.values[arg].is_some())
            {
                None => {
                    writer.write(arena, group);
                    path.pop();
                }
                Some(&arg) if !is_waiting[arg] => path.push(arg),
                // Pairs wait for each other in a circle, so the latest of them is parted.
                Some(_) => {
                    let latest =
                        path.iter().rposition(|&node| pairs[node].is_some()).expect("the graph has no cycle");
                    path.drain(latest + 1..).for_each(|node| is_waiting[node] = false);
                    for node in pairs[path[latest]].into_iter().flatten() {
                        (pairs[node], is_waiting[node]) = (None, false);
                    }
                }
            }
        }
    }
    writer.body
}

struct Writer<'a> {
    graph: &'a Graph,
    /// The value of each node that has been written.
    values: Vec<Id>,
    body: Vec<Id>,
}

impl Writer<'_> {
    /// Writes one node, or a pair.
    fn write(&mut self, arena: &mut Arena, group: &[Index]) {
        let node = &self.graph.nodes[group[0]];
        let (origin, mut code) = (node.origin, Builder::new(arena, node.origin));
        let result = match node.kind {
            Kind::Whole | Kind::Split => {
                if node.kind == Kind::Split {
                    let lanes: Operands = node.args.iter().map(|&lane| self.values[lane].into()).collect();
                    code.arena.rewrite(
                        origin,
                        if lanes.len() == 1 { Op::CopyObject } else { Op::CompositeConstruct },
                        &lanes,
                    );
                }
                code.body.push(origin);
                origin
            }
            Kind::Input(value, lane) if code.arena.lane_count(code.arena.ty(value)).is_some() => {
                code.extract(value, lane)
            }
            Kind::Input(value, _) => value,
            Kind::Scalar(operation) => {
                let operand = |position: usize| {
                    let lanes: SmallVec<[Id; 2]> = group
                        .iter()
                        .map(|&node| self.values[self.graph.nodes[node].args[position]])
                        .collect();
                    let ty = type_for(code.arena, lanes[0], lanes.len());
                    if lanes.len() == 1 { lanes[0] } else { code.op(Op::CompositeConstruct, ty, &lanes) }
                };
                let args: SmallVec<[Id; 3]> = (0..node.args.len()).map(operand).collect();
                let ty = type_for(code.arena, origin, group.len());
                match operation {
                    Operation::Glsl(inst) => code.glsl(inst, ty, &args),
                    Operation::Core(op) => code.op(op, ty, &args),
                    Operation::OpenCl(_) => unreachable!("no OpenCL.std instruction is narrowed"),
                }
            }
        };
        for (&node, lane) in group.iter().zip(0..) {
            self.values[node] = if group.len() == 1 { result } else { code.extract(result, lane) };
        }
        self.body.append(&mut code.body);
    }
}

/// The type of `count` lanes like those of `value`.
fn type_for(arena: &mut Arena, value: Id, count: usize) -> Id {
    let lane = arena.lane_type(arena.ty(value));
    if count == 1 { lane } else { arena.vector_type(lane, count as u32) }
}
