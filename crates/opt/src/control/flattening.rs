//! Decides whether if-conversion may flatten a branch, and whether that pays.
//!
//! Both arms then always run, so every instruction in them must be speculatable, and their cost is limited.

use spirel_core::grammar::{Op, SelectionControl};
use spirel_ir::{Block, Function, Id};

use crate::analysis::size::code;
use crate::analysis::speculation::may_speculate;
use crate::context::Context;
use crate::passes::Level;

/// How many instructions both arms together may hold. A branch and its two labels cost about as much as
/// the first limit; past it, the code is smaller, but does more work where the branch was uniform.
const MAX_FOR_SPEED: usize = 4;
const MAX_FOR_SIZE: usize = 16;
const MAX_ON_REQUEST: usize = 64;

/// Whether to flatten the branch that ends `header`. Its `arms` are straight-line code, and meet at `end`.
///
/// This reads only those blocks, and no analysis of the graph. It gives up at the first instruction that is too many.
pub(super) fn should_flatten(
    cx: &Context<'_>,
    function: &Function,
    header: Block,
    arms: [&[Block]; 2],
    end: Block,
) -> bool {
    let arena = &*cx.arena;
    let control = SelectionControl(arena.literal(function[header].merge, 1).unwrap_or(0));
    let budget = match cx.level {
        _ if control.intersects(SelectionControl::DontFlatten) => return false,
        _ if control.intersects(SelectionControl::Flatten) => MAX_ON_REQUEST,
        Level::Speed => MAX_FOR_SPEED,
        Level::Size => MAX_FOR_SIZE,
    };
    let can_select = |&phi: &Id| {
        arena.shape(arena.ty(phi)).is_some_and(|shape| shape.columns == 1)
            && cx.info.is_plain(arena, arena.ty(phi))
    };
    let mut speculated = arms.into_iter().flatten().flat_map(|&block| code(arena, &function[block].body));
    speculated.try_fold(budget, |left, id| left.checked_sub(cost(cx, id)?)).is_some()
        && function[end].phis.iter().all(can_select)
}

/// The cost of speculating `id`, if that is safe. Moving lanes is free on a device.
fn cost(cx: &Context<'_>, id: Id) -> Option<usize> {
    let arena = &*cx.arena;
    let is_move = matches!(
        arena.op(id),
        Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle
    );
    may_speculate(arena, cx.info, id).then_some(usize::from(!is_move))
}
