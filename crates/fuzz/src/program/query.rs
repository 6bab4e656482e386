//! The queries from which preconditions are made: where things are, what is available, and what may be replaced.

use rustc_hash::FxHashSet;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Class, Decoration, Op, StorageClass};
use spirel_ir::{Block, BlockData, Id, Point, Region, Slot};

use super::Program;
use crate::name::{Name, Run, Use};

/// A resolved [`Use`], whose value any equal one may replace.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub user: Id,
    pub position: usize,
    pub value: Id,
    pub ty: Id,
    /// Where the value is needed. For a phi, that is the end of the predecessor.
    pub point: Point,
}

impl Program {
    pub fn block(&self, point: Point) -> &BlockData {
        self.module.block(point)
    }

    pub fn end_of(&self, function: usize, block: Block) -> Point {
        self.module.end_of(function, block)
    }

    /// The named instruction and its position, if it stands in one of these slots of a reachable block.
    pub fn find(&self, name: Name, slots: &[Slot]) -> Option<(Id, Point)> {
        let id = self.id(name)?;
        let (point, slot) = self.site(id)?;
        require!(slots.contains(&slot) && self.is_reachable(point));
        Some((id, point))
    }

    pub fn is_reachable(&self, point: Point) -> bool {
        !self.function(point.function).blocks.is_empty() && self.cfg(point.function).is_reachable(point.block)
    }

    /// The position before the named instruction or terminator.
    pub fn before(&self, name: Name) -> Option<Point> {
        self.find(name, &[Slot::Body, Slot::Terminator]).map(|found| found.1)
    }

    /// The end of the block with this label.
    pub fn labeled(&self, name: Name) -> Option<Point> {
        self.find(name, &[Slot::Label]).map(|(_, point)| self.end_of(point.function, point.block))
    }

    /// The region that a [`Run`] names, if it has a single entry and a single exit.
    pub fn region(&self, run: Run) -> Option<Region> {
        let start = self.before(run.first)?;
        let from = match run.into {
            Some(label) => self.find(label, &[Slot::Label])?.1,
            None => start,
        };
        let index = from.index.saturating_add(run.count).min(self.block(from).body.len());
        Some(Region { start, end: Point { index, ..from } })
            .filter(|&region| self.sites.is_closed(&self.module, region))
    }

    /// The position of the function that `id` defines, if it has blocks.
    pub fn function_index(&self, id: Id) -> Option<usize> {
        self.sites.position_of(id).filter(|&index| !self.function(index).blocks.is_empty())
    }

    pub fn is_available(&self, id: Id, point: Point) -> bool {
        self.sites.is_available(self, id, point)
    }

    /// The named value, if it is plain and available at `point`.
    pub fn value(&self, name: Name, point: Point) -> Option<Id> {
        self.id(name).filter(|&id| self.is_plain(self.ty(id)) && self.is_available(id, point))
    }

    pub fn is_dead(&self, point: Point) -> bool {
        let is_above = |block| block == point.block || self.cfg(point.function).dominates(block, point.block);
        let mut marked = self.facts.dead_blocks.iter().filter_map(|&label| self.site(label));
        marked.any(|(site, _)| site.function == point.function && is_above(site.block))
    }

    pub fn is_irrelevant(&self, value: Id) -> bool {
        self.facts.irrelevant_values.contains(&value)
    }

    /// Whether `id` has no decoration that a copy would need too.
    pub fn is_undecorated(&self, id: Id) -> bool {
        self.decorations(id).all(|(decoration, _)| decoration == Decoration::RelaxedPrecision)
    }

    pub fn may_have_synonym(&self, value: Id) -> bool {
        self.is_plain(self.ty(value))
            && self.is_undecorated(value)
            && !self.is_irrelevant(value)
            && !self.is_undef(value)
    }

