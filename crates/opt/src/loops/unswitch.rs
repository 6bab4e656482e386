//! Takes a branch that goes the same way in every iteration out of its loop, which is copied for each way.
//!
//! The condition must be the same for all invocations too. Otherwise those that ran the loop together would part.

use rustc_hash::FxHashSet;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Block, Function, Id};

use super::copies::{self, Copy};
use super::shape::Extent;
use crate::context::{Context, code_size};
use crate::memory::{self, Location, Space};

/// No loop is copied in a function of more instructions than this.
const MAX_SIZE: usize = 1 << 14;

pub(crate) fn unswitch(cx: &mut Context<'_>, function: &mut Function) -> bool {
    copies::each_loop(cx, function, |cx, function, extent| {
        let Some(block) = find_branch(cx, function, extent) else { return false };
        if code_size(cx.arena, function, function.block_ids()) > MAX_SIZE
            || !copies::isolate(cx, function, extent)
        {
            return false;
        }
        let condition = cx.arena.arg(function[block].exit, 0);
        let [yes, no] = [true, false].map(|outcome| {
            let copy = Copy::new(cx, function, extent, extent.merge);
            for block in extent.blocks().map(|block| copy.of(block)) {
                if cx.arena.op(function[block].exit) == Op::BranchConditional
                    && cx.arena.arg(function[block].exit, 0) == condition
                {
                    copies::decide(cx, function, block, outcome);
                }
            }
            copy.header
        });
        copies::enter(cx, function, extent, yes);
        cx.arena.rewrite(
            function[extent.header].exit,
            Op::BranchConditional,
            &[condition.into(), yes.into(), no.into()],
        );
        function[extent.header].merge =
            cx.arena.create(Op::SelectionMerge, Id::NONE, &[extent.merge.into(), 0.into()]);
        cx.normalise(function);
        copies::tidy_copies(cx, function);
        true
    })
}

fn find_branch(cx: &Context<'_>, function: &Function, extent: Extent) -> Option<Block> {
    let arena = &*cx.arena;
    let inside: FxHashSet<Id> = extent.insts(arena, function).collect();
    extent.blocks().find(|&block| {
        let condition = arena.arg(function[block].exit, 0);
        arena.op(function[block].exit) == Op::BranchConditional
            && !(inside.contains(&condition) || arena.is_constant(condition) || arena.is_undef(condition))
            && is_uniform(cx, condition)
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
            ) && Location::of(arena, cx.facts, id).space == Space::ReadOnly
        };
        match arena.effect(id) {
            _ if !seen.insert(id) || arena.has_decoration(id, Decoration::Uniform) => {}
            Effect::Declaration if arena.op(id) != Op::FunctionParameter => {}
            Effect::Allocates if is_shared() => {}
            Effect::Pure | Effect::Guarded if !arena.is_undef(id) => pending.extend(arena.args(id)),
            _ if arena.op(id) == Op::Load && memory::is_plain_access(arena, cx.facts, id) => {
                pending.extend(arena.args(id))
            }
            _ => return false,
        }
    }
    true
}
