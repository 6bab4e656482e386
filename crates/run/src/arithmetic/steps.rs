//! Formulas whose intermediate results may overflow although the final result does not.
//!
//! A device may take each step at the width of the result, whereas the interpreter takes them in double
//! precision. The formulas are those from which Vulkan says that an instruction inherits its precision.
//! Both functions tell what a device may give in place of the result, if a step may overflow or a divisor
//! vanish. Where that depends on the order of the steps, it is NaN.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::Operation::{Core, Glsl as G, OpenCl as Cl};
use spirel_core::scalar::number::{decode_float, narrow, smallest_normal};
use spirel_core::scalar::{self, Operation, ScalarType, Shape, Value};

/// What a device may give for a lanewise operation.
pub(super) fn lane_stray(operation: Operation, width: u8, [a, b, c]: [f64; 3]) -> Option<f64> {
    let largest = |steps: &[f64]| steps.iter().fold(0.0, |largest, step| step.abs().max(largest));
    let largest_step = match operation {
        G(Glsl::Fma) | Cl(OpenCl::mad) => a * b,
        Core(Op::FMod | Op::FRem) => a / b,
        G(Glsl::FMix) | Cl(OpenCl::mix) => largest(&[a * (1.0 - c), b * c, b - a, (b - a) * c]),
        G(Glsl::SmoothStep) | Cl(OpenCl::smoothstep) => largest(&[b - a, c - a]),
        G(Glsl::Sinh | Glsl::Cosh | Glsl::Tanh) => libm::exp(a.abs()),
        G(Glsl::Asinh | Glsl::Acosh) => a * a,
        _ => return None,
    };
    narrow(largest_step, width).is_infinite().then_some(f64::NAN)
}

/// What a device may give for an operation that mixes lanes.
pub(super) fn whole_stray(operation: Operation, operands: &[Value], result: &Value) -> Option<f64> {
    let ScalarType::Float(width) = result.shape.scalar else { return None };
    let length = |value: &Value| value.used().map(|bits| decode_float(bits, width)).fold(0.0, libm::hypot);
    let operand = |position: usize| length(&operands[position]);
    let has_no_square = |x: f64| x != 0.0 && x * x < smallest_normal(width);
    let (largest_step, stray) = match operation {
        G(Glsl::Length | Glsl::Distance) | Cl(OpenCl::fast_length | OpenCl::fast_distance) => {
            if has_no_square(length(result)) {
                return Some(0.0);
            }
            (length(result).powi(2), f64::INFINITY)
        }
        G(Glsl::Normalize) | Cl(OpenCl::fast_normalize) if has_no_square(operand(0)) => {
            return Some(f64::NAN);
        }
        G(Glsl::Normalize) | Cl(OpenCl::fast_normalize) => (operand(0).powi(2), 0.0),
        G(Glsl::Cross) | Cl(OpenCl::cross) => (operand(0) * operand(1), f64::NAN),
        G(Glsl::FaceForward) => (operand(1) * operand(2), f64::NAN),
        G(Glsl::Reflect) => (2.0 * operand(0) * operand(1) * operand(1).max(1.0), f64::NAN),
        G(Glsl::Refract) => (((operand(0) * operand(1)).max(1.0) * operand(2).max(1.0)).powi(2), f64::NAN),
        G(Glsl::MatrixInverse) if has_no_determinant(&operands[0], width) => return Some(f64::NAN),
        G(Glsl::Determinant | Glsl::MatrixInverse) => (largest_minor(&operands[0], width), f64::NAN),
        _ => return None,
    };
    narrow(largest_step, width).is_infinite().then_some(stray)
}

/// Whether the determinant is so small that it may be flushed, or its reciprocal overflow.
fn has_no_determinant(matrix: &Value, width: u8) -> bool {
    let shape = Shape { rows: 1, columns: 1, ..matrix.shape };
    scalar::evaluate(G(Glsl::Determinant), shape, std::slice::from_ref(matrix))
        .is_ok_and(|determinant| decode_float(determinant.lanes[0], width).abs() < smallest_normal(width))
}

/// A bound on every partial sum of every minor: each of their terms takes one cell from each of some columns.
fn largest_minor(matrix: &Value, width: u8) -> f64 {
    let columns = matrix.lanes[..matrix.shape.lanes()].chunks(matrix.shape.rows.into());
    let size = |column: &[u64]| column.iter().map(|&bits| decode_float(bits, width).abs()).sum::<f64>();
    columns.map(|column| size(column).max(1.0)).product()
}
