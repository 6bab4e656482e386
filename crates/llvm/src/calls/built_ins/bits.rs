//! Bit fields and integer dot products. SPIR-V's instructions for these would need Shader or an extension.

use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::Id;

use super::BuiltInCall;
use crate::builder::Builder;

pub fn reverse(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[value] = call.args else { return None };
    Some(b.reverse_bits(value))
}

/// `bitfield_insert`, `bitfield_extract_signed` and `bitfield_extract_unsigned`.
pub fn field(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[base, ref inserted @ .., offset, count] = call.args else { return None };
    let ty = b.ty(base);
    let [offset, count] = [offset, count].map(|number| {
        let number = b.resize(number, b.scalar_of(ty));
        b.splat(number, ty)
    });
    let width = b.int(ty, b.width(ty).into());
    let outside = b.sub(width, count);
    let (result, if_empty) = match (call.rest, inserted) {
        ("insert", &[inserted]) => {
            let ones = b.all_ones(ty);
            let mask = b.lshr(ones, outside);
            let mask = b.shl(mask, offset);
            let moved = b.shl(inserted, offset);
            let differences = b.xor(base, moved);
            let changes = b.and(differences, mask);
            (b.xor(base, changes), base)
        }
        ("extract_signed" | "extract_unsigned", []) => {
            let above = b.sub(outside, offset);
            let raised = b.shl(base, above);
            let lower =
                if call.rest == "extract_signed" { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
            (b.binary(lower, raised, outside), b.int(ty, 0))
        }
        _ => return None,
    };
    // An empty field would shift by the whole width.
    let is_empty = b.compare(Op::IEqual, count, 0);
    Some(b.select(is_empty, if_empty, result))
}

/// `dot` and `dot_acc_sat` of four bytes, as vectors or packed into words.
pub fn dot(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[x, y, ref accumulator @ ..] = call.args else { return None };
    if b.is_float(call.ty) || b.total_width(b.ty(x)) != 32 || b.total_width(b.ty(y)) != 32 {
        return None;
    }
    let [x_is_signed, y_is_signed] = match call.rest.split_once("_4x8packed_") {
        Some((_, signs)) => [signs.starts_with('s'), signs.get(1..2) == Some("s")],
        None => [call.param(0).is_signed(), call.param(1).is_signed()],
    };
    let x = widen_bytes(b, x, x_is_signed);
    let y = widen_bytes(b, y, y_is_signed);
    let products = b.mul(x, y);
    let products = b.lanes(products);
    let sum = b.fold(&products, |b, sum, product| b.add(sum, product));
    let &[accumulator] = accumulator else { return Some(sum) };
    let add = if x_is_signed || y_is_signed { OpenCl::s_add_sat } else { OpenCl::u_add_sat };
    Some(b.library(add, call.ty, &[sum, accumulator]))
}

fn widen_bytes(b: &mut Builder, value: Id, is_signed: bool) -> Id {
    let byte = b.int_type(8);
    let four_bytes = b.vector_type(byte, 4);
    let four_words = b.ints_like(32, four_bytes);
    let bytes = b.reinterpret(value, four_bytes);
    if is_signed { b.resize_signed(bytes, four_words) } else { b.resize(bytes, four_words) }
}
