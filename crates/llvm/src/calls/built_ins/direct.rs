//! `__spirv_NAME`, which is `OpNAME` with the call's arguments as its operands.
//!
//! The grammar says which of those are literals. What follows an underscore in the name only tells
//! overloads apart, except for a conversion's saturation and rounding.

use spirel_core::grammar::{Category, Class, Decoration, Kind, Op, Results, Table};
use spirel_ir::{Id, Operand, Operands};

use super::relations::{condition, truth};
use super::{BuiltInCall, conversions, dots, shuffles};
use crate::builder::Builder;

/// The instructions that compute, rather than declare something or steer control.
const CLASSES: &[Class] = &[
    Class::Arithmetic,
    Class::Bit,
    Class::RelationalAndLogical,
    Class::Composite,
    Class::Image,
    Class::Atomic,
    Class::Barrier,
    Class::Group,
    Class::NonUniform,
];

pub fn opcode_named(name: &str) -> Option<Op> {
    Table::OPCODES.by_name(name).map(|entry| Op(entry.value() as u16))
}

pub fn instruction(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let op = opcode_named(call.rest.split('_').next()?)?;
    match (op, op.class()?, call.args) {
        (Op::GenericCastToPtrExplicit, ..) => return conversions::address_space(b, call),
        _ if (Op::SDot.0..=Op::SUDotAccSat.0).contains(&op.0) => return dots::instruction(b, op, call),
        _ if (Op::SubgroupShuffleINTEL.0..=Op::SubgroupImageBlockWriteINTEL.0).contains(&op.0) => {
            return shuffles::instruction(b, op, call);
        }
        (Op::GenericCastToPtr | Op::PtrCastToGeneric, _, &[pointer, ..]) => {
            return b.change_class(pointer, b.class(call.ty));
        }
        (_, Class::Conversion, &[value]) => return Some(conversions::convert(b, op, value, call)),
        // The value that a specialisation constant has unless it is specialised.
        (Op::SpecConstant, _, &[id, default]) if b.constant_bits(default).is_some() => {
            return spec_constant(b, id, default);
        }
        (Op::GenericPtrMemSemantics, ..) => {}
        (_, class, _) if CLASSES.contains(&class) => {}
        _ => return None,
    }
    let is_result = |kind: Kind| kind == Kind::IdResultType || kind == Kind::IdResult;
    let mut kinds =
        op.entry()?.operands().iter().map(|operand| operand.kind).filter(|&kind| !is_result(kind));
    let mut operands = Operands::new();
    for (position, &arg) in call.args.iter().enumerate() {
        // Whatever follows the last operand is an id that belongs to it.
        operands.push(match kinds.next() {
            Some(kind) if kind.category() != Category::Id => Operand::Literal(b.constant_bits(arg)? as u32),
            _ if b.is_pointer(b.ty(arg)) => pointer(b, op, call, position)?.into(),
            _ if matches!(op, Op::Any | Op::All) => condition(b, arg).into(),
            _ => arg.into(),
        });
    }
    let gives_truth = op.class() == Some(Class::RelationalAndLogical) && op != Op::Select;
    let ty = match op.results() {
        Results::Typed if gives_truth => b.ints_like(1, call.ty),
        Results::Typed => call.ty,
        _ => Id::NONE,
    };
    let result = b.emit(op, ty, &operands);
    Some(if gives_truth { truth(b, result, call.ty) } else { result })
}

fn pointer(b: &mut Builder, op: Op, call: &BuiltInCall<'_>, position: usize) -> Option<Id> {
    let pointee = match op {
        Op::GroupWaitEvents => b.handle_type(Op::TypeEvent, &[]),
        Op::AtomicFlagClear | Op::AtomicFlagTestAndSet => b.int_type(32),
        Op::AtomicStore => b.ty(*call.args.last()?),
        _ if op.class() == Some(Class::Atomic) => call.ty,
        _ => call.pointee(b, position)?,
    };
    Some(b.point_to(call.args[position], pointee))
}

fn spec_constant(b: &mut Builder, id: Id, default: Id) -> Option<Id> {
    let op = match b.op(default) {
        Op::ConstantTrue => Op::SpecConstantTrue,
        Op::ConstantFalse => Op::SpecConstantFalse,
        _ => Op::SpecConstant,
    };
    let number = b.constant_index(id)?;
    let ty = b.ty(default);
    let words = Operands::from(b.operands(default));
    let constant = b.create(op, ty, &words);
    b.decorate(constant, Decoration::SpecId, [number.into()]);
    Some(constant)
}
