//! The simplifier's walk over a function, which takes each instruction through all enabled tasks in turn.

use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Block, Function, Id, Operand, Operands, PooledMap, Revisit};

use super::conditions::{self, Conditions};
use super::edges::{Edges, Flow};
use super::licm::{self, Licm};
use super::simpler::Simpler;
use super::tasks::Tasks;
use super::{branches, peephole, phis};
use crate::analysis::{Events, Swept, ValueTable, alias};
use crate::context::Context;
use crate::control;
use crate::edit::replace;
use crate::memory::{self, DeadStores, StoreForwarding};
use crate::rules::{self, Rewritten};
use crate::stats::Change;

/// How often one instruction may be rewritten in a sweep.
const MAX_REWRITES: usize = 4;

struct Sweep<'a, 'b> {
    cx: &'a mut Context<'b>,
    tasks: Tasks,
    gvn: ValueTable,
    memory: StoreForwarding<'b>,
    stores: DeadStores,
    licm: Licm,
    edges: Edges,
    conditions: Conditions<'b>,
    /// The defining block of each value that has been swept, after any hoisting.
    def_blocks: PooledMap<'b, Block>,
    block: Block,
    /// The header of the loop around it, if code is hoisted from there.
    loop_header: Option<Block>,
    /// The new body of the current block.
    body: Vec<Id>,
    /// How often rules may still fire on the current instruction.
    fuel: u32,
    /// The least that is done to each instruction. Only a sweep that follows a full one may skip any.
    least: Revisit,
    /// Whether the rules that failed on a use count are worth trying again.
    has_other_uses: bool,
    changes: usize,
    changed_edges: bool,
}

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function) -> bool {
    run_only(cx, function, Tasks::ALL)
}

pub(crate) fn run_only(cx: &mut Context<'_>, function: &mut Function, tasks: Tasks) -> bool {
    let (changed, changed_edges) = sweep(cx, function, tasks);
    // With fewer edges, more values dominate more blocks, and so can be shared.
    if changed_edges && tasks.intersects(Tasks::GVN | Tasks::MEMORY) {
        sweep(cx, function, tasks);
    }
    changed
}

/// Returns whether the function changed, and whether an edge did.
fn sweep(cx: &mut Context<'_>, function: &mut Function, tasks: Tasks) -> (bool, bool) {
    cx.analyses.demands.invalidate();
    // A sweep with fewer tasks leaves work undone, and a user's rule may look deeper than an edit reaches.
    let is_full = tasks == Tasks::ALL && cx.info.rules.is_none();
    let (gvn, least, has_other_uses) = match cx.analyses.swept.take() {
        Some(last) if is_full && last.function == function.id => {
            (last.values, Revisit::Nothing, last.has_other_uses)
        }
        _ if tasks.intersects(Tasks::GVN) => (ValueTable::for_function(function), Revisit::Everything, true),
        _ => (ValueTable::default(), Revisit::Everything, true),
    };
    if has_other_uses {
        cx.analyses.use_counts.invalidate();
    }
    let mut sweep = Sweep {
        tasks,
        gvn,
        memory: StoreForwarding::new(cx.maps),
        stores: DeadStores::default(),
        licm: Licm::default(),
        edges: Edges::new(function),
        conditions: Conditions::new(cx.maps),
        def_blocks: cx.maps.take(),
        block: Block::ENTRY,
        loop_header: None,
        body: Vec::with_capacity(64),
        fuel: 0,
        least,
        has_other_uses,
        changes: 0,
        changed_edges: false,
        cx,
    };
    for block in function.block_ids() {
        sweep.block = block;
        let cfg = &*sweep.cx.cfg;
        let is_reached =
            if sweep.changed_edges { sweep.edges.is_reached(cfg, block) } else { cfg.is_reachable(block) };
        if is_reached {
            sweep.block(function);
        }
    }
    let Sweep { changes, changed_edges, licm, def_blocks, gvn, .. } = sweep;
    cx.analyses.swept = is_full.then_some(Swept {
        function: function.id,
        values: gvn,
        has_other_uses: least != Revisit::Nothing,
    });
    licm.finish(&def_blocks, function);
    if changed_edges {
        cx.compact(function);
    }
    let dissolved = tasks.intersects(Tasks::BRANCHES) && control::dissolve_constructs(cx, function);
    if changed_edges || dissolved {
        cx.analyses.events |= Events::DROPPED_EDGES | Events::DROPPED_USES;
    }
    (changes > 0 || dissolved, changed_edges)
}

/// Whether the first operand of `op` is a condition, which a dominating branch may have decided.
fn takes_condition(op: Op) -> bool {
    matches!(op, Op::Select | Op::LogicalNot)
}

