//! Makes texel offsets constant, which Vulkan requires of all but gathers.
//!
//! Unrolling and folding do most of that. `-O` leaves a float operation to the device where devices differ, but no
//! device will compute an offset, so here those are evaluated too.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::grammar::{Class, ImageOperands, Kind, Op};
use spirel_core::scalar::Value;
use spirel_ir::{Arena, Function, Id};

use crate::context::Context;
use crate::edit;
use crate::fold::evaluate_anyway;

fn is_constant(arena: &Arena, id: Id) -> bool {
    arena.op(id).class() == Some(Class::ConstantCreation)
}

/// The position of the operand that `flag` brings to an image instruction, if it has that flag.
fn operand_of(arena: &Arena, id: Id, flag: ImageOperands) -> Option<usize> {
    let at = edit::mask_position(arena, id, Kind::ImageOperands)?;
    let mask = arena.literal(id, at).filter(|mask| mask & flag.0 != 0)?;
    Some(at + 1 + edit::words_below(Kind::ImageOperands, mask, flag.0))
}

/// The position of an offset of `id` that must be constant and is not.
pub(super) fn variable_offset(arena: &Arena, id: Id) -> Option<usize> {
    let op = Some(arena.op(id)).filter(|op| op.class() == Some(Class::Image))?;
    let is_gather = matches!(
        op,
        Op::ImageGather | Op::ImageDrefGather | Op::ImageSparseGather | Op::ImageSparseDrefGather
    );
    let flags = [ImageOperands::ConstOffset, ImageOperands::ConstOffsets, ImageOperands::Offset];
    let mut positions =
        flags[..flags.len() - usize::from(is_gather)].iter().filter_map(|&flag| operand_of(arena, id, flag));
    positions.find(|&at| !is_constant(arena, arena.arg(id, at)))
}

/// Replaces each offset that is computed from constants alone by its value. Other uses keep the computation.
pub(super) fn evaluate_offsets(arena: &mut Arena, function: &Function) -> bool {
    if function.insts().all(|id| variable_offset(arena, id).is_none()) {
        return false;
    }
    let (mut values, mut changed) = (FxHashMap::<Id, Value>::default(), false);
    for id in function.insts() {
        if let Some(at) = variable_offset(arena, id)
            && let Some(value) = values.get(&arena.arg(id, at))
        {
            arena.operands_mut(id)[at] = arena.constant(arena.ty(arena.arg(id, at)), value).into();
            changed = true;
        } else if arena.effect(id).may_merge() {
            let args = arena.args(id).skip(usize::from(arena.op(id) == Op::ExtInst));
            let inputs: Option<SmallVec<[Value; 3]>> =
                args.map(|arg| values.get(&arg).copied().or_else(|| arena.constant_value(arg))).collect();
            values.extend(
                inputs.and_then(|inputs| evaluate_anyway(arena, id, &inputs)).map(|value| (id, value)),
            );
        }
    }
    changed
}

/// Makes an `Offset` that has become constant a `ConstOffset`, which needs no feature of the device.
pub(crate) fn constant_offsets(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (arena, mut changed) = (&mut *cx.arena, false);
    for id in function.insts() {
        if let Some(offset) = operand_of(arena, id, ImageOperands::Offset)
            && is_constant(arena, arena.arg(id, offset))
            && operand_of(arena, id, ImageOperands::ConstOffset).is_none()
            && let Some(at) = edit::mask_position(arena, id, Kind::ImageOperands)
        {
            let mask = arena.literal(id, at).unwrap_or(0);
            arena.operands_mut(id)[at] =
                (mask ^ (ImageOperands::Offset | ImageOperands::ConstOffset).0).into();
            changed = true;
        }
    }
    changed
}
