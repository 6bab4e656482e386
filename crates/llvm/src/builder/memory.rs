//! Pointers, variables, and loads and stores of any type.
//!
//! Any pointer is accepted anywhere. An instruction that needs a certain pointee says so with a cast, from
//! which the `pointers` step deduces types, and which it then removes if it can.

use spirel_core::grammar::{BuiltIn, Decoration, MemoryAccess, Op, StorageClass};
use spirel_ir::{Id, Operand, Operands};

use super::{Builder, Ids, operands};

/// The memory operands of an access.
#[derive(Clone, Copy)]
pub struct Memory {
    pub align: u32,
    pub is_volatile: bool,
}

impl Memory {
    pub fn aligned(align: u32) -> Memory {
        Memory { align: align.max(1), is_volatile: false }
    }

    pub fn operands(self) -> [Operand; 2] {
        let volatile = if self.is_volatile { MemoryAccess::Volatile.0 } else { 0 };
        [(MemoryAccess::Aligned.0 | volatile).into(), self.align.into()]
    }

    /// The same, for an access that lies `offset` bytes further.
    pub fn at(self, offset: u64) -> Memory {
        Memory { align: 1 << (offset | u64::from(self.align)).trailing_zeros(), ..self }
    }
}

impl Builder {
    pub fn class_of(&self, pointer: Id) -> StorageClass {
        self.class(self.ty(pointer))
    }

    pub fn point_to(&mut self, pointer: Id, pointee: Id) -> Id {
        let class = self.class_of(pointer);
        let ty = self.pointer_type(class, pointee);
        self.convert(Op::Bitcast, pointer, ty)
    }

    pub fn point_to_bytes(&mut self, pointer: Id) -> Id {
        let byte = self.int_type(8);
        self.point_to(pointer, byte)
    }

    /// Casts a pointer to the type `ty` of its destination. Any other value has that type already.
    pub fn fit(&mut self, value: Id, ty: Id) -> Id {
        match self.op(value) {
            op @ (Op::ConstantNull | Op::Undef) => self.intern(op, ty, &[]),
            _ => self.convert(Op::Bitcast, value, ty),
        }
    }

    pub fn address(&mut self, pointer: Id) -> Id {
        let ty = self.size_type();
        if self.op(pointer) == Op::ConstantNull {
            self.int(ty, 0)
        } else {
            self.apply(Op::ConvertPtrToU, ty, &[pointer])
        }
    }

    /// Moves a pointer by a signed number of bytes, which has the width of a pointer.
    pub fn advance(&mut self, pointer: Id, bytes: Id, in_bounds: bool) -> Id {
        if self.is_zero(bytes) {
            return pointer;
        }
        if self.is_constant(bytes) && !self.in_initializer {
            let op =
                if in_bounds { Op::UntypedInBoundsPtrAccessChainKHR } else { Op::UntypedPtrAccessChainKHR };
            let ty = self.opaque_pointer(self.class_of(pointer));
            let byte = self.int_type(8);
            return self.apply(op, ty, &[byte, pointer, bytes]);
        }
        let pointer = self.point_to_bytes(pointer);
        let byte = self.int_type(8);
        self.chain(pointer, byte, &[bytes], in_bounds)
    }

    /// An access chain whose first index steps over whole pointees.
    pub fn chain(&mut self, base: Id, pointee: Id, indices: &[Id], in_bounds: bool) -> Id {
        let stays = self.is_zero(indices[0]) && !self.in_initializer;
        let op = match (stays, in_bounds) {
            (true, _) if indices.len() == 1 => return base,
            (true, true) => Op::InBoundsAccessChain,
            (true, false) => Op::AccessChain,
            (false, true) => Op::InBoundsPtrAccessChain,
            (false, false) => Op::PtrAccessChain,
        };
        let class = self.class_of(base);
        let ty = self.pointer_type(class, pointee);
        let mut args = Ids::from(if stays { &indices[1..] } else { indices });
        args.insert(0, base);
        self.apply(op, ty, &args)
    }

    fn offset(&mut self, pointer: Id, bytes: u64) -> Id {
        let ty = self.size_type();
        let bytes = self.int(ty, bytes);
        self.advance(pointer, bytes, true)
    }

    /// A cast between storage classes, which goes through Generic. There is none for UniformConstant.
    pub fn change_class(&mut self, mut pointer: Id, class: StorageClass) -> Option<Id> {
        for (op, next) in [(Op::PtrCastToGeneric, StorageClass::Generic), (Op::GenericCastToPtr, class)] {
            let from = self.class_of(pointer);
            if from == class || from == next {
                continue;
            }
            if from == StorageClass::UniformConstant || class == StorageClass::UniformConstant {
                return None;
            }
            if self.in_initializer {
                pointer = self.point_to_bytes(pointer);
            }
            let ty = self.opaque_pointer(next);
            pointer = if self.op(pointer) == Op::ConstantNull {
                self.zero(ty)
            } else {
                self.apply(op, ty, &[pointer])
            };
        }
        Some(pointer)
    }

    pub fn local(&mut self, ty: Id) -> Id {
        self.function.add_local(&mut self.module.arena, ty)
    }

