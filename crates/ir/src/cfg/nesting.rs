//! The construct tree, derived from the merge instructions.

use spirel_core::grammar::Op;

use super::Cfg;
use crate::{Arena, Block, Function};

/// What kind of construct a header opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// A two-way selection, which nested constructs cannot break from.
    If,
    /// A switch.
    Switch,
    /// A loop.
    Loop,
}

/// The headers around one block. Its own construct, if it is a header, does not count.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    pub parent: Option<Block>,
    innermost_loop: Option<Block>,
    innermost_breakable: Option<Block>,
    pub in_continue: bool,
    pub in_parents_continue: bool,
    /// The header that names this block as its merge block.
    pub merge_of: Option<Block>,
    /// The header that names this block as its continue target.
    pub continue_of: Option<Block>,
}

impl Function {
    /// The kind of construct that `block` opens, if it has a merge instruction.
    #[inline]
    pub fn construct(&self, arena: &Arena, block: Block) -> Option<Construct> {
        match (arena.op(self[block].merge), arena.op(self[block].exit)) {
            (Op::LoopMerge, _) => Some(Construct::Loop),
            (Op::SelectionMerge, Op::Switch) => Some(Construct::Switch),
            (Op::SelectionMerge, _) => Some(Construct::If),
            _ => None,
        }
    }
}

impl Cfg {
    /// Scans the blocks of `self.order`, keeping a stack of the constructs that are open.
    pub(super) fn find_nesting(&mut self, arena: &Arena, function: &Function) {
        self.nesting.clear();
        self.nesting.resize(function.blocks.len(), Nesting::default());
        // Each entry is a merge block, and the nesting of the blocks directly inside its construct.
        let mut open: Vec<(Block, Nesting)> = Vec::new();
        for &block in &self.order {
            let own = self.nesting[block.index()];
            open.pop_if(|top| top.0 == block);
            if let (Some(_), Some(top)) = (own.continue_of, open.last_mut()) {
                (top.1.in_continue, top.1.in_parents_continue) = (true, true);
            }
            let mut around = open.last().map_or_else(Nesting::default, |top| top.1);
            self.nesting[block.index()] =
                Nesting { merge_of: own.merge_of, continue_of: own.continue_of, ..around };

            let Some(merge) = function.merge_target(arena, block) else { continue };
            self.nesting[merge.index()].merge_of = Some(block);
            (around.parent, around.in_parents_continue) = (Some(block), false);
            if function.construct(arena, block) != Some(Construct::If) {
                around.innermost_breakable = Some(block);
            }
            if let Some(target) = function.continue_target(arena, block) {
                self.nesting[target.index()].continue_of = Some(block);
                around.innermost_loop = Some(block);
                around.in_parents_continue = target == block;
                around.in_continue |= target == block;
            }
            if self.structured {
                open.push((merge, around));
            }
        }
    }

    /// The header of the innermost construct around `block`.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].parent
    }

    /// The header of the innermost loop around `block`.
    #[inline]
    pub fn innermost_loop(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].innermost_loop
    }

    /// The header of the innermost loop or switch around `block`.
    #[inline]
    pub fn innermost_breakable(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].innermost_breakable
    }

    /// Whether a continue construct lies around `block`, at any depth.
    #[inline]
    pub fn in_continue(&self, block: Block) -> bool {
        self.nesting[block.index()].in_continue
    }

    /// The header whose merge block `block` is.
    #[inline]
    pub fn merge_of(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].merge_of
    }

    /// The header whose continue target `block` is.
    #[inline]
    pub fn continue_of(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].continue_of
    }
}
