//! Replaces a loop by a chain of copies of its blocks, in SSA form.
//!
//! In each copy, a phi of the header is the value that the copy before left for it. A break needs a construct to leave,
//! so copies that have one sit in a loop that never repeats. A continue needs one too, so each copy that has one sits in a
//! switch. Constructs that turn out to be unnecessary are dissolved later.

use spirel_core::grammar::{Decoration, LoopControl, Op};
use spirel_ir::{Arena, Block, BlockData, Function, Id, Operand, PooledMap};

use crate::clone::{copy_block, link_block};
use crate::context::Context;

/// A loop that is to be unrolled.
pub(super) struct Loop {
    /// The loop's blocks in order, the header first.
    pub blocks: Vec<Block>,
    pub latch: Block,
    pub merge: Block,
    /// The edges that leave the loop.
    pub exits: Vec<(Block, Block)>,
    /// The block of the exit test, and how many iterations pass it.
    pub test: Block,
    pub trips: usize,
    /// Whether the test lies in a construct inside the loop.
    pub is_test_nested: bool,
    /// Whether the test has other terms than the one that was counted.
    pub may_end_sooner: bool,
    /// The continue target, if anything but the end of the body leads there.
    pub continued_at: Option<Block>,
    /// The blocks that lead there from inside a switch.
    pub continues_in_switches: Vec<Block>,
}

impl Loop {
    /// Whether only the last copy is ever left, so that its values are those that later code sees.
    pub fn has_one_exit(&self, factor: usize) -> bool {
        self.exits.len() == 1 && !self.may_end_sooner && self.trips <= factor
    }
}

/// A phi outside the loop, with the value that it takes from a block inside.
struct ExitPhi {
    phi: Id,
    from: Block,
    value: Id,
    /// The operands for that edge of each copy.
    added: Vec<Operand>,
}

