//! Replaces access chains by extracts and inserts, and joins pointer arithmetic with the chain that it starts from.

use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Operand, Operands};

use crate::analysis::alias::{escaped_locals, is_plain_access, parent_type};
use crate::context::Context;
use crate::edit;

/// The local variable that `pointer` leads into by constant indices within its bounds, and those indices.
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
    let (info, mut changed) = (cx.info, false);
    let escaped = escaped_locals(cx.arena, info, function);
    edit::rewrite_body(cx.arena, function, |code, id| {
        let op = code.arena.op(id);
        if !matches!(op, Op::Load | Op::Store) || !is_plain_access(code.arena, info, id) {
            return true;
        }
        let Some((variable, path)) = fixed_path(code.arena, code.arena.arg(id, 0)) else { return true };
        let (ty, stored) = (code.arena.pointee(variable), code.arena.arg(id, 1));
        let is_exact = op == Op::Load || code.arena.ty(stored) == code.arena.pointee(code.arena.arg(id, 0));
        if !is_exact || !info.is_plain(code.arena, ty) || escaped.contains(&variable) {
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
    let (arena, mut used) = (&*cx.arena, cx.maps.take());
    let code = function.insts().filter(|&id| arena.debug_op(id).is_none());
    code.flat_map(|id| arena.args(id)).for_each(|arg| used.insert(arg, ()));
    for block in &mut function.blocks {
        block.body.retain(|&id| used.contains(id) || !edit::is_access_chain(arena, id));
    }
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
