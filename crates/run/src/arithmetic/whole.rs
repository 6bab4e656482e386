//! Operations that mix lanes, applied to cells.

use smallvec::SmallVec;
use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::number::{decode_float, encode_float, narrow, sign_bit};
use spirel_core::scalar::{self, Failure, Operation, ScalarType, Shape, Value};

use super::Floats;
use super::rounding::{float_error_bound, gap, ulp};
use super::steps::whole_stray;
use crate::{Cell, ErrorBound};

type Lanes<T> = [T; Value::MAX_LANES];

/// The operands of one operation.
#[derive(Default)]
pub(crate) struct Operands {
    values: SmallVec<[Value; 3]>,
    error_bound: SmallVec<[Lanes<ErrorBound>; 3]>,
}

impl Operands {
    pub fn push(&mut self, shape: Shape, cell: impl Fn(usize) -> Cell) {
        self.values.push(Value::from_fn(shape, |at| cell(at).bits));
        self.error_bound.push(std::array::from_fn(|at| {
            if at < shape.lanes() { cell(at).error_bound } else { ErrorBound::EXACT }
        }));
    }

    /// The lanes of the result, unless the operands do not suit the operation.
    pub fn apply(&mut self, operation: Operation, shape: Shape, floats: Floats) -> Option<Lanes<Cell>> {
        let Some(controls) = floats.controls.filter(|_| !scalar::is_exact(operation)) else {
            return self.evaluate(operation, shape, floats);
        };
        for Value { shape, lanes } in &mut self.values {
            *lanes = lanes.map(|bits| controls.flushed(bits, shape.scalar));
        }
        let cells = self.evaluate(operation, shape, floats)?;
        Some(cells.map(|cell| Cell { bits: controls.flushed(cell.bits, shape.scalar), ..cell }))
    }

    fn evaluate(&self, operation: Operation, shape: Shape, floats: Floats) -> Option<Lanes<Cell>> {
        let worst = self.error_bound.iter().flatten().copied().max().unwrap_or_default();
        let mut result = match scalar::evaluate(operation, shape, &self.values) {
            Ok(result) => result,
            Err(Failure::Unmodeled) => return None,
            Err(_) if worst == ErrorBound::EXACT => return Some([Cell::UNDEFINED; Value::MAX_LANES]),
            Err(_) => return Some([Cell { bits: 0, error_bound: worst.of_bits() }; Value::MAX_LANES]),
        };
        let is_half = shape.scalar == ScalarType::Float(16) && !scalar::is_exact(operation);
        if floats.narrows_steps && is_half && worst < ErrorBound::UNSURE {
            self.narrow_steps(operation, &mut result);
        }
        let has_floats = self
            .values
            .iter()
            .chain([&result])
            .any(|value| matches!(value.shape.scalar, ScalarType::Float(_)));
        let error_bound = match operation {
            _ if worst == ErrorBound::EXACT && !(has_floats && floats.tracks_rounding) => {
                [worst; Value::MAX_LANES]
            }
            Operation::Core(Op::Bitcast) => self.reinterpreted(shape),
            Operation::OpenCl(OpenCl::select | OpenCl::shuffle | OpenCl::shuffle2) => {
                self.chosen(operation, shape)
            }
            _ if worst >= ErrorBound::UNSURE || !has_floats || scalar::is_exact(operation) => {
                [worst.of_bits(); Value::MAX_LANES]
            }
            _ => self.rounding(operation, &result, floats),
        };
        Some(std::array::from_fn(|at| Cell { bits: result.lanes[at], error_bound: error_bound[at] }))
    }

    /// A bit cast. Each result lane inherits the uncertainty of the lanes whose bits it has.
    fn reinterpreted(&self, shape: Shape) -> Lanes<ErrorBound> {
        let [from, to] = [self.values[0].shape, shape].map(|shape| usize::from(shape.scalar.width()));
        std::array::from_fn(|at| {
            let sources = self.error_bound[0].get(at * to / from..((at + 1) * to).div_ceil(from));
            let worst = sources.and_then(|bounds| bounds.iter().copied().max()).unwrap_or_default();
            if !worst.is_undefined() || from < 8 || to < 8 {
                return worst.of_bits();
            }
            let is_inexact = |byte: usize| {
                let source = self.error_bound[0].get(8 * byte / from).copied().unwrap_or_default();
                source.inexact_bytes() >> (byte % (from / 8)) & 1
            };
            let bytes = at * to / 8..(at + 1) * to / 8;
            worst.in_bytes(bytes.rev().fold(0, |mask, byte| mask << 1 | is_inexact(byte)), to / 8)
        })
    }

    /// An operation whose last operand picks lanes of the others. Applying it to lane numbers shows which.
    fn chosen(&self, operation: Operation, shape: Shape) -> Lanes<ErrorBound> {
        let (mut numbered, last) = (self.values.clone(), self.values.len() - 1);
        for (position, value) in numbered[..last].iter_mut().enumerate() {
            *value = Value::from_fn(value.shape, |at| (position * Value::MAX_LANES + at) as u64);
        }
        let picks =
            scalar::evaluate(operation, shape, &numbered).map_or([0; Value::MAX_LANES], |value| value.lanes);
        std::array::from_fn(|at| {
            self.error_bound.as_flattened()[picks[at] as usize].max(self.error_bound[last][at].of_bits())
        })
    }