impl Sweep<'_, '_> {
    #[inline]
    fn count(&mut self, change: Change) {
        self.cx.stats.count(change, 1);
        self.changes += 1;
        // An equal instruction has the same operands.
        if !matches!(change, Change::Merged | Change::Hoisted) {
            self.cx.analyses.events |= Events::DROPPED_USES;
        }
    }

    fn block(&mut self, function: &mut Function) {
        let block = self.block;
        if self.tasks.intersects(Tasks::MEMORY) {
            self.memory.enter(self.cx, function, block);
        }
        self.conditions.enter(self.cx, function, block);
        self.loop_header = self.cx.cfg.loop_around(block).filter(|_| self.tasks.intersects(Tasks::LICM));
        if !function[block].phis.is_empty() {
            self.phis(function);
        }
        if !function[block].body.is_empty() {
            self.code(function);
        }
        let is_choice = self.cx.arena.op(function[block].terminator) != Op::Branch;
        let flow = if is_choice && self.tasks.intersects(Tasks::BRANCHES) {
            self.branch(function)
        } else {
            Flow::AnyTarget
        };
        self.edges.set(block, flow);
    }

    fn code(&mut self, function: &mut Function) {
        let (block, first_new) = (self.block, self.cx.arena.node_count());
        for &id in &function[block].body {
            let mut revisit = self.cx.arena.take_changes(id).max(self.least);
            if revisit != Revisit::Everything
                && takes_condition(self.cx.arena.op(id))
                && self.conditions.substitute(self.cx, id, block)
            {
                revisit = Revisit::Everything;
            }
            if revisit == Revisit::Nothing && self.cx.arena.effect(id).may_merge() {
                self.def_blocks.insert(id, block);
                self.body.push(id);
            } else {
                self.fuel = rules::FUEL;
                self.revisit(function, id, revisit);
            }
        }
        self.stores.observe_all();
        if !self.stores.dead.is_empty() {
            self.stores.dead.sort_unstable();
            self.body.retain(|id| self.stores.dead.binary_search(id).is_err());
            (0..std::mem::take(&mut self.stores.dead).len()).for_each(|_| self.count(Change::DeadCode));
        }
        if self.body.len() != function[block].body.len() || self.cx.arena.node_count() != first_new {
            function[block].body.clone_from(&self.body);
        }
        self.body.clear();
    }

    fn phis(&mut self, function: &mut Function) {
        let block = self.block;
        let (mut phis, mut selects) = (std::mem::take(&mut function[block].phis), Vec::new());
        let mut has_changed = self.changed_edges || self.least != Revisit::Nothing;
        phis.retain(|&phi| {
            if self.tasks.intersects(Tasks::REWRITE)
                && conditions::select_from_phi(self.cx, function, phi, block)
            {
                selects.push(phi);
                return false;
            }
            has_changed |= self.cx.arena.take_changes(phi) != Revisit::Nothing;
            true
        });
        function[block].phis = phis;
        if !selects.is_empty() {
            self.changes += selects.len();
            self.cx.analyses.events |= Events::DROPPED_USES;
            function[block].body.splice(0..0, selects);
        }
        if !has_changed {
            return function[block].phis.iter().for_each(|&phi| self.def_blocks.insert(phi, block));
        }
        let count = phis::remove_redundant(
            self.cx,
            function,
            block,
            &self.edges,
            &mut self.gvn,
            &mut self.def_blocks,
        );
        (0..count).for_each(|_| self.count(Change::Simplified));
    }

    /// Visits an instruction that the sweep has made.
    fn visit(&mut self, function: &Function, id: Id) {
        self.cx.arena.take_changes(id);
        self.revisit(function, id, Revisit::Everything);
    }

    fn revisit(&mut self, function: &Function, id: Id, revisit: Revisit) {
        let before = self.changes;
        if let Some((value, change)) =
            self.replacement(function, id, revisit).filter(|&(value, _)| value != id)
        {
            let was_copy = self.cx.arena.op(id) == Op::CopyObject && self.cx.arena.arg(id, 0) == value;
            if change == Change::Merged && self.least == Revisit::Nothing {
                self.cx.analyses.use_counts.share(value);
            }
            if replace(self.cx.arena, id, value) {
                return self.count(change);
            } else if !was_copy {
                self.count(change);
            }
        }
        if self.cx.arena.op(id) == Op::CopyMemory
            && self.tasks == Tasks::ALL
            && let Some(load) = memory::split_copy(self.cx, id)
        {
            self.visit(function, load);
            self.cx.arena.refresh(id);
            self.count(Change::Simplified);
        }
        let mut def_block = self.block;
        match (self.cx.arena.op(id), self.cx.arena.effect(id)) {
            (Op::Load, _) | (_, Effect::Pure | Effect::NotSpeculatable)
                if !self.tasks.intersects(Tasks::MEMORY) =>
            {
                def_block = self.hoist(id)
            }
            _ if !self.tasks.intersects(Tasks::MEMORY) => {}
            (Op::Store, _) if self.memory.is_redundant(self.cx, id, def_block) => {
                return self.count(Change::DeadCode);
            }
            (Op::Store, _) => self.store(function, id),
            (Op::Load, _) => {
                self.stores.observe(self.cx, id);
                def_block = self.hoist(id);
            }
            (_, Effect::Pure | Effect::NotSpeculatable) => def_block = self.hoist(id),
            (_, Effect::Reads) => self.stores.observe_all(),
            (_, Effect::Writes | Effect::Opaque) => {
                self.stores.observe_all();
                self.memory.clobber(self.cx, id);
            }
            _ => {}
        }
        self.def_blocks.insert(id, def_block);
        if def_block == self.block {
            self.body.push(id);
        } else {
            self.cx.analyses.demands.record_hoisted(id);
            self.count(Change::Hoisted);
        }
        if self.changes != before {
            self.cx.arena.publish_edit(id);
        }
    }

