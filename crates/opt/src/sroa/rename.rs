//! SSA renaming: walks the dominator tree with the current value of each slot, and rewrites the loads and stores.

use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Block, Function, Id, Operand, Operands};

use super::parts::{Fate, PartIndex, Parts, PointerParts};
use super::phis::Phis;
use crate::analysis::alias::{is_chain, takes_only_numbers};
use crate::context::Context;
use crate::debug;
use crate::edit::replace;

pub(super) fn run(
    cx: &mut Context<'_>,
    function: &mut Function,
    parts: &Parts,
    pointers: &PointerParts<'_>,
    phis: &Phis,
) {
    let mut renamer = Renamer {
        arena: cx.arena,
        pointers,
        parts,
        values: vec![Id::NONE; parts.slots.len()],
        undo: Vec::with_capacity(parts.accesses.len()),
        body: Vec::with_capacity(64),
        origin: Id::NONE,
        rebased: Vec::new(),
    };
    let mut order = Vec::new();
    cx.cfg.dominators().preorder(&mut order);
    let stubs = function.block_ids().filter(|&block| !cx.cfg.is_reachable(block));
    // The dominators of the current block, each with the length of the undo log before it.
    let mut open: Vec<(Block, usize)> = Vec::new();
    for block in order.into_iter().chain(stubs) {
        while let Some((_, len)) = open.pop_if(|top| !cx.cfg.dominates(top.0, block)) {
            for (slot, value) in renamer.undo.drain(len..).rev() {
                renamer.values[slot as usize] = value;
            }
        }
        open.push((block, renamer.undo.len()));

        renamer.block(function, block, phis);
        for &successor in
            cx.cfg.successors(block).iter().filter(|&&successor| phis.of(successor).next().is_some())
        {
            let position = cx.cfg.predecessors(successor).partition_point(|&from| from < block);
            for (slot, phi) in phis.of(successor) {
                renamer.arena.operands_mut(phi)[2 * position] = renamer.value(slot).into();
            }
        }
    }
    // Until now, later accesses had to be able to find their parts through these.
    for (chain, variable) in renamer.rebased {
        cx.arena.replace_all_uses(chain, variable);
    }
}

struct Renamer<'a> {
    arena: &'a mut Arena,
    pointers: &'a PointerParts<'a>,
    parts: &'a Parts,
    /// The value of each slot, or [`Id::NONE`] before its first store.
    values: Vec<Id>,
    undo: Vec<(u32, Id)>,
    /// The new body of the current block.
    body: Vec<Id>,
    /// The instruction that is being rewritten.
    origin: Id,
    /// Access chains that lead exactly to a part that has become a variable.
    rebased: Vec<(Id, Id)>,
}

