//! Passes that simplify control flow. Blocks that they leave unreachable are removed when the draft is finished.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id};

use crate::draft::{Edit, Scope, simplest};

/// Each block that may change, with its function and the position of that.
fn blocks<'a>(scope: &'a Scope<'_>) -> impl Iterator<Item = (usize, &'a Function, Block)> {
    scope
        .functions()
        .flat_map(|(index, function)| function.block_ids().map(move |block| (index, function, block)))
}

fn jump(index: usize, block: Block, target: Block, keeps_merge: bool) -> Edit {
    Box::new(move |draft| {
        let (arena, function) = draft.reshape(index);
        function.jump(arena, block, target);
        if !keeps_merge {
            function[block].merge = Id::NONE;
        }
    })
}

fn leave(arena: &mut Arena, function: &mut Function, block: Block) {
    let (ty, terminator) = (arena.ty(function.id), function[block].terminator);
    function[block].merge = Id::NONE;
    if arena.op(ty) == Op::TypeVoid {
        arena.rewrite(terminator, Op::Return, &[]);
    } else {
        let value = simplest(arena, ty);
        arena.rewrite(terminator, Op::ReturnValue, &[value.into()]);
    }
}

/// Makes a function return at once.
pub(crate) fn bodies(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    for (index, _) in scope.functions() {
        edits.push(Box::new(move |draft| {
            let (arena, function) = draft.reshape(index);
            function.locals.clear();
            function[Block::ENTRY].body.clear();
            leave(arena, function, Block::ENTRY);
        }));
    }
}

/// Skips a whole construct, or else the body of a loop.
pub(crate) fn constructs(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    for (index, function, block) in blocks(scope) {
        edits.extend(function.merge_target(scope.arena, block).map(|merge| jump(index, block, merge, false)));
    }
    for (index, function, block) in blocks(scope) {
        edits.extend(
            function.continue_target(scope.arena, block).map(|target| jump(index, block, target, true)),
        );
    }
}

/// Makes a branch always take one of its targets, or makes a block return.
pub(crate) fn branches(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    let most =
        blocks(scope).map(|(_, function, block)| arena.targets(function[block].terminator).count()).max();
    // The edits of one branch lie far apart, so that a chunk seldom holds two.
    for choice in 0..most.unwrap_or(0) {
        for (index, function, block) in blocks(scope) {
            let (terminator, is_loop) =
                (function[block].terminator, arena.op(function[block].merge) == Op::LoopMerge);
            let target = arena.targets(terminator).nth(choice).filter(|_| arena.op(terminator) != Op::Branch);
            edits.extend(target.map(|target| jump(index, block, target, is_loop)));
        }
    }
    for (index, function, block) in blocks(scope) {
        if arena.targets(function[block].terminator).next().is_some() {
            edits.push(Box::new(move |draft| {
                let (arena, function) = draft.reshape(index);
                leave(arena, function, block);
            }));
        }
    }
}

/// Makes a loop run once: its back edge leads to its merge block. It becomes plain code, a selection or a switch.
pub(crate) fn loops(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    for keeps_construct in [false, true] {
        for (index, function, header) in blocks(scope) {
            let Some(latch_side) = function.continue_target(scope.arena, header) else { continue };
            let Some(merge) = function.merge_target(scope.arena, header) else { continue };
            edits.push(Box::new(move |draft| {
                let (arena, function) = draft.reshape(index);
                for block in function.block_ids().filter(|&block| block >= header) {
                    function.redirect(arena, block, header, merge);
                    if keeps_construct && latch_side != header {
                        function.redirect(arena, block, latch_side, merge);
                    }
                }
                let (terminator, first) =
                    (function[header].terminator, arena.targets(function[header].terminator).next());
                function[header].merge = Id::NONE;
                match first.filter(|_| keeps_construct) {
                    Some(start) if arena.op(terminator) == Op::Branch => {
                        function.open_breakable(arena, header, start, merge)
                    }
                    Some(_) => {
                        function[header].merge =
                            arena.create(Op::SelectionMerge, Id::NONE, &[merge.into(), 0.into()])
                    }
                    None => {}
                }
            }));
        }
    }
}

/// Merges a block with its successor, where that has no other role.
pub(crate) fn joins(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    for (index, function) in scope.functions() {
        let mut mentions = vec![0; function.blocks.len()];
        let ends = function.blocks.iter().flat_map(|block| [block.merge, block.terminator]);
        ends.flat_map(|id| arena.targets(id)).for_each(|target| mentions[target.index()] += 1);
        // From the last on, so that a chain of blocks folds into its first.
        for block in
            function.block_ids().rev().filter(|&block| arena.op(function[block].terminator) == Op::Branch)
        {
            let next = arena.targets(function[block].terminator).find(|next| mentions[next.index()] == 1);
            let Some(next) = next.filter(|&next| next > block) else { continue };
            if function[block].merge.is_some() && function[next].merge.is_some() {
                continue;
            }
            edits.push(Box::new(move |draft| {
                let (arena, function) = draft.reshape(index);
                let phis = std::mem::take(&mut function[next].phis);
                phis.into_iter().for_each(|phi| arena.replace_all_uses(phi, arena.arg(phi, 0)));
                function.absorb(arena, block, next);
            }));
        }
    }
}
