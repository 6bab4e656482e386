//! Orders the roots of a pattern that has several.
//!
//! The matcher enters at one root and goes down from there. It reaches each other root by climbing from a
//! value that they share, and each step up is a loop over users. The fewest steps are those of a spanning
//! arborescence of least cost, which Edmonds' algorithm finds.

use spirel_core::{Diagnostic, Location, Result};

use crate::Rule;
use crate::rule::NodeId;

const MAX_ROOTS: usize = 8;

/// How to reach every root.
pub(super) struct Route {
    pub start: NodeId,
    /// A value that has been reached, and the root to climb to from there.
    pub climbs: Vec<(NodeId, NodeId)>,
}

/// The cost of the edge from each vertex to each other, if there is one.
type Costs = Vec<Vec<Option<u32>>>;

pub(super) fn verify(rule: &Rule) -> Result<()> {
    if rule.roots.len() > MAX_ROOTS {
        return Err(rule.diagnostic("rule-too-large", format!("a pattern has at most {MAX_ROOTS} roots")));
    }
    let (tops, links) = links(rule);
    match cheapest(&costs(&links)) {
        Some(_) => Ok(()),
        None => Err(Diagnostic::new(
            "disconnected",
            "the roots of a pattern must be joined by values that they share",
        )
        .at(Location::Text(rule.nodes[tops[tops.len() - 1]].span.clone()))),
    }
}

pub(super) fn route(rule: &Rule) -> Route {
    let (tops, links) = links(rule);
    let (start, parents) = cheapest(&costs(&links)).expect("parsing refuses a disconnected pattern");
    let (mut reached, mut climbs) = (vec![start], Vec::new());
    for next in 0..tops.len() {
        let from = reached[next];
        for to in (0..tops.len()).filter(|&to| to != start && parents[to] == from) {
            reached.push(to);
            climbs.extend(links[from][to].map(|(_, shared)| (shared, tops[to])));
        }
    }
    Route { start: tops[start], climbs }
}

/// For each two roots, the steps up to the second from the nearest value that they share, and that value.
type Links = Vec<Vec<Option<(u32, NodeId)>>>;

/// The roots that lie under no other, and the links between them.
fn links(rule: &Rule) -> (Vec<NodeId>, Links) {
    let is_top =
        |&root: &NodeId| rule.nodes[..rule.matched].iter().all(|node| !node.operands.contains(&root));
    let tops: Vec<NodeId> = rule.roots.iter().copied().filter(is_top).collect();
    let depths: Vec<_> = tops.iter().map(|&top| rule.depths(top)).collect();
    let link = |from: &[Option<u32>], to: &[Option<u32>]| {
        let shared = (0..rule.matched).filter(|&node| rule.is_matched_value(node) && from[node].is_some());
        shared.filter_map(|node| Some((to[node]?, node))).min()
    };
    (tops, depths.iter().map(|from| depths.iter().map(|to| link(from, to)).collect()).collect())
}

fn costs(links: &Links) -> Costs {
    links.iter().map(|row| row.iter().map(|link| link.map(|(cost, _)| cost)).collect()).collect()
}

/// The best start, which is the first of equals, and the parent of each other vertex.
fn cheapest(costs: &Costs) -> Option<(usize, Vec<usize>)> {
    let trees = (0..costs.len()).filter_map(|start| Some((start, arborescence(costs, start)?)));
    trees.min_by_key(|(start, parents)| total(costs, *start, parents))
}

fn total(costs: &Costs, start: usize, parents: &[usize]) -> Option<u32> {
    (0..costs.len()).filter(|&to| to != start).map(|to| costs[parents[to]][to]).sum()
}

/// The parent of each vertex in the cheapest tree from `start`, which is its own parent.
fn arborescence(costs: &Costs, start: usize) -> Option<Vec<usize>> {
    let count = costs.len();
    let best = |to: usize| match to == start {
        true => Some((0, start)),
        false => {
            (0..count).filter(|&from| from != to).filter_map(|from| Some((costs[from][to]?, from))).min()
        }
    };
    let (least, mut parents): (Vec<u32>, Vec<usize>) = (0..count).map(best).collect::<Option<_>>()?;
    let ancestors = |vertex: usize| std::iter::successors(Some(vertex), |&vertex| Some(parents[vertex]));
    let Some(on_cycle) =
        (0..count).filter_map(|vertex| ancestors(vertex).nth(count)).find(|&vertex| vertex != start)
    else {
        return Some(parents);
    };

    // The cycle becomes vertex 0. An edge into it costs only what it adds to the edge that it displaces.
    let cycle: Vec<usize> = ancestors(on_cycle).take(count).collect();
    let others: Vec<usize> = (0..count).filter(|vertex| !cycle.contains(vertex)).collect();
    let group = |vertex| others.iter().position(|&other| other == vertex).map_or(0, |at| at + 1);
    let mut edges = vec![vec![None; others.len() + 1]; others.len() + 1];
    for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
        if let Some(cost) = costs[from][to].filter(|_| group(from) != group(to)) {
            let (edge, slot) = ((cost - least[to], from, to), &mut edges[group(from)][group(to)]);
            *slot = Some(slot.map_or(edge, |known: (u32, usize, usize)| known.min(edge)));
        }
    }
    let contracted =
        edges.iter().map(|row| row.iter().map(|edge| edge.map(|edge| edge.0)).collect()).collect();
    for (to, from) in arborescence(&contracted, group(start))?.into_iter().enumerate() {
        if let Some((_, from, to)) = edges[from][to] {
            parents[to] = from;
        }
    }
    Some(parents)
}

#[cfg(test)]
mod tests {
    use rand_xoshiro::Xoshiro256PlusPlus;
    use rand_xoshiro::rand_core::{RngCore, SeedableRng};

    use super::*;

    fn is_tree(start: usize, parents: &[usize]) -> bool {
        let ancestor = |vertex| (0..parents.len()).fold(vertex, |vertex: usize, _| parents[vertex]);
        parents[start] == start && (0..parents.len()).all(|vertex| ancestor(vertex) == start)
    }

    fn brute_force(costs: &Costs) -> Option<u32> {
        let count = costs.len();
        let choices = (0..count.pow(count as u32))
            .map(|code| (0..count as u32).map(|digit| code / count.pow(digit) % count).collect::<Vec<_>>());
        let totals =
            |parents: Vec<usize>| total(costs, (0..count).find(|&start| is_tree(start, &parents))?, &parents);
        choices.filter_map(totals).min()
    }

    #[test]
    fn the_order_is_as_cheap_as_the_best_of_all() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut connected = 0;
        for round in 0..500 {
            let count = 1 + round % 5;
            let mut edge = |_| Some(random.next_u32() % 9).filter(|&cost| cost < 6);
            let costs: Costs = (0..count).map(|_| (0..count).map(&mut edge).collect()).collect();
            let found = cheapest(&costs);
            assert!(found.iter().all(|(start, parents)| is_tree(*start, parents)), "{costs:?}");
            connected += usize::from(found.is_some());
            assert_eq!(
                found.and_then(|(start, parents)| total(&costs, start, &parents)),
                brute_force(&costs),
                "{costs:?}"
            );
        }
        assert!(connected > 400);
    }
}
