//! A scalar in the code being written. Each operator and method writes the instruction that suits its type.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use spirel_core::grammar::{ExtSet, Glsl, Op};
use spirel_core::scalar::number::encode_float;
use spirel_ir::{Id, Operands};

use super::{LONG_DIVIDE, Writer};
use crate::builder::fraction_bits;

/// A float, an integer or a boolean. Integers compare as signed, and `>>` shifts in zeros.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    writer: &'a Writer,
    id: Id,
}

/// A second operand: a value, or a number that takes the type of the first.
pub trait Term<'a>: Copy {
    fn like(self, model: Value<'a>) -> Value<'a>;
}

impl<'a> Term<'a> for Value<'a> {
    fn like(self, _: Value<'a>) -> Value<'a> {
        self
    }
}

impl<'a> Term<'a> for f64 {
    fn like(self, model: Value<'a>) -> Value<'a> {
        encode_float(self, model.width() as u8).like(model)
    }
}

impl<'a> Term<'a> for u64 {
    fn like(self, model: Value<'a>) -> Value<'a> {
        model.writer.make(|b| b.int(b.ty(model.id), self))
    }
}

impl<'a> Term<'a> for u32 {
    fn like(self, model: Value<'a>) -> Value<'a> {
        u64::from(self).like(model)
    }
}

impl<'a> Term<'a> for i32 {
    fn like(self, model: Value<'a>) -> Value<'a> {
        (i64::from(self) as u64).like(model)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $float:ident $integer:ident $boolean:ident,)*) => {$(
        impl<'a, T: Term<'a>> $trait<T> for Value<'a> {
            type Output = Value<'a>;

            fn $method(self, other: T) -> Value<'a> {
                let op = if self.is_float() { Op::$float } else if self.width() == 1 { Op::$boolean } else { Op::$integer };
                self.binary(op, other)
            }
        }

        impl<'a> $trait<Value<'a>> for f64 {
            type Output = Value<'a>;

            fn $method(self, other: Value<'a>) -> Value<'a> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add add: FAdd IAdd Nop,
    Sub sub: FSub ISub Nop,
    Mul mul: FMul IMul Nop,
    BitAnd bitand: Nop BitwiseAnd LogicalAnd,
    BitOr bitor: Nop BitwiseOr LogicalOr,
    BitXor bitxor: Nop BitwiseXor LogicalNotEqual,
}

/// Floats are divided to 2.5 ULP. Doubles are divided by a routine, as Vulkan promises no more for them than that.
impl<'a, T: Term<'a>> Div<T> for Value<'a> {
    type Output = Value<'a>;

    fn div(self, other: T) -> Value<'a> {
        let other = other.like(self);
        if self.width() == 64 { LONG_DIVIDE.apply(&[self, other]) } else { self.rough_quotient(other) }
    }
}

impl<'a> Div<Value<'a>> for f64 {
    type Output = Value<'a>;

    fn div(self, other: Value<'a>) -> Value<'a> {
        other.constant(self) / other
    }
}

impl<'a, T: Term<'a>> Shl<T> for Value<'a> {
    type Output = Value<'a>;

    fn shl(self, amount: T) -> Value<'a> {
        self.binary(Op::ShiftLeftLogical, amount.like(self).resize(self.width()))
    }
}

impl<'a, T: Term<'a>> Shr<T> for Value<'a> {
    type Output = Value<'a>;

    fn shr(self, amount: T) -> Value<'a> {
        self.binary(Op::ShiftRightLogical, amount.like(self).resize(self.width()))
    }
}

impl<'a> Neg for Value<'a> {
    type Output = Value<'a>;

    fn neg(self) -> Value<'a> {
        if self.is_float() {
            self.writer.make(|b| b.apply(Op::FNegate, b.ty(self.id), &[self.id]))
        } else {
            self.constant(0) - self
        }
    }
}

impl<'a> Not for Value<'a> {
    type Output = Value<'a>;

    fn not(self) -> Value<'a> {
        self.writer.make(|b| match b.ty(self.id) {
            ty if b.is_bool(ty) => b.apply(Op::LogicalNot, ty, &[self.id]),
            _ => b.not(self.id),
        })
    }
}

