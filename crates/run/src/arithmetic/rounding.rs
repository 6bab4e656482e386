//! The error bound of one lane's result, when floats are involved.
//!
//! Sums, products and comparisons have formulas. Any other operation is evaluated again at both ends of each
//! operand's range, which finds a steep slope, a discontinuity and the edge of a domain alike.
//!
//! Exact arithmetic on numbers with few significant bits adds no error, so that a loop can count in floats. A number
//! that uses all its bits always gets an error bound, since it may be a constant that an optimiser has rounded.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::number::{decode_float, encode_float, float_format, power_of_two, smallest_normal};
use spirel_core::scalar::{self, Operation, ScalarType};

use super::{Arithmetic, Floats};
use crate::{Cell, ErrorBound};

/// One ULP at this width, relative to a float's magnitude.
pub(super) fn ulp(width: u8) -> f64 {
    power_of_two(-float_format(width).1)
}

/// Whether `x` leaves the lowest bits of its significand unused.
fn is_short(x: f64, width: u8) -> bool {
    let used = match width {
        16 => 8,
        32 => 17,
        _ => 25,
    };
    x.to_bits().trailing_zeros() >= 52 - used
}

/// The error bound of a computed float `x` that is within `distance` of the exact result.
pub(super) fn float_error_bound(x: f64, width: u8, distance: f64, floats: Floats) -> ErrorBound {
    if !x.is_finite() {
        return if distance == 0.0 && floats.preserves(width) {
            ErrorBound::EXACT
        } else {
            ErrorBound::UNSURE
        };
    }
    if x == 0.0 && distance == 0.0 {
        return if floats.preserves(width) { ErrorBound::EXACT } else { ErrorBound::EITHER_ZERO };
    }
    let may_flush = x.abs() < smallest_normal(width);
    ErrorBound::within(if may_flush { distance + smallest_normal(width) } else { distance })
}

/// The absolute error that Vulkan allows a device, on top of the relative error.
fn absolute_error(operation: Operation, [a, b, ..]: [f64; 4], result: f64, width: u8) -> f64 {
    let angle = power_of_two(if width == 16 { -7 } else { -11 });
    match operation {
        Operation::Glsl(Glsl::Sin | Glsl::Cos | Glsl::Asin | Glsl::Acos | Glsl::Atan | Glsl::Atan2) => angle,
        Operation::Glsl(Glsl::Tan) => angle * (1.0 + result.abs()).powi(2),
        Operation::Glsl(
            Glsl::Log | Glsl::Log2 | Glsl::Sinh | Glsl::Tanh | Glsl::Asinh | Glsl::Acosh | Glsl::Atanh,
        ) => 8.0 * ulp(width),
        // The remainder is `a - b * floor(a / b)`, and that product is as large as `a`.
        Operation::Core(Op::FMod | Op::FRem) => 2.0 * ulp(width) * a.abs(),
        Operation::Glsl(Glsl::Pow) if a > 0.0 => 4.0 * ulp(width) * (result * b * libm::log2(a)).abs(),
        Operation::Glsl(Glsl::FMix) | Operation::OpenCl(OpenCl::mix) => {
            2.0 * ulp(width) * (a.abs() + b.abs())
        }
        Operation::OpenCl(inst) if (OpenCl::half_cos..=OpenCl::native_tan).contains(&inst) => {
            2.0 * angle * (1.0 + result.abs())
        }
        Operation::OpenCl(_) => 12.0 * ulp(width) * result.abs(),
        _ => 0.0,
    }
}

