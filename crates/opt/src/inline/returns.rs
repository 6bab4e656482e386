//! Return merging: gives a function a single return, at its top level.
//!
//! The body is wrapped in a switch with one case, and each return becomes a break, or an [escape](control::escape) from
//! deeper down. The result goes through a variable, which SROA later turns into phis.

use spirel_core::effects::{Effect, ends_invocation};
use spirel_core::grammar::{Decoration, FunctionControl, Op};
use spirel_ir::{Arena, Block, BlockData, Cfg, DebugLoc, Function, Id, Operands};

use crate::analysis::constructs::MAX_NESTING;
use crate::context::Context;
use crate::{control, demote};

/// Why a call stays a call.
pub(super) type NotInlined = &'static str;

pub(super) const TOO_DEEP: NotInlined = "its constructs would nest too deep";

fn returns<'a>(arena: &'a Arena, function: &'a Function) -> impl Iterator<Item = Block> + 'a {
    function
        .block_ids()
        .filter(|&block| matches!(arena.op(function[block].terminator), Op::Return | Op::ReturnValue))
}

/// The blocks that leave the function without returning, which nothing in a continue construct may do.
fn aborts<'a>(arena: &'a Arena, cfg: &'a Cfg, function: &'a Function) -> impl Iterator<Item = Block> + 'a {
    function.block_ids().filter(|&block| {
        let op = arena.op(function[block].terminator);
        cfg.is_reachable(block) && (ends_invocation(op) || op == Op::Unreachable)
    })
}

/// Whether a function must be rebuilt before it is inlined, or else why it cannot be.
pub(crate) fn needs_single_return(
    cx: &mut Context<'_>,
    function: &Function,
    in_continue: bool,
) -> Result<bool, NotInlined> {
    let needed = returns(cx.arena, function)
        .enumerate()
        .any(|(count, block)| count > 0 || cx.cfg.parent(block).is_some())
        || in_continue && aborts(cx.arena, cx.cfg, function).next().is_some();
    let can_store_result = cx.info.legalizes() || cx.info.is_plain(cx.arena, cx.arena.ty(function.id));
    if needed && !(can_store_result && demote::stuck_uses(cx, function).is_empty()) {
        return Err("it returns early, and has a value that no phi can carry");
    } else if needed && function.block_ids().any(|block| cx.cfg.depth(block) >= MAX_NESTING) {
        return Err(TOO_DEEP);
    }
    Ok(needed)
}

/// Turns each abort into a return, after a call to a new function that aborts. Returns those functions.
pub(crate) fn outline_aborts(arena: &mut Arena, cfg: &Cfg, function: &mut Function) -> Vec<Function> {
    let mut outlined = Vec::new();
    for block in aborts(arena, cfg, function).collect::<Vec<_>>() {
        let terminator = function[block].terminator;
        if arena.op(terminator) != Op::Unreachable {
            let callee = outline(arena, terminator);
            let operands: Operands =
                [callee.id].into_iter().chain(passed(arena, terminator)).map(Into::into).collect();
            function[block].body.push(arena.create_at(
                terminator,
                Op::FunctionCall,
                arena.ty(callee.id),
                &operands,
            ));
            outlined.push(callee);
        }
        if arena.op(arena.ty(function.id)) == Op::TypeVoid {
            arena.rewrite(terminator, Op::Return, &[]);
        } else {
            let value = arena.undef(arena.ty(function.id));
            arena.rewrite(terminator, Op::ReturnValue, &[value.into()]);
        }
    }
    outlined
}

/// A function that holds only a copy of `terminator`, and takes the values that it needs.
fn outline(arena: &mut Arena, terminator: Id) -> Function {
    let void = arena.intern(Op::TypeVoid, Id::NONE, &[]);
    let args: Vec<Id> = passed(arena, terminator).collect();
    let params: Vec<Id> =
        args.iter().map(|&arg| arena.create(Op::FunctionParameter, arena.ty(arg), &[])).collect();
    let signature: Operands =
        [void].into_iter().chain(params.iter().map(|&param| arena.ty(param))).map(Into::into).collect();
    let signature = arena.intern(Op::TypeFunction, Id::NONE, &signature);
    let id = arena.create(Op::Function, void, &[FunctionControl::DontInline.0.into(), signature.into()]);
    let copy = arena.duplicate(terminator);
    arena.set_debug_loc(copy, DebugLoc::ANY);
    arena.map_args(copy, |arg| args.iter().position(|&other| other == arg).map_or(arg, |at| params[at]));
    let mut function = Function { id, params, ..Function::default() };
    function.push_block(BlockData { terminator: copy, ..BlockData::default() });
    function
}

/// The operands of an abort that are values, and not types or global variables.
fn passed(arena: &Arena, terminator: Id) -> impl Iterator<Item = Id> {
    arena.args(terminator).filter(|&arg| arena.ty(arg).is_some() && arena.effect(arg) != Effect::Allocates)
}

pub(crate) fn merge_returns(cx: &mut Context<'_>, function: &mut Function) -> bool {
    if cx.cfg.is_structured() {
        let start = function.split(cx.arena, Block::ENTRY, 0);
        let end = function.add_block(cx.arena, Op::Unreachable, &[]);
        function.open_breakable(cx.arena, Block::ENTRY, start, end);
        cx.normalize(function);
    }
    let arena = &mut *cx.arena;
    let returns: Vec<Block> = returns(arena, function).collect();
    let end = function.merge_target(arena, Block::ENTRY).filter(|_| cx.cfg.is_structured());
    let end = end.unwrap_or_else(|| function.add_block(arena, Op::Return, &[]));
    arena.rewrite(function[end].terminator, Op::Return, &[]);

    let ty = arena.ty(function.id);
    if arena.op(ty) != Op::TypeVoid {
        let result = function.add_local(arena, ty);
        arena.inherit(function.id, result, &[Decoration::RelaxedPrecision]);
        for &block in &returns {
            let terminator = function[block].terminator;
            let store = arena.create_at(
                terminator,
                Op::Store,
                Id::NONE,
                &[result.into(), arena.arg(terminator, 0).into()],
            );
            function[block].body.push(store);
        }
        let value = arena.create(Op::Load, ty, &[result.into()]);
        function[end].body.push(value);
        arena.rewrite(function[end].terminator, Op::ReturnValue, &[value.into()]);
    }
    returns.iter().for_each(|&block| function.jump(arena, block, end));
    // A break may leave a loop from inside a switch, but not a switch from inside anything breakable.
    let around = |block: Block| {
        cx.cfg
            .innermost_loop(block)
            .or(cx.cfg.innermost_breakable(block))
            .filter(|&header| header != Block::ENTRY)
    };
    control::escape(arena, cx.cfg, function, &returns, [Block::ENTRY, end], around);
    cx.normalize(function);
    demote::demote(cx, function, |cfg, def_block, user| !cfg.dominates(def_block, user));
    true
}
