//! Random choices, from which steps are proposed. A choice need not be suitable, as the step's precondition is checked
//! later.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Id, Point, Region, Slot};

use super::{Operand, Program};
use crate::name::{Filler, Name, Run, Use};
use crate::rng::Rng;

impl Program {
    /// The first answer that `choose` gives, for the members of functions in a random rotation.
    pub fn any<T>(&self, rng: &mut Rng, mut choose: impl FnMut(Id, Point, Slot) -> Option<T>) -> Option<T> {
        let count = self.module.functions.len();
        let first = rng.below(count);
        (0..count).find_map(|offset| {
            rng.rotation(self.members((first + offset) % count)).find_map(|id| {
                let (point, slot) = self.site(id)?;
                require!(self.is_reachable(point));
                choose(id, point, slot)
            })
        })
    }

    /// A member of a function that `is_fit`.
    pub fn any_inst(&self, rng: &mut Rng, is_fit: impl Fn(Id) -> bool) -> Option<Name> {
        self.any(rng, |id, _, _| is_fit(id).then(|| self.name(id)))
    }

    /// A member of a function that has one of these opcodes.
    pub fn any_of(&self, rng: &mut Rng, ops: &[Op]) -> Option<Name> {
        self.any_inst(rng, |id| ops.contains(&self.op(id)))
    }

    /// The label of a block whose end `is_fit`.
    pub fn any_block(&self, rng: &mut Rng, is_fit: impl Fn(Point) -> bool) -> Option<Name> {
        self.any(rng, |id, point, slot| {
            (slot == Slot::Label && is_fit(self.end_of(point.function, point.block))).then(|| self.name(id))
        })
    }

    /// An instruction or terminator to insert before. Dead code is rare, so it is favoured.
    pub fn any_point(&self, rng: &mut Rng) -> Option<(Name, Point)> {
        let wants_dead = !self.facts.dead_blocks.is_empty() && rng.one_in(3);
        self.any(rng, |id, point, slot| {
            require!(matches!(slot, Slot::Body | Slot::Terminator) && (!wants_dead || self.is_dead(point)));
            Some((self.name(id), point))
        })
    }

    /// A range of code. Half of the ranges extend through later blocks, where they can.
    pub fn any_run(&self, rng: &mut Rng) -> Option<Run> {
        const MAX_BLOCKS: usize = 24;
        let (first, start) = self.any_point(rng)?;
        let function = self.function(start.function);
        let closes = |&block: &Block| {
            self.sites.is_closed(&self.module, Region { start, end: Point { block, index: 0, ..start } })
        };
        let later = function.block_ids().skip(start.block.index() + 1).take(MAX_BLOCKS);
        let last = rng.pick(&later.filter(closes).collect::<Vec<_>>()).filter(|_| rng.one_in(2));
        Some(Run { first, count: 1 + rng.below(8), into: last.map(|last| self.name(function[last].label)) })
    }

    /// A replaceable operand that `is_fit`.
    pub fn any_use(&self, rng: &mut Rng, is_fit: impl Fn(Operand) -> bool) -> Option<(Use, Operand)> {
        let turn = rng.below(12);
        self.any(rng, |id, _, _| {
            let count = self.operands(id).len();
            let operands = (0..count).filter_map(|offset| self.operand_of(id, (turn + offset) % count));
            let operand = operands.into_iter().find(|&operand| is_fit(operand))?;
            Some((Use { user: self.name(id), operand: operand.position }, operand))
        })
    }

    /// An operand whose type `is_fit`, and whose value may have synonyms.
    pub fn any_subject(&self, rng: &mut Rng, is_fit: impl Fn(Id) -> bool) -> Option<(Use, Operand)> {
        self.any_use(rng, |operand| is_fit(operand.ty) && self.may_have_synonym(operand.value))
    }

    /// A plain value that is available at `point`, and `is_fit`.
    pub fn any_value(&self, rng: &mut Rng, point: Point, is_fit: impl Fn(Id) -> bool) -> Option<Id> {
        let mut values = rng.rotation(self.members(point.function)).chain(rng.rotation(self.globals()));
        values.find(|&id| self.is_plain(self.ty(id)) && self.is_available(id, point) && is_fit(id))
    }

    pub fn any_filler(&self, rng: &mut Rng, ty: Id, point: Point) -> Filler {
        let value = self.any_value(rng, point, |value| self.ty(value) == ty).filter(|_| !rng.one_in(4));
        value.map_or_else(|| Filler::Number(rng.small()), |value| Filler::Value(self.name(value)))
    }

    /// A plain type that `is_fit`.
    pub fn any_type(&self, rng: &mut Rng, is_fit: impl Fn(Id) -> bool) -> Option<Name> {
        rng.rotation(self.globals()).find(|&ty| self.is_plain(ty) && is_fit(ty)).map(|ty| self.name(ty))
    }

    pub fn any_function(&self, rng: &mut Rng) -> Option<Name> {
        self.module
            .functions
            .get(rng.below(self.module.functions.len()))
            .map(|function| self.name(function.id))
    }
}
