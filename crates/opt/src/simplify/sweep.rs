//! The simplifier's walk over a function, which takes each instruction through all enabled tasks in turn.

use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Block, Function, Id, Operand, Operands, PooledMap};

use super::conditions::{self, Conditions};
use super::edges::{Edges, Flow};
use super::gvn::Gvn;
use super::licm::Licm;
use super::simpler::Simpler;
use super::tasks::Tasks;
use super::{branches, peephole, phis};
use crate::analysis::alias;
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
    gvn: Gvn,
    memory: StoreForwarding,
    stores: DeadStores,
    licm: Licm,
    edges: Edges,
    conditions: Conditions<'b>,
    /// The defining block of each value that has been swept, after any hoisting.
    def_blocks: PooledMap<'b, Block>,
    block: Block,
    /// The new body of the current block.
    body: Vec<Id>,
    /// How often rules may still fire on the current instruction.
    fuel: u32,
    /// Whether to use the dirty set. A sweep with fewer tasks cannot prove an instruction clean, and a user's rule may
    /// depend on more than the expression tree.
    skips_clean: bool,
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
    cx.analyses.use_counts.invalidate();
    cx.analyses.demands.invalidate();
    let mut sweep = Sweep {
        tasks,
        gvn: if tasks.intersects(Tasks::GVN) { Gvn::for_function(function) } else { Gvn::default() },
        memory: StoreForwarding::default(),
        stores: DeadStores::default(),
        licm: Licm::default(),
        edges: Edges::new(function),
        conditions: Conditions::new(cx.maps),
        def_blocks: cx.maps.take(),
        block: Block::ENTRY,
        body: Vec::new(),
        fuel: 0,
        skips_clean: tasks == Tasks::ALL && cx.info.rules.is_none(),
        changes: 0,
        changed_edges: false,
        cx,
    };
    for block in function.block_ids() {
        sweep.block = block;
        if sweep.edges.is_reached(sweep.cx.cfg, block) {
            sweep.block(function);
        }
    }
    let Sweep { changes, changed_edges, licm, def_blocks, .. } = sweep;
    licm.finish(&def_blocks, function);
    if changed_edges {
        cx.normalize(function);
    }
    let dissolved = tasks.intersects(Tasks::BRANCHES) && control::dissolve_constructs(cx, function);
    (changes > 0 || dissolved, changed_edges)
}

/// Whether the first operand of `op` is a condition, which a dominating branch may have decided.
fn takes_condition(op: Op) -> bool {
    matches!(op, Op::Select | Op::LogicalNot)
}

impl Sweep<'_, '_> {
    fn count(&mut self, change: Change) {
        self.cx.stats.count(change, 1);
        self.changes += 1;
    }

    fn block(&mut self, function: &mut Function) {
        let block = self.block;
        if self.tasks.intersects(Tasks::MEMORY) {
            self.memory.enter(self.cx, function, block);
        }
        self.conditions.enter(self.cx, function, block);
        self.phis(function);
        for &id in &function[block].body {
            self.fuel = rules::FUEL;
            self.visit(function, id);
        }
        self.stores.observe_all();
        if !self.stores.dead.is_empty() {
            self.stores.dead.sort_unstable();
            self.body.retain(|id| self.stores.dead.binary_search(id).is_err());
            self.cx.stats.count(Change::DeadCode, self.stores.dead.drain(..).len());
            self.changes += 1;
        }
        function[block].body.clone_from(&self.body);
        self.body.clear();
        let flow =
            if self.tasks.intersects(Tasks::BRANCHES) { self.branch(function) } else { Flow::AnyTarget };
        self.edges.set(block, flow);
    }

