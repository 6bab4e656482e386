//! Demotes SSA values to memory (reg2mem), so that a pass can add edges and clone blocks without updating phis. SROA
//! then rebuilds the phis that the new graph needs.
//!
//! A handle, such as an image, may not be stored, so it is rematerialised at its uses. A value that can be neither
//! stored nor rematerialised is *stuck*, and blocks the transformation. Legalisation stores such values anyway, because
//! it can remove their phis later.

use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Block, Cfg, Function, Id, PooledMap};

use crate::context::Context;

/// The decorations of a value that still hold when it is read back.
pub(crate) const CARRIED: &[Decoration] = &[Decoration::RelaxedPrecision, Decoration::NonUniform];

/// The uses of an instruction's operands: each value, with the block at whose end or inside which it is read.
fn uses(arena: &Arena, id: Id, block: Block) -> impl Iterator<Item = (Id, Block)> {
    let is_phi = arena.op(id) == Op::Phi;
    let plain =
        (!is_phi && arena.effect(id) != Effect::Debug).then(|| arena.args(id).map(move |arg| (arg, block)));
    plain.into_iter().flatten().chain(is_phi.then(|| arena.incoming(id)).into_iter().flatten())
}

/// Whether a copy of `id` gives the same value in any block that its operands reach.
fn can_recompute(arena: &Arena, id: Id) -> bool {
    arena.effect(id).may_merge()
        || arena.op(id) == Op::Load
            && arena.storage_class(arena.arg(id, 0)) == Some(StorageClass::UniformConstant)
}

/// The defining block and the using block of each use of a stuck value in another block.
pub(crate) fn stuck_uses(cx: &mut Context<'_>, function: &Function) -> Vec<(Block, Block)> {
    if cx.info.legalizes() {
        return Vec::new();
    }
    let (arena, mut stuck) = (&*cx.arena, cx.maps.take::<Block>());
    let mut any = false;
    for block in function.block_ids() {
        for &id in
            function[block].body.iter().filter(|&&id| arena.ty(id).is_some() && !cx.info.may_store(arena, id))
        {
            if !can_recompute(arena, id) || arena.args(id).any(|arg| stuck.contains(arg)) {
                stuck.insert(id, block);
                any = true;
            }
        }
    }
    let insts = function
        .block_ids()
        .filter(|_| any)
        .flat_map(|block| function[block].insts().map(move |id| (id, block)));
    let uses = insts.flat_map(|(id, block)| uses(arena, id, block));
    uses.filter_map(|(value, user)| Some((stuck.get(value)?, user)))
        .filter(|(def_block, user)| def_block != user)
        .collect()
}

/// Demotes each use for which `is_cut` holds of the defining block and the using block. No such use may be
/// [stuck](stuck_uses).
pub(crate) fn demote(
    cx: &mut Context<'_>,
    function: &mut Function,
    is_cut: impl Fn(&Cfg, Block, Block) -> bool,
) {
    let mut def_blocks = cx.maps.take();
    for block in function.block_ids() {
        function[block].insts().for_each(|id| def_blocks.insert(id, block));
    }

    let mut demoter =
        Demoter { variables: cx.maps.take(), cx, is_cut, def_blocks, demoted_blocks: Vec::new() };
    for block in function.block_ids() {
        let mut body = Vec::with_capacity(function[block].body.len());
        for id in std::mem::take(&mut function[block].body) {
            demoter.reload(function, id, 0..usize::MAX, block, &mut body);
            body.push(id);
        }
        demoter.reload(function, function[block].terminator, 0..usize::MAX, block, &mut body);
        function[block].body = body;
    }
    for block in function.block_ids() {
        for phi in function[block].phis.clone() {
            for (pair, from) in demoter.cx.arena.targets(phi).enumerate().collect::<Vec<_>>() {
                let mut body = std::mem::take(&mut function[from].body);
                demoter.reload(function, phi, 2 * pair..2 * pair + 1, from, &mut body);
                function[from].body = body;
            }
        }
    }

    let Demoter { mut demoted_blocks, variables, .. } = demoter;
    demoted_blocks.sort_unstable();
    demoted_blocks.dedup();
    for def_block in demoted_blocks {
        let data = &mut function[def_block];
        let mut store =
            |id: Id| Some(cx.arena.create(Op::Store, Id::NONE, &[variables.get(id)?.into(), id.into()]));
        let mut body: Vec<Id> = data.phis.iter().filter_map(|&phi| store(phi)).collect();
        body.extend(data.body.iter().flat_map(|&id| [Some(id), store(id)]).flatten());
        data.body = body;
    }
}

