//! Trades access chains for extractions, and the reverse.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Module, Operand, Operands};

use super::pointers::{is_plain_access, parent_type};
use crate::context::Context;
use crate::edit::{self, Users};
use crate::facts::Facts;
use crate::flags::arguments;
use crate::steps::Job;

/// The local variable that `pointer` leads into by constant indices within its bounds, and those.
fn fixed_path(arena: &Arena, pointer: Id) -> Option<(Id, Operands)> {
    let (variable, indices) = edit::flatten_chain(arena, pointer);
    let is_local =
        arena.op(variable) == Op::Variable && arena.storage_class(variable) == Some(StorageClass::Function);
    if !is_local || indices.is_empty() {
        return None;
    }
    let (mut ty, mut path) = (arena.pointee(variable), Operands::new());
    for index in indices {
        let index = arena.constant_index(index).filter(|&index| Some(index) < arena.element_count(ty))?;
        ty = arena.element_type(ty, index);
        path.push(index.into());
    }
    Some((variable, path))
}

/// Makes each access to a fixed part of a local variable an access to the whole.
pub(crate) fn convert_local_chains(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let (facts, mut changed) = (cx.facts, false);
    edit::rewrite_body(cx.arena, function, |code, id| {
        let op = code.arena.op(id);
        if !matches!(op, Op::Load | Op::Store) || !is_plain_access(code.arena, facts, id) {
            return true;
        }
        let Some((variable, path)) = fixed_path(code.arena, code.arena.arg(id, 0)) else { return true };
        let (ty, stored) = (code.arena.pointee(variable), code.arena.arg(id, 1));
        let is_exact = op == Op::Load || code.arena.ty(stored) == code.arena.pointee(code.arena.arg(id, 0));
        if !is_exact || !facts.is_plain(code.arena, ty) {
            return true;
        }
        let whole = code.load(variable);
        code.arena.inherit(variable, whole, &[Decoration::RelaxedPrecision]);
        if op == Op::Load {
            code.arena.rewrite(id, Op::CompositeExtract, &[&[whole.into()], &path[..]].concat());
        } else {
            let updated =
                code.emit(Op::CompositeInsert, ty, &[&[stored.into(), whole.into()], &path[..]].concat());
            code.arena.inherit(variable, updated, &[Decoration::RelaxedPrecision]);
            code.arena.rewrite(id, Op::Store, &[variable.into(), updated.into()]);
        }
        changed = true;
        true
    });
    if changed {
        remove_unused_chains(cx, function);
    }
    changed
}

fn remove_unused_chains(cx: &mut Context<'_>, function: &mut Function) {
    let (arena, used) = (&*cx.arena, &mut cx.scratch.numbers);
    used.clear();
    let code = function.insts().filter(|&id| arena.debug_op(id).is_none());
    code.flat_map(|id| arena.args(id)).for_each(|arg| used.insert(arg, 0));
    for block in &mut function.blocks {
        block.body.retain(|&id| used.contains(id) || !edit::is_access_chain(arena, id));
    }
}

pub(crate) fn reduce_load_size(job: &mut Job<'_>) -> Result<bool> {
    let (threshold, facts) = (arguments::threshold(job.argument)?, Facts::of(job.module, job.options));
    Ok(narrow_loads(job.module, |arena, load, share| {
        let class = arena.storage_class(arena.arg(load, 0));
        let is_outside = matches!(
            class,
            Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::Input)
        );
        is_outside && share < threshold && is_plain_access(arena, &facts, load)
    }))
}

/// Replaces loads of structs and arrays that are only taken apart by loads of those parts, at the same place.
/// `wanted` is told the load, and the share of its elements that are used.
pub(crate) fn narrow_loads(module: &mut Module, wanted: impl Fn(&Arena, Id, f64) -> bool) -> bool {
    let users = Users::of(module);
    let mut moved = FxHashSet::default();
    edit::rewrite_code(module, |code, load| {
        if moved.contains(&load) {
            return false;
        }
        let (arena, extracts) = (&*code.arena, users.get(load));
        let (ty, pointer) = (arena.ty(load), arena.arg(load, 0));
        let is_candidate = arena.op(load) == Op::Load
            && arena.operands(load).len() == 1
            && arena.pointee(pointer) == ty
            && matches!(arena.op(ty), Op::TypeStruct | Op::TypeArray)
            && !extracts.is_empty()
            && extracts.iter().all(|&user| arena.op(user) == Op::CompositeExtract);
        if !is_candidate {
            return true;
        }
        let used: FxHashSet<_> = extracts.iter().map(|&user| arena.literal(user, 1)).collect();
        if !wanted(arena, load, used.len() as f64 / f64::from(arena.element_count(ty).unwrap_or(u32::MAX))) {
            return true;
        }
        for &extract in extracts {
            let path: Vec<u32> = code.arena.literals(extract).collect();
            let indices: Vec<Id> = path.into_iter().map(|index| code.arena.u32_constant(index)).collect();
            let part = code.chain(pointer, &indices);
            code.arena.inherit(pointer, part, &[Decoration::NonUniform]);
            code.arena.inherit(load, extract, &[Decoration::NonUniform]);
            code.arena.rewrite(extract, Op::Load, &[Operand::Id(part)]);
            code.body.push(extract);
            moved.insert(extract);
        }
        false
    });
    if !moved.is_empty() {
        crate::debug::forget_missing(module);
    }
    !moved.is_empty()
}

/// Joins the chains that step from one element of an array to another with the chain that led to the first.
pub(crate) fn join_pointer_chains(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut changed = false;
    edit::rewrite_body(cx.arena, function, |code, chain| {
        let (arena, base, step) = (&*code.arena, code.arena.arg(chain, 0), code.arena.arg(chain, 1));
        let is_step = matches!(arena.op(chain), Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        if !is_step
            || !edit::is_access_chain(arena, base)
            || arena.operands(base).len() < 2
            || arena.decorations(base).next().is_some()
        {
            return true;
        }
        let mut args: Vec<Id> = arena.args(base).collect();
        let (array, last) = (parent_type(arena, base), args.len() - 1);
        let [of_array, of_pointer] =
            [array, arena.ty(base)].map(|ty| arena.decoration_value(ty, Decoration::ArrayStride));
        if !edit::is_array(arena, array)
            || of_array != of_pointer
            || arena.shape(arena.ty(step)) != arena.shape(arena.ty(args[last]))
        {
            return true;
        }
        args.extend(arena.args(chain).skip(2));
        args[last] = code.op(Op::IAdd, arena.ty(step), &[args[last], step]);
        code.arena.rewrite(chain, Op::AccessChain, &args.into_iter().map(Operand::Id).collect::<Operands>());
        changed = true;
        true
    });
    changed
}
