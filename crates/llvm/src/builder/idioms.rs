//! Short computations that several expansions share.

use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::{Id, Operand};

use super::{Builder, operands};

/// The bits in the fraction of a float of `width` bits.
pub fn fraction_bits(width: u32) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

impl Builder {
    /// Replaces a subnormal number by zero, which has its sign if `keeps_sign` is set.
    pub fn flush_subnormal(&mut self, value: Id, keeps_sign: bool) -> Id {
        let ty = self.ty(value);
        let width = self.width(ty);
        let bits = self.bits_of(value);
        let exponent_mask = self.bit_range(self.ty(bits), fraction_bits(width)..width - 1);
        let exponent = self.and(bits, exponent_mask);
        let is_tiny = self.compare(Op::IEqual, exponent, 0);
        let sign_mask = self.sign_bit(self.ty(bits));
        let zero = if keeps_sign {
            self.and(bits, sign_mask)
        } else {
            // -0 is not subnormal, and so stays.
            let is_negative_zero = self.compare(Op::IEqual, bits, sign_mask);
            self.select(is_negative_zero, bits, 0)
        };
        let flushed = self.select(is_tiny, zero, bits);
        self.convert(Op::Bitcast, flushed, ty)
    }

    pub fn negate_if(&mut self, test: Id, value: Id) -> Id {
        let negated = self.negate(value);
        self.select(test, negated, value)
    }

    /// Reduces a shift amount modulo the width of its type.
    pub fn modulo_width(&mut self, amount: Id) -> Id {
        let width = self.width(self.ty(amount));
        if width.is_power_of_two() {
            self.and(amount, width - 1)
        } else {
            self.binary(Op::UMod, amount, width)
        }
    }

    /// The bit length of a value: its width, less its leading zeros.
    pub fn significant_bits(&mut self, mut value: Id) -> Id {
        let ty = self.ty(value);
        for power in 0..self.width(ty).next_power_of_two().ilog2() {
            let lower = self.lshr(value, 1 << power);
            value = self.or(value, lower);
        }
        self.apply(Op::BitCount, ty, &[value])
    }

    /// Reverses the order of the bytes in each lane.
    pub fn swap_bytes(&mut self, value: Id) -> Id {
        let ty = self.ty(value);
        let lane_size = self.width(ty) / 8;
        if lane_size == 1 {
            return value;
        }
        let size = self.total_width(ty) / 8;
        let byte = self.int_type(8);
        let bytes_type = self.vector_type(byte, size);
        let bytes = self.reinterpret(value, bytes_type);
        let mut operands = operands(&[bytes, bytes]);
        for start in (0..size).step_by(lane_size as usize) {
            operands.extend((start..start + lane_size).rev().map(Operand::Literal));
        }
        let swapped = self.emit(Op::VectorShuffle, bytes_type, &operands);
        self.reinterpret(swapped, ty)
    }

    /// Reverses the bits of each lane. `OpBitReverse` would need the Shader capability or an extension.
    pub fn reverse_bits(&mut self, value: Id) -> Id {
        let ty = self.ty(value);
        let width = self.width(ty);
        let whole_bytes = self.ints_like(width.next_multiple_of(8), ty);
        let mut bits = self.resize(value, whole_bytes);
        bits = self.swap_bytes(bits);
        for (distance, pattern) in [(4, 0x0F0F_0F0F), (2, 0x3333_3333), (1, 0x5555_5555)] {
            let mask = self.constant_from(whole_bytes, |_| pattern);
            let high = self.lshr(bits, distance);
            let low = self.and(bits, mask);
            let lowered = self.and(high, mask);
            let raised = self.shl(low, distance);
            bits = self.or(lowered, raised);
        }
        bits = self.lshr(bits, width.next_multiple_of(8) - width);
        self.resize(bits, ty)
    }

    /// `fmin` or `fmax` that orders -0 before 0, and propagates a NaN if `keeps_nan` is set.
    pub fn float_extremum(&mut self, inst: OpenCl, keeps_nan: bool, x: Id, y: Id) -> Id {
        let ty = self.ty(x);
        let x_bits = self.bits_of(x);
        let y_bits = self.bits_of(y);
        let tie = if inst == OpenCl::fmin { self.or(x_bits, y_bits) } else { self.and(x_bits, y_bits) };
        let tie = self.convert(Op::Bitcast, tie, ty);
        let plain = self.library(inst, ty, &[x, y]);
        let are_equal = self.compare(Op::FOrdEqual, x, y);
        let result = self.select(are_equal, tie, plain);
        if !keeps_nan {
            return result;
        }
        let has_nan = self.compare(Op::Unordered, x, y);
        let nan = self.binary(Op::FAdd, x, y);
        self.select(has_nan, nan, result)
    }
}
