//! The passes that combine parts of `-O` from several modules, for users who choose their own passes.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::Function;

use crate::analysis::call_graph::CallGraph;
use crate::context::Context;
use crate::inline::{self, Policy};
use crate::pass_context::PassContext;
use crate::simplify::{self, Tasks};
use crate::{legalize, memory, sccp};

/// Alternates constant folding with SCCP. Branches are not folded.
pub(crate) fn propagate_constants(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = simplify::run_only(cx, function, Tasks::FOLD);
    // Each round removes a phi.
    while sccp::run(cx, function) {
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

/// Propagates array copies, fixes the pointer types that this changes, and returns whether anything changed.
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

/// Inlines the calls that lead to a critical section, so that all its marks are in one function, and then merges them.
pub(crate) fn place_interlock(pcx: &mut PassContext<'_>) -> Result<()> {
    let module = &*pcx.module;
    let mut leading = FxHashSet::default();
    for &index in CallGraph::of(module).callees_first() {
        let function = &module.functions[index];
        let leads = |id| match module.arena.op(id) {
            Op::FunctionCall => leading.contains(&module.arena.arg(id, 0)),
            op => legalize::interlock::is_mark(op),
        };
        if function.insts().any(leads) {
            leading.insert(function.id);
        }
    }
    if !leading.is_empty() {
        inline::inline_calls(pcx, Policy::Legality, &|arena, call| leading.contains(&arena.arg(call, 0)));
        pcx.each_function("interlock", legalize::interlock::place_once);
    }
    Ok(())
}
