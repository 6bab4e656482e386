//! Code sinking: moves access chains, and loads from read-only memory, down to the branch that uses them. It never
//! sinks into a loop.

use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Cfg, Function, Id, PooledMap};

use crate::analysis::alias;
use crate::context::Context;

pub(crate) fn sink(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (arena, cfg, info) = (&*cx.arena, &*cx.cfg, cx.info);
    // The nearest block that dominates all uses of each value.
    let needed = &mut cx.maps.take();
    let need = |needed: &mut PooledMap<'_, Block>, value: Id, block: Block| {
        if cfg.is_reachable(block) {
            needed.insert(
                value,
                needed.get(value).map_or(block, |other| cfg.dominators().common(other, block)),
            );
        }
    };
    for phi in function.blocks.iter().flat_map(|block| &block.phis) {
        arena.incoming(*phi).for_each(|(value, from)| need(needed, value, from));
    }
    let may_sink = |id: Id| match arena.op(id) {
        Op::AccessChain => true,
        Op::Load => alias::reads_fixed_memory(arena, info, id),
        _ => false,
    };
    // Walking backwards visits each user before its operands.
    let mut changed = false;
    for block in function.block_ids().rev() {
        arena.args(function[block].terminator).for_each(|value| need(needed, value, block));
        let mut kept = Vec::new();
        for id in std::mem::take(&mut function[block].body).into_iter().rev() {
            let target =
                needed.get(id).filter(|_| may_sink(id)).map_or(block, |user| destination(cfg, block, user));
            if arena.effect(id) != Effect::Debug {
                arena.args(id).for_each(|value| need(needed, value, target));
            }
            if target == block {
                kept.push(id)
            } else {
                function[target].body.insert(0, id)
            }
            changed |= target != block;
        }
        kept.reverse();
        function[block].body = kept;
    }
    changed
}

/// The last block on the way from `def_block` down to `user` that lies in no further loop.
fn destination(cfg: &Cfg, def_block: Block, user: Block) -> Block {
    let above = std::iter::successors(Some(user), |&block| cfg.dominators().parent(block));
    let mut target = user;
    for block in above.take_while(|&block| block != def_block) {
        if cfg.loop_end(block).is_some_and(|end| target < end) {
            target = cfg.dominators().parent(block).unwrap_or(def_block);
        }
    }
    target
}
