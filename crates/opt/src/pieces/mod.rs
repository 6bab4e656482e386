//! The pieces of `-O`, each on its own, for those who choose their own passes.
//!
//! Those that are one call stand in the table of flags. `calls` has those that work across functions.

pub(crate) mod calls;

use spirel_core::Result;
use spirel_core::grammar::{Class, Op};
use spirel_ir::{Arena, Function, Id};

use crate::context::Context;
use crate::inline::CallGraph;
use crate::memory::Privates;
use crate::pass_context::PassContext;
use crate::simplify::{self, Tasks};
use crate::{Options, dead, edit, legalize, loops, memory};

/// Folds what is constant on every path that can be taken. Branches stay.
pub(crate) fn propagate_constants(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = simplify::run_only(cx, function, Tasks::FOLD);
    // Each round removes a phi.
    while loops::propagate(cx, function) {
        simplify::run_only(cx, function, Tasks::FOLD);
        changed = true;
    }
    changed
}

pub(crate) fn simplify_instructions(cx: &mut Context<'_>, function: &mut Function) -> bool {
    simplify::run_only(cx, function, Tasks::FOLD | Tasks::REWRITE) | legalize::constant_offsets(cx, function)
}

pub(crate) fn combine_chains(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let joined = simplify::run_only(cx, function, Tasks::CHAINS);
    if !memory::join_pointer_chains(cx, function) {
        return joined;
    }
    simplify::run_only(cx, function, Tasks::CHAINS);
    true
}

/// Gives whether a variable went.
pub(crate) fn replace_copies(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (mut changed, tolerated) = (false, std::mem::replace(&mut pcx.tolerates_wrong_types, true));
    pcx.each_function("copy-propagate-arrays", |cx, function| {
        let replaced = memory::replace_copies(cx, function);
        changed |= replaced;
        replaced
    });
    pcx.tolerates_wrong_types = tolerated;
    Ok(pcx.edit("fix-storage-class", legalize::types::fix)? || changed)
}

/// Promoting a variable that holds a pointer can free the variable that it points to.
pub(crate) fn promote_all(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    while memory::promote(cx, function) {
        changed = true;
    }
    changed
}

/// Unrolls from the inside out, and folds what each level makes constant.
pub(crate) fn unroll(cx: &mut Context<'_>, function: &mut Function) -> bool {
    if !loops::has_requests(cx.arena, function) {
        return false;
    }
    let mut changed = promote_all(cx, function);
    while loops::unroll(cx, function) {
        loops::tidy_copies(cx, function);
        changed = true;
    }
    changed
}

pub(crate) fn remove_dead(pcx: &mut PassContext<'_>) -> Result<()> {
    pcx.each_function("dead-code", dead::remove_code);
    let changed = dead::remove_globals(pcx.module, pcx.options, pcx.stats);
    pcx.ended("dead-globals", changed);
    Ok(())
}

pub(crate) fn remove_dead_constants(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(remove_unused(pcx, |arena, id| arena.op(id).class() == Some(Class::ConstantCreation)))
}

pub(crate) fn remove_dead_functions(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(remove_unused(pcx, |arena, id| arena.op(id) == Op::Function))
}

pub(crate) fn remove_dead_variables(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(remove_unused(pcx, |arena, id| matches!(arena.op(id), Op::Variable | Op::UntypedVariableKHR)))
}

/// Being listed by an entry point is a use here.
pub(crate) fn remove_unused(pcx: &mut PassContext<'_>, may_go: impl Fn(&Arena, Id) -> bool) -> bool {
    let options = Options { preserve_interface: true, ..pcx.options.clone() };
    dead::remove_some_globals(pcx.module, &options, pcx.stats, &may_go)
}

pub(crate) fn private_to_local(pcx: &mut PassContext<'_>) -> Result<()> {
    let calls = CallGraph::of(pcx.module);
    let privates = Privates::of(pcx.module, &calls);
    let before = edit::Users::of(pcx.module);
    pcx.some_functions(
        "private-to-local",
        |index| calls.is_only_entered(index),
        |cx, function| privates.localize(cx, function),
    );
    let was_used =
        |arena: &Arena, id: Id| privates.is_movable(id) && !arena.is_pinned(id) && !before.get(id).is_empty();
    let changed = dead::remove_some_globals(pcx.module, pcx.options, pcx.stats, &was_used);
    pcx.ended("dead-globals", changed);
    Ok(())
}
