//! The loops that must be unrolled, as they hold illegal code.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id, Operands};

use super::violations::violation;
use crate::context::Context;
use crate::info::Legalization;

/// The headers of the loops that hold a violation, once legalisation has no other means left.
pub(crate) fn required_loops(cx: &Context<'_>, function: &Function) -> Vec<Block> {
    if cx.info.legalization != Legalization::OverHints {
        return Vec::new();
    }
    let is_illegal =
        |&block: &Block| function[block].insts().any(|id| violation(cx.arena, cx.info, id).is_some());
    let illegal: Vec<Block> = function.block_ids().filter(is_illegal).collect();
    let holds_one = |&header: &Block| {
        let next = illegal.get(illegal.partition_point(|&block| block < header));
        cx.arena.op(function[header].merge) == Op::LoopMerge
            && next.is_some_and(|&next| Some(next) < function.merge_target(cx.arena, header))
    };
    function.block_ids().filter(holds_one).collect()
}

/// Gives each lane of an integer vector that goes round such a loop a phi of its own. Nested loops may count in the
/// lanes of one vector, and each loop's trip count must be known without the other's.
pub(super) fn split_counters(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    for header in required_loops(cx, function) {
        let arena = &mut *cx.arena;
        let is_counter = |phi: &mut Id| {
            arena.lane_count(arena.ty(*phi)).is_some()
                && arena.op(arena.lane_type(arena.ty(*phi))) == Op::TypeInt
        };
        for phi in function[header].phis.extract_if(.., is_counter).collect::<Vec<_>>() {
            let (ty, mut lanes) = (arena.lane_type(arena.ty(phi)), Operands::new());
            for lane in 0..arena.lane_count(arena.ty(phi)).unwrap_or(0) {
                let mut incoming = Operands::new();
                for (value, from) in arena.incoming(phi).collect::<Vec<_>>() {
                    let mut part = arena.undef(ty);
                    if cx.cfg.is_reachable(from) {
                        part = arena.create(Op::CompositeExtract, ty, &[value.into(), lane.into()]);
                        function[from].body.push(part);
                    }
                    incoming.extend([part.into(), from.into()]);
                }
                let scalar = arena.create_at(phi, Op::Phi, ty, &incoming);
                function[header].phis.push(scalar);
                lanes.push(scalar.into());
            }
            arena.rewrite(phi, Op::CompositeConstruct, &lanes);
            function[header].body.insert(0, phi);
            changed = true;
        }
    }
    changed
}
