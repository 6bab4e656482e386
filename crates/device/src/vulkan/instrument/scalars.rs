//! Converts scalars of any type to and from the 32-bit words of the buffer. A narrower float travels as an `f32`.

use spirel_core::binary::NumberType;
use spirel_core::grammar::{Op, StorageClass};
use spirel_run::types::Scalar;

use super::editor::Editor;

/// How many words a scalar takes.
pub(super) fn word_count(scalar: Scalar) -> u32 {
    scalar.size().div_ceil(4)
}

impl Editor<'_, '_> {
    /// What the module's type `ty` is, if it is a boolean, an integer, an IEEE float or a physical pointer.
    fn scalar(&self, ty: u32) -> Option<Scalar> {
        match (self.view.binary.number_type(ty), self.view.definition(ty)?.0) {
            (Some(NumberType::Int { width, signed: true }), _) => Some(Scalar::Signed(width as u8)),
            (Some(NumberType::Int { width, signed: false }), _) => Some(Scalar::Unsigned(width as u8)),
            (Some(NumberType::Float { width, encoding: None }), _) => Some(Scalar::Float(width as u8)),
            (_, Op::TypeBool) => Some(Scalar::Bool),
            _ => (self.view.pointer(ty)?.class == StorageClass::PhysicalStorageBuffer)
                .then_some(Scalar::Unsigned(64)),
        }
    }

    /// Appends to `words` those of a scalar or a vector, and gives the type and the number of its components.
    pub fn lanes(&mut self, value: u32, words: &mut Vec<u32>) -> Option<(Scalar, u32)> {
        let ty = self.view.type_of(value)?;
        let (lane, components) = match self.view.definition(ty) {
            Some((Op::TypeVector, &[lane, count])) => {
                (lane, (0..count).map(|at| self.compute(Op::CompositeExtract, lane, &[value, at])).collect())
            }
            _ => (ty, vec![value]),
        };
        let scalar = self.scalar(lane)?;
        words.extend(components.iter().flat_map(|&component| self.words_of(component, scalar)));
        Some((scalar, components.len() as u32))
    }

    /// Converts a scalar to the words from which [`read_scalar`] takes it.
    pub fn words_of(&mut self, value: u32, scalar: Scalar) -> Vec<u32> {
        let (uint, [zero, one]) = (self.uint(), [0, 1].map(|number| self.constant(number)));
        let word = match scalar {
            Scalar::Bool => self.word(Op::Select, &[value, one, zero]),
            Scalar::Unsigned(32) => value,
            Scalar::Signed(..32) | Scalar::Unsigned(..32) => self.word(Op::UConvert, &[value]),
            Scalar::Float(16) | Scalar::Minifloat(_) => {
                let float = self.ty(Op::TypeFloat, &[32]);
                let widened = self.compute(Op::FConvert, float, &[value]);
                self.word(Op::Bitcast, &[widened])
            }
            _ if scalar.size() == 4 => self.word(Op::Bitcast, &[value]),
            _ => {
                let pair = self.ty(Op::TypeVector, &[uint, 2]);
                let halves = self.compute(Op::Bitcast, pair, &[value]);
                return (0..2).map(|half| self.word(Op::CompositeExtract, &[halves, half])).collect();
            }
        };
        vec![word]
    }

    /// The reverse, for a scalar of the module's type `ty`.
    pub fn value_of(&mut self, words: &[u32], scalar: Scalar, ty: u32) -> u32 {
        let (uint, zero) = (self.uint(), self.constant(0));
        match scalar {
            Scalar::Bool => self.test(Op::INotEqual, &[words[0], zero]),
            Scalar::Unsigned(32) => words[0],
            Scalar::Signed(..32) => self.compute(Op::SConvert, ty, words),
            Scalar::Unsigned(..32) => self.compute(Op::UConvert, ty, words),
            Scalar::Float(16) | Scalar::Minifloat(_) => {
                let float = self.ty(Op::TypeFloat, &[32]);
                let wide = self.compute(Op::Bitcast, float, words);
                self.compute(Op::FConvert, ty, &[wide])
            }
            _ if words.len() == 1 => self.compute(Op::Bitcast, ty, words),
            _ => {
                let pair = self.ty(Op::TypeVector, &[uint, 2]);
                let halves = self.compute(Op::CompositeConstruct, pair, words);
                self.compute(Op::Bitcast, ty, &[halves])
            }
        }
    }
}

/// Takes the bits of a scalar from the front of `words`.
pub(super) fn read_scalar(scalar: Scalar, words: &mut impl Iterator<Item = u32>) -> u64 {
    let mut next = || words.next().unwrap_or(0);
    match scalar {
        Scalar::Float(16) | Scalar::Minifloat(_) => scalar.encode(f32::from_bits(next()).into()),
        _ if scalar.size() == 8 => u64::from(next()) | u64::from(next()) << 32,
        _ => next().into(),
    }
}
