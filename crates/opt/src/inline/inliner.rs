//! Chooses the calls to inline, bottom-up over the call graph, within the limits on size and nesting.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, FunctionControl, LinkageType, Op};
use spirel_ir::{Arena, Block, Cfg, Function, Id, Module};

use super::returns::{self, NotInlined, TOO_DEEP};
use super::{cost, splice};
use crate::analysis::alias;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::constructs::MAX_NESTING;
use crate::analysis::size::code_size;
use crate::clone::copy_function;
use crate::context::Context;
use crate::runner::Runner;
use crate::schedule;

/// The budget: how many instructions inlining may copy in a module, and for each instruction of the input.
const BUDGET: usize = 1 << 13;
const BUDGET_PER_INSTRUCTION: usize = 32;

/// The most instructions that inlining copies, even for legalisation. More would exceed the id bound that drivers must
/// accept.
const MAX_COPIED: usize = 1 << 21;

/// Inlining nests constructs no deeper than this, unless it must. The time that drivers and validators take grows far
/// faster than the depth.
const USUAL_NESTING: usize = 128;

/// Which calls are inlined, of those that can be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    /// Every call, until the budget is spent.
    Speed,
    /// The calls whose inlining shrinks the module.
    Size,
    /// Every call, whatever the budget and the `DontInline` hints say.
    Legality,
}

/// A call, and what lies around it.
#[derive(Clone, Copy)]
struct Site {
    call: Id,
    in_continue: bool,
    depth: usize,
}

/// A function with a single return, which can be cloned into a caller.
#[derive(Clone, Copy)]
struct Body {
    index: usize,
    size: usize,
    /// How deep the function's constructs nest.
    depth: usize,
    /// Whether the policy wants it inlined.
    is_profitable: bool,
}

pub(crate) struct Inliner<'a> {
    calls: &'a CallGraph,
    policy: Policy,
    /// The calls to consider.
    wanted: &'a dyn Fn(&Arena, Id) -> bool,
    /// Whether a function may be left empty once its only call is inlined.
    moves_bodies: bool,
    /// The functions that are ready to be inlined. A call to another closes a cycle.
    finished: FxHashSet<usize>,
    /// The finished functions whose own calls are yet to be inlined.
    deferred: FxHashSet<usize>,
    /// The prepared bodies, by callee and by whether the call is in a continue construct.
    bodies: FxHashMap<(usize, bool), Result<Body, NotInlined>>,
    reported: FxHashSet<(usize, NotInlined)>,
}

impl<'a> Inliner<'a> {
    pub fn new(calls: &'a CallGraph, policy: Policy, wanted: &'a dyn Fn(&Arena, Id) -> bool) -> Self {
        let (finished, deferred, bodies, reported) = Default::default();
        Inliner { calls, policy, wanted, moves_bodies: false, finished, deferred, bodies, reported }
    }

    /// Moves the code of a function with one call, which is cheaper than cloning it. Dead functions must then be removed.
    pub fn moving_bodies(self) -> Self {
        Inliner { moves_bodies: true, ..self }
    }

