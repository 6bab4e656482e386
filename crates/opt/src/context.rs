//! What a pass over one function works with.

use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op, Results};
use spirel_ir::{Arena, Block, Cfg, Function, Id, IdMap};

use crate::floats::Demands;
use crate::info::ModuleInfo;
use crate::rules::UseCounts;
use crate::simplify::DirtySet;
use crate::{Level, Stats};

/// Between passes the function is normalised, and `cfg` describes it. A pass that changes an edge
/// calls [`Context::normalize`] before it returns.
pub(crate) struct Context<'a> {
    pub arena: &'a mut Arena,
    pub cfg: &'a mut Cfg,
    pub info: &'a ModuleInfo,
    pub level: Level,
    pub stats: &'a mut Stats,
    pub scratch: &'a mut Scratch,
}

/// Tables that passes take turns with, so that each is allocated once. A pass clears those that it uses.
pub(crate) struct Scratch {
    pub def_blocks: IdMap<Block>,
    pub ids: IdMap<Id>,
    pub numbers: IdMap<u32>,
    /// Unlike the others, it is kept from pass to pass.
    pub dirty_set: DirtySet,
    pub use_counts: UseCounts,
    pub demands: Demands,
}

impl Scratch {
    pub fn new(arena: &Arena) -> Scratch {
        Scratch {
            def_blocks: IdMap::for_arena(arena),
            ids: IdMap::for_arena(arena),
            numbers: IdMap::for_arena(arena),
            dirty_set: DirtySet::new(arena),
            use_counts: UseCounts::new(arena),
            demands: Demands::default(),
        }
    }
}

impl Context<'_> {
    pub fn normalize(&mut self, function: &mut Function) {
        self.cfg.normalize(self.arena, function);
    }
}

/// Makes the users of `old` use `new`, and says whether `old` can now go.
///
/// It cannot if it alone says that the value is not uniform: then it becomes a copy, which goes on saying so.
#[inline]
#[must_use]
pub(crate) fn replace(arena: &mut Arena, old: Id, new: Id) -> bool {
    let non_uniform = |id| arena.has_decoration(id, Decoration::NonUniform);
    let stays = non_uniform(old) && !non_uniform(new) && !arena.is_constant(new);
    if stays {
        arena.rewrite(old, Op::CopyObject, &[new.into()]);
    } else {
        arena.replace_all_uses(old, new);
    }
    !stays
}

/// Replaces each phi of `block` for which `value_of` gives a value, and says how many that was.
pub(crate) fn replace_phis(
    arena: &mut Arena,
    function: &mut Function,
    block: Block,
    mut value_of: impl FnMut(&mut Arena, Id) -> Option<Id>,
) -> usize {
    let data = &mut function[block];
    let before = data.phis.len();
    data.phis.retain(|&phi| {
        let Some(value) = value_of(arena, phi) else { return true };
        if !replace(arena, phi, value) {
            data.body.insert(0, phi);
        }
        false
    });
    before - data.phis.len()
}

/// The instructions of a block's body that are code. Debug information must sway no decision.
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
