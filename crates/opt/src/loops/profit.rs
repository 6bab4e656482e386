//! Which loops `-O` unrolls of its own accord, and which it leaves rolled though they ask.

use smallvec::SmallVec;
use spirel_core::grammar::{LoopControl, Op};
use spirel_core::scalar::Value;
use spirel_ir::{Arena, Block, Function, Id};

use crate::analysis::size::code;
use crate::context::Context;
use crate::fold::evaluate;

/// How many instructions deep an exit condition is followed. A counter is compared and stepped in two or three.
const MAX_DEPTH: u32 = 4;

/// How many exits of a loop are examined. Each costs a search of the header's phis.
const MAX_EXITS: usize = 16;

/// The most instructions that may come before a test that runs twice. More than that is a body, and not a condition.
const MAX_BEFORE_TEST: usize = 8;

pub(super) fn is_requested(arena: &Arena, function: &Function, header: Block) -> bool {
    let control = LoopControl(arena.literal(function[header].merge, 2).unwrap_or(0));
    control.intersects(LoopControl::Unroll)
        && !control.intersects(LoopControl::DontUnroll | LoopControl::PartialCount)
}

/// Whether `header` opens a loop whose body runs once or never, as specialisation often makes one. Unrolling it copies
/// only its condition. This is asked of every loop, so it reads little but the exit conditions.
pub(super) fn runs_at_most_once(cx: &Context<'_>, function: &Function, header: Block) -> bool {
    let (arena, data) = (&*cx.arena, &function[header]);
    if arena.op(data.merge) != Op::LoopMerge
        || LoopControl(arena.literal(data.merge, 2).unwrap_or(0)).intersects(LoopControl::DontUnroll)
    {
        return false;
    }
    let &[latch] = cx.cfg.entries_and_latches(header).1 else { return false };
    let counter = Counter { cx, phis: &data.phis, latch };
    let comes_first = |test: Block| {
        let mut before = (header.0..=test.0).flat_map(|block| code(arena, &function[Block(block)].body));
        before.nth(MAX_BEFORE_TEST).is_none()
    };
    exits(cx, function, header).any(|Exit { test, condition, leaves_on }| {
        let stays =
            |trip| counter.value(condition, trip, MAX_DEPTH).map(|value| (value.lanes[0] != 0) != leaves_on);
        stays(0) == Some(false) || stays(1) == Some(false) && comes_first(test)
    })
}

/// Whether the loop of `blocks` holds another that its copies would keep. They would then repeat that loop's overhead and
/// gain nothing from running together, so the driver is left to decide.
pub(super) fn keeps_inner_loop(cx: &Context<'_>, function: &Function, blocks: &[Block]) -> bool {
    let arena = &*cx.arena;
    let mut inner = blocks[1..].iter().copied().filter(|&block| cx.cfg.loop_end(block).is_some());
    // An inner loop may count up to the outer counter, and so be unrolled in each copy.
    inner.any(|header| {
        let counters = [&function[blocks[0]].phis[..], &function[header].phis[..]];
        !is_requested(arena, function, header)
            || !exits(cx, function, header).any(|exit| is_counted(arena, counters, exit.condition, MAX_DEPTH))
    })
}

/// A conditional branch out of a loop.
struct Exit {
    test: Block,
    condition: Id,
    /// The value of the condition on which it leaves.
    leaves_on: bool,
}

fn exits<'a>(cx: &'a Context<'_>, function: &'a Function, header: Block) -> impl Iterator<Item = Exit> + 'a {
    let (arena, merge) = (&*cx.arena, function.merge_target(cx.arena, header));
    let tests = merge.into_iter().flat_map(|merge| cx.cfg.predecessors(merge));
    tests.take(MAX_EXITS).filter_map(move |&test| {
        let branch = Some(function[test].terminator).filter(|&id| arena.op(id) == Op::BranchConditional)?;
        Some(Exit { test, condition: arena.arg(branch, 0), leaves_on: arena.targets(branch).next() == merge })
    })
}

/// Whether `id` is computed from constants and from the phis of an outer and an inner loop, which start from such values.
fn is_counted(arena: &Arena, [outer, inner]: [&[Id]; 2], id: Id, depth: u32) -> bool {
    let follows = |arg| depth > 0 && is_counted(arena, [outer, inner], arg, depth - 1);
    match arena.op(id) {
        Op::Phi if outer.contains(&id) => arena.args(id).any(|arg| arena.is_constant(arg)),
        Op::Phi => {
            inner.contains(&id)
                && arena.args(id).any(|arg| depth > 0 && is_counted(arena, [outer, &[]], arg, depth - 1))
        }
        _ => arena.is_constant(id) || arena.effect(id).may_merge() && operands(arena, id).all(follows),
    }
}

fn operands(arena: &Arena, id: Id) -> impl Iterator<Item = Id> {
    arena.args(id).skip(usize::from(arena.op(id) == Op::ExtInst))
}

/// Evaluates what depends only on constants and on the phis of a loop's header.
struct Counter<'a, 'b> {
    cx: &'a Context<'b>,
    phis: &'a [Id],
    latch: Block,
}

impl Counter<'_, '_> {
    fn value(&self, id: Id, trip: u32, depth: u32) -> Option<Value> {
        let arena = &*self.cx.arena;
        if arena.op(id) == Op::Phi && self.phis.contains(&id) {
            let (value, _) = arena.incoming(id).find(|&(_, from)| (from == self.latch) == (trip > 0))?;
            return match trip {
                0 => arena.constant_value(value),
                _ => self.value(value, trip - 1, depth),
            };
        } else if arena.is_constant(id) {
            return arena.constant_value(id);
        }
        let depth = depth.checked_sub(1).filter(|_| arena.effect(id).may_merge())?;
        // The bound comes last, and is what most often is unknown.
        let mut inputs = SmallVec::<[Value; 2]>::new();
        for arg in operands(arena, id).collect::<SmallVec<[Id; 3]>>().into_iter().rev() {
            inputs.insert(0, self.value(arg, trip, depth)?);
        }
        evaluate(arena, self.cx.info, id, &inputs)
    }
}
