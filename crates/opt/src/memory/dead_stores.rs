//! Dead store elimination (DSE) within a block, and merging of stores to the lanes of a vector.
//!
//! A store is pending until something may read it, and is dead if it is overwritten before that. Front ends write a
//! swizzled assignment lane by lane, so pending stores to all lanes of a vector are merged into one.

use smallvec::SmallVec;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Id, Operands};

use crate::analysis::alias::{
    Location, Space, has_plain_operands, is_physical, lane_of, parent_type, root, spelling,
};
use crate::context::Context;

/// The most pending stores, which keeps the sweep linear.
const MAX_PENDING: usize = 8;

#[derive(Default)]
pub(crate) struct DeadStores {
    pending: Vec<(Id, Location)>,
    /// The stores of the current block that have been found dead.
    pub dead: Vec<Id>,
}

impl DeadStores {
    /// Records an instruction that may read any memory.
    #[inline]
    pub fn observe_all(&mut self) {
        self.pending.clear();
    }

    /// Records a load that was not forwarded.
    #[inline]
    pub fn observe(&mut self, cx: &Context<'_>, load: Id) {
        if self.pending.is_empty() {
            return;
        }
        let read = Location::of(cx.arena, cx.info, cx.arena.arg(load, 0));
        let is_plain = !read.ordered && has_plain_operands(cx.arena, load);
        self.pending.retain(|(_, written)| {
            is_plain && (read.space == Space::ReadOnly || !written.may_alias(&read, cx.arena, cx.info))
        });
    }

    /// Records a store, and finds the pending stores that it overwrites.
    pub fn add(&mut self, cx: &Context<'_>, store: Id) {
        let (arena, pointer) = (&*cx.arena, cx.arena.arg(store, 0));
        let location = Location::of(arena, cx.info, pointer);
        if location.ordered || !has_plain_operands(arena, store) {
            return self.observe_all();
        }
        // An untyped pointer does not say how many bytes a store through it writes.
        let is_as_wide = |earlier: Id| {
            arena.pointee(pointer).is_some()
                || arena.ty(arena.arg(earlier, 1)) == arena.ty(arena.arg(store, 1))
        };
        self.pending.retain(|(earlier, written)| {
            let is_covered = written.pointer == pointer && is_as_wide(*earlier)
                || lane_of(arena, written.pointer)
                    .is_some_and(|(vector, _)| *vector == *spelling(arena, pointer));
            self.dead.extend(is_covered.then_some(*earlier));
            !is_covered && !written.may_alias(&location, arena, cx.info)
        });
        if self.pending.len() == MAX_PENDING {
            self.pending.remove(0);
        }
        self.pending.push((store, location));
    }

    /// Makes a store to a lane store the whole vector, if pending stores give the other lanes. Returns the new
    /// instructions that must come before it.
    pub fn widen(&self, cx: &mut Context<'_>, store: Id) -> Option<SmallVec<[Id; 2]>> {
        let (chain, value, arena) = (cx.arena.arg(store, 0), cx.arena.arg(store, 1), &mut *cx.arena);
        // A conversion with its own rounding mode may be used by nothing but stores.
        let is_simple = |arena: &Arena, store: Id| {
            arena.operands(store).len() == 2
                && !arena.has_decoration(arena.arg(store, 0), Decoration::NonUniform)
                && !arena.has_role(arena.arg(store, 1), DecorationRole::Alters)
        };
        if self.pending.is_empty() || !is_simple(arena, store) || !cx.info.is_plain(arena, arena.ty(value)) {
            return None;
        }
        let (vector, lane) = lane_of(arena, chain)?;
        // Behind a cast, the lanes need not have a vector's alignment, nor its padding after them.
        if is_physical(arena, cx.info, chain) && arena.op(root(arena, chain)) != Op::Variable {
            return None;
        }
        let (vector, ty) = (Operands::from_slice(vector), parent_type(arena, chain));
        let mut lanes: Operands =
            (0..arena.lane_count(ty)?).map(|at| if at == lane { value } else { Id::NONE }.into()).collect();
        for &(earlier, written) in &self.pending {
            if !is_simple(arena, earlier) {
                continue;
            } else if *spelling(arena, written.pointer) == *vector {
                let whole = arena.create_at(
                    store,
                    Op::CompositeInsert,
                    ty,
                    &[value.into(), arena.arg(earlier, 1).into(), lane.into()],
                );
                arena.rewrite(store, Op::Store, &[written.pointer.into(), whole.into()]);
                return Some([whole].into_iter().collect());
            } else if let Some((_, at)) =
                lane_of(arena, written.pointer).filter(|&(other, at)| *other == *vector && at != lane)
            {
                lanes[at as usize] = arena.arg(earlier, 1).into();
            }
        }
        if lanes.contains(&Id::NONE.into()) {
            return None;
        }
        let mut made: SmallVec<[Id; 2]> =
            SmallVec::from_slice(&[arena.create_at(store, Op::CompositeConstruct, ty, &lanes)]);
        if vector.len() > 1 {
            let pointer = arena.pointer_type(arena.storage_class(chain)?, ty);
            made.push(arena.create_at(store, Op::AccessChain, pointer, &vector));
        }
        arena.rewrite(
            store,
            Op::Store,
            &[made.get(1).map_or(vector[0], |&chain| chain.into()), made[0].into()],
        );
        Some(made)
    }
}
