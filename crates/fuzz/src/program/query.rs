//! The questions of which preconditions are made: where things are, what is available, what may be replaced.

use std::ops::Range;

use spirel_core::effects::{Effect, is_lanewise};
use spirel_core::grammar::{Class, Decoration, Op, ShaderDebugInfo, StorageClass};
use spirel_ir::{Block, BlockData, Id};

use super::{Point, Program, Slot};
use crate::name::{Name, Run, Use};

/// A [`Use`] that was found, and that any equal value may take the place of.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub user: Id,
    pub position: usize,
    pub value: Id,
    pub ty: Id,
    /// Where the value is needed. For a phi, that is the end of the predecessor.
    pub point: Point,
}

/// A [`Run`] that was found.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: Point,
    pub end: Point,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start.index..self.end.index
    }
}

impl Program {
    pub fn block(&self, point: Point) -> &BlockData {
        &self.function(point.function)[point.block]
    }

    pub fn end_of(&self, function: usize, block: Block) -> Point {
        Point { function, block, index: self.function(function)[block].body.len() }
    }

    /// The named instruction and its place, if it stands in one of these slots of a reachable block.
    pub fn find(&self, name: Name, slots: &[Slot]) -> Option<(Id, Point)> {
        let id = self.id(name)?;
        let (point, slot) = self.site(id)?;
        require!(slots.contains(&slot) && self.is_reachable(point));
        Some((id, point))
    }

    pub fn is_reachable(&self, point: Point) -> bool {
        !self.function(point.function).blocks.is_empty() && self.cfg(point.function).is_reachable(point.block)
    }

    /// The place before the named instruction or terminator.
    pub fn before(&self, name: Name) -> Option<Point> {
        self.find(name, &[Slot::Body, Slot::Exit]).map(|found| found.1)
    }

    /// The end of the block with this label.
    pub fn labelled(&self, name: Name) -> Option<Point> {
        self.find(name, &[Slot::Label]).map(|(_, point)| self.end_of(point.function, point.block))
    }

    pub fn span(&self, run: Run) -> Option<Span> {
        let start = self.before(run.first)?;
        let index = start.index.saturating_add(run.count).min(self.block(start).body.len());
        Some(Span { start, end: Point { index, ..start } })
    }

    pub fn insts_of(&self, span: Span) -> &[Id] {
        &self.block(span.start).body[span.range()]
    }

    /// The position of the function that `id` defines, if it has blocks.
    pub fn function_index(&self, id: Id) -> Option<usize> {
        self.module.functions.iter().position(|function| function.id == id && !function.blocks.is_empty())
    }

    pub fn is_global_value(&self, id: Id) -> bool {
        let is_constant = self.op(id).class() == Some(Class::ConstantCreation);
        let is_global = self.site(id).is_none();
        is_constant || is_global && self.is_undef(id) && self.globals().contains(&id)
    }

    /// Whether the constant or function's value `id` may be used at `point`.
    pub fn is_available(&self, id: Id, point: Point) -> bool {
        let Some((site, slot)) = self.site(id) else { return self.is_global_value(id) };
        match slot {
            _ if site.function != point.function => false,
            Slot::Body if site.block == point.block => site.index < point.index,
            _ => self.cfg(point.function).dominates(site.block, point.block),
        }
    }

    /// The named value, if it is plain and available at `point`.
    pub fn value(&self, name: Name, point: Point) -> Option<Id> {
        self.id(name).filter(|&id| self.is_plain(self.ty(id)) && self.is_available(id, point))
    }

    pub fn is_dead(&self, point: Point) -> bool {
        let (function, dominators) = (self.function(point.function), self.cfg(point.function).dominators());
        let mut above = std::iter::successors(Some(point.block), |&block| dominators.parent(block));
        above.any(|block| self.facts.dead_blocks.contains(&function[block].label))
    }

    pub fn is_irrelevant(&self, value: Id) -> bool {
        self.facts.irrelevant_values.contains(&value)
    }

    /// Whether it has no decoration that a copy would have to have too.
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

