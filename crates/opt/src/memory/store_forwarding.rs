//! Store-to-load forwarding and redundant load elimination, during one sweep over a function's blocks.
//!
//! Each write that the sweep passes is appended to a log. A value that was loaded or stored earlier is still available
//! if that access dominates the current one, and no write logged since may alias it. This covers every path between the
//! two: forward paths run through blocks that the sweep passed in between, and all writes of a loop are logged on
//! entering its header.

use rustc_hash::FxHashMap;
use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id, MapPool, Operand, Operands, PooledMap};

use super::origin::{MAX_DEPTH, Origin, is_local_aggregate, origin};
use crate::analysis::alias::{
    Location, Space, has_plain_operands, is_in_bounds, is_plain_access, lane_of, may_drop_stores, spelling,
};
use crate::context::Context;

/// How many writes a look-up reads before it gives up. This keeps the sweep linear.
const MAX_WRITES_SEARCHED: usize = 48;

#[derive(Clone, Copy)]
enum Write {
    To(Location),
    /// A write to anything but the function's own variables.
    Shared,
    Anywhere,
}

/// A value that was at some pointer, and where and when it was seen there.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub value: Id,
    block: Block,
    /// The length of the log at that time.
    time: u32,
    /// Whether a store put it there that robust access may have dropped. A load cannot rely on it, but a second store of
    /// the same value is redundant either way.
    may_be_dropped: bool,
}

pub(crate) struct StoreForwarding<'a> {
    log: Vec<Write>,
    /// The position in `known` of what was last seen at each pointer.
    pointers: PooledMap<'a, u32>,
    known: Vec<Known>,
    /// The known pointers that lead to vectors, by the hash of their base and indices.
    vectors: FxHashMap<u64, Id>,
    /// For each aggregate that was stored in a local variable, the memory that it is a copy of.
    pub(super) copies: FxHashMap<Id, Origin>,
    /// Every instruction that may write, in order. The list is built at the first loop.
    writers: Option<Vec<(Block, Id)>>,
}

impl<'a> StoreForwarding<'a> {
    pub fn new(maps: &'a MapPool) -> Self {
        let (log, known, vectors, copies) = Default::default();
        StoreForwarding { log, pointers: maps.take(), known, vectors, copies, writers: None }
    }

    #[inline]
    fn last_seen(&self, pointer: Id) -> Option<&Known> {
        self.pointers.get(pointer).map(|at| &self.known[at as usize])
    }

    #[inline]
    pub fn enter(&mut self, cx: &Context<'_>, function: &Function, block: Block) {
        if block == Block::ENTRY {
            let initialized = function
                .locals
                .iter()
                .filter_map(|&local| Some((local, cx.arena.initializer_position(local)?)));
            initialized.for_each(|(local, position)| {
                self.remember(cx.arena, local, cx.arena.arg(local, position), block);
            });
        }
        if let Some(end) = cx.cfg.loop_end(block) {
            self.enter_loop(cx, function, block, end);
        }
    }

    fn enter_loop(&mut self, cx: &Context<'_>, function: &Function, block: Block, end: Block) {
        let writers = self.writers.take().unwrap_or_else(|| {
            let mut writers = Vec::new();
            for later in function.block_ids().skip(block.index()) {
                let writes = |&&id: &&Id| matches!(cx.arena.effect(id), Effect::Writes | Effect::Opaque);
                function[later].body.iter().filter(writes).for_each(|&id| writers.push((later, id)));
            }
            writers
        });
        let first_in = |block: Block| writers.partition_point(|writer| writer.0 < block);
        match &writers[first_in(block)..first_in(end)] {
            many if many.len() > MAX_WRITES_SEARCHED => self.log.push(Write::Anywhere),
            few => few.iter().for_each(|&(_, id)| self.clobber(cx, id)),
        }
        self.writers = Some(writers);
    }

    /// Returns the value that `load` would read if that is known, and otherwise records the load.
    pub fn load(&mut self, cx: &Context<'_>, load: Id, block: Block) -> Option<Id> {
        let arena = &*cx.arena;
        let location = Location::of(arena, cx.info, arena.arg(load, 0));
        if location.ordered || !has_plain_operands(arena, load) {
            return None;
        }
        let fits = |known: &Known| {
            let is_alike = arena.op(known.value) != Op::Load || arena.same_decorations(known.value, load);
            // A value that is used in another block may later need a phi, which a handle cannot have.
            let can_travel = known.block == block
                || location.space == Space::ReadOnly && arena.shape(arena.ty(load)).is_none()
                || cx.info.is_plain(arena, arena.ty(load));
            arena.ty(known.value) == arena.ty(load) && is_alike && can_travel
        };
        let found = self.lookup(cx, &location, block).filter(fits).map(|known| known.value);
        if found.is_none() {
            self.remember(arena, location.pointer, load, block);
        }
        found
    }

    /// The vector and the lane that `load` would read, if the vector is known.
    #[inline]
    pub fn load_lane(&mut self, cx: &Context<'_>, load: Id, block: Block) -> Option<(Id, u32)> {
        let arena = &*cx.arena;
        let (vector, lane) = lane_of(arena, Some(arena.arg(load, 0)).filter(|_| !self.vectors.is_empty())?)?;
        let pointer =
            *self.vectors.get(&hash_of(vector)).filter(|&&pointer| *spelling(arena, pointer) == *vector)?;
        let location = Location::of(arena, cx.info, pointer);
        let is_plain =
            !location.ordered && has_plain_operands(arena, load) && cx.info.is_plain(arena, arena.ty(load));
        Some((self.lookup(cx, &location, block).filter(|_| is_plain)?.value, lane))
    }

