//! Queries about types, variables and constants, by id.

use super::View;
use crate::binary::{Inst, NumberType};
use crate::grammar::{Class, Op, StorageClass};

/// A pointer type.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// The storage class that it points into.
    pub class: StorageClass,
    /// The type that it points to. An untyped pointer has none.
    pub pointee: Option<u32>,
}

impl<'a> View<'a, '_> {
    /// The opcode and operands that define `id`.
    #[inline]
    pub fn definition(&self, id: u32) -> Option<(Op, &'a [u32])> {
        self.binary.definition(id).map(|inst| (inst.op(), inst.operands()))
    }

    /// The result type of `value`.
    #[inline]
    pub fn type_of(&self, value: u32) -> Option<u32> {
        self.binary.definition(value)?.result_type()
    }

    /// The pointer type `ty`, if it is one.
    #[inline]
    pub fn pointer(&self, ty: u32) -> Option<Pointer> {
        match self.definition(ty)? {
            (Op::TypePointer | Op::TypeUntypedPointerKHR, [class, pointee @ ..]) => {
                Some(Pointer { class: StorageClass(*class), pointee: pointee.first().copied() })
            }
            _ => None,
        }
    }

    /// The type of `value`, if it is a pointer.
    #[inline]
    pub fn pointer_of(&self, value: u32) -> Option<Pointer> {
        self.pointer(self.type_of(value)?)
    }

    /// The storage class and the type of the contents, if `inst` is a variable.
    #[inline]
    pub fn variable(&self, inst: Inst<'_>) -> Option<Pointer> {
        match (inst.op(), inst.operands()) {
            (Op::Variable, _) => self.pointer(inst.result_type()?),
            (Op::UntypedVariableKHR, [class, rest @ ..]) => {
                Some(Pointer { class: StorageClass(*class), pointee: rest.first().copied() })
            }
            _ => None,
        }
    }

    /// The type of the elements, if `ty` is an array.
    #[inline]
    pub fn element(&self, ty: u32) -> Option<u32> {
        let (Op::TypeArray | Op::TypeRuntimeArray, &[element, ..]) = self.definition(ty)? else {
            return None;
        };
        // An invalid module may have a cycle of types.
        (self.binary.definition_index(element) < self.binary.definition_index(ty)).then_some(element)
    }

    /// The innermost element type of `ty`, or `ty` itself if it is not an array.
    #[inline]
    pub fn without_arrays(&self, mut ty: u32) -> u32 {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    /// Whether `ty` is a vector type.
    #[inline]
    pub fn is_vector(&self, ty: u32) -> bool {
        matches!(self.definition(ty), Some((Op::TypeVector | Op::TypeVectorIdEXT, _)))
    }

    /// The numeric type of a scalar, or of a vector's components.
    #[inline]
    pub fn component(&self, ty: u32) -> Option<NumberType> {
        match self.definition(ty)? {
            (Op::TypeVector | Op::TypeVectorIdEXT, &[component, ..]) => self.binary.number_type(component),
            _ => self.binary.number_type(ty),
        }
    }

    /// The low word of a constant that cannot be specialised.
    #[inline]
    pub fn constant(&self, id: u32) -> Option<u32> {
        match self.definition(id)? {
            (Op::Constant, &[value, ..]) => Some(value),
            (Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    /// Whether `id` is a constant or a specialisation constant.
    #[inline]
    pub fn is_constant(&self, id: u32) -> bool {
        self.definition(id).is_some_and(|(op, _)| op.class() == Some(Class::ConstantCreation))
    }

    /// The type that an atomic instruction works on, and the storage class in which it does.
    #[inline]
    pub fn atomic(&self, inst: Inst<'_>) -> Option<(u32, StorageClass)> {
        let ty = match (inst.op(), inst.operands()) {
            (Op::AtomicStore, &[_pointer, _scope, _semantics, value]) => self.type_of(value),
            _ if inst.op().class() == Some(Class::Atomic) => inst.result_type(),
            _ => None,
        };
        Some((ty?, self.pointer_of(*inst.operands().first()?)?.class))
    }
}
