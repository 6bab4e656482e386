//! Restores the normal form without sorting the blocks again.
//!
//! Most edits only remove edges and blocks, and the blocks that are left are then still in structured order. No pass has
//! to promise that: the order is checked, and sorted after all if it is wrong.

use super::graph::Cfg;
use super::normalize::{DROPPED, REACHED, STUB, make_stub};
use crate::{Arena, Block, Function};

impl Cfg {
    /// Like [`Cfg::normalize`], but the blocks keep their order where that is a structured order.
    pub fn compact(&mut self, arena: &mut Arena, function: &mut Function) {
        self.keep_order(arena, function, None);
    }

    /// Like [`Cfg::compact`], after an edit that changed dominance among the remaining blocks in no way, so that the tree
    /// is kept. `heirs` maps each block to itself, or to the one that took over its edges.
    pub fn contract(&mut self, arena: &mut Arena, function: &mut Function, heirs: &[Block]) {
        self.keep_order(arena, function, Some(heirs));
        if cfg!(debug_assertions) {
            let mut fresh = self.clone();
            fresh.find_dominators();
            let agrees = |block| fresh.dominators.parent(block) == self.dominators.parent(block);
            assert!(function.block_ids().all(agrees), "the edit changed dominance");
        }
    }

    fn keep_order(&mut self, arena: &mut Arena, function: &mut Function, heirs: Option<&[Block]>) {
        if !self.mark_in_order(arena, function) {
            return self.normalize(arena, function);
        }
        let mut count = 0;
        for (old, mark) in self.marks.iter_mut().enumerate().filter(|(_, mark)| **mark != DROPPED) {
            if old != count {
                function.blocks.swap(count, old);
            }
            *mark = count as u32;
            count += 1;
        }
        if count == function.blocks.len() {
            self.read(arena, function);
        } else {
            function.blocks.truncate(count);
            self.read_renumbered(arena, function);
        }
        if let Some(heirs) = heirs {
            let new_number = |old: Block| Some(Block(self.marks[old.index()])).filter(|new| new.0 != DROPPED);
            self.dominators.contract(new_number, |block| heirs[block.index()]);
            self.predecessors.fill_reversed(&self.successors);
            self.find_constructs();
        } else {
            self.derive();
        }
        if self.is_in_structured_order() {
            self.fix_phis(arena, function)
        } else {
            self.normalize(arena, function)
        }
    }

    /// Marks each block as reached, a stub or dropped, in one pass. Returns false if an edge shows that the blocks are
    /// out of order.
    fn mark_in_order(&mut self, arena: &mut Arena, function: &mut Function) -> bool {
        self.marks.clear();
        self.marks.resize(function.blocks.len(), DROPPED);
        let marks = &mut self.marks[..];
        marks[0] = REACHED;
        // Each stub, with the loop that it continues.
        let mut stubs = Vec::new();
        for (index, data) in function.blocks.iter().enumerate() {
            if marks[index] != REACHED {
                continue;
            }
            for target in arena.targets(data.terminator) {
                if std::mem::replace(&mut marks[target.index()], REACHED) != REACHED && target.index() < index
                {
                    return false;
                }
            }
            if self.structured && data.merge.is_some() {
                for (position, target) in arena.targets(data.merge).enumerate() {
                    if target.index() < index {
                        return false;
                    } else if marks[target.index()] == DROPPED {
                        marks[target.index()] = STUB;
                        stubs.push((target, (position == 1).then_some(Block(index as u32))));
                    }
                }
            }
        }
        for (stub, header) in stubs.into_iter().filter(|(stub, _)| marks[stub.index()] == STUB) {
            make_stub(arena, &mut function[stub], header);
        }
        true
    }

    /// Whether each construct is the range of blocks up to its merge block, and only back edges lead to earlier blocks.
    fn is_in_structured_order(&self) -> bool {
        self.predecessors.lists().all(|(block, sources)| {
            let own = &self.nesting[block.index()];
            let is_entered_in_order = |&from: &Block| match from < block {
                true => self.region_after(from) == (own.parent.get(), own.in_parents_continue),
                false => self.dominates(block, from) || !self.is_reachable(from),
            };
            match (own.merge_of.get(), own.continue_of.get()) {
                _ if !self.structured => {
                    sources.iter().filter(|&&from| from >= block).all(is_entered_in_order)
                }
                // A stub in a continue construct must lead on, which only `normalize` sees to.
                (Some(_), _) if own.in_continue && !self.is_reachable(block) => false,
                (Some(header), _) => self.parent(header) == own.parent.get(),
                (_, Some(header)) if header != block => own.parent.get() == Some(header),
                _ => sources.iter().all(is_entered_in_order),
            }
        })
    }

    /// The header of the construct that a branch from `block` starts in, and whether it is in its continue construct.
    #[inline]
    fn region_after(&self, block: Block) -> (Option<Block>, bool) {
        match self.headers[block.index()] {
            header if header.construct.is_some() => {
                (Some(block), header.continue_target.get() == Some(block))
            }
            _ => (self.parent(block), self.nesting[block.index()].in_parents_continue),
        }
    }
}