    /// Inlines into every reachable function, and tells `visit` what became of each. It may simplify the function.
    pub fn run(mut self, runner: &mut Runner<'_>, mut visit: impl FnMut(&mut Runner<'_>, usize, Outcome)) {
        for &index in self.calls.callees_first() {
            if runner.start(index) {
                let is_deferred =
                    self.calls.calls_if_internal(index) == Some(1) && takes_as_it_is(runner, index);
                if is_deferred {
                    self.deferred.insert(index);
                }
                let outcome = if is_deferred { Outcome::Deferred } else { self.inline_into(runner, index) };
                visit(runner, index, outcome);
            }
            self.finished.insert(index);
        }
        // These stay functions, as their one call was not inlined.
        for &index in self.calls.callees_first().iter().rev() {
            if self.deferred.remove(&index) {
                let outcome = self.inline_into(runner, index);
                visit(runner, index, outcome);
            }
        }
    }

    /// Inlines every call of a function that can be, and reports the others.
    fn inline_into(&mut self, runner: &mut Runner<'_>, caller: usize) -> Outcome {
        let outermost = Site { call: Id::NONE, in_continue: false, depth: 0 };
        let (mut plan, mut pending) = (Vec::new(), sites(runner, caller, outermost));
        let mut moving = Vec::new();
        while let Some(site) = pending.pop() {
            let arena = &runner.module.arena;
            let callee = self.calls.index_of(arena.arg(site.call, 0));
            let Some(callee) = callee.filter(|_| (self.wanted)(arena, site.call)) else { continue };
            match self.body_for(runner, site, callee) {
                Ok(body) => {
                    plan.push((site.call, body));
                    if self.deferred.remove(&callee) {
                        pending.extend(sites(runner, body, site));
                        moving.extend(self.moves_bodies.then_some(body));
                    }
                }
                Err(reason) if self.reported.insert((callee, reason)) => {
                    runner.remark(callee, &format!("is not inlined: {reason}"))
                }
                Err(_) => {}
            }
        }
        let Module { arena, functions, .. } = &mut *runner.module;
        let moved =
            moving.into_iter().map(|body| (body, splice::take_body(arena, &mut functions[body]))).collect();
        let has_changed = !plan.is_empty()
            && runner.pass("inline", caller, |cx, function, others| {
                splice::splice(cx, function, &plan, others, moved)
            });
        Outcome::Complete { has_changed }
    }

    /// The function to copy in for a call.
    fn body_for(&mut self, runner: &mut Runner<'_>, site: Site, callee: usize) -> Result<usize, NotInlined> {
        check_call(&runner.module.arena, &runner.module.functions[callee], site.call, self.policy)?;
        if !self.finished.contains(&callee) {
            return Err("it is recursive");
        }
        let key = (callee, site.in_continue);
        let body =
            self.bodies.get(&key).copied().unwrap_or_else(|| self.prepare(runner, callee, site.in_continue));
        self.bodies.insert(key, body);
        let body = body?;
        let (budget, nesting) = match self.policy {
            Policy::Legality => (MAX_COPIED, MAX_NESTING),
            _ => (
                MAX_COPIED.min(BUDGET + BUDGET_PER_INSTRUCTION * runner.stats.instructions_before),
                USUAL_NESTING,
            ),
        };
        // A deferred function moves, and leaves no copy behind.
        let cost = if self.deferred.contains(&callee) { 0 } else { body.size };
        if !body.is_profitable {
            Err("that would make the module larger")
        } else if site.depth + body.depth > nesting.max(site.depth).max(body.depth) {
            Err(TOO_DEEP)
        } else if cost > budget.saturating_sub(runner.stats.inlined) {
            Err("the module would grow too large")
        } else {
            runner.stats.inlined += cost;
            Ok(body.index)
        }
    }

    /// Returns `callee`, or a clone of it that has a single return.
    fn prepare(&self, runner: &mut Runner<'_>, callee: usize, in_continue: bool) -> Result<Body, NotInlined> {
        let added = runner.with_context(callee, |cx, function, _| {
            if !returns::needs_single_return(cx, function, in_continue)? {
                return Ok(Vec::new());
            }
            let mut copy = copy_function(cx.arena, &mut cx.maps.take(), function);
            let mut added =
                if in_continue { returns::outline_aborts(cx.arena, cx.cfg, &mut copy) } else { Vec::new() };
            added.push(copy);
            Ok(added)
        })?;
        let (mut index, is_deferred) = (callee, self.deferred.contains(&callee));
        if !added.is_empty() {
            runner.module.functions.extend(added);
            index = runner.module.functions.len() - 1;
            runner.pass("merge-returns", index, |cx, function, _| returns::merge_returns(cx, function));
            // Unrolling would multiply the calls that a deferred function still has.
            if !is_deferred {
                schedule::run(runner, index);
            }
        }
        Ok(runner.with_context(index, |cx, function, _| {
            if is_deferred
                && splice::empty_loop_headers(cx, function, |cx, id| cx.arena.op(id) == Op::FunctionCall)
            {
                cx.normalize(function);
            }
            Body {
                index,
                size: function.locals.len() + code_size(cx.arena, function, function.block_ids()),
                depth: function.block_ids().map(|block| depth_inside(cx, function, block)).max().unwrap_or(0),
                is_profitable: self.policy != Policy::Size
                    || is_deferred
                    || cost::inlining_shrinks(cx.arena, function, self.calls.calls_if_internal(callee)),
            }
        }))
    }
}

/// The state in which the inliner leaves a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The function will probably move into its only caller, calls and all. If it does not, it is completed later.
    Deferred,
    /// No further call will be inlined into the function.
    Complete { has_changed: bool },
}

/// Whether a function's control flow allows inlining it. If it does not, simplifying the function may change that.
fn takes_as_it_is(runner: &mut Runner<'_>, callee: usize) -> bool {
    runner.with_context(callee, |cx, function, _| returns::needs_single_return(cx, function, true).is_ok())
}

/// The calls of a function that is inlined at `outer`, the last first.
fn sites(runner: &mut Runner<'_>, index: usize, outer: Site) -> Vec<Site> {
    runner.with_context(index, |cx, function, _| {
        let mut sites = Vec::new();
        for block in function.block_ids().rev() {
            let calls = function[block].body.iter().rev().filter(|&&id| cx.arena.op(id) == Op::FunctionCall);
            sites.extend(calls.map(|&call| Site {
                call,
                in_continue: outer.in_continue || is_in_continue(cx.cfg, block),
                depth: outer.depth + depth_inside(cx, function, block),
            }));
        }
        sites
    })
}

/// How many constructs lie around code that is inlined into `block`. Code from a loop's header lands inside the loop.
fn depth_inside(cx: &Context<'_>, function: &Function, block: Block) -> usize {
    cx.cfg.depth(block) + usize::from(cx.arena.op(function[block].merge) == Op::LoopMerge)
}

/// Whether code that is inlined into `block` lands in a continue construct.
pub(crate) fn is_in_continue(cfg: &Cfg, block: Block) -> bool {
    cfg.in_continue(block) || cfg.continue_of(block) == Some(block) && !cfg.successors(block).contains(&block)
}

fn check_call(arena: &Arena, callee: &Function, call: Id, policy: Policy) -> Result<(), NotInlined> {
    let control = FunctionControl(arena.literal(callee.id, 0).unwrap_or(0));
    // Of the parameter attributes only `ByVal` has an effect, and `splice` gives it that.
    let has_meaning = |&decoration: &Decoration| {
        decoration != Decoration::FuncParamAttr && DecorationRole::of(decoration) == DecorationRole::Opaque
    };
    let meanings = |id: Id| arena.decorations(id).map(|(decoration, _)| decoration).filter(has_meaning);
    let adds_meaning = |(&param, arg): (&Id, Id)| {
        meanings(param).any(|decoration| !arena.has_decoration(alias::root(arena, arg), decoration))
    };
    if callee.blocks.is_empty() {
        Err(if callee.verbatim.is_empty() { "it is imported" } else { "it cannot be modelled" })
    } else if control.intersects(FunctionControl::DontInline) && policy != Policy::Legality {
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
