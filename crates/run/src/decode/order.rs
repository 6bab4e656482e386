//! The order of a function's blocks in which invocations reconverge.
//!
//! It is a reverse post-order of the graph with some edges added, and searched first, to hold their targets
//! back. They lead from a header to its merge block and continue target, or, where a function does not
//! declare these, to the exits of its loop. No order suits a loop with several entries, or loops that share a latch, so
//! a kernel also [gathers](crate::code::Action::Gather) its invocations where it needs them all.

use spirel_core::graph::{Adjacency, Block, Dominators};

/// `merges` has the merge block, and then any continue target, of each block.
pub(super) fn reconverging(successors: &Adjacency, merges: &Adjacency) -> Vec<Block> {
    let blocks = Block::first(successors.len());
    let is_structured = blocks.clone().any(|block| !merges.of(block).is_empty());
    let exits = if is_structured || successors.len() < 3 { None } else { Some(exits(successors)) };
    let held_back = exits.as_ref().unwrap_or(merges);
    let mut graph = Adjacency::default();
    for block in blocks {
        graph.push(held_back.of(block).iter().chain(successors.of(block).iter().rev()).copied());
    }
    let mut order = Vec::new();
    graph.reverse_postorder(Block::ENTRY, &mut order);
    order
}

/// For each header of a natural loop, the blocks outside it to which it branches.
fn exits(successors: &Adjacency) -> Adjacency {
    let (mut order, mut predecessors, mut dominators) =
        (Vec::new(), Adjacency::default(), Dominators::default());
    successors.reverse_postorder(Block::ENTRY, &mut order);
    predecessors.fill_reversed(successors);
    dominators.compute(&order, &predecessors);

    let mut exits = Adjacency::default();
    let mut last_header = vec![None; successors.len()];
    for header in Block::first(successors.len()) {
        let mut body = Vec::new();
        let mut pending = predecessors.of(header).to_vec();
        while let Some(block) = pending.pop() {
            let is_inside = dominators.is_reachable(block) && dominators.dominates(header, block);
            if is_inside && last_header[block.index()].replace(header) != Some(header) {
                body.push(block);
                pending.extend(predecessors.of(block));
            }
        }
        let targets = body.iter().flat_map(|&block| successors.of(block));
        exits.push(targets.copied().filter(|target| last_header[target.index()] != Some(header)));
    }
    exits
}