impl Renamer<'_> {
    fn block(&mut self, function: &mut Function, block: Block, phis: &Phis) {
        let (parts, first_new) = (self.parts, self.arena.node_count());
        self.origin = Id::NONE;
        for (slot, phi) in phis.of(block) {
            function[block].phis.push(phi);
            self.set(slot, phi);
            self.describe(parts.slots[slot as usize], phi);
        }
        let initialized = if block == Block::ENTRY { &parts.initialized[..] } else { &[] };
        for &(root, value) in initialized.iter().filter(|&&(root, _)| !parts.is_untouched(root)) {
            self.write_whole(root, value);
            self.describe(root, value);
        }
        for &id in &function[block].body {
            self.origin = id;
            if takes_only_numbers(self.arena.op(id)) || self.rewrite(id) {
                self.body.push(id);
            }
        }
        if function[block].body.len() != self.body.len() || self.arena.node_count() != first_new {
            function[block].body.clone_from(&self.body);
        }
        self.body.clear();
    }

    /// The part that `pointer` leads to, unless that stays in memory.
    #[inline]
    fn promoted(&self, pointer: Id) -> Option<PartIndex> {
        self.pointers
            .get(pointer)
            .filter(|&part| !matches!(self.parts[self.parts[part].owner].fate, Fate::Memory(_)))
    }

    /// Rewrites one instruction, and returns whether it stays.
    #[inline]
    fn rewrite(&mut self, id: Id) -> bool {
        let (op, first) = (self.arena.op(id), self.arena.arg(id, 0));
        match (op, self.promoted(first)) {
            (Op::Load, Some(part)) => {
                let value = self.read(part, first);
                !replace(self.arena, id, value)
            }
            (Op::Store, Some(part)) => {
                self.write(part, first, self.arena.arg(id, 1));
                false
            }
            (Op::CopyMemory, target) => self.copy(id, target),
            (Op::LifetimeStart | Op::LifetimeStop, Some(_)) => false,
            (_, Some(base)) if is_chain(op) => self.rebase(id, base),
            _ => {
                self.arena.effect(id) != Effect::Debug
                    || self.arena.args(id).all(|arg| self.promoted(arg).is_none())
            }
        }
    }

    fn copy(&mut self, id: Id, target: Option<PartIndex>) -> bool {
        let (to, from) = (self.arena.arg(id, 0), self.arena.arg(id, 1));
        let hints = Operands::from_slice(&self.arena.operands(id)[2..]);
        let with_hints =
            |ids: &[Id]| ids.iter().map(|&id| id.into()).chain(hints.iter().copied()).collect::<Operands>();
        let value = match (self.promoted(from), target) {
            (None, None) => return true,
            (Some(source), _) => self.read(source, from),
            (None, Some(_)) => self.emit(Op::Load, self.arena.pointee(from), &with_hints(&[from])),
        };
        match target {
            Some(target) => self.write(target, to, value),
            None => _ = self.emit(Op::Store, Id::NONE, &with_hints(&[to, value])),
        }
        false
    }

    /// Rebases an access chain from a split part onto the new variable that it leads into. Returns whether the chain
    /// stays.
    fn rebase(&mut self, chain: Id, base: PartIndex) -> bool {
        let Some(owner) = self.pointers.get(chain).map(|part| &self.parts[self.parts[part].owner]) else {
            return false;
        };
        let Fate::Memory(variable) = owner.fate else { return false };
        let skipped = 1 + usize::from(owner.depth - self.parts[base].depth);
        let operands: Operands = [variable.into()]
            .into_iter()
            .chain(self.arena.operands(chain)[skipped..].iter().copied())
            .collect();
        if operands.len() == 1 {
            self.rebased.push((chain, variable));
        } else {
            self.arena.rewrite(chain, self.arena.op(chain), &operands);
        }
        operands.len() > 1
    }

    fn emit(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.arena.create_at(self.origin, op, ty, operands);
        self.body.push(id);
        id
    }

    #[inline]
    fn value(&mut self, slot: u32) -> Id {
        match self.values[slot as usize] {
            Id::NONE => self.arena.undef(self.parts[self.parts.slots[slot as usize]].ty),
            value => self.arena.resolve(value),
        }
    }

    #[inline]
    fn set(&mut self, slot: u32, value: Id) {
        self.undo.push((slot, std::mem::replace(&mut self.values[slot as usize], value)));
    }

    /// The index in the chain that chose a vector's lane.
    fn lane(&self, mut pointer: Id) -> Id {
        while self.arena.operands(pointer).len() == 1 {
            pointer = self.arena.arg(pointer, 0);
        }
        self.arena.args(pointer).next_back().unwrap_or(Id::NONE)
    }

    #[inline]
    fn read(&mut self, index: PartIndex, pointer: Id) -> Id {
        let part = &self.parts[index];
        match part.parent.filter(|_| part.is_dynamic_lane) {
            None => self.read_fixed(index),
            Some(vector) => {
                let vector = self.read_fixed(vector);
                self.emit(Op::VectorExtractDynamic, part.ty, &[vector.into(), self.lane(pointer).into()])
            }
        }
    }

    /// Reads a part that constant indices lead to.
    #[inline]
    fn read_fixed(&mut self, index: PartIndex) -> Id {
        let part = &self.parts[index];
        let whole = self.read_whole(part.owner);
        if part.owner == index {
            return whole;
        }
        let path = self.parts.path(self.parts[part.owner].depth, index).into_iter().map(Operand::Literal);
        self.emit(
            Op::CompositeExtract,
            part.ty,
            &[whole.into()].into_iter().chain(path).collect::<Operands>(),
        )
    }

    /// Of the parts that are values, only vectors are written piece by piece.
    #[inline]
    fn write(&mut self, index: PartIndex, pointer: Id, mut value: Id) {
        let part = &self.parts[index];
        if part.owner != index {
            let (whole, ty) = (self.read_whole(part.owner), self.parts[part.owner].ty);
            value = match part.is_dynamic_lane {
                false => self.emit(Op::CompositeInsert, ty, &[value.into(), whole.into(), part.index.into()]),
                true => self.emit(
                    Op::VectorInsertDynamic,
                    ty,
                    &[whole.into(), value.into(), self.lane(pointer).into()],
                ),
            };
            self.arena.inherit(part.variable, value, &[Decoration::RelaxedPrecision]);
        }
        self.write_whole(part.owner, value);
        self.describe(part.owner, value);
    }

    fn read_whole(&mut self, index: PartIndex) -> Id {
        let part = &self.parts[index];
        match part.fate {
            Fate::Value(slot) => self.value(slot),
            Fate::Memory(variable) => self.emit(Op::Load, part.ty, &[variable.into()]),
            Fate::Split => {
                let elements: Operands =
                    part.children.iter().map(|&child| self.read_whole(child).into()).collect();
                self.emit(Op::CompositeConstruct, part.ty, &elements)
            }
        }
    }

    fn write_whole(&mut self, index: PartIndex, value: Id) {
        let part = &self.parts[index];
        match part.fate {
            Fate::Value(slot) => self.set(slot, value),
            Fate::Memory(variable) => _ = self.emit(Op::Store, Id::NONE, &[variable.into(), value.into()]),
            Fate::Split => {
                for &child in &part.children {
                    let (ty, position) = (self.parts[child].ty, self.parts[child].index);
                    let is_at_hand =
                        matches!(self.arena.op(value), Op::CompositeConstruct | Op::ConstantComposite)
                            && self.arena.decorations(value).next().is_none();
                    let element = match is_at_hand {
                        true => self.arena.arg(value, position as usize),
                        false => self.emit(Op::CompositeExtract, ty, &[value.into(), position.into()]),
                    };
                    self.write_whole(child, element);
                }
            }
        }
    }

    /// Emits a `DebugValue` for the new value of a part.
    #[inline]
    fn describe(&mut self, part: PartIndex, value: Id) {
        for &declare in self.parts.declares.get(&self.parts[part].variable).into_iter().flatten() {
            self.body.extend(debug::value_of(self.arena, declare, &self.parts.path(0, part), value));
        }
    }
}
