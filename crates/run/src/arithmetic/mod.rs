//! The scalar semantics, applied to cells.
//!
//! The bits of a result come from `core::scalar`. What is added here is its error bound, by running error analysis.
//! An undefined operand makes the result undefined. If rounding is tracked, a float's error bound limits its distance
//! from the result of exact arithmetic, so two modules that are equal as real formulas differ by no more than the sum
//! of their bounds. `rounding` finds that bound for one lane, and `whole` for the operations that mix lanes. `steps`
//! knows where a device may overflow inside an operation, and replaces the bits if the settings ask for that.
//! `controls` applies the execution modes for floats, `mixed` joins different formats, and `padding` follows undefined bytes.

mod controls;
pub(crate) mod mixed;
mod padding;
mod rounding;
mod steps;
pub(crate) mod whole;

use spirel_core::grammar::{FPRoundingMode, Op};
use spirel_core::scalar::number::{decode_float, encode_float};
use spirel_core::scalar::{Conversion, Failure, LaneFunction, Operation, ScalarType};

pub(crate) use self::controls::FloatControls;
use crate::types::Scalar;
use crate::{Cell, ErrorBound};

/// What to assume of floats.
#[derive(Clone, Copy)]
pub(crate) struct Floats {
    /// Whether results get an error bound for their rounding.
    pub tracks_rounding: bool,
    /// These two are as in the interpreter's settings.
    pub trusts_rounding: bool,
    pub narrows_steps: bool,
    /// As in the interface.
    pub preserves_specials: [bool; 3],
    /// The entry point's modes for floats, if it has any.
    pub controls: Option<FloatControls>,
}

impl Floats {
    /// The error bound of a short sum of floats whose magnitudes add up to `size`.
    pub fn error_of_sum(self, size: f64, width: u8) -> ErrorBound {
        if self.tracks_rounding {
            ErrorBound::within(4.0 * rounding::ulp(width) * size)
        } else {
            ErrorBound::EXACT
        }
    }

    fn preserves(self, width: u8) -> bool {
        self.preserves_specials[usize::from(width / 32)]
    }
}

/// Executing the operation is undefined behaviour.
pub(crate) struct Forbidden;

#[derive(Clone, Copy)]
enum Function {
    Plain(LaneFunction),
    Decorated(Conversion),
}

/// An operation on one lane of known types.
#[derive(Clone, Copy)]
pub(crate) struct Arithmetic {
    function: Function,
    operation: Operation,
    result: ScalarType,
    operands: [ScalarType; 4],
    count: u8,
    has_floats: bool,
}

impl Arithmetic {
    pub fn new(operation: Operation, result: Scalar, operands: &[Scalar]) -> Option<Arithmetic> {
        let function = LaneFunction::new(operation, result.lane(), lanes(operands).get(..operands.len())?)?;
        Some(Arithmetic::with(Function::Plain(function), operation, result, operands))
    }

    pub fn pair(operation: Operation, results: [Scalar; 2], operands: &[Scalar]) -> Option<[Arithmetic; 2]> {
        let functions =
            LaneFunction::pair(operation, results.map(Scalar::lane), lanes(operands).get(..operands.len())?)?;
        Some(
            [0, 1]
                .map(|at| Arithmetic::with(Function::Plain(functions[at]), operation, results[at], operands)),
        )
    }

    pub fn conversion(
        op: Op,
        to: Scalar,
        from: Scalar,
        rounding: Option<FPRoundingMode>,
        saturates: bool,
    ) -> Option<Arithmetic> {
        let conversion = Conversion { op, from: from.lane(), to: to.lane(), rounding, saturates };
        let plain = Arithmetic::new(Operation::Core(op), to, &[from])?;
        conversion
            .apply(0)
            .is_ok()
            .then_some(Arithmetic { function: Function::Decorated(conversion), ..plain })
    }

    fn with(function: Function, operation: Operation, result: Scalar, operands: &[Scalar]) -> Arithmetic {
        let has_floats = operands.iter().chain([&result]).any(|scalar| matches!(scalar, Scalar::Float(_)));
        Arithmetic {
            function,
            operation,
            result: result.lane(),
            operands: lanes(operands),
            count: operands.len() as u8,
            has_floats,
        }
    }

    pub fn operation(&self) -> Operation {
        self.operation
    }

