//! Reading and making constants. Specialisation constants are not constants here: their values may change.

use spirel_core::grammar::Op;
use spirel_core::scalar::Value;

use crate::{Arena, Id, Operand, Operands};

impl Arena {
    /// Whether `id` is a constant.
    #[inline]
    pub fn is_constant(&self, id: Id) -> bool {
        matches!(
            self.op(id),
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull | Op::ConstantComposite
        )
    }

    /// Whether `id` is an `OpUndef`.
    #[inline]
    pub fn is_undef(&self, id: Id) -> bool {
        self.op(id) == Op::Undef
    }

    /// The bits of a scalar constant, zero-extended.
    #[inline]
    pub fn constant_bits(&self, id: Id) -> Option<u64> {
        match (self.op(id), self.operands(id)) {
            (Op::ConstantTrue, _) => Some(1),
            (Op::ConstantFalse, _) => Some(0),
            (Op::ConstantNull, _) => {
                matches!(self.op(self.ty(id)), Op::TypeBool | Op::TypeInt | Op::TypeFloat).then_some(0)
            }
            (Op::Constant, &[Operand::Literal(word)]) => {
                let width = self.literal(self.ty(id), 0)?.clamp(1, 32);
                Some(u64::from(word & u32::MAX >> (32 - width)))
            }
            (Op::Constant, &[Operand::Literal(low), Operand::Literal(high)]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            _ => None,
        }
    }

    /// The value of an integer constant that is small and not negative, however its sign is read.
    #[inline]
    pub fn constant_index(&self, id: Id) -> Option<u32> {
        let bits = self.constant_bits(id)?;
        let width = self.literal(self.ty(id), 0)?.clamp(1, 32);
        (bits >> (width - 1) == 0).then_some(bits as u32)
    }

    /// The value of a constant whose type has a [shape](Arena::shape).
    #[inline]
    pub fn constant_value(&self, id: Id) -> Option<Value> {
        self.is_constant(id).then(|| self.read_constant(id))?
    }

    fn read_constant(&self, id: Id) -> Option<Value> {
        let mut value = Value { shape: self.shape(self.ty(id))?, lanes: [0; 16] };
        if value.shape.lanes() == 1 {
            value.lanes[0] = self.constant_bits(id)?;
            return Some(value);
        }
        let (rows, columns) = (usize::from(value.shape.rows), usize::from(value.shape.columns));
        let part = |whole: Id, index: usize, count: usize| match self.op(whole) {
            _ if count == 1 => whole,
            Op::ConstantNull => whole,
            Op::ConstantComposite => self.arg(whole, index),
            _ => Id::NONE,
        };
        for (at, lane) in value.lanes[..rows * columns].iter_mut().enumerate() {
            let scalar = part(part(id, at / rows, columns), at % rows, rows);
            *lane = if self.op(scalar) == Op::ConstantNull { 0 } else { self.constant_bits(scalar)? };
        }
        Some(value)
    }

    /// The constant of type `ty` that has this value.
    pub fn constant(&mut self, ty: Id, value: &Value) -> Id {
        let count = usize::from(value.shape.rows * value.shape.columns);
        self.constant_of_lanes(ty, &value.lanes[..count])
    }

    fn constant_of_lanes(&mut self, ty: Id, lanes: &[u64]) -> Id {
        let Some(count) = self.element_count(ty) else { return self.scalar_constant(ty, lanes[0]) };
        let element = self.element_type(ty, 0);
        let parts = lanes.chunks(lanes.len() / count as usize);
        let operands: Operands = parts.map(|part| self.constant_of_lanes(element, part).into()).collect();
        self.intern(Op::ConstantComposite, ty, &operands)
    }

    /// The constant of a boolean, integer or float type that has these bits.
    pub fn scalar_constant(&mut self, ty: Id, bits: u64) -> Id {
        let Some(width) = self.literal(ty, 0) else {
            return self.intern(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[]);
        };
        let signed = self.op(ty) == Op::TypeInt && self.literal(ty, 1) == Some(1);
        let spare = 64 - width.clamp(1, 64);
        let bits = if signed { ((bits << spare) as i64 >> spare) as u64 } else { bits };
        let words = [Operand::Literal(bits as u32), Operand::Literal((bits >> 32) as u32)];
        self.intern(Op::Constant, ty, &words[..if width > 32 { 2 } else { 1 }])
    }

    /// A boolean constant.
    pub fn bool_constant(&mut self, value: bool) -> Id {
        let ty = self.bool_type();
        self.scalar_constant(ty, value.into())
    }

    /// A constant of the unsigned 32-bit type.
    pub fn u32_constant(&mut self, value: u32) -> Id {
        let ty = self.intern(Op::TypeInt, Id::NONE, &[32.into(), 0.into()]);
        self.scalar_constant(ty, value.into())
    }

    /// The value of `ty` whose bits are all zero.
    pub fn zero(&mut self, ty: Id) -> Id {
        match self.shape(ty) {
            Some(shape) if shape.rows == 1 => self.scalar_constant(ty, 0),
            _ => self.intern(Op::ConstantNull, ty, &[]),
        }
    }

    /// The undefined value of `ty`.
    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }
}
