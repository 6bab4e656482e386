//! One sweep in dominator order that folds constants, simplifies composites and phis, applies rules, merges equal
//! values, forwards loads and folds branches.
//!
//! Each of these exposes work for the others, and by the time the sweep reaches an instruction its
//! operands are in their final form. So one sweep does what separate passes would need many rounds for.
//! A block that only folded branches lead to is skipped, and its values are ignored by phis.

mod aggregates;
mod conditions;
mod dirty_set;
mod fold;
mod gvn;
mod licm;
mod tasks;
mod vectors;

use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Block, Function, Id, Operand, Operands};

pub(crate) use dirty_set::DirtySet;
pub(crate) use fold::{evaluate, evaluate_anyway, fold, taken_target};
use gvn::Gvn;
use licm::Licm;
pub(crate) use tasks::Tasks;

use crate::context::{Context, replace, replace_phis};
use crate::memory::{self, Memory, Stores};
use crate::rules::{self, Rewritten};
use crate::{Change, control};

/// A simpler form of an instruction.
enum Simpler {
    /// A value that exists already.
    Value(Id),
    /// Another instruction of the same type.
    Inst(Op, Operands),
}

/// How often one instruction may be rewritten in a sweep.
const MAX_REWRITES: usize = 4;

/// SPIR-V's limit on the indices of one access chain.
const MAX_CHAIN_INDICES: usize = 255;

/// Where control can go from a block that the sweep has passed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Unreached,
    Only(Block),
    AnyTarget,
}

struct Sweep<'a, 'b> {
    cx: &'a mut Context<'b>,
    tasks: Tasks,
    gvn: Gvn,
    memory: Memory,
    stores: Stores,
    licm: Licm,
    flows: Vec<Flow>,
    block: Block,
    /// The new body of the current block.
    body: Vec<Id>,
    /// How often rules may still fire on the current instruction.
    fuel: u32,
    /// A sweep with fewer tasks settles nothing, and a rule of the user's may look at anything.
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
    if changed_edges && tasks.has(Tasks::NUMBER | Tasks::MEMORY) {
        sweep(cx, function, tasks);
    }
    changed
}

/// Says whether it changed anything, and whether it changed an edge.
fn sweep(cx: &mut Context<'_>, function: &mut Function, tasks: Tasks) -> (bool, bool) {
    cx.scratch.numbers.clear();
    cx.scratch.def_blocks.clear();
    cx.scratch.use_counts.forget();
    cx.scratch.demands.forget();
    let mut sweep = Sweep {
        tasks,
        gvn: if tasks.has(Tasks::NUMBER) { Gvn::for_function(function) } else { Gvn::default() },
        memory: Memory::default(),
        stores: Stores::default(),
        licm: Licm::default(),
        flows: vec![Flow::Unreached; function.blocks.len()],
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
        if sweep.is_reached() {
            sweep.block(function);
        }
    }
    let Sweep { changes, changed_edges, licm, .. } = sweep;
    licm.finish(cx, function);
    if changed_edges {
        cx.normalize(function);
    }
    let dissolved = tasks.has(Tasks::BRANCHES) && control::dissolve_constructs(cx, function);
    (changes > 0 || dissolved, changed_edges)
}

