//! Puts loops in loop-closed SSA form (LCSSA): a value is used outside its loop only by the phis of an exit.
//!
//! A structured loop has one exit block, so one phi there serves all uses of a value. A kernel's loop may have several,
//! and a handle can have no phi. Those values are demoted instead, and SROA finds the phis that they need.

use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id, Operand, Operands};

use super::expand::Loop;
use crate::analysis::Events;
use crate::context::Context;
use crate::demote;

/// The loops must be disjoint, and no use of their values outside them may be [stuck](demote::stuck_uses).
pub(super) fn close(cx: &mut Context<'_>, function: &mut Function, loops: &[&Loop]) {
    if loops.is_empty() {
        return;
    }
    let (mut owners, mut defined_in) = (vec![None; function.blocks.len()], cx.maps.take::<u32>());
    for (found, number) in loops.iter().zip(0..) {
        for &block in &found.blocks {
            owners[block.index()] = Some(number);
            function[block].insts().for_each(|id| defined_in.insert(id, number));
        }
    }
    let has_own_merge = |(found, number): (&&Loop, u32)| {
        found.exits.iter().all(|exit| exit.1 == found.merge)
            && cx.cfg.predecessors(found.merge).iter().all(|from| owners[from.index()] == Some(number))
    };
    let has_own_merge: Vec<bool> = loops.iter().zip(0..).map(has_own_merge).collect();

    let (arena, mut exit_phis) = (&mut *cx.arena, cx.maps.take::<Id>());
    let (mut made, mut is_open) = (Vec::<(Block, Id)>::new(), false);
    for block in function.block_ids() {
        for user in function[block].insts() {
            for position in
                0..if arena.effect(user) == Effect::Debug { 0 } else { arena.operands(user).len() }
            {
                let value = arena.arg(user, position);
                let Some(number) = defined_in.get(value) else { continue };
                let edge = arena.operands(user).get(position + 1).filter(|_| arena.op(user) == Op::Phi);
                if owners[edge.and_then(|from| from.block()).unwrap_or(block).index()] == Some(number) {
                    continue;
                } else if !has_own_merge[number as usize] || !cx.info.may_store(arena, value) {
                    is_open = true;
                    continue;
                }
                let phi = exit_phis.get(value).unwrap_or_else(|| {
                    let merge = loops[number as usize].merge;
                    let pairs = cx
                        .cfg
                        .predecessors(merge)
                        .iter()
                        .flat_map(|&from| [value.into(), Operand::from(from)]);
                    let phi = arena.create(Op::Phi, arena.ty(value), &pairs.collect::<Operands>());
                    arena.inherit(value, phi, demote::CARRIED);
                    made.push((merge, phi));
                    phi
                });
                exit_phis.insert(value, phi);
                arena.operands_mut(user)[position] = phi.into();
            }
        }
    }
    made.into_iter().for_each(|(merge, phi)| function[merge].phis.push(phi));
    if is_open {
        let leaves = |def_block: Block, user: Block| {
            owners[def_block.index()].is_some() && owners[def_block.index()] != owners[user.index()]
        };
        demote::demote(cx, function, |_, def_block, user| leaves(def_block, user));
        cx.analyses.events |= Events::PROMOTABLE;
    }
}
