//! Dead code in one function.
//!
//! Everything is dead until an effect needs it. That goes for three things besides plain values: for each
//! component of a composite; for the stores to a local variable, which matter only if it is read; and for
//! whole constructs, whose branches matter only if something inside does, or leaves them early.

use spirel_core::effects::Effect;
use spirel_core::grammar::{ImageOperands, Op, StorageClass};
use spirel_ir::{Arena, Block, Construct, Function, Id};

use super::lanes::{self, ALL, Lanes};
use crate::context::Context;
use crate::{Change, memory};

pub(crate) fn remove_code(cx: &mut Context<'_>, function: &mut Function) -> bool {
    cx.scratch.numbers.clear();
    cx.scratch.ids.clear();
    cx.find_homes(function);
    let mut marker =
        Marker { cx, function, pending: Vec::new(), is_needed: vec![false; function.blocks.len()] };
    marker.mark_roots();
    while let Some(id) = marker.pending.pop() {
        marker.propagate(id);
    }
    sweep(cx, function)
}

/// `scratch.numbers` holds the live components of each instruction. `scratch.ids` links each local
/// variable to a store into it, and each store to the next.
struct Marker<'a, 'b> {
    cx: &'a mut Context<'b>,
    function: &'a Function,
    pending: Vec<Id>,
    /// Whether it matters that a block runs.
    is_needed: Vec<bool>,
}

impl Marker<'_, '_> {
    fn mark_roots(&mut self) {
        for block in self.function.block_ids() {
            let data = &self.function[block];
            for &id in &data.body {
                if let Some(variable) = self.local_written_by(id) {
                    let links = &mut self.cx.scratch.ids;
                    links.insert(id, links.get(variable).unwrap_or(Id::NONE));
                    links.insert(variable, id);
                } else if self.is_observable(id) {
                    self.mark(id, ALL);
                }
            }
            let (arena, cfg) = (&*self.cx.arena, &*self.cx.cfg);
            let is_root = match self.function.merge_target(arena, block) {
                _ if !cfg.is_structured() => true,
                // Control that goes in never comes out, so the construct cannot be skipped.
                Some(merge) => !cfg.is_reachable(merge),
                None if cfg.parent(block).is_none() => true,
                None => cfg.successors(block).is_empty() && arena.op(data.exit) != Op::Unreachable,
            };
            if is_root {
                self.mark(data.exit, ALL);
            }
        }
    }

    #[inline]
    fn local_written_by(&self, id: Id) -> Option<Id> {
        let arena = &*self.cx.arena;
        let is_lifetime = matches!(arena.op(id), Op::LifetimeStart | Op::LifetimeStop);
        (is_lifetime || matches!(arena.op(id), Op::Store | Op::CopyMemory)).then_some(())?;
        let variable = memory::root(arena, arena.arg(id, 0));
        let is_local = arena.op(variable) == Op::Variable
            && arena.storage_class(variable) == Some(StorageClass::Function);
        (is_local && (is_lifetime || memory::is_plain_access(arena, self.cx.facts, id))).then_some(variable)
    }

    #[inline]
    fn is_observable(&self, id: Id) -> bool {
        let (arena, facts) = (&*self.cx.arena, self.cx.facts);
        match (arena.effect(id), arena.op(id)) {
            (Effect::Debug, _) => false,
            (_, Op::Load) => !memory::is_plain_access(arena, facts, id),
            (_, Op::ImageRead | Op::ImageSparseRead) => {
                let ordered = ImageOperands::VolatileTexel | ImageOperands::MakeTexelVisible;
                facts.has_ordered_memory
                    || ImageOperands(arena.literal(id, 2).unwrap_or(0)).intersects(ordered)
            }
            // The literals of other reads are masks, which may make them volatile.
            (Effect::Reads, op) => {
                facts.has_ordered_memory || op != Op::ExtInst && arena.literals(id).any(|mask| mask != 0)
            }
            (effect, _) => !effect.may_delete(),
        }
    }

    #[inline]
    fn mark(&mut self, id: Id, lanes: Lanes) {
        mark(self.cx.arena, &mut self.cx.scratch.numbers, &mut self.pending, id, lanes);
    }

