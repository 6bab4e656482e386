//! `booleans`: legalises arithmetic on `i1`, which is a number in LLVM while SPIR-V's boolean is not.

use spirel_core::Result;
use spirel_core::grammar::{Class, Op};
use spirel_ir::Id;

use super::signed_operands;
use crate::builder::{Builder, Ids};

pub fn run(b: &mut Builder) -> Result<()> {
    b.replace(|b, id| Ok(lower(b, id)))
}

fn lower(b: &mut Builder, id: Id) -> Option<Id> {
    let op = b.op(id);
    let ty = b.ty(id);
    let first = b.arg(id, 0);
    let takes_bool = b.is_bool(b.ty(first));
    let is_numeric = || match op.class() {
        Some(Class::Arithmetic | Class::Bit) => takes_bool,
        Some(Class::Conversion) => true,
        _ => takes_bool && (Op::IEqual.0..=Op::SLessThanEqual.0).contains(&op.0),
    };
    if !(takes_bool || b.is_bool(ty)) || !is_numeric() {
        return None;
    }
    let args = b.arg_list(id);
    Some(match op {
        Op::BitwiseXor if b.uniform_bits(args[1]) == Some(1) => b.apply(Op::LogicalNot, ty, &[first]),
        Op::BitwiseXor | Op::IAdd | Op::ISub | Op::INotEqual => b.apply(Op::LogicalNotEqual, ty, &args),
        Op::BitwiseAnd | Op::IMul => b.apply(Op::LogicalAnd, ty, &args),
        Op::BitwiseOr => b.apply(Op::LogicalOr, ty, &args),
        Op::IEqual => b.apply(Op::LogicalEqual, ty, &args),
        Op::UConvert | Op::SConvert if takes_bool => to_number(b, first, ty, op == Op::SConvert),
        Op::UConvert | Op::SConvert => lowest_bit(b, first),
        _ => through_words(b, op, ty, args),
    })
}

/// Does an operation on integers of 32 bits in place of booleans.
fn through_words(b: &mut Builder, op: Op, ty: Id, mut args: Ids) -> Id {
    let words = b.ints_like(32, ty);
    for (position, arg) in args.iter_mut().enumerate() {
        if b.is_bool(b.ty(*arg)) {
            *arg = to_number(b, *arg, words, position < signed_operands(op));
        }
    }
    if op.class() == Some(Class::RelationalAndLogical) || !b.is_bool(ty) {
        return b.apply(op, ty, &args);
    }
    let result = b.apply(op, words, &args);
    lowest_bit(b, result)
}

fn to_number(b: &mut Builder, value: Id, ty: Id, signed: bool) -> Id {
    let one = if signed { b.all_ones(ty) } else { b.int(ty, 1) };
    b.select(value, one, 0)
}

fn lowest_bit(b: &mut Builder, value: Id) -> Id {
    let bit = b.and(value, 1);
    b.compare(Op::INotEqual, bit, 0)
}
