//! Loop analysis: the blocks of a loop, its canonical form, its memory accesses and its register pressure.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Function, Id};

use crate::analysis::alias::{self, Location, Space};
use crate::analysis::size::code;
use crate::context::Context;

/// A structured loop, which is the blocks from its header up to its merge block.
#[derive(Clone, Copy)]
pub(super) struct LoopRange {
    pub header: Block,
    pub merge: Block,
}

impl LoopRange {
    pub fn of(cx: &Context<'_>, function: &Function, header: Block) -> Option<LoopRange> {
        let is_loop = cx.cfg.is_structured() && cx.arena.op(function[header].merge) == Op::LoopMerge;
        let merge =
            function.merge_target(cx.arena, header).filter(|&merge| is_loop && cx.cfg.is_reachable(merge))?;
        Some(LoopRange { header, merge })
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> + Clone {
        (self.header.0..self.merge.0).map(Block)
    }

    pub fn contains(self, block: Block) -> bool {
        (self.header..self.merge).contains(&block)
    }

    /// The loop's instructions, without debug instructions.
    pub fn insts<'a>(
        self,
        arena: &'a Arena,
        function: &'a Function,
    ) -> impl Iterator<Item = Id> + Clone + 'a {
        self.blocks()
            .flat_map(|block| function[block].insts())
            .filter(|&id| arena.effect(id) != Effect::Debug)
    }

    /// The live-out values: those that the loop defines, and that are used after it.
    pub fn results(self, arena: &Arena, function: &Function) -> Vec<Id> {
        let inside: FxHashSet<Id> = self.insts(arena, function).collect();
        let outside = function
            .block_ids()
            .filter(|&block| !self.contains(block))
            .flat_map(|block| function[block].insts());
        let users = outside.filter(|&id| arena.effect(id) != Effect::Debug);
        users.flat_map(|id| arena.args(id)).filter(|arg| inside.contains(arg)).collect()
    }

    /// The loop's loads and stores, if it has no other side effect and none of them is volatile.
    pub fn accesses(self, cx: &Context<'_>, function: &Function) -> Option<Vec<Id>> {
        let mut accesses = Vec::new();
        for id in self.insts(cx.arena, function) {
            match (cx.arena.op(id), cx.arena.effect(id)) {
                (Op::Load | Op::Store, _) if alias::is_plain_access(cx.arena, cx.info, id) => {
                    accesses.push(id)
                }
                (_, Effect::Pure | Effect::NotSpeculatable | Effect::Control) => {}
                _ => return None,
            }
        }
        Some(accesses)
    }

    /// The most values that are live at once, with the blocks taken in order.
    pub fn register_pressure(self, arena: &Arena, function: &Function) -> usize {
        let insts: Vec<Id> = self.insts(arena, function).collect();
        let mut spans: FxHashMap<Id, (usize, usize)> = FxHashMap::default();
        for (at, &id) in insts.iter().enumerate() {
            for arg in arena.args(id).filter(|&arg| arena.effect(arg) != Effect::Declaration) {
                // What comes from outside, or from the last iteration, lives to the end.
                let span = spans.entry(arg).or_insert((0, insts.len()));
                span.1 = span.1.max(at);
            }
            spans.entry(id).and_modify(|span| span.0 = at).or_insert((at, at));
        }
        let mut steps = vec![0isize; insts.len() + 1];
        for &(start, end) in spans.values() {
            steps[start] += 1;
            steps[end] -= 1;
        }
        let live = steps.into_iter().scan(0, |live, step| {
            *live += step;
            Some(*live)
        });
        live.max().unwrap_or(0).unsigned_abs()
    }
}

/// A loop that is entered from one block, and left only by a test that comes before all its effects.
#[derive(Clone, Copy)]
pub(super) struct CanonicalLoop {
    pub range: LoopRange,
    pub entry: Block,
    pub test: Block,
    pub latch: Block,
    /// The outcome of the test on which the loop continues, at `body`.
    pub stays_on: bool,
    pub body: Block,
}

impl CanonicalLoop {
    pub fn of(cx: &Context<'_>, function: &Function, range: LoopRange) -> Option<CanonicalLoop> {
        let (arena, cfg) = (&*cx.arena, &*cx.cfg);
        let ((&[entry], &[latch]), &[test]) =
            (cfg.entries_and_latches(range.header), cfg.entries_and_latches(range.merge).0)
        else {
            return None;
        };
        let mut before = (range.header.0..=test.0).map(Block);
        let is_first = before.all(|block| {
            let is_straight = block == test || cfg.successors(block) == [Block(block.0 + 1)];
            let is_harmless = |id| {
                arena.effect(id).may_merge()
                    || arena.op(id) == Op::Load && alias::is_plain_access(arena, cx.info, id)
            };
            is_straight
                && (block == range.header || !function[block].merge.is_some())
                && code(arena, &function[block].body).all(is_harmless)
        });
        let never_returns =
            range.blocks().all(|block| !cfg.is_reachable(block) || !cfg.successors(block).is_empty());
        let terminator = function[test].terminator;
        let is_canonical = is_first
            && never_returns
            && test != latch
            && cfg.is_reachable(latch)
            && arena.op(terminator) == Op::BranchConditional;
        let body = arena.targets(terminator).find(|&target| is_canonical && target != range.merge)?;
        Some(CanonicalLoop {
            range,
            entry,
            test,
            latch,
            stays_on: arena.targets(terminator).next() == Some(body),
            body,
        })
    }

    /// The initial value of a header's phi, and its value on the back edge.
    pub fn first_and_next(self, arena: &Arena, phi: Id) -> Option<(Id, Id)> {
        let from =
            |wanted: Block| arena.incoming(phi).find(|&(_, from)| from == wanted).map(|(value, _)| value);
        from(self.entry).zip(from(self.latch))
    }
}

/// Whether the order of two loads or stores may matter, in whichever iterations they run.
pub(super) fn may_conflict(cx: &Context<'_>, a: Id, b: Id) -> bool {
    let (arena, info) = (&*cx.arena, cx.info);
    let [here, there] =
        [a, b].map(|access| Location::of(arena, info, alias::root(arena, arena.arg(access, 0))));
    let is_fixed = [here, there].iter().any(|location| location.space == Space::ReadOnly);
    (arena.op(a) == Op::Store || arena.op(b) == Op::Store) && !is_fixed && here.may_alias(&there, arena, info)
}
