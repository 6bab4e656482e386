//! Aggressive dead code elimination (ADCE) in one function.
//!
//! Everything is assumed dead until a side effect needs it. Besides whole values, liveness is tracked for each
//! component of a composite; for the stores to a local or workgroup variable, which are live only if it is read; and for structured
//! constructs, whose branches are live only if something inside is, or leaves the construct early.

use spirel_core::effects::Effect;
use spirel_core::grammar::{ImageOperands, Op, StorageClass};
use spirel_ir::{Arena, Block, BlockData, Cfg, Construct, Function, Id, PooledMap};

use super::lanes::{self, ALL, Lanes};
use super::workgroup;
use crate::analysis::alias;
use crate::context::Context;
use crate::debug;
use crate::info::ModuleInfo;
use crate::stats::Change;

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (def_blocks, stores, lanes) = (&mut cx.maps.take(), &mut cx.maps.take(), &mut cx.maps.take());
    let nowhere = vec![false; function.blocks.len()];
    let live = Live { arena: cx.arena, def_blocks, lanes, pending: Vec::new(), passed: Block(u32::MAX) };
    let (arena, cfg, info) = (&*cx.arena, &*cx.cfg, cx.info);
    let mut liveness = Liveness {
        arena,
        cfg,
        info,
        function,
        live,
        stores,
        is_needed: nowhere.clone(),
        has_live_phi: nowhere,
    };
    liveness.mark_roots();
    // Walking backwards visits most users before their operands, and has good locality.
    for block in function.block_ids().rev() {
        liveness.live.enter(block, &function[block]);
        while let Some(id) = liveness.live.pending.pop() {
            liveness.propagate(id);
        }
    }
    sweep(cx, function, def_blocks, lanes)
}

/// The live components of each instruction.
struct Live<'a, 'b> {
    arena: &'a Arena,
    def_blocks: &'a mut PooledMap<'b, Block>,
    lanes: &'a mut PooledMap<'b, Lanes>,
    /// The worklist: instructions whose liveness has yet to be propagated to their operands.
    pending: Vec<Id>,
    /// The earliest block that was entered. Instructions before it wait for their turn.
    passed: Block,
}

impl Live<'_, '_> {
    #[inline]
    fn mark(&mut self, id: Id, lanes: Lanes) {
        let old = self.lanes.get(id).unwrap_or(0);
        if old | lanes != old {
            self.lanes.insert(id, old | lanes);
            if self.def_blocks.get(id).map_or_else(
                || self.arena.effect(id) == Effect::Allocates,
                |def_block| def_block >= self.passed,
            ) {
                self.pending.push(id);
            }
        }
    }

    fn enter(&mut self, block: Block, data: &BlockData) {
        self.passed = block;
        data.insts().filter(|&id| self.lanes.contains(id)).for_each(|id| self.pending.push(id));
    }
}

struct Liveness<'a, 'b> {
    arena: &'a Arena,
    cfg: &'a Cfg,
    info: &'a ModuleInfo,
    function: &'a Function,
    live: Live<'a, 'b>,
    /// Links each local variable to a store into it, and each store to the next.
    stores: &'a mut PooledMap<'b, Id>,
    /// Whether each block holds anything live.
    is_needed: Vec<bool>,
    has_live_phi: Vec<bool>,
}

impl Liveness<'_, '_> {
    fn mark_roots(&mut self) {
        let mut calls = false;
        for block in self.function.block_ids() {
            let data = &self.function[block];
            data.insts().for_each(|id| self.live.def_blocks.insert(id, block));
            for &id in &data.body {
                if let Some(variable) = self.local_written_by(id) {
                    self.stores.insert(id, self.stores.get(variable).unwrap_or(Id::NONE));
                    self.stores.insert(variable, id);
                } else if self.is_observable(id) {
                    calls |= self.arena.op(id) == Op::FunctionCall;
                    self.live.mark(id, ALL);
                }
            }
            let (arena, cfg) = (self.arena, self.cfg);
            let is_root = match self.function.merge_target(arena, block) {
                _ if !cfg.is_structured() => true,
                Some(_) if may_return_instead(arena, cfg, self.function, block) => false,
                // Control that goes in never comes out, so the construct cannot be skipped.
                Some(merge) => !cfg.is_reachable(merge),
                None if cfg.parent(block).is_none() => true,
                None => cfg.successors(block).is_empty() && arena.op(data.terminator) != Op::Unreachable,
            };
            if is_root {
                self.live.mark(data.terminator, ALL);
            }
        }
        // A callee may read the workgroup's variables.
        let globals = if calls { self.arena.globals() } else { &[] };
        globals.iter().filter(|&&id| self.stores.contains(id)).for_each(|&id| self.live.mark(id, ALL));
    }

    #[inline]
    fn local_written_by(&self, id: Id) -> Option<Id> {
        let arena = self.arena;
        let is_lifetime = matches!(arena.op(id), Op::LifetimeStart | Op::LifetimeStop);
        (is_lifetime || matches!(arena.op(id), Op::Store | Op::CopyMemory)).then_some(())?;
        let variable = alias::root(arena, arena.arg(id, 0));
        let is_local = match arena.storage_class(variable).filter(|_| arena.op(variable) == Op::Variable)? {
            StorageClass::Function => is_lifetime || alias::is_plain_access(arena, self.info, id),
            StorageClass::Workgroup => {
                workgroup::is_private_store(arena, self.info, self.function, id, variable)
            }
            _ => false,
        };
        is_local.then_some(variable)
    }

