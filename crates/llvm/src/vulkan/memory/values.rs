//! Takes values apart into the numbers that lie in memory, and puts them together again.

use spirel_core::grammar::Op;
use spirel_ir::Id;

use crate::builder::{Builder, Ids};

/// A number within a value.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub ty: Id,
    pub offset: u32,
    pub size: u32,
}

/// The type and offset of each member, element or lane.
pub fn parts(b: &mut Builder, ty: Id) -> Vec<(Id, u64)> {
    if b.op(ty) == Op::TypeStruct {
        return b.members(ty);
    }
    let Some(count) = b.element_count(ty) else { return Vec::new() };
    let element = b.arg(ty, 0);
    let stride = b.layout(element).size;
    (0..u64::from(count)).map(|index| (element, index * stride)).collect()
}

/// The numbers of a type, by offset.
pub fn scalars(b: &mut Builder, ty: Id) -> Vec<Scalar> {
    let (mut found, mut pending) = (Vec::new(), vec![(ty, 0)]);
    while let Some((ty, start)) = pending.pop() {
        if b.element_count(ty).is_some() {
            pending.extend(parts(b, ty).into_iter().rev().map(|(part, offset)| (part, start + offset)));
        } else {
            found.push(Scalar { ty, offset: start as u32, size: b.layout(ty).size as u32 });
        }
    }
    found
}

/// The bits of each of the [`scalars`] of a value.
pub fn split(b: &mut Builder, value: Id) -> Vec<Id> {
    let (mut found, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if b.element_count(b.ty(value)).is_some() {
            pending.extend(b.parts(value).into_iter().rev());
        } else {
            found.push(b.bits_of(value));
        }
    }
    found
}

/// Undoes [`split`]. The readers bound how deep types nest.
pub fn join(b: &mut Builder, ty: Id, bits: &mut dyn Iterator<Item = Id>) -> Id {
    let Some(count) = b.element_count(ty) else {
        let next = bits.next().unwrap_or_default();
        return match b.constant_bits(next) {
            Some(known) => b.int(ty, known),
            None => b.convert(Op::Bitcast, next, ty),
        };
    };
    let parts: Ids = (0..count).map(|index| join(b, b.element_type(ty, index), bits)).collect();
    b.construct(ty, &parts)
}

/// The integer of `size` bytes that starts `offset` bytes into the integer `whole`.
pub fn field(b: &mut Builder, whole: Id, offset: u32, size: u32) -> Id {
    let ty = b.int_type(8 * size);
    if let Some(bits) = b.constant_bits(whole) {
        return b.int(ty, bits >> (8 * offset));
    }
    let lowered = b.lshr(whole, 8 * offset);
    b.resize(lowered, ty)
}

/// The integer that is made of `pieces`, the lowest first.
pub fn concatenate(b: &mut Builder, pieces: &[Id]) -> Id {
    let ty = b.int_type(pieces.iter().map(|&piece| b.width(b.ty(piece))).sum());
    let (mut whole, mut known, mut position) = (b.int(ty, 0), 0, 0);
    for &piece in pieces {
        match b.constant_bits(piece) {
            Some(bits) => known |= bits << position,
            None => {
                let wide = b.resize(piece, ty);
                let raised = b.shl(wide, position);
                whole = b.or(whole, raised);
            }
        }
        position += b.width(b.ty(piece));
    }
    let known = b.int(ty, known);
    b.or(whole, known)
}
