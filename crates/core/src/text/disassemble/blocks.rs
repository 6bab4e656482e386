//! Orders and nests the blocks of one function the way its source would read.
//!
//! The order is a reverse postorder in which a header's merge block and continue target count as its last
//! successors, so both come after the whole construct. The function may be invalid: a branch to something
//! that is not one of its blocks is ignored.

use std::ops::Range;

use crate::binary::Binary;
use crate::grammar::Op;

#[derive(Clone)]
pub(super) struct Block {
    /// Its instructions, from the label on.
    pub insts: Range<u32>,
    /// How many steps its label is indented.
    pub depth: Option<u32>,
    reached: bool,
}

enum Step {
    Enter(usize),
    Leave(usize),
}

/// Its buffers serve one function after another.
#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    order: Vec<usize>,
    stack: Vec<Step>,
}

impl Blocks {
    /// Reads the blocks from the label at `start` to the end of its function, and gives that end.
    pub fn read(&mut self, binary: &Binary<'_>, start: u32) -> u32 {
        self.blocks.clear();
        let mut end = start;
        while (end as usize) < binary.insts().len() && binary.inst(end).op() != Op::FunctionEnd {
            match self.blocks.last_mut() {
                Some(block) if binary.inst(end).op() != Op::Label => block.insts.end += 1,
                _ => self.blocks.push(Block { insts: end..end + 1, depth: None, reached: false }),
            }
            end += 1;
        }
        self.search(binary);
        end
    }

    /// The blocks as they stand in the binary, or in structured order with the unreachable ones last.
    pub fn iter(&self, reorder: bool) -> impl Iterator<Item = &Block> {
        (0..self.blocks.len()).map(move |at| &self.blocks[if reorder { self.order[at] } else { at }])
    }

    fn search(&mut self, binary: &Binary<'_>) {
        self.order.clear();
        self.blocks[0].depth = Some(0);
        self.stack.push(Step::Enter(0));
        while let Some(step) = self.stack.pop() {
            match step {
                Step::Leave(block) => self.order.push(block),
                Step::Enter(block) if self.blocks[block].reached => {}
                Step::Enter(block) => {
                    self.blocks[block].reached = true;
                    self.stack.push(Step::Leave(block));
                    self.enter(binary, block);
                }
            }
        }
        self.order.reverse();
        self.order.extend((0..self.blocks.len()).filter(|&block| !self.blocks[block].reached));
    }

    fn enter(&mut self, binary: &Binary<'_>, block: usize) {
        let Block { insts, depth, .. } = self.blocks[block].clone();
        let depth = depth.unwrap_or(0);
        let mut last = insts.rev().map(|index| binary.inst(index));
        let Some(terminator) = last.next() else { return };
        let exits = match last.next().map(|inst| (inst.op(), inst.operands())) {
            Some((Op::SelectionMerge, &[merge, ..])) => [Some(merge), None],
            Some((Op::LoopMerge, &[merge, continue_target, ..])) => [Some(merge), Some(continue_target)],
            _ => [None, None],
        };
        // The first depth that a block is given stays, and the step pushed last is taken first.
        let exits = [(exits[0], depth), (exits[1], depth + 1)];
        let inner = if exits[0].0.is_none() && terminator.op() == Op::Branch { depth } else { depth + 2 };
        let exits = exits.map(|(label, depth)| self.nest(binary, label?, depth));
        binary.for_each_target(terminator, |label| {
            let target = self.nest(binary, label, inner);
            self.stack.extend(target.map(Step::Enter));
        });
        self.stack.extend(exits.into_iter().rev().flatten().map(Step::Enter));
    }

    /// Finds the block with this label, and gives it `depth` unless it has one.
    fn nest(&mut self, binary: &Binary<'_>, label: u32, depth: u32) -> Option<usize> {
        let index = binary.definition_index(label)?;
        let block = self.blocks.binary_search_by_key(&index, |block| block.insts.start).ok()?;
        self.blocks[block].depth.get_or_insert(depth);
        Some(block)
    }
}
