//! The passes that inline, or prepare for inlining, each on its own.

use spirel_core::Result;
use spirel_core::grammar::{FunctionControl, Op};
use spirel_ir::{Arena, Function, Id};

use super::inliner::{Inliner, Outcome, Policy, is_in_continue};
use super::returns;
use crate::analysis::call_graph::CallGraph;
use crate::context::Context;
use crate::dce;
use crate::pass_context::PassContext;
use crate::passes::Level;

pub(crate) fn inline_all(pcx: &mut PassContext<'_>) -> Result<()> {
    inline_calls(pcx, Policy::Speed, &|_, _| true);
    Ok(())
}

/// Inlines the calls that take or give an image or a sampler. Those calls are illegal, so no budget applies.
pub(crate) fn inline_opaque(pcx: &mut PassContext<'_>) -> Result<()> {
    inline_calls(pcx, Policy::Legality, &|arena, call| {
        let mut pending: Vec<Id> = arena.args(call).skip(1).chain([call]).map(|id| arena.ty(id)).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(ty) = pending.pop() {
            match arena.op(ty) {
                Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => {
                    return !is_kept_apart(arena, arena.arg(call, 0));
                }
                _ if seen.insert(ty) => pending.extend(arena.args(ty)),
                _ => {}
            }
        }
        false
    });
    Ok(())
}

fn is_kept_apart(arena: &Arena, function: Id) -> bool {
    FunctionControl(arena.literal(function, 0).unwrap_or(0)).intersects(FunctionControl::DontInline)
}

/// Inlines the `wanted` calls, and returns whether there was one.
pub(crate) fn inline_calls(
    pcx: &mut PassContext<'_>,
    policy: Policy,
    wanted: &dyn Fn(&Arena, Id) -> bool,
) -> bool {
    let (calls, count) = (CallGraph::of(pcx.module), pcx.module.functions.len());
    let (mut runner, mut callers) = (pcx.runner(Level::Speed), Vec::new());
    Inliner::new(&calls, policy, wanted).run(&mut runner, |_, index, outcome| {
        callers.extend((outcome == Outcome::Complete { has_changed: true }).then_some(index));
    });
    runner.finish(&callers);
    // The clones that were made to merge returns are now unused.
    let added: Vec<Id> = pcx.module.functions[count..].iter().map(|function| function.id).collect();
    let changed = !added.is_empty() && dce::remove_unused(pcx, |_, id| added.contains(&id));
    pcx.end_stage("dead-globals", changed);
    !callers.is_empty()
}

pub(crate) fn merge_returns(cx: &mut Context<'_>, function: &mut Function) -> bool {
    returns::needs_single_return(cx, function, false) == Ok(true) && returns::merge_returns(cx, function)
}

/// Moves each kill that a continue construct can reach into a function of its own.
pub(crate) fn wrap_kills(pcx: &mut PassContext<'_>) -> Result<()> {
    let mut callees = Vec::new();
    pcx.each_function("find-continues", |cx, function| {
        let continues = function.block_ids().filter(|&block| is_in_continue(cx.cfg, block));
        let code = continues.flat_map(|block| &function[block].body);
        callees.extend(
            code.filter(|&&id| cx.arena.op(id) == Op::FunctionCall).map(|&call| cx.arena.arg(call, 0)),
        );
        false
    });
    let (reached, mut added) = (pcx.module.reached_from(callees), Vec::new());
    pcx.each_function("wrap-opkill", |cx, function| {
        let is_wrapper =
            function.insts().count() == 1 + function.params.len() && is_kept_apart(cx.arena, function.id);
        let before = added.len();
        if reached.contains(&function.id) && !is_wrapper {
            added.extend(returns::outline_aborts(cx.arena, cx.cfg, function));
        }
        added.len() > before
    });
    pcx.module.functions.extend(added);
    Ok(())
}

pub(crate) fn remove_dont_inline(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (arena, mut changed) = (&mut pcx.module.arena, false);
    for function in &pcx.module.functions {
        let control = arena.literal(function.id, 0).unwrap_or(0);
        arena.operands_mut(function.id)[0] = (control & !FunctionControl::DontInline.0).into();
        changed |= FunctionControl(control).intersects(FunctionControl::DontInline);
    }
    Ok(changed)
}
