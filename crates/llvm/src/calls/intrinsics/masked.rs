//! `llvm.masked.*`, by scalarisation: each lane is accessed in a block of its own, as a lane that is masked off may have
//! no memory.

use spirel_core::Result;
use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::Id;

use crate::builder::{Builder, Ids, Memory};
use crate::calls::Call;
use crate::import::Origins;

/// Where the lanes lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    /// Each lane has its place from the pointer on.
    Consecutive,
    /// Only the lanes that are on have places from the pointer on.
    Compressed,
    /// Each lane has its own address.
    Scattered,
}

struct Access {
    placement: Placement,
    /// The pointer, or the vector of addresses.
    pointer: Id,
    class: StorageClass,
    align: u32,
    mask: Id,
    /// What is stored, or what the lanes of a load are if they are off.
    value: Id,
    is_store: bool,
}

pub fn expand(b: &mut Builder, origins: &Origins<'_>, name: &str, call: &Call<'_>) -> Result<Option<Id>> {
    let (placement, is_store) = match name {
        "load" | "store" => (Placement::Consecutive, name == "store"),
        "expandload" | "compressstore" => (Placement::Compressed, name == "compressstore"),
        "gather" | "scatter" => (Placement::Scattered, name == "scatter"),
        _ => return Ok(None),
    };
    // Before LLVM 22 the alignment is an argument after the pointer.
    let (pointer, stated_align, mask, value) = match (is_store, &call.args[..]) {
        (false, &[pointer, mask, value]) | (true, &[value, pointer, mask]) => (pointer, None, mask, value),
        (false, &[pointer, align, mask, value]) | (true, &[value, pointer, align, mask]) => {
            (pointer, b.constant_index(align), mask, value)
        }
        _ => return Ok(None),
    };
    let position = usize::from(is_store);
    let pointer_type = call.source[call.node.operands[1 + position]].ty;
    let Some(space) = call.source.types.address_space(pointer_type) else { return Ok(None) };
    let (ty, lanes) = (b.ty(value), b.lane_count(b.ty(value)));
    let is_well_typed = lanes.is_some()
        && b.has_native_width(ty)
        && b.is_bool(b.ty(mask))
        && b.lane_count(b.ty(mask)) == lanes
        && b.lane_count(b.ty(pointer)) == lanes.filter(|_| placement == Placement::Scattered);
    let align = stated_align.unwrap_or(call.node.numbers[position]);
    let access =
        Access { placement, pointer, class: origins.storage_class(b, space)?, align, mask, value, is_store };
    Ok(is_well_typed.then(|| access.emit(b)))
}

impl Access {
    fn emit(&self, b: &mut Builder) -> Id {
        let (ty, size_type) = (b.ty(self.value), b.size_type());
        let element = b.scalar_of(ty);
        let size = b.width(ty) / 8;
        let memory = Memory::aligned(1 << (self.align.max(1) | size).trailing_zeros());
        let mut offset = b.int(size_type, 0);
        let mut results = Ids::new();
        for (is_on, index) in b.lanes(self.mask).into_iter().zip(0..) {
            let given = b.extract(self.value, index);
            if self.placement == Placement::Consecutive {
                offset = b.int(size_type, (index * size).into());
            }
            results.push(b.when(is_on, if self.is_store { Id::NONE } else { given }, |b| {
                let pointer = self.place(b, index, offset);
                if self.is_store {
                    b.store(pointer, given, memory);
                    Id::NONE
                } else {
                    b.load(element, pointer, memory)
                }
            }));
            if self.placement == Placement::Compressed {
                let next = b.add(offset, size);
                offset = b.select(is_on, next, offset);
            }
        }
        if self.is_store { Id::NONE } else { b.construct(ty, &results) }
    }

    fn place(&self, b: &mut Builder, index: u32, offset: Id) -> Id {
        if self.placement != Placement::Scattered {
            return b.advance(self.pointer, offset, false);
        }
        let (address, ty) = (b.extract(self.pointer, index), b.opaque_pointer(self.class));
        b.apply(Op::ConvertUToPtr, ty, &[address])
    }
}
