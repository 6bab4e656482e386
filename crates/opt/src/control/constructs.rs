//! Dissolves structured constructs that no longer branch or loop.
//!
//! A header's merge instruction is what makes the branches to its merge block legal. So it can be removed only if those
//! branches are all at the construct's top level, and it must move down to the first conditional one.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Cfg, Construct, Function, Id};

use crate::analysis::constructs::{branches_from_switch, has_continues};
use crate::context::Context;
use crate::fold::taken_target;

/// A loop becomes a switch in one round, and a selection in the next. More are needed only where that
/// frees a construct around it.
const MAX_ROUNDS: usize = 8;

/// Dissolves constructs, including the invalid ones that branch folding leaves: selections whose header ends in
/// `OpBranch`.
pub(crate) fn dissolve_constructs(cx: &mut Context<'_>, function: &mut Function) -> bool {
    if !cx.cfg.is_structured() {
        return drop_stale_hints(cx, function);
    }
    let mut rounds = 0;
    while rounds < MAX_ROUNDS {
        let blocks = function.block_ids();
        if !round(cx.arena, cx.cfg, function) {
            break;
        }
        // Only a loop that becomes a switch changes edges, and it gains a block.
        match blocks.len() == function.blocks.len() {
            true => cx.cfg.contract(cx.arena, function, &blocks.collect::<Vec<_>>()),
            false => cx.normalize(function),
        }
        rounds += 1;
    }
    rounds > 0
}

fn drop_stale_hints(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.block_ids() {
        let is_stale = match function.construct(cx.arena, block) {
            Some(Construct::Loop) => cx.cfg.loop_end(block).is_none(),
            Some(_) => cx.arena.op(function[block].terminator) == Op::Branch,
            None => false,
        };
        if is_stale {
            function[block].merge = Id::NONE;
            changed = true;
        }
    }
    if changed {
        cx.cfg.analyze(cx.arena, function);
    }
    changed
}

/// Visits inner constructs first, since dissolving one lifts its blocks to the top level of the next.
fn round(arena: &mut Arena, cfg: &Cfg, function: &mut Function) -> bool {
    let mut changed = false;
    let mut gone = FxHashSet::default();
    for header in function.block_ids().rev() {
        let Some(merge) = function.merge_target(arena, header) else { continue };
        // The fast path: a loop that repeats on no condition, and a two-way branch inside its construct.
        let is_settled = match (cfg.loop_end(header), cfg.successors(header)) {
            (Some(end), _) => {
                let last = Block(end.0 - 1);
                cfg.is_reachable(last) && cfg.successors(last) == [header]
            }
            (None, &[yes, no]) => yes <= merge && no <= merge,
            _ => false,
        };
        if is_settled {
            continue;
        }
        changed |= match function.construct(arena, header) {
            Some(Construct::Loop) => loop_to_switch(arena, cfg, function, header, merge),
            _ => dissolve_selection(arena, cfg, function, header, merge, &mut gone),
        };
    }
    changed
}

/// `gone` holds the headers that have lost their constructs since `cfg` was made.
fn dissolve_selection(
    arena: &mut Arena,
    cfg: &Cfg,
    function: &mut Function,
    header: Block,
    merge: Block,
    gone: &mut FxHashSet<Block>,
) -> bool {
    let is_switch = function.construct(arena, header) == Some(Construct::Switch);
    // A two-way branch needs no construct if one way leaves an outer one.
    if cfg.successors(header).iter().filter(|&&target| is_switch || target <= merge).count() > 1 {
        return false;
    }
    let is_break = |from: &&Block| **from != header && cfg.is_reachable(**from);
    let breaks = cfg.entries_and_latches(merge).0.iter().filter(is_break).copied();
    let is_at_top = |from: Block| {
        let mut around = std::iter::successors(cfg.parent(from), |&block| cfg.parent(block));
        !function[from].merge.is_some() && around.find(|outer| !gone.contains(outer)) == Some(header)
    };
    let mut choices =
        breaks.clone().filter(|&from| arena.op(function[from].terminator) == Op::BranchConditional);
    let first_choice = choices.next();
    // Further breaks would then leave an `if`. That is valid, but not a shape that drivers see much.
    if is_switch && choices.next().is_some() || !breaks.clone().all(is_at_top) {
        return false;
    }
    if is_switch {
        function.jump(arena, header, cfg.successors(header)[0]);
    }
    let instruction = std::mem::take(&mut function[header].merge);
    match first_choice {
        Some(block) => function[block].merge = instruction,
        None => _ = gone.insert(header),
    }
    true
}

/// Turns a loop that cannot repeat into a switch, which gives its breaks the same target.
fn loop_to_switch(
    arena: &mut Arena,
    cfg: &Cfg,
    function: &mut Function,
    header: Block,
    merge: Block,
) -> bool {
    let &[latch] = cfg.entries_and_latches(header).1 else { return false };
    let leaves = taken_target(arena, function[latch].terminator, |condition| condition) == Some(merge);
    if cfg.is_reachable(latch) && !leaves
        || has_continues(arena, cfg, function, header)
        || branches_from_switch(arena, cfg, function, header, merge).next().is_some()
    {
        return false;
    }
    function.jump(arena, latch, merge);
    let start = function.split(arena, header, function[header].body.len());
    function.open_breakable(arena, header, start, merge);
    true
}
