//! Arithmetic across float formats: conversions of the narrow ones, and sums of products with a wider accumulator.

use spirel_core::grammar::FPRoundingMode;
use spirel_core::scalar::number::{sign_bit, truncate};

use super::Floats;
use crate::types::Scalar;
use crate::{Cell, ErrorBound};

/// The number that an operation reads, which is zero for a denormal that is flushed.
fn operand(scalar: Scalar, cell: Cell, floats: Floats) -> f64 {
    scalar.decode(floats.controls.unwrap_or_default().flushed(cell.bits, scalar.lane()))
}

/// The bits of `x` as a float of type `to`: those of the nearest, or of its neighbour if that lies on the wrong side.
fn directed(x: f64, to: Scalar, mode: FPRoundingMode) -> u64 {
    let nearest = to.encode(x);
    let stored = to.decode(nearest);
    let goes_outwards = match mode {
        _ if !x.is_finite() || stored == x => return nearest,
        FPRoundingMode::RTZ => false,
        FPRoundingMode::RTP => x > 0.0,
        FPRoundingMode::RTN => x < 0.0,
        _ => return nearest,
    };
    // A format with no infinity overflows to a NaN.
    let went_outwards = stored.is_nan() || stored.abs() > x.abs();
    nearest + u64::from(goes_outwards) - u64::from(went_outwards)
}

/// `x`, which is within `distance` of the exact result, as a float of type `to`. Unless a `mode` is given, it is rounded as the
/// entry point says. Its modes apply to IEEE 754's formats only.
pub(crate) fn rounded(
    x: f64,
    distance: f64,
    to: Scalar,
    mode: Option<FPRoundingMode>,
    floats: Floats,
) -> Cell {
    let controls = floats.controls.unwrap_or_default();
    let bits = controls.flushed(directed(x, to, mode.unwrap_or(controls.rounding(to.lane()))), to.lane());
    let stored = to.decode(bits);
    let error_bound = match to.float_format() {
        _ if !floats.tracks_rounding => ErrorBound::EXACT,
        _ if stored == 0.0 && x == 0.0 && distance == 0.0 => ErrorBound::EITHER_ZERO,
        Some(format) if stored.is_finite() && x.abs() <= format.largest() => {
            let own = if stored == x && distance == 0.0 { 0.0 } else { format.ulp() * x.abs() };
            let flushed =
                if stored.abs() < format.smallest_normal() { format.smallest_normal() } else { 0.0 };
            ErrorBound::within(distance + own + flushed)
        }
        _ => ErrorBound::UNSURE,
    };
    Cell { bits, error_bound }
}

/// Converts between any two float formats. A conversion that `saturates` gives the largest number for any beyond it.
pub(crate) fn recode(
    cell: Cell,
    [from, to]: [Scalar; 2],
    saturates: bool,
    mode: Option<FPRoundingMode>,
    floats: Floats,
) -> Cell {
    let limit = to.float_format().filter(|_| saturates).map_or(f64::INFINITY, |format| format.largest());
    let result = rounded(
        operand(from, cell, floats).clamp(-limit, limit),
        cell.error_bound.distance(),
        to,
        mode,
        floats,
    );
    if cell.error_bound < ErrorBound::UNSURE {
        result
    } else {
        Cell { error_bound: cell.error_bound.of_bits(), ..result }
    }
}

/// The types in `a[0] * b[0] + a[1] * b[1] + ... + c`.
#[derive(Clone, Copy)]
pub(crate) struct SumOfProducts {
    /// Those of `a`, `b` and `c`.
    pub operands: [Scalar; 3],
    pub result: Scalar,
    /// Whether an integer result is clamped to its range.
    pub saturates: bool,
}

impl SumOfProducts {
    /// Floats are summed in double precision, and the error bound allows for a device that rounds each step.
    pub fn apply(&self, pairs: impl Iterator<Item = [Cell; 2]>, c: Cell, floats: Floats) -> Cell {
        let ([of_a, of_b, of_c], mut worst) = (self.operands, c.error_bound);
        let pairs = pairs.inspect(|[a, b]| worst = worst.max(a.error_bound).max(b.error_bound));
        let Some(format) = self.result.float_format() else {
            let whole = |scalar: Scalar, cell: Cell| match scalar {
                Scalar::Signed(width) => {
                    i128::from(cell.bits ^ sign_bit(width)) - i128::from(sign_bit(width))
                }
                _ => cell.bits.into(),
            };
            let products = pairs.map(|[a, b]| whole(of_a, a).wrapping_mul(whole(of_b, b)));
            let (sum, width) =
                (products.fold(whole(of_c, c), i128::wrapping_add), self.result.lane().width());
            let least = if self.result == Scalar::Signed(width) { -i128::from(sign_bit(width)) } else { 0 };
            let clamped = sum.clamp(least, least + i128::from(truncate(u64::MAX, width)));
            let bits = truncate(if self.saturates { clamped } else { sum } as u64, width);
            return Cell { bits, error_bound: worst.of_bits() };
        };
        let mut sum = operand(of_c, c, floats);
        let (mut size, mut distance, mut terms) = (sum.abs(), c.error_bound.distance(), 1.0);
        for [a, b] in pairs {
            let ([x, y], [dx, dy]) = (
                [operand(of_a, a, floats), operand(of_b, b, floats)],
                [a, b].map(|cell| cell.error_bound.distance()),
            );
            (sum, size, terms) = (sum + x * y, size + (x * y).abs(), terms + 1.0);
            distance += x.abs() * dy + y.abs() * dx + dx * dy;
        }
        // A partial sum may overflow where the whole does not.
        let own =
            if size > format.largest() { f64::INFINITY } else { libm::sqrt(terms) * format.ulp() * size };
        let result = rounded(sum, distance + own, self.result, None, floats);
        if worst < ErrorBound::UNSURE { result } else { Cell { error_bound: worst.of_bits(), ..result } }
    }
}