macro_rules! comparisons {
    ($($name:ident: $float:ident $integer:ident,)*) => {$(
        pub fn $name(self, other: impl Term<'a>) -> Value<'a> {
            let (op, other) = (if self.is_float() { Op::$float } else { Op::$integer }, other.like(self));
            self.writer.make(|b| b.compare(op, self.id, other.id))
        }
    )*};
}

impl<'a> Value<'a> {
    pub(super) fn new(writer: &'a Writer, id: Id) -> Value<'a> {
        Value { writer, id }
    }

    pub fn id(self) -> Id {
        self.id
    }

    pub(super) fn writer(self) -> &'a Writer {
        self.writer
    }

    pub(super) fn ty(self) -> Id {
        self.writer.builder().ty(self.id)
    }

    pub fn width(self) -> u32 {
        let ty = self.ty();
        self.writer.builder().width(ty)
    }

    pub fn is_float(self) -> bool {
        let ty = self.ty();
        self.writer.builder().is_float(ty)
    }

    /// `single` for a float, and `double` for a double.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        if self.width() == 64 { double } else { single }
    }

    /// A constant of the same type.
    pub fn constant(self, number: impl Term<'a>) -> Value<'a> {
        number.like(self)
    }

    /// A 32-bit integer.
    pub fn word(self, number: i32) -> Value<'a> {
        self.writer.make(|b| b.u32_constant(number as u32))
    }

    /// A conversion, unless the value has the type `ty` already.
    pub fn convert(self, op: Op, ty: Id) -> Value<'a> {
        self.writer.make(|b| {
            let result = b.convert(op, self.id, ty);
            if result != self.id && super::rounds(op) {
                self.writer.forbid_contraction(b, result);
            }
            result
        })
    }

    pub fn binary(self, op: Op, other: impl Term<'a>) -> Value<'a> {
        let (other, is_float) = (other.like(self), self.is_float());
        self.writer.make(|b| {
            let result = b.binary(op, self.id, other.id);
            if is_float {
                self.writer.forbid_contraction(b, result);
            }
            result
        })
    }

    pub fn glsl(self, inst: Glsl, others: &[Value<'a>]) -> Value<'a> {
        self.writer.make(|b| {
            let head = [b.import_of(ExtSet::Glsl).into(), inst.0.into(), self.id.into()];
            let operands: Operands = head.into_iter().chain(others.iter().map(|it| it.id.into())).collect();
            b.emit(Op::ExtInst, b.ty(self.id), &operands)
        })
    }

    comparisons! {
        equals: FOrdEqual IEqual,
        differs: FUnordNotEqual INotEqual,
        less: FOrdLessThan SLessThan,
        at_most: FOrdLessThanEqual SLessThanEqual,
        greater: FOrdGreaterThan SGreaterThan,
        at_least: FOrdGreaterThanEqual SGreaterThanEqual,
        less_unsigned: Nop ULessThan,
    }

    /// `yes` if this boolean holds, and else `no`.
    pub fn pick(self, yes: Value<'a>, no: impl Term<'a>) -> Value<'a> {
        let no = no.like(yes);
        self.writer.make(|b| b.select(self.id, yes.id, no.id))
    }

    /// This value, or `other` if `test` holds.
    pub fn unless(self, test: Value<'a>, other: impl Term<'a>) -> Value<'a> {
        test.pick(other.like(self), self)
    }

    pub fn negated_if(self, test: Value<'a>) -> Value<'a> {
        self.unless(test, -self)
    }

    /// For floats, a NaN gives the other operand.
    pub fn min(self, other: impl Term<'a>) -> Value<'a> {
        let other = other.like(self);
        if self.is_float() { self.glsl(Glsl::NMin, &[other]) } else { self.less(other).pick(self, other) }
    }

    pub fn max(self, other: impl Term<'a>) -> Value<'a> {
        let other = other.like(self);
        if self.is_float() { self.glsl(Glsl::NMax, &[other]) } else { self.less(other).pick(other, self) }
    }

    pub fn clamp(self, low: impl Term<'a>, high: impl Term<'a>) -> Value<'a> {
        self.max(low).min(high)
    }

    pub fn abs(self) -> Value<'a> {
        if self.is_float() { self.glsl(Glsl::FAbs, &[]) } else { self.negated_if(self.less(0)) }
    }

    pub fn floor(self) -> Value<'a> {
        self.glsl(Glsl::Floor, &[])
    }

    pub fn trunc(self) -> Value<'a> {
        self.glsl(Glsl::Trunc, &[])
    }

    /// lavapipe's `RoundEven` can be wrong for doubles. Adding 2^52 leaves no bits for a fraction, so it rounds too.
    pub fn rint(self) -> Value<'a> {
        if self.width() < 64 {
            return self.glsl(Glsl::RoundEven, &[]);
        }
        let (size, shift) = (self.abs(), 2f64.powi(52));
        self.unless(size.less(shift), (size + shift - shift).with_sign_of(self))
    }

    /// The device's own division.
    pub fn rough_quotient(self, divisor: Value<'a>) -> Value<'a> {
        self.binary(Op::FDiv, divisor)
    }

    /// A shift to the right that keeps the sign.
    pub fn shift_signed(self, amount: u32) -> Value<'a> {
        self.binary(Op::ShiftRightArithmetic, amount)
    }

    /// Whether this integer has any bit of `mask`.
    pub fn has(self, mask: impl Term<'a>) -> Value<'a> {
        (self & mask).differs(0)
    }

    pub fn integer_type(self, width: u32) -> Id {
        self.writer.builder().int_type(width)
    }

    pub fn float_type(self, width: u32) -> Id {
        self.writer.builder().float_type(width)
    }

    /// The same number in `width` bits. An integer is unsigned, and a boolean is 0 or 1.
    pub fn resize(self, width: u32) -> Value<'a> {
        match self.width() {
            _ if self.is_float() => self.convert(Op::FConvert, self.float_type(width)),
            1 => self.pick(self.word(1).resize(width), 0),
            _ => self.convert(Op::UConvert, self.integer_type(width)),
        }
    }

    pub fn resize_signed(self, width: u32) -> Value<'a> {
        self.convert(Op::SConvert, self.integer_type(width))
    }

    /// This signed integer, as a float like `model`.
    pub fn to_float(self, model: Value<'a>) -> Value<'a> {
        self.convert(Op::ConvertSToF, model.ty())
    }

    /// This whole number, as a signed 32-bit integer.
    pub fn to_word(self) -> Value<'a> {
        self.convert(Op::ConvertFToS, self.integer_type(32))
    }

    pub fn bits(self) -> Value<'a> {
        self.convert(Op::Bitcast, self.integer_type(self.width()))
    }

    /// The float that has these bits.
    pub fn as_float(self) -> Value<'a> {
        self.convert(Op::Bitcast, self.float_type(self.width()))
    }

    /// The bits in the fraction of a float of this width.
    pub fn precision(self) -> u32 {
        fraction_bits(self.width())
    }

    /// The bias of the exponent of a float of this width.
    pub fn bias(self) -> u32 {
        (1 << (self.width() - self.precision() - 2)) - 1
    }

    pub fn sign_mask(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn infinity_bits(self) -> u64 {
        self.sign_mask() - (1 << self.precision())
    }

    /// The bits of a float, without its sign.
    pub fn magnitude(self) -> Value<'a> {
        self.bits() & (self.sign_mask() - 1)
    }

    /// Whether a float has its sign bit.
    pub fn is_negative(self) -> Value<'a> {
        self.bits().less(0)
    }

    pub fn is_zero(self) -> Value<'a> {
        self.magnitude().equals(0)
    }

    pub fn is_nan(self) -> Value<'a> {
        self.magnitude().greater(self.infinity_bits())
    }

    pub fn is_infinite(self) -> Value<'a> {
        self.magnitude().equals(self.infinity_bits())
    }

    pub fn is_finite(self) -> Value<'a> {
        self.magnitude().less(self.infinity_bits())
    }

    /// Whether a float is finite and not zero.
    pub fn is_regular(self) -> Value<'a> {
        (self.magnitude() - 1).less_unsigned(self.infinity_bits() - 1)
    }

    pub fn with_sign_of(self, other: Value<'a>) -> Value<'a> {
        (self.magnitude() | (other.bits() & self.sign_mask())).as_float()
    }

    /// The polynomial in this value that has these coefficients, the constant first, by Horner's rule.
    pub fn polynomial(self, coefficients: impl DoubleEndedIterator<Item = f64>) -> Value<'a> {
        let terms = coefficients.rev().map(|coefficient| self.constant(coefficient));
        terms.reduce(|sum, coefficient| sum * self + coefficient).unwrap_or(self)
    }
}