impl Arithmetic {
    /// The error bound of a result, none of whose operands is unsure or undefined.
    pub(super) fn rounding(&self, bits: u64, operands: &[Cell; 4], floats: Floats) -> ErrorBound {
        use Operation::{Core, Glsl as G, OpenCl as Cl};

        let (mut xs, mut distances) = ([0.0; 4], [0.0; 4]);
        let mut is_plain = true;
        for (at, cell) in operands.iter().enumerate().take(self.count.into()) {
            let ScalarType::Float(width) = self.operands[at] else {
                if cell.error_bound != ErrorBound::EXACT {
                    return ErrorBound::UNSURE;
                }
                continue;
            };
            (xs[at], distances[at]) = (cell.float(width), cell.error_bound.distance());
            let sees_sign = matches!(self.operation, Core(Op::SignBitSet) | G(Glsl::Atan2));
            let is_lost = xs[at].is_nan() || xs[at].is_infinite() && !self.only_orders();
            if is_lost && !floats.preserves(width) || sees_sign && xs[at] == 0.0 && !floats.preserves(width) {
                return ErrorBound::UNSURE;
            }
            if xs[at] != 0.0 && xs[at].abs() < smallest_normal(width) {
                distances[at] += smallest_normal(width);
            }
            is_plain &= is_short(xs[at], width);
        }
        let ([a, b, ..], [da, db, ..]) = (xs, distances);
        let ScalarType::Float(width) = self.result else {
            let tips = match (self.result, self.count) {
                (ScalarType::Bool, 2) => da + db > 0.0 && (a - b).abs() <= da + db,
                _ => self.spread(bits, operands, distances, 0.0) > 0.0,
            };
            return if tips { ErrorBound::UNSURE } else { ErrorBound::EXACT };
        };

        let r = decode_float(bits, width);
        if !r.is_finite() {
            let is_passed_on = self.only_orders() && !r.is_nan();
            return if is_passed_on {
                ErrorBound::EXACT
            } else {
                float_error_bound(r, width, distances.iter().sum(), floats)
            };
        }
        is_plain &= is_short(r, width);
        let own = |is_exact: bool, size: f64| if is_plain && is_exact { 0.0 } else { size * ulp(width) };
        let distance = match self.operation {
            Core(Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar)
                if floats.trusts_rounding && da + db == 0.0 =>
            {
                0.0
            }
            Core(op @ (Op::FAdd | Op::FSub)) => {
                let b = if op == Op::FSub { -b } else { b };
                da + db + own(r - a == b && r - b == a, a.abs() + b.abs())
            }
            Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar)
                if a.is_finite() && b.is_finite() =>
            {
                a.abs() * db + b.abs() * da + da * db + own(a * b == r, r.abs())
            }
            Core(Op::FDiv) if 2.0 * db >= b.abs() => return ErrorBound::UNSURE,
            Core(Op::FDiv) => {
                let is_scaling = b.to_bits().trailing_zeros() >= 52;
                (da + r.abs() * db) / (b.abs() - db) + own(is_scaling && r * b == a, 3.0 * r.abs())
            }
            Core(Op::FConvert) => da + own(a == r, a.abs()),
            Core(Op::ConvertUToF | Op::ConvertSToF) => own(r.abs() * ulp(width) < 1.0, r.abs()),
            // These functions are periodic, so the ends of a wide range may happen to agree.
            G(Glsl::Fract | Glsl::ModfStruct)
            | Cl(OpenCl::fract | OpenCl::modf | OpenCl::fmod | OpenCl::remainder) => {
                self.spread(bits, operands, distances, 0.0) + da + own(true, r.abs())
            }
            operation
                if scalar::is_exact(operation)
                    && !matches!(operation, Core(Op::FmaKHR) | Cl(OpenCl::fma)) =>
            {
                self.spread(bits, operands, distances, 0.0)
            }
            _ if self.stray(bits, operands).is_some() => return ErrorBound::UNSURE,
            operation => {
                let repeats = matches!(
                    operation,
                    Core(Op::FMod | Op::FRem)
                        | G(Glsl::Sin | Glsl::Cos | Glsl::Tan)
                        | Cl(OpenCl::sin | OpenCl::cos | OpenCl::tan | OpenCl::sincos)
                );
                self.spread(bits, operands, distances, 2.0)
                    + if repeats { da } else { 0.0 }
                    + 4.0 * ulp(width) * r.abs()
                    + absolute_error(operation, xs, r, width)
            }
        };
        float_error_bound(r, width, distance, floats)
    }

    /// Whether the operation only compares or selects, so that an infinite operand is as good as any number.
    fn only_orders(&self) -> bool {
        self.result == ScalarType::Bool && self.count == 2
            || matches!(
                self.operation,
                Operation::Glsl(
                    Glsl::FMin | Glsl::FMax | Glsl::NMin | Glsl::NMax | Glsl::FClamp | Glsl::NClamp
                )
            )
    }

    /// How far the result moves as each operand moves by its distance, and by `ulps` more.
    fn spread(&self, result: u64, operands: &[Cell; 4], distances: [f64; 4], ulps: f64) -> f64 {
        let mut total = 0.0;
        for (at, distance) in distances.into_iter().enumerate() {
            let ScalarType::Float(width) = self.operands[at] else { continue };
            let x = operands[at].float(width);
            if distance + ulps == 0.0 || !x.is_finite() {
                continue;
            }
            let step = distance + ulps.max(1.0) * ulp(width) * x.abs();
            let moved = [x - step, x + step].map(|end| {
                let mut bits = operands.map(|cell| cell.bits);
                bits[at] = encode_float(end, width);
                match self.evaluate(bits).map(|other| gap(self.result, result, other)) {
                    Ok(gap) if gap.is_finite() => gap,
                    // The operand is exactly at the edge of the domain.
                    _ if distance == 0.0 => 0.0,
                    _ => f64::INFINITY,
                }
            });
            total += moved[0].max(moved[1]);
        }
        total
    }
}

/// How far apart two lanes are. Integers that differ are infinitely so.
pub(super) fn gap(ty: ScalarType, a: u64, b: u64) -> f64 {
    match ty {
        _ if a == b => 0.0,
        ScalarType::Float(width) if !(decode_float(a, width) - decode_float(b, width)).is_nan() => {
            (decode_float(a, width) - decode_float(b, width)).abs()
        }
        _ => f64::INFINITY,
    }
}
