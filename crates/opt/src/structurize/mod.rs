//! Structurisation: gives any control-flow graph the nested selections and loops that a shader must have.
//!
//! The method is linearisation with guards, along the dominator tree. `loops` finds the loop nesting forest, and gives
//! each loop one header. `schedule` places each block once: inside the branch that alone leads to it, or else after the
//! construct of its immediate dominator. `writer` writes that out. A jump that SPIR-V lacks records its target in a
//! variable and falls through, and each block on its way tests the variable. No block is copied, so code grows
//! linearly.
//!
//! A block at which paths join follows the merge block of the branch that parted them, and the exits of a loop follow
//! the loop. So invocations reconverge as early as the graph allows, and reach barriers together.
//!
//! The new graph has paths that never run, on which definitions do not dominate their uses. `variables` therefore
//! demotes phis and such values to memory. So no logical pointer or handle may be used outside its own block.

mod loops;
mod schedule;
mod variables;
mod writer;

use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Cfg, Function};

/// How deep loops may nest. With the selections between them, they then stay within SPIR-V's limit of 1,023.
const MAX_LOOP_DEPTH: usize = 200;

/// Structures a function. Of the merge instructions that it has, only the loop controls are kept.
pub fn structurize(arena: &mut Arena, function: &mut Function) -> Result<()> {
    if function.blocks.len() == 1 {
        return Ok(());
    }
    Cfg::new(false).normalize(arena, function);
    variables::demote_phis(arena, function);
    let forest = loops::find(arena, function)
        .ok_or_else(|| Diagnostic::new("too-large", format!("loops nest more than {MAX_LOOP_DEPTH} deep")))?;
    let schedule = schedule::Schedule::new(arena, function, forest);
    writer::write(arena, function, &schedule);
    let mut cfg = Cfg::new(true);
    cfg.normalize(arena, function);
    variables::demote_undominated(arena, function, &cfg);
    Ok(())
}
