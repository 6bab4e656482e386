//! Clones blocks and functions.
//!
//! A phi can name a later value, so cloning has two steps: every block is copied, and then the operands of the copies
//! are remapped.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, BlockData, Function, Id, PooledMap};

use crate::edit;

#[inline]
fn copy_all(arena: &mut Arena, copies: &mut PooledMap<'_, Id>, ids: &[Id]) -> Vec<Id> {
    ids.iter().map(|&id| copy_one(arena, copies, id)).collect()
}

#[inline]
fn copy_one(arena: &mut Arena, copies: &mut PooledMap<'_, Id>, id: Id) -> Id {
    let copy = if id.is_some() { arena.duplicate(id) } else { return Id::NONE };
    copies.insert(id, copy);
    copy
}

/// Copies a block's instructions, and records each in `copies`.
pub(crate) fn copy_block(arena: &mut Arena, copies: &mut PooledMap<'_, Id>, block: &BlockData) -> BlockData {
    BlockData {
        label: Id::NONE,
        phis: copy_all(arena, copies, &block.phis),
        body: copy_all(arena, copies, &block.body),
        merge: copy_one(arena, copies, block.merge),
        terminator: copy_one(arena, copies, block.terminator),
    }
}

/// Makes a copied block use the copies of values, and the blocks that `blocks` gives.
pub(crate) fn link_block(
    arena: &mut Arena,
    copies: &PooledMap<'_, Id>,
    block: &BlockData,
    blocks: impl Fn(Block) -> Block,
) {
    link_values(arena, copies, block);
    block.map_blocks(arena, blocks);
}

pub(crate) fn link_values(arena: &mut Arena, copies: &PooledMap<'_, Id>, block: &BlockData) {
    for list in [&block.phis[..], &block.body, &[block.terminator]] {
        list.iter().for_each(|&id| arena.map_args(id, |arg| copies.get(arg).unwrap_or(arg)));
    }
}

/// Clones a function. Of its annotations the clone keeps only the name, for messages, and so has no linkage.
pub(crate) fn copy_function(
    arena: &mut Arena,
    copies: &mut PooledMap<'_, Id>,
    function: &Function,
) -> Function {
    let copy = Function {
        id: arena.duplicate(function.id),
        params: copy_all(arena, copies, &function.params),
        locals: copy_all(arena, copies, &function.locals),
        blocks: function.blocks.iter().map(|block| copy_block(arena, copies, block)).collect(),
        ..Function::default()
    };
    edit::retain_annotations(arena, copy.id, |arena, annotation| arena.op(annotation) == Op::Name);
    copy.blocks.iter().for_each(|block| link_block(arena, copies, block, |same| same));
    copy
}
