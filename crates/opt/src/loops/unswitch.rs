//! Loop unswitching: moves a branch or switch on a loop-invariant condition out of the loop, which is cloned for each
//! target.
//!
//! The condition must also be uniform. Otherwise invocations that ran the loop together would diverge.

use rustc_hash::FxHashSet;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Operands};

use super::copies::{self, LoopCopy};
use super::shape::LoopRange;
use crate::analysis::alias::{self, Location, Space};
use crate::analysis::size::code_size;
use crate::context::Context;

/// The most instructions that unswitching may grow a function to.
const MAX_SIZE: usize = 1 << 14;

pub(crate) fn unswitch(cx: &mut Context<'_>, function: &mut Function) -> bool {
    copies::each_loop(cx, function, |cx, function, range| {
        let Some(branch) = find_branch(cx, function, range) else { return false };
        let (op, operands) = (cx.arena.op(branch), Operands::from_slice(cx.arena.operands(branch)));
        let (selector, cases) = (cx.arena.arg(branch, 0), cases(cx.arena, branch));
        if !copies::isolate(cx, function, range) {
            return false;
        }
        // A value of the selector for each target, in their order.
        let other = (0..).find(|value| !cases.contains(value));
        let values =
            if op == Op::Switch { other.into_iter().chain(cases.clone()).collect() } else { vec![1, 0] };
        let mut headers = Vec::new();
        for value in values {
            let copy = LoopCopy::new(cx, function, range, range.merge);
            for terminator in range.blocks().map(|block| function[copy.of(block)].terminator) {
                let arena = &mut *cx.arena;
                // The default stands for many values, which another switch may tell apart.
                let is_decided = arena.op(terminator) == op
                    && arena.arg(terminator, 0) == selector
                    && (Some(value) != other
                        || self::cases(arena, terminator).iter().all(|case| cases.contains(case)));
                if is_decided {
                    arena.operands_mut(terminator)[0] =
                        arena.scalar_constant(arena.ty(selector), value).into();
                }
            }
            headers.push(copy.header);
        }
        copies::enter(cx, function, range, headers[0]);
        let (terminator, mut headers) = (function[range.header].terminator, headers.into_iter());
        cx.arena.rewrite(terminator, op, &operands);
        cx.arena.map_targets(terminator, |old| headers.next().unwrap_or(old));
        function[range.header].merge =
            cx.arena.create(Op::SelectionMerge, Id::NONE, &[range.merge.into(), 0.into()]);
        cx.normalize(function);
        copies::simplify_copies(cx, function);
        true
    })
}

/// The bits of each case, if `terminator` is a switch.
fn cases(arena: &Arena, terminator: Id) -> Vec<u64> {
    let width =
        arena.literal(arena.ty(arena.arg(terminator, 0)), 0).filter(|_| arena.op(terminator) == Op::Switch);
    let Some(width @ 1..=64) = width else { return Vec::new() };
    let words: Vec<u32> = arena.literals(terminator).collect();
    let bits = |case: &[u32]| case.iter().rfold(0, |high, &word| high << 32 | u64::from(word));
    words.chunks(width.div_ceil(32) as usize).map(|case| bits(case) & u64::MAX >> (64 - width)).collect()
}

fn find_branch(cx: &Context<'_>, function: &Function, range: LoopRange) -> Option<Id> {
    let arena = &*cx.arena;
    let inside: FxHashSet<Id> = range.insts(arena, function).collect();
    let room = MAX_SIZE.checked_sub(code_size(arena, function, function.block_ids()))?;
    let most_ways = 1 + room / code_size(arena, function, range.blocks());
    range.blocks().map(|block| function[block].terminator).find(|&terminator| {
        let selector = arena.arg(terminator, 0);
        (2..=most_ways).contains(&arena.targets(terminator).count())
            && !(inside.contains(&selector) || arena.is_constant(selector) || arena.is_undef(selector))
            && is_uniform(cx, selector)
    })
}

/// Whether `value` is computed only from constants, uniform buffers and what is decorated `Uniform`.
fn is_uniform(cx: &Context<'_>, value: Id) -> bool {
    let (arena, mut seen, mut pending) = (&*cx.arena, FxHashSet::default(), vec![value]);
    while let Some(id) = pending.pop() {
        let is_shared = || {
            matches!(
                arena.storage_class(id),
                Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::PushConstant)
            ) && Location::of(arena, cx.info, id).space == Space::ReadOnly
        };
        match arena.effect(id) {
            _ if !seen.insert(id) || arena.has_decoration(id, Decoration::Uniform) => {}
            Effect::Declaration if arena.op(id) != Op::FunctionParameter => {}
            Effect::Allocates if is_shared() => {}
            Effect::Pure | Effect::NotSpeculatable if !arena.is_undef(id) => pending.extend(arena.args(id)),
            _ if arena.op(id) == Op::Load && alias::is_plain_access(arena, cx.info, id) => {
                pending.extend(arena.args(id))
            }
            _ => return false,
        }
    }
    true
}
