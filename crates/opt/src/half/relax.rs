//! Marks operations as relaxed.

use spirel_core::Result;
use spirel_core::grammar::{Class, Decoration, Op};
use spirel_ir::{Arena, Function, Id, Module};

use super::kinds::{Kind, is_wide, kind_of};
use super::marks::{is_relaxed, marked};
use crate::pass_context::PassContext;
use crate::stats::Change;
use crate::{floats, groups};

/// `--relax-float-ops`
pub(crate) fn relax_float_ops(pcx: &mut PassContext<'_>) -> Result<()> {
    let module = &mut *pcx.module;
    let (arena, as_written) = (&module.arena, floats::as_written(module));
    let is_new =
        |&id: &Id| is_float_operation(arena, id) && !is_relaxed(arena, id) && !as_written.contains(&id);
    let mut found: Vec<Id> = module.functions.iter().flat_map(Function::insts).filter(is_new).collect();
    if !module.is_structured() && !std::mem::take(&mut found).is_empty() {
        pcx.stats.warnings.push("nothing is relaxed: only a shader can have RelaxedPrecision".into());
    }
    found.iter().for_each(|&id| module.arena.decorate(id, Decoration::RelaxedPrecision, &[]));
    pcx.stats.count(Change::Relaxed, found.len());
    pcx.end_stage("relax-float-ops", !found.is_empty());
    Ok(())
}

fn is_float_operation(arena: &Arena, id: Id) -> bool {
    let op = arena.op(id);
    let gives_floats = is_wide(arena, id)
        && (matches!(op, Op::Load | Op::CompositeExtract)
            || matches!(op.class(), Some(Class::Image | Class::Derivative)));
    gives_floats
        || kind_of(arena, id).is_some()
            && !matches!(op, Op::ConvertFToS | Op::ConvertFToU)
            && (is_wide(arena, id) || op != Op::FConvert)
}

/// The arithmetic of a shader that could be done in half precision, in order.
pub fn relaxable(module: &Module) -> Vec<Id> {
    let as_written = floats::as_written(module);
    let is_arithmetic = |&id: &Id| {
        matches!(kind_of(&module.arena, id), Some(Kind::Arithmetic(_))) && !as_written.contains(&id)
    };
    module
        .functions
        .iter()
        .filter(|_| module.is_structured())
        .flat_map(Function::insts)
        .filter(is_arithmetic)
        .collect()
}

/// Makes `ids` the only relaxed floats.
pub fn mark_relaxed(module: &mut Module, ids: &[Id]) {
    module.debug_locs_as_loaded = false;
    groups::flatten(module);
    marked(module)
        .into_iter()
        .for_each(|id| module.arena.remove_decoration(id, Decoration::RelaxedPrecision));
    ids.iter().for_each(|&id| module.arena.decorate(id, Decoration::RelaxedPrecision, &[]));
}
