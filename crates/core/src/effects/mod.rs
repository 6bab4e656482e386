//! The side effects of each instruction, and how each decoration and execution mode restricts a transformation.
//!
//! The grammar says nothing of effects, so these tables are written by hand. Whatever they do not name
//! is opaque, and a test fails until each value of the grammar is named.
//!
//! An [`Effect`] belongs to the opcode alone. Three things can narrow it, and are the caller's to check:
//! operands (`Volatile`, or the flags of the Vulkan memory model), decorations (`NoSignedWrap` gives a
//! pure addition undefined behaviour), and types (arithmetic on cooperative matrices is convergent).
//!
//! `opcodes` and `extended` classify instructions, and `roles` decorations and execution modes.

/// A `match` on the named constants of one grammar type, which gives `None` for a value that no row
/// names. The compiler reports a value that is named twice.
macro_rules! classify {
    ($value:expr, $ty:ident: $($row:expr => $($name:ident)+;)+) => {
        match $value {
            $($($ty::$name)|+ => Some($row),)+
            _ => None,
        }
    };
}

mod extended;
mod opcodes;
mod roles;
#[cfg(test)]
mod tests;

pub use roles::{DecorationRole, ModeRole};

use crate::grammar::{Glsl, Import, Op, OpenCl};
use crate::scalar::Operation;

/// What executing an instruction can do, and so what may be done to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Effect {
    /// The instruction is not executed: a type, constant, annotation, mode or name, or the start or end of a
    /// function, block or graph.
    Declaration,
    /// A terminator, a merge instruction or `OpPhi`.
    Control,
    /// An instruction of one of the DebugInfo sets. Its operands are weak uses.
    Debug,
    /// A cheap function of its operands, whose behaviour is defined for all of them.
    Pure,
    /// A function of its operands, or of memory that never changes, that is costly or has undefined
    /// behaviour on some of them.
    NotSpeculatable,
    /// The instruction has no side effect, but its result depends on which invocations are active.
    Convergent,
    /// The instruction reads state that can change, and writes none.
    Reads,
    /// Each execution creates a new object.
    Allocates,
    /// The instruction must stay, but is no barrier, and changes state only through its own pointer operands. As with
    /// `vstoren` or a cooperative store, it may reach past the element that one points to.
    Writes,
    /// The instruction may do anything.
    Opaque,
}

/// What the tables hold for an instruction.
#[derive(Clone, Copy)]
enum EffectEntry {
    /// The instruction is pure, and works on each lane of a vector separately.
    Lanewise,
    Is(Effect),
}

impl EffectEntry {
    #[inline]
    fn effect(row: Option<EffectEntry>) -> Effect {
        match row {
            Some(EffectEntry::Lanewise) => Effect::Pure,
            Some(EffectEntry::Is(effect)) => effect,
            None => Effect::Opaque,
        }
    }
}

impl Effect {
    /// The effect of an opcode. That of `OpExtInst` is opaque: see [`Effect::of_extended`].
    #[inline]
    pub fn of(op: Op) -> Effect {
        EffectEntry::effect(opcodes::row(op))
    }

    /// The effect of the instruction with this number in an imported set.
    #[inline]
    pub fn of_extended(import: Import, number: u32) -> Effect {
        EffectEntry::effect(extended::row(import, number))
    }

    /// Whether the instruction may be deleted once its result is unused.
    #[inline]
    pub fn may_delete(self) -> bool {
        matches!(self, Self::Pure | Self::NotSpeculatable | Self::Convergent | Self::Reads | Self::Allocates)
    }

    /// Whether CSE may replace the instruction with an equal one that dominates it.
    #[inline]
    pub fn may_merge(self) -> bool {
        matches!(self, Self::Pure | Self::NotSpeculatable)
    }

    /// Whether the instruction may be speculated: executed on paths that did not execute it.
    #[inline]
    pub fn may_speculate(self) -> bool {
        self == Self::Pure
    }
}

/// Whether `op` ends a block.
#[inline]
pub fn is_terminator(op: Op) -> bool {
    matches!(
        op,
        Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable
    ) || ends_invocation(op)
}

/// Whether `op` is a terminator that leaves not only its function but the whole invocation.
#[inline]
pub fn ends_invocation(op: Op) -> bool {
    matches!(
        op,
        Op::Kill
            | Op::TerminateInvocation
            | Op::IgnoreIntersectionKHR
            | Op::TerminateRayKHR
            | Op::EmitMeshTasksEXT
            | Op::AbortKHR
    )
}

/// Whether `op` takes two operands, which can be swapped.
#[inline]
pub fn commutes(op: Op) -> bool {
    let listed = classify! { op, Op:
        () =>
            IAdd IMul FAdd FMul Dot IAddCarry UMulExtended SMulExtended BitwiseOr BitwiseXor BitwiseAnd
            LogicalEqual LogicalNotEqual LogicalOr LogicalAnd IEqual INotEqual PtrEqual PtrNotEqual
            FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual LessOrGreater Ordered Unordered;
    };
    listed.is_some()
}

/// Pairs of comparisons that are equivalent when their operands are swapped.
const MIRRORS: [[Op; 2]; 8] = [
    [Op::ULessThan, Op::UGreaterThan],
    [Op::ULessThanEqual, Op::UGreaterThanEqual],
    [Op::SLessThan, Op::SGreaterThan],
    [Op::SLessThanEqual, Op::SGreaterThanEqual],
    [Op::FOrdLessThan, Op::FOrdGreaterThan],
    [Op::FOrdLessThanEqual, Op::FOrdGreaterThanEqual],
    [Op::FUnordLessThan, Op::FUnordGreaterThan],
    [Op::FUnordLessThanEqual, Op::FUnordGreaterThanEqual],
];

/// The operation that gives the same result with the first two operands swapped, if there is one.
pub fn swapped(operation: Operation) -> Option<Operation> {
    let itself = match operation {
        Operation::Core(op) => {
            if let Some(&[a, b]) = MIRRORS.iter().find(|pair| pair.contains(&op)) {
                return Some(Operation::Core(if op == a { b } else { a }));
            }
            (commutes(op) || op == Op::FmaKHR).then_some(())
        }
        Operation::Glsl(inst) => classify! { inst, Glsl: () => UMin UMax SMin SMax Fma Distance; },
        Operation::OpenCl(inst) => classify! { inst, OpenCl:
            () =>
                u_min u_max s_min s_max u_add_sat s_add_sat u_hadd s_hadd u_rhadd s_rhadd u_mul_hi s_mul_hi
                u_mad_hi s_mad_hi u_mad_sat s_mad_sat u_abs_diff s_abs_diff fma mad hypot;
        },
    };
    itself.map(|()| operation)
}

/// Whether `operation` is pure, and each lane of a vector result depends only on the same lane of its
/// vector operands, and on its scalar ones.
#[inline]
pub fn is_lanewise(operation: Operation) -> bool {
    let row = match operation {
        Operation::Core(op) => opcodes::row(op),
        Operation::Glsl(inst) => extended::glsl(inst),
        Operation::OpenCl(inst) => extended::opencl(inst),
    };
    matches!(row, Some(EffectEntry::Lanewise))
}
