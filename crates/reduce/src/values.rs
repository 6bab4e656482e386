//! Passes that remove instructions, and simplify their operands.

use spirel_core::grammar::{Op, Quantifier};
use spirel_ir::{Arena, Id};

use crate::draft::{Edit, Scope, has_zero, simplest};

pub(crate) fn removal(id: Id) -> Edit {
    Box::new(move |draft| _ = draft.removed.insert(id))
}

/// Removes an instruction. Its users get zero.
pub(crate) fn instructions(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    let may_go =
        |&id: &Id| matches!(arena.op(arena.ty(id)), Op::Nop | Op::TypeVoid) || has_zero(arena, arena.ty(id));
    for (_, function) in scope.functions().rev() {
        let insts = function.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.body));
        edits.extend(insts.rev().copied().filter(may_go).map(removal));
    }
}

/// Replaces one operand by zero, or by an undefined value if its type has no zero.
pub(crate) fn operands(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    for (_, function) in scope.functions() {
        let mut locals: Vec<Id> = function.insts().collect();
        locals.sort_unstable();
        for user in function.insts() {
            let is_local = |&position: &usize| locals.binary_search(&arena.arg(user, position)).is_ok();
            for position in (0..arena.operands(user).len()).filter(is_local) {
                edits.push(Box::new(move |draft| {
                    let arena = &mut draft.module.arena;
                    let value = simplest(arena, arena.ty(arena.arg(user, position)));
                    arena.operands_mut(user)[position] = value.into();
                }));
            }
        }
    }
}

fn replacement(old: Id, new: Id) -> Edit {
    Box::new(move |draft| {
        draft.module.arena.replace_all_uses(old, new);
        draft.removed.insert(old);
    })
}

fn first_like(arena: &Arena, id: Id, others: impl Iterator<Item = Id>) -> Option<Id> {
    let is_value = |other: Id| arena.op(other) != Op::Function && arena.op(arena.ty(other)) != Op::TypeVoid;
    let mut earlier = others.take_while(|&other| other != id);
    earlier.find(|&other| arena.ty(id).is_some() && arena.ty(other) == arena.ty(id) && is_value(other))
}

/// Replaces a value by one of the same type that dominates it: a global, a parameter, a variable or an operand.
pub(crate) fn earlier_values(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    let globals = || arena.globals().iter().copied();
    for (_, function) in scope.functions() {
        let head = || function.params.iter().chain(&function.locals).copied();
        for &id in function.locals.iter().chain(function.blocks.iter().flat_map(|block| &block.body)) {
            let others = globals().chain(head()).chain(arena.args(id));
            edits.extend(first_like(arena, id, others).map(|other| replacement(id, other)));
        }
    }
    if scope.is_whole() {
        let values = globals().filter(|&id| arena.op(id) != Op::Variable);
        edits.extend(values.filter_map(|id| Some(replacement(id, first_like(arena, id, globals())?))));
    }
}

/// Drops initialisers, memory operands, image operands and the like.
pub(crate) fn optional_operands(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    let globals = arena.globals().iter().copied().filter(|_| scope.is_whole());
    for id in scope.functions().flat_map(|(_, function)| function.insts()).chain(globals) {
        let (op, results) = (arena.op(id), if arena.ty(id).is_some() { 2 } else { 0 });
        let specs = op.entry().map_or(&[][..], |entry| entry.operands());
        let Some(first) = specs.iter().position(|spec| spec.quantifier == Quantifier::Optional) else {
            continue;
        };
        let kept =
            arena.operands(id).get(..first - results).filter(|kept| kept.len() < arena.operands(id).len());
        if let Some(kept) = kept.map(<[_]>::to_vec) {
            edits.push(Box::new(move |draft| draft.module.arena.rewrite(id, op, &kept)));
        }
    }
}
