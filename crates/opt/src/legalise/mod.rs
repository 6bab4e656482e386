//! Makes legal what HLSL front ends write.
//!
//! They keep resources in local variables and structs, pass pointers of the wrong storage class, and leave
//! it to the optimiser to remove all that. `-O` does most of it. The passes here do the rest.

pub(crate) mod interlock;
pub(crate) mod stages;
pub(crate) mod types;

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Glsl, ImageOperands, Kind, Op, StorageClass};
use spirel_core::scalar::Operation;
use spirel_ir::{Function, Id};

use crate::context::Context;
use crate::steps::Job;
use crate::{Level, edit, interface, pieces, pipeline, resources};

/// A pointer that was kept in a variable shows its type only once that is promoted, and may free more then.
const MAX_ROUNDS: usize = 4;

pub(crate) fn hlsl(job: &mut Job<'_>) -> Result<()> {
    // Inlining brings together the types that disagree, and the verifier would not let them pass.
    job.tolerates_wrong_types = true;
    pieces::calls::inline_all(job)?;
    job.edit("fix-storage-class", types::fix)?;
    for _ in 0..MAX_ROUNDS {
        job.edit("interpolate-fixup", fix_interpolants)?;
        pipeline::run(job, Level::Speed);
        if !pieces::replace_copies(job)? {
            break;
        }
    }
    job.tolerates_wrong_types = false;
    job.edit("interpolate-fixup", fix_interpolants)?;
    job.edit("legalize-multidim-array", resources::arrays::flatten)?;
    job.each_function("constant-offsets", constant_offsets);
    job.each_function("interlock", interlock::place_once);
    job.edit("remove-unused-interface-variables", interface::remove_unused_variables)?;
    pieces::remove_dead(job)
}

/// Gives the interpolation functions the pointer from which their first operand was loaded.
pub(crate) fn fix_interpolants(job: &mut Job<'_>) -> Result<bool> {
    const INTERPOLANT: usize = 2;
    let mut changed = false;
    edit::rewrite_code(job.module, |code, id| {
        let Operation::Glsl(
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset,
        ) = code.arena.operation(id).0
        else {
            return true;
        };
        let (mut value, mut path) = (code.arena.arg(id, INTERPOLANT), Vec::new());
        while code.arena.op(value) == Op::CompositeExtract {
            path.splice(0..0, code.arena.literals(value));
            value = code.arena.arg(value, 0);
        }
        let pointer = code.arena.arg(value, 0);
        if code.arena.op(value) == Op::Load && code.arena.storage_class(pointer) == Some(StorageClass::Input)
        {
            let indices: Vec<Id> = path.into_iter().map(|index| code.arena.u32_constant(index)).collect();
            code.arena.operands_mut(id)[INTERPOLANT] = code.chain(pointer, &indices).into();
            changed = true;
        }
        true
    });
    Ok(changed)
}

/// Makes a texel offset that has become constant a `ConstOffset`, which needs no feature of the device.
pub(crate) fn constant_offsets(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (arena, mut changed) = (&mut *cx.arena, false);
    for id in function.insts() {
        let Some(at) = edit::mask_position(arena, id, Kind::ImageOperands) else { continue };
        let Some(mask) = arena.literal(id, at).filter(|&mask| mask & ImageOperands::Offset.0 != 0) else {
            continue;
        };
        let offset =
            arena.arg(id, at + 1 + edit::words_below(Kind::ImageOperands, mask, ImageOperands::Offset.0));
        if arena.is_constant(offset) && mask & ImageOperands::ConstOffset.0 == 0 {
            arena.operands_mut(id)[at] =
                (mask ^ (ImageOperands::Offset | ImageOperands::ConstOffset).0).into();
            changed = true;
        }
    }
    changed
}

/// Passes a variable, copied in and out, in place of each access chain into a local variable.
pub(crate) fn fix_call_arguments(job: &mut Job<'_>) -> Result<bool> {
    let mut changed = false;
    for function in &mut job.module.functions {
        let mut locals = Vec::new();
        edit::rewrite_body(&mut job.module.arena, function, |code, call| {
            if code.arena.op(call) != Op::FunctionCall {
                return true;
            }
            let mut copies: Vec<(Id, Id)> = Vec::new();
            for arg in code.arena.args(call).collect::<Vec<_>>() {
                let is_part = edit::is_access_chain(code.arena, arg)
                    && code.arena.storage_class(arg) == Some(StorageClass::Function);
                if is_part && copies.iter().all(|copy| copy.0 != arg) {
                    let local = code.arena.create(
                        Op::Variable,
                        code.arena.ty(arg),
                        &[StorageClass::Function.0.into()],
                    );
                    code.arena.inherit(arg, local, &[Decoration::RelaxedPrecision]);
                    let value = code.load(arg);
                    code.store(local, value);
                    copies.push((arg, local));
                }
            }
            code.arena
                .map_args(call, |arg| copies.iter().find(|copy| copy.0 == arg).map_or(arg, |copy| copy.1));
            code.body.push(call);
            for (part, local) in copies {
                let value = code.load(local);
                code.store(part, value);
                locals.push(local);
            }
            false
        });
        changed |= !locals.is_empty();
        function.locals.extend(locals);
    }
    Ok(changed)
}
