//! Decides whether if-conversion may flatten a branch, and whether that pays.
//!
//! Both arms then always run, so every instruction in them must be speculatable, and their cost is limited.

use spirel_core::grammar::SelectionControl;
use spirel_ir::{Arena, Block, Function, Id};

use crate::analysis::cost::{SIMPLE, cost, select_cost};
use crate::analysis::size::code;
use crate::analysis::speculation::may_speculate;
use crate::context::Context;
use crate::passes::Level;

/// What both arms and the selects may cost together. Past it, the work where the branch was uniform outweighs the branch.
/// As selects are paid by the lane, this also keeps the two arms' results, which are live at once, to a few registers.
const MAX_COST: u32 = 12 * SIMPLE;

/// How many instructions both arms may hold under `-Os`, and where the branch asks to be flattened.
const MAX_FOR_SIZE: u32 = 16;
const MAX_ON_REQUEST: u32 = 64;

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
    let phis = &function[end].phis;
    let (budget, weight): (u32, fn(&Arena, Id) -> u32) = match cx.level {
        _ if control.intersects(SelectionControl::DontFlatten) => return false,
        _ if control.intersects(SelectionControl::Flatten) => (MAX_ON_REQUEST, count),
        Level::Size => (MAX_FOR_SIZE, count),
        Level::Speed => match MAX_COST.checked_sub(phis.iter().map(|&phi| select_cost(arena, phi)).sum()) {
            Some(left) => (left, cost),
            None => return false,
        },
    };
    let can_select = |&phi: &Id| {
        arena.shape(arena.ty(phi)).is_some_and(|shape| shape.columns == 1)
            && cx.info.is_plain(arena, arena.ty(phi))
    };
    let spend =
        |left: u32, id| left.checked_sub(may_speculate(arena, cx.info, id).then(|| weight(arena, id))?);
    let mut speculated = arms.into_iter().flatten().flat_map(|&block| code(arena, &function[block].body));
    speculated.try_fold(budget, spend).is_some() && phis.iter().all(can_select)
}

/// Counts the instructions that are not free.
fn count(arena: &Arena, id: Id) -> u32 {
    cost(arena, id).min(1)
}
