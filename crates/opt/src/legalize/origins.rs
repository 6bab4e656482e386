//! Traces the operand of an interpolation or an `OpImageTexelPointer` from a local copy back to the input or image.
//!
//! A pointer to the copy would keep it in memory. So the instruction is first given the loaded value, which is illegal
//! but lets SROA remove the copy. Afterwards it is given the pointer from which that value was loaded.

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Glsl, Op, StorageClass};
use spirel_core::scalar::Operation;
use spirel_ir::{Arena, Id};

use crate::edit::{self, Builder};
use crate::pass_context::PassContext;

/// How many instructions may move the lanes of an interpolant about.
const MAX_MOVES: usize = 64;

/// The position of the operand of `id` that must point to the original, and the storage class of that.
pub(super) fn pointer_operand(arena: &Arena, id: Id) -> Option<(usize, StorageClass)> {
    match arena.operation(id).0 {
        Operation::Core(Op::ImageTexelPointer) => Some((0, StorageClass::UniformConstant)),
        Operation::Glsl(
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset,
        ) => Some((2, StorageClass::Input)),
        _ => None,
    }
}

pub(crate) fn take_values(pcx: &mut PassContext<'_>) -> Result<bool> {
    let mut changed = false;
    edit::rewrite_code(pcx.module, |code, id| {
        let Some((position, _)) = pointer_operand(code.arena, id) else { return true };
        let pointer = code.arena.arg(id, position);
        if matches!(code.arena.storage_class(pointer), Some(StorageClass::Function | StorageClass::Private)) {
            code.arena.operands_mut(id)[position] = code.load(pointer).into();
            changed = true;
        }
        true
    });
    Ok(changed)
}

pub(crate) fn take_pointers(pcx: &mut PassContext<'_>) -> Result<bool> {
    let mut changed = false;
    edit::rewrite_code(pcx.module, |code, id| {
        let Some((position, class)) = pointer_operand(code.arena, id) else { return true };
        let (value, start) = (code.arena.arg(id, position), code.body.len());
        if let Some(pointer) = origin(code, value, class) {
            code.arena.operands_mut(id)[position] = pointer.into();
        } else if class == StorageClass::Input
            && interpolate(code, [id, value], position, &mut { MAX_MOVES }).is_some()
        {
            code.adopt_last();
        } else {
            code.body.truncate(start);
            return true;
        }
        changed = true;
        true
    });
    Ok(changed)
}

/// A pointer to the memory of `class` from which `value` was loaded.
fn origin(code: &mut Builder<'_>, mut value: Id, class: StorageClass) -> Option<Id> {
    let (mut path, mut is_non_uniform) = (Vec::new(), false);
    loop {
        is_non_uniform |= code.arena.has_decoration(value, Decoration::NonUniform);
        if !matches!(code.arena.op(value), Op::CompositeExtract | Op::CopyObject) {
            break;
        }
        path.splice(0..0, code.arena.literals(value));
        value = code.arena.arg(value, 0);
    }
    let whole = code.arena.arg(value, 0);
    (code.arena.op(value) == Op::Load && code.arena.storage_class(whole) == Some(class)).then_some(())?;
    let indices: Vec<Id> = path.into_iter().map(|index| code.arena.u32_constant(index)).collect();
    let mut pointer = code.chain(whole, &indices);
    if is_non_uniform && !code.arena.has_decoration(pointer, Decoration::NonUniform) {
        pointer = code.op(Op::CopyObject, code.arena.ty(pointer), &[pointer]);
        edit::decorate(code.arena, pointer, Decoration::NonUniform);
    }
    Some(pointer)
}

/// Interpolation works on each lane alone. So where `value` is a swizzle of inputs, or a choice between them, this
/// interpolates those as `user` would, and then swizzles or chooses. `moves` bounds the recursion.
fn interpolate(
    code: &mut Builder<'_>,
    [user, value]: [Id; 2],
    position: usize,
    moves: &mut usize,
) -> Option<Id> {
    *moves = moves.checked_sub(1)?;
    let (op, ty) = (code.arena.op(value), code.arena.ty(value));
    code.arena.shape(ty).filter(|shape| shape.columns == 1)?;
    let mut operands = code.arena.operands(value).to_vec();
    if let Some(pointer) = origin(code, value, StorageClass::Input) {
        operands = code.arena.operands(user).to_vec();
        operands[position] = pointer.into();
        return Some(code.emit(Op::ExtInst, ty, &operands));
    } else if code.arena.is_constant(value) || code.arena.is_undef(value) {
        return Some(code.op(Op::CopyObject, ty, &[value]));
    }
    let first = match op {
        Op::VectorShuffle | Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract => 0,
        Op::Select => 1,
        _ => return None,
    };
    for (at, operand) in
        operands.iter_mut().enumerate().skip(first).filter(|(_, operand)| operand.id().is_some())
    {
        *operand = interpolate(code, [user, code.arena.arg(value, at)], position, moves)?.into();
    }
    Some(code.emit(op, ty, &operands))
}
