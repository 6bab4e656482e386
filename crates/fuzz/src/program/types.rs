//! The types that steps work with, and their constants.
//!
//! A *plain* type is a small scalar, vector, matrix, array or struct with no layout, on which the module may
//! compute. A value of such a type can be copied, kept in a variable, passed and joined by a phi.

use spirel_core::grammar::{Capability, Op, StorageClass};
use spirel_core::scalar::number::encode_float;
use spirel_core::scalar::{ScalarType, Value};
use spirel_ir::{Id, Point};

use super::Program;
use crate::name::{Filler, Name};

/// The most scalars in a plain type.
const MAX_PLAIN_SIZE: u32 = 64;

impl Program {
    pub(super) fn survey_type(&mut self, ty: Id) {
        let size = match self.op(ty) {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => {
                self.shape(ty).filter(|shape| self.computes_on(shape.scalar)).map(|_| 1)
            }
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => {
                self.element_count(ty).zip(self.plain_size(self.arg(ty, 0))).map(|(a, b)| a.saturating_mul(b))
            }
            Op::TypeStruct => self.args(ty).map(|member| self.plain_size(member)).sum(),
            _ => None,
        };
        // A decoration group could give any aggregate a layout.
        let may_have_layout = !self.module.groups.is_empty() && self.shape(ty).is_none();
        if let Some(size @ 1..=MAX_PLAIN_SIZE) = size
            && self.decorations(ty).next().is_none()
            && !may_have_layout
        {
            self.plain_sizes.insert(ty, size);
        }
    }

    /// Some capabilities let a narrow type be declared, but only loaded and stored.
    fn computes_on(&self, scalar: ScalarType) -> bool {
        match scalar {
            ScalarType::Int(8) => self.has(Capability::Int8),
            ScalarType::Int(16) => self.has(Capability::Int16),
            ScalarType::Float(16) => self.has(Capability::Float16),
            _ => true,
        }
    }

    fn plain_size(&self, ty: Id) -> Option<u32> {
        self.plain_sizes.get(ty)
    }

    pub fn is_plain(&self, ty: Id) -> bool {
        self.plain_sizes.contains(ty)
    }

    /// Whether an aggregate that holds these types would be plain.
    pub fn fit_in_plain(&self, members: impl Iterator<Item = Id>) -> bool {
        matches!(members.map(|ty| self.plain_size(ty)).sum(), Some(1..=MAX_PLAIN_SIZE))
    }

    pub fn plain_type(&self, name: Name) -> Option<Id> {
        self.id(name).filter(|&ty| self.is_plain(ty))
    }

    pub fn is_plain_or_void(&self, ty: Id) -> bool {
        self.is_plain(ty) || self.op(ty) == Op::TypeVoid
    }

    pub fn is_scalar(&self, ty: Id) -> bool {
        matches!(self.op(ty), Op::TypeBool | Op::TypeInt | Op::TypeFloat)
    }

    /// Whether `ty` is a plain scalar or vector whose lanes are declared by `op`.
    pub fn has_lanes_of(&self, ty: Id, op: Op) -> bool {
        self.is_plain(ty) && self.op(ty) != Op::TypeMatrix && self.op(self.lane_type(ty)) == op
    }

    /// The constant of a plain type with `number` in each lane. That of an array or struct is zero.
    pub fn number(&mut self, ty: Id, number: i8) -> Id {
        let Some(shape) = self.shape(ty) else { return self.zero(ty) };
        let bits = match shape.scalar {
            ScalarType::Bool => u64::from(number & 1 == 1),
            ScalarType::Int(width) => i64::from(number) as u64 & u64::MAX >> (64 - width),
            ScalarType::Float(width) => encode_float(number.into(), width),
        };
        self.constant(ty, &Value::from_fn(shape, |_| bits))
    }

    /// The value that a filler names, if it has this type and is available.
    pub fn named_filler(&self, filler: Filler, ty: Id, point: Point) -> Option<Id> {
        let Filler::Value(name) = filler else { return None };
        self.value(name, point).filter(|&value| self.ty(value) == ty)
    }

    /// What a filler stands for. It reads the index, so it must come before any edit of a function.
    pub fn fill(&mut self, filler: Filler, ty: Id, point: Point) -> Id {
        match filler {
            Filler::Number(number) => self.number(ty, number),
            Filler::Value(_) => self.named_filler(filler, ty, point).unwrap_or_else(|| self.zero(ty)),
        }
    }

    /// [`Program::fill`], where the value must be [defined](Program::is_defined).
    pub fn fill_defined(&mut self, filler: Filler, ty: Id, point: Point) -> Id {
        let value = self.fill(filler, ty, point);
        if self.is_defined(value) { value } else { self.zero(ty) }
    }

    /// Adds a variable that starts as zero: a private one if that is asked for and the module is a shader.
    pub fn add_variable(&mut self, function: usize, ty: Id, is_private: bool) -> Id {
        let is_private = is_private && self.is_structured;
        let class = if is_private { StorageClass::Private } else { StorageClass::Function };
        let (pointer, zero) = (self.pointer_type(class, ty), self.zero(ty));
        let variable = self.create(Op::Variable, pointer, &[class.0.into(), zero.into()]);
        if is_private {
            self.push_global(variable);
            self.module.list_in_interfaces(variable);
        } else {
            self.edit(function).1.locals.push(variable);
        }
        variable
    }
}
