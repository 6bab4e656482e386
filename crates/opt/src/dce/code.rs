//! Aggressive dead code elimination (ADCE) in one function.
//!
//! Everything is assumed dead until a side effect needs it. Besides whole values, liveness is tracked for each
//! component of a composite; for the stores to a local or workgroup variable, which are live only if it is read; and for
//! structured constructs, whose branches are live only if something inside is, or leaves the construct early.
//!
//! One backward pass meets most users before their operands, and so settles each instruction as it passes it. Only what a
//! phi, a branch or a load makes live after that goes through a worklist.

use spirel_core::effects::Effect;
use spirel_core::grammar::{ImageOperands, Op, StorageClass};
use spirel_ir::{Arena, Block, Cfg, Construct, Function, Id, PooledMap};

use super::lanes::{self, ALL, Lanes};
use super::workgroup;
use crate::analysis::alias;
use crate::context::Context;
use crate::debug;
use crate::info::ModuleInfo;
use crate::stats::Change;

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (passed, lanes, stores) = (cx.maps.take(), cx.maps.take(), cx.maps.take());
    let mut liveness = Liveness {
        arena: cx.arena,
        cfg: cx.cfg,
        info: cx.info,
        function,
        live: Live { passed, lanes, pending: Vec::new() },
        stores,
        workgroup_variables: Vec::new(),
        blocks: vec![BlockState::default(); function.blocks.len()],
    };
    for block in function.block_ids().rev() {
        liveness.pass(block);
        liveness.drain();
    }
    liveness.keep_for_unseen_reads();
    let Liveness { live, blocks, .. } = liveness;
    sweep(cx, function, &live, &blocks)
}

/// Stands for the block of a variable.
const NO_BLOCK: Block = Block(u32::MAX);

/// The live components of each instruction.
struct Live<'a> {
    /// The block of each instruction that was not wholly live when it was passed.
    passed: PooledMap<'a, Block>,
    lanes: PooledMap<'a, Lanes>,
    /// The worklist: those of them whose new liveness has yet to be propagated to their operands.
    pending: Vec<(Id, Block)>,
}

impl Live<'_> {
    #[inline(always)]
    fn mark(&mut self, id: Id, lanes: Lanes) {
        let old = self.lanes.get(id).unwrap_or(0);
        if old | lanes != old {
            self.lanes.insert(id, old | lanes);
            if let Some(block) = self.passed.get(id) {
                self.pending.push((id, block));
            }
        }
    }

    fn is_dead(&self, id: Id) -> bool {
        !self.lanes.contains(id) && self.passed.get(id).is_some_and(|block| block != NO_BLOCK)
    }
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// Whether the block holds anything live.
    is_needed: bool,
    has_live_phi: bool,
    /// Whether one of its phis or of its body may be dead, or have a dead operand.
    may_change: bool,
}

struct Liveness<'a, 'b> {
    arena: &'a Arena,
    cfg: &'a Cfg,
    info: &'a ModuleInfo,
    function: &'a Function,
    live: Live<'b>,
    /// Links each variable to a store into it that is not live yet, and each store to the next.
    stores: PooledMap<'b, Id>,
    /// Those of the variables that are not local.
    workgroup_variables: Vec<Id>,
    blocks: Vec<BlockState>,
}

impl Liveness<'_, '_> {
    fn pass(&mut self, block: Block) {
        let (arena, data) = (self.arena, &self.function[block]);
        if self.live.lanes.contains(data.terminator) || self.has_needed_terminator(block) {
            self.live.lanes.insert(data.terminator, ALL);
            self.propagate(data.terminator, block, ALL);
        } else {
            self.live.passed.insert(data.terminator, block);
        }
        let (mut is_needed, mut may_change) = (false, false);
        for &id in data.body.iter().rev() {
            let mut live = self.live.lanes.get(id).unwrap_or(0);
            if live != ALL && !arena.effect(id).may_merge() && self.is_root(id) {
                live = ALL;
                self.live.lanes.insert(id, ALL);
            }
            if live == ALL && lanes::needs_whole_operands(arena.op(id)) {
                arena.args(id).for_each(|arg| self.live.mark(arg, ALL));
                is_needed = true;
            } else {
                may_change |= live != ALL || arena.op(id) != Op::CompositeExtract;
                self.pass_in_part(id, block, live);
            }
        }
        for &phi in &data.phis {
            let live = self.live.lanes.get(phi).unwrap_or(0);
            may_change |= live == 0;
            self.pass_in_part(phi, block, live);
        }
        self.blocks[block.index()].may_change = may_change;
        if is_needed {
            self.need_block(block);
        }
    }

    #[inline]
    fn drain(&mut self) {
        while let Some((id, block)) = self.live.pending.pop() {
            self.propagate(id, block, self.live.lanes.get(id).unwrap_or(ALL));
        }
    }

