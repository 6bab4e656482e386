//! Intrinsics that take a pointer.

use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::Id;

use crate::builder::{Builder, Memory};
use crate::calls::Call;

/// A longer `memset` is a loop, as constant memory is scarce.
const MAX_PATTERN: u64 = 256;

pub fn expand(b: &mut Builder, name: &str, call: &Call<'_>) -> Option<Id> {
    let size_type = b.size_type();
    if let ("ptrmask", &[pointer, mask]) = (name, &call.args[..]) {
        let address = b.address(pointer);
        let mask = b.resize(mask, size_type);
        let masked = b.and(address, mask);
        let change = b.sub(masked, address);
        return Some(b.advance(pointer, change, false));
    }
    let &[to, source, size, volatile] = &call.args[..] else { return None };
    let size = b.resize(size, size_type);
    let is_volatile = !b.is_zero(volatile);
    let alignments = &call.node.numbers;
    let written = Memory { is_volatile, ..Memory::aligned(alignments[0]) };
    let copied = Memory { is_volatile, ..Memory::aligned(alignments[0].min(alignments[1])) };
    match (name.strip_suffix(".inline").unwrap_or(name), b.is_pointer(b.ty(source))) {
        ("memcpy", true) => b.copy_bytes(to, source, size, copied),
        ("memmove", true) => move_bytes(b, to, source, size, copied),
        ("memset", false) if b.ty(source) == b.int_type(8) => fill(b, to, source, size, written),
        _ => return None,
    }
    Some(Id::NONE)
}

fn fill(b: &mut Builder, to: Id, byte: Id, size: Id, memory: Memory) {
    match (b.constant_bits(byte), b.constant_bits(size)) {
        (_, Some(0)) => {}
        (Some(bits), Some(count @ (1 | 2 | 4 | 8))) => {
            let ty = b.int_type(8 * count as u32);
            let value = b.int(ty, bits * 0x0101_0101_0101_0101);
            b.store(to, value, memory);
        }
        (Some(bits), Some(count @ ..=MAX_PATTERN)) => {
            let ty = b.bytes_type(count);
            let content = if bits == 0 { b.zero(ty) } else { b.construct(ty, &vec![byte; count as usize]) };
            let pattern = b.global(StorageClass::UniformConstant, ty, Some(content));
            b.decorate(pattern, Decoration::Constant, []);
            b.decorate(pattern, Decoration::Alignment, [memory.align.into()]);
            b.copy_bytes(to, pattern, size, memory);
        }
        _ => b.for_each_index(size, |b, index| {
            let to = b.advance(to, index, true);
            b.store(to, byte, Memory { align: 1, ..memory });
        }),
    }
}

fn move_bytes(b: &mut Builder, mut to: Id, mut from: Id, size: Id, memory: Memory) {
    let classes = [b.class_of(to), b.class_of(from)];
    if classes[0] != classes[1] {
        let generic = [to, from].map(|pointer| b.change_class(pointer, StorageClass::Generic));
        match generic {
            [Some(generic_to), Some(generic_from)] if classes.contains(&StorageClass::Generic) => {
                to = generic_to;
                from = generic_from;
            }
            // Two named address spaces cannot overlap.
            _ => return b.copy_bytes(to, from, size, memory),
        }
    }
    let addresses = [to, from].map(|pointer| b.address(pointer));
    let goes_up = b.test(Op::ULessThan, &addresses);
    let last = b.sub(size, 1);
    let byte = b.int_type(8);
    let memory = Memory { align: 1, ..memory };
    b.for_each_index(size, |b, step| {
        let from_end = b.sub(last, step);
        let index = b.select(goes_up, step, from_end);
        let to = b.advance(to, index, true);
        let from = b.advance(from, index, true);
        let value = b.load(byte, from, memory);
        b.store(to, value, memory);
    });
}
