//! Restores the rules of SPIR-V that passes may break for a while. It runs last on each function that has changed.
//!
//! It demotes illegal phis to memory, hides negative constant indices, rematerialises images in the blocks that use
//! them, and drops stale debug instructions. No repair may change a value or an address, even one whose use is
//! undefined.

use smallvec::{SmallVec, smallvec};
use spirel_core::binary::MAX_INSTRUCTION_WORDS;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, ShaderDebugInfo as Debug, StorageClass};
use spirel_ir::{Arena, Block, Function, Id, IdMap, Module};

use crate::context::Context;
use crate::debug::FIRST;
use crate::info::{ModuleInfo, TypeFlags};
use crate::{demote, edit};

/// The global declarations that debug information in a function may name.
pub(crate) fn globals(module: &Module) -> IdMap<()> {
    let mut globals = IdMap::default();
    let declared = module.preamble.iter().chain(module.arena.globals());
    declared
        .filter(|&&id| module.arena.effect(id) != Effect::Allocates)
        .for_each(|&id| globals.insert(id, ()));
    globals
}

pub(crate) fn run(cx: &mut Context<'_>, function: &mut Function, globals: &IdMap<()>) -> bool {
    let has = |wanted: fn(&Context<'_>, Id) -> bool| {
        function.blocks.iter().any(|block| block.body.iter().any(|&id| wanted(cx, id)))
    };
    let has_images = function.blocks.len() > 1 && has(|cx, id| is_block_local(cx.arena, id));
    let has_debug = has(|cx, id| cx.arena.effect(id) == Effect::Debug);
    demote_illegal_phis(cx, function)
        | hide_negative_indices(cx.arena, cx.info, function)
        | (has_images && localize_images(cx, function))
        | (has_debug && fix_debug(cx, function, globals))
}

/// A signed index that has folded to a negative constant is invalid in a logical pointer. The access must stay out of
/// bounds, where robust buffer access drops it, so the chain takes a copy of the constant.
pub(crate) fn hide_negative_indices(arena: &mut Arena, info: &ModuleInfo, function: &mut Function) -> bool {
    let negative_indices = |arena: &Arena, chain: Id| {
        let first_index = match arena.op(chain) {
            Op::AccessChain | Op::InBoundsAccessChain => 1,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => 2,
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => 2,
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => 3,
            _ => return SmallVec::new(),
        };
        let is_negative = |&position: &usize| {
            let (index, ty) = (arena.arg(chain, position), arena.ty(arena.arg(chain, position)));
            let sign =
                arena.constant_bits(index).zip(arena.literal(ty, 0)).map(|(bits, width)| bits >> (width - 1));
            sign == Some(1)
                && arena.literal(ty, 1) == Some(1)
                && arena.storage_class(chain) != Some(StorageClass::PhysicalStorageBuffer)
        };
        (first_index..arena.operands(chain).len()).filter(is_negative).collect::<SmallVec<[usize; 2]>>()
    };
    let mut code = function.blocks.iter().flat_map(|block| &block.body);
    if !info.logical || code.all(|&id| negative_indices(arena, id).is_empty()) {
        return false;
    }
    edit::rewrite_body(arena, function, |code, chain| {
        for position in negative_indices(code.arena, chain) {
            let index = code.arena.arg(chain, position);
            code.arena.operands_mut(chain)[position] =
                code.op(Op::CopyObject, code.arena.ty(index), &[index]).into();
        }
        true
    });
    true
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
fn fix_debug(cx: &mut Context<'_>, function: &mut Function, globals: &IdMap<()>) -> bool {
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
