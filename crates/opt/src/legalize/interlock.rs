//! Makes a fragment shader enter and leave its critical section exactly once.
//!
//! HLSL marks each ordered access. The section becomes the shortest stretch of the function's top level that
//! holds them all.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id};

use crate::context::Context;

pub(crate) fn is_mark(op: Op) -> bool {
    matches!(op, Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT)
}

pub(crate) fn place_once(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (arena, cfg) = (&mut *cx.arena, &*cx.cfg);
    let mut marks: Vec<(Block, usize, Op)> = Vec::new();
    for block in function.block_ids() {
        let ops = function[block].body.iter().map(|&id| arena.op(id)).enumerate();
        marks.extend(ops.filter(|&(_, op)| is_mark(op)).map(|(at, op)| (block, at, op)));
    }
    let runs_once = |block: Block| cfg.parent(block).is_none() && cfg.loop_end(block).is_none();
    let (Some(&first), Some(&last)) = (marks.first(), marks.last()) else { return false };
    let is_enclosed = first.2 == Op::BeginInvocationInterlockEXT && last.2 == Op::EndInvocationInterlockEXT;
    if !is_enclosed || marks.len() == 2 && runs_once(first.0) && runs_once(last.0) {
        return false;
    }

    let start = (0..=first.0.0).map(Block).rfind(|&block| runs_once(block)).unwrap_or(Block::ENTRY);
    let end =
        function.block_ids().skip(last.0.index()).find(|&block| runs_once(block) && cfg.is_reachable(block));
    let mut added =
        vec![(start, if start == first.0 { first.1 } else { function[start].body.len() }, first.2)];
    added.extend(end.map(|end| (end, if end == last.0 { last.1 } else { 0 }, last.2)));
    let inside = function.block_ids().skip(start.index()).take_while(|&block| Some(block) != end);
    let returns = inside.filter(|&block| arena.op(function[block].terminator) == Op::Return);
    added.extend(returns.map(|block| (block, function[block].body.len(), last.2)));

    let old: Vec<Id> = marks.iter().map(|&(block, at, _)| function[block].body[at]).collect();
    for (block, at, op) in added.into_iter().rev() {
        function[block].body.insert(at, arena.create(op, Id::NONE, &[]));
    }
    function.blocks.iter_mut().for_each(|block| block.body.retain(|id| !old.contains(id)));
    true
}
