//! The execution modes that flush denormals, and that round towards zero.
//!
//! The scalar semantics round to nearest. An error-free transformation gives the sign of what that left out, and so tells
//! whether the result must move one step towards zero. Only what Vulkan wants correctly rounded is treated so, and division.

use spirel_core::grammar::{FPRoundingMode, Glsl, Op};
use spirel_core::scalar::number::{decode_float, sign_bit, smallest_normal};
use spirel_core::scalar::{Conversion, Failure, Operation, ScalarType};

use super::{Arithmetic, Function};

/// Each field has a flag for floats of 16, 32 and 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FloatControls {
    pub flushes: [bool; 3],
    pub truncates: [bool; 3],
}

impl FloatControls {
    /// How a result of this type is rounded, unless its instruction says otherwise.
    pub fn rounding(self, ty: ScalarType) -> FPRoundingMode {
        match ty {
            ScalarType::Float(width) if self.truncates[usize::from(width / 32)] => FPRoundingMode::RTZ,
            _ => FPRoundingMode::RTE,
        }
    }

    /// `bits`, or a zero of their sign if they are a denormal that must be flushed.
    pub fn flushed(self, bits: u64, ty: ScalarType) -> u64 {
        match ty {
            ScalarType::Float(width)
                if self.flushes[usize::from(width / 32)]
                    && decode_float(bits, width).abs() < smallest_normal(width) =>
            {
                bits & sign_bit(width)
            }
            _ => bits,
        }
    }
}

/// `a + b - rounded`, by Knuth's two-sum. Only its sign is sure.
fn sum_residual(a: f64, b: f64, rounded: f64) -> f64 {
    let sum = a + b;
    let taken = sum - a;
    (sum - rounded) + ((a - (sum - taken)) + (b - taken))
}

impl Arithmetic {
    pub(super) fn evaluate_under(&self, controls: FloatControls, bits: [u64; 4]) -> Result<u64, Failure> {
        let bits = std::array::from_fn(|at| controls.flushed(bits[at], self.operands[at]));
        let mut result = self.evaluate(bits)?;
        if let (ScalarType::Float(width), Function::Plain(_)) = (self.result, self.function)
            && controls.rounding(self.result) == FPRoundingMode::RTZ
        {
            result = self.towards_zero(bits, result, width)?;
        }
        Ok(controls.flushed(result, self.result))
    }

    fn towards_zero(&self, bits: [u64; 4], nearest: u64, width: u8) -> Result<u64, Failure> {
        let ([a, b, c, _], r) = (bits.map(|bits| decode_float(bits, width)), decode_float(nearest, width));
        let residual = match self.operation {
            Operation::Core(op @ (Op::FConvert | Op::ConvertSToF | Op::ConvertUToF)) => {
                let (from, rounding) = (self.operands[0], Some(FPRoundingMode::RTZ));
                return Conversion { op, from, to: self.result, rounding, saturates: false }.apply(bits[0]);
            }
            Operation::Core(Op::FAdd) => sum_residual(a, b, r),
            Operation::Core(Op::FSub) => sum_residual(a, -b, r),
            Operation::Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar) => libm::fma(a, b, -r),
            Operation::Core(Op::FDiv) if b != 0.0 => libm::fma(-r, b, a) * b.signum(),
            Operation::Core(Op::FmaKHR) | Operation::Glsl(Glsl::Fma) => {
                sum_residual(a * b, c, r) + libm::fma(a, b, -(a * b))
            }
            _ => return Ok(nearest),
        };
        let overflowed = r.is_infinite() && [a, b, c].iter().all(|x| x.is_finite());
        Ok(nearest - u64::from(overflowed || r != 0.0 && r.is_finite() && residual * r.signum() < 0.0))
    }
}
