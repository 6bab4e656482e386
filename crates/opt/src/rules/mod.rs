//! Applies rewrite rules to the IR: the user's first, and then the built-in ones of `rules/*.rules`.
//!
//! Rules with one root fire inside the simplifier's sweep, through [`rewrite`]. Rules with several roots need the users
//! of a value, and run in `pass`. `code` presents the IR to the matcher, and `build` creates a rule's replacement.
//! `profit` weighs that of a built-in rule. A user's rules may loop, so `fuel` limits how often they fire.

mod build;
mod code;
mod fuel;
mod pass;
mod profit;

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Function, Id};
use spirel_rules::{Opcode, Plan, RuleSet};

use self::build::{Built, NewInsts};
use self::code::Code;
use self::fuel::spend;
use crate::context::Context;

pub(crate) use self::fuel::FUEL;
pub(crate) use self::pass::{apply_alone, apply_joint, reduce_strength};

include!("../../rules/files.rs");

/// The built-in rules, which were compiled with this crate.
pub static BUILT_IN: RuleSet = include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// The result of rewriting an instruction.
pub(crate) enum Rewritten {
    /// The instruction equals this existing value.
    Value(Id),
    /// The instruction was changed in place, and now needs these new instructions before it.
    InPlace(NewInsts),
}

/// Whether any rule may fire on an instruction with this opcode.
#[inline]
pub(crate) fn may_match(cx: &Context<'_>, op: Op) -> bool {
    op == Op::ExtInst || BUILT_IN.has_root(Opcode::core(op)) || cx.info.rules.is_some()
}

/// Fires the preferred rule that has `root` as its only root, if there is `fuel` left.
pub(crate) fn rewrite(
    cx: &mut Context<'_>,
    function: &Function,
    root: Id,
    fuel: &mut u32,
) -> Option<Rewritten> {
    let info = cx.info;
    for set in info.rules.as_deref().into_iter().chain([&BUILT_IN]) {
        let is_built_in = std::ptr::eq(set, &BUILT_IN);
        for found in &set.matches(&Code::new(cx, function, root, None), root) {
            // An operation on constants that did not fold, such as 0.0 / 0.0, is left for the device to compute.
            if is_built_in && has_only_constants(cx.arena, root) {
                return None;
            }
            let plan = set.plan(&Code::new(cx, function, root, None), found);
            let Some(plan) = plan.filter(|plan| plan.replacements.len() == 1) else { continue };
            if is_built_in && !cx.analyses.demands.allows_built_in(cx.arena, &info.floats, function, &plan) {
                continue;
            }
            let Some(built) = build::build(cx, &plan) else { continue };
            if is_built_in && !profit::pays(cx.arena, &Code::new(cx, function, root, None), &plan, &built) {
                continue;
            }
            return spend(cx, set, &plan, fuel).then(|| adopt(cx, &plan, built));
        }
    }
    None
}

fn has_only_constants(arena: &Arena, id: Id) -> bool {
    arena.args(id).all(|arg| arena.is_constant(arg) || arena.op(arg) == Op::ExtInstImport)
}

/// Moves a new result into its root, which so keeps its number and name.
fn adopt(cx: &mut Context<'_>, plan: &Plan<Id>, Built { mut insts, results }: Built) -> Rewritten {
    let (root, result) = (plan.replacements[0].0, results[0]);
    if insts.pop() != Some(result) {
        return Rewritten::Value(result);
    }
    cx.arena.overwrite(root, result);
    Rewritten::InPlace(insts)
}
