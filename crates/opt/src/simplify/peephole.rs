//! The simplifications of one instruction that are written in Rust, because no rule can express them.

use spirel_core::grammar::{Decoration, Op};
use spirel_core::scalar;
use spirel_ir::{Arena, Function, Id, Operands};

use super::lanes::is_transparent;
use super::simpler::Simpler;
use super::{aggregates, chains, vectors};
use crate::context::Context;
use crate::fold::{fold, fold_with};
use crate::info::ModuleInfo;

/// The fast path: whether `id` is arithmetic on a value that is neither a constant nor a select, so that nothing here
/// applies to it.
#[inline]
pub(super) fn is_irreducible(arena: &Arena, id: Id) -> bool {
    let is_opaque = |arg: Id| !arena.is_constant(arg) && arena.op(arg) != Op::Select;
    (Op::ConvertFToU..=Op::BitCount).contains(&arena.op(id))
        && arena.op(id) != Op::Select
        && arena.args(id).any(is_opaque)
}

#[inline]
pub(super) fn simplify(arena: &mut Arena, info: &ModuleInfo, id: Id) -> Option<Simpler> {
    let is_vector = |id: Id| arena.op(arena.ty(id)) == Op::TypeVector;
    match arena.op(id) {
        Op::Undef => Some(Simpler::Value(arena.undef(arena.ty(id)))),
        Op::CopyObject => Some(Simpler::Value(arena.arg(id, 0))),
        Op::AccessChain | Op::InBoundsAccessChain => chains::join_chains(arena, id),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => chains::without_element(arena, id),
        Op::CopyLogical => aggregates::copy_logical(arena, id),
        Op::Select => vectors::select(arena, id),
        Op::VectorExtractDynamic | Op::VectorInsertDynamic => vectors::make_static(arena, id),
        Op::CompositeExtract => aggregates::extract(arena, info, id),
        Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle if is_vector(id) => {
            vectors::rebuild(arena, info, id)
        }
        Op::CompositeInsert => aggregates::insert(arena, id),
        Op::CompositeConstruct => aggregates::construct(arena, info, id),
        _ => Some(Simpler::Inst(Op::Select, fold_both_ways(arena, info, id)?)),
    }
}

/// Folds `op(select(c, a, b), k)` into `select(c, op(a, k), op(b, k))`, where `a`, `b` and `k` are constants. Returns
/// the select's operands.
#[inline]
fn fold_both_ways(arena: &mut Arena, info: &ModuleInfo, id: Id) -> Option<Operands> {
    let select = {
        let is_input = |&arg: &Id| !arena.is_constant(arg) && arena.op(arg) != Op::ExtInstImport;
        let mut inputs = arena.args(id).filter(is_input);
        inputs.next().filter(|&first| arena.op(first) == Op::Select && inputs.next().is_none())?
    };
    let [condition, yes, no] = [0, 1, 2].map(|position| arena.arg(select, position));
    let is_lanewise = scalar::signature(arena.operation(id).0).is_some()
        && arena.shape(arena.ty(id))?.lanes() == arena.shape(arena.ty(select))?.lanes();
    if !is_lanewise
        || !is_transparent(arena, select)
        || arena.decorations(id).any(|found| found.0 != Decoration::RelaxedPrecision)
    {
        return None;
    }
    let mut result = |arm: Id| fold(arena, info, id, |arg| if arg == select { arm } else { arg });
    Some(Operands::from_slice(&[condition.into(), result(yes)?.into(), result(no)?.into()]))
}

/// Folds `id`, with the float demands of the function that is being swept.
#[inline]
pub(super) fn fold_in_sweep(cx: &mut Context<'_>, function: &Function, id: Id) -> Option<Id> {
    let (info, demands) = (cx.info, &cx.analyses.demands);
    fold_with(cx.arena, info, id, |arg| arg, |arena| demands.is_as_written(arena, &info.floats, function, id))
}
