//! The functions of C's library that rustc and LLVM call by themselves, such as `memcmp` to compare two slices.
//!
//! Other targets take these for granted. OpenCL C does not reserve their names, so under its triples they stay imports.

use spirel_core::grammar::Op;
use spirel_ir::Id;

use super::Call;
use crate::builder::{Builder, Memory};
use crate::target::Dialect;

pub fn expand(b: &mut Builder, call: &Call<'_>) -> Option<Id> {
    if b.target.dialect == Dialect::Spir || b.op(call.ty) != Op::TypeInt {
        return None;
    }
    let size_type = b.size_type();
    let is_pointer = |id: Id| b.is_pointer(b.ty(id));
    match (&*call.callee.name, &call.args[..]) {
        ("memcmp" | "bcmp", &[left, right, size])
            if is_pointer(left) && is_pointer(right) && b.ty(size) == size_type =>
        {
            Some(compare(b, [left, right], size, call.ty))
        }
        ("strlen", &[text]) if is_pointer(text) && call.ty == size_type => Some(length(b, text)),
        _ => None,
    }
}

fn byte_at(b: &mut Builder, pointer: Id, index: Id) -> Id {
    let (pointer, byte) = (b.advance(pointer, index, true), b.int_type(8));
    b.load(byte, pointer, Memory::aligned(1))
}

/// The difference, of type `ty`, between the first two bytes that differ, or else zero.
fn compare(b: &mut Builder, pointers: [Id; 2], size: Id, ty: Id) -> Id {
    let (start, equal) = (b.int(b.ty(size), 0), b.int(ty, 0));
    let has_bytes = b.compare(Op::INotEqual, size, start);
    b.when(has_bytes, equal, |b| {
        b.repeat([start, equal], |b, [index, _]| {
            let [left, right] = pointers.map(|pointer| {
                let byte = byte_at(b, pointer, index);
                b.resize(byte, ty)
            });
            let (difference, next) = (b.sub(left, right), b.add(index, 1));
            let (is_same, has_more) =
                (b.compare(Op::IEqual, left, right), b.compare(Op::INotEqual, next, size));
            (b.and(is_same, has_more), [next, difference])
        })[1]
    })
}

fn length(b: &mut Builder, text: Id) -> Id {
    let size_type = b.size_type();
    let start = b.int(size_type, 0);
    let [past_end] = b.repeat([start], |b, [index]| {
        let byte = byte_at(b, text, index);
        (b.compare(Op::INotEqual, byte, 0), [b.add(index, 1)])
    });
    b.sub(past_end, 1)
}
