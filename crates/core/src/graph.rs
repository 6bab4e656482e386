//! Graphs over the blocks of one function: adjacency, depth-first order and dominators.
//!
//! Nothing here recurses, since the input controls the depth. Each structure is refilled in place, so
//! that one set of buffers serves every function of a module.

use std::fmt;

/// A block, by its position in its function. The first block is the entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

impl Block {
    /// Where execution starts.
    pub const ENTRY: Block = Block(0);

    /// Its position, for indexing.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The first `count` blocks.
    #[inline]
    pub fn first(count: usize) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone {
        (0..count as u32).map(Block)
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block{}", self.0)
    }
}

/// A list of blocks for each block, in one allocation.
#[derive(Clone, Debug)]
pub struct Adjacency {
    /// Where each list starts, and then where the last ends.
    bounds: Vec<u32>,
    targets: Vec<Block>,
}

impl Default for Adjacency {
    fn default() -> Self {
        Adjacency { bounds: vec![0], targets: Vec::new() }
    }
}

impl Adjacency {
    /// Forgets every list.
    pub fn clear(&mut self) {
        self.bounds.truncate(1);
        self.targets.clear();
    }

    /// Forgets every list, and makes room for those of `count` blocks.
    #[inline]
    pub fn clear_for(&mut self, count: usize) {
        self.clear();
        self.bounds.reserve(count);
        self.targets.reserve(2 * count);
    }

    /// Adds the list of the next block.
    #[inline]
    pub fn push(&mut self, targets: impl IntoIterator<Item = Block>) {
        for target in targets {
            self.targets.push(target);
        }
        self.end_list();
    }

    /// Adds one entry to the list of the next block.
    #[inline]
    pub fn push_target(&mut self, target: Block) {
        self.targets.push(target);
    }

    /// Ends the list that [`Adjacency::push_target`] added to.
    #[inline]
    pub fn end_list(&mut self) {
        self.bounds.push(self.targets.len() as u32);
    }

    /// How many blocks it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Whether it has no blocks.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The list of `block`.
    #[inline]
    pub fn of(&self, block: Block) -> &[Block] {
        let (end, start) = (self.bounds[block.index() + 1], self.bounds[block.index()]);
        &self.targets[start as usize..end as usize]
    }

    /// Becomes the graph of `count` blocks with these edges. Each list keeps the order of `edges`.
    pub fn fill(&mut self, count: usize, edges: impl Iterator<Item = (Block, Block)> + Clone) {
        self.clear();
        self.bounds.resize(count + 1, 0);
        let ends = &mut self.bounds[1..];
        edges.clone().for_each(|(from, _)| ends[from.index()] += 1);
        let mut total = 0;
        for end in &mut *ends {
            total += std::mem::replace(end, total);
        }
        self.targets.resize(total as usize, Block::ENTRY);
        edges.for_each(|(from, to)| {
            let end = &mut ends[from.index()];
            self.targets[*end as usize] = to;
            *end += 1;
        });
    }

    /// Becomes `other` with every edge turned round. Each list is ascending.
    pub fn fill_reversed(&mut self, other: &Adjacency) {
        self.clear();
        self.bounds.resize(other.bounds.len(), 0);
        let ends = &mut self.bounds[1..];
        other.targets.iter().for_each(|to| ends[to.index()] += 1);
        let mut total = 0;
        for end in &mut *ends {
            total += std::mem::replace(end, total);
        }
        self.targets.resize(total as usize, Block::ENTRY);
        let sources = &mut self.targets[..];
        for (from, targets) in other.lists() {
            for to in targets {
                let end = &mut ends[to.index()];
                sources[*end as usize] = from;
                *end += 1;
            }
        }
    }

    /// Each block with its list.
    #[inline]
    pub fn lists(&self) -> impl DoubleEndedIterator<Item = (Block, &[Block])> {
        let ranges = self.bounds.windows(2).enumerate();
        ranges.map(|(block, ends)| (Block(block as u32), &self.targets[ends[0] as usize..ends[1] as usize]))
    }

    /// The blocks that `root` reaches, in reverse post-order. Earlier entries of a list are searched
    /// first, and so come later.
    pub fn reverse_postorder(&self, root: Block, order: &mut Vec<Block>) {
        order.clear();
        order.reserve(self.len());
        let mut seen = vec![false; self.len()];
        seen[root.index()] = true;
        let mut stack = Vec::with_capacity(self.len().min(64));
        stack.push((root, self.of(root).iter()));
        while let Some((block, targets)) = stack.last_mut() {
            match targets.find(|target| !seen[target.index()]) {
                Some(&target) => {
                    seen[target.index()] = true;
                    stack.push((target, self.of(target).iter()));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
    }
}

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: Block,
    /// Position in the reverse post-order.
    rank: u32,
    /// Position in a pre-order of the tree.
    enter: u32,
    /// The positions that its subtree takes, its own included. An unreachable block has none.
    size: u32,
}

/// A dominator tree that answers queries in constant time.
///
/// It is built by the iterative algorithm of Cooper, Harvey and Kennedy, which converges in one round on the
/// reducible graphs that shaders have.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: Vec<TreeNode>,
}

impl Dominators {
    /// Recomputes the tree. `order` is a reverse post-order of the reachable blocks, the root first.
    pub fn compute(&mut self, order: &[Block], predecessors: &Adjacency) {
        self.nodes.clear();
        self.nodes.resize(
            predecessors.len(),
            TreeNode { parent: Block::ENTRY, rank: UNREACHED, enter: 0, size: 0 },
        );
        let Some((&root, rest)) = order.split_first() else { return };
        self.nodes[root.index()] = TreeNode { parent: root, rank: 0, enter: 0, size: 0 };
        let mut late_edges = Vec::new();
        self.refine(rest, predecessors, |from, to| late_edges.push((from, to)));
        self.number(root, rest);
        // Back edges that lead to a dominator cannot change the tree.
        if late_edges.iter().any(|&(from, to)| self.is_reachable(from) && !self.dominates(to, from)) {
            while self.refine(rest, predecessors, |_, _| ()) {}
            self.number(root, rest);
        }
    }

