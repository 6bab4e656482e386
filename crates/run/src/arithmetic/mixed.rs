//! Arithmetic across float formats: conversions of the narrow ones, and sums of products with a wider accumulator.

use spirel_core::scalar::number::{sign_bit, truncate};

use super::Floats;
use crate::types::Scalar;
use crate::{Cell, ErrorBound};

/// The float of type `to` that is nearest to `x`, which is itself within `distance` of the exact result.
pub(crate) fn rounded(x: f64, distance: f64, to: Scalar, floats: Floats) -> Cell {
    let bits = to.encode(x);
    let stored = to.decode(bits);
    let error_bound = match to.float_format() {
        _ if !floats.tracks_rounding => ErrorBound::EXACT,
        _ if stored == 0.0 && x == 0.0 && distance == 0.0 => ErrorBound::EITHER_ZERO,
        Some(format) if stored.is_finite() => {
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
pub(crate) fn recode(cell: Cell, [from, to]: [Scalar; 2], saturates: bool, floats: Floats) -> Cell {
    let limit = to.float_format().filter(|_| saturates).map_or(f64::INFINITY, |format| format.largest());
    let result =
        rounded(from.decode(cell.bits).clamp(-limit, limit), cell.error_bound.distance(), to, floats);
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
        let mut sum = of_c.decode(c.bits);
        let (mut size, mut distance, mut terms) = (sum.abs(), c.error_bound.distance(), 1.0);
        for [a, b] in pairs {
            let ([x, y], [dx, dy]) =
                ([of_a.decode(a.bits), of_b.decode(b.bits)], [a, b].map(|cell| cell.error_bound.distance()));
            (sum, size, terms) = (sum + x * y, size + (x * y).abs(), terms + 1.0);
            distance += x.abs() * dy + y.abs() * dx + dx * dy;
        }
        // A partial sum may overflow where the whole does not.
        let own =
            if size > format.largest() { f64::INFINITY } else { libm::sqrt(terms) * format.ulp() * size };
        let result = rounded(sum, distance + own, self.result, floats);
        if worst < ErrorBound::UNSURE { result } else { Cell { error_bound: worst.of_bits(), ..result } }
    }
}
