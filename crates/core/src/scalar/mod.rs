//! What each arithmetic instruction computes: the one definition for folding and interpreting.
//!
//! An operation on bits gives a value, an undefined value or undefined behaviour, as the SPIR-V,
//! GLSL.std.450 and OpenCL.std specifications say.
//!
//! Where they leave a choice, this module makes the same one on every host. Floats round to nearest,
//! with ties to even, and keep their denormals. A computed NaN is the positive quiet one. A formula
//! such as a dot product is evaluated in double precision and then rounded. Devices may choose
//! otherwise, so whoever folds must consult [`agreement()`], the decorations and the float controls.
//!
//! Operands are checked as far as their meaning depends on it, which is less than validation.
//!
//! `lane` is the machinery for operations that work on each lane alone, and `tables` and `opencl` define
//! them, with the help of `float`. `whole` and `linear` define those that mix lanes, and `conversion` the decorated conversions.
//! `number` converts between bits and numbers, and `agreement` says how far a device may be from a result.

#[macro_use]
mod lane;
mod agreement;
mod conversion;
mod float;
mod linear;
pub mod number;
mod opencl;
mod tables;
#[cfg(test)]
mod tests;
mod value;
mod whole;

pub use agreement::{Agreement, agreement};
pub use conversion::Conversion;
pub use lane::{LaneFunction, Place, Sort};
pub use value::{ScalarType, Shape, Value};

use crate::grammar::{Glsl, Op, OpenCl};

/// An instruction that computes a value from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// An opcode.
    Core(Op),
    /// An instruction of GLSL.std.450.
    Glsl(Glsl),
    /// An instruction of OpenCL.std.
    OpenCl(OpenCl),
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Core(op) => op.fmt(f),
            Self::Glsl(inst) => inst.fmt(f),
            Self::OpenCl(inst) => inst.fmt(f),
        }
    }
}

/// Why an operation has no one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Execution goes on, but the specification does not fix the result. That is no licence to put
    /// `OpUndef` in its place: other lanes may be defined, and `FMin` of a NaN is still one of its operands.
    UndefinedValue,
    /// Executing it is an error.
    UndefinedBehavior,
    /// The operation has no definition here, or the operands do not suit it.
    Unmodeled,
}

/// The result of `operation`, given its id operands.
///
/// An integer dot product takes scalars as four packed bytes, which is the only packed format.
pub fn evaluate(operation: Operation, result: Shape, operands: &[Value]) -> Result<Value, Failure> {
    require(result.is_modeled() && operands.iter().all(Value::is_modeled))?;
    match tables::single(operation) {
        Some(row) => each_lane(row, operation, result, operands),
        None => whole::evaluate(operation, result, operands),
    }
}

/// The two members of the structure that `operation` gives: `OpIAddCarry`, `OpISubBorrow`,
/// `OpUMulExtended`, `OpSMulExtended`, `ModfStruct` or `FrexpStruct`.
///
/// For a function of OpenCL.std with a pointer operand, which is left out, they are what it returns
/// and what it stores.
pub fn evaluate_pair(
    operation: Operation,
    results: [Shape; 2],
    operands: &[Value],
) -> Result<[Value; 2], Failure> {
    require(results.iter().all(|result| result.is_modeled()) && operands.iter().all(Value::is_modeled))?;
    let [first, second] = tables::pair(operation).ok_or(Failure::Unmodeled)?;
    Ok([
        each_lane(first, operation, results[0], operands)?,
        each_lane(second, operation, results[1], operands)?,
    ])
}

/// Whether every device that rounds to nearest gives the very bits that this module does, as
/// long as operands and result are normal and finite.
pub fn is_exact(operation: Operation) -> bool {
    let bounded = matches!(operation, Operation::OpenCl(OpenCl::sincos | OpenCl::lgamma_r));
    tables::exact(operation).is_some()
        || tables::pair(operation).is_some() && !bounded
        || whole::is_exact(operation)
}

/// What types the result and each operand may have, if `operation` works lane by lane.
pub fn signature(operation: Operation) -> Option<(Place, &'static [Place])> {
    tables::single(operation).map(|row| (row.result, row.operands))
}

/// Whether one scalar may serve every lane as the operand at `position` of an operation that has a
/// [`signature`]. Only the condition of `OpSelect` may be either that or a vector.
pub fn takes_scalar(operation: Operation, position: usize) -> bool {
    matches!(
        (operation, position),
        (Operation::Core(Op::Select), 0)
            | (Operation::Core(Op::VectorTimesScalar | Op::MatrixTimesScalar), 1)
            | (Operation::Core(Op::BitFieldSExtract | Op::BitFieldUExtract), 1..)
            | (Operation::Core(Op::BitFieldInsert), 2..)
    )
}

fn each_lane(
    row: lane::Semantics,
    operation: Operation,
    result: Shape,
    operands: &[Value],
) -> Result<Value, Failure> {
    let function = row.bind(result.scalar, operands.iter().map(|operand| operand.shape.scalar));
    let function = function.ok_or(Failure::Unmodeled)?;
    let takes_matrices =
        matches!(operation, Operation::Core(Op::MatrixTimesScalar | Op::Select | Op::CopyObject));
    require(takes_matrices || result.columns == 1)?;
    for (position, Value { shape, .. }) in operands.iter().enumerate() {
        let matching = (shape.rows, shape.columns) == (result.rows, result.columns);
        require(match takes_scalar(operation, position) {
            true => shape.lanes() == 1 || matching && operation == Operation::Core(Op::Select),
            false => matching,
        })?;
    }
    let mut lanes = [0; Value::MAX_LANES];
    let mut undefined = false;
    for (at, lane) in lanes[..result.lanes()].iter_mut().enumerate() {
        let mut bits = [0; LaneFunction::MAX_OPERANDS];
        for (bits, operand) in bits.iter_mut().zip(operands) {
            *bits = operand.lanes[if operand.shape.lanes() == 1 { 0 } else { at }];
        }
        match function.apply(bits) {
            Err(Failure::UndefinedValue) => undefined = true,
            outcome => *lane = outcome?,
        }
    }
    defined_unless(undefined, Value { shape: result, lanes })
}

fn require(well_typed: bool) -> Result<(), Failure> {
    if well_typed { Ok(()) } else { Err(Failure::Unmodeled) }
}

#[inline]
fn defined_unless<T>(undefined: bool, value: T) -> Result<T, Failure> {
    if undefined { Err(Failure::UndefinedValue) } else { Ok(value) }
}
