//! Bit fields. SPIR-V's instructions for these would need Shader or an extension.

use spirel_core::grammar::Op;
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
