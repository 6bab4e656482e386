//! Splits a loop that holds too many values into two that each do some of its stores.
//!
//! Two stores stay together if one may write what the other writes, or what that is computed from.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id};

use super::copies::{self, Copy};
use super::shape::{Plain, may_conflict};
use crate::context::Context;
use crate::dead;

/// Each pair of accesses is compared.
const MAX_ACCESSES: usize = 256;

/// Takes the outermost loops that hold more than `limit` values at once.
pub(crate) fn fission(cx: &mut Context<'_>, function: &mut Function, limit: usize) -> bool {
    copies::each_loop(cx, function, |cx, function, extent| {
        let is_wanted =
            cx.cfg.innermost_loop(extent.header).is_none() && extent.pressure(cx.arena, function) > limit;
        let Some(plain) = Plain::of(cx, function, extent).filter(|_| is_wanted) else { return false };
        let Some([early, late]) = partition(cx, function, plain) else { return false };
        let phis = function[extent.header].phis.iter();
        let starts: Vec<(Id, Id)> =
            phis.filter_map(|&phi| Some((phi, plain.first_and_next(cx.arena, phi)?.0))).collect();
        if !copies::isolate(cx, function, extent) {
            return false;
        }
        let second = copy_without(cx, function, plain, extent.merge, &early);
        let first = copy_without(cx, function, plain, second.header, &late);
        for (load, value) in starts {
            let restart = cx.arena.create(Op::Store, Id::NONE, &[cx.arena.arg(load, 0).into(), value.into()]);
            function[first.merge].body.push(restart);
        }
        copies::enter(cx, function, extent, first.header);
        cx.normalise(function);
        copies::tidy_copies(cx, function);
        // What only the other half needs is now unused, but must not be taken for what this one holds.
        dead::remove_code(cx, function);
        true
    })
}

fn copy_without(
    cx: &mut Context<'_>,
    function: &mut Function,
    plain: Plain,
    next: Block,
    stores: &[Id],
) -> Copy {
    let copy = Copy::new(cx, function, plain.extent, next);
    let unwanted: Vec<Id> = stores.iter().filter_map(|&store| cx.scratch.ids.get(store)).collect();
    plain.extent.blocks().for_each(|block| function[copy.of(block)].body.retain(|id| !unwanted.contains(id)));
    copy
}

/// The loads and stores of the loop that are among `roots`, or from which those are computed.
fn accesses_behind(arena: &Arena, inside: &FxHashSet<Id>, mut roots: Vec<Id>) -> Vec<Id> {
    let (mut seen, mut accesses) = (FxHashSet::default(), Vec::new());
    while let Some(id) = roots.pop() {
        if inside.contains(&id) && seen.insert(id) {
            accesses.extend(matches!(arena.op(id), Op::Load | Op::Store).then_some(id));
            roots.extend(arena.args(id));
        }
    }
    accesses
}

/// The stores of the first loop and of the second.
fn partition(cx: &Context<'_>, function: &Function, plain: Plain) -> Option<[Vec<Id>; 2]> {
    let (arena, extent) = (&*cx.arena, plain.extent);
    let mut stores = extent.accesses(cx, function).filter(|all| all.len() <= MAX_ACCESSES)?;
    stores.retain(|&id| arena.op(id) == Op::Store);
    let inside: FxHashSet<Id> = extent.insts(arena, function).collect();
    let meet = |a: &[Id], b: &[Id]| a.iter().any(|&a| b.iter().any(|&b| may_conflict(cx, a, b)));

    // Both loops take the branches, and the second gives the results.
    let mut shared = extent.results(arena, function);
    shared.extend(extent.blocks().map(|block| function[block].exit));
    if meet(&accesses_behind(arena, &inside, shared), &stores) {
        return None;
    }
    let mut groups: Vec<Vec<Id>> = Vec::new();
    for &store in &stores {
        let mut group = accesses_behind(arena, &inside, vec![store]);
        let joined: Vec<Id> = groups.extract_if(.., |other| meet(other, &group)).flatten().collect();
        group.extend(joined);
        groups.push(group);
    }
    let early = groups[..groups.len() / 2].concat();
    let (early, late): (Vec<Id>, Vec<Id>) = stores.iter().partition(|store| early.contains(store));
    (!early.is_empty()).then_some([early, late])
}
