//! Whether a firing of a built-in rule pays, by the cost model.
//!
//! A rule replaces only its root. An inner instruction that has other users stays, so a rule that folds it into the root
//! computes it twice: `!(a < b)` would become a second comparison, and `-(x * c)` a second product.

use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id};
use spirel_rules::{FastMathFlags, Plan, Subject};

use super::build::Built;
use super::code::Code;
use crate::analysis::cost::cost;

/// Whether the new instructions cost no more than those that they leave dead.
pub(super) fn pays(arena: &Arena, code: &Code<'_>, plan: &Plan<Id>, built: &Built) -> bool {
    // The rules on constants refuse a product that would leave the range of its type, and no other may make it instead.
    let is_constant_product =
        |&id: &Id| arena.op(id) == Op::FMul && arena.args(id).all(|arg| arena.is_constant(arg));
    if plan.fast_math_flags.contains(FastMathFlags::REASSOCIATE)
        && built.insts.iter().any(is_constant_product)
    {
        return false;
    }
    let made: u32 = built.insts.iter().map(|&id| cost(arena, id)).sum();
    let is_reused = |value: Id| built.insts.iter().any(|&id| arena.args(id).any(|arg| arg == value));
    let (mut dead, mut saved) = (SmallVec::<[Id; 4]>::from_slice(&[plan.replacements[0].0]), 0);
    let mut next = 0;
    while let Some(&id) = dead.get(next) {
        saved += cost(arena, id);
        // Most rules pay by their root alone, and so never ask for the uses to be counted.
        if saved >= made {
            return true;
        }
        for arg in arena.args(id).filter(|&arg| plan.matched.contains(&arg) && !arena.is_constant(arg)) {
            // The counts do not tell two uses from more, so the operand of a square is taken to have no others.
            let is_squared = arena.args(id).filter(|&other| other == arg).count() > 1;
            if !dead.contains(&arg) && !is_reused(arg) && (is_squared || code.is_used_once(arg)) {
                dead.push(arg);
            }
        }
        next += 1;
    }
    false
}
