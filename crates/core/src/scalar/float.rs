//! The float functions that the core, GLSL.std.450 and OpenCL.std tables share.

use super::{Failure, defined_unless};

pub(super) fn smooth_step(low: f64, high: f64, x: f64) -> Result<f64, Failure> {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    defined_unless(low >= high, t * t * (3.0 - 2.0 * t))
}

/// Fused multiply-add, rounded once. At 16 bits the sum is exact in `f64`, unless one term is too small to bring the other near a tie.
#[inline]
pub(super) fn fused(a: f64, b: f64, c: f64, width: u8) -> f64 {
    if width == 32 { libm::fmaf(a as f32, b as f32, c as f32).into() } else { libm::fma(a, b, c) }
}

#[inline]
pub(super) fn unordered(a: f64, b: f64) -> bool {
    a.is_nan() || b.is_nan()
}

/// Prefers a number to a NaN, and unlike `f64::min` always puts -0 below +0.
#[inline]
pub(super) fn min(x: f64, y: f64) -> f64 {
    if x.is_nan() || y < x || y == x && y.is_sign_negative() { y } else { x }
}

#[inline]
pub(super) fn max(x: f64, y: f64) -> f64 {
    -min(-x, -y)
}
