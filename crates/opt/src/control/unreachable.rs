//! Takes `OpUnreachable` out of loops, where some drivers fail on it.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Operands};

use crate::context::Context;
use crate::{demote, sroa};

/// Normalising the function would undo part of this, so this must be the last stage of its pass.
pub(crate) fn break_from_unreachable(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let reachable = dead_ends(cx, function, true);
    let can_fix = !reachable.is_empty() && demote::stuck_uses(cx, function).is_empty();
    if can_fix {
        reachable.iter().for_each(|&(block, merge)| function.jump(cx.arena, block, merge));
        cx.normalize(function);
        let variables = function.locals.len();
        demote::demote(cx, function, |cfg, def_block, user| !cfg.dominates(def_block, user));
        if function.locals.len() > variables {
            sroa::run(cx, function);
        }
    }
    let stubs = dead_ends(cx, function, false);
    for &(block, merge) in &stubs {
        function.jump(cx.arena, block, merge);
        for &phi in &function[merge].phis {
            let mut operands = Operands::from_slice(cx.arena.operands(phi));
            operands.extend([cx.arena.undef(cx.arena.ty(phi)).into(), block.into()]);
            cx.arena.rewrite(phi, Op::Phi, &operands);
        }
    }
    can_fix || !stubs.is_empty()
}

/// The blocks in loops that end in `OpUnreachable`, each with its loop's merge block.
fn dead_ends(cx: &Context<'_>, function: &Function, reachable: bool) -> Vec<(Block, Block)> {
    let is_dead_end = |&block: &Block| {
        cx.arena.op(function[block].terminator) == Op::Unreachable
            && cx.cfg.is_reachable(block) == reachable
            && !cx.cfg.in_continue(block)
    };
    let with_merge = |block| Some((block, function.merge_target(cx.arena, cx.cfg.innermost_loop(block)?)?));
    function.block_ids().filter(is_dead_end).filter_map(with_merge).collect()
}