    #[inline]
    fn is_observable(&self, id: Id) -> bool {
        let (arena, info) = (self.arena, self.info);
        match (arena.effect(id), arena.op(id)) {
            (Effect::Debug, _) => false,
            (_, Op::Load) => !alias::is_plain_access(arena, info, id),
            (_, Op::ImageRead | Op::ImageSparseRead) => {
                let ordered = ImageOperands::VolatileTexel | ImageOperands::MakeTexelVisible;
                info.has_ordered_memory
                    || ImageOperands(arena.literal(id, 2).unwrap_or(0)).intersects(ordered)
            }
            // The literals of other reads are masks, which may make them volatile.
            (Effect::Reads, op) => {
                info.has_ordered_memory || op != Op::ExtInst && arena.literals(id).any(|mask| mask != 0)
            }
            (effect, _) => !effect.may_delete(),
        }
    }

    #[inline]
    fn propagate(&mut self, id: Id) {
        let (arena, function) = (self.arena, self.function);
        let live = self.live.lanes.get(id).unwrap_or(ALL);
        lanes::for_each_use(arena, self.info, id, live, |arg, lanes| self.live.mark(arg, lanes));
        let Some(block) = self.live.def_blocks.get(id) else {
            let next = |store: Id| self.stores.get(store).filter(|next| next.is_some());
            return std::iter::successors(next(id), |&store| next(store))
                .for_each(|store| self.live.mark(store, ALL));
        };
        if !std::mem::replace(&mut self.is_needed[block.index()], true) {
            // A loop's header runs as often as the loop says.
            let repeats = arena.op(function[block].merge) == Op::LoopMerge;
            for header in self.cfg.parent(block).into_iter().chain(repeats.then_some(block)) {
                self.live.mark(function[header].terminator, ALL);
            }
        }
        if arena.op(id) == Op::Phi && !std::mem::replace(&mut self.has_live_phi[block.index()], true) {
            self.need_edges_to(block, Block::ENTRY);
        } else if id == function[block].terminator && function[block].merge.is_some() {
            self.need_construct(block);
        }
    }

    /// Marks as live the branches to `block` from `first` and the blocks after it.
    fn need_edges_to(&mut self, block: Block, first: Block) {
        for &from in self.cfg.predecessors(block).iter().filter(|&&from| from >= first) {
            self.live.mark(self.function[from].terminator, ALL);
        }
    }

    /// Marks as live every branch that leaves a live construct, repeats it or falls through in it.
    fn need_construct(&mut self, header: Block) {
        let others = match self.function.construct(self.arena, header) {
            Some(Construct::Switch) => self.cfg.successors(header),
            Some(Construct::Loop) => &[header],
            _ => &[],
        };
        for target in self.arena.targets(self.function[header].merge).chain(others.iter().copied()) {
            self.need_edges_to(target, header);
        }
    }
}

/// Whether a loop that does nothing, and never ends, can become a return.
fn may_return_instead(arena: &Arena, cfg: &Cfg, function: &Function, header: Block) -> bool {
    arena.op(function[header].merge) == Op::LoopMerge
        && arena.op(arena.ty(function.id)) == Op::TypeVoid
        && !cfg.in_continue(header)
}

fn sweep(
    cx: &mut Context<'_>,
    function: &mut Function,
    def_blocks: &PooledMap<'_, Block>,
    live_lanes: &PooledMap<'_, Lanes>,
) -> bool {
    let Context { arena, info, cfg, .. } = cx;
    let mut removed = function.locals.extract_if(.., |local| !live_lanes.contains(*local)).count();
    let mut skips_construct = false;
    for block in function.block_ids() {
        let data = &mut function[block];
        removed += data.phis.extract_if(.., |phi| !live_lanes.contains(*phi)).count();
        let is_dead = |arg: Id| def_blocks.contains(arg) && !live_lanes.contains(arg);
        let mut has_debug = false;
        data.body.retain(|&id| {
            let keep = match live_lanes.get(id) {
                Some(live) => lanes::prune(arena, info, id, live, is_dead),
                None => arena.effect(id) == Effect::Debug,
            };
            has_debug |= arena.effect(id) == Effect::Debug;
            removed += usize::from(!keep);
            keep
        });
        if has_debug {
            debug::salvage(arena, &mut data.body, is_dead);
        }
        let is_dead_header = cfg.is_structured() && !live_lanes.contains(data.terminator);
        if let Some(merge) = function.merge_target(arena, block).filter(|_| is_dead_header) {
            if cfg.is_reachable(merge) {
                function.jump(arena, block, merge);
            } else {
                arena.rewrite(function[block].terminator, Op::Return, &[]);
            }
            function[block].merge = Id::NONE;
            skips_construct = true;
        }
    }
    cx.stats.count(Change::DeadCode, removed);
    if skips_construct {
        cx.normalize(function);
    }
    removed > 0 || skips_construct
}
