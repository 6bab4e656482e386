//! Exhaustive inlining.
//!
//! Structured control flow cannot jump from the middle of a callee to the code after the call. So a body
//! is first given one exit (`returns`), once for all its calls, and is then copied in (`splice`).

mod calls;
mod copy;
mod returns;
mod splice;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, FunctionControl, LinkageType, Op};
use spirel_ir::{Arena, Block, Cfg, Function, Id};

pub(crate) use calls::CallGraph;
pub(crate) use copy::{copy_block, link_block};
pub(crate) use returns::{merge_returns, needs_one_exit, outline_aborts};
pub(crate) use splice::empty_loop_header;

use crate::context::{Context, code_size};
use crate::memory;
use crate::runner::Runner;

/// The most instructions that inlining may copy in one module. A call tree can double at each level, and
/// a result of this size is already past the id bound that drivers must accept.
const MAX_COPIED: usize = 1 << 22;

/// Why a call stays a call.
type Refusal = &'static str;

/// A function that can be copied into a caller, and its size.
type Body = (usize, usize);

pub(crate) struct Inliner<'a> {
    calls: &'a CallGraph,
    /// Which calls to inline.
    wanted: fn(&Arena, Id) -> bool,
    /// The functions that are ready to be inlined. A call to another closes a cycle.
    finished: FxHashSet<usize>,
    /// By callee, and by whether the call is in a continue construct.
    bodies: FxHashMap<(usize, bool), Result<Body, Refusal>>,
    reported: FxHashSet<(usize, Refusal)>,
    copied: usize,
}

impl<'a> Inliner<'a> {
    pub fn new(calls: &'a CallGraph) -> Self {
        Inliner::only(calls, |_, _| true)
    }

    pub fn only(calls: &'a CallGraph, wanted: fn(&Arena, Id) -> bool) -> Self {
        let (finished, bodies, reported) = Default::default();
        Inliner { calls, wanted, finished, bodies, reported, copied: 0 }
    }

    /// Says that a function will not change again.
    pub fn finish(&mut self, index: usize) {
        self.finished.insert(index);
    }

    /// Inlines every call of a function that can be, and reports the others. Says whether there was one.
    pub fn inline_into(&mut self, runner: &mut Runner<'_>, caller: usize) -> bool {
        let mut plan = Vec::new();
        for (call, in_continue) in runner.with_context(caller, |cx, function, _| calls_of(cx, function)) {
            if !(self.wanted)(&runner.module.arena, call) {
                continue;
            }
            let Some(callee) = self.calls.index_of(runner.module.arena.arg(call, 0)) else { continue };
            match self.body_for(runner, call, callee, in_continue) {
                Ok(body) => plan.push((call, body)),
                Err(reason) if self.reported.insert((callee, reason)) => {
                    runner.leave_alone(callee, &format!("is not inlined: {reason}"))
                }
                Err(_) => {}
            }
        }
        !plan.is_empty()
            && runner
                .pass("inline", caller, |cx, function, others| splice::splice(cx, function, &plan, others))
    }

    fn body_for(
        &mut self,
        runner: &mut Runner<'_>,
        call: Id,
        callee: usize,
        in_continue: bool,
    ) -> Result<usize, Refusal> {
        check_call(&runner.module.arena, &runner.module.functions[callee], call)?;
        if !self.finished.contains(&callee) {
            return Err("it is recursive");
        }
        let (body, size) = (*self
            .bodies
            .entry((callee, in_continue))
            .or_insert_with(|| prepare(runner, callee, in_continue)))?;
        if self.copied + size > MAX_COPIED {
            return Err("the module would grow too large");
        }
        self.copied += size;
        Ok(body)
    }
}

/// Whether the shape of a function is no obstacle to inlining it. If it is, simplifying may yet remove that.
pub(crate) fn takes_as_it_is(runner: &mut Runner<'_>, callee: usize) -> bool {
    runner.with_context(callee, |cx, function, _| returns::needs_one_exit(cx, function, true).is_ok())
}

/// Gives a function that does what `callee` does, and has one way out.
fn prepare(runner: &mut Runner<'_>, callee: usize, in_continue: bool) -> Result<Body, Refusal> {
    let added = runner.with_context(callee, |cx, function, _| {
        if !returns::needs_one_exit(cx, function, in_continue)? {
            return Ok(Vec::new());
        }
        let mut copy = copy::copy_function(cx.arena, &mut cx.scratch.ids, function);
        let mut added =
            if in_continue { returns::outline_aborts(cx.arena, cx.cfg, &mut copy) } else { Vec::new() };
        added.push(copy);
        Ok(added)
    })?;
    let mut body = callee;
    if !added.is_empty() {
        runner.module.functions.extend(added);
        body = runner.module.functions.len() - 1;
        runner.pass("merge-returns", body, |cx, function, _| returns::merge_returns(cx, function));
        runner.simplify(body);
    }
    let function = &runner.module.functions[body];
    Ok((body, code_size(&runner.module.arena, function, function.block_ids())))
}

/// The calls of a function, in order, each with whether it is in a continue construct.
fn calls_of(cx: &Context<'_>, function: &Function) -> Vec<(Id, bool)> {
    let mut calls = Vec::new();
    for block in function.block_ids() {
        let found = function[block].body.iter().filter(|&&id| cx.arena.op(id) == Op::FunctionCall);
        calls.extend(found.map(|&call| (call, is_in_continue(cx.cfg, block))));
    }
    calls
}

/// Whether code that is inlined into `block` lands in a continue construct.
pub(crate) fn is_in_continue(cfg: &Cfg, block: Block) -> bool {
    cfg.in_continue(block) || cfg.continue_of(block) == Some(block) && !cfg.successors(block).contains(&block)
}

fn check_call(arena: &Arena, callee: &Function, call: Id) -> Result<(), Refusal> {
    let control = FunctionControl(arena.literal(callee.id, 0).unwrap_or(0));
    // Of the parameter attributes only `ByVal` has an effect, and `splice` gives it that.
    let has_meaning = |&decoration: &Decoration| {
        decoration != Decoration::FuncParamAttr && DecorationRole::of(decoration) == DecorationRole::Opaque
    };
    let meanings = |id: Id| arena.decorations(id).map(|(decoration, _)| decoration).filter(has_meaning);
    let adds_meaning = |(&param, arg): (&Id, Id)| {
        meanings(param).any(|decoration| !arena.has_decoration(memory::root(arena, arg), decoration))
    };
    if callee.blocks.is_empty() {
        Err(if callee.verbatim.is_empty() { "it is imported" } else { "it cannot be modelled" })
    } else if control.intersects(FunctionControl::DontInline) {
        Err("it is marked DontInline")
    } else if arena.linkage(callee.id) == Some(LinkageType::WeakAMD) {
        Err("the linker may replace it")
    } else if control.intersects(FunctionControl::OptNoneEXT) {
        Err("it is marked OptNoneEXT")
    } else if meanings(callee.id).chain(meanings(call)).next().is_some()
        || callee.params.iter().zip(arena.args(call).skip(1)).any(adds_meaning)
    {
        Err("a decoration of it would be lost")
    } else {
        Ok(())
    }
}
