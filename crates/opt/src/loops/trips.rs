//! Counts a loop's iterations by running the instructions that decide its exit.
//!
//! That handles any step and any comparison, at any width, with the arithmetic that the loop really has.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_core::scalar::Value;
use spirel_ir::{Arena, Block, Function, Id};

use crate::context::Context;
use crate::simplify::evaluate;

/// The most instructions that may take part in deciding the exit.
const MAX_SLICE: usize = 64;

/// How often the branch that ends `test` stays in the loop before it goes to `exit`, if at most `limit` times.
/// If it is more, the trips that were counted are taken from `vain_trips`.
pub(super) fn count(
    cx: &Context<'_>,
    function: &Function,
    [header, latch, test, exit]: [Block; 4],
    limit: usize,
    vain_trips: &mut usize,
) -> Option<usize> {
    let (arena, branch) = (&*cx.arena, function[test].exit);
    let condition = arena.arg(branch, 0);
    let leaves_on = u64::from(arena.targets(branch).next() == Some(exit));
    let slice = Slice::of(arena, &function[header].phis, latch, condition)?;

    let mut values: FxHashMap<Id, Value> = FxHashMap::default();
    for &(phi, first, _) in &slice.phis {
        values.insert(phi, arena.constant_value(first)?);
    }
    let value =
        |values: &FxHashMap<Id, Value>, id: Id| values.get(&id).copied().or_else(|| arena.constant_value(id));
    for trips in 0..=limit {
        // In the last iteration, what follows the test does not run, and may have no value.
        for &id in &slice.insts {
            let inputs =
                arena.args(id).skip(usize::from(arena.op(id) == Op::ExtInst)).map(|arg| value(&values, arg));
            match inputs
                .collect::<Option<SmallVec<[Value; 3]>>>()
                .and_then(|inputs| evaluate(arena, cx.facts, id, &inputs))
            {
                Some(result) => values.insert(id, result),
                None => values.remove(&id),
            };
        }
        if value(&values, condition)?.lanes[0] == leaves_on {
            return Some(trips);
        }
        let next: Option<Vec<(Id, Value)>> =
            slice.phis.iter().map(|&(phi, _, next)| Some((phi, value(&values, next)?))).collect();
        values.extend(next?);
    }
    *vain_trips = vain_trips.saturating_sub(limit);
    None
}

/// What a condition is computed from, over all iterations.
struct Slice {
    /// Each phi of the header, with its first value and its next.
    phis: Vec<(Id, Id, Id)>,
    /// Each after its operands.
    insts: Vec<Id>,
}

impl Slice {
    fn of(arena: &Arena, header_phis: &[Id], latch: Block, condition: Id) -> Option<Slice> {
        let mut slice = Slice { phis: Vec::new(), insts: Vec::new() };
        let (mut roots, mut stack) = (vec![condition], Vec::new());
        while let Some(id) = stack.pop().or_else(|| roots.pop()) {
            if slice.has(arena, id) {
                continue;
            } else if slice.phis.len() + slice.insts.len() + stack.len() > MAX_SLICE {
                return None;
            } else if header_phis.contains(&id) {
                let (next, entries): (Vec<_>, Vec<_>) =
                    arena.incoming(id).partition(|&(_, from)| from == latch);
                let (first, next) = (entries.first()?.0, next.first()?.0);
                entries.iter().all(|entry| entry.0 == first).then(|| slice.phis.push((id, first, next)))?;
                roots.push(next);
            } else {
                arena.effect(id).may_merge().then_some(())?;
                match arena.args(id).find(|&arg| !slice.has(arena, arg)) {
                    Some(missing) => stack.extend([id, missing]),
                    None => slice.insts.push(id),
                }
            }
        }
        Some(slice)
    }

    fn has(&self, arena: &Arena, id: Id) -> bool {
        arena.is_constant(id)
            || arena.op(id) == Op::ExtInstImport
            || self.insts.contains(&id)
            || self.phis.iter().any(|phi| phi.0 == id)
    }
}
