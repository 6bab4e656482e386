//! Reorderings of blocks, functions and phi operands. They do not affect semantics, and normalising the CFG would undo
//! them, so they are applied only on output.

use spirel_core::Result;
use spirel_core::binary::DEFAULT_MAX_ID_BOUND;
use spirel_ir::{Block, Id, Module, Point};

use super::Program;

#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// The labels of blocks that go as far down as they can.
    pub late_blocks: Vec<Id>,
    /// Functions that go after all others.
    pub late_functions: Vec<Id>,
    /// Phis whose first pair of operands goes last.
    pub turned_phis: Vec<Id>,
}

impl Program {
    pub fn emit(&self) -> Result<Vec<u32>> {
        let mut module = self.module.clone();
        for &phi in self.layout.turned_phis.iter().filter(|&&phi| self.incoming(phi).count() > 1) {
            module.arena.operands_mut(phi).rotate_left(2);
        }
        for function in 0..module.functions.len() {
            self.order_blocks(&mut module, function);
        }
        let lateness = |id: Id| self.layout.late_functions.iter().rposition(|&late| late == id);
        module.functions.sort_by_key(|function| lateness(function.id));
        module.emit(DEFAULT_MAX_ID_BOUND)
    }

    fn order_blocks(&self, module: &mut Module, index: usize) {
        let (function, cfg) = (&mut module.functions[index], self.cfg(index));
        let mut order: Vec<Block> = function.block_ids().collect();
        let sites = self.layout.late_blocks.iter().filter_map(|&label| self.site(label));
        for (Point { block, .. }, _) in sites.filter(|(point, _)| point.function == index) {
            let Some(from) = order.iter().position(|&other| other == block) else { continue };
            // An unreachable block is dominated by its construct's header, which the graph does not show.
            let may_pass = |&&other: &&Block| cfg.is_reachable(other) && !cfg.dominates(block, other);
            let passed = order[from + 1..].iter().take_while(may_pass).count();
            order[from..=from + passed].rotate_left(1);
        }
        if order.is_sorted() {
            return;
        }
        let mut places = order.clone();
        order.iter().zip(0..).for_each(|(block, place)| places[block.index()] = Block(place));
        function.blocks = order.iter().map(|&block| std::mem::take(&mut function[block])).collect();
        function.insts().for_each(|id| module.arena.map_targets(id, |block| places[block.index()]));
    }
}
