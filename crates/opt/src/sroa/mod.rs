//! Splits local aggregates and builds SSA form, in one pass.
//!
//! `parts` grows a tree for each variable from the constant indices by which it is accessed, and decides
//! the fate of each part: it is split further, becomes a value, or stays in memory because something
//! indexes it dynamically. An access to a whole becomes one to each of its parts, so splitting has a budget, which
//! keeps the pass linear. `phis` finds where the values of a part meet. `rename` then walks the dominator
//! tree once for all of them, as Cytron and others describe.

mod parts;
mod phis;
mod rename;

use spirel_ir::Function;

use crate::context::Context;
use crate::stats::Change;

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut pointers = cx.maps.take();
    let Some(parts) = parts::Parts::of(cx, function, &mut pointers) else { return false };
    cx.stats.count(Change::Promoted, parts.promoted_variables());
    let phis = phis::place(cx, function, &parts);
    rename::run(cx, function, &parts, &pointers, &phis);
    true
}

/// Promoting a variable that holds a pointer can free the variable that it points to.
pub(crate) fn run_to_fixed_point(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    while run(cx, function) {
        changed = true;
    }
    changed
}
