//! The blocks of one function, and their control-flow graph.

use spirel_core::graph::{Adjacency, Block, Dominators};

use crate::prelude::*;

pub const CODE: &str = "control-flow";

/// A graph with its dominators. The buffers serve every function.
#[derive(Default)]
pub struct Graph {
    pub successors: Adjacency,
    pub predecessors: Adjacency,
    /// The reachable blocks, in reverse post-order.
    pub order: Vec<Block>,
    pub dominators: Dominators,
}

impl Graph {
    /// Computes the predecessors, the block order and the dominator tree from the successors.
    pub fn analyze(&mut self) {
        self.predecessors.fill_reversed(&self.successors);
        self.successors.reverse_postorder(Block::ENTRY, &mut self.order);
        self.dominators.compute(&self.order, &self.predecessors);
    }
}

/// The blocks of one function.
#[derive(Clone, Copy)]
pub struct Body<'m> {
    pub function: Node<'m>,
    /// The number of its first block among the module's.
    pub first: u32,
    blocks: &'m [(u32, u32)],
}

impl<'m> Body<'m> {
    pub fn of(function: Node<'m>) -> Self {
        let range = function.module.functions[function.function as usize].blocks.clone();
        Body { function, first: range.start as u32, blocks: &function.module.blocks[range] }
    }

    pub fn blocks(self) -> impl ExactSizeIterator<Item = Block> + use<> {
        Block::first(self.blocks.len())
    }

    pub fn is_empty(self) -> bool {
        self.blocks.is_empty()
    }

    #[inline]
    pub fn label(self, block: Block) -> Node<'m> {
        self.function.module.at(self.blocks[block.index()].0)
    }

    #[inline]
    pub fn terminator(self, block: Block) -> Node<'m> {
        self.function.module.at(self.blocks[block.index()].1)
    }

    /// The merge instruction of a header.
    #[inline]
    pub fn merge(self, block: Block) -> Option<Node<'m>> {
        Some(self.terminator(block).previous())
            .filter(|inst| matches!(inst.op, op!(SelectionMerge | LoopMerge)))
    }

    /// The block that an operand of `inst` names.
    #[inline]
    pub fn target(self, inst: Node<'m>, at: usize) -> Result<Block> {
        let label = inst.arg(at);
        if label.op == Op::Label && label.function == inst.function {
            return Ok(Block(label.block - self.first));
        }
        Err(fault!("%{} is not a block of this function", inst.word(at)).at(inst.location()))
    }
}

/// The operands of a terminator that name blocks.
#[inline]
pub fn target_operands(inst: Node<'_>) -> impl Iterator<Item = usize> + use<> {
    let (first, count, step) = match inst.op {
        Op::Branch => (0, 1, 1),
        Op::BranchConditional => (1, 2, 1),
        Op::Switch => {
            let step = 1 + inst.arg(0).ty().shape().width.div_ceil(32).max(1) as usize;
            (1, inst.args.len().saturating_sub(1).div_ceil(step), step)
        }
        _ => (0, 0, 1),
    };
    (0..count).map(move |target| first + target * step)
}
