//! The matcher's interface to an IR.

use spirel_core::grammar::Decoration;
use spirel_core::scalar::{ScalarType, Shape, Value};

use crate::{FastMathFlags, Opcode};

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<I> {
    /// Another instruction.
    Id(I),
    /// A literal or an enumerant.
    Word(u32),
}

impl<I> Operand<I> {
    /// The id, if it is one.
    #[inline]
    pub fn id(self) -> Option<I> {
        if let Operand::Id(id) = self { Some(id) } else { None }
    }
}

/// Code in which rules can be matched.
pub trait Subject {
    /// An instruction, and the value that it gives.
    type Id: Copy + Eq;

    /// The instruction's opcode.
    fn opcode(&self, id: Self::Id) -> Opcode;

    /// How many operands the instruction has.
    fn operand_count(&self, id: Self::Id) -> usize;

    /// One operand, unless it is of a kind that rules cannot name.
    fn operand(&self, id: Self::Id, position: usize) -> Option<Operand<Self::Id>>;

    /// The value's type, if that is a scalar, vector or matrix.
    fn shape(&self, id: Self::Id) -> Option<Shape>;

    /// Whether two values have the very same type.
    fn same_type(&self, a: Self::Id, b: Self::Id) -> bool;

    /// Whether the value is a constant. This is asked far more often than [`Subject::constant`].
    fn is_constant(&self, id: Self::Id) -> bool;

    /// The value of a constant that has a shape.
    fn constant(&self, id: Self::Id) -> Option<Value>;

    /// The type and bits of a constant whose lanes are all equal.
    fn splat(&self, id: Self::Id) -> Option<(ScalarType, u64)> {
        self.constant(id)?.splat()
    }

    /// Whether the instruction has a decoration.
    fn has_decoration(&self, id: Self::Id, decoration: Decoration) -> bool;

    /// Whether the instruction grants these fast-math flags.
    fn grants(&self, id: Self::Id, needed: FastMathFlags) -> bool;

    /// Whether the value has one use. The answer decides only whether a rule is profitable, so it may be stale.
    fn is_used_once(&self, id: Self::Id) -> bool;

    /// The users of the value. Only rules with several roots ask, and they do not match if this is empty.
    fn users(&self, id: Self::Id) -> &[Self::Id];
}
