//! `loop-hints`: gives each natural loop that has a hint an `OpLoopMerge`, which in a kernel only carries it.
//!
//! The instruction must name a merge block that no other loop names, so an edge out of the loop is split for it.

use rustc_hash::FxHashSet;
use spirel_core::grammar::{LoopControl, Op};
use spirel_core::{Result, Version};
use spirel_ir::{Block, Id, Operands};

use crate::builder::Builder;
use crate::import::{Origins, Unroll};

struct Loop {
    header: Block,
    latch: Block,
    /// An edge that leaves it.
    exit: (Block, Block),
    unroll: Unroll,
}

pub fn run(b: &mut Builder, origins: &Origins<'_>) -> Result<()> {
    b.each_function(|b| {
        let hint = |block| Some((block, origins.loop_controls.get(b.function[block].terminator).flatten()?));
        let hinted: Vec<(Block, Unroll)> = b.function.block_ids().filter_map(hint).collect();
        if hinted.is_empty() {
            return Ok(());
        }
        b.cfg.analyze(&b.module.arena, &b.function);
        let loops: Vec<Loop> =
            hinted.into_iter().filter_map(|(latch, unroll)| find(b, latch, unroll)).collect();
        let mut exits = FxHashSet::default();
        for found in loops {
            if !b.function[found.header].merge.is_some() && exits.insert(found.exit) {
                declare(b, &found);
            }
        }
        b.normalize();
        Ok(())
    })
}

/// The loop that `latch` closes, if it has an exit and its header can hold a merge instruction.
fn find(b: &Builder, latch: Block, unroll: Unroll) -> Option<Loop> {
    let cfg = &b.cfg;
    let header = cfg.successors(latch).iter().copied().filter(|&to| cfg.dominates(to, latch)).max()?;
    let mut body = vec![header];
    let mut inside = FxHashSet::from_iter([header]);
    let mut pending: Vec<Block> = cfg.predecessors(header).to_vec();
    pending.retain(|&from| cfg.dominates(header, from));
    while let Some(block) = pending.pop() {
        if inside.insert(block) {
            body.push(block);
            pending.extend(cfg.predecessors(block));
        }
    }
    // The loop's own test is in its latch or its header. Any other exit is a `break`.
    let mut edges = [latch]
        .into_iter()
        .chain(body)
        .flat_map(|from| cfg.successors(from).iter().map(move |&to| (from, to)));
    let exit = edges.find(|(_, to)| !inside.contains(to))?;
    (b.op(b.function[header].terminator) != Op::Switch).then_some(Loop { header, latch, exit, unroll })
}

fn declare(b: &mut Builder, &Loop { header, latch, exit: (from, to), unroll }: &Loop) {
    let merge = b.split_edge(from, to);
    b.function.redirect(&mut b.module.arena, from, to, merge);
    let mut operands: Operands = [merge.into(), latch.into()][..].into();
    match unroll {
        Unroll::Never => operands.push(LoopControl::DontUnroll.0.into()),
        Unroll::By(count) if b.target.final_version() >= Version::V1_4 => {
            operands.extend([LoopControl::PartialCount.0.into(), count.into()]);
        }
        Unroll::Fully | Unroll::By(_) => operands.push(LoopControl::Unroll.0.into()),
    }
    let terminator = b.function[header].terminator;
    b.function[header].merge = b.create_at(terminator, Op::LoopMerge, Id::NONE, &operands);
}