    /// The constant in a local aggregate of which `load` reads a fixed part, and the path to that part.
    #[inline]
    pub fn load_from_table(&mut self, cx: &Context<'_>, load: Id, block: Block) -> Option<Operands> {
        let (arena, chain) = (&*cx.arena, cx.arena.arg(load, 0));
        let variable = arena.arg(Some(chain).filter(|&chain| arena.op(chain) == Op::AccessChain)?, 0);
        self.last_seen(variable).filter(|known| arena.op(known.value) == Op::ConstantComposite)?;
        (arena.operands(chain).len() > 1).then_some(())?;
        let location = Location::of(arena, cx.info, variable);
        let is_fixed = location.space == Space::Function
            && is_plain_access(arena, cx.info, load)
            && is_in_bounds(arena, arena.pointee(variable), arena.args(chain).skip(1));
        let table = self.lookup(cx, &location, block).filter(|_| is_fixed)?.value;
        let path =
            arena.args(chain).skip(1).filter_map(|index| arena.constant_index(index)).map(Operand::Literal);
        Some([table.into()].into_iter().chain(path).collect())
            .filter(|_| arena.ty(table) == arena.pointee(variable))
    }

    /// Whether `store` would write what is there already.
    pub fn is_redundant(&mut self, cx: &Context<'_>, store: Id, block: Block) -> bool {
        let (arena, pointer, value) = (&*cx.arena, cx.arena.arg(store, 0), cx.arena.arg(store, 1));
        // Storing an undefined value is always redundant: the old contents are one of its possible values.
        let is_undef = arena.is_undef(value);
        let was_there = self.last_seen(pointer).is_some_and(|known| arena.resolve(known.value) == value);
        (is_undef || was_there)
            && is_plain_access(arena, cx.info, store)
            && (is_undef || self.last_access(cx, &Location::of(arena, cx.info, pointer), block).is_some())
    }

    /// Records a store.
    pub fn store(&mut self, cx: &Context<'_>, store: Id, block: Block) {
        let (arena, value) = (&*cx.arena, cx.arena.arg(store, 1));
        let location = Location::of(arena, cx.info, arena.arg(store, 0));
        self.log.push(Write::To(location));
        // A conversion with its own rounding mode may be used by nothing but stores.
        let is_reusable = has_plain_operands(arena, store) && !arena.has_role(value, DecorationRole::Alters);
        if is_reusable {
            self.remember(arena, location.pointer, value, block).may_be_dropped =
                may_drop_stores(arena, location.pointer);
            self.record_copy(cx, &location, value);
        }
    }

    /// Logs the writes of an instruction that may write memory.
    pub fn clobber(&mut self, cx: &Context<'_>, id: Id) {
        let (arena, op) = (&*cx.arena, cx.arena.op(id));
        if matches!(op, Op::Store | Op::CopyMemory) {
            return self.log.push(Write::To(Location::of(arena, cx.info, arena.arg(id, 0))));
        }
        if arena.effect(id) == Effect::Opaque {
            // With physical addressing, a pointer to a local variable can be hidden anywhere.
            let reaches_locals = op == Op::FunctionCall || !cx.info.logical;
            self.log.push(if reaches_locals { Write::Anywhere } else { Write::Shared });
        }
        for pointer in arena.args(id).filter(|&arg| arena.storage_class(arg).is_some()) {
            let location = Location::of(arena, cx.info, pointer);
            self.log.push(Write::To(Location { pointer: location.root, ..location }));
        }
    }

    fn record_copy(&mut self, cx: &Context<'_>, target: &Location, value: Id) {
        let arena = &*cx.arena;
        if is_local_aggregate(arena, target.pointer) {
            self.copies.extend(origin(arena, value, MAX_DEPTH).map(|copy| (value, copy)));
        }
    }

    fn remember(&mut self, arena: &Arena, pointer: Id, value: Id, block: Block) -> &mut Known {
        if arena.op(arena.ty(value)) == Op::TypeVector {
            self.vectors.insert(hash_of(&spelling(arena, pointer)), pointer);
        }
        let position = self.known.len();
        self.pointers.insert(pointer, position as u32);
        self.known.push(Known { value, block, time: self.log.len() as u32, may_be_dropped: false });
        &mut self.known[position]
    }

    /// What a load from `location` gives when `block` runs, if that is known.
    pub(super) fn lookup(&mut self, cx: &Context<'_>, location: &Location, block: Block) -> Option<Known> {
        self.last_access(cx, location, block).filter(|known| !known.may_be_dropped)
    }

    /// The last load or store at `location` before `block` runs, if no later write may alias it.
    fn last_access(&mut self, cx: &Context<'_>, location: &Location, block: Block) -> Option<Known> {
        let known = &mut self.known[self.pointers.get(location.pointer)? as usize];
        cx.cfg.dominates(known.block, block).then_some(())?;
        let is_harmless = |write: &Write| match write {
            Write::To(target) => !target.may_alias(location, cx.arena, cx.info),
            Write::Shared => location.space == Space::Function,
            Write::Anywhere => false,
        };
        let since = &self.log[known.time as usize..];
        if location.space != Space::ReadOnly
            && (since.len() > MAX_WRITES_SEARCHED || !since.iter().all(is_harmless))
        {
            return None;
        }
        known.time = self.log.len() as u32;
        Some(Known { value: cx.arena.resolve(known.value), ..*known })
    }
}

fn hash_of(spelling: &[Operand]) -> u64 {
    Arena::hash_of(Op::AccessChain, Id::NONE, spelling)
}