struct Demoter<'a, 'b, F> {
    cx: &'a mut Context<'b>,
    is_cut: F,
    def_blocks: PooledMap<'b, Block>,
    /// The variable of each value that has been demoted.
    variables: PooledMap<'b, Id>,
    /// The blocks that define the values that now have variables.
    demoted_blocks: Vec<Block>,
}

impl<F: Fn(&Cfg, Block, Block) -> bool> Demoter<'_, '_, F> {
    /// Reloads or rematerialises some operands of `user`, and appends the new instructions to `body`.
    fn reload(
        &mut self,
        function: &mut Function,
        user: Id,
        positions: std::ops::Range<usize>,
        block: Block,
        body: &mut Vec<Id>,
    ) {
        let Context { arena, cfg, info, .. } = &mut *self.cx;
        if arena.effect(user) == Effect::Debug || !cfg.is_reachable(block) {
            return;
        }
        let start = body.len();
        let mut pending = smallvec::SmallVec::<[_; 4]>::new();
        pending.push((user, positions));
        while let Some((user, positions)) = pending.pop() {
            for position in positions.start..positions.end.min(arena.operands(user).len()) {
                let value = arena.arg(user, position);
                let Some(def_block) =
                    self.def_blocks.get(value).filter(|&def_block| (self.is_cut)(cfg, def_block, block))
                else {
                    continue;
                };
                let again = if info.may_store(arena, value) || !can_recompute(arena, value) {
                    let variable = self.variables.get(value).unwrap_or_else(|| {
                        self.demoted_blocks.push(def_block);
                        variable_for(arena, function, value)
                    });
                    self.variables.insert(value, variable);
                    let load = arena.create(Op::Load, arena.ty(value), &[variable.into()]);
                    arena.inherit(value, load, CARRIED);
                    load
                } else {
                    let copy = arena.duplicate(value);
                    pending.push((copy, 0..usize::MAX));
                    copy
                };
                arena.operands_mut(user)[position] = again.into();
                body.push(again);
            }
        }
        // The instructions were created users first, and must run operands first.
        body[start..].reverse();
    }
}

fn variable_for(arena: &mut Arena, function: &mut Function, value: Id) -> Id {
    let variable = function.add_local(arena, arena.ty(value));
    arena.inherit(value, variable, &[Decoration::RelaxedPrecision]);
    variable
}

/// Turns each phi of `block` for which `wanted` holds into a load, with a store in each predecessor.
pub(crate) fn demote_phis(
    arena: &mut Arena,
    function: &mut Function,
    block: Block,
    wanted: impl Fn(&Arena, Id) -> bool,
) -> bool {
    let demoted: Vec<Id> = function[block].phis.extract_if(.., |phi| wanted(arena, *phi)).collect();
    for &phi in &demoted {
        let variable = variable_for(arena, function, phi);
        for (value, from) in
            arena.incoming(phi).filter(|&(value, _)| !arena.is_undef(value)).collect::<Vec<_>>()
        {
            function[from].body.push(arena.create(Op::Store, Id::NONE, &[variable.into(), value.into()]));
        }
        arena.rewrite(phi, Op::Load, &[variable.into()]);
    }
    let changed = !demoted.is_empty();
    function[block].body.splice(0..0, demoted);
    changed
}
