//! The operations that mix lanes, apart from linear algebra on floats.

use super::ScalarType::{Bool, Float, Int};
use super::number::{decode_float, encode_float, sign_bit, sign_extend, truncate};
use super::{Failure, Operation, Shape, Value, defined_unless, linear, require};
use crate::grammar::{Glsl, Op, OpenCl};

const WORD: Shape = Shape::vector(Int(32), 1);
const TWO_WORDS: Shape = Shape::vector(Int(32), 2);
const DOUBLE: Shape = Shape::vector(Float(64), 1);

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Signed,
    Unsigned,
}

use Sign::{Signed, Unsigned};

impl Sign {
    fn read(self, bits: u64, width: u8) -> i128 {
        if self == Signed { sign_extend(bits, width).into() } else { bits.into() }
    }

    /// The least and greatest integers of a width.
    fn limits(self, width: u8) -> (i128, i128) {
        let least = if self == Signed { -i128::from(sign_bit(width)) } else { 0 };
        (least, least + i128::from(truncate(u64::MAX, width)))
    }
}

/// How a float is stored in a field of a packed word.
#[derive(Clone, Copy)]
enum Field {
    Half,
    Normalized(Sign),
}

pub(super) fn is_exact(operation: Operation) -> bool {
    match operation {
        Operation::Core(Op::Any | Op::All | Op::Bitcast | Op::Transpose)
        | Operation::Core(Op::VectorExtractDynamic | Op::VectorInsertDynamic)
        | Operation::Glsl(Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32)
        | Operation::OpenCl(OpenCl::select | OpenCl::shuffle | OpenCl::shuffle2) => true,
        Operation::Core(op) => dot_signs(op).is_some(),
        _ => false,
    }
}

pub(super) fn evaluate(operation: Operation, result: Shape, operands: &[Value]) -> Result<Value, Failure> {
    use Field::{Half, Normalized};
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    if let Core(op) = operation
        && let Some(signs) = dot_signs(op)
    {
        return match (op, operands) {
            (Op::SDot | Op::UDot | Op::SUDot, [a, b]) => integer_dot(signs, result, [a, b], None),
            (Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat, [a, b, accumulator]) => {
                integer_dot(signs, result, [a, b], Some(accumulator))
            }
            _ => Err(Failure::Unmodeled),
        };
    }
    let value = match (operation, operands) {
        (Core(op @ (Op::Any | Op::All)), [vector]) => {
            require(vector.shape == Shape::vector(Bool, vector.shape.rows))?;
            let needed = if op == Op::Any { 1 } else { vector.shape.rows.into() };
            Value::from_fn(Shape::vector(Bool, 1), |_| (vector.used().sum::<u64>() >= needed).into())
        }
        (Core(Op::Transpose), [Value { shape, lanes }]) => {
            let (rows, columns) = (usize::from(shape.rows), usize::from(shape.columns));
            let transposed = Shape { rows: shape.columns, columns: shape.rows, ..*shape };
            Value::from_fn(transposed, |at| lanes[at % columns * rows + at / columns])
        }
        (Core(Op::VectorExtractDynamic), [vector, index]) => {
            require(result == Shape::vector(vector.shape.scalar, 1))?;
            let index = position(vector, index)?;
            Value::from_fn(result, |_| vector.lanes[index])
        }
        (Core(Op::VectorInsertDynamic), [vector, component, index]) => {
            require(result == vector.shape && component.shape == Shape::vector(result.scalar, 1))?;
            let index = position(vector, index)?;
            Value::from_fn(result, |at| if at == index { component.lanes[0] } else { vector.lanes[at] })
        }
        (Core(Op::Bitcast), [value]) => bitcast(value, result)?,
        (G(Glsl::UnpackDouble2x32), [value]) if value.shape == DOUBLE => bitcast(value, TWO_WORDS)?,
        (G(Glsl::PackDouble2x32), [value]) if value.shape == TWO_WORDS && result == DOUBLE => {
            let double = bitcast(value, DOUBLE)?;
            defined_unless(double.has_nan() || double.has_infinity(), double)?
        }
        (G(Glsl::PackHalf2x16), [vector]) => pack(vector, 2, Half)?,
        (G(Glsl::PackSnorm2x16), [vector]) => pack(vector, 2, Normalized(Signed))?,
        (G(Glsl::PackUnorm2x16), [vector]) => pack(vector, 2, Normalized(Unsigned))?,
        (G(Glsl::PackSnorm4x8), [vector]) => pack(vector, 4, Normalized(Signed))?,
        (G(Glsl::PackUnorm4x8), [vector]) => pack(vector, 4, Normalized(Unsigned))?,
        (G(Glsl::UnpackHalf2x16), [word]) => unpack(word, 2, Half)?,
        (G(Glsl::UnpackSnorm2x16), [word]) => unpack(word, 2, Normalized(Signed))?,
        (G(Glsl::UnpackUnorm2x16), [word]) => unpack(word, 2, Normalized(Unsigned))?,
        (G(Glsl::UnpackSnorm4x8), [word]) => unpack(word, 4, Normalized(Signed))?,
        (G(Glsl::UnpackUnorm4x8), [word]) => unpack(word, 4, Normalized(Unsigned))?,
        (Cl(OpenCl::select), [a, b, condition]) => select(a, b, condition)?,
        (Cl(OpenCl::shuffle), [a, mask]) => shuffle(&[a], mask)?,
        (Cl(OpenCl::shuffle2), [a, b, mask]) => shuffle(&[a, b], mask)?,
        _ => linear::evaluate(operation, result, operands)?,
    };
    require(value.shape == result).map(|()| value)
}

