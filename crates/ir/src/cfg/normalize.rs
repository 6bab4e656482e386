//! Puts a function back into the form that the analyses need, after its edges have changed.

use spirel_core::grammar::Op;

use super::graph::Cfg;
use super::nesting::find_nesting;
use crate::{Arena, Block, BlockData, Construct, Function, Id, Operand, Operands};

pub(super) const DROPPED: u32 = u32::MAX;
pub(super) const STUB: u32 = 0;
pub(super) const REACHED: u32 = 1;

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
            for (block, number) in self.order.iter().zip(0..) {
                self.marks[block.index()] = number;
            }
            function.blocks = self.order.iter().map(|&block| std::mem::take(&mut function[block])).collect();
            self.read_renumbered(arena, function);
        }
        self.derive();
        self.fix_phis(arena, function);
    }

    fn find_structured_order(&mut self) {
        // The predecessors are about to be found again, so their buffer is free.
        let search = &mut self.predecessors;
        search.clear_for(2 * self.headers.len());
        for ((_, targets), header) in self.successors.lists().zip(&self.headers) {
            // What is searched first comes last: the merge block, the continue target, a switch's default.
            if self.structured {
                header.for_each_target(|target| search.push_target(target));
            }
            if header.construct == Some(Construct::Switch) {
                search.push_target(targets[0]);
            }
            search.push(targets.iter().rev().copied());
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
                self.headers[block.index()].for_each_target(|target| {
                    if self.structured && marks[target.index()] == DROPPED {
                        marks[target.index()] = STUB;
                    }
                });
            }
        }
        has_stub
    }

    fn make_stubs(&mut self, arena: &mut Arena, function: &mut Function) {
        find_nesting(self.order.iter().copied(), &self.headers, self.structured, &mut self.nesting);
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
            make_stub(arena, &mut function[block], nesting.continue_of.get().or(onward));
        }
    }

    /// Gives the blocks that instructions name the new numbers in `marks`, and reads the edges.
    pub(super) fn read_renumbered(&mut self, arena: &mut Arena, function: &mut Function) {
        self.start_reading(function.blocks.len());
        for block in function.block_ids() {
            let data = &mut function[block];
            data.map_blocks(arena, |old| Block(self.marks.get(old.index()).copied().unwrap_or(DROPPED)));
            // Where a merge instruction is only a hint, it keeps no block alive.
            if !self.structured
                && data.merge.is_some()
                && arena.targets(data.merge).any(|target| target.0 == DROPPED)
            {
                data.merge = Id::NONE;
            }
            self.read_block(arena, function, block);
        }
    }

    /// Afterwards each phi lists exactly its block's predecessors, in their order.
    pub(super) fn fix_phis(&self, arena: &mut Arena, function: &Function) {
        let mut operands = Operands::new();
        for (block, data) in
            function.block_ids().zip(&function.blocks).filter(|(_, data)| !data.phis.is_empty())
        {
            let predecessors = self.predecessors(block);
            let all_reachable = predecessors.iter().all(|&from| self.is_reachable(from));
            for &phi in &data.phis {
                let pairs = arena.operands(phi).as_chunks::<2>().0;
                let is_same = |(pair, &from): (&[Operand; 2], &Block)| {
                    pair[1] == from.into()
                        && (all_reachable
                            || self.is_reachable(from)
                            || pair[0].id().is_some_and(|id| arena.is_undef(id)))
                };
                if pairs.len() == predecessors.len() && pairs.iter().zip(predecessors).all(is_same) {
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

/// Empties an unreachable block that a header names. It branches to `target`, if it must lead on.
pub(super) fn make_stub(arena: &mut Arena, block: &mut BlockData, target: Option<Block>) {
    let terminator = match target {
        Some(target) => arena.create(Op::Branch, Id::NONE, &[target.into()]),
        None => arena.create(Op::Unreachable, Id::NONE, &[]),
    };
    *block = BlockData { label: block.label, terminator, ..BlockData::default() };
}