    /// Whether `value` is certainly not undefined. Only such a value may be branched on, or added and taken away.
    pub fn is_defined(&self, value: Id) -> bool {
        const BUDGET: usize = 32;
        let mut pending = vec![value];
        for _ in 0..BUDGET {
            let Some(id) = pending.pop() else { return true };
            match self.op(id) {
                _ if self.is_irrelevant(id) => return false,
                Op::Load => {
                    let class = self.storage_class(self.arg(id, 0));
                    if !matches!(class, Some(StorageClass::Input | StorageClass::PushConstant)) {
                        return false;
                    }
                }
                Op::ConstantComposite | Op::CopyObject | Op::CompositeExtract => {
                    pending.extend(self.args(id))
                }
                Op::IAdd | Op::ISub | Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor
                    if self.is_undecorated(id) =>
                {
                    pending.extend(self.args(id));
                }
                op if op.class() == Some(Class::RelationalAndLogical) => pending.extend(self.args(id)),
                _ if self.is_constant(id) => {}
                _ => return false,
            }
        }
        false
    }

    /// The operand of `user` at `position`, if it is plain and an equal value may take its place.
    pub fn operand_of(&self, user: Id, position: usize) -> Option<Operand> {
        let (value, (mut point, slot)) = (self.arg(user, position), self.site(user)?);
        let ty = self.ty(value);
        require!(matches!(slot, Slot::Phi | Slot::Body | Slot::Terminator) && self.is_plain(ty));
        require!(self.op(value) != Op::Function && self.takes_any_value(user, position));
        if slot == Slot::Phi {
            point = self.end_of(point.function, self.operands(user).get(position + 1)?.block()?);
        }
        require!(self.is_reachable(point));
        Some(Operand { user, position, value, ty, point })
    }

    pub fn operand(&self, at: Use) -> Option<Operand> {
        self.operand_of(self.id(at.user)?, at.operand)
    }

    /// The operand that a [`Use`] names, if its value may have synonyms.
    pub fn subject(&self, at: Use) -> Option<Operand> {
        self.operand(at).filter(|operand| self.may_have_synonym(operand.value))
    }

    /// Whether any value of the right type would do as well.
    pub fn is_irrelevant_use(&self, operand: Operand) -> bool {
        let Operand { user, position, point, .. } = operand;
        match self.op(user) {
            Op::Store => self.is_dead(point) || self.facts.irrelevant_pointees.contains(&self.arg(user, 0)),
            Op::Phi | Op::ReturnValue => self.is_dead(point),
            Op::FunctionCall => {
                let callee = self.function_index(self.arg(user, 0)).map(|callee| self.function(callee));
                self.is_dead(point)
                    || callee.is_some_and(|callee| self.is_irrelevant(callee.params[position - 1]))
            }
            _ => self.is_irrelevant(user) && self.effect(user) == Effect::Pure,
        }
    }

    pub fn may_split(&self, point: Point) -> bool {
        self.module.may_split(point)
    }

    /// Whether a region can have its blocks to itself.
    pub fn may_isolate(&self, region: Region) -> bool {
        self.may_split(region.start) && self.may_split(region.end)
    }

    /// The live-out values of a region, provided that all are plain and available at its end.
    pub fn escaping(&self, region: Region) -> Option<Vec<Id>> {
        let inside: FxHashSet<Id> = region.insts(&self.module).into_iter().collect();
        let outside = self.function(region.start.function).insts().filter(|id| !inside.contains(id));
        let mut values: Vec<Id> =
            outside.flat_map(|id| self.args(id)).filter(|arg| inside.contains(arg)).collect();
        values.sort_unstable();
        values.dedup();
        require!(values.iter().all(|&id| self.is_plain(self.ty(id)) && self.is_available(id, region.end)));
        Some(values)
    }

    pub fn edge_keeps_dominance(&self, from: Point, to: Block) -> bool {
        self.sites.edge_keeps_dominance(&self.module, from, to)
    }

    /// Whether `from` is `to` or calls it, directly or not.
    pub fn reaches(&self, from: Id, to: Id) -> bool {
        self.module.reached_from([from]).contains(&to)
    }

    /// The functions of the entry points.
    pub fn entry_functions(&self) -> impl Iterator<Item = Id> {
        const FUNCTION: usize = 1;
        self.module.preamble_of(Op::EntryPoint).map(|entry| self.arg(entry, FUNCTION))
    }
}
