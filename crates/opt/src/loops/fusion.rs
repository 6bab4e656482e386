//! Loop fusion: joins two adjacent loops that have the same induction variable and bounds.
//!
//! An iteration of the second loop then runs before later iterations of the first. So where their accesses may alias,
//! both must index by their counter, and the second must not reach ahead of the first.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id};

use super::copies;
use super::shape::{CanonicalLoop, LoopRange, may_conflict};
use crate::analysis::constructs::has_continues;
use crate::analysis::size::code;
use crate::context::Context;
use crate::edit;

/// The most pairs of accesses that the dependence test compares.
const MAX_PAIRS: usize = 1 << 16;

/// A loop whose test compares a counter with a value from outside.
struct Counted {
    canonical: CanonicalLoop,
    counter: Id,
    step: i64,
    /// The comparison, whether the counter is on its left, the other side, and the counter's first value.
    course: (Op, bool, Id, Id),
}

/// What `value` adds to `counter`, if that is a constant.
fn offset(arena: &Arena, value: Id, counter: Id) -> Option<i64> {
    let number = |id: Id| {
        let spare = 64 - arena.literal(arena.ty(id), 0)?.clamp(1, 64);
        Some((arena.constant_bits(id)? << spare) as i64 >> spare)
    };
    match (arena.op(value), arena.arg(value, 0), arena.arg(value, 1)) {
        _ if value == counter => Some(0),
        (Op::IAdd, left, right) if left == counter => number(right),
        (Op::IAdd, left, right) if right == counter => number(left),
        (Op::ISub, left, right) if left == counter => number(right)?.checked_neg(),
        _ => None,
    }
}

impl Counted {
    fn of(cx: &Context<'_>, function: &Function, range: LoopRange) -> Option<Counted> {
        let (arena, canonical) = (&*cx.arena, CanonicalLoop::of(cx, function, range)?);
        let condition = arena.arg(function[canonical.test].terminator, 0);
        let sides = [0, 1].map(|position| arena.arg(condition, position));
        let is_left = function[range.header].phis.contains(&sides[0]);
        let (counter, bound) = if is_left { (sides[0], sides[1]) } else { (sides[1], sides[0]) };
        let is_counted = function[range.header].phis.contains(&counter)
            && arena.operands(condition).len() == 2
            && arena.effect(condition).may_merge()
            && range.insts(arena, function).all(|id| id != bound)
            && arena.op(function[canonical.latch].terminator) == Op::Branch
            && !has_continues(arena, cx.cfg, function, range.header);
        let (first, next) = canonical.first_and_next(arena, counter).filter(|_| is_counted)?;
        let step = offset(arena, next, counter).filter(|&step| step != 0)?;
        Some(Counted { canonical, counter, step, course: (arena.op(condition), is_left, bound, first) })
    }
}

/// Fuses loops if at most `limit` values are then live at once.
pub(crate) fn fusion(cx: &mut Context<'_>, function: &mut Function, limit: usize) -> bool {
    copies::each_loop(cx, function, |cx, function, range| {
        let Some(first) = Counted::of(cx, function, range) else { return false };
        let Some(second) = following(cx, function, range).and_then(|next| Counted::of(cx, function, next))
        else {
            return false;
        };
        let both = LoopRange { header: range.header, merge: second.canonical.range.merge };
        let phis = function[second.canonical.range.header].phis.len() - 1;
        if both.register_pressure(cx.arena, function) + phis > limit
            || !may_fuse(cx, function, &first, &second)
        {
            return false;
        }
        fuse(cx, function, &first, &second);
        true
    })
}

/// The next loop, if only empty blocks lie between the two.
fn following(cx: &Context<'_>, function: &Function, range: LoopRange) -> Option<LoopRange> {
    let mut block = range.merge;
    while cx.cfg.continue_of(block).is_none() && (block == range.merge || cx.cfg.merge_of(block).is_none()) {
        if function[block].merge.is_some() {
            return LoopRange::of(cx, function, block);
        }
        let is_empty =
            function[block].phis.is_empty() && code(cx.arena, &function[block].body).next().is_none();
        if !is_empty || cx.cfg.successors(block) != [Block(block.0 + 1)] {
            break;
        }
        block.0 += 1;
    }
    None
}

fn may_fuse(cx: &Context<'_>, function: &Function, first: &Counted, second: &Counted) -> bool {
    let (arena, [early, late]) = (&*cx.arena, [first.canonical.range, second.canonical.range]);
    let made_early: FxHashSet<Id> = early.insts(arena, function).collect();
    let is_independent =
        late.insts(arena, function).flat_map(|id| arena.args(id)).all(|arg| !made_early.contains(&arg))
            && function[late.merge].phis.is_empty()
            && late.results(arena, function).iter().all(|result| function[late.header].phis.contains(result));
    let counts_alike = (first.course, first.step, first.canonical.stays_on)
        == (second.course, second.step, second.canonical.stays_on);
    let (Some(before), Some(after)) = (early.accesses(cx, function), late.accesses(cx, function)) else {
        return false;
    };

    let keeps_order = |a: Id, b: Id| {
        let [(root, path), (other_root, other_path)] =
            [a, b].map(|access| edit::flatten_chain(arena, arena.arg(access, 0)));
        // Elements of an array of descriptors may be one buffer.
        let is_of_descriptors =
            arena.binding_of(root).is_some() && edit::is_array(arena, arena.pointee(root));
        let is_ordered = |(&here, &there): (&Id, &Id)| match (
            offset(arena, here, first.counter),
            offset(arena, there, second.counter),
        ) {
            (Some(ahead), Some(behind)) => {
                if first.step > 0 {
                    behind <= ahead
                } else {
                    behind >= ahead
                }
            }
            _ => arena
                .constant_index(here)
                .zip(arena.constant_index(there))
                .is_some_and(|(here, there)| here != there),
        };
        root == other_root && !is_of_descriptors && path.iter().zip(&other_path).any(is_ordered)
    };
    is_independent
        && counts_alike
        && before.len() * after.len() <= MAX_PAIRS
        && before.iter().all(|&a| after.iter().all(|&b| !may_conflict(cx, a, b) || keeps_order(a, b)))
}

fn fuse(cx: &mut Context<'_>, function: &mut Function, first: &Counted, second: &Counted) {
    let (arena, (early, late)) = (&mut *cx.arena, (first.canonical, second.canonical));
    let (header, inner) = (early.range.header, late.range.header);
    function.rename_predecessor(arena, header, early.latch, late.latch);
    function.rename_predecessor(arena, inner, late.entry, early.entry);
    let phis = std::mem::take(&mut function[inner].phis);
    function[header].phis.extend(phis.into_iter().filter(|&phi| phi != second.counter));
    arena.replace_all_uses(second.counter, first.counter);

    let merge = std::mem::take(&mut function[inner].merge);
    let (end, continue_target) = (arena.operands(merge)[0], arena.operands(merge)[1]);
    arena.operands_mut(function[header].merge)[..2].copy_from_slice(&[end, continue_target]);
    function.redirect(arena, early.test, early.range.merge, late.range.merge);
    function.jump(arena, early.latch, inner);
    function.jump(arena, late.test, late.body);
    function.jump(arena, late.latch, header);
    cx.normalize(function);
}
