//! Puts a function back into the form that the analyses need, after its edges have changed.

use spirel_core::grammar::Op;

use super::graph::Cfg;
use crate::{Arena, Block, BlockData, Construct, Function, Id, Operand, Operands};

const DROPPED: u32 = u32::MAX;
const STUB: u32 = 0;
const REACHED: u32 = 1;

impl Cfg {
    /// Drops unreachable blocks, numbers the rest in structured order, makes each phi agree with its
    /// block's predecessors, and analyses the result. A new edge brings undefined values.
    pub fn normalize(&mut self, arena: &mut Arena, function: &mut Function) {
        self.read(arena, function);
        self.find_structured_order();
        let has_stubs = self.mark_survivors();
        if has_stubs {
            self.make_stubs(arena, function);
        }
        self.order.retain(|block| self.marks[block.index()] != DROPPED);
        if has_stubs || !self.order.iter().copied().eq(function.block_ids()) {
            self.renumber(arena, function);
        }
        self.derive();
        self.fix_phis(arena, function);
    }

    fn find_structured_order(&mut self) {
        // The predecessors are about to be found again, so their buffer is free.
        let search = &mut self.predecessors;
        search.clear();
        for (block, header) in Block::first(self.headers.len()).zip(&self.headers) {
            // What is searched first comes last: the merge block, the continue target, a switch's default.
            let targets = self.successors.of(block);
            let default = &targets[..usize::from(header.construct == Some(Construct::Switch))];
            let declared = header.targets().filter(|_| self.structured);
            search.push(declared.chain(default.iter().chain(targets.iter().rev()).copied()));
        }
        search.reverse_postorder(Block::ENTRY, &mut self.order);
    }

    /// Marks each block as reached, a stub or dropped. Returns whether there is a stub.
    fn mark_survivors(&mut self) -> bool {
        let marks = &mut self.marks;
        marks.clear();
        marks.resize(self.headers.len(), DROPPED);
        marks[0] = REACHED;
        let mut has_stub = false;
        for &block in &self.order {
            has_stub |= marks[block.index()] == STUB;
            if marks[block.index()] == REACHED {
                self.successors.of(block).iter().for_each(|target| marks[target.index()] = REACHED);
                for target in self.headers[block.index()].targets() {
                    if self.structured && marks[target.index()] == DROPPED {
                        marks[target.index()] = STUB;
                    }
                }
            }
        }
        has_stub
    }

    fn make_stubs(&mut self, arena: &mut Arena, function: &mut Function) {
        self.find_nesting();
        for &block in self.order.iter().filter(|block| self.marks[block.index()] == STUB) {
            let nesting = self.nesting[block.index()];
            // Every path through a continue construct must lead to the back edge, reachable or not.
            let onward = nesting.parent.get().filter(|_| nesting.in_continue).and_then(|parent| {
                if nesting.in_parents_continue {
                    Some(parent)
                } else {
                    self.headers[parent.index()].merge.get()
                }
            });
            let terminator = match nesting.continue_of.get().or(onward) {
                Some(target) => arena.create(Op::Branch, Id::NONE, &[target.into()]),
                None => arena.create(Op::Unreachable, Id::NONE, &[]),
            };
            function[block] = BlockData { label: function[block].label, terminator, ..BlockData::default() };
        }
    }

    fn renumber(&mut self, arena: &mut Arena, function: &mut Function) {
        for (block, number) in self.order.iter().zip(0..) {
            self.marks[block.index()] = number;
        }
        function.blocks = self.order.iter().map(|&block| std::mem::take(&mut function[block])).collect();
        self.start_reading(function.blocks.len());
        for block in function.block_ids() {
            let data = &mut function[block];
            data.map_blocks(arena, |old| Block(self.marks.get(old.index()).copied().unwrap_or(DROPPED)));
            // Where a merge instruction is only a hint, it keeps no block alive.
            if data.merge.is_some() && arena.targets(data.merge).any(|target| target.0 == DROPPED) {
                data.merge = Id::NONE;
            }
            self.read_block(arena, function, block);
        }
    }

    /// Afterwards each phi lists exactly its block's predecessors, in their order.
    fn fix_phis(&self, arena: &mut Arena, function: &Function) {
        let mut operands = Operands::new();
        for block in function.block_ids().filter(|&block| !function[block].phis.is_empty()) {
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