    /// One round of the algorithm. `skip` is told of each edge from a block that no round has reached yet.
    #[inline]
    fn refine(
        &mut self,
        blocks: &[Block],
        predecessors: &Adjacency,
        mut skip: impl FnMut(Block, Block),
    ) -> bool {
        let (nodes, mut changed) = (&mut self.nodes[..], false);
        for (&block, rank) in blocks.iter().zip(1..) {
            let mut parent = None;
            // Predecessors are intersected latest first, so that the many exits of one construct climb the tree only
            // once in all.
            for &from in predecessors.of(block).iter().rev() {
                match nodes[from.index()].rank {
                    UNREACHED => skip(from, block),
                    _ => parent = Some(parent.map_or(from, |parent| common(nodes, parent, from))),
                }
            }
            let (parent, node) = (parent.expect("a predecessor comes earlier"), &mut nodes[block.index()]);
            changed |= node.parent != parent;
            *node = TreeNode { parent, rank, enter: 0, size: 1 };
        }
        changed
    }

    /// Every block but the root must have the size 1.
    fn number(&mut self, root: Block, rest: &[Block]) {
        let nodes = &mut self.nodes[..];
        nodes[root.index()].size = 1;
        // A child's offset within its parent's subtree is the size that the parent has gathered so far.
        for block in rest.iter().rev() {
            let TreeNode { parent, size, .. } = nodes[block.index()];
            let gathered = nodes[parent.index()].size;
            nodes[parent.index()].size = gathered + size;
            nodes[block.index()].enter = gathered;
        }
        for block in rest {
            let parent = nodes[block.index()].parent;
            nodes[block.index()].enter += nodes[parent.index()].enter;
        }
    }

    /// Follows an edit that removed blocks, and changed dominance among the others in no way. `new_number` keeps their
    /// order, and `heir` gives the block that took the place of a removed dominator.
    pub fn contract(&mut self, new_number: impl Fn(Block) -> Option<Block>, heir: impl Fn(Block) -> Block) {
        let mut old = Block::first(self.nodes.len());
        self.nodes.retain_mut(|node| {
            node.parent = new_number(heir(node.parent)).unwrap_or(Block::ENTRY);
            old.next().and_then(&new_number).is_some()
        });
    }

    /// The nearest common dominator of two reachable blocks.
    pub fn common(&self, a: Block, b: Block) -> Block {
        common(&self.nodes, a, b)
    }

    /// Whether the root reaches `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].size != 0
    }

    /// The immediate dominator, which the root and unreachable blocks lack.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        let node = &self.nodes[block.index()];
        (node.size != 0 && node.parent != block).then_some(node.parent)
    }

    /// Whether both are reachable, and every path to `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a.index()], &self.nodes[b.index()]);
        b.size != 0 && b.enter.wrapping_sub(a.enter) < a.size
    }

    /// The reachable blocks in a pre-order of the tree, whose root must be the entry.
    pub fn preorder(&self, order: &mut Vec<Block>) {
        order.clear();
        // Removed blocks leave gaps.
        const GAP: Block = Block(UNREACHED);
        order.resize(self.nodes.first().map_or(0, |root| root.size as usize), GAP);
        for block in Block::first(self.nodes.len()).filter(|&block| self.is_reachable(block)) {
            order[self.nodes[block.index()].enter as usize] = block;
        }
        order.retain(|&block| block != GAP);
    }
}

#[inline]
fn common(nodes: &[TreeNode], mut a: Block, mut b: Block) -> Block {
    while a != b {
        let (at_a, at_b) = (&nodes[a.index()], &nodes[b.index()]);
        if at_a.rank > at_b.rank { a = at_a.parent } else { b = at_b.parent }
    }
    a
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches_avoiding(graph: &Adjacency, avoided: Option<Block>, goal: Block) -> bool {
        let mut cut = Adjacency::default();
        for block in Block::first(graph.len()) {
            cut.push(graph.of(block).iter().copied().filter(|_| Some(block) != avoided));
        }
        let mut order = Vec::new();
        cut.reverse_postorder(Block::ENTRY, &mut order);
        order.contains(&goal) && Some(goal) != avoided
    }

    #[test]
    fn dominance_matches_its_definition_on_random_graphs() {
        let mut state = 1u64;
        let mut below = |limit: u32| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as u32 % limit
        };
        let (mut graph, mut predecessors) = (Adjacency::default(), Adjacency::default());
        let (mut order, mut tree) = (Vec::new(), Dominators::default());
        for _ in 0..1000 {
            let count = 1 + below(10);
            graph.clear();
            for _ in 0..count {
                graph.push((0..below(4)).map(|_| Block(below(count))));
            }
            predecessors.fill_reversed(&graph);
            graph.reverse_postorder(Block::ENTRY, &mut order);
            tree.compute(&order, &predecessors);
            for a in Block::first(graph.len()) {
                for b in Block::first(graph.len()) {
                    let expected = reaches_avoiding(&graph, None, b) && !reaches_avoiding(&graph, Some(a), b);
                    assert_eq!(tree.dominates(a, b), expected, "{a:?} over {b:?} in {graph:?}");
                }
            }
        }
    }
}
