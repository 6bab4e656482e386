//! Sparse conditional constant propagation (SCCP) through loop phis: finds the phis of loop headers that never change.
//!
//! The simplifier cannot, because it visits a phi before the values on its back edges. This pass is optimistic: it
//! assumes that each phi keeps its initial value, and evaluates the back edges under that assumption, folding constants
//! and branches on the way. It drops the assumptions that fail until the rest are consistent. Evaluation is on demand,
//! so only the instructions that feed the phis are visited.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id, PooledMap};

use crate::context::Context;
use crate::edit::replace_phis;
use crate::fold::{fold, taken_target};
use crate::stats::Change;

/// How far back operands and edges are followed. Beyond that, a value is only known to be itself.
const MAX_DEPTH: u32 = 40;

/// Each round drops at least one assumption. If this many reach no fixed point, nothing is changed.
const MAX_ROUNDS: usize = 12;

struct Assumption {
    phi: Id,
    header: Block,
    value: Id,
}

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut assumptions = Vec::new();
    for header in function.block_ids().filter(|&block| cx.cfg.loop_end(block).is_some()) {
        for &phi in &function[header].phis {
            let is_entry =
                |&(_, from): &(Id, Block)| cx.cfg.is_reachable(from) && !cx.cfg.dominates(header, from);
            let mut values = cx.arena.incoming(phi).filter(is_entry).map(|(value, _)| value);
            if let Some(value) =
                values.next().filter(|&first| first != phi && values.all(|other| other == first))
            {
                assumptions.push(Assumption { phi, header, value });
            }
        }
    }
    if assumptions.is_empty() {
        return false;
    }
    let mut def_blocks = cx.maps.take();
    // A phi outside all loops is as simple as it will get, and so ends the search.
    let mut loops_end = Block::ENTRY;
    for block in function.block_ids() {
        loops_end = cx.cfg.loop_end(block).map_or(loops_end, |end| end.max(loops_end));
        if block < loops_end {
            function[block].phis.iter().for_each(|&phi| def_blocks.insert(phi, block));
        }
    }

    let converged = (0..MAX_ROUNDS).any(|_| {
        let before = assumptions.len();
        let mut assumed = cx.maps.take();
        assumptions.iter().for_each(|assumption| assumed.insert(assumption.phi, assumption.value));
        let mut evaluator =
            Evaluator { values: cx.maps.take(), cx, function, def_blocks: &def_blocks, assumed };
        let verdicts: Vec<bool> = assumptions.iter().map(|assumption| evaluator.holds(assumption)).collect();
        let mut verdicts = verdicts.into_iter();
        assumptions.retain(|_| verdicts.next() == Some(true));
        assumptions.len() == before || assumptions.is_empty()
    });
    if !converged || assumptions.is_empty() {
        return false;
    }
    for group in assumptions.chunk_by(|a, b| a.header == b.header) {
        let mut group = group.iter().peekable();
        let header = group.peek().map_or(Block::ENTRY, |first| first.header);
        replace_phis(cx.arena, function, header, |arena, phi| {
            group
                .next_if(|next| next.phi == phi)
                .map(|found| arena.resolve(found.value))
                .filter(|&value| value != phi)
        });
    }
    cx.stats.count(Change::Simplified, assumptions.len());
    true
}

/// The fast path for a loop's counter: whether `next` is `phi` plus a constant, and so differs from it.
fn is_step(arena: &Arena, phi: Id, next: Id) -> bool {
    arena.op(next) == Op::IAdd
        && arena.arg(next, 0) == phi
        && arena.constant_bits(arena.arg(next, 1)).is_some_and(|step| step != 0)
}

/// Evaluates values under a set of assumptions.
struct Evaluator<'a, 'b> {
    cx: &'a mut Context<'b>,
    function: &'a Function,
    /// The block of each phi that lies in a loop.
    def_blocks: &'a PooledMap<'b, Block>,
    /// The value that each phi of a loop header is assumed to keep.
    assumed: PooledMap<'b, Id>,
    /// The results so far.
    values: PooledMap<'b, Id>,
}

