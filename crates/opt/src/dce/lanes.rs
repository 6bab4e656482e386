//! Demanded components: which components of its operands an instruction needs, given the live components of its result.

use spirel_core::effects::{Effect, is_lanewise};
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, IdMap, Module};

use crate::analysis::speculation::may_not_wrap;
use crate::info::ModuleInfo;

/// A bit for each lane, column, element or member.
pub(super) type Lanes = u32;

pub(super) const ALL: Lanes = Lanes::MAX;

/// How many components `value` has, if they are tracked. One that is dead may be left undefined.
#[inline]
fn tracked(arena: &Arena, info: &ModuleInfo, value: Id) -> Option<u32> {
    arena
        .element_count(arena.ty(value))
        .filter(|&count| count <= Lanes::BITS && info.is_plain(arena, arena.ty(value)))
}

#[inline]
fn bit(index: u32) -> Lanes {
    1u32.checked_shl(index).unwrap_or(0)
}

/// Whether an instruction that is wholly live needs all components of all its operands.
#[inline]
pub(super) fn needs_whole_operands(op: Op) -> bool {
    !matches!(op, Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle)
}

/// Calls `need` with each operand of `id` and its demanded components, which may be none.
#[inline]
pub(super) fn for_each_use(
    arena: &Arena,
    info: &ModuleInfo,
    id: Id,
    live: Lanes,
    mut need: impl FnMut(Id, Lanes),
) {
    let all_if = |wanted: Lanes| if live & wanted != 0 { ALL } else { 0 };
    if live == ALL && needs_whole_operands(arena.op(id)) {
        return arena.args(id).for_each(|arg| need(arg, ALL));
    }
    let (first, second) = (arena.arg(id, 0), || arena.arg(id, 1));
    let own_count = || tracked(arena, info, id);
    match arena.op(id) {
        Op::CompositeExtract if tracked(arena, info, first).is_some() => {
            need(first, arena.literal(id, 1).map_or(ALL, bit))
        }
        Op::CompositeInsert if own_count().is_some() => {
            let written = arena.literal(id, 2).map_or(ALL, bit);
            need(first, all_if(written));
            let others = live & (bit(own_count().unwrap_or(0)).wrapping_sub(1));
            need(second(), if arena.operands(id).len() == 3 { others & !written } else { others });
        }
        Op::VectorShuffle
            if own_count().is_some()
                && tracked(arena, info, second()).and(tracked(arena, info, first)).is_some() =>
        {
            let width = arena.lane_count(arena.ty(first)).unwrap_or(0);
            for (pick, _) in arena.literals(id).zip(0..).filter(|&(_, lane)| live & bit(lane) != 0) {
                if pick < width { need(first, bit(pick)) } else { need(second(), bit(pick - width)) }
            }
        }
        Op::CompositeConstruct if own_count().is_some() => {
            let mut rest = live;
            for part in arena.args(id) {
                let width = arena.lane_count(arena.ty(id)).and(arena.lane_count(arena.ty(part)));
                need(
                    part,
                    width.map_or(if rest & 1 != 0 { ALL } else { 0 }, |width| {
                        rest & bit(width).wrapping_sub(1)
                    }),
                );
                rest = rest.checked_shr(width.unwrap_or(1)).unwrap_or(0);
            }
        }
        Op::Phi => arena.args(id).for_each(|arg| need(arg, live)),
        _ => {
            let lanes = arena
                .lane_count(arena.ty(id))
                .filter(|_| is_lanewise(arena.operation(id).0) && !may_not_wrap(arena, id));
            arena.args(id).for_each(|arg| {
                need(
                    arg,
                    if lanes.is_some() && arena.lane_count(arena.ty(arg)) == lanes { live } else { ALL },
                )
            });
        }
    }
}

/// The demanded components of each value of a module, if every instruction that is not pure is live.
pub(crate) fn demanded_lanes(module: &Module, info: &ModuleInfo) -> IdMap<Lanes> {
    let arena = &module.arena;
    let is_pure = |id: Id| arena.effect(id) == Effect::Pure || arena.op(id) == Op::Phi;
    let code = module.functions.iter().flat_map(|function| function.insts());
    let roots = code.filter(|&id| !is_pure(id) && arena.effect(id) != Effect::Debug);
    let mut pending: Vec<(Id, Lanes)> = roots.flat_map(|id| arena.args(id)).map(|arg| (arg, ALL)).collect();
    let mut demanded = IdMap::default();
    while let Some((id, lanes)) = pending.pop() {
        let known = demanded.get(id).unwrap_or(0);
        if known | lanes != known {
            demanded.insert(id, known | lanes);
            if is_pure(id) {
                for_each_use(arena, info, id, known | lanes, |arg, lanes| pending.push((arg, lanes)));
            }
        }
    }
    demanded
}

/// Replaces the dead operands of a live instruction by undefined values. Returns whether the instruction is still
/// needed.
#[inline]
pub(super) fn prune(
    arena: &mut Arena,
    info: &ModuleInfo,
    id: Id,
    live: Lanes,
    is_dead: impl Fn(Id) -> bool,
) -> bool {
    match arena.op(id) {
        Op::CompositeInsert
            if tracked(arena, info, id).is_some()
                && arena.literal(id, 2).is_some_and(|index| live & bit(index) == 0) =>
        {
            arena.replace_all_uses(id, arena.arg(id, 1));
            return false;
        }
        Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle => {
            for position in 0..arena.operands(id).len() {
                let arg = arena.arg(id, position);
                if is_dead(arg) {
                    arena.operands_mut(id)[position] = arena.undef(arena.ty(arg)).into();
                }
            }
        }
        _ => {}
    }
    true
}
