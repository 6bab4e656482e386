//! What each arithmetic instruction computes.

use crate::grammar::{Glsl, Op, OpenCl};

/// An instruction that computes a value from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// An opcode.
    Core(Op),
    /// An instruction of GLSL.std.450.
    Glsl(Glsl),
    /// An instruction of OpenCL.std.
    OpenCl(OpenCl),
}