/// Unrolls one loop. It remains a loop if it has more trips than `factor`. Unless it [has one exit](Loop::has_one_exit),
/// only phis at its exits may use its values.
pub(super) fn expand(cx: &mut Context<'_>, function: &mut Function, found: &Loop, factor: usize) {
    let repeats = found.trips > factor;
    let (arena, copies, header) = (&mut *cx.arena, &mut cx.maps.take(), found.blocks[0]);
    let mut exit_phis = exit_phis(arena, function, found);
    // The old header stays, with phis of its own, as the way into the first copy.
    let phis = std::mem::take(&mut function[header].phis);
    let entry_phis: Vec<Id> = phis.iter().map(|&phi| arena.duplicate(phi)).collect();
    let mut carried = entry_phis.clone();
    let (mut first, mut previous_latch, mut copied) = (header, None, &found.blocks[..]);
    for trip in 0..if repeats { factor } else { found.trips + 1 } {
        // The last trip gets no further than the test.
        let is_cut_short = trip == found.trips && found.test == header;
        copied = if is_cut_short { &copied[..1] } else { copied };
        let base = function.blocks.len() as u32;
        let copy_of = |block: Block| {
            found.blocks.binary_search(&block).map_or(block, |position| Block(base + position as u32))
        };
        copies.clear();
        let marked = bind_phis(arena, copies, &phis, &carried);
        for &block in copied {
            let copy = copy_block(arena, copies, &function[block]);
            function.push_block(copy);
        }
        function.blocks[base as usize..].iter().for_each(|block| link_block(arena, copies, block, copy_of));

        let (start, test) = (copy_of(header), copy_of(found.test));
        function[start].merge = Id::NONE;
        function[start].body.splice(0..0, marked);
        let stay = arena.targets(function[test].terminator).find(|&target| target != found.merge);
        let keeps_test =
            if repeats { trip == found.trips % factor } else { found.may_end_sooner && trip < found.trips };
        if !keeps_test {
            function.jump(arena, test, stay.filter(|_| trip < found.trips).unwrap_or(found.merge));
        }
        let mut end_of_header = start;
        if let Some(target) = found.continued_at.filter(|_| !is_cut_short) {
            end_of_header = function.split(arena, start, 0);
            function.open_breakable(arena, start, end_of_header, copy_of(target));
        }
        let mapped = |value: Id| copies.get(value).unwrap_or(value);
        for exit in exit_phis.iter_mut().filter(|exit| !is_cut_short || exit.from == header) {
            let from = if exit.from == header { end_of_header } else { copy_of(exit.from) };
            if exit.from != found.test || keeps_test || trip == found.trips {
                exit.added.extend([mapped(exit.value).into(), Operand::from(from)]);
            }
        }
        for (value, &phi) in carried.iter_mut().zip(&phis) {
            *value =
                arena.incoming(phi).find(|pair| pair.1 == found.latch).map_or(*value, |pair| mapped(pair.0));
        }
        match previous_latch.replace((copy_of(found.latch), start)) {
            Some((latch, old)) => function.redirect(arena, latch, old, start),
            None => first = start,
        }
    }

    for group in exit_phis.chunk_by(|a, b| a.phi == b.phi) {
        append(arena, group[0].phi, group.iter().flat_map(|exit| &exit.added).copied());
    }
    if found.has_one_exit(factor) {
        let values =
            copied.iter().flat_map(|&block| function[block].phis.iter().chain(&function[block].body));
        for &value in values.chain(&phis) {
            if let Some(last) = copies.get(value).filter(|_| arena.ty(value).is_some()) {
                arena.replace_all_uses(value, last);
            }
        }
    }
    let terminator = arena.create(Op::Branch, Id::NONE, &[first.into()]);
    function[header] =
        BlockData { label: function[header].label, phis: entry_phis, terminator, ..BlockData::default() };
    let has_breaks = !found.has_one_exit(factor) || found.is_test_nested || found.continued_at.is_some();
    if cx.cfg.is_structured() && has_breaks || repeats {
        let again = function.add_block(arena, Op::Branch, &[header.into()]);
        let control = if repeats { LoopControl::DontUnroll } else { LoopControl::None };
        function[header].merge =
            arena.create(Op::LoopMerge, Id::NONE, &[found.merge.into(), again.into(), control.0.into()]);
        if let Some((latch, start)) = previous_latch.filter(|_| repeats) {
            function.redirect(arena, latch, start, again);
            for (&phi, value) in function[header].phis.iter().zip(carried) {
                append(arena, phi, [value.into(), again.into()].into_iter());
            }
        }
    }
}

/// Makes each phi of the header stand for its value in this trip. Returns the copies that keep a `NonUniform` decoration.
fn bind_phis(arena: &mut Arena, copies: &mut PooledMap<'_, Id>, phis: &[Id], values: &[Id]) -> Vec<Id> {
    let mut marked = Vec::new();
    for (&phi, &value) in phis.iter().zip(values) {
        copies.insert(phi, value);
        if arena.has_decoration(phi, Decoration::NonUniform) {
            let copy = arena.duplicate(phi);
            arena.rewrite(copy, Op::CopyObject, &[value.into()]);
            copies.insert(phi, copy);
            marked.push(copy);
        }
    }
    marked
}

/// The phis that the loop's exits lead to, sorted.
fn exit_phis(arena: &Arena, function: &Function, found: &Loop) -> Vec<ExitPhi> {
    let mut targets: Vec<Block> = found.exits.iter().map(|exit| exit.1).collect();
    targets.sort_unstable();
    targets.dedup();
    let mut all = Vec::new();
    for target in targets {
        for &phi in &function[target].phis {
            let inside = arena.incoming(phi).filter(|(_, from)| found.blocks.binary_search(from).is_ok());
            all.extend(inside.map(|(value, from)| ExitPhi { phi, from, value, added: Vec::new() }));
        }
    }
    all
}

/// Adds operands to a phi. Normalising drops those of the edges that are gone.
fn append(arena: &mut Arena, phi: Id, added: impl Iterator<Item = Operand>) {
    let operands: Vec<Operand> = arena.operands(phi).iter().copied().chain(added).collect();
    arena.rewrite(phi, Op::Phi, &operands);
}
