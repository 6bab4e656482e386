//! Measures code, for the cost models and budgets. Debug instructions never count.

use spirel_core::effects::Effect;
use spirel_core::grammar::Results;
use spirel_ir::{Arena, Block, Function, Id};

/// The instructions of a block's body, without the debug instructions.
pub(crate) fn code<'a>(arena: &'a Arena, body: &'a [Id]) -> impl Iterator<Item = Id> + 'a {
    body.iter().copied().filter(|&id| arena.effect(id) != Effect::Debug)
}

/// About how many instructions of code some blocks hold.
pub(crate) fn code_size(arena: &Arena, function: &Function, blocks: impl Iterator<Item = Block>) -> usize {
    blocks.map(|block| 2 + function[block].phis.len() + code(arena, &function[block].body).count()).sum()
}

pub(crate) const LABEL_WORDS: usize = 2;

/// How many words an instruction takes in a binary.
pub(crate) fn word_count(arena: &Arena, id: Id) -> usize {
    let results = match arena.op(id).results() {
        Results::None => 0,
        Results::Typed => 2,
        _ => 1,
    };
    1 + results + arena.operands(id).len()
}

/// How many words the labels and the code of some blocks take.
pub(crate) fn words_in(arena: &Arena, function: &Function, blocks: impl Iterator<Item = Block>) -> usize {
    let code = |block: Block| function[block].insts().filter(|&id| arena.effect(id) != Effect::Debug);
    blocks.map(|block| LABEL_WORDS + code(block).map(|id| word_count(arena, id)).sum::<usize>()).sum()
}
