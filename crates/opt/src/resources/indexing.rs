//! Replaces a variable index into an array of descriptors by a switch over constant ones.
//!
//! A handle cannot pass through a phi. So each case computes the handle anew, and also holds the instruction
//! that uses it. An index beyond the array, which is undefined, takes the last element.

use std::collections::BTreeSet;

use spirel_core::Result;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Block, BlockData, Function, Id, Operand, Operands};

use crate::context::Context;
use crate::info::TypeFlags;
use crate::pass_context::PassContext;
use crate::{dce, edit, inline};

/// The most cases of one switch.
const MAX_CASES: u32 = 16_000;

/// An instruction that uses a descriptor which an index chooses.
struct Access {
    /// The handles and pointers that it needs, each after those that it is made from, and then itself.
    slice: Vec<Id>,
    /// The access chain among them that has the index.
    chain: Id,
    count: u32,
}

pub(crate) fn replace_variable_indices(pcx: &mut PassContext<'_>) -> Result<()> {
    pcx.each_function("replace-desc-array-access-using-var-index", replace_in);
    let arena = &pcx.module.arena;
    let chains = edit::all_insts(pcx.module).filter(|&id| chooses_descriptor(arena, id));
    for variable in chains.map(|chain| arena.arg(chain, 0)).collect::<BTreeSet<_>>() {
        if pcx.module.arena.op(pcx.module.arena.pointee(variable)) == Op::TypeArray {
            let reason = "keeps a variable index: no switch can cover its length, or a handle from it leaves the function";
            return Err(pcx
                .error_about(variable, reason)
                .with_help("put -O before this flag, and specialise the length"));
        }
        // A device that has such arrays can index them.
        pcx.warn(variable, "keeps a variable index, as its length is unbounded");
    }
    Ok(())
}

/// Whether `chain` has a variable index into an array of descriptors.
fn chooses_descriptor(arena: &Arena, chain: Id) -> bool {
    let (variable, index) = (arena.arg(chain, 0), arena.arg(chain, 1));
    edit::is_access_chain(arena, chain)
        && index.is_some()
        && !arena.is_constant(index)
        && arena.binding_of(variable).is_some()
        && edit::is_array(arena, arena.pointee(variable))
}

fn replace_in(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (mut next, mut changed) = (0, false);
    // The blocks that this adds are visited too, for the indices that are left in them.
    while next < function.blocks.len() {
        let block = Block(next as u32);
        let found = function[block].body.iter().enumerate().find_map(|(at, &id)| Some((at, access(cx, id)?)));
        match found {
            None => next += 1,
            Some(_) if cx.arena.op(function[block].merge) == Op::LoopMerge => {
                inline::empty_loop_header(cx, function, block)
            }
            Some((at, access)) => {
                expand(cx.arena, function, block, at, &access);
                changed = true;
            }
        }
    }
    if changed {
        cx.normalize(function);
        dce::run(cx, function);
    }
    changed
}

/// Whether `id` is a pointer or a handle that can be computed again.
fn is_step(cx: &Context<'_>, id: Id) -> bool {
    match cx.arena.op(id) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::ImageTexelPointer | Op::SampledImage | Op::Image => {
            true
        }
        Op::Load => {
            cx.info.type_flags(cx.arena, cx.arena.ty(id)).intersects(TypeFlags::HANDLE)
                && cx.arena.storage_class(cx.arena.arg(id, 0)) == Some(StorageClass::UniformConstant)
        }
        Op::CopyObject => cx
            .info
            .type_flags(cx.arena, cx.arena.ty(id))
            .intersects(TypeFlags::HANDLE | TypeFlags::VARIABLE_POINTER),
        _ => false,
    }
}

fn access(cx: &Context<'_>, user: Id) -> Option<Access> {
    let arena = &*cx.arena;
    let can_join = || !arena.ty(user).is_some() || cx.info.is_plain(arena, arena.ty(user));
    if is_step(cx, user) || arena.effect(user) == Effect::Debug || !can_join() {
        return None;
    }
    let (mut slice, mut stack) = (Vec::new(), vec![user]);
    while let Some(&id) = stack.last() {
        match arena.args(id).find(|&arg| is_step(cx, arg) && !slice.contains(&arg)) {
            Some(missing) => stack.push(missing),
            None => slice.extend(stack.pop()),
        }
    }
    let (chain, count) =
        slice.iter().filter(|&&chain| chooses_descriptor(arena, chain)).find_map(|&chain| {
            let count = arena.element_count(arena.pointee(arena.arg(chain, 0)))?;
            (1..=MAX_CASES).contains(&count).then_some((chain, count))
        })?;
    Some(Access { slice, chain, count })
}

fn expand(arena: &mut Arena, function: &mut Function, block: Block, at: usize, access: &Access) {
    let (user, index) = (function[block].body[at], arena.arg(access.chain, 1));
    let rest = function.split(arena, block, at);
    function[rest].body.remove(0);
    let (mut cases, mut results) = (Operands::new(), Operands::new());
    for element in 0..access.count {
        let mut body: Vec<Id> = Vec::new();
        for &id in &access.slice {
            let copy = arena.duplicate(id);
            arena.map_args(copy, |arg| {
                access.slice.iter().position(|&step| step == arg).map_or(arg, |at| body[at])
            });
            if id == access.chain {
                arena.operands_mut(copy)[1] = arena.u32_constant(element).into();
                arena.remove_decoration(copy, Decoration::NonUniform);
            }
            body.push(copy);
        }
        let result = body[body.len() - 1];
        let terminator = arena.create(Op::Branch, Id::NONE, &[rest.into()]);
        let case = function.push_block(BlockData { body, terminator, ..BlockData::default() });
        results.extend([result.into(), case.into()]);
        if element + 1 == access.count {
            cases.insert_many(0, [index.into(), case.into()]);
        } else {
            let is_wide = arena.literal(arena.ty(index), 0) > Some(32);
            cases.extend(
                [Operand::Literal(element)].into_iter().chain(is_wide.then_some(Operand::Literal(0))),
            );
            cases.push(case.into());
        }
    }
    arena.rewrite(function[block].terminator, Op::Switch, &cases);
    function[block].merge = arena.create(Op::SelectionMerge, Id::NONE, &[rest.into(), 0.into()]);
    if !matches!(arena.op(arena.ty(user)), Op::Nop | Op::TypeVoid) {
        arena.rewrite(user, Op::Phi, &results);
        edit::retain_annotations(arena, user, |arena, annotation| {
            arena.op(annotation) == Op::Name
                || matches!(
                    arena.literal(annotation, 0).map(Decoration),
                    Some(Decoration::RelaxedPrecision | Decoration::NonUniform)
                )
        });
        function[rest].phis.push(user);
    }
}
