//! The passes that remove unused code or declarations, each on its own.

use spirel_core::Result;
use spirel_core::grammar::{Class, Op};
use spirel_ir::{Arena, Id};

use super::{code, globals};
use crate::options::Options;
use crate::pass_context::PassContext;

pub(crate) fn remove_dead(pcx: &mut PassContext<'_>) -> Result<()> {
    pcx.each_function("dead-code", code::run);
    let changed = globals::remove_globals(pcx.module, pcx.options, pcx.stats);
    pcx.end_stage("dead-globals", changed);
    Ok(())
}

pub(crate) fn remove_dead_constants(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(remove_unused(pcx, |arena, id| arena.op(id).class() == Some(Class::ConstantCreation)))
}

pub(crate) fn remove_dead_functions(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(remove_unused(pcx, |arena, id| arena.op(id) == Op::Function))
}

pub(crate) fn remove_dead_variables(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(remove_unused(pcx, |arena, id| matches!(arena.op(id), Op::Variable | Op::UntypedVariableKHR)))
}

/// Removes the unused globals for which `may_go` holds. Being listed by an entry point counts as a use.
pub(crate) fn remove_unused(pcx: &mut PassContext<'_>, may_go: impl Fn(&Arena, Id) -> bool) -> bool {
    let options = Options { preserve_interface: true, ..pcx.options.clone() };
    globals::remove_some_globals(pcx.module, &options, pcx.stats, &may_go)
}
