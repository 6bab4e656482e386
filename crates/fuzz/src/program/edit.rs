//! Edits that several kinds of step share.

use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Block, Function, Id, Operand as Word, Operands};

use super::{Operand, Point, Program, Span};

/// What a value that stands for another must have of its decorations.
const INHERITED: &[Decoration] = &[Decoration::RelaxedPrecision, Decoration::NonUniform];

/// Three blocks in a row, which were one.
#[derive(Clone, Copy)]
pub(crate) struct Isolated {
    pub head: Block,
    pub middle: Block,
    pub tail: Block,
}

/// Makes `block` end in a conditional branch, which opens a selection if it is given a merge block.
pub(crate) fn branch_on(
    (arena, function): (&mut Arena, &mut Function),
    block: Block,
    condition: Id,
    [yes, no]: [Block; 2],
    merge: Option<Block>,
) {
    arena.rewrite(function[block].exit, Op::BranchConditional, &[condition.into(), yes.into(), no.into()]);
    if let Some(merge) = merge {
        function[block].merge = arena.create(Op::SelectionMerge, Id::NONE, &[merge.into(), 0.into()]);
    }
}

impl Program {
    /// Puts an instruction at `point`, which moves on past it.
    pub fn place_at(&mut self, point: &mut Point, id: Id) -> Id {
        self.edit(point.function).1[point.block].body.insert(point.index, id);
        point.index += 1;
        id
    }

    pub fn insert(&mut self, point: &mut Point, op: Op, ty: Id, operands: &[Word]) -> Id {
        let id = self.create(op, ty, operands);
        self.place_at(point, id)
    }

    /// Inserts an instruction whose operands are all ids.
    pub fn compute(&mut self, point: &mut Point, op: Op, ty: Id, args: &[Id]) -> Id {
        let operands: Operands = args.iter().map(|&arg| arg.into()).collect();
        self.insert(point, op, ty, &operands)
    }

    pub fn extract(&mut self, point: &mut Point, whole: Id, index: u32) -> Id {
        let ty = self.element_type(self.ty(whole), index);
        self.insert(point, Op::CompositeExtract, ty, &[whole.into(), index.into()])
    }

    pub fn load_from(&mut self, point: &mut Point, pointer: Id) -> Id {
        self.compute(point, Op::Load, self.pointee(pointer), &[pointer])
    }

    pub fn store(&mut self, point: &mut Point, pointer: Id, value: Id) {
        self.compute(point, Op::Store, Id::NONE, &[pointer, value]);
    }

    /// An index that is below `count`, whatever `index` is.
    pub fn clamp_index(&mut self, point: &mut Point, index: Id, count: u32) -> Id {
        let ty = self.ty(index);
        let count = self.scalar_constant(ty, count.into());
        let (zero, bool_type) = (self.zero(ty), self.bool_type());
        let is_inside = self.compute(point, Op::ULessThan, bool_type, &[index, count]);
        self.compute(point, Op::Select, ty, &[is_inside, index, zero])
    }

    /// Gives an instruction another opcode, and operands that are all ids.
    pub fn recompute(&mut self, id: Id, op: Op, args: &[Id]) {
        let operands: Operands = args.iter().map(|&arg| arg.into()).collect();
        self.rewrite(id, op, &operands);
    }

    pub fn append_operand(&mut self, id: Id, arg: Id) {
        let operands: Operands = self.operands(id).iter().copied().chain([arg.into()]).collect();
        let op = self.op(id);
        self.rewrite(id, op, &operands);
    }

    pub fn replace(&mut self, operand: Operand, value: Id) {
        self.operands_mut(operand.user)[operand.position] = value.into();
    }

    /// Records a new synonym of an operand's value, and uses it there.
    pub fn replace_by_synonym(&mut self, operand: Operand, synonym: Id) {
        self.facts.add_synonym(operand.value, synonym);
        self.replace(operand, synonym);
    }

    /// Makes a value of the same type and decorations as `model`, which no list holds yet.
    pub fn create_like(&mut self, model: Id, op: Op, operands: &[Word]) -> Id {
        let ty = self.ty(model);
        let id = self.create(op, ty, operands);
        self.inherit(model, id, INHERITED);
        id
    }

    /// Makes the instructions of a function use `new` for `old`, except those in `spared`.
    pub fn replace_uses(&mut self, function: usize, old: Id, new: Id, spared: &[Id]) {
        let (arena, function) = self.edit(function);
        for user in function.insts().filter(|user| !spared.contains(user)) {
            arena.map_args(user, |arg| if arg == old { new } else { arg });
        }
    }

    /// Cuts a block in two, and gives the second half.
    pub fn split(&mut self, point: Point) -> Block {
        let (arena, function) = self.edit(point.function);
        function.split(arena, point.block, point.index)
    }

    pub fn isolate(&mut self, span: Span) -> Isolated {
        let tail = self.split(span.end);
        Isolated { head: span.start.block, middle: self.split(span.start), tail }
    }

    /// Adds a block that only branches to `target`.
    pub fn add_block_to(&mut self, function: usize, target: Block) -> Block {
        let (arena, function) = self.edit(function);
        function.add_block(arena, Op::Branch, &[target.into()])
    }

    pub fn mark_dead(&mut self, function: usize, block: Block) {
        let (arena, function) = self.edit(function);
        if !function[block].label.is_some() {
            function[block].label = arena.create(Op::Label, Id::NONE, &[]);
        }
        let label = function[block].label;
        self.facts.dead_blocks.insert(label);
    }

    /// Makes `block` take `taken` always, by a branch on the constant `truth` that seems able to take `other`.
    pub fn branch_always(
        &mut self,
        at: Point,
        truth: bool,
        [taken, other]: [Block; 2],
        merge: Option<Block>,
    ) {
        let (condition, merge) = (self.bool_constant(truth), merge.filter(|_| self.is_structured));
        let targets = if truth { [taken, other] } else { [other, taken] };
        branch_on(self.edit(at.function), at.block, condition, targets, merge);
    }

    /// Makes `header` open a loop, if the module says so of its loops.
    pub fn open_loop(&mut self, function: usize, header: Block, merge: Block, continue_target: Block) {
        if self.is_structured {
            let (arena, function) = self.edit(function);
            let operands = [merge.into(), continue_target.into(), 0.into()];
            function[header].merge = arena.create(Op::LoopMerge, Id::NONE, &operands);
        }
    }

    /// Makes a terminator return from its function, with zero if that gives a value.
    pub fn return_zero(&mut self, function: usize, exit: Id) {
        let ty = self.ty(self.function(function).id);
        self.edit(function);
        if self.op(ty) == Op::TypeVoid {
            self.rewrite(exit, Op::Return, &[]);
        } else {
            let zero = self.zero(ty);
            self.recompute(exit, Op::ReturnValue, &[zero]);
        }
    }

    /// Adds a function, whose type follows from `result` and its parameters.
    pub fn define_function(&mut self, result: Id, mut function: Function) -> usize {
        function.id = self.create(Op::Function, result, &[0.into(), Id::NONE.into()]);
        let index = self.add_function(function);
        self.update_signature(index);
        index
    }

    /// Gives a function the type that suits its parameters.
    pub fn update_signature(&mut self, function: usize) {
        const TYPE: usize = 1;
        let (arena, function) = self.edit(function);
        let typed = [&function.id].into_iter().chain(&function.params);
        let types: Operands = typed.map(|&id| arena.ty(id).into()).collect();
        let signature = arena.intern(Op::TypeFunction, Id::NONE, &types);
        arena.operands_mut(function.id)[TYPE] = signature.into();
    }
}
