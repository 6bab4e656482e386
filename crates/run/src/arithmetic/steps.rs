//! Formulas whose steps may leave the range of their result.
//!
//! A device may take each step at the width of the result, whereas the interpreter takes them in double
//! precision. The formulas are those from which Vulkan says that an instruction inherits its precision.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::Operation;
use spirel_core::scalar::number::{narrow, smallest_normal};

/// The magnitudes in one use of a formula. That of a vector or a matrix is the root of the sum of its squares.
pub(super) struct Sizes {
    pub operands: [f64; 3],
    pub result: f64,
    /// Of the first operand.
    pub rows: u8,
}

/// What a device may give instead of the result, if a step may overflow or a sum of squares vanish. Where
/// that depends on the order of the steps, it is NaN.
pub(super) fn stray(operation: Operation, width: u8, sizes: Sizes) -> Option<f64> {
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    let Sizes { operands: [a, b, c], result, rows } = sizes;
    let vanishes = |x: f64| x != 0.0 && x * x < smallest_normal(width);
    let (largest_step, outcome) = match operation {
        G(Glsl::Length | Glsl::Distance) | Cl(OpenCl::fast_length | OpenCl::fast_distance) => {
            if vanishes(result) {
                return Some(0.0);
            }
            (result * result, f64::INFINITY)
        }
        G(Glsl::Normalize) | Cl(OpenCl::fast_normalize) if vanishes(a) => return Some(f64::NAN),
        G(Glsl::Normalize) | Cl(OpenCl::fast_normalize) => (a * a, 0.0),
        G(Glsl::Cross | Glsl::Fma) | Cl(OpenCl::cross | OpenCl::mad) => (a * b, f64::NAN),
        G(Glsl::FaceForward) => (b * c, f64::NAN),
        G(Glsl::Reflect) => (2.0 * a * b * b.max(1.0), f64::NAN),
        G(Glsl::Refract) => (((a * b).max(1.0) * c.max(1.0)).powi(2), f64::NAN),
        G(Glsl::Determinant | Glsl::MatrixInverse) => (a.powi(rows.into()), f64::NAN),
        Core(Op::FMod | Op::FRem) => (a / b, f64::NAN),
        G(Glsl::FMix) | Cl(OpenCl::mix) => ((a + b) * c.max(1.0), f64::NAN),
        G(Glsl::SmoothStep) | Cl(OpenCl::smoothstep) => (a + b.max(c), f64::NAN),
        G(Glsl::Sinh | Glsl::Cosh | Glsl::Tanh) => (libm::exp(a), f64::NAN),
        G(Glsl::Asinh | Glsl::Acosh) => (a * a, f64::NAN),
        _ => return None,
    };
    narrow(largest_step, width).is_infinite().then_some(outcome)
}
