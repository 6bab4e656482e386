//! Chooses the narrow nodes, as the source's side of a minimum cut. `weights` says what each choice is worth.
//!
//! A node that stays wide loses its saving, which is an edge from the source. A value is converted once, however
//! many users need that, so its users hang off one edge through a vertex of their own.

use spirel_ir::Arena;

use super::cut::{Network, UNLIMITED, Vertex};
use super::kinds::is_wide;
use super::web::{NodeId, Web};
use super::weights::Weights;

pub(super) fn choose(arena: &Arena, web: &Web, permitted: &[bool], weights: &Weights<'_>) -> Vec<bool> {
    let mut network = Network::new(web.nodes.len());
    let vertex = |node: NodeId| if permitted[node] { Network::vertex(node) } else { Network::SINK };
    for (node, data) in web.nodes.iter().enumerate().filter(|&(node, _)| permitted[node]) {
        network.connect(Network::SOURCE, vertex(node), weights.saving(data));
    }
    for uses in web.uses_by_value() {
        let value = uses[0].value;
        if !is_wide(arena, value) || arena.is_constant(value) || arena.is_undef(value) {
            continue;
        }
        let [widening, narrowing] = weights.conversions(uses, web.depth(value));
        let definition =
            if weights.has_either_width(value) { network.add_vertex() } else { vertex(web.owner(value)) };
        let mut users: Vec<Vertex> =
            uses.iter().map(|used| vertex(used.node)).filter(|&user| user != definition).collect();
        users.sort_unstable();
        users.dedup();
        if let [only] = users[..] {
            network.connect(definition, only, widening);
            network.connect(only, definition, narrowing);
        } else if !users.is_empty() {
            let (widened, narrowed) = (network.add_vertex(), network.add_vertex());
            network.connect(definition, widened, widening);
            network.connect(narrowed, definition, narrowing);
            for user in users {
                network.connect(widened, user, UNLIMITED);
                network.connect(user, narrowed, UNLIMITED);
            }
        }
    }
    let sides = network.source_side();
    (0..web.nodes.len()).map(|node| sides[vertex(node)]).collect()
}
