//! Lets one rule check both an instruction and the same opcode inside an `OpSpecConstantOp`.

use crate::prelude::*;

/// An instruction, or the operation inside an `OpSpecConstantOp`.
#[derive(Clone, Copy)]
pub struct Operation<'m> {
    pub inst: Node<'m>,
    pub op: Op,
    /// Where its operands start.
    first: usize,
}

impl<'m> Operation<'m> {
    pub fn of(inst: Node<'m>) -> Self {
        Operation { inst, op: inst.op, first: 0 }
    }

    /// The operation inside an `OpSpecConstantOp`.
    pub fn inside(inst: Node<'m>) -> Self {
        Operation { inst, op: Op(inst.word(0) as u16), first: 1 }
    }

    pub fn type_of(self, at: usize) -> Node<'m> {
        self.inst.arg(self.first + at).ty()
    }

    pub fn words_from(self, at: usize) -> &'m [u32] {
        self.inst.words_from(self.first + at)
    }
}