    /// A variable outside any function.
    pub fn global(&mut self, class: StorageClass, ty: Id, initializer: Option<Id>) -> Id {
        let operands: Operands = [class.0.into()].into_iter().chain(initializer.map(Operand::Id)).collect();
        let pointer = self.pointer_type(class, ty);
        let variable = self.create(Op::Variable, pointer, &operands);
        self.push_global(variable);
        variable
    }

    /// The value of a built-in variable.
    pub fn built_in(&mut self, built_in: BuiltIn) -> Id {
        use BuiltIn as B;
        let size = self.size_type();
        let word = self.int_type(32);
        let ty = match built_in {
            B::GlobalInvocationId | B::LocalInvocationId | B::WorkgroupId | B::GlobalOffset => {
                self.vector_type(size, 3)
            }
            B::GlobalSize | B::WorkgroupSize | B::EnqueuedWorkgroupSize | B::NumWorkgroups => {
                self.vector_type(size, 3)
            }
            B::GlobalLinearId | B::LocalInvocationIndex => size,
            _ if (B::SubgroupEqMask.0..=B::SubgroupLtMask.0).contains(&built_in.0) => {
                self.vector_type(word, 4)
            }
            _ => word,
        };
        let variable = self.built_in_variable(built_in, ty);
        self.apply(Op::Load, ty, &[variable])
    }

    fn built_in_variable(&mut self, built_in: BuiltIn, ty: Id) -> Id {
        if let Some(&(_, variable)) = self.built_ins.iter().find(|(known, _)| *known == built_in) {
            return variable;
        }
        let variable = self.global(StorageClass::Input, ty, None);
        self.decorate(variable, Decoration::BuiltIn, [built_in.0.into()]);
        self.built_ins.push((built_in, variable));
        variable
    }

    pub fn load(&mut self, ty: Id, pointer: Id, memory: Memory) -> Id {
        if self.layout(ty).is_plain {
            let [mask, align] = memory.operands();
            return self.emit(Op::Load, ty, &[pointer.into(), mask, align]);
        }
        if let Some(parts) = self.addressable_parts(ty) {
            let values = self.load_pieces(&parts, pointer, memory);
            return self.construct(ty, &values);
        }
        let runs = self.runs_of_bytes(ty);
        let values = self.load_pieces(&runs, pointer, memory);
        let bits_type = self.int_type(self.total_width(ty));
        let mut bits = self.int(bits_type, 0);
        for (value, (_, offset)) in values.into_iter().zip(runs) {
            let value = self.resize(value, bits_type);
            let value = self.shl(value, 8 * offset as u32);
            bits = self.or(bits, value);
        }
        self.reinterpret(bits, ty)
    }

    fn load_pieces(&mut self, pieces: &[(Id, u64)], pointer: Id, memory: Memory) -> Ids {
        let mut values = Ids::new();
        for &(ty, offset) in pieces {
            let pointer = self.offset(pointer, offset);
            values.push(self.load(ty, pointer, memory.at(offset)));
        }
        values
    }

    pub fn store(&mut self, pointer: Id, value: Id, memory: Memory) {
        let ty = self.ty(value);
        if self.layout(ty).is_plain {
            let [mask, align] = memory.operands();
            self.emit(Op::Store, Id::NONE, &[pointer.into(), value.into(), mask, align]);
        } else if let Some(parts) = self.addressable_parts(ty) {
            for ((_, offset), index) in parts.into_iter().zip(0..) {
                let part = self.extract(value, index);
                self.store_at(pointer, offset, part, memory);
            }
        } else {
            let runs = self.runs_of_bytes(ty);
            let bits_type = self.int_type(self.total_width(ty));
            let bits = self.reinterpret(value, bits_type);
            for (run_type, offset) in runs {
                let run = self.lshr(bits, 8 * offset as u32);
                let run = self.resize(run, run_type);
                self.store_at(pointer, offset, run, memory);
            }
        }
    }

    pub fn store_at(&mut self, pointer: Id, offset: u64, value: Id, memory: Memory) {
        let pointer = self.offset(pointer, offset);
        self.store(pointer, value, memory.at(offset));
    }

    /// The type and offset of each member or lane, if each has bytes of its own.
    fn addressable_parts(&mut self, ty: Id) -> Option<Vec<(Id, u64)>> {
        match self.op(ty) {
            Op::TypeStruct => return Some(self.members(ty)),
            Op::TypeArray => {}
            Op::TypeVector if self.has_native_width(ty) => {}
            _ => return None,
        }
        let element = self.arg(ty, 0);
        let stride = self.layout(element).size;
        let count = u64::from(self.element_count(ty).unwrap_or(0));
        Some((0..count).map(|index| (element, index.saturating_mul(stride))).collect())
    }

    /// The native integers, with their offsets, that cover the bits of a type and not one byte more.
    fn runs_of_bytes(&mut self, ty: Id) -> Vec<(Id, u64)> {
        let bytes = self.total_width(ty).div_ceil(8);
        let mut offset = 0;
        let mut runs = Vec::new();
        while offset < bytes {
            let size = 1 << (bytes - offset).min(8).ilog2();
            runs.push((self.int_type(8 * size), offset.into()));
            offset += size;
        }
        runs
    }

    pub fn copy_bytes(&mut self, to: Id, from: Id, size: Id, memory: Memory) {
        if !self.is_zero(size) {
            let mut operands = operands(&[to, from, size]);
            operands.extend(memory.operands());
            self.emit(Op::CopyMemorySized, Id::NONE, &operands);
        }
    }
}
