//! New blocks and loops, and the walk in which a step replaces instructions.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Block, BlockData, Id, Operand};

use super::{Builder, Ids};

impl Builder {
    pub fn new_block(&mut self) -> Block {
        self.function.push_block(BlockData::default())
    }

    /// Ends the current block.
    pub fn terminator(&mut self, op: Op, operands: &[Operand]) {
        let terminator = self.make(op, Id::NONE, operands);
        self.function[self.block].terminator = terminator;
    }

    /// Emits a do-while loop. `body` takes the state, and returns whether to repeat and the next state. The last state
    /// is the result, and later instructions go in a block after the loop.
    pub fn repeat<const N: usize>(
        &mut self,
        initial: [Id; N],
        body: impl FnOnce(&mut Builder, [Id; N]) -> (Id, [Id; N]),
    ) -> [Id; N] {
        let before = self.block;
        let header = self.new_block();
        let after = self.new_block();
        self.terminator(Op::Branch, &[header.into()]);
        let phis = initial.map(|value| self.make(Op::Phi, self.ty(value), &[]));
        self.function[header].phis.extend(phis);
        self.block = header;
        let (again, next) = body(self, phis);
        let latch = self.block;
        for index in 0..N {
            let incoming = [initial[index].into(), before.into(), next[index].into(), latch.into()];
            self.rewrite(phis[index], Op::Phi, &incoming);
        }
        self.terminator(Op::BranchConditional, &[again.into(), header.into(), after.into()]);
        self.block = after;
        next
    }

    /// Runs `body` only if `test` holds, and gives its value or else `otherwise`. Both may be [`Id::NONE`].
    pub fn when(&mut self, test: Id, otherwise: Id, body: impl FnOnce(&mut Builder) -> Id) -> Id {
        match self.op(test) {
            Op::ConstantTrue => return body(self),
            Op::ConstantFalse | Op::ConstantNull | Op::Undef => return otherwise,
            _ => {}
        }
        let (before, start, after) = (self.block, self.new_block(), self.new_block());
        self.terminator(Op::BranchConditional, &[test.into(), start.into(), after.into()]);
        self.block = start;
        let value = body(self);
        let incoming = [otherwise.into(), before.into(), value.into(), self.block.into()];
        self.terminator(Op::Branch, &[after.into()]);
        self.block = after;
        if !value.is_some() {
            return Id::NONE;
        }
        let phi = self.make(Op::Phi, self.ty(value), &incoming);
        self.function[after].phis.push(phi);
        phi
    }

    /// Runs `body` for each index below `count`, which may be zero.
    pub fn for_each_index(&mut self, count: Id, body: impl FnOnce(&mut Builder, Id)) {
        let start = self.new_block();
        let after = self.new_block();
        let zero = self.int(self.ty(count), 0);
        let is_empty = self.compare(Op::IEqual, count, zero);
        self.terminator(Op::BranchConditional, &[is_empty.into(), after.into(), start.into()]);
        self.block = start;
        self.repeat([zero], |b, [index]| {
            body(b, index);
            let next = b.add(index, 1);
            (b.compare(Op::INotEqual, next, count), [next])
        });
        self.terminator(Op::Branch, &[after.into()]);
        self.block = after;
    }

    /// Drops unreachable blocks, and puts each of the rest after its dominators.
    pub fn normalize(&mut self) {
        self.cfg.normalize(&mut self.module.arena, &mut self.function);
    }

    /// Makes each function that has a body the current one in turn.
    pub fn each_function(&mut self, mut visit: impl FnMut(&mut Builder) -> Result<()>) -> Result<()> {
        for index in 0..self.module.functions.len() {
            if !self.module.functions[index].blocks.is_empty() {
                self.function = std::mem::take(&mut self.module.functions[index]);
                visit(self)?;
                self.module.functions[index] = std::mem::take(&mut self.function);
            }
        }
        Ok(())
    }

    /// Offers `lower` each instruction of the current function but phis and debug information, definitions before uses. What it
    /// writes goes before the instruction. If it gives a value, that replaces the instruction, and
    /// [`Id::NONE`] just removes it. A terminator stays, and can be changed in place.
    pub fn replace_in_function(
        &mut self,
        mut lower: impl FnMut(&mut Builder, Id) -> Result<Option<Id>>,
    ) -> Result<()> {
        let count = self.function.blocks.len();
        for block in self.function.block_ids() {
            let body = std::mem::take(&mut self.function[block].body);
            let terminator = self.function[block].terminator;
            self.function[block].body.reserve(body.len());
            self.block = block;
            for id in body {
                self.debug_loc = self.module.arena.debug_loc(id);
                self.check_growth()?;
                match if self.debug_op(id).is_some() { None } else { lower(self, id)? } {
                    None => self.function[self.block].body.push(id),
                    Some(Id::NONE) => {}
                    Some(value) => self.replace_all_uses(id, value),
                }
            }
            lower(self, terminator)?;
            if self.block != block {
                self.function[self.block].terminator = terminator;
                for target in self.targets(terminator).collect::<Vec<Block>>() {
                    self.function.rename_predecessor(&mut self.module.arena, target, block, self.block);
                }
            }
        }
        if self.function.blocks.len() != count {
            self.normalize();
        }
        Ok(())
    }

    /// [`Builder::replace_in_function`], for the whole module.
    pub fn replace(&mut self, mut lower: impl FnMut(&mut Builder, Id) -> Result<Option<Id>>) -> Result<()> {
        self.each_function(|b| b.replace_in_function(&mut lower))
    }

    pub fn arg_list(&self, id: Id) -> Ids {
        self.args(id).collect()
    }

    /// Creates a block that splits the edges from `from` to `to`, and updates the phis of `to`. The caller redirects
    /// the terminator of `from`.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let between = self.function.add_block(&mut self.module.arena, Op::Branch, &[to.into()]);
        self.function.rename_predecessor(&mut self.module.arena, to, from, between);
        between
    }
}
