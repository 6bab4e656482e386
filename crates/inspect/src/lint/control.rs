//! Control dependence, by the method of Ferrante, Ottenstein and Warren.

use rustc_hash::FxHashMap;
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::Op;
use spirel_core::graph::{Adjacency, Block, Dominators};

/// Calls `visit` with the positions of a block and of one whose execution its branch decides. `blocks` holds the label
/// and the terminator of each block of a function.
pub(super) fn for_each_dependence(
    binary: &Binary<'_>,
    blocks: &[(u32, Inst<'_>)],
    mut visit: impl FnMut(usize, usize),
) {
    let positions: FxHashMap<u32, Block> =
        blocks.iter().map(|block| block.0).zip(Block::first(blocks.len())).collect();
    let (exit, mut successors) = (Block(blocks.len() as u32), Adjacency::default());
    for &(_, terminator) in blocks {
        let mut targets = Vec::new();
        binary.for_each_target(terminator, |label| targets.extend(positions.get(&label)));
        if targets.is_empty() && terminator.op() != Op::Unreachable {
            targets.push(exit);
        }
        successors.push(targets);
    }
    successors.push([]);

    let (mut predecessors, mut order, mut post_dominators) =
        (Adjacency::default(), Vec::new(), Dominators::default());
    predecessors.fill_reversed(&successors);
    predecessors.reverse_postorder(exit, &mut order);
    post_dominators.compute(&order, &successors);

    // The cases of a switch that fall through would each walk the same path.
    let mut last_branch = vec![exit; blocks.len() + 1];
    for branch in Block::first(blocks.len()) {
        let join = post_dominators.parent(branch);
        for &target in successors.of(branch).iter().filter(|&&target| post_dominators.is_reachable(target)) {
            let path = std::iter::successors(Some(target), |&block| post_dominators.parent(block));
            for block in path.take_while(|&block| Some(block) != join) {
                if std::mem::replace(&mut last_branch[block.index()], branch) == branch {
                    break;
                }
                visit(branch.index(), block.index());
            }
        }
    }
}
