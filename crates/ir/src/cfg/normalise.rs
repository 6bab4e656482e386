//! Puts a function back into the form that the analyses need, after its edges have changed.

use spirel_core::grammar::Op;

use super::Cfg;
use crate::{Arena, Block, BlockData, Function, Id, Operand, Operands};

const DROPPED: u32 = u32::MAX;
const STUB: u32 = 0;
const REACHED: u32 = 1;

impl Cfg {
    /// Drops unreachable blocks, numbers the rest in structured order, makes each phi agree with its
    /// block's predecessors, and analyses the result. A new edge brings undefined values.
    pub fn normalise(&mut self, arena: &mut Arena, function: &mut Function) {
        self.find_structured_order(arena, function);
        if self.mark_survivors(arena, function) {
            self.make_stubs(arena, function);
        }
        self.renumber(arena, function);
        self.analyse(arena, function);
        self.mend_phis(arena, function);
    }

    fn find_structured_order(&mut self, arena: &Arena, function: &Function) {
        self.successors.clear();
        for block in &function.blocks {
            let merge = if self.structured { block.merge } else { Id::NONE };
            // What is searched first comes last. A default that is searched first follows the cases.
            let default = arena.targets(block.exit).next().filter(|_| arena.op(block.exit) == Op::Switch);
            self.successors.push(arena.targets(merge).chain(default).chain(arena.targets(block.exit).rev()));
        }
        self.successors.reverse_postorder(Block::ENTRY, &mut self.order);
    }

    /// Marks each block as reached, a stub or dropped. Says whether there is a stub.
    fn mark_survivors(&mut self, arena: &Arena, function: &mut Function) -> bool {
        let marks = &mut self.marks;
        marks.clear();
        marks.resize(function.blocks.len(), DROPPED);
        marks[0] = REACHED;
        let mut has_stub = false;
        for &block in &self.order {
            has_stub |= marks[block.index()] == STUB;
            if marks[block.index()] == REACHED {
                arena.targets(function[block].exit).for_each(|target| marks[target.index()] = REACHED);
                for target in arena.targets(function[block].merge) {
                    if self.structured && marks[target.index()] == DROPPED {
                        marks[target.index()] = STUB;
                    }
                }
            }
        }
        if !self.structured {
            for block in &mut function.blocks {
                if arena.targets(block.merge).any(|target| marks[target.index()] == DROPPED) {
                    block.merge = Id::NONE;
                }
            }
        }
        has_stub
    }

    fn make_stubs(&mut self, arena: &mut Arena, function: &mut Function) {
        self.find_nesting(arena, function);
        for &block in self.order.iter().filter(|block| self.marks[block.index()] == STUB) {
            let nesting = self.nesting[block.index()];
            // Every path through a continue construct must lead to the back edge, reachable or not.
            let onward = nesting.parent.filter(|_| nesting.in_continue).and_then(|parent| {
                if nesting.in_parents_continue { Some(parent) } else { function.merge_target(arena, parent) }
            });
            let exit = match nesting.continue_of.or(onward) {
                Some(target) => arena.create(Op::Branch, Id::NONE, &[target.into()]),
                None => arena.create(Op::Unreachable, Id::NONE, &[]),
            };
            function[block] = BlockData { label: function[block].label, exit, ..BlockData::default() };
        }
    }

    fn renumber(&mut self, arena: &mut Arena, function: &mut Function) {
        let marks = &mut self.marks;
        self.order.retain(|block| marks[block.index()] != DROPPED);
        if self.order.iter().copied().eq(function.block_ids()) {
            return;
        }
        for (block, number) in self.order.iter().zip(0..) {
            marks[block.index()] = number;
        }
        function.blocks = self.order.iter().map(|&block| std::mem::take(&mut function[block])).collect();
        for block in &function.blocks {
            for &id in block.phis.iter().chain([&block.merge, &block.exit]) {
                arena.map_targets(id, |old| Block(marks.get(old.index()).copied().unwrap_or(DROPPED)));
            }
        }
    }

    /// Afterwards each phi lists exactly its block's predecessors, in their order.
    fn mend_phis(&self, arena: &mut Arena, function: &Function) {
        let mut operands = Operands::new();
        for block in function.block_ids() {
            let predecessors = self.predecessors(block);
            let all_reachable = || predecessors.iter().all(|&from| self.is_reachable(from));
            for &phi in &function[block].phis {
                if arena.targets(phi).eq(predecessors.iter().copied()) && all_reachable() {
                    continue;
                }
                operands.clear();
                operands.extend(predecessors.iter().flat_map(|&from| [Id::NONE.into(), from.into()]));
                for (value, from) in arena.incoming(phi) {
                    if let Some(at) =
                        predecessors.binary_search(&from).ok().filter(|_| self.is_reachable(from))
                    {
                        operands[2 * at] = value.into();
                    }
                }
                for missing in operands.iter_mut().filter(|operand| **operand == Operand::Id(Id::NONE)) {
                    *missing = arena.undef(arena.ty(phi)).into();
                }
                arena.rewrite(phi, Op::Phi, &operands);
            }
        }
    }
}