    fn phis(&mut self, function: &mut Function) {
        if function[self.block].phis.is_empty() {
            return;
        }
        let mut phis = std::mem::take(&mut function[self.block].phis);
        let rewrites = self.tasks.intersects(Tasks::REWRITE);
        let selects: Vec<Id> = phis
            .extract_if(.., |phi| {
                rewrites && conditions::select_from_phi(self.cx, function, *phi, self.block)
            })
            .collect();
        self.changes += selects.len();
        function[self.block].body.splice(0..0, selects);
        function[self.block].phis = phis;

        let count = phis::remove_redundant(
            self.cx,
            function,
            self.block,
            &self.edges,
            &mut self.gvn,
            &mut self.def_blocks,
        );
        (0..count).for_each(|_| self.count(Change::Simplified));
    }

    #[inline]
    fn visit(&mut self, function: &Function, id: Id) {
        self.cx.arena.refresh(id);
        if let Some((value, change)) = self.replacement(function, id).filter(|&(value, _)| value != id) {
            let was_copy = self.cx.arena.op(id) == Op::CopyObject && self.cx.arena.arg(id, 0) == value;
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
    }

    /// Hoists `id` out of loops where possible, and returns its defining block.
    #[inline]
    fn hoist(&mut self, id: Id) -> Block {
        if self.tasks.intersects(Tasks::LICM) {
            self.licm.out_of_loops(self.cx, &self.def_blocks, id, self.block)
        } else {
            self.block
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
    #[inline]
    fn replacement(&mut self, function: &Function, id: Id) -> Option<(Id, Change)> {
        let is_special = |(decoration, _)| {
            matches!(DecorationRole::of(decoration), DecorationRole::Alters | DecorationRole::Opaque)
        };
        if self.cx.arena.decorations(id).any(is_special) {
            return None;
        }
        if !(self.skips_clean && self.cx.analyses.dirty_set.rehash(self.cx.arena, id)) {
            let before = (self.changes, self.cx.analyses.use_counts.questions());
            if let Some(found) = self.rewrite(function, id) {
                return Some(found);
            }
            if self.skips_clean && self.changes != before.0 {
                self.cx.analyses.dirty_set.rehash(self.cx.arena, id);
            }
            // The hash covers neither use counts nor known conditions.
            if self.skips_clean
                && self.cx.analyses.use_counts.questions() == before.1
                && !takes_condition(self.cx.arena.op(id))
            {
                self.cx.analyses.dirty_set.mark_clean(id);
            }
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
            if !self.tasks.intersects(Tasks::REWRITE) {
                return None;
            }
            match rules::rewrite(self.cx, function, id, &mut self.fuel)? {
                Rewritten::Value(value) => return Some((value, Change::Rewritten)),
                Rewritten::InPlace(before) => before.into_iter().for_each(|new| self.visit(function, new)),
            }
            self.count(Change::Rewritten);
            self.cx.arena.refresh(id);
        }
    }

    /// Finds an equivalent instruction that dominates `id`, or can be hoisted so that it does.
    #[inline]
    fn value_number(&mut self, id: Id) -> Option<(Id, Change)> {
        let slot = self.gvn.slot(self.cx.arena, self.cx.info, id);
        let other = Some(*slot).filter(|&other| other != id)?;
        let serves = |def_block: Block| {
            def_block == self.block
                || !self.tasks.intersects(Tasks::IN_BLOCK) && self.cx.cfg.dominates(def_block, self.block)
        };
        let is_above = self.def_blocks.get(other).is_some_and(serves);
        if is_above
            || self.tasks.intersects(Tasks::LICM)
                && self.licm.share(self.cx, &mut self.def_blocks, other, self.block)
        {
            return Some((other, Change::Merged));
        }
        *slot = id;
        None
    }

    fn load(&mut self, function: &Function, load: Id) -> Option<(Id, Change)> {
        if let Some(made) = self.memory.redirect(self.cx, load, self.block) {
            made.into_iter().for_each(|new| self.visit(function, new));
            self.cx.arena.refresh(load);
            self.count(Change::CopyPropagated);
            if self.cx.arena.op(load) != Op::Load {
                return self.replacement(function, load);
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
            return self.replacement(function, load);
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
