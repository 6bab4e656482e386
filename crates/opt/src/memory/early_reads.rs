//! Hoists the loads from a local copy up to the store that fills it.
//!
//! Copy propagation can read a copy's source only until something may write there, and any store to a buffer may. If
//! all loads lie in the store's block, and their indices do not depend on what comes between, they can move above the
//! first such store. The copy is then dead.

use rustc_hash::FxHashMap;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::{Function, Id};

use super::origin::is_copy;
use crate::analysis::alias::{Location, Space, is_plain_access, takes_only_numbers};
use crate::context::Context;
use crate::edit::Users;

/// The most instructions that move for the sake of one read.
const MAX_MOVED: usize = 32;

pub(crate) fn read_copies_early(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (arena, info) = (&*cx.arena, cx.info);
    let fills_copy =
        |&id: &Id| arena.op(id) == Op::Store && is_copy(arena, id) && is_plain_access(arena, info, id);
    if function.locals.is_empty() || !function.blocks.iter().flat_map(|block| &block.body).any(fills_copy) {
        return false;
    }
    let is_local = |arg: Id| arena.storage_class(arg) == Some(StorageClass::Function);
    let uses_local = |&id: &Id| !takes_only_numbers(arena.op(id)) && arena.args(id).any(is_local);
    let (users, mut changed) = (Users::among(arena, function.insts().filter(uses_local)), false);
    for block in &mut function.blocks {
        let stores: Vec<Id> = block.body.iter().copied().filter(fills_copy).collect();
        // The sort key of each instruction: its new position, and then its old one, which keeps the moved ones in
        // order.
        let mut order: FxHashMap<Id, [usize; 2]> = block
            .body
            .iter()
            .enumerate()
            .filter(|_| !stores.is_empty())
            .map(|(at, &id)| (id, [at, at]))
            .collect();
        let writes_shared = |&at: &usize| match arena.op(block.body[at]) {
            Op::Store => Location::of(arena, info, arena.arg(block.body[at], 0)).space != Space::Function,
            _ => matches!(arena.effect(block.body[at]), Effect::Writes | Effect::Opaque),
        };
        let writes: Vec<usize> = (0..order.len()).filter(writes_shared).collect();
        for &store in &stores {
            let target = order[&store][0];
            let next_write =
                writes.get(writes.partition_point(|&at| at < target)).copied().unwrap_or(usize::MAX);
            let moved =
                reads(cx, &users, store).and_then(|reads| slices(cx, &order, [target, next_write], reads));
            for id in moved.into_iter().flatten() {
                order.entry(id).and_modify(|position| position[0] = target);
            }
        }
        if !stores.is_empty() && !block.body.is_sorted_by_key(|id| order[id]) {
            block.body.sort_by_key(|id| order[id]);
            changed = true;
        }
    }
    changed
}

/// The loads from the variable that `store` fills, if nothing else uses that.
fn reads(cx: &Context<'_>, users: &Users, store: Id) -> Option<Vec<Id>> {
    let (arena, mut reads) = (&*cx.arena, Vec::new());
    for &chain in users.get(arena.arg(store, 0)).iter().filter(|&&user| user != store) {
        let is_read = |&id: &Id| arena.op(id) == Op::Load && is_plain_access(arena, cx.info, id);
        (arena.op(chain) == Op::AccessChain && users.get(chain).iter().all(is_read)).then_some(())?;
        reads.extend(users.get(chain));
    }
    Some(reads)
}

/// The backward slices of `reads` that must move to `target` with them, if all can move. Memory other than the
/// function's own is unchanged from `target` up to `next_write`.
fn slices(
    cx: &Context<'_>,
    order: &FxHashMap<Id, [usize; 2]>,
    [target, next_write]: [usize; 2],
    reads: Vec<Id>,
) -> Option<Vec<Id>> {
    let arena = &*cx.arena;
    let is_later = |id: &Id| order.get(id).is_some_and(|position| position[0] > target);
    let is_unchanged = |load: Id| match Location::of(arena, cx.info, arena.arg(load, 0)).space {
        Space::ReadOnly => true,
        Space::Function | Space::Generic => false,
        _ => order[&load][1] < next_write,
    };
    let mut moved = Vec::new();
    for read in reads {
        is_later(&read).then_some(())?;
        let first = moved.len();
        moved.push(read);
        let mut pending: Vec<Id> = arena.args(read).filter(is_later).collect();
        while let Some(id) = pending.pop() {
            let is_free = matches!(arena.effect(id), Effect::Pure | Effect::NotSpeculatable)
                || arena.op(id) == Op::Load && is_plain_access(arena, cx.info, id) && is_unchanged(id);
            (is_free && moved.len() - first < MAX_MOVED).then(|| moved.push(id))?;
            pending.extend(arena.args(id).filter(is_later));
        }
    }
    Some(moved)
}