    /// Whether the operand takes any value of its type, as opposed to a constant or a particular object.
    fn takes_any_value(&self, user: Id, position: usize) -> bool {
        const COORDINATE: usize = 1;
        const STORED: usize = 1;
        match self.op(user) {
            Op::Store => position == STORED,
            Op::BranchConditional | Op::Switch | Op::ReturnValue | Op::Phi | Op::FunctionCall => true,
            Op::AccessChain | Op::InBoundsAccessChain => {
                let base = self.arg(user, 0);
                let class = self.storage_class(base);
                let is_ordinary = matches!(class, Some(StorageClass::Function | StorageClass::Private));
                let pass =
                    |ty, at| self.element_type(ty, self.constant_index(self.arg(user, at)).unwrap_or(0));
                let indexed = (1..position).fold(self.pointee(base), pass);
                is_ordinary && self.op(indexed) != Op::TypeStruct
            }
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod | Op::ImageFetch => {
                position == COORDINATE
            }
            Op::ExpectKHR => false,
            op => {
                let is_regular =
                    matches!(op.class(), Some(Class::Arithmetic | Class::Composite | Class::Conversion));
                self.is_plain(self.ty(user)) && (is_regular || is_lanewise(self.operation(user).0))
            }
        }
    }

    /// The operand of `user` at `position`, if it is plain and an equal value may take its place.
    pub fn operand_of(&self, user: Id, position: usize) -> Option<Operand> {
        let (value, (mut point, slot)) = (self.arg(user, position), self.site(user)?);
        let ty = self.ty(value);
        require!(matches!(slot, Slot::Phi | Slot::Body | Slot::Exit) && self.is_plain(ty));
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

    /// The same, if its value may have synonyms.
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

    /// Whether the block can be cut in two at `point`.
    pub fn may_split(&self, point: Point) -> bool {
        let block = self.block(point);
        let (early, late) = block.body.split_at(point.index);
        let is_tied = |&id: &Id| {
            let is_early_sampler = |arg| self.op(arg) == Op::SampledImage && early.contains(&arg);
            self.debug_op(id) == Some(ShaderDebugInfo::DebugFunctionDefinition)
                || self.args(id).any(is_early_sampler)
        };
        self.op(block.merge) != Op::LoopMerge && !late.iter().any(is_tied)
    }

    /// Whether a span can become a block of its own.
    pub fn may_isolate(&self, span: Span) -> bool {
        self.may_split(span.start) && self.may_split(span.end)
    }

    /// The values that a span defines and something outside it uses, provided that all are plain.
    pub fn escaping(&self, span: Span) -> Option<Vec<Id>> {
        let inside = self.insts_of(span);
        let outside = self.function(span.start.function).insts().filter(|id| !inside.contains(id));
        let mut values: Vec<Id> =
            outside.flat_map(|id| self.args(id)).filter(|arg| inside.contains(arg)).collect();
        values.sort_unstable();
        values.dedup();
        require!(values.iter().all(|&value| self.is_plain(self.ty(value))));
        Some(values)
    }

    /// Whether every definition would still dominate its uses with an edge from `from` to `to`.
    pub fn edge_keeps_dominance(&self, from: Point, to: Block) -> bool {
        let (function, dominators) =
            (self.function(from.function), self.cfg(from.function).dominators_with_edge(from.block, to));
        let reaches = |value: Id, block: Block| {
            !dominators.is_reachable(block)
                || self.site(value).is_none_or(|(site, _)| dominators.dominates(site.block, block))
        };
        function.block_ids().all(|block| {
            let data = &function[block];
            let mut incoming = data.phis.iter().flat_map(|&phi| self.incoming(phi));
            let mut args = data.body.iter().chain([&data.exit]).flat_map(|&id| self.args(id));
            incoming.all(|(value, from)| reaches(value, from)) && args.all(|value| reaches(value, block))
        })
    }

    /// Whether `from` is `to` or calls it, directly or not.
    pub fn reaches(&self, from: Id, to: Id) -> bool {
        let (mut seen, mut next) = (vec![from], 0);
        while let Some(&caller) = seen.get(next) {
            next += 1;
            let members = self.function_index(caller).map_or(&[][..], |index| self.members(index));
            for &call in members.iter().filter(|&&id| self.op(id) == Op::FunctionCall) {
                if !seen.contains(&self.arg(call, 0)) {
                    seen.push(self.arg(call, 0));
                }
            }
        }
        seen.contains(&to)
    }

    /// The functions of the entry points.
    pub fn entry_functions(&self) -> impl Iterator<Item = Id> {
        const FUNCTION: usize = 1;
        self.module.preamble_of(Op::EntryPoint).map(|entry| self.arg(entry, FUNCTION))
    }
}