/// Whether a branch above it may have decided its first operand.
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
        if self.tasks.has(Tasks::MEMORY) {
            self.memory.enter(self.cx, function, block);
        }
        conditions::enter(self.cx, function, block);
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
        self.flows[block.index()] =
            if self.tasks.has(Tasks::BRANCHES) { self.branch(function) } else { Flow::AnyTarget };
    }

    fn is_reached(&self) -> bool {
        let (cfg, block) = (&*self.cx.cfg, self.block);
        // In an irreducible graph, a later block may be the only way in.
        let enters = |&from: &Block| is_taken(&self.flows, cfg, from, block) && !cfg.dominates(block, from);
        block == Block::ENTRY || cfg.predecessors(block).iter().any(enters)
    }

    fn phis(&mut self, function: &mut Function) {
        if function[self.block].phis.is_empty() {
            return;
        }
        let mut phis = std::mem::take(&mut function[self.block].phis);
        let rewrites = self.tasks.has(Tasks::REWRITE);
        let selects: Vec<Id> = phis
            .extract_if(.., |phi| {
                rewrites && conditions::select_from_phi(self.cx, function, *phi, self.block)
            })
            .collect();
        self.changes += selects.len();
        function[self.block].body.splice(0..0, selects);
        function[self.block].phis = phis;

        let &mut Sweep { ref mut cx, ref flows, ref mut gvn, block, .. } = self;
        let Context { arena, cfg, scratch, info, .. } = &mut **cx;
        // A block that only later ones enter may be on a dead cycle, where each value would replace itself.
        let is_entered =
            cfg.entries_and_latches(block).0.iter().any(|&from| is_taken(flows, cfg, from, block));
        let count = replace_phis(arena, function, block, |arena, phi| {
            arena.refresh(phi);
            let taken = arena
                .incoming(phi)
                .filter(|&(value, from)| value != phi && is_taken(flows, cfg, from, block));
            let values = taken.map(|(value, _)| value);
            let mut defined = values.clone().filter(|&value| !arena.is_undef(value));
            let is_above = |value: Id| match scratch.def_blocks.get(value) {
                Some(def_block) => def_block != block && cfg.dominates(def_block, block),
                None => arena.effect(value) == Effect::Declaration || arena.op(value) == Op::Variable,
            };
            let only = match defined.next() {
                None => values.clone().next(),
                Some(first) if defined.any(|other| other != first) => None,
                Some(first) => {
                    Some(first).filter(|_| is_above(first) || values.clone().all(|value| value == first))
                }
            };
            scratch.def_blocks.insert(phi, block);
            only.filter(|_| is_entered).or_else(|| {
                let slot = gvn.slot(arena, info, phi);
                if scratch.def_blocks.get(*slot) != Some(block) {
                    *slot = phi;
                }
                Some(*slot).filter(|&other| other != phi)
            })
        });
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
            (Op::Load, _) | (_, Effect::Pure | Effect::NotSpeculatable) if !self.tasks.has(Tasks::MEMORY) => {
                def_block = self.hoist(id)
            }
            _ if !self.tasks.has(Tasks::MEMORY) => {}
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
        self.cx.scratch.def_blocks.insert(id, def_block);
        if def_block == self.block {
            self.body.push(id);
        } else {
            self.cx.scratch.demands.record_hoisted(id);
            self.count(Change::Hoisted);
        }
    }

    /// Gives the block that `id` now belongs to.
    #[inline]
    fn hoist(&mut self, id: Id) -> Block {
        if self.tasks.has(Tasks::HOIST) {
            self.licm.out_of_loops(self.cx, id, self.block)
        } else {
            self.block
        }
    }

    fn store(&mut self, function: &Function, store: Id) {
        if self.tasks.has(Tasks::REWRITE)
            && let Some(made) = self.stores.widen(self.cx, store)
        {
            made.into_iter().for_each(|new| self.visit(function, new));
            self.cx.arena.refresh(store);
        }
        self.stores.add(self.cx, store);
        self.memory.store(self.cx, store, self.block);
    }

    /// Rewrites `id` in place as far as it goes, and gives the value that it then turns out to be.
    #[inline]
    fn replacement(&mut self, function: &Function, id: Id) -> Option<(Id, Change)> {
        let is_special = |(decoration, _)| {
            matches!(DecorationRole::of(decoration), DecorationRole::Alters | DecorationRole::Opaque)
        };
        if self.cx.arena.decorations(id).any(is_special) {
            return None;
        }
        if !(self.skips_clean && self.cx.scratch.dirty_set.renew(self.cx.arena, id)) {
            let before = (self.changes, self.cx.scratch.use_counts.questions());
            if let Some(found) = self.rewrite(function, id) {
                return Some(found);
            }
            if self.skips_clean && self.changes != before.0 {
                self.cx.scratch.dirty_set.renew(self.cx.arena, id);
            }
            // Uses and known conditions are no part of the expression.
            if self.skips_clean
                && self.cx.scratch.use_counts.questions() == before.1
                && !takes_condition(self.cx.arena.op(id))
            {
                self.cx.scratch.dirty_set.settle(id);
            }
        }
        match self.cx.arena.op(id) {
            Op::Load if self.tasks.has(Tasks::MEMORY) => self.load(function, id),
            Op::Load
                if self.tasks.has(Tasks::NUMBER)
                    && memory::reads_fixed_memory(self.cx.arena, self.cx.info, id) =>
            {
                self.number(id)
            }
            _ if self.tasks.has(Tasks::NUMBER) && self.cx.arena.effect(id).may_merge() => self.number(id),
            _ => None,
        }
    }

    /// Simplifies `id` and applies rules to it, until neither finds more or it turns out to be another value.
    #[inline]
    fn rewrite(&mut self, function: &Function, id: Id) -> Option<(Id, Change)> {
        loop {
            if self.cx.arena.effect(id).may_merge()
                && let Some(found) = self.reduce(function, id)
            {
                return Some(found);
            }
            if !self.tasks.has(Tasks::REWRITE) {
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

    /// Finds an instruction that computes the same, and is or can be made available.
    #[inline]
    fn number(&mut self, id: Id) -> Option<(Id, Change)> {
        let slot = self.gvn.slot(self.cx.arena, self.cx.info, id);
        let other = Some(*slot).filter(|&other| other != id)?;
        let serves = |def_block: Block| {
            def_block == self.block
                || !self.tasks.has(Tasks::IN_BLOCK) && self.cx.cfg.dominates(def_block, self.block)
        };
        let is_above = self.cx.scratch.def_blocks.get(other).is_some_and(serves);
        if is_above || self.tasks.has(Tasks::HOIST) && self.licm.share(self.cx, other, self.block) {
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
        let is_fixed = memory::is_always_readable(self.cx.arena, self.cx.info, load);
        let lane = if is_fixed && self.tasks.has(Tasks::REWRITE) {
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
            return self.number(load);
        }
        Some((self.memory.load(self.cx, load, self.block)?, Change::Forwarded))
    }

    /// Loads the vector of which `load` reads one lane. The other lanes then need no chains or loads.
    fn load_whole_input(&mut self, function: &Function, load: Id) -> Option<(Id, u32)> {
        let (chain, arena) = (self.cx.arena.arg(load, 0), &mut *self.cx.arena);
        let ([Operand::Id(input)], lane) = memory::lane_of(arena, chain)? else { return None };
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
            Op::CopyObject => Tasks::FOLD | Tasks::NUMBER,
            _ => Tasks::FOLD,
        };
        if !self.tasks.has(task) {
            return None;
        }
        if takes_condition(self.cx.arena.op(id)) {
            conditions::substitute(self.cx, id, self.block);
        }
        for _ in 0..MAX_REWRITES {
            match self.simpler(id) {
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
        Some((fold::fold_in_sweep(self.cx, function, id)?, Change::Folded))
    }

    #[inline]
    fn simpler(&mut self, id: Id) -> Option<Simpler> {
        let (arena, info) = (&mut *self.cx.arena, self.cx.info);
        let is_vector = |id: Id| arena.op(arena.ty(id)) == Op::TypeVector;
        match arena.op(id) {
            Op::Undef => Some(Simpler::Value(arena.undef(arena.ty(id)))),
            Op::CopyObject => Some(Simpler::Value(arena.arg(id, 0))),
            Op::AccessChain | Op::InBoundsAccessChain => join_chains(arena, id),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => without_element(arena, id),
            Op::CopyLogical => aggregates::copy_logical(arena, id),
            Op::Select => vectors::select(arena, id),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => vectors::make_static(arena, id),
            Op::CompositeExtract => aggregates::extract(arena, info, id),
            Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle if is_vector(id) => {
                vectors::rebuild(arena, info, id)
            }
            Op::CompositeInsert => aggregates::insert(arena, id),
            Op::CompositeConstruct => aggregates::construct(arena, info, id),
            _ => Some(Simpler::Inst(Op::Select, fold::fold_both_ways(arena, info, id)?)),
        }
    }

    fn branch(&mut self, function: &mut Function) -> Flow {
        let terminator = function[self.block].terminator;
        if self.cx.arena.op(terminator) == Op::BranchConditional {
            if conditions::skip_negation(self.cx, terminator) {
                self.count(Change::Simplified);
            }
            conditions::substitute(self.cx, terminator, self.block);
        }
        let (arena, block) = (&mut *self.cx.arena, self.block);
        let structured = self.cx.cfg.is_structured();
        let Some(target) = taken_target(arena, terminator, |arg| arg) else { return Flow::AnyTarget };
        // A loop must keep its back edge for as long as it is a loop.
        let drops_back_edge =
            target > block && self.cx.cfg.successors(block).iter().any(|&other| other <= block);
        match arena.op(terminator) {
            Op::Branch => return Flow::AnyTarget,
            _ if structured
                && (drops_back_edge || control::has_conditional_fallthrough(self.cx.cfg, block)) =>
            {
                return Flow::AnyTarget;
            }
            Op::Switch if structured && arena.operands(terminator).len() == 2 => return Flow::AnyTarget,
            Op::Switch if structured => {
                let selector = arena.u32_constant(0);
                arena.rewrite(terminator, Op::Switch, &[selector.into(), target.into()]);
            }
            _ => function.jump(arena, block, target),
        }
        self.changed_edges = true;
        self.count(Change::BranchFolded);
        Flow::Only(target)
    }
}

/// Whether control may pass along an edge. One from a block that is yet to come is assumed to be taken.
#[inline]
fn is_taken(flows: &[Flow], cfg: &spirel_ir::Cfg, from: Block, to: Block) -> bool {
    match flows[from.index()] {
        _ if from >= to => cfg.is_reachable(from),
        Flow::Unreached => false,
        Flow::Only(target) => target == to,
        Flow::AnyTarget => true,
    }
}

/// A pointer chain that stays in the element it starts at is a plain chain.
fn without_element(arena: &Arena, chain: Id) -> Option<Simpler> {
    let op = if arena.op(chain) == Op::PtrAccessChain { Op::AccessChain } else { Op::InBoundsAccessChain };
    let mut operands = Operands::from_slice(arena.operands(chain));
    (arena.constant_bits(operands.remove(1).id()?) == Some(0)).then_some(Simpler::Inst(op, operands))
}

/// A chain of a chain is one chain, so that equal addresses get equal ids.
fn join_chains(arena: &Arena, chain: Id) -> Option<Simpler> {
    let base = arena.arg(chain, 0);
    if arena.operands(chain).len() == 1 {
        return (arena.ty(base) == arena.ty(chain)).then_some(Simpler::Value(base));
    }
    let is_joinable = matches!(arena.op(base), Op::AccessChain | Op::InBoundsAccessChain)
        && arena.operands(base).len() + arena.operands(chain).len() - 2 <= MAX_CHAIN_INDICES
        && arena.decorations(base).all(|(decoration, _)| {
            decoration == Decoration::RelaxedPrecision
                || decoration == Decoration::NonUniform && arena.has_decoration(chain, decoration)
        });
    is_joinable.then(|| {
        let op = if arena.op(base) == arena.op(chain) { arena.op(chain) } else { Op::AccessChain };
        Simpler::Inst(op, arena.args(base).chain(arena.args(chain).skip(1)).map(Into::into).collect())
    })
}
