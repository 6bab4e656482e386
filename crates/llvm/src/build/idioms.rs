//! Short computations that several expansions share.

use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::Id;

use super::Builder;

impl Builder {
    pub fn negate_if(&mut self, test: Id, value: Id) -> Id {
        let negated = self.negate(value);
        self.select(test, negated, value)
    }

    /// A shift amount, brought into range.
    pub fn modulo_width(&mut self, amount: Id) -> Id {
        let width = self.width(self.ty(amount));
        if width.is_power_of_two() {
            self.and(amount, width - 1)
        } else {
            self.binary(Op::UMod, amount, width)
        }
    }

    /// How many bits there are from the highest that is set down.
    pub fn significant_bits(&mut self, mut value: Id) -> Id {
        let ty = self.ty(value);
        for power in 0..self.width(ty).next_power_of_two().ilog2() {
            let lower = self.lshr(value, 1 << power);
            value = self.or(value, lower);
        }
        self.apply(Op::BitCount, ty, &[value])
    }

    /// `fmin` or `fmax`, where -0 is less than 0, and where a NaN may win.
    pub fn float_extremum(&mut self, inst: OpenCl, keeps_nan: bool, x: Id, y: Id) -> Id {
        let (ty, x_bits, y_bits) = (self.ty(x), self.bits_of(x), self.bits_of(y));
        let tie = if inst == OpenCl::fmin { self.or(x_bits, y_bits) } else { self.and(x_bits, y_bits) };
        let (tie, plain) = (self.convert(Op::Bitcast, tie, ty), self.library(inst, ty, &[x, y]));
        let are_equal = self.compare(Op::FOrdEqual, x, y);
        let result = self.select(are_equal, tie, plain);
        if !keeps_nan {
            return result;
        }
        let (has_nan, nan) = (self.compare(Op::Unordered, x, y), self.binary(Op::FAdd, x, y));
        self.select(has_nan, nan, result)
    }
}
