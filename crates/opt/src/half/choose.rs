//! Chooses the narrow nodes, as the source's side of a minimum cut. `docs/half.md` gives the cost model.
//!
//! A node that stays wide loses its saving, which is an edge from the source. A value is converted once, however
//! many users need that, so its users hang off one edge through a vertex of their own.

use spirel_core::grammar::Op;
use spirel_ir::Arena;

use super::cut::{Network, UNLIMITED, Vertex};
use super::kinds::{Kind, lanes, wide_shape};
use super::marks::is_relaxed;
use super::web::{Node, NodeId, Role, Web};
use crate::passes::HalfPolicy;

/// What it costs to convert one lane, and what a lane of the cheapest arithmetic saves.
const CONVERSION: u64 = 64;
const SAVING: u64 = 24;
/// How often a loop is taken to run, and how many levels of loops count.
const TRIPS: u64 = 2;
const MAX_DEPTH: u32 = 3;

fn frequency(depth: u32) -> u64 {
    TRIPS.pow(depth.min(MAX_DEPTH))
}

pub(super) fn choose(arena: &Arena, web: &Web, permitted: &[bool], policy: HalfPolicy) -> Vec<bool> {
    let mut network = Network::new(web.nodes.len());
    let vertex = |node: NodeId| if permitted[node] { Network::vertex(node) } else { Network::SINK };
    for (node, data) in web.nodes.iter().enumerate().filter(|&(node, _)| permitted[node]) {
        network.connect(Network::SOURCE, vertex(node), saving(arena, data, policy));
    }
    for uses in web.uses_by_value() {
        let value = uses[0].value;
        let Some(shape) =
            wide_shape(arena, value).filter(|_| !arena.is_constant(value) && !arena.is_undef(value))
        else {
            continue;
        };
        let depth = uses.iter().map(|used| used.depth).max().unwrap_or(0).min(web.depth(value));
        let (cost, definition) =
            (CONVERSION * shape.lanes() as u64 * frequency(depth), vertex(web.owner(value)));
        let mut users: Vec<Vertex> =
            uses.iter().map(|used| vertex(used.node)).filter(|&user| user != definition).collect();
        users.sort_unstable();
        users.dedup();
        if let [only] = users[..] {
            network.connect(definition, only, cost);
            network.connect(only, definition, cost);
        } else if !users.is_empty() {
            let (widened, narrowed) = (network.add_vertex(), network.add_vertex());
            network.connect(definition, widened, cost);
            network.connect(narrowed, definition, cost);
            for user in users {
                network.connect(widened, user, UNLIMITED);
                network.connect(user, narrowed, UNLIMITED);
            }
        }
    }
    let sides = network.source_side();
    (0..web.nodes.len()).map(|node| sides[vertex(node)]).collect()
}

fn saving(arena: &Arena, node: &Node, policy: HalfPolicy) -> u64 {
    let work = || u64::from(lanes(arena, node.members[0])) * frequency(node.depth);
    let is_comparison = || arena.op(arena.lane_type(arena.ty(node.members[0]))) == Op::TypeBool;
    let is_marked = || node.members.iter().any(|&id| is_relaxed(arena, id));
    match (node.role, policy) {
        (Role::Inst(Kind::Boundary), _) => CONVERSION * work(),
        (Role::Inst(Kind::Arithmetic(1..)), HalfPolicy::All) => UNLIMITED,
        (Role::Memory | Role::Signature, HalfPolicy::All) if is_marked() => UNLIMITED,
        (Role::Inst(Kind::Exact), HalfPolicy::All) if is_comparison() && is_marked() => UNLIMITED,
        (Role::Inst(Kind::Arithmetic(cost @ 1..)), HalfPolicy::Profitable) => {
            SAVING * u64::from(cost) * work()
        }
        // Where it makes no difference, narrow values take less room.
        _ => 1,
    }
}
