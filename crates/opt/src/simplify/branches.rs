//! Folds a branch that has only one possible target, where structured control flow allows that.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function};

use crate::analysis::constructs::has_conditional_fallthrough;
use crate::context::Context;
use crate::fold::taken_target;

/// Folds the terminator of `block`, and returns the target that is left. The function must then be normalised.
#[inline]
pub(super) fn fold(cx: &mut Context<'_>, function: &mut Function, block: Block) -> Option<Block> {
    let (arena, terminator) = (&mut *cx.arena, function[block].terminator);
    let structured = cx.cfg.is_structured();
    let target = taken_target(arena, terminator, |arg| arg)?;
    // A loop must keep its back edge for as long as it is a loop.
    let drops_back_edge = target > block && cx.cfg.successors(block).iter().any(|&other| other <= block);
    match arena.op(terminator) {
        Op::Branch => return None,
        _ if structured && (drops_back_edge || has_conditional_fallthrough(cx.cfg, block)) => {
            return None;
        }
        Op::Switch if structured && arena.operands(terminator).len() == 2 => return None,
        Op::Switch if structured => {
            let selector = arena.u32_constant(0);
            arena.rewrite(terminator, Op::Switch, &[selector.into(), target.into()]);
        }
        _ => function.jump(arena, block, target),
    }
    Some(target)
}
