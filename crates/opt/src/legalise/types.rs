//! Mends the types that disagree once a pointer has taken another's place.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id};

use crate::edit::{self, Builder};
use crate::steps::Job;

/// Types can nest without limit. The conversion, which recurses over them, cannot.
const MAX_DEPTH: u32 = 32;
const MAX_ELEMENTS: u32 = 1 << 14;

/// Derived pointers get the class and type of their base. A value that is loaded or stored as a type with
/// another layout is rebuilt piece by piece.
pub(crate) fn fix(job: &mut Job<'_>) -> Result<bool> {
    let mut changed = edit::retype_chains(job.module);
    edit::rewrite_code(job.module, |code, id| {
        let (pointer, stored) = (code.arena.arg(id, 0), code.arena.arg(id, 1));
        let pointee = code.arena.pointee(pointer);
        match code.arena.op(id) {
            Op::Load if needs_conversion(code.arena, pointee, code.arena.ty(id)) => {
                let load = code.arena.duplicate(id);
                code.arena.set_ty(load, pointee);
                code.body.push(load);
                convert(code, load, code.arena.ty(id));
                code.adopt_last();
            }
            Op::Store if needs_conversion(code.arena, code.arena.ty(stored), pointee) => {
                code.arena.operands_mut(id)[1] = convert(code, stored, pointee).into();
            }
            _ => return true,
        }
        changed = true;
        true
    });
    Ok(changed)
}

fn needs_conversion(arena: &Arena, from: Id, to: Id) -> bool {
    from != to && is_alike(arena, from, to, MAX_DEPTH)
}

/// Whether two types differ at most in their decorations.
fn is_alike(arena: &Arena, a: Id, b: Id, depth: u32) -> bool {
    let count = arena.element_count(a).filter(|&count| count <= MAX_ELEMENTS && depth > 0);
    let has_same_shape = arena.op(a) == arena.op(b) && count.is_some() && count == arena.element_count(b);
    match arena.op(a) {
        _ if a == b => true,
        Op::TypeArray => has_same_shape && is_alike(arena, arena.arg(a, 0), arena.arg(b, 0), depth - 1),
        Op::TypeStruct => {
            has_same_shape && arena.args(a).zip(arena.args(b)).all(|(a, b)| is_alike(arena, a, b, depth - 1))
        }
        _ => false,
    }
}

fn convert(code: &mut Builder<'_>, value: Id, ty: Id) -> Id {
    if code.arena.ty(value) == ty {
        return value;
    }
    let mut elements = Vec::new();
    for index in 0..code.arena.element_count(ty).unwrap_or(0) {
        let element = code.extract(value, index);
        elements.push(convert(code, element, code.arena.element_type(ty, index)));
    }
    code.op(Op::CompositeConstruct, ty, &elements)
}
