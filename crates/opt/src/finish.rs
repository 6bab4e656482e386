//! Restores the rules of SPIR-V that passes may break for a while. It runs last on each function that has changed.
//!
//! It demotes illegal phis to memory, hides negative constant indices, rematerialises images in the blocks that use
//! them, and drops stale debug instructions. No repair may change a value or an address, even one whose use is
//! undefined.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use spirel_core::binary::MAX_INSTRUCTION_WORDS;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, ShaderDebugInfo as Debug, StorageClass};
use spirel_ir::{Arena, Block, Function, Id, IdSet, Module};

use crate::context::Context;
use crate::debug::FIRST;
use crate::info::{ModuleInfo, TypeFlags};
use crate::{demote, edit};

/// The global declarations that debug information in a function may name.
pub(crate) fn globals(module: &Module) -> IdSet {
    let mut globals = IdSet::for_arena(&module.arena);
    let declared = module.preamble.iter().chain(module.arena.globals());
    declared.filter(|&&id| module.arena.effect(id) != Effect::Allocates).for_each(|&id| globals.insert(id));
    globals
}

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function, globals: &IdSet) -> bool {
    let (mut has_images, mut has_debug) = (false, false);
    for block in &function.blocks {
        for &id in &block.body {
            has_images |= is_block_local(cx.arena, id);
            has_debug |= cx.arena.effect(id) == Effect::Debug;
        }
    }
    has_images &= function.blocks.len() > 1;
    demote_illegal_phis(cx, function)
        | hide_negative_indices(cx.arena, cx.info, function)
        | (has_images && localize_images(cx, function))
        | (has_debug && fix_debug(cx, function, globals))
}

/// A signed index that has folded to a negative constant is invalid in a logical pointer. The access must stay out of
/// bounds, where robust buffer access drops it, so the chain takes a copy of the constant.
pub(crate) fn hide_negative_indices(arena: &mut Arena, info: &ModuleInfo, function: &mut Function) -> bool {
    let mut code = function.blocks.iter().map(|block| &block.body);
    let has_one =
        |&id: &Id| index_positions(arena, id).any(|position| is_negative_index(arena, id, position));
    if !info.logical || !code.any(|body| body.iter().any(has_one)) {
        return false;
    }
    edit::rewrite_body(arena, function, |code, chain| {
        for position in index_positions(code.arena, chain) {
            if !is_negative_index(code.arena, chain, position) {
                continue;
            }
            let index = code.arena.arg(chain, position);
            code.arena.operands_mut(chain)[position] =
                code.op(Op::CopyObject, code.arena.ty(index), &[index]).into();
        }
        true
    });
    true
}

/// The positions of the indices of `id`, if it is an access chain.
#[inline]
fn index_positions(arena: &Arena, id: Id) -> Range<usize> {
    let first = match arena.op(id) {
        Op::AccessChain | Op::InBoundsAccessChain => 1,
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => 2,
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => 2,
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => 3,
        _ => return 0..0,
    };
    first..arena.operands(id).len()
}

#[inline]
fn is_negative_index(arena: &Arena, chain: Id, position: usize) -> bool {
    let index = arena.arg(chain, position);
    // A signed literal is sign-extended to whole words.
    arena.op(index) == Op::Constant
        && arena.operands(index).last().is_some_and(|word| word.bits() >> 31 == 1)
        && arena.literal(arena.ty(index), 1) == Some(1)
        && arena.storage_class(chain) != Some(StorageClass::PhysicalStorageBuffer)
}

/// Demotes to memory the phis that SPIR-V cannot have: those of handles, whose variables were promoted in the hope that
/// their branches would fold, and those with more operands than an instruction can hold.
fn demote_illegal_phis(cx: &mut Context<'_>, function: &mut Function) -> bool {
    const MAX_OPERANDS: usize = MAX_INSTRUCTION_WORDS - 3;
    let info = cx.info;
    let forbidden = if info.has_handle_phis {
        TypeFlags::STORAGE_ONLY
    } else {
        TypeFlags::STORAGE_ONLY | TypeFlags::HANDLE
    };
    let is_illegal = |arena: &Arena, phi| {
        info.type_flags(arena, arena.ty(phi)).intersects(forbidden)
            || arena.operands(phi).len() > MAX_OPERANDS
    };
    function.block_ids().fold(false, |changed, block| {
        let has_phis = !function[block].phis.is_empty();
        changed | (has_phis && demote::demote_phis(cx.arena, function, block, is_illegal))
    })
}

