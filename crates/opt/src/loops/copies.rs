//! Replacing a loop by copies of it.
//!
//! The values that go round or leave the loop are sent through variables first. The old header then becomes a
//! plain block that leads to the copies, so it keeps whatever role it has in the constructs around it.

use spirel_core::grammar::Op;
use spirel_ir::{Block, BlockData, Function, Id};

use super::shape::Extent;
use crate::context::Context;
use crate::inline::{copy_block, link_block};
use crate::simplify::{self, Tasks};
use crate::{pieces, spill};

/// The most loops that one pass changes in a function. Each change is followed by a new analysis.
const MAX_CHANGES: usize = 32;

/// Builds SSA form if the function has a loop, and then lets `change` try each loop, outer ones first.
pub(super) fn each_loop(
    cx: &mut Context<'_>,
    function: &mut Function,
    mut change: impl FnMut(&mut Context<'_>, &mut Function, Extent) -> bool,
) -> bool {
    if function.block_ids().all(|header| Extent::of(cx, function, header).is_none()) {
        return false;
    }
    let mut changed = pieces::promote_all(cx, function);
    for _ in 0..MAX_CHANGES {
        let mut headers = function.block_ids();
        if !headers
            .any(|header| Extent::of(cx, function, header).is_some_and(|extent| change(cx, function, extent)))
        {
            break;
        }
        changed = true;
    }
    changed
}

/// Turns the variables back into values, and folds what the copies have made constant.
pub(crate) fn tidy_copies(cx: &mut Context<'_>, function: &mut Function) {
    pieces::promote_all(cx, function);
    let tasks = Tasks::FOLD | Tasks::BRANCHES;
    // The phis of a loop that has lost its back edge are behind the first sweep by then.
    if simplify::run_only(cx, function, tasks) {
        simplify::run_only(cx, function, tasks);
    }
}

/// Readies a loop for copying, if that can be done. The header's phis become loads of their variables.
pub(super) fn isolate(cx: &mut Context<'_>, function: &mut Function, extent: Extent) -> bool {
    let leaves = |home, user| extent.contains(home) && !extent.contains(user);
    if spill::stuck_uses(cx, function).into_iter().any(|(home, user)| leaves(home, user)) {
        return false;
    }
    for block in [extent.header, extent.merge] {
        spill::demote_phis(cx.arena, function, block, |_, _| true);
    }
    spill::spill(cx, function, |_, home, user| leaves(home, user));
    true
}

/// One copy of a loop. `scratch.ids` holds the copy of each instruction until the next is made.
#[derive(Clone, Copy)]
pub(super) struct Copy {
    pub header: Block,
    /// An empty block of its own.
    pub merge: Block,
    original: Block,
}

impl Copy {
    pub fn new(cx: &mut Context<'_>, function: &mut Function, extent: Extent, next: Block) -> Copy {
        let header = Block(function.blocks.len() as u32);
        let copy = Copy {
            header,
            merge: Block(header.0 + extent.merge.0 - extent.header.0),
            original: extent.header,
        };
        cx.scratch.ids.clear();
        for block in extent.blocks() {
            let data = copy_block(cx.arena, &mut cx.scratch.ids, &function[block]);
            function.push_block(data);
        }
        function.blocks[header.index()..]
            .iter()
            .for_each(|data| link_block(cx.arena, &cx.scratch.ids, data, |block| copy.of(block)));
        function.add_block(cx.arena, Op::Branch, &[next.into()]);
        copy
    }

    /// The copy of one of the loop's blocks, or of its merge block.
    pub fn of(self, block: Block) -> Block {
        Block(self.header.0 + block.0 - self.original.0)
    }
}

/// Empties the old header, which then branches to `first`.
pub(super) fn enter(cx: &mut Context<'_>, function: &mut Function, extent: Extent, first: Block) {
    let exit = cx.arena.create(Op::Branch, Id::NONE, &[first.into()]);
    function[extent.header] =
        BlockData { label: function[extent.header].label, exit, ..BlockData::default() };
}

/// Makes the conditional branch that ends `block` always go one way.
pub(super) fn decide(cx: &mut Context<'_>, function: &Function, block: Block, outcome: bool) {
    cx.arena.operands_mut(function[block].exit)[0] = cx.arena.bool_constant(outcome).into();
}
