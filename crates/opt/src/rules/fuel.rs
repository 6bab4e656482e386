//! Stops rules that rewrite each other's results for ever.

use spirel_ir::Id;
use spirel_rules::{Plan, RuleSet};

use crate::context::Context;

/// How often rules may fire on one instruction and on what they make of it, in one pass.
pub(crate) const FUEL: u32 = 32;

/// Spends one unit of fuel on a firing. If none is left, warns and returns false.
pub(super) fn spend(cx: &mut Context<'_>, set: &RuleSet, plan: &Plan<Id>, fuel: &mut u32) -> bool {
    let name = set.name(plan.rule);
    if *fuel == 0 {
        let warning = format!("the rule `{name}` was stopped, as it seems to loop");
        if !cx.stats.warnings.contains(&warning) {
            cx.stats.warnings.push(warning);
        }
        return false;
    }
    *fuel -= 1;
    cx.stats.count_rule(name, 1);
    true
}
