//! Scalar replacement of aggregates (SROA) and promotion to SSA values (mem2reg), in one pass.
//!
//! `parts` grows a tree for each local variable from the constant indices that access it, and decides the fate of each
//! part: it is split further, becomes an SSA value, or stays in memory because it is indexed dynamically. `phis` places
//! the phis, and `rename` then walks the dominator tree once for all values, as in Cytron et al.
//!
//! An access to a whole aggregate becomes one access for each part, so splitting has a budget, which keeps the pass
//! linear. The pass may create phis of handles, which `finish` demotes again if they survive.

mod parts;
mod phis;
mod rename;

use spirel_ir::Function;

use crate::analysis::Events;
use crate::context::Context;
use crate::stats::Change;

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function) -> bool {
    if function.locals.is_empty() {
        return false;
    }
    let mut pointers = cx.maps.take();
    let Some(parts) = parts::Parts::of(cx, function, &mut pointers) else { return false };
    cx.stats.count(Change::Promoted, parts.promoted_variables());
    let phis = phis::place(cx, function, &parts);
    rename::run(cx, function, &parts, &pointers, &phis);
    cx.analyses.outdate_use_counts();
    if parts.has_stored_pointer {
        cx.analyses.events |= Events::PROMOTABLE;
    }
    true
}

/// Promoting a variable that holds a pointer can make the variable that it points to promotable.
pub(crate) fn run_to_fixed_point(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    while run(cx, function) {
        changed = true;
    }
    changed
}
