//! Ids and operands: the references from one instruction to others.

use std::fmt;
use std::hash::Hash;

use smallvec::SmallVec;

use crate::Block;

/// An instruction, and the value, type or function that it defines.
///
/// An `Id` is not the result id of the binary. Those are recorded on loading, and restored on emission.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) u32);

impl Id {
    /// No instruction. Queries accept it, and see an `OpNop`, so a chain of them needs one test at its end.
    pub const NONE: Id = Id(0);

    /// Whether this is an instruction.
    #[inline]
    pub fn is_some(self) -> bool {
        self != Id::NONE
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node{}", self.0)
    }
}

/// One word of an instruction, after its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Another instruction.
    Id(Id),
    /// A block of the same function, in a terminator, merge instruction or phi.
    Block(Block),
    /// A number, an enumerant, or one word of something longer.
    Literal(u32),
}

/// A list of operands under construction.
pub type Operands = SmallVec<[Operand; 8]>;

impl Operand {
    /// The id, if the operand is one.
    #[inline]
    pub fn id(self) -> Option<Id> {
        if let Operand::Id(id) = self { Some(id) } else { None }
    }

    /// The block, if the operand is one.
    #[inline]
    pub fn block(self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(block) } else { None }
    }

    /// The operand's payload, for hashing.
    #[inline]
    pub fn bits(self) -> u32 {
        let (Operand::Id(Id(bits)) | Operand::Block(Block(bits)) | Operand::Literal(bits)) = self;
        bits
    }

    /// The word, if the operand is a literal.
    #[inline]
    pub fn literal(self) -> Option<u32> {
        if let Operand::Literal(word) = self { Some(word) } else { None }
    }
}

impl From<Id> for Operand {
    fn from(id: Id) -> Self {
        Operand::Id(id)
    }
}

impl From<Block> for Operand {
    fn from(block: Block) -> Self {
        Operand::Block(block)
    }
}

impl From<u32> for Operand {
    fn from(word: u32) -> Self {
        Operand::Literal(word)
    }
}