    /// Marks as live the workgroup's variables that may be read by code that does not name them here.
    fn keep_for_unseen_reads(&mut self) {
        let mut unread = std::mem::take(&mut self.workgroup_variables);
        unread.retain(|&variable| !self.live.lanes.contains(variable));
        if !unread.is_empty() {
            workgroup::retain_escaped(self.arena, self.function, &mut unread);
            unread.into_iter().for_each(|variable| self.live.mark(variable, ALL));
            self.drain();
        }
    }

    #[inline]
    fn pass_in_part(&mut self, id: Id, block: Block, live: Lanes) {
        if live != ALL {
            self.live.passed.insert(id, block);
        }
        if live != 0 {
            self.propagate(id, block, live);
        }
    }

    #[inline]
    fn has_needed_terminator(&self, block: Block) -> bool {
        let (arena, cfg) = (self.arena, self.cfg);
        match self.function.merge_target(arena, block) {
            _ if !cfg.is_structured() => true,
            // Control that goes in never comes out, so the construct cannot be skipped.
            Some(merge) => !cfg.is_reachable(merge) && !may_return_instead(arena, cfg, self.function, block),
            None if cfg.parent(block).is_none() => true,
            None => {
                cfg.successors(block).is_empty()
                    && arena.op(self.function[block].terminator) != Op::Unreachable
            }
        }
    }

    /// Whether `id` is live whatever uses it. A store to a variable that is not live yet waits for that.
    fn is_root(&mut self, id: Id) -> bool {
        match self.local_written_by(id) {
            Some(variable) if !self.live.lanes.contains(variable) => {
                if self.arena.storage_class(variable) == Some(StorageClass::Workgroup) {
                    self.workgroup_variables.push(variable);
                }
                self.stores.insert(id, self.stores.get(variable).unwrap_or(Id::NONE));
                self.stores.insert(variable, id);
                self.live.passed.insert(variable, NO_BLOCK);
                false
            }
            Some(_) => true,
            None => self.is_observable(id),
        }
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

    fn propagate(&mut self, id: Id, block: Block, live: Lanes) {
        let (arena, function) = (self.arena, self.function);
        if block == NO_BLOCK {
            let next = |store: Id| self.stores.get(store).filter(|next| next.is_some());
            return std::iter::successors(next(id), |&store| next(store))
                .for_each(|store| self.live.mark(store, ALL));
        }
        lanes::for_each_use(arena, self.info, id, live, |arg, lanes| self.live.mark(arg, lanes));
        self.need_block(block);
        if arena.op(id) == Op::Phi && !std::mem::replace(&mut self.blocks[block.index()].has_live_phi, true) {
            self.need_edges_to(block, Block::ENTRY);
        } else if id == function[block].terminator && function[block].merge.is_some() {
            self.need_construct(block);
        }
    }

    #[inline]
    fn need_block(&mut self, block: Block) {
        if std::mem::replace(&mut self.blocks[block.index()].is_needed, true) {
            return;
        }
        if let Some(header) = self.cfg.parent(block) {
            self.live.mark(self.function[header].terminator, ALL);
        }
        // A loop's header runs as often as the loop says.
        if self.arena.op(self.function[block].merge) == Op::LoopMerge {
            self.live.mark(self.function[block].terminator, ALL);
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

fn sweep(cx: &mut Context<'_>, function: &mut Function, live: &Live<'_>, blocks: &[BlockState]) -> bool {
    let Context { arena, info, cfg, .. } = cx;
    let mut removed = function.locals.extract_if(.., |local| !live.lanes.contains(*local)).count();
    let mut skips_construct = false;
    for (block, state) in function.block_ids().zip(blocks) {
        let data = &mut function[block];
        if state.may_change {
            let (before, mut has_debug) = (data.phis.len() + data.body.len(), false);
            data.phis.retain(|&phi| live.lanes.contains(phi));
            data.body.retain(|&id| match live.lanes.get(id) {
                Some(lanes) => lanes::prune(arena, info, id, lanes, |arg| live.is_dead(arg)),
                None => {
                    has_debug |= arena.effect(id) == Effect::Debug;
                    arena.effect(id) == Effect::Debug
                }
            });
            removed += before - data.phis.len() - data.body.len();
            if has_debug {
                debug::salvage(arena, &mut data.body, |value| live.is_dead(value));
            }
        }
        let is_dead_header =
            data.merge.is_some() && cfg.is_structured() && !live.lanes.contains(data.terminator);
        if let Some(merge) = is_dead_header.then(|| function.merge_target(arena, block)).flatten() {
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
        cx.compact(function);
    }
    if removed > 0 {
        cx.analyses.outdate_use_counts();
    }
    removed > 0 || skips_construct
}
