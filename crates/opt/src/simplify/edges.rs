//! Tracks which edges of the control-flow graph are still executable, as the sweep folds branches.

use spirel_ir::{Block, Cfg, Function};

/// Where control can go from a block that the sweep has passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Unreached,
    Only(Block),
    AnyTarget,
}

pub(super) struct Edges(Vec<Flow>);

impl Edges {
    pub fn new(function: &Function) -> Edges {
        Edges(vec![Flow::Unreached; function.blocks.len()])
    }

    pub fn set(&mut self, block: Block, flow: Flow) {
        self.0[block.index()] = flow;
    }

    /// Whether control may pass along an edge. An edge from a block that is yet to be swept is assumed to be taken.
    #[inline]
    pub fn is_taken(&self, cfg: &Cfg, from: Block, to: Block) -> bool {
        match self.0[from.index()] {
            _ if from >= to => cfg.is_reachable(from),
            Flow::Unreached => false,
            Flow::Only(target) => target == to,
            Flow::AnyTarget => true,
        }
    }

    #[inline]
    pub fn is_reached(&self, cfg: &Cfg, block: Block) -> bool {
        // In an irreducible graph, a later block may be the only way in.
        let enters = |&from: &Block| self.is_taken(cfg, from, block) && !cfg.dominates(block, from);
        block == Block::ENTRY || cfg.predecessors(block).iter().any(enters)
    }
}
