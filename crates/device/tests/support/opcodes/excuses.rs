//! The values on which a driver need not agree, or is known to be wrong.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::Operation::{self, Core, Glsl as G, OpenCl as Cl};
use spirel_core::scalar::number::smallest_normal;
use spirel_run::Cell;
use spirel_run::types::Scalar;

use super::Lane;

/// A float's magnitude, and that of its type's least normal number.
fn magnitude((scalar, cell): Lane) -> Option<(f64, f64)> {
    let Scalar::Float(width) = scalar else { return None };
    Some((cell.float(width).abs(), smallest_normal(width)))
}

/// A device may take it for zero.
pub fn is_denormal(lane: Lane) -> bool {
    magnitude(lane).is_some_and(|(x, least)| x != 0.0 && x < least)
}

/// Whether it is a NaN, or so large or small that its square is out of range.
fn is_extreme(lane: Lane) -> bool {
    magnitude(lane).is_some_and(|(x, least)| x != 0.0 && !(least..2.0 / least).contains(&(x * x)))
}

fn has_large_quotient(doubles: &[Lane]) -> bool {
    (doubles[0].1.float(64) / doubles[1].1.float(64)).abs() > f64::from(1 << 24)
}

pub fn is_excused(operation: Operation, operands: &[Lane], ours: Lane, theirs: Cell) -> bool {
    let any = |test: fn(Lane) -> bool| operands.iter().copied().any(test);
    let is_zero = |lane| magnitude(lane).is_some_and(|(x, _)| x == 0.0);
    let is_nan = |lane| magnitude(lane).is_some_and(|(x, _)| x.is_nan());
    let are_zeros = is_zero(ours) && is_zero((ours.0, theirs));
    match operation {
        // lavapipe leaves the fraction on a large quotient of doubles: it has (2^52 + 1) rem 2 = 0.
        Core(Op::FRem) if ours.0 == Scalar::Float(64) && has_large_quotient(operands) => true,

        // These are defined by formulas, whose steps may overflow, underflow or lose a NaN.
        Core(Op::FRem | Op::FMod | Op::Dot)
        | G(Glsl::Asinh | Glsl::Atan2 | Glsl::Pow | Glsl::FMix | Glsl::SmoothStep | Glsl::Fma)
        | G(Glsl::Length | Glsl::Cross | Glsl::Normalize | Glsl::FaceForward | Glsl::Reflect)
        | Cl(OpenCl::mad | OpenCl::mix | OpenCl::smoothstep | OpenCl::half_divide | OpenCl::native_divide) => {
            any(is_extreme)
        }
        // The same, and outside their domains a NaN stands for any value.
        G(Glsl::Acosh | Glsl::Atanh) => any(is_extreme) || is_nan(ours),
        // The same, and its vectors are meant to be of length 1.
        G(Glsl::Refract) => any(is_extreme) || any(|lane| magnitude(lane).is_some_and(|(x, _)| x > 3.0)),
        // A product may be flushed before it is rounded up to a normal number.
        Core(Op::FMul) => magnitude(ours).is_some_and(|(x, least)| x == least),
        // Either of two zeros may be chosen.
        G(Glsl::FClamp | Glsl::NClamp) => are_zeros || any(is_denormal),
        Cl(OpenCl::fclamp) => are_zeros || any(is_nan),
        Cl(OpenCl::fmin | OpenCl::fmax | OpenCl::minmag | OpenCl::maxmag)
        | Cl(OpenCl::fmin_common | OpenCl::fmax_common) => are_zeros,

        // lavapipe rounds a double's 1.5 to 1.
        G(Glsl::RoundEven) => ours.0 == Scalar::Float(64) && operands[0].1.float(64).fract().abs() == 0.5,
        // Intel's runtime has mad_sat(100u, 1u, UINT_MAX) = 99, step(NaN, 0) = 0, and normalize(0) = NaN.
        Cl(OpenCl::u_mad_sat) => ours.0.size() == 4,
        Cl(OpenCl::s_mad_sat) => ours.0.size() >= 4,
        Cl(OpenCl::step) => any(is_nan),
        Cl(OpenCl::normalize) => operands.iter().copied().all(is_zero) || any(is_extreme),
        _ => false,
    }
}
