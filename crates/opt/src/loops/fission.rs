//! Loop fission: splits a loop with high register pressure into two loops that each do some of its stores.
//!
//! Two stores stay in one loop if one may alias the other, or a load that the other depends on.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id};

use super::copies::{self, LoopCopy};
use super::shape::{CanonicalLoop, may_conflict};
use crate::context::Context;
use crate::dce;

/// The most loads and stores in a loop. The dependence test compares each pair.
const MAX_ACCESSES: usize = 256;

/// Splits the outermost loops in which more than `limit` values are live at once.
pub(crate) fn fission(cx: &mut Context<'_>, function: &mut Function, limit: usize) -> bool {
    copies::each_loop(cx, function, |cx, function, range| {
        let is_wanted = cx.cfg.innermost_loop(range.header).is_none()
            && range.register_pressure(cx.arena, function) > limit;
        let Some(canonical) = CanonicalLoop::of(cx, function, range).filter(|_| is_wanted) else {
            return false;
        };
        let Some([early, late]) = partition(cx, function, canonical) else { return false };
        let phis = function[range.header].phis.iter();
        let starts: Vec<(Id, Id)> =
            phis.filter_map(|&phi| Some((phi, canonical.first_and_next(cx.arena, phi)?.0))).collect();
        if !copies::isolate(cx, function, range) {
            return false;
        }
        let second = copy_without(cx, function, canonical, range.merge, &early);
        let first = copy_without(cx, function, canonical, second.header, &late);
        for (load, value) in starts {
            let restart = cx.arena.create(Op::Store, Id::NONE, &[cx.arena.arg(load, 0).into(), value.into()]);
            function[first.merge].body.push(restart);
        }
        copies::enter(cx, function, range, first.header);
        cx.normalize(function);
        copies::simplify_copies(cx, function);
        // Each half's dead code would count towards its register pressure.
        dce::run(cx, function);
        true
    })
}

fn copy_without(
    cx: &mut Context<'_>,
    function: &mut Function,
    canonical: CanonicalLoop,
    next: Block,
    stores: &[Id],
) -> LoopCopy {
    let mut copies = cx.maps.take();
    let copy = LoopCopy::recording(cx, function, canonical.range, next, &mut copies);
    let unwanted: Vec<Id> = stores.iter().filter_map(|&store| copies.get(store)).collect();
    canonical
        .range
        .blocks()
        .for_each(|block| function[copy.of(block)].body.retain(|id| !unwanted.contains(id)));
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
fn partition(cx: &Context<'_>, function: &Function, canonical: CanonicalLoop) -> Option<[Vec<Id>; 2]> {
    let (arena, range) = (&*cx.arena, canonical.range);
    let mut stores = range.accesses(cx, function).filter(|all| all.len() <= MAX_ACCESSES)?;
    stores.retain(|&id| arena.op(id) == Op::Store);
    let inside: FxHashSet<Id> = range.insts(arena, function).collect();
    let conflict = |a: &[Id], b: &[Id]| a.iter().any(|&a| b.iter().any(|&b| may_conflict(cx, a, b)));

    // Both loops take the branches, and the second gives the results.
    let mut shared = range.results(arena, function);
    shared.extend(range.blocks().map(|block| function[block].terminator));
    if conflict(&accesses_behind(arena, &inside, shared), &stores) {
        return None;
    }
    let mut groups: Vec<Vec<Id>> = Vec::new();
    for &store in &stores {
        let mut group = accesses_behind(arena, &inside, vec![store]);
        let joined: Vec<Id> = groups.extract_if(.., |other| conflict(other, &group)).flatten().collect();
        group.extend(joined);
        groups.push(group);
    }
    let early = groups[..groups.len() / 2].concat();
    let (early, late): (Vec<Id>, Vec<Id>) = stores.iter().partition(|store| early.contains(store));
    (!early.is_empty()).then_some([early, late])
}
