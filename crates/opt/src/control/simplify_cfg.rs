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
        let mut may_do_more = false;
        changed |= apply(cx, function, |cx, function, heirs| {
            let chains = merge_chains(cx, function, heirs);
            may_do_more = bypass_empty(cx, function, &chains, heirs)
                | chains.iter().any(|chain| chain.has_continue_target);
        });
        let dissolved = dissolve_constructs(cx, function);
        changed |= dissolved;
        if !(may_do_more || dissolved) {
            break;
        }
    }
    changed
}

/// Runs an edit that keeps dominance. For each block that it removes, it records the earlier one that now branches in its
/// place.
pub(super) fn apply(
    cx: &mut Context<'_>,
    function: &mut Function,
    edit: impl FnOnce(&mut Context<'_>, &mut Function, &mut [Block]),
) -> bool {
    let mut heirs: Vec<Block> = function.block_ids().collect();
    edit(cx, function, &mut heirs);
    let removed = function.block_ids().filter(|&block| heirs[block.index()] != block).count();
    if removed > 0 {
        (0..heirs.len()).for_each(|block| heirs[block] = heirs[heirs[block].index()]);
        for block in &function.blocks {
            block.phis.iter().for_each(|&phi| cx.arena.map_targets(phi, |old| heirs[old.index()]));
            if block.merge.is_some() {
                cx.arena.map_targets(block.merge, |old| heirs[old.index()]);
            }
        }
        cx.stats.count(Change::BlockRemoved, removed);
        cx.cfg.contract(cx.arena, function, &heirs);
    }
    removed > 0
}

/// What a block has absorbed. The graph knows its edges and roles under those blocks' numbers.
#[derive(Clone, Copy)]
struct Chain {
    last: Block,
    has_continue_target: bool,
}

fn merge_chains(cx: &mut Context<'_>, function: &mut Function, heirs: &mut [Block]) -> Vec<Chain> {
    let mut chains: Vec<Chain> =
        function.block_ids().map(|last| Chain { last, has_continue_target: false }).collect();
    for (block, chain) in function.block_ids().zip(&mut chains) {
        while let Some(next) = Some(block)
            .filter(|_| heirs[block.index()] == block)
            .and_then(|block| absorbable(cx.arena, cx.cfg, function, block))
        {
            replace_phis(cx.arena, function, next, |arena, phi| Some(arena.arg(phi, 0)));
            absorb(function, block, next, heirs);
            chain.last = next;
            chain.has_continue_target |= cx.cfg.continue_of(next).is_some();
        }
    }
    chains
}

/// Appends `next`, which has no phis, to `block`.
pub(super) fn absorb(function: &mut Function, block: Block, next: Block, heirs: &mut [Block]) {
    let absorbed = std::mem::take(&mut function[next]);
    let data = &mut function[block];
    if data.body.is_empty() {
        data.body = absorbed.body
    } else {
        data.body.extend(absorbed.body)
    }
    data.terminator = absorbed.terminator;
    if absorbed.merge.is_some() {
        data.merge = absorbed.merge;
    }
    heirs[next.index()] = block;
}

/// The block that `block` branches to, if the two can be one.
#[inline]
fn absorbable(arena: &Arena, cfg: &Cfg, function: &Function, block: Block) -> Option<Block> {
    let terminator =
        Some(function[block].terminator).filter(|&terminator| arena.op(terminator) == Op::Branch)?;
    let next = arena.targets(terminator).next().filter(|&next| {
        next > block
            && cfg.merge_of(next).is_none()
            && cfg.predecessors(next).len() == 1
            && cfg.is_reachable(block)
    })?;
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

/// Returns whether there was a block to bypass.
fn bypass_empty(
    cx: &mut Context<'_>,
    function: &mut Function,
    chains: &[Chain],
    heirs: &mut [Block],
) -> bool {
    let (arena, cfg) = (&mut *cx.arena, &*cx.cfg);
    let can_go = |arena: &Arena, block: Block| {
        is_empty(arena, cfg, function, block) && !chains[block.index()].has_continue_target
    };
    if !function.block_ids().any(|block| can_go(arena, block)) {
        return false;
    }
    // Where each bypassed block led, and the last block to be found branching to each block.
    let mut onward: Vec<Block> = function.block_ids().collect();
    let (mut reached_from, mut changed) = (vec![None; heirs.len()], false);
    for (block, chain) in function.block_ids().zip(chains) {
        let successors = cfg.successors(chain.last);
        if successors.len() < 2 || heirs[block.index()] != block {
            continue;
        }
        let is_switch = arena.op(function[block].terminator) == Op::Switch;
        successors.iter().for_each(|target| reached_from[target.index()] = Some(block));
        for &empty in successors.iter().filter(|&&target| can_go(arena, target)) {
            let target = cfg.successors(chains[empty.index()].last)[0];
            // A second edge to the same block could not give its phis other values.
            let is_distinct =
                reached_from[target.index()] != Some(block) || is_switch && function[target].phis.is_empty();
            let is_allowed = match cfg.merge_of(target) {
                _ if !cfg.is_structured() => !is_empty(arena, cfg, function, target),
                header if is_switch => header == Some(chain.last),
                header => {
                    target > empty
                        && (header.is_some()
                            || cfg.continue_of(target).is_some_and(|header| header != target))
                }
            };
            if is_distinct && is_allowed {
                (heirs[empty.index()], onward[empty.index()]) = (block, target);
                reached_from[target.index()] = Some(block);
                changed = true;
            }
        }
        arena.map_targets(function[block].terminator, |target| onward[target.index()]);
    }
    changed
}

/// Whether `block` has one way in, one way out, no code, and no role in a construct.
#[inline]
fn is_empty(arena: &Arena, cfg: &Cfg, function: &Function, block: Block) -> bool {
    let data = &function[block];
    code(arena, &data.body).next().is_none()
        && data.phis.is_empty()
        && !data.merge.is_some()
        && cfg.merge_of(block).or(cfg.continue_of(block)).is_none()
        && (arena.op(data.terminator), cfg.predecessors(block).len()) == (Op::Branch, 1)
}
