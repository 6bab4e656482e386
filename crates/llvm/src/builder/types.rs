//! Types, and their layout in memory.
//!
//! A type is *plain* if SPIR-V has it and lays it out as LLVM does. Any other is kept in memory as bytes.

use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Id, Operand};

use super::{Builder, operands};

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// The size with padding, which is the stride of an array.
    pub size: u64,
    pub align: u64,
    pub is_plain: bool,
    /// How many members and elements an access that is split visits, itself included. Empty ones count too.
    pub pieces: u64,
}

impl Builder {
    pub fn void(&mut self) -> Id {
        self.intern(Op::TypeVoid, Id::NONE, &[])
    }

    /// The integer type of a width, or the boolean type for one bit.
    pub fn int_type(&mut self, width: u32) -> Id {
        if width == 1 {
            self.bool_type()
        } else {
            self.intern(Op::TypeInt, Id::NONE, &[width.into(), 0.into()])
        }
    }

    pub fn float_type(&mut self, width: u32) -> Id {
        self.intern(Op::TypeFloat, Id::NONE, &[width.into()])
    }

    pub fn size_type(&mut self) -> Id {
        self.int_type(self.target.pointer_width)
    }

    /// `scalar`, in as many lanes as `model` has.
    pub fn shaped_like(&mut self, scalar: Id, model: Id) -> Id {
        self.lane_count(model).map_or(scalar, |lanes| self.vector_type(scalar, lanes))
    }

    /// Integers of `width` bits, in as many lanes as `model` has.
    pub fn ints_like(&mut self, width: u32, model: Id) -> Id {
        let scalar = self.int_type(width);
        self.shaped_like(scalar, model)
    }

    pub fn array_type(&mut self, element: Id, length: u64) -> Id {
        let ty = self.int_type(if length >> 31 == 0 { 32 } else { 64 });
        let length = self.scalar_constant(ty, length);
        self.declare(Op::TypeArray, &operands(&[element, length]), false)
    }

    pub fn bytes_type(&mut self, length: u64) -> Id {
        let byte = self.int_type(8);
        self.array_type(byte, length)
    }

    pub fn struct_type(&mut self, members: &[Id], packed: bool) -> Id {
        self.declare(Op::TypeStruct, &operands(members), packed)
    }

    /// An image, a sampler, an event or the like.
    pub fn handle_type(&mut self, op: Op, operands: &[Operand]) -> Id {
        self.declare(op, operands, false)
    }

    fn declare(&mut self, op: Op, operands: &[Operand], packed: bool) -> Id {
        let key = (op, operands.into(), packed);
        if let Some(&ty) = self.declarations.get(&key) {
            return ty;
        }
        let ty = self.create(op, Id::NONE, operands);
        if packed {
            self.decorate(ty, Decoration::CPacked, []);
        }
        self.push_global(ty);
        self.declarations.insert(key, ty);
        ty
    }

    /// A pointer whose pointee is deduced later. Nothing is deduced in an initialiser, so there it is a byte.
    pub fn opaque_pointer(&mut self, class: StorageClass) -> Id {
        if self.in_initializer {
            return self.byte_pointer(class);
        }
        self.declare(Op::TypeUntypedPointerKHR, &[class.0.into()], false)
    }

    pub fn byte_pointer(&mut self, class: StorageClass) -> Id {
        let byte = self.int_type(8);
        self.pointer_type(class, byte)
    }

    pub fn is_opaque(&self, ty: Id) -> bool {
        self.op(ty) == Op::TypeUntypedPointerKHR
    }

    pub fn is_pointer(&self, ty: Id) -> bool {
        self.is_opaque(ty) || self.op(ty) == Op::TypePointer
    }

    /// The storage class of a pointer type.
    pub fn class(&self, ty: Id) -> StorageClass {
        StorageClass(self.literal(ty, 0).unwrap_or_default())
    }

    /// What stands for `ty` inside an aggregate, where every pointer points to bytes.
    pub fn member_type(&mut self, ty: Id) -> Id {
        if self.is_opaque(ty) { self.byte_pointer(self.class(ty)) } else { ty }
    }

    pub fn is_packed(&self, ty: Id) -> bool {
        self.has_decoration(ty, Decoration::CPacked)
    }

    pub fn is_aggregate(&self, ty: Id) -> bool {
        matches!(self.op(ty), Op::TypeArray | Op::TypeStruct)
    }

    /// The element of a vector, and any other type itself.
    pub fn scalar_of(&self, ty: Id) -> Id {
        if self.op(ty) == Op::TypeVector { self.arg(ty, 0) } else { ty }
    }

    /// The bits in a number, or in each lane of a vector. Any other type counts as one bit.
    pub fn width(&self, ty: Id) -> u32 {
        let scalar = self.scalar_of(ty);
        if matches!(self.op(scalar), Op::TypeInt | Op::TypeFloat) {
            self.literal(scalar, 0).unwrap_or(1)
        } else {
            1
        }
    }

