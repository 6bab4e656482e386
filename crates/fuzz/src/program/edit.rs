//! Edits that several transformations share.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Block, BlockData, Function, Id, Operand as Word, Operands, Point, Region};

use super::{Operand, Program};

/// The decorations that a replacement inherits from the value that it replaces.
const INHERITED: &[Decoration] = &[Decoration::RelaxedPrecision, Decoration::NonUniform];

/// A region in blocks of its own: `head` branches to its `first` block, and its `last` one to `tail`.
#[derive(Clone, Copy)]
pub(crate) struct Isolated {
    pub head: Block,
    pub first: Block,
    pub last: Block,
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
    arena.rewrite(
        function[block].terminator,
        Op::BranchConditional,
        &[condition.into(), yes.into(), no.into()],
    );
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

    pub fn replace(&mut self, operand: Operand, value: Id) {
        self.operands_mut(operand.user)[operand.position] = value.into();
    }

    /// Records a new synonym of an operand's value, and uses it there.
    pub fn replace_by_synonym(&mut self, operand: Operand, synonym: Id) {
        self.facts.add_synonym(operand.value, synonym);
        self.replace(operand, synonym);
    }

    /// Creates a value with the type and decorations of `model`, and puts it in no block.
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

    /// Splits a block, and returns the second half.
    pub fn split(&mut self, point: Point) -> Block {
        let (arena, function) = self.edit(point.function);
        function.split(arena, point.block, point.index)
    }

    pub fn isolate(&mut self, Region { start, end }: Region) -> Isolated {
        let (tail, first) = (self.split(end), self.split(start));
        Isolated {
            head: start.block,
            first,
            last: if start.block == end.block { first } else { end.block },
            tail,
        }
    }

    /// Clones blocks into a function. `copies` maps old values to new ones: it is extended, and applied to the clones'
    /// operands. The clones branch to each other, and otherwise where their sources do.
    pub fn copy_blocks(
        &mut self,
        sources: &[(Block, BlockData)],
        function: usize,
        copies: &mut FxHashMap<Id, Id>,
    ) -> FxHashMap<Block, Block> {
        let (mut blocks, mut made) = (FxHashMap::default(), Vec::new());
        for (number, source) in sources {
            let mut copy = |id: Id| {
                let copy = if id.is_some() { self.copy(id) } else { return id };
                copies.insert(id, copy);
                made.push(copy);
                copy
            };
            let data = BlockData {
                label: copy(source.label),
                phis: source.phis.iter().map(|&id| copy(id)).collect(),
                body: source.body.iter().map(|&id| copy(id)).collect(),
                merge: copy(source.merge),
                terminator: copy(source.terminator),
            };
            if self.facts.dead_blocks.contains(&source.label) {
                self.facts.dead_blocks.insert(data.label);
            }
            blocks.insert(*number, self.edit(function).1.push_block(data));
        }
        for copy in made {
            self.map_args(copy, |arg| copies.get(&arg).copied().unwrap_or(arg));
            self.map_targets(copy, |block| blocks.get(&block).copied().unwrap_or(block));
        }
        blocks
    }

    /// Adds a block that only branches to `target`.
    pub fn add_block_to(&mut self, function: usize, target: Block) -> Block {
        let (arena, function) = self.edit(function);
        function.add_block(arena, Op::Branch, &[target.into()])
    }

    pub fn mark_dead(&mut self, function: usize, block: Block) {
        let (arena, function) = self.edit(function);
        let label = function[block].labeled(arena);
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

    /// Gives `header` an `OpLoopMerge`, if the module has structured control flow.
    pub fn open_loop(&mut self, function: usize, header: Block, merge: Block, continue_target: Block) {
        if self.is_structured {
            let (arena, function) = self.edit(function);
            let operands = [merge.into(), continue_target.into(), 0.into()];
            function[header].merge = arena.create(Op::LoopMerge, Id::NONE, &operands);
        }
    }

    /// Makes a terminator return from its function, with zero if that gives a value.
    pub fn return_zero(&mut self, function: usize, terminator: Id) {
        let ty = self.ty(self.function(function).id);
        self.edit(function);
        if self.op(ty) == Op::TypeVoid {
            self.rewrite(terminator, Op::Return, &[]);
        } else {
            let zero = self.zero(ty);
            self.recompute(terminator, Op::ReturnValue, &[zero]);
        }
    }

    /// Adds a function, whose type follows from `result` and its parameters.
    pub fn define_function(&mut self, result: Id, mut function: Function) -> usize {
        function.id = self.create(Op::Function, result, &[0.into(), Id::NONE.into()]);
        function.update_signature(self);
        self.add_function(function)
    }
}
