//! Exhaustive inlining.
//!
//! Structured control flow cannot jump from the middle of a callee to the code after the call. So a body
//! is first given one exit (`returns`), once for all its calls, and is then copied in (`splice`).

mod calls;
mod copy;
mod returns;
mod splice;

use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, FunctionControl, Op};
use spirel_ir::{Arena, Function, Id};

pub(crate) use calls::CallGraph;
pub(crate) use copy::{copy_block, copy_function, link_block};
pub(crate) use returns::{merge_returns, needs_one_exit, outline_aborts};
pub(crate) use splice::splice;

use crate::context::Context;
use crate::memory;

/// The most instructions that inlining may copy in one module. A call tree can double at each level, and
/// a result of this size is already past the id bound that drivers must accept.
pub(crate) const MAX_COPIED: usize = 8 << 20;

/// The calls of a function, in order, each with whether it is in a continue construct.
pub(crate) fn calls(cx: &Context<'_>, function: &Function) -> Vec<(Id, bool)> {
    let mut calls = Vec::new();
    for block in function.block_ids() {
        let is_own_continue =
            cx.cfg.continue_of(block) == Some(block) && !cx.cfg.successors(block).contains(&block);
        let found = function[block].body.iter().filter(|&&id| cx.arena.op(id) == Op::FunctionCall);
        calls.extend(found.map(|&call| (call, cx.cfg.in_continue(block) || is_own_continue)));
    }
    calls
}

/// Gives the reason why `call` must stay a call, if there is one.
pub(crate) fn check_call(arena: &Arena, callee: &Function, call: Id) -> Result<(), &'static str> {
    let control = FunctionControl(arena.literal(callee.id, 0).unwrap_or(0));
    let has_own_meaning = |id: Id| {
        let mut opaque =
            arena.decorations(id).map(|found| found.0).filter(|&found| found != Decoration::FuncParamAttr);
        opaque.find(|&decoration| DecorationRole::of(decoration) == DecorationRole::Opaque)
    };
    let adds_meaning = |(&param, arg): (&Id, Id)| {
        has_own_meaning(param)
            .is_some_and(|decoration| !arena.has_decoration(memory::root(arena, arg), decoration))
    };
    if callee.blocks.is_empty() {
        Err(if callee.verbatim.is_empty() { "it is imported" } else { "it cannot be modelled" })
    } else if control.intersects(FunctionControl::DontInline) {
        Err("it is marked DontInline")
    } else if control.intersects(FunctionControl::OptNoneEXT) {
        Err("it is marked OptNoneEXT")
    } else if [callee.id, call].into_iter().any(|id| has_own_meaning(id).is_some())
        || callee.params.iter().zip(arena.args(call).skip(1)).any(adds_meaning)
    {
        Err("a decoration of it would be lost")
    } else {
        Ok(())
    }
}
