//! If-conversion: replaces a branch whose arms only compute a few values by selects.
//!
//! This file finds such branches and rewrites them. `flattening` decides which of them to convert.

use smallvec::SmallVec;
use spirel_core::Version;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Construct, Function, Id};

use super::flattening::should_flatten;
use crate::analysis::size::code;
use crate::context::Context;
use crate::stats::Change;

/// The most blocks that an arm may have.
const MAX_BLOCKS: usize = 64;

/// The blocks on one side of a branch, and the block at which they end.
struct Arm {
    blocks: SmallVec<[Block; 2]>,
    end: Block,
}

pub(crate) fn if_convert(cx: &mut Context<'_>, function: &mut Function) -> bool {
    // The blocks that have one predecessor left. Inner branches come first, and so become parts of arms.
    let mut is_joined = vec![false; function.blocks.len()];
    let mut count = 0;
    for header in function.block_ids().rev() {
        if let Some(arms) = convertible(cx, function, header, &is_joined) {
            convert(cx, function, header, &arms);
            is_joined[arms[0].end.index()] = true;
            count += 1;
        }
    }
    if count > 0 {
        cx.stats.count(Change::IfConverted, count);
        cx.normalize(function);
    }
    count > 0
}

fn convertible(cx: &Context<'_>, function: &Function, header: Block, is_joined: &[bool]) -> Option<[Arm; 2]> {
    let (arena, data) = (&*cx.arena, &function[header]);
    let is_selection =
        function.construct(arena, header).map_or(!cx.cfg.is_structured(), |kind| kind == Construct::If);
    if arena.op(data.terminator) != Op::BranchConditional || !is_selection {
        return None;
    }
    let follow = |start: Block| {
        let mut arm = Arm { blocks: SmallVec::new(), end: start };
        while is_joined[arm.end.index()] || cx.cfg.predecessors(arm.end).len() == 1 {
            let data = &function[arm.end];
            let is_straight =
                arena.op(data.terminator) == Op::Branch && !data.merge.is_some() && data.phis.is_empty();
            (is_straight && arm.end > header && arm.blocks.len() < MAX_BLOCKS).then_some(())?;
            arm.blocks.push(arm.end);
            arm.end = arena.targets(data.terminator).next()?;
        }
        Some(arm)
    };
    // The graph does not say which edge is which: a pass may swap a branch's targets and keep its analysis.
    let mut targets = arena.targets(data.terminator);
    let (yes, no) = targets.next().zip(targets.next()).filter(|(yes, no)| yes != no)?;
    let arms = [follow(yes)?, follow(no)?];
    let end = arms[0].end;
    let is_diamond = end == arms[1].end && end > header && cx.cfg.predecessors(end).len() == 2;
    let is_own_merge = cx.cfg.merge_of(end) == data.merge.is_some().then_some(header)
        && function.merge_target(arena, header).is_none_or(|merge| merge == end);
    let blocks = [&arms[0].blocks[..], &arms[1].blocks[..]];
    (is_diamond && is_own_merge && should_flatten(cx, function, header, blocks, end)).then_some(arms)
}

fn convert(cx: &mut Context<'_>, function: &mut Function, header: Block, arms: &[Arm; 2]) {
    let (arena, end) = (&mut *cx.arena, arms[0].end);
    let mut body = std::mem::take(&mut function[header].body);
    for &block in arms.iter().flat_map(|arm| &arm.blocks) {
        body.extend(code(arena, &function[block].body));
    }
    let condition = arena.arg(function[header].terminator, 0);
    let last_of_yes = arms[0].blocks.last().copied().unwrap_or(header);
    let mut splats = SmallVec::<[(u32, Id); 2]>::new();
    for phi in std::mem::take(&mut function[end].phis) {
        let value = |yes: bool| {
            arena
                .incoming(phi)
                .find(|&(_, from)| (from == last_of_yes) == yes)
                .map_or(Id::NONE, |found| found.0)
        };
        let (yes, no) = (value(true), value(false));
        // Before SPIR-V 1.4, vectors are selected only by vectors.
        let chooser =
            match arena.lane_count(arena.ty(phi)).filter(|_| cx.info.declared.version < Version::V1_4) {
                None => condition,
                Some(lanes) => {
                    splats.iter().find(|splat| splat.0 == lanes).map(|splat| splat.1).unwrap_or_else(|| {
                        let ty = arena.vector_type(arena.ty(condition), lanes);
                        let splat =
                            arena.create(Op::CompositeConstruct, ty, &vec![condition.into(); lanes as usize]);
                        splats.push((lanes, splat));
                        body.push(splat);
                        splat
                    })
                }
            };
        arena.rewrite(phi, Op::Select, &[chooser.into(), yes.into(), no.into()]);
        body.push(phi);
    }
    (function[header].body, function[header].merge) = (body, Id::NONE);
    function.jump(arena, header, end);
}
