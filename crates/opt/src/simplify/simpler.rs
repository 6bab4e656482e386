//! The result of a peephole simplification.

use spirel_core::grammar::Op;
use spirel_ir::{Id, Operands};

/// A simpler form of an instruction.
pub(super) enum Simpler {
    /// A value that exists already.
    Value(Id),
    /// Another instruction of the same type.
    Inst(Op, Operands),
}
