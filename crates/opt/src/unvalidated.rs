//! Refuses the unvalidated modules on which a pass could run or grow without end.
//!
//! Passes follow operands and constructs until those run out, and expand vectors and matrices lane by lane. So operands must
//! form no cycle but those that a valid module can have, control flow must nest, and those types must be small but not empty.
//! Types may disagree, as DXC relies on legalisation to fix that. Whatever else is wrong with a module gives an error, a wrong
//! result, or a panic that the library turns into an error.

use spirel_core::Diagnostic;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, Results};
use spirel_ir::{Arena, Id, Module, Verifier};

/// Checks a module that has just been loaded, whose nodes are therefore in the order of the binary.
pub(crate) fn check(module: &Module) -> Result<(), (Id, Diagnostic)> {
    let arena = &module.arena;
    let code = module.functions.iter().flat_map(|function| function.insts().chain([function.id]));
    for id in arena.globals().iter().copied().chain(code) {
        let (op, ty) = (arena.op(id), arena.ty(id));
        let problem =
            if let Some(later) = arena.args(id).find(|&arg| arg >= id && !may_follow(arena, id, arg)) {
                format!("it uses {} before its definition", module.describe(later))
            } else if ty.is_some()
                && !arena.is_pinned(ty)
                && (ty >= id || arena.op(ty).results() != Results::Untyped)
            {
                "its result type is not a type that is declared before it".into()
            } else if !has_sound_size(arena, id) {
                "it has no elements, or too many".into()
            } else {
                continue;
            };
        return Err((id, Diagnostic::new("invalid-module", format!("{op} is invalid: {problem}"))));
    }
    Verifier::of_structure(module).module(module)
}

fn has_sound_size(arena: &Arena, ty: Id) -> bool {
    let most = match arena.op(ty) {
        // No instruction could list more.
        Op::TypeVector => 0xFFFF,
        Op::TypeMatrix => 16,
        _ => return true,
    };
    arena.literal(ty, 1).is_some_and(|count| (1..=most).contains(&count))
}

/// Whether `user` may name `arg`, which does not precede it.
fn may_follow(arena: &Arena, user: Id, arg: Id) -> bool {
    match (arena.op(user), arena.op(arg)) {
        // An `OpNop` stands for an id that only an unknown instruction defines.
        (Op::Phi | Op::ExtInstWithForwardRefsKHR, _) | (_, Op::Function | Op::Label | Op::Nop) => true,
        (op, Op::TypePointer | Op::TypeUntypedPointerKHR) => op.results() != Results::Typed,
        _ => arena.effect(user) == Effect::Debug,
    }
}
