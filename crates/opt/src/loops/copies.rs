//! Replaces a loop by clones of it.
//!
//! Loop-carried and live-out values are first demoted to memory, so cloning need not update phis. The old header
//! becomes a plain block that leads to the clones, and so keeps its role in the enclosing constructs.

use spirel_core::grammar::Op;
use spirel_ir::{Block, BlockData, Function, Id, PooledMap};

use super::shape::LoopRange;
use crate::clone::{copy_block, link_block};
use crate::context::Context;
use crate::simplify::{self, Tasks};
use crate::{demote, sroa};

/// The most loops that one pass changes in a function. Each change is followed by a new analysis.
const MAX_CHANGES: usize = 32;

/// Builds SSA form if the function has a loop, and then lets `change` try each loop, outer ones first.
pub(super) fn each_loop(
    cx: &mut Context<'_>,
    function: &mut Function,
    mut change: impl FnMut(&mut Context<'_>, &mut Function, LoopRange) -> bool,
) -> bool {
    if function.block_ids().all(|header| LoopRange::of(cx, function, header).is_none()) {
        return false;
    }
    let mut changed = sroa::run_to_fixed_point(cx, function);
    for _ in 0..MAX_CHANGES {
        let mut headers = function.block_ids();
        if !headers.any(|header| {
            LoopRange::of(cx, function, header).is_some_and(|range| change(cx, function, range))
        }) {
            break;
        }
        changed = true;
    }
    changed
}

/// Promotes the demoted values again, and folds what cloning has made constant.
pub(crate) fn simplify_copies(cx: &mut Context<'_>, function: &mut Function) {
    sroa::run_to_fixed_point(cx, function);
    let tasks = Tasks::FOLD | Tasks::BRANCHES;
    // The first sweep passes a header's phis before it folds the back edge, so those need a second.
    if simplify::run_only(cx, function, tasks) {
        simplify::run_only(cx, function, tasks);
    }
}

/// Demotes a loop's carried and live-out values to memory, unless one is stuck. The header's phis become loads.
pub(super) fn isolate(cx: &mut Context<'_>, function: &mut Function, range: LoopRange) -> bool {
    let leaves = |def_block, user| range.contains(def_block) && !range.contains(user);
    if demote::stuck_uses(cx, function).into_iter().any(|(def_block, user)| leaves(def_block, user)) {
        return false;
    }
    for block in [range.header, range.merge] {
        demote::demote_phis(cx.arena, function, block, |_, _| true);
    }
    demote::demote(cx, function, |_, def_block, user| leaves(def_block, user));
    true
}

/// The blocks of one copy of a loop.
#[derive(Clone, Copy)]
pub(super) struct LoopCopy {
    pub header: Block,
    /// A new, empty merge block.
    pub merge: Block,
    original: Block,
}

impl LoopCopy {
    pub fn new(cx: &mut Context<'_>, function: &mut Function, range: LoopRange, next: Block) -> LoopCopy {
        LoopCopy::recording(cx, function, range, next, &mut cx.maps.take())
    }

    /// Like [`new`](Self::new), and records the copy of each instruction in `copies`.
    pub fn recording(
        cx: &mut Context<'_>,
        function: &mut Function,
        range: LoopRange,
        next: Block,
        copies: &mut PooledMap<'_, Id>,
    ) -> LoopCopy {
        let header = Block(function.blocks.len() as u32);
        let copy = LoopCopy {
            header,
            merge: Block(header.0 + range.merge.0 - range.header.0),
            original: range.header,
        };

        for block in range.blocks() {
            let data = copy_block(cx.arena, copies, &function[block]);
            function.push_block(data);
        }
        function.blocks[header.index()..]
            .iter()
            .for_each(|data| link_block(cx.arena, copies, data, |block| copy.of(block)));
        function.add_block(cx.arena, Op::Branch, &[next.into()]);
        copy
    }

    /// The copy of one of the loop's blocks, or of its merge block.
    pub fn of(self, block: Block) -> Block {
        Block(self.header.0 + block.0 - self.original.0)
    }
}

/// Empties the old header, which then branches to `first`.
pub(super) fn enter(cx: &mut Context<'_>, function: &mut Function, range: LoopRange, first: Block) {
    let terminator = cx.arena.create(Op::Branch, Id::NONE, &[first.into()]);
    function[range.header] =
        BlockData { label: function[range.header].label, terminator, ..BlockData::default() };
}

/// Makes the conditional branch that ends `block` always go one way.
pub(super) fn decide(cx: &mut Context<'_>, function: &Function, block: Block, outcome: bool) {
    cx.arena.operands_mut(function[block].terminator)[0] = cx.arena.bool_constant(outcome).into();
}
