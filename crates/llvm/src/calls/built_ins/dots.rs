//! Integer dot products. They are SPIR-V's instructions if the user allows their extension, as few devices have those,
//! and otherwise are multiplications and additions.

use spirel_core::grammar::{Capability, Extension, Op, OpenCl};
use spirel_ir::{Id, Operand};

use super::BuiltInCall;
use crate::builder::{Builder, operands};

/// The instructions without and with an accumulator, by whether each vector is signed.
const INSTRUCTIONS: [([bool; 2], [Op; 2]); 3] = [
    ([true, true], [Op::SDot, Op::SDotAccSat]),
    ([false, false], [Op::UDot, Op::UDotAccSat]),
    ([true, false], [Op::SUDot, Op::SUDotAccSat]),
];

/// `dot` and `dot_acc_sat` of four bytes, as vectors or packed into words.
pub fn function(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[x, y, ref accumulator @ ..] = call.args else { return None };
    let signs = match call.rest.split_once("_4x8packed_") {
        Some((_, signs)) => [signs.starts_with('s'), signs.get(1..2) == Some("s")],
        None => [call.param(0).is_signed(), call.param(1).is_signed()],
    };
    product(b, [x, y], signs, accumulator.first().copied(), call.ty)
}

/// `__spirv_SDot` and its kin. An argument for the packed format may follow the others.
pub fn instruction(b: &mut Builder, op: Op, call: &BuiltInCall<'_>) -> Option<Id> {
    let &(signs, [_, accumulating]) = INSTRUCTIONS.iter().find(|row| row.1.contains(&op))?;
    let accumulator = if op == accumulating { Some(*call.args.get(2)?) } else { None };
    product(b, *call.args.first_chunk()?, signs, accumulator, call.ty)
}

/// `llvm.spv.sdot` and `llvm.spv.udot`, and `llvm.spv.dot4add.*`, whose first argument is added without saturation.
pub fn intrinsic(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let signs = [matches!(call.name, "sdot" | "dot4add.i8packed"); 2];
    let sum = product(b, *call.args.last_chunk()?, signs, None, call.ty)?;
    Some(if let &[accumulator, _, _] = call.args { b.add(sum, accumulator) } else { sum })
}

fn product(
    b: &mut Builder,
    mut factors: [Id; 2],
    mut signs: [bool; 2],
    accumulator: Option<Id>,
    ty: Id,
) -> Option<Id> {
    let given = b.ty(factors[0]);
    let is_packed = b.lane_count(given).is_none();
    if b.op(ty) != Op::TypeInt
        || b.is_float(given)
        || b.ty(factors[1]) != given
        || is_packed && b.width(given) != 32
    {
        return None;
    }
    if signs == [false, true] {
        factors.reverse();
        signs.reverse();
    }
    let capability = match (is_packed, b.width(given), b.lane_count(given)) {
        (true, ..) => Capability::DotProductInput4x8BitPacked,
        (_, 8, Some(4)) => Capability::DotProductInput4x8Bit,
        _ => Capability::DotProductInputAll,
    };
    let is_native = b.has_native_width(ty) && b.has_native_width(given) && b.has_native_length(given);
    if is_native && b.target.allows(Extension::SPV_KHR_integer_dot_product) && b.target.has(capability) {
        let ops = INSTRUCTIONS.iter().find(|row| row.0 == signs)?.1;
        let mut all = operands(&factors);
        all.extend(accumulator.map(Operand::Id));
        all.extend(is_packed.then_some(Operand::Literal(0)));
        return Some(b.emit(ops[usize::from(accumulator.is_some())], ty, &all));
    }
    let byte = b.int_type(8);
    let narrow = if is_packed { b.vector_type(byte, 4) } else { given };
    let wide = b.shaped_like(ty, narrow);
    let [x, y] = [0, 1].map(|side| {
        let lanes = b.reinterpret(factors[side], narrow);
        if signs[side] { b.resize_signed(lanes, wide) } else { b.resize(lanes, wide) }
    });
    let products = b.mul(x, y);
    let products = b.lanes(products);
    let sum = b.fold(&products, |b, sum, product| b.add(sum, product));
    let add = if signs[0] { OpenCl::s_add_sat } else { OpenCl::u_add_sat };
    Some(accumulator.map_or(sum, |accumulator| b.library(add, ty, &[sum, accumulator])))
}
