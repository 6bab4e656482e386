//! Decides where each block goes in the tree of constructs.

use spirel_core::graph::{Adjacency, Dominators};
use spirel_ir::{Arena, Block, Function};

use super::loops::Forest;

/// What is known of one block. A header also stands for its whole loop.
#[derive(Clone, Default)]
pub struct Placement {
    /// Its position in reverse post-order.
    pub rank: u32,
    /// The header of the innermost loop around it, other than its own.
    pub parent: Option<Block>,
    pub is_header: bool,
    /// How many blocks branch forwards to it.
    pub sources: u32,
    /// Whether it goes inside the one branch that leads to it.
    pub is_nested: bool,
    /// The blocks that come after its branch, in order.
    pub followers: Vec<Block>,
    /// The blocks that come after its loop, in order.
    pub exits: Vec<Block>,
}

/// The placement of each block.
pub struct Schedule(pub Vec<Placement>);

impl Schedule {
    pub fn new(arena: &Arena, function: &Function, forest: Forest) -> Schedule {
        let (mut successors, mut predecessors) = (Adjacency::default(), Adjacency::default());
        for block in &function.blocks {
            let mut targets: Vec<Block> = arena.targets(block.terminator).collect();
            targets.sort_unstable_by(|a, b| b.cmp(a));
            targets.dedup();
            successors.push(targets);
        }
        predecessors.fill_reversed(&successors);
        let (mut order, mut dominators) = (Vec::new(), Dominators::default());
        successors.reverse_postorder(Block::ENTRY, &mut order);
        dominators.compute(&order, &predecessors);

        let placement = |(parent, is_header)| Placement { parent, is_header, ..Placement::default() };
        let mut all: Vec<Placement> =
            forest.parents.into_iter().zip(forest.is_header).map(placement).collect();
        for (&block, rank) in order.iter().zip(0..).skip(1) {
            let forward = predecessors.of(block).iter().filter(|&&from| !dominators.dominates(block, from));
            let own = &mut all[block.index()];
            (own.rank, own.sources) = (rank, forward.count() as u32);
            let (parent, sources) = (own.parent, own.sources);
            let mut owner = dominators.parent(block).unwrap_or(Block::ENTRY);
            let innermost =
                if all[owner.index()].is_header { Some(owner) } else { all[owner.index()].parent };
            if innermost != parent {
                while let Some(outer) = all[owner.index()].parent.filter(|&outer| Some(outer) != parent) {
                    owner = outer;
                }
                all[owner.index()].exits.push(block);
            } else if sources > 1 {
                all[owner.index()].followers.push(block);
            } else {
                all[block.index()].is_nested = true;
            }
        }
        Schedule(all)
    }
}

impl std::ops::Index<Block> for Schedule {
    type Output = Placement;

    fn index(&self, block: Block) -> &Placement {
        &self.0[block.index()]
    }
}