/// A negative index is zero-extended, so it too lies past the end.
fn position(vector: &Value, index: &Value) -> Result<usize, Failure> {
    require(
        vector.shape.columns == 1 && matches!(index.shape, Shape { scalar: Int(_), rows: 1, columns: 1 }),
    )?;
    let inside = index.lanes[0] < vector.shape.rows.into();
    inside.then_some(index.lanes[0] as usize).ok_or(Failure::UndefinedBehavior)
}

/// A scalar condition holds if it is not zero, but a vector's lane only if its highest bit is set.
fn select(a: &Value, b: &Value, condition: &Value) -> Result<Value, Failure> {
    let width = a.shape.scalar.width();
    require(a.shape == b.shape && condition.shape == Shape::vector(Int(width), a.shape.rows))?;
    let tested = if a.shape.rows == 1 { u64::MAX } else { sign_bit(width) };
    Ok(Value::from_fn(a.shape, |at| if condition.lanes[at] & tested == 0 { a } else { b }.lanes[at]))
}

fn shuffle(sources: &[&Value], mask: &Value) -> Result<Value, Failure> {
    let Shape { scalar, rows, .. } = sources[0].shape;
    require(
        rows.is_power_of_two() && sources.iter().all(|source| source.shape == Shape::vector(scalar, rows)),
    )?;
    require(mask.shape == Shape::vector(Int(scalar.width()), mask.shape.rows))?;
    Ok(Value::from_fn(Shape::vector(scalar, mask.shape.rows), |at| {
        let (index, rows) = (mask.lanes[at] as usize, usize::from(rows));
        sources[index / rows % sources.len()].lanes[index % rows]
    }))
}

/// Lower lanes take the less significant bits.
fn bitcast(value: &Value, result: Shape) -> Result<Value, Failure> {
    let [from, to] = [value.shape, result].map(|shape| usize::from(shape.scalar.width()));
    require([value.shape, result].iter().all(|shape| shape.scalar != Bool && shape.columns == 1))?;
    require(from * value.shape.lanes() == to * result.lanes())?;
    let bits_from = |bit: usize| value.lanes[bit / from] >> (bit % from);
    Ok(Value::from_fn(result, |at| {
        (0..to).step_by(from).fold(0, |lane, bit| lane | bits_from(at * to + bit) << bit)
    }))
}

fn pack(vector: &Value, count: u8, field: Field) -> Result<Value, Failure> {
    require(vector.shape == Shape::vector(Float(32), count))?;
    let width = 32 / count;
    let fields = Value::from_fn(Shape::vector(Int(width), count), |at| {
        let x = decode_float(vector.lanes[at], 32);
        match field {
            Field::Half => encode_float(x, 16),
            Field::Normalized(sign) => {
                let clamped = x.clamp(if sign == Signed { -1.0 } else { 0.0 }, 1.0);
                libm::roundeven(clamped * sign.limits(width).1 as f64) as i64 as u64
            }
        }
    });
    defined_unless(matches!(field, Field::Normalized(_)) && vector.has_nan(), bitcast(&fields, WORD)?)
}

fn unpack(word: &Value, count: u8, field: Field) -> Result<Value, Failure> {
    require(word.shape == WORD)?;
    let width = 32 / count;
    let fields = bitcast(word, Shape::vector(Int(width), count))?.lanes;
    let read = |bits| match field {
        Field::Half => decode_float(bits, 16),
        Field::Normalized(sign) => (sign.read(bits, width) as f64 / sign.limits(width).1 as f64).max(-1.0),
    };
    Ok(Value::from_fn(Shape::vector(Float(32), count), |at| encode_float(read(fields[at]), 32)))
}

fn dot_signs(op: Op) -> Option<[Sign; 2]> {
    match op {
        Op::SDot | Op::SDotAccSat => Some([Signed, Signed]),
        Op::UDot | Op::UDotAccSat => Some([Unsigned, Unsigned]),
        Op::SUDot | Op::SUDotAccSat => Some([Signed, Unsigned]),
        _ => None,
    }
}

fn integer_dot(
    signs: [Sign; 2],
    result: Shape,
    vectors: [&Value; 2],
    accumulator: Option<&Value>,
) -> Result<Value, Failure> {
    let unpacked = |vector: &Value| match vector.shape {
        WORD => bitcast(vector, Shape::vector(Int(8), 4)),
        shape => require(shape.rows > 1 && shape.columns == 1).map(|()| *vector),
    };
    let (a, b) = (unpacked(vectors[0])?, unpacked(vectors[1])?);
    let (Int(from), Int(to)) = (a.shape.scalar, result.scalar) else { return Err(Failure::Unmodeled) };
    require(vectors[0].shape == vectors[1].shape && from <= to && result.lanes() == 1)?;
    let factors = a.used().zip(b.used()).map(|(a, b)| (signs[0].read(a, from), signs[1].read(b, from)));
    let Some(accumulator) = accumulator else {
        let sum = factors.fold(0, |sum: i128, (a, b)| sum.wrapping_add(a.wrapping_mul(b)));
        return Ok(Value::from_fn(result, |_| sum as u64));
    };
    require(accumulator.shape == result)?;
    // Only the last addition saturates. The order of the others is open, so none may overflow in any order.
    let (mut lowest, mut highest) = (0i128, 0i128);
    for product in factors.map(|(a, b)| a.saturating_mul(b)) {
        lowest = lowest.saturating_add(product.min(0));
        highest = highest.saturating_add(product.max(0));
    }
    let (least, greatest) = signs[0].limits(to);
    let sum = defined_unless(lowest < least || highest > greatest, lowest + highest)?;
    let total = (sum + signs[0].read(accumulator.lanes[0], to)).clamp(least, greatest);
    Ok(Value::from_fn(result, |_| total as u64))
}
