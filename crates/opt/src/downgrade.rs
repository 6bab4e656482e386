//! Expands two instructions of SPIR-V 1.4 for older versions: a select of a composite on one condition, and
//! `OpCopyLogical`.
//!
//! The optimiser emits these where the version has them, so without this pass it would tie a module to its version. An
//! instruction on a type that is too large to expand stays, and retargeting refuses it.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, Module};

use crate::edit::{self, Builder};
use crate::pass_context::PassContext;

/// The most parts into which one value is taken.
const MAX_PARTS: usize = 1 << 14;

/// Types can nest without limit. The selects, which recurse over them, cannot.
const MAX_DEPTH: u32 = 32;

fn is_too_new(arena: &Arena, id: Id) -> bool {
    match arena.op(id) {
        Op::CopyLogical => true,
        Op::Select => {
            arena.element_count(arena.ty(id)).is_some()
                && arena.op(arena.ty(arena.arg(id, 0))) == Op::TypeBool
        }
        _ => false,
    }
}

pub(crate) fn is_needed(module: &Module) -> bool {
    module.functions.iter().flat_map(|function| function.insts()).any(|id| is_too_new(&module.arena, id))
}

pub(crate) fn to_1_3(pcx: &mut PassContext<'_>) -> Result<bool> {
    let mut changed = false;
    edit::rewrite_code(pcx.module, |code, id| {
        if !is_too_new(code.arena, id) {
            return true;
        }
        let (start, ty, [first, yes, no]) =
            (code.body.len(), code.arena.ty(id), [0, 1, 2].map(|at| code.arena.arg(id, at)));
        let spelled = match code.arena.op(id) {
            Op::Select => select(code, first, [yes, no], start + MAX_PARTS, MAX_DEPTH),
            _ => edit::is_convertible(code.arena, code.arena.ty(first), ty, MAX_PARTS)
                .then(|| code.convert(first, ty)),
        };
        if spelled.is_some() && code.body.len() > start {
            code.adopt_last();
            changed = true;
        } else {
            code.body.truncate(start);
        }
        true
    });
    Ok(changed)
}

/// Selects scalar by scalar and vector by vector, unless the block would get longer than `limit`.
fn select(code: &mut Builder<'_>, condition: Id, [yes, no]: [Id; 2], limit: usize, depth: u32) -> Option<Id> {
    let ty = code.arena.ty(yes);
    (code.body.len() < limit).then_some(())?;
    Some(match code.arena.op(ty) {
        Op::TypeVector => {
            let lanes = code.arena.lane_count(ty)?;
            let conditions = code.arena.vector_type(code.arena.ty(condition), lanes);
            let splat = code.op(Op::CompositeConstruct, conditions, &vec![condition; lanes as usize]);
            code.op(Op::Select, ty, &[splat, yes, no])
        }
        Op::TypeStruct | Op::TypeArray | Op::TypeMatrix => {
            let mut parts = Vec::new();
            for index in 0..code.arena.element_count(ty)? {
                let arms = [yes, no].map(|arm| code.extract(arm, index));
                parts.push(select(code, condition, arms, limit, depth.checked_sub(1)?)?);
            }
            code.op(Op::CompositeConstruct, ty, &parts)
        }
        _ => code.op(Op::Select, ty, &[condition, yes, no]),
    })
}
