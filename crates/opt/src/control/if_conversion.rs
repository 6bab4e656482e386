//! If-conversion: replaces a branch whose arms only compute a few values by selects.
//!
//! This file finds such branches and rewrites them. `flattening` decides which of them to convert.

use smallvec::SmallVec;
use spirel_core::Version;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Construct, Function, Id};

use super::flattening::should_flatten;
use super::simplify_cfg;
use crate::analysis::size::code;
use crate::context::Context;
use crate::stats::Change;

/// The most blocks that an arm may have.
const MAX_BLOCKS: usize = 64;

/// The blocks on one side of a branch.
type Arm = SmallVec<[Block; 2]>;

pub(crate) fn if_convert(cx: &mut Context<'_>, function: &mut Function) -> bool {
    simplify_cfg::apply(cx, function, |cx, function, heirs| {
        // An inner branch ends first, and is one block by the time that the branch around it is judged.
        for end in function.block_ids() {
            if let Some((header, arms)) = convertible(cx, function, end, heirs) {
                convert(cx, function, header, &arms, end, heirs);
                cx.stats.count(Change::IfConverted, 1);
            }
        }
    })
}

/// The header and the arms of a branch that joins at `end`, if it should become selects.
#[inline]
fn convertible(
    cx: &Context<'_>,
    function: &Function,
    end: Block,
    heirs: &[Block],
) -> Option<(Block, [Arm; 2])> {
    let (arena, cfg) = (&*cx.arena, &*cx.cfg);
    let first_header = cfg.dominators().parent(Some(end).filter(|&end| cfg.predecessors(end).len() == 2)?)?;
    let header = heirs[first_header.index()];
    let is_own_end = match function.construct(arena, header) {
        Some(Construct::If) => cfg.merge_of(end) == Some(first_header),
        Some(_) => false,
        None => !cfg.is_structured() && cfg.merge_of(end).is_none(),
    };
    let terminator = Some(function[header].terminator)
        .filter(|&id| is_own_end && arena.op(id) == Op::BranchConditional)?;
    let follow = |mut block: Block| {
        let mut arm = Arm::new();
        while block != end {
            let data = &function[block];
            let is_straight =
                arena.op(data.terminator) == Op::Branch && !data.merge.is_some() && data.phis.is_empty();
            (is_straight && block > header && cfg.predecessors(block).len() == 1 && arm.len() < MAX_BLOCKS)
                .then_some(())?;
            arm.push(block);
            block = arena.targets(data.terminator).next()?;
        }
        Some(arm)
    };
    // The graph does not say which edge is which: a pass may swap a branch's targets and keep its analysis.
    let mut targets = arena.targets(terminator);
    let (yes, no) = targets.next().zip(targets.next()).filter(|(yes, no)| yes != no)?;
    let arms = [follow(yes)?, follow(no)?];
    should_flatten(cx, function, header, [&arms[0], &arms[1]], end).then_some((header, arms))
}

fn convert(
    cx: &mut Context<'_>,
    function: &mut Function,
    header: Block,
    arms: &[Arm; 2],
    end: Block,
    heirs: &mut [Block],
) {
    let arena = &mut *cx.arena;
    let mut body = std::mem::take(&mut function[header].body);
    for &block in arms.iter().flatten() {
        body.extend(code(arena, &function[block].body));
    }
    let condition = arena.arg(function[header].terminator, 0);
    let last_of_yes = arms[0].last().copied().unwrap_or(header);
    let mut splats = SmallVec::<[(u32, Id); 2]>::new();
    for phi in std::mem::take(&mut function[end].phis) {
        let value = |yes: bool| {
            arena
                .incoming(phi)
                .find(|&(_, from)| (heirs[from.index()] == last_of_yes) == yes)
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
    simplify_cfg::absorb(function, header, end, heirs);
}