impl Evaluator<'_, '_> {
    fn holds(&mut self, &Assumption { phi, header, value }: &Assumption) -> bool {
        let wanted = self.value(value, 0);
        (0..self.cx.arena.operands(phi).len() / 2).all(|pair| {
            match (self.cx.arena.arg(phi, 2 * pair), self.cx.arena.operands(phi)[2 * pair + 1].block()) {
                (incoming, _) if incoming == value => true,
                (incoming, Some(from)) if is_step(self.cx.arena, phi, incoming) => {
                    !self.is_taken(from, header, 0)
                }
                _ => self.incoming(phi, pair, header, 0).is_none_or(|found| found == wanted),
            }
        })
    }

    /// The incoming value of a phi on one edge, unless the edge is never taken or the value is undefined.
    fn incoming(&mut self, phi: Id, pair: usize, block: Block, depth: u32) -> Option<Id> {
        let from = self.cx.arena.operands(phi)[2 * pair + 1].block()?;
        self.is_taken(from, block, depth).then_some(())?;
        Some(self.value(self.cx.arena.arg(phi, 2 * pair), depth))
            .filter(|&value| !self.cx.arena.is_undef(value))
    }

    /// A constant or an earlier value that `id` equals, or else `id`.
    fn value(&mut self, id: Id, depth: u32) -> Id {
        let (op, effect) = (self.cx.arena.op(id), self.cx.arena.effect(id));
        if op != Op::Phi && !effect.may_merge() || op == Op::Undef || depth > MAX_DEPTH {
            return id;
        } else if let Some(known) = self.values.get(id) {
            return known;
        }
        self.values.insert(id, id);
        let value = match self.assumed.get(id) {
            Some(assumed) => Some(self.value(assumed, depth + 1)),
            None if op == Op::Phi => self.join(id, depth + 1),
            None => self.compute(id, depth + 1),
        };
        self.values.insert(id, value.unwrap_or(id));
        value.unwrap_or(id)
    }

    fn join(&mut self, phi: Id, depth: u32) -> Option<Id> {
        let block = self.def_blocks.get(phi).filter(|&block| self.cx.cfg.loop_end(block).is_none())?;
        let mut values = (0..self.cx.arena.operands(phi).len() / 2)
            .filter_map(|pair| self.incoming(phi, pair, block, depth));
        values.next().filter(|&first| values.all(|other| other == first))
    }

    fn compute(&mut self, id: Id, depth: u32) -> Option<Id> {
        let mut inputs = smallvec::SmallVec::<[(Id, Id); 4]>::new();
        for position in self.cx.arena.operation(id).1..self.cx.arena.operands(id).len() {
            let arg = self.cx.arena.arg(id, position);
            let value = self.value(arg, depth);
            if let (Op::Select, 0, Some(bit)) =
                (self.cx.arena.op(id), position, self.cx.arena.constant_bits(value))
            {
                return Some(self.value(self.cx.arena.arg(id, if bit != 0 { 1 } else { 2 }), depth));
            }
            self.cx.arena.is_constant(value).then(|| inputs.push((arg, value)))?;
        }
        fold(self.cx.arena, self.cx.info, id, |arg| {
            inputs.iter().find(|input| input.0 == arg).map_or(arg, |input| input.1)
        })
    }

    /// An edge is not taken if the branch that it leaves folds the other way, or one above it does.
    fn is_taken(&mut self, mut from: Block, mut to: Block, depth: u32) -> bool {
        for depth in depth..MAX_DEPTH {
            let terminator = self.function[from].terminator;
            if self.cx.cfg.successors(from).len() > 1 {
                let condition = self.value(self.cx.arena.arg(terminator, 0), depth + 1);
                if taken_target(self.cx.arena, terminator, |_| condition).is_some_and(|target| target != to) {
                    return false;
                }
            }
            match *self.cx.cfg.predecessors(from) {
                [only] => (from, to) = (only, from),
                _ => break,
            }
        }
        self.cx.cfg.is_reachable(from)
    }
}