    /// Hoists `id` out of loops where possible, and returns its defining block.
    #[inline]
    fn hoist(&mut self, id: Id) -> Block {
        match self.loop_header {
            Some(header) if licm::is_invariant(self.cx, &self.def_blocks, id, header) => {
                self.licm.out_of_loops(self.cx, &self.def_blocks, id, self.block)
            }
            _ => self.block,
        }
    }

    fn store(&mut self, function: &Function, store: Id) {
        if self.tasks.intersects(Tasks::REWRITE)
            && let Some(made) = self.stores.widen(self.cx, store)
        {
            made.into_iter().for_each(|new| self.visit(function, new));
            self.cx.arena.refresh(store);
        }
        self.stores.add(self.cx, store);
        self.memory.store(self.cx, store, self.block);
    }

    /// Simplifies `id` in place, and returns an existing value that can replace it, if there is one.
    #[inline(always)]
    fn replacement(&mut self, function: &Function, id: Id, revisit: Revisit) -> Option<(Id, Change)> {
        let is_special = |(decoration, _)| {
            matches!(DecorationRole::of(decoration), DecorationRole::Alters | DecorationRole::Opaque)
        };
        if self.cx.arena.is_annotated(id) && self.cx.arena.decorations(id).any(is_special) {
            return None;
        }
        if revisit == Revisit::Rules && !self.has_other_uses {
            self.cx.arena.flag(id, revisit);
        } else if revisit >= Revisit::Rules
            && let Some(found) = self.rewrite(function, id)
        {
            return Some(found);
        }
        match self.cx.arena.op(id) {
            Op::Load if self.tasks.intersects(Tasks::MEMORY) => self.load(function, id),
            Op::Load
                if self.tasks.intersects(Tasks::GVN)
                    && alias::reads_fixed_memory(self.cx.arena, self.cx.info, id) =>
            {
                self.value_number(id)
            }
            _ if self.tasks.intersects(Tasks::GVN) && self.cx.arena.effect(id).may_merge() => {
                self.value_number(id)
            }
            _ => None,
        }
    }

    /// Simplifies `id` and applies rules to it, until neither changes it or it equals an existing value.
    #[inline]
    fn rewrite(&mut self, function: &Function, id: Id) -> Option<(Id, Change)> {
        loop {
            if self.cx.arena.effect(id).may_merge()
                && let Some(found) = self.reduce(function, id)
            {
                return Some(found);
            }
            if !self.tasks.intersects(Tasks::REWRITE) || !rules::may_match(self.cx, self.cx.arena.op(id)) {
                return None;
            }
            let questions = self.cx.analyses.use_counts.questions();
            match rules::rewrite(self.cx, function, id, &mut self.fuel) {
                Some(Rewritten::Value(value)) => return Some((value, Change::Rewritten)),
                Some(Rewritten::InPlace(before)) => before.iter().for_each(|&new| self.visit(function, new)),
                None => {
                    if self.cx.analyses.use_counts.questions() != questions {
                        self.cx.arena.flag(id, Revisit::Rules);
                    }
                    return None;
                }
            }
            self.count(Change::Rewritten);
            self.cx.arena.refresh(id);
        }
    }

    /// Finds an equivalent instruction that dominates `id`, or can be hoisted so that it does.
    fn value_number(&mut self, id: Id) -> Option<(Id, Change)> {
        let slot = self.gvn.slot(self.cx.arena, self.cx.info, id);
        let other = Some(*slot).filter(|&other| other != id)?;
        let serves = |def_block: Block| {
            def_block == self.block
                || !self.tasks.intersects(Tasks::IN_BLOCK) && self.cx.cfg.dominates(def_block, self.block)
        };
        let other_block = self.def_blocks.get(other);
        if other_block.is_some_and(serves) {
            return Some((other, Change::Merged));
        }
        // The other one is about to move, or to lose its place in the table.
        self.cx.arena.flag(other, Revisit::Placement);
        if self.tasks.intersects(Tasks::LICM)
            && self.licm.share(self.cx, &mut self.def_blocks, other, self.block)
        {
            return Some((other, Change::Merged));
        }
        if other_block.is_some() {
            self.cx.arena.flag(id, Revisit::Placement);
        }
        *slot = id;
        None
    }

