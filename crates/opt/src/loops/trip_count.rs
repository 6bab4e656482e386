//! Computes a loop's trip count by evaluating the backward slice of its exit condition, iteration by iteration.
//!
//! Unlike a closed form, this handles any step and any comparison at any width, with the loop's exact arithmetic.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_core::scalar::Value;
use spirel_ir::{Arena, Block, Function, Id};

use crate::context::Context;
use crate::fold::{evaluate, evaluate_anyway};
use crate::info::ModuleInfo;

/// The most instructions that may take part in deciding the exit.
const MAX_SLICE: usize = 64;

/// How many iterations pass the test before `condition` branches to `exit`, if that is at most `limit`. Otherwise
/// `limit` is subtracted from the budget `wasted_trips`.
pub(super) fn count(
    cx: &Context<'_>,
    function: &Function,
    [header, latch, test, exit]: [Block; 4],
    condition: Id,
    is_required: bool,
    limit: usize,
    wasted_trips: &mut usize,
) -> Option<usize> {
    let leaves_on = cx.arena.targets(function[test].terminator).next() == Some(exit);
    let mut trace = Trace { is_required, ..Trace::of(cx, function, header, latch, condition)? };
    for trips in 0..=limit {
        if trace.next()? == leaves_on {
            return Some(trips);
        }
    }
    *wasted_trips = wasted_trips.saturating_sub(limit);
    None
}

/// The condition of `branch`, and then those of its terms that can send it to `exit` alone, as in `i < 4 && more`.
pub(super) fn exit_conditions(arena: &Arena, branch: Id, exit: Block) -> Vec<Id> {
    let joint = if arena.targets(branch).next() == Some(exit) { Op::LogicalOr } else { Op::LogicalAnd };
    let (mut conditions, mut next) = (vec![arena.arg(branch, 0)], 0);
    while let Some(&condition) = conditions.get(next).filter(|_| next < MAX_SLICE) {
        conditions.extend(arena.args(condition).filter(|_| arena.op(condition) == joint));
        next += 1;
    }
    conditions
}

/// The value of a condition in each iteration of a loop, for as long as constants decide it.
pub(super) struct Trace<'a> {
    arena: &'a Arena,
    info: &'a ModuleInfo,
    condition: Id,
    slice: Slice,
    values: FxHashMap<Id, Value>,
    has_begun: bool,
    /// Whether the loop must be unrolled, so that no device will compute the condition.
    is_required: bool,
}

impl<'a> Trace<'a> {
    pub fn of(
        cx: &'a Context<'_>,
        function: &Function,
        header: Block,
        latch: Block,
        condition: Id,
    ) -> Option<Trace<'a>> {
        let (arena, info) = (&*cx.arena, cx.info);
        let slice = Slice::of(arena, &function[header].phis, latch, condition)?;
        let values = slice
            .phis
            .iter()
            .map(|&(phi, first, _)| Some((phi, arena.constant_value(first)?)))
            .collect::<Option<_>>()?;
        Some(Trace { arena, info, condition, slice, values, has_begun: false, is_required: false })
    }

    fn value(&self, id: Id) -> Option<Value> {
        self.values.get(&id).copied().or_else(|| self.arena.constant_value(id))
    }
}

impl Iterator for Trace<'_> {
    type Item = bool;

    fn next(&mut self) -> Option<bool> {
        if std::mem::replace(&mut self.has_begun, true) {
            let next = self.slice.phis.iter().map(|&(phi, _, next)| Some((phi, self.value(next)?)));
            let next: SmallVec<[(Id, Value); 2]> = next.collect::<Option<_>>()?;
            self.values.extend(next);
        }
        // In the last iteration, what follows the test does not run, and may have no value.
        for &id in &self.slice.insts {
            let args = self.arena.args(id).skip(usize::from(self.arena.op(id) == Op::ExtInst));
            let inputs: Option<SmallVec<[Value; 3]>> = args.map(|arg| self.value(arg)).collect();
            let evaluate = |inputs: SmallVec<_>| match self.is_required {
                true => evaluate_anyway(self.arena, id, &inputs),
                false => evaluate(self.arena, self.info, id, &inputs),
            };
            match inputs.and_then(evaluate) {
                Some(result) => self.values.insert(id, result),
                None => self.values.remove(&id),
            };
        }
        Some(self.value(self.condition)?.lanes[0] != 0)
    }
}

/// The backward slice of a condition, across iterations.
struct Slice {
    /// Each phi of the header, with its first value and its next.
    phis: SmallVec<[(Id, Id, Id); 2]>,
    /// The other instructions, each after its operands.
    insts: SmallVec<[Id; 4]>,
}

impl Slice {
    fn of(arena: &Arena, header_phis: &[Id], latch: Block, condition: Id) -> Option<Slice> {
        let mut slice = Slice { phis: SmallVec::new(), insts: SmallVec::new() };
        let (mut roots, mut stack) =
            (SmallVec::<[Id; 4]>::from_slice(&[condition]), SmallVec::<[Id; 8]>::new());
        while let Some(id) = stack.pop().or_else(|| roots.pop()) {
            if slice.has(arena, id) {
                continue;
            } else if slice.phis.len() + slice.insts.len() + stack.len() > MAX_SLICE {
                return None;
            } else if header_phis.contains(&id) {
                let next = arena.incoming(id).find(|&(_, from)| from == latch)?.0;
                let mut entries = arena.incoming(id).filter(|&(_, from)| from != latch).map(|entry| entry.0);
                let first = entries.next()?;
                entries.all(|other| other == first).then(|| slice.phis.push((id, first, next)))?;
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