    /// The bits in all the lanes of a type.
    pub fn total_width(&self, ty: Id) -> u32 {
        self.width(ty) * self.lane_count(ty).unwrap_or(1)
    }

    pub fn is_float(&self, ty: Id) -> bool {
        self.op(self.scalar_of(ty)) == Op::TypeFloat
    }

    pub fn is_bool(&self, ty: Id) -> bool {
        self.op(self.scalar_of(ty)) == Op::TypeBool
    }

    pub fn has_native_width(&self, ty: Id) -> bool {
        let width = self.width(ty);
        self.is_float(ty) || width.is_power_of_two() && width & self.target.integer_widths != 0
    }

    pub fn has_native_length(&self, ty: Id) -> bool {
        self.lane_count(ty)
            .is_none_or(|lanes| matches!(lanes, 2 | 3 | 4 | 8 | 16) && lanes <= self.target.max_lanes)
    }

    /// The layout of a type. Sizes saturate, so that an absurd type is refused later rather than wrapped.
    pub fn layout(&mut self, ty: Id) -> Layout {
        if let Some(layout) = self.layouts.get(ty) {
            return layout;
        }
        let layout = match self.op(ty) {
            Op::TypeArray => {
                let element = self.layout(self.arg(ty, 0));
                let length = self.array_length(ty);
                let is_plain = element.is_plain && length > 0;
                let pieces = element.pieces.saturating_mul(length).saturating_add(1);
                Layout { size: element.size.saturating_mul(length), align: element.align, is_plain, pieces }
            }
            Op::TypeStruct => self.struct_layout(ty, |_, _| {}),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                let bytes = u64::from(self.total_width(ty).div_ceil(8));
                let limit = if self.op(ty) == Op::TypeVector { u64::MAX } else { self.target.max_int_align };
                let align = bytes.next_power_of_two().min(limit);
                let is_plain = self.has_native_width(ty) && self.has_native_length(ty);
                Layout { size: bytes.next_multiple_of(align), align, is_plain, pieces: 1 }
            }
            _ => {
                let size = u64::from(self.target.pointer_width / 8);
                Layout { size, align: size, is_plain: true, pieces: 1 }
            }
        };
        self.layouts.insert(ty, layout);
        layout
    }

    pub fn array_length(&self, ty: Id) -> u64 {
        self.constant_bits(self.arg(ty, 1)).unwrap_or(0)
    }

    fn struct_layout(&mut self, ty: Id, mut visit: impl FnMut(Id, u64)) -> Layout {
        let count = self.operands(ty).len();
        let packed = self.is_packed(ty);
        let round = |size: u64, align: u64| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let mut whole = Layout { size: 0, align: 1, is_plain: count > 0, pieces: 1 };
        for position in 0..count {
            let member = self.arg(ty, position);
            let layout = self.layout(member);
            let align = if packed { 1 } else { layout.align };
            let offset = round(whole.size, align);
            visit(member, offset);
            whole.size = offset.saturating_add(layout.size);
            whole.align = whole.align.max(align);
            whole.pieces = whole.pieces.saturating_add(layout.pieces);
            whole.is_plain &= layout.is_plain;
        }
        Layout { size: round(whole.size, whole.align), ..whole }
    }

    /// The type and offset of each member of a struct.
    pub fn members(&mut self, ty: Id) -> Vec<(Id, u64)> {
        let mut members = Vec::new();
        self.struct_layout(ty, |member, offset| members.push((member, offset)));
        members
    }

    /// The plain type of the same size that holds a `ty` in memory.
    pub fn storage_type(&mut self, ty: Id) -> Id {
        let layout = self.layout(ty);
        if layout.is_plain {
            return self.member_type(ty);
        }
        if let Some(storage) = self.storage_types.get(ty) {
            return storage;
        }
        let storage = match self.op(ty) {
            Op::TypeArray if layout.size > 0 => {
                let element = self.storage_type(self.arg(ty, 0));
                self.array_type(element, self.array_length(ty))
            }
            Op::TypeStruct if layout.size > 0 => {
                let members: Vec<Id> =
                    self.stored_members(ty).into_iter().map(|(_, member)| member).collect();
                self.struct_type(&members, true)
            }
            Op::TypeBool | Op::TypeInt if layout.size <= 8 => self.int_type(8 * layout.size as u32),
            _ => self.bytes_type(layout.size.max(1)),
        };
        self.storage_types.insert(ty, storage);
        storage
    }

    /// The members of the storage type of a struct, each with the one that it holds unless it is padding.
    pub fn stored_members(&mut self, ty: Id) -> Vec<(Option<usize>, Id)> {
        let mut stored = Vec::new();
        let mut end = 0;
        let mut members = self.members(ty);
        members.push((Id::NONE, self.layout(ty).size));
        for (index, (member, offset)) in members.into_iter().enumerate() {
            if offset > end {
                stored.push((None, self.bytes_type(offset - end)));
            }
            let size = if member.is_some() { self.layout(member).size } else { 0 };
            if size > 0 {
                stored.push((Some(index), self.storage_type(member)));
            }
            end = offset.saturating_add(size);
        }
        stored
    }
}