    /// Like [`Sweep::replacement`], for an instruction that has just been given another opcode.
    #[inline(never)]
    fn replacement_of_new(&mut self, function: &Function, id: Id) -> Option<(Id, Change)> {
        self.replacement(function, id, Revisit::Everything)
    }

    fn load(&mut self, function: &Function, load: Id) -> Option<(Id, Change)> {
        if let Some(made) = self.memory.redirect(self.cx, load, self.block) {
            made.into_iter().for_each(|new| self.visit(function, new));
            self.cx.arena.refresh(load);
            self.count(Change::CopyPropagated);
            if self.cx.arena.op(load) != Op::Load {
                return self.replacement_of_new(function, load);
            }
        }
        let is_fixed = alias::is_always_readable(self.cx.arena, self.cx.info, load);
        let lane = if is_fixed && self.tasks.intersects(Tasks::REWRITE) {
            self.load_whole_input(function, load)
        } else {
            None
        };
        let lane = lane.or_else(|| self.memory.load_lane(self.cx, load, self.block));
        let part = lane.map(|(vector, lane)| Operands::from_slice(&[vector.into(), lane.into()]));
        if let Some(part) = part.or_else(|| self.memory.load_from_table(self.cx, load, self.block)) {
            self.cx.arena.rewrite(load, Op::CompositeExtract, &part);
            self.count(Change::Forwarded);
            return self.replacement_of_new(function, load);
        } else if is_fixed {
            return self.value_number(load);
        }
        Some((self.memory.load(self.cx, load, self.block)?, Change::Forwarded))
    }

    /// Loads the vector of which `load` reads one lane. The other lanes then need no chains or loads.
    fn load_whole_input(&mut self, function: &Function, load: Id) -> Option<(Id, u32)> {
        let (chain, arena) = (self.cx.arena.arg(load, 0), &mut *self.cx.arena);
        let ([Operand::Id(input)], lane) = alias::lane_of(arena, chain)? else { return None };
        let (input, ty) = (*input, arena.pointee(*input));
        if !self.cx.info.is_plain(arena, ty) {
            return None;
        }
        let whole = arena.create_at(load, Op::Load, ty, &[input.into()]);
        arena.inherit(load, whole, &[Decoration::RelaxedPrecision]);
        self.visit(function, whole);
        Some((self.cx.arena.resolve(whole), lane))
    }

    /// Simplifies composites, and folds constants.
    #[inline]
    fn reduce(&mut self, function: &Function, id: Id) -> Option<(Id, Change)> {
        let task = match self.cx.arena.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let arena = &*self.cx.arena;
                if arena.storage_class(id) == Some(StorageClass::Function)
                    && arena.args(id).skip(1).all(|index| arena.is_constant(index))
                {
                    self.cx.analyses.events |= Events::PROMOTABLE;
                }
                Tasks::CHAINS
            }
            Op::CopyObject => Tasks::FOLD | Tasks::GVN,
            _ => Tasks::FOLD,
        };
        if !self.tasks.intersects(task) {
            return None;
        }
        if takes_condition(self.cx.arena.op(id)) {
            self.conditions.substitute(self.cx, id, self.block);
        }
        if peephole::is_irreducible(self.cx.arena, id) {
            return None;
        }
        for _ in 0..MAX_REWRITES {
            match peephole::simplify(self.cx.arena, self.cx.info, id) {
                Some(Simpler::Value(value)) => return Some((value, Change::Simplified)),
                Some(Simpler::Inst(op, operands))
                    if (op, &*operands) != (self.cx.arena.op(id), self.cx.arena.operands(id)) =>
                {
                    self.cx.arena.rewrite(id, op, &operands);
                    self.count(Change::Simplified);
                }
                _ => break,
            }
        }
        Some((peephole::fold_in_sweep(self.cx, function, id)?, Change::Folded))
    }

    fn branch(&mut self, function: &mut Function) -> Flow {
        let terminator = function[self.block].terminator;
        if self.cx.arena.op(terminator) == Op::BranchConditional {
            if conditions::skip_negation(self.cx, terminator) {
                self.count(Change::Simplified);
            }
            self.conditions.substitute(self.cx, terminator, self.block);
        }
        let Some(target) = branches::fold(self.cx, function, self.block) else { return Flow::AnyTarget };
        self.changed_edges = true;
        self.count(Change::BranchFolded);
        Flow::Only(target)
    }
}