    #[inline]
    fn propagate(&mut self, id: Id) {
        let Context { arena, facts, scratch, .. } = &mut *self.cx;
        let live = scratch.numbers.get(id).unwrap_or(ALL);
        lanes::for_each_use(arena, facts, id, live, |arg, lanes| {
            mark(arena, &mut scratch.numbers, &mut self.pending, arg, lanes)
        });
        let Some(block) = scratch.homes.get(id) else {
            let mut store = id;
            while let Some(next) = self.cx.scratch.ids.get(store).filter(|next| next.is_some()) {
                self.mark(next, ALL);
                store = next;
            }
            return;
        };
        if !std::mem::replace(&mut self.is_needed[block.index()], true) {
            // A loop's header runs as often as the loop says.
            let repeats = self.cx.arena.op(self.function[block].merge) == Op::LoopMerge;
            self.cx
                .cfg
                .parent(block)
                .into_iter()
                .chain(repeats.then_some(block))
                .for_each(|header| self.need_exit(header));
        }
        if self.cx.arena.op(id) == Op::Phi {
            self.need_edges_to(block, Block::ENTRY);
        } else if id == self.function[block].exit && self.function[block].merge.is_some() {
            self.need_construct(block);
        }
    }

    fn need_exit(&mut self, block: Block) {
        self.mark(self.function[block].exit, ALL);
    }

    /// Needs the branches to `block` from `first` and the blocks after it.
    fn need_edges_to(&mut self, block: Block, first: Block) {
        let Context { arena, cfg, scratch, .. } = &mut *self.cx;
        for &from in cfg.predecessors(block).iter().filter(|&&from| from >= first) {
            mark(arena, &mut scratch.numbers, &mut self.pending, self.function[from].exit, ALL);
        }
    }

    /// Whatever decides how control leaves a live construct, goes round it or falls through in it, is live.
    fn need_construct(&mut self, header: Block) {
        let (arena, data) = (&*self.cx.arena, &self.function[header]);
        let mut targets: smallvec::SmallVec<[Block; 4]> = arena.targets(data.merge).collect();
        match self.function.construct(arena, header) {
            Some(Construct::Switch) => targets.extend_from_slice(self.cx.cfg.successors(header)),
            Some(Construct::Loop) => targets.push(header),
            _ => {}
        }
        targets.into_iter().for_each(|target| self.need_edges_to(target, header));
    }
}

#[inline]
fn mark(arena: &Arena, live: &mut spirel_ir::IdMap<Lanes>, pending: &mut Vec<Id>, id: Id, lanes: Lanes) {
    let old = live.get(id).unwrap_or(0);
    if old | lanes != old && arena.effect(id) != Effect::Declaration {
        live.insert(id, old | lanes);
        pending.push(id);
    }
}

fn sweep(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let Context { arena, facts, scratch, cfg, .. } = cx;
    let mut removed = function.locals.extract_if(.., |local| !scratch.numbers.contains(*local)).count();
    let mut skips_construct = false;
    for block in function.block_ids() {
        let data = &mut function[block];
        removed += data.phis.extract_if(.., |phi| !scratch.numbers.contains(*phi)).count();
        data.body.retain(|&id| {
            let is_dead = |arg: Id| scratch.homes.contains(arg) && !scratch.numbers.contains(arg);
            let keep = match scratch.numbers.get(id) {
                Some(live) => lanes::prune(arena, facts, id, live, is_dead),
                None => matches!(arena.effect(id), Effect::Debug | Effect::Declaration),
            };
            removed += usize::from(!keep);
            keep
        });
        let is_dead_header = cfg.is_structured() && !scratch.numbers.contains(data.exit);
        if let Some(merge) = function.merge_target(arena, block).filter(|_| is_dead_header) {
            function[block].merge = Id::NONE;
            function.jump(arena, block, merge);
            skips_construct = true;
        }
    }
    cx.stats.count(Change::DeadCode, removed);
    if skips_construct {
        cx.normalise(function);
    }
    removed > 0 || skips_construct
}
