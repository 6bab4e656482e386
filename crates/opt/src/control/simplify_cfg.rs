//! CFG simplification: merges a block into its only predecessor, and bypasses empty blocks.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Cfg, Function};

use super::constructs::dissolve_constructs;
use crate::analysis::size::code;
use crate::context::Context;
use crate::edit::replace_phis;
use crate::stats::Change;

/// Each round can free one more level of nested constructs.
const MAX_ROUNDS: usize = 8;

pub(crate) fn simplify_cfg(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        changed |= apply(cx, function, merge_chains);
        if !(apply(cx, function, bypass_empty) | dissolve_constructs(cx, function)) {
            break;
        }
        changed = true;
    }
    changed
}

/// Runs an edit that records, for each block that it removes, the one that now branches in its place.
fn apply(
    cx: &mut Context<'_>,
    function: &mut Function,
    edit: fn(&mut Arena, &Cfg, &mut Function, &mut [Block]),
) -> bool {
    let mut heirs: Vec<Block> = function.block_ids().collect();
    edit(cx.arena, cx.cfg, function, &mut heirs);
    let removed = function.block_ids().filter(|&block| heirs[block.index()] != block).count();
    if removed > 0 {
        for block in &function.blocks {
            for &id in block.phis.iter().chain([&block.merge]) {
                cx.arena.map_targets(id, |old| heirs[old.index()]);
            }
        }
        cx.stats.count(Change::BlockRemoved, removed);
        cx.normalize(function);
    }
    removed > 0
}

fn merge_chains(arena: &mut Arena, cfg: &Cfg, function: &mut Function, heirs: &mut [Block]) {
    for block in function.block_ids() {
        while let Some(next) = Some(block)
            .filter(|_| heirs[block.index()] == block)
            .and_then(|block| absorbable(arena, cfg, function, block))
        {
            replace_phis(arena, function, next, |arena, phi| Some(arena.arg(phi, 0)));
            let absorbed = std::mem::take(&mut function[next]);
            let data = &mut function[block];
            data.body.extend(absorbed.body);
            data.terminator = absorbed.terminator;
            if absorbed.merge.is_some() {
                data.merge = absorbed.merge;
            }
            heirs[next.index()] = block;
        }
    }
}

/// The block that `block` branches to, if the two can be one.
fn absorbable(arena: &Arena, cfg: &Cfg, function: &Function, block: Block) -> Option<Block> {
    let terminator = Some(function[block].terminator)
        .filter(|&terminator| arena.op(terminator) == Op::Branch && cfg.is_reachable(block))?;
    let next = arena
        .targets(terminator)
        .next()
        .filter(|&next| next > block && cfg.predecessors(next).len() == 1 && cfg.merge_of(next).is_none())?;
    let allowed = if function[block].merge.is_some() {
        // A loop's header can be its continue target only if it is the whole loop.
        let is_latch = || cfg.successors(next).contains(&block);
        !function[next].merge.is_some()
            && matches!(arena.op(function[next].terminator), Op::Branch | Op::BranchConditional)
            && cfg.continue_of(next).is_none_or(|header| header == block && is_latch())
    } else {
        cfg.continue_of(next)
            .is_none_or(|header| cfg.parent(block) == Some(header) && cfg.merge_of(block).is_none())
    };
    allowed.then_some(next)
}

fn bypass_empty(arena: &mut Arena, cfg: &Cfg, function: &mut Function, heirs: &mut [Block]) {
    // Where each bypassed block led, and the last block to be found branching to each block.
    let mut onward: Vec<Block> = heirs.to_vec();
    let mut reached_from = vec![None; heirs.len()];
    for block in function.block_ids().filter(|&block| cfg.successors(block).len() > 1) {
        let is_switch = arena.op(function[block].terminator) == Op::Switch;
        cfg.successors(block).iter().for_each(|target| reached_from[target.index()] = Some(block));
        for &empty in cfg.successors(block).iter().filter(|&&target| is_empty(arena, cfg, function, target)) {
            let target = cfg.successors(empty)[0];
            // A second edge to the same block could not give its phis other values.
            let is_distinct =
                reached_from[target.index()] != Some(block) || is_switch && function[target].phis.is_empty();
            let is_allowed = match cfg.merge_of(target) {
                _ if !cfg.is_structured() => !is_empty(arena, cfg, function, target),
                header if is_switch => header == Some(block),
                header => {
                    target > empty
                        && (header.is_some()
                            || cfg.continue_of(target).is_some_and(|header| header != target))
                }
            };
            if is_distinct && is_allowed {
                (heirs[empty.index()], onward[empty.index()]) = (block, target);
                reached_from[target.index()] = Some(block);
            }
        }
        arena.map_targets(function[block].terminator, |target| onward[target.index()]);
    }
}

/// Whether `block` has one way in, one way out, no code, and no role in a construct.
fn is_empty(arena: &Arena, cfg: &Cfg, function: &Function, block: Block) -> bool {
    let data = &function[block];
    (arena.op(data.terminator), cfg.predecessors(block).len()) == (Op::Branch, 1)
        && data.phis.is_empty()
        && !data.merge.is_some()
        && cfg.merge_of(block).or(cfg.continue_of(block)).is_none()
        && code(arena, &data.body).next().is_none()
}