/// Whether `id` gives an image or a sampler that may be used only in its own block.
#[inline]
fn is_block_local(arena: &Arena, id: Id) -> bool {
    match arena.op(id) {
        Op::SampledImage => true,
        Op::Load if arena.storage_class(arena.arg(id, 0)) != Some(StorageClass::UniformConstant) => false,
        Op::Load | Op::Image | Op::CopyObject => {
            matches!(arena.op(arena.ty(id)), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
        }
        _ => false,
    }
}

/// Rematerialises images and samplers in each block that uses them.
fn localize_images(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (arena, mut local) = (&mut *cx.arena, cx.maps.take::<Id>());
    let mut changed = false;
    for block in &mut function.blocks {
        local.clear();
        for id in std::mem::take(&mut block.body) {
            // A copy goes before its user, once its own operands are in this block.
            let mut pending: SmallVec<[Id; 4]> = smallvec![id];
            while let Some(&user) = pending.last() {
                let is_foreign = |&arg: &Id| is_block_local(arena, arg) && !local.contains(arg);
                let foreign =
                    arena.args(user).find(is_foreign).filter(|_| arena.effect(user) != Effect::Debug);
                match foreign {
                    Some(image) => {
                        let copy = arena.duplicate(image);
                        local.insert(image, copy);
                        pending.push(copy);
                        changed = true;
                    }
                    None => {
                        arena.map_args(user, |arg| local.get(arg).unwrap_or(arg));
                        local.insert(user, user);
                        block.body.extend(pending.pop());
                    }
                }
            }
        }
    }
    if changed {
        remove_unused_images(cx, function);
    }
    changed
}

fn remove_unused_images(cx: &mut Context<'_>, function: &mut Function) {
    let (arena, mut used) = (&*cx.arena, cx.maps.take());
    let others = function.blocks.iter().flat_map(|block| block.phis.iter().chain([&block.terminator]));
    others.flat_map(|&id| arena.args(id)).for_each(|value| used.insert(value, ()));
    for block in function.blocks.iter_mut().rev() {
        block.body.reverse();
        block.body.retain(|&id| {
            let is_kept = used.contains(id) || !is_block_local(arena, id);
            if is_kept && arena.effect(id) != Effect::Debug {
                arena.args(id).for_each(|value| used.insert(value, ()));
            }
            is_kept
        });
        block.body.reverse();
    }
}

/// Fixes or drops the debug instructions that name a removed value. Their operands are weak uses.
fn fix_debug(cx: &mut Context<'_>, function: &mut Function, globals: &IdSet) -> bool {
    let (arena, mut def_blocks) = (&mut *cx.arena, cx.maps.take::<Block>());
    let everywhere = function.params.iter().chain(&function.locals).chain([&function.id]);
    everywhere.for_each(|&id| def_blocks.insert(id, Block::ENTRY));
    let (mut changed, mut definitions) = (false, Vec::new());
    for block in function.block_ids() {
        let data = &mut function[block];
        data.phis.iter().for_each(|&phi| def_blocks.insert(phi, block));
        data.body.retain(|&id| {
            let is_known = |value: Id| {
                let is_here =
                    def_blocks.get(value).is_some_and(|def_block| cx.cfg.dominates(def_block, block));
                globals.contains(value)
                    || arena.is_undef(value)
                    || is_here && arena.op(value) != Op::SampledImage
            };
            let subject = arena.arg(id, FIRST + 1);
            let keep = match arena.debug_op(id) {
                None => true,
                Some(Debug::DebugFunctionDefinition) if block != Block::ENTRY => {
                    definitions.push(id);
                    false
                }
                Some(Debug::DebugDeclare)
                    if !matches!(arena.op(subject), Op::Variable | Op::FunctionParameter) =>
                {
                    false
                }
                Some(_) if arena.args(id).all(is_known) => true,
                // Saying that the value is unknown keeps a debugger from showing the one before.
                Some(Debug::DebugValue) => {
                    let mut others = (0..arena.operands(id).len()).filter(|&at| at != FIRST + 1);
                    let only_value_is_lost =
                        others.all(|at| arena.operands(id)[at].id().is_none() || is_known(arena.arg(id, at)));
                    let keep = only_value_is_lost
                        && arena.shape(arena.ty(subject)).is_some()
                        && cx.info.is_plain(arena, arena.ty(subject));
                    if keep {
                        arena.operands_mut(id)[FIRST + 1] = arena.undef(arena.ty(subject)).into();
                    }
                    keep
                }
                Some(_) => false,
            };
            def_blocks.insert(id, block);
            changed |= !keep;
            keep
        });
    }
    function[Block::ENTRY].body.splice(0..0, definitions);
    changed
}
