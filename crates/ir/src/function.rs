//! Functions, their blocks, and the primitives that edit edges.
//!
//! A pass may simply remove an edge, or add one along which no value matters: [`Cfg::normalize`] fixes the phis. The
//! primitives here are for edits in which an edge must keep its values.
//!
//! [`Cfg::normalize`]: crate::Cfg::normalize

use std::ops::{Index, IndexMut};

use spirel_core::grammar::{Decoration, Op, StorageClass};

use crate::{Arena, Block, Id, Operand, Operands};

/// The instructions of one block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The `OpLabel`, which carries its number and name. A new block has none.
    pub label: Id,
    /// The phis.
    pub phis: Vec<Id>,
    /// What lies between the phis and the merge instruction.
    pub body: Vec<Id>,
    /// The `OpSelectionMerge` or `OpLoopMerge`, or [`Id::NONE`].
    pub merge: Id,
    /// The branch, return or other instruction that ends the block.
    pub terminator: Id,
}

impl BlockData {
    /// Passes each block that its phis, merge instruction and terminator name through `map`.
    #[inline]
    pub fn map_blocks(&self, arena: &mut Arena, map: impl Fn(Block) -> Block) {
        self.phis.iter().for_each(|&phi| arena.map_targets(phi, &map));
        if self.merge.is_some() {
            arena.map_targets(self.merge, &map);
        }
        arena.map_targets(self.terminator, &map);
    }
}

/// A function definition or declaration.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The `OpFunction`.
    pub id: Id,
    /// The `OpFunctionParameter` instructions.
    pub params: Vec<Id>,
    /// The local variables, which are written at the start of the entry block.
    pub locals: Vec<Id>,
    /// The basic blocks. A declaration has none, and nor has a function that is kept verbatim.
    pub blocks: Vec<BlockData>,
    /// Everything after the parameters, if the function holds something that cannot be modelled.
    pub verbatim: Vec<Id>,
    /// The `OpFunctionEnd`. A new function has none.
    pub end: Id,
    /// Instructions that follow this function outside any function.
    pub trailer: Vec<Id>,
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}

impl Arena {
    /// The position of a variable's initialiser among its operands, if it is a variable and has one.
    pub fn initializer_position(&self, variable: Id) -> Option<usize> {
        let position = match self.op(variable) {
            Op::Variable => 1,
            Op::UntypedVariableKHR => 2,
            _ => return None,
        };
        (position < self.operands(variable).len()).then_some(position)
    }
}

impl Function {
    /// The function's current blocks, in order.
    #[inline]
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone + use<> {
        Block::first(self.blocks.len())
    }

    /// The block at which the construct that `header` opens ends.
    #[inline]
    pub fn merge_target(&self, arena: &Arena, header: Block) -> Option<Block> {
        self[header].merge.is_some().then(|| arena.operands(self[header].merge).first()?.block())?
    }

    /// The continue target of the loop that `header` opens.
    #[inline]
    pub fn continue_target(&self, arena: &Arena, header: Block) -> Option<Block> {
        arena.operands(self[header].merge).get(1)?.block()
    }

    /// Adds a block after all others.
    pub fn push_block(&mut self, data: BlockData) -> Block {
        self.blocks.push(data);
        Block(self.blocks.len() as u32 - 1)
    }

    /// Adds a block that holds only a terminator.
    pub fn add_block(&mut self, arena: &mut Arena, op: Op, operands: &[Operand]) -> Block {
        self.push_block(BlockData {
            terminator: arena.create(op, Id::NONE, operands),
            ..BlockData::default()
        })
    }

    /// Adds a variable that holds a value of type `ty`.
    pub fn add_local(&mut self, arena: &mut Arena, ty: Id) -> Id {
        let pointer = arena.pointer_type(StorageClass::Function, ty);
        let local = arena.create(Op::Variable, pointer, &[StorageClass::Function.0.into()]);
        self.locals.push(local);
        local
    }

    /// Makes `block` end in a plain branch to `target`.
    pub fn jump(&mut self, arena: &mut Arena, block: Block, target: Block) {
        arena.rewrite(self[block].terminator, Op::Branch, &[target.into()]);
    }

    /// Makes `block` open a construct with one way in, to `start`, from which any block can break to `merge`.
    pub fn open_breakable(&mut self, arena: &mut Arena, block: Block, start: Block, merge: Block) {
        let selector = arena.u32_constant(0);
        arena.rewrite(self[block].terminator, Op::Switch, &[selector.into(), start.into()]);
        self[block].merge = arena.create(Op::SelectionMerge, Id::NONE, &[merge.into(), 0.into()]);
    }

    /// Makes the edges from `from` to `old` lead to `new`.
    pub fn redirect(&mut self, arena: &mut Arena, from: Block, old: Block, new: Block) {
        arena.map_targets(self[from].terminator, |target| if target == old { new } else { target });
    }

    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub fn rename_predecessor(&self, arena: &mut Arena, block: Block, old: Block, new: Block) {
        for &phi in &self[block].phis {
            arena.map_targets(phi, |from| if from == old { new } else { from });
        }
    }

    /// Moves the body from position `at` on, and the terminator, into a new block that `block` branches to.
    /// A selection's merge instruction goes along; a loop's stays, where the back edge leads.
    pub fn split(&mut self, arena: &mut Arena, block: Block, at: usize) -> Block {
        let tail = Block(self.blocks.len() as u32);
        let head = &mut self[block];
        let merge =
            if arena.op(head.merge) == Op::LoopMerge { Id::NONE } else { std::mem::take(&mut head.merge) };
        let terminator =
            std::mem::replace(&mut head.terminator, arena.create(Op::Branch, Id::NONE, &[tail.into()]));
        let body = head.body.split_off(at);
        self.push_block(BlockData { body, merge, terminator, ..BlockData::default() });
        for target in arena.targets(terminator).collect::<Vec<_>>() {
            self.rename_predecessor(arena, target, block, tail);
        }
        tail
    }

    /// Routes the edges from `sources`, which are sorted, to `block` through a new block.
    pub fn interpose(&mut self, arena: &mut Arena, block: Block, sources: &[Block]) -> Block {
        let between = self.add_block(arena, Op::Branch, &[block.into()]);
        for &source in sources {
            self.redirect(arena, source, block, between);
        }
        for phi in self[block].phis.clone() {
            let (mut moved, mut kept) = (Operands::new(), Operands::new());
            for (value, from) in arena.incoming(phi) {
                let list = if sources.binary_search(&from).is_ok() { &mut moved } else { &mut kept };
                list.extend([value.into(), from.into()]);
            }
            let joined = arena.create_at(phi, Op::Phi, arena.ty(phi), &moved);
            arena.inherit(phi, joined, &[Decoration::RelaxedPrecision]);
            self[between].phis.push(joined);
            kept.extend([joined.into(), between.into()]);
            arena.rewrite(phi, Op::Phi, &kept);
        }
        between
    }
}
