//! Builds instructions, to replace each instruction of a body by any number of others.

use spirel_core::grammar::{ExtSet, Glsl, Op};
use spirel_ir::{Arena, Function, Id, Module, Operand, Operands};

use super::pointers::chain_type;

/// Creates instructions that take the debug location of the one that they replace.
pub(crate) struct Builder<'a> {
    pub arena: &'a mut Arena,
    /// The new body of the block, so far.
    pub body: Vec<Id>,
    origin: Id,
}

/// Calls `visit` on each instruction of each block. What it emits comes before the instruction, which stays if `visit`
/// returns true.
pub(crate) fn rewrite_body(
    arena: &mut Arena,
    function: &mut Function,
    mut visit: impl FnMut(&mut Builder<'_>, Id) -> bool,
) {
    let mut builder = Builder::new(arena, Id::NONE);
    for block in &mut function.blocks {
        for &id in &block.body {
            builder.origin = id;
            if visit(&mut builder, id) {
                builder.body.push(id);
            }
        }
        std::mem::swap(&mut block.body, &mut builder.body);
        builder.body.clear();
    }
}

/// Runs [`rewrite_body`] on every function.
pub(crate) fn rewrite_code(module: &mut Module, mut visit: impl FnMut(&mut Builder<'_>, Id) -> bool) {
    for function in &mut module.functions {
        rewrite_body(&mut module.arena, function, &mut visit);
    }
}

impl<'a> Builder<'a> {
    pub fn new(arena: &'a mut Arena, origin: Id) -> Self {
        Builder { arena, body: Vec::new(), origin }
    }

    pub fn emit(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.arena.create_at(self.origin, op, ty, operands);
        self.body.push(id);
        id
    }

    /// An instruction whose operands are all ids.
    pub fn op(&mut self, op: Op, ty: Id, args: &[Id]) -> Id {
        let operands: Operands = args.iter().map(|&arg| arg.into()).collect();
        self.emit(op, ty, &operands)
    }

    pub fn glsl(&mut self, inst: Glsl, ty: Id, args: &[Id]) -> Id {
        let mut operands = Operands::from_slice(&[self.arena.import_of(ExtSet::Glsl).into(), inst.0.into()]);
        operands.extend(args.iter().map(|&arg| arg.into()));
        self.emit(Op::ExtInst, ty, &operands)
    }

    pub fn load(&mut self, pointer: Id) -> Id {
        self.op(Op::Load, self.arena.pointee(pointer), &[pointer])
    }

    pub fn store(&mut self, pointer: Id, value: Id) {
        self.op(Op::Store, Id::NONE, &[pointer, value]);
    }

    pub fn extract(&mut self, composite: Id, index: u32) -> Id {
        let ty = self.arena.element_type(self.arena.ty(composite), index);
        self.emit(Op::CompositeExtract, ty, &[composite.into(), index.into()])
    }

    /// A pointer to the part of `base` that `indices` lead to.
    pub fn chain(&mut self, base: Id, indices: &[Id]) -> Id {
        if indices.is_empty() {
            return base;
        }
        let ty = chain_type(self.arena, base, indices);
        self.op(Op::AccessChain, ty, &[&[base], indices].concat())
    }

    /// Moves the last emitted instruction into the one that is being visited, which so keeps its id, name and
    /// decorations.
    pub fn adopt_last(&mut self) {
        let last = self.body.pop().expect("an instruction was emitted");
        let operands = Operands::from_slice(self.arena.operands(last));
        self.arena.rewrite(self.origin, self.arena.op(last), &operands);
    }
}