    #[inline(always)]
    fn evaluate(&self, bits: [u64; 4]) -> Result<u64, Failure> {
        match &self.function {
            Function::Plain(function) => function.apply(bits),
            Function::Decorated(conversion) => conversion.apply(bits[0]),
        }
    }

    /// Whether exact operands give just what the scalar semantics say, with no error bound.
    #[inline(always)]
    fn stays_exact(&self, floats: Floats) -> bool {
        !(self.has_floats && (floats.tracks_rounding | floats.narrows_steps | floats.controls.is_some()))
    }

    /// One lane of the result. Operands that it does not take must be exact.
    #[inline(always)]
    pub fn apply(&self, operands: [Cell; 4], floats: Floats) -> Result<Cell, Forbidden> {
        let [a, b, c, d] = operands;
        let worst = a.error_bound.max(b.error_bound).max(c.error_bound.max(d.error_bound));
        match self.evaluate([a.bits, b.bits, c.bits, d.bits]) {
            Ok(bits) if worst == ErrorBound::EXACT && self.stays_exact(floats) => Ok(Cell::exact(bits)),
            outcome => self.with_doubt(outcome, &operands, worst, floats),
        }
    }

    /// Its function, if that takes at most two operands and [stays exact](Self::stays_exact).
    pub fn simple(&self, floats: Floats) -> Option<LaneFunction> {
        match self.function {
            Function::Plain(function) if self.count <= 2 && self.stays_exact(floats) => Some(function),
            _ => None,
        }
    }

    /// Applies a binary operation that cannot have undefined behaviour.
    pub fn combine(&self, a: Cell, b: Cell, floats: Floats) -> Cell {
        self.apply([a, b, Cell::default(), Cell::default()], floats).unwrap_or(Cell::UNDEFINED)
    }

    /// What a device that computes intermediate results at the width of the result may give in place of `bits`.
    fn stray(&self, bits: u64, operands: &[Cell; 4]) -> Option<f64> {
        let ScalarType::Float(width) = self.result else { return None };
        let operands = std::array::from_fn(|at| decode_float(operands[at].bits, width));
        steps::lane_stray(self.operation, width, operands).filter(|_| decode_float(bits, width).is_finite())
    }

    #[inline(never)]
    fn with_doubt(
        &self,
        outcome: Result<u64, Failure>,
        operands: &[Cell; 4],
        worst: ErrorBound,
        floats: Floats,
    ) -> Result<Cell, Forbidden> {
        let outcome = match floats.controls {
            Some(controls) if self.has_floats => {
                self.evaluate_under(controls, operands.map(|cell| cell.bits))
            }
            _ => outcome,
        };
        let bits = match outcome {
            Ok(bits) if floats.narrows_steps && self.result == ScalarType::Float(16) => {
                self.stray(bits, operands).map_or(bits, |stray| encode_float(stray, 16))
            }
            Ok(bits) => bits,
            // A float that does not fit an integer harms no device, and compilers speculate the conversion.
            Err(Failure::UndefinedBehavior) if worst == ErrorBound::EXACT && !self.has_floats => {
                return Err(Forbidden);
            }
            Err(_) if worst == ErrorBound::EXACT => return Ok(Cell::UNDEFINED),
            Err(_) => return Ok(Cell { bits: 0, error_bound: worst.of_bits() }),
        };
        let absorbing = match self.operation {
            Operation::Core(Op::LogicalAnd | Op::BitwiseAnd | Op::IMul) => Some(Cell::exact(0)),
            Operation::Core(Op::LogicalOr) => Some(Cell::exact(1)),
            _ => None,
        };
        let error_bound = match absorbing {
            Some(cell) if operands[..2].contains(&cell) => ErrorBound::EXACT,
            _ if worst == ErrorBound::EXACT && !floats.tracks_rounding => ErrorBound::EXACT,
            _ if worst.is_undefined() => self.undefined_result(operands, worst),
            _ if worst >= ErrorBound::UNSURE || !self.has_floats => worst.of_bits(),
            _ => self.rounding(bits, operands, floats),
        };
        Ok(Cell { bits, error_bound })
    }
}

fn lanes(operands: &[Scalar]) -> [ScalarType; 4] {
    std::array::from_fn(|at| operands.get(at).map_or(ScalarType::Bool, |scalar| scalar.lane()))
}