    fn rounding(&self, operation: Operation, result: &Value, floats: Floats) -> Lanes<ErrorBound> {
        let is_lost = |value: &Value| value.has_nan() || value.has_infinity();
        let has_doubtful_integers = self.values.iter().zip(&self.error_bound).any(|(value, error_bound)| {
            !matches!(value.shape.scalar, ScalarType::Float(_))
                && error_bound.iter().any(|&bound| bound != ErrorBound::EXACT)
        });
        if has_doubtful_integers
            || self.values.iter().any(is_lost)
            || whole_stray(operation, &self.values, result).is_some()
        {
            return [ErrorBound::UNSURE; Value::MAX_LANES];
        }
        let distances = match operation {
            Operation::Core(_) => self.product_distances(operation, result.shape),
            _ => self.spread(operation, result),
        };
        std::array::from_fn(|at| match result.shape.scalar {
            ScalarType::Float(width) => {
                let x = decode_float(result.lanes[at], width);
                let rounds = operation != Operation::Glsl(Glsl::UnpackHalf2x16);
                float_error_bound(
                    x,
                    width,
                    distances[at] + if rounds { 4.0 * ulp(width) * x.abs() } else { 0.0 },
                    floats,
                )
            }
            _ if distances[at] == 0.0 => ErrorBound::EXACT,
            _ => ErrorBound::UNSURE,
        })
    }

    /// Puts in each finite lane of `result` what it may become if the steps are taken in half precision.
    fn narrow_steps(&self, operation: Operation, result: &mut Value) {
        let stray = whole_stray(operation, &self.values, result);
        let distances = match operation {
            Operation::Core(_) => self.product_distances(operation, result.shape),
            _ => [0.0; Value::MAX_LANES],
        };
        for (bits, distance) in result.lanes[..result.shape.lanes()].iter_mut().zip(distances) {
            let stray = stray.or(distance.is_infinite().then_some(f64::NAN));
            if let Some(stray) = stray.filter(|_| decode_float(*bits, 16).is_finite()) {
                *bits = encode_float(stray, 16);
            }
        }
    }

    /// A sum of products moves no further than the same sum of magnitudes does when all grow. If that sum
    /// overflows, so may a part of the true one.
    fn product_distances(&self, operation: Operation, shape: Shape) -> Lanes<f64> {
        let (width, wide) = (shape.scalar.width(), ScalarType::Float(64));
        let [plain, grown] = [0.0, 1.0].map(|growth| {
            let magnitudes = self.values.iter().zip(&self.error_bound).map(|(value, error_bound)| {
                Value::from_fn(Shape { scalar: wide, ..value.shape }, |at| {
                    let x = decode_float(value.lanes[at] & !sign_bit(width), width);
                    (x + growth * (error_bound[at].distance() + 2.0 * ulp(width) * x)).to_bits()
                })
            });
            scalar::evaluate(
                operation,
                Shape { scalar: wide, ..shape },
                &magnitudes.collect::<SmallVec<[Value; 3]>>(),
            )
        });
        let (Ok(plain), Ok(grown)) = (plain, grown) else { return [f64::INFINITY; Value::MAX_LANES] };
        std::array::from_fn(|at| match narrow(f64::from_bits(plain.lanes[at]), width) {
            f64::INFINITY => f64::INFINITY,
            _ => gap(wide, plain.lanes[at], grown.lanes[at]),
        })
    }

    /// How far each lane of the result moves as each lane of the operands moves by its error bound and a little more.
    fn spread(&self, operation: Operation, result: &Value) -> Lanes<f64> {
        let (mut total, mut moved) = ([0.0; Value::MAX_LANES], self.values.clone());
        for (position, value) in self.values.iter().enumerate() {
            let ScalarType::Float(width) = value.shape.scalar else { continue };
            for (lane, bits) in value.used().enumerate() {
                let (x, error_bound) = (decode_float(bits, width), self.error_bound[position][lane]);
                let step = error_bound.distance() + 4.0 * ulp(width) * x.abs();
                let mut furthest = [0f64; Value::MAX_LANES];
                for end in if step == 0.0 && error_bound == ErrorBound::EITHER_ZERO {
                    [0.0, -0.0]
                } else {
                    [x - step, x + step]
                } {
                    moved[position].lanes[lane] = encode_float(end, width);
                    let Ok(other) = scalar::evaluate(operation, result.shape, &moved) else {
                        return [f64::INFINITY; Value::MAX_LANES];
                    };
                    for (at, furthest) in furthest.iter_mut().enumerate() {
                        *furthest = furthest.max(gap(result.shape.scalar, result.lanes[at], other.lanes[at]));
                    }
                }
                moved[position].lanes[lane] = bits;
                total.iter_mut().zip(furthest).for_each(|(total, furthest)| *total += furthest);
            }
        }
        total
    }
}
