//! A pass that only applies rules.
//!
//! It builds use lists, so that a pattern can climb from a value to further roots. The lists are not kept up to date:
//! once an instruction is replaced, no rule that touches it fires until the next round.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::Effect;
use spirel_ir::{Block, Function, Id};
use spirel_rules::{Natives, Plan, RuleSet, parse};

use super::build::{self, Built};
use super::code::{Code, Users};
use super::fuel::{FUEL, spend};
use crate::context::Context;
use crate::dce;
use crate::edit::replace;
use crate::stats::Change;

/// Applies the rules that have several roots, which the simplifier cannot.
pub(crate) fn apply_joint(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let info = cx.info;
    info.rules.as_deref().filter(|set| set.has_joint_rules()).is_some_and(|set| rounds(cx, function, set, 2))
}

/// Applies all of the user's rules, and removes the code that this leaves dead.
pub(crate) fn apply_alone(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let info = cx.info;
    let changed = info.rules.as_deref().is_some_and(|set| rounds(cx, function, set, 1));
    if changed {
        dce::run(cx, function);
    }
    changed
}

/// Turns multiplications into shifts.
pub(crate) fn reduce_strength(cx: &mut Context<'_>, function: &mut Function) -> bool {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
        let rules = parse(include_str!("../../rules/strength.rules"), &Natives::default());
        RuleSet::compile(&rules.expect("the rules are tested"))
    });
    rounds(cx, function, &RULES, 1)
}

fn rounds(cx: &mut Context<'_>, function: &mut Function, set: &RuleSet, least_roots: usize) -> bool {
    // How often rules may still fire on each instruction. What they make inherits that.
    let (mut fuel, mut changed) = (FxHashMap::default(), false);
    let limit = cx.arena.node_count().saturating_mul(FUEL as usize);
    loop {
        cx.analyses.use_counts.invalidate();
        let mut round = Round::of(cx, function, &mut fuel);
        for &id in function.blocks.iter().flat_map(|block| &block.body) {
            round.fire(cx, function, set, id, least_roots, cx.arena.node_count() < limit);
        }
        if !round.commit(cx, function) {
            return changed;
        }
        changed = true;
    }
}

/// Where an instruction stands: its block, and a position that rises through the function.
type ProgramPoint = (Block, usize);

/// The instructions to put before a root, and the value that replaces it.
type Edit = (Vec<Id>, Id);

struct Round<'a> {
    users: Users,
    points: FxHashMap<Id, ProgramPoint>,
    fuel: &'a mut FxHashMap<Id, u32>,
    edits: FxHashMap<Id, Edit>,
}

impl<'a> Round<'a> {
    fn of(cx: &Context<'_>, function: &Function, fuel: &'a mut FxHashMap<Id, u32>) -> Self {
        let (mut users, mut points) = (Users::default(), FxHashMap::default());
        for block in function.block_ids() {
            function[block].insts().for_each(|id| _ = points.insert(id, (block, points.len())));
            for &user in function[block].body.iter().filter(|&&id| cx.arena.effect(id) != Effect::Debug) {
                for arg in cx.arena.args(user) {
                    let list = users.entry(arg).or_default();
                    list.extend((list.last() != Some(&user)).then_some(user));
                }
            }
        }
        Round { users, points, fuel, edits: FxHashMap::default() }
    }

    fn fire(
        &mut self,
        cx: &mut Context<'_>,
        function: &Function,
        set: &RuleSet,
        root: Id,
        least_roots: usize,
        has_room: bool,
    ) {
        for found in set.matches(&Code::new(cx, function, root, Some(&self.users)), root) {
            let Some(plan) = set.plan(&Code::new(cx, function, root, Some(&self.users)), &found) else {
                continue;
            };
            if plan.replacements.len() < least_roots
                || plan.matched.iter().any(|id| self.edits.contains_key(id))
            {
                continue;
            }
            let Some(edits) = build::build(cx, &plan).and_then(|built| self.place(cx, &plan, built)) else {
                continue;
            };
            let mut fuel = if has_room { self.fuel.get(&root).copied().unwrap_or(FUEL) } else { 0 };
            if spend(cx, set, &plan, &mut fuel) {
                self.fuel.extend(edits.iter().flat_map(|(_, (insts, _))| insts).map(|&id| (id, fuel)));
                self.edits.extend(edits);
                cx.stats.count(Change::Rewritten, 1);
            }
            return;
        }
    }

    /// Puts each new instruction before the first root that needs it, if all that it uses is there by then.
    fn place(&self, cx: &Context<'_>, plan: &Plan<Id>, built: Built) -> Option<Vec<(Id, Edit)>> {
        let mut roots: Vec<(Id, Id)> =
            plan.replacements.iter().map(|pair| pair.0).zip(built.results).collect();
        roots.retain(|(root, result)| root != result);
        roots.sort_by_key(|(root, _)| self.points.get(root).map(|point| point.1));
        let (mut placed, mut edits) = (FxHashMap::<Id, ProgramPoint>::default(), Vec::new());
        for (root, result) in roots {
            let (here, mut needed) = (*self.points.get(&root)?, FxHashSet::from_iter([result]));
            let mut insts = Vec::new();
            for &id in built.insts.iter().rev() {
                if !placed.contains_key(&id) && needed.remove(&id) {
                    needed.extend(cx.arena.args(id));
                    insts.insert(0, id);
                }
            }
            let is_before = |there: &ProgramPoint| there.1 < here.1 && cx.cfg.dominates(there.0, here.0);
            if !needed.iter().all(|id| placed.get(id).or(self.points.get(id)).is_none_or(is_before)) {
                return None;
            }
            placed.extend(insts.iter().map(|&id| (id, here)));
            edits.push((root, (insts, result)));
        }
        Some(edits)
    }

    fn commit(mut self, cx: &mut Context<'_>, function: &mut Function) -> bool {
        let changed = !self.edits.is_empty();
        for block in function.blocks.iter_mut().filter(|_| changed) {
            for id in std::mem::take(&mut block.body) {
                let Some((insts, result)) = self.edits.remove(&id) else {
                    block.body.push(id);
                    continue;
                };
                insts.iter().for_each(|&new| cx.arena.set_debug_loc(new, cx.arena.debug_loc(id)));
                block.body.extend(insts);
                if !replace(cx.arena, id, result) {
                    block.body.push(id);
                }
            }
        }
        changed
    }
}
