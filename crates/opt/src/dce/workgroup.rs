//! Which stores to workgroup memory are dead unless their function reads the variable.
//!
//! Workgroup memory lasts for one dispatch of one entry point, and all its invocations run the same code. So if that
//! code has no live read of a variable, nothing can observe what is stored there, whatever the barriers order.

use rustc_hash::FxHashSet;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, MemoryAccess, Op};
use spirel_ir::{Arena, Function, Id};

use crate::analysis::alias;
use crate::analysis::call_graph::runs_function;
use crate::info::{ModuleInfo, TypeFlags};

/// Whether only `function` and its callees can see what `store` writes to the workgroup's `variable`.
pub(super) fn is_private_store(
    arena: &Arena,
    info: &ModuleInfo,
    function: &Function,
    store: Id,
    variable: Id,
) -> bool {
    // Blocks alias each other, and a volatile member is flagged as ordered.
    let flags = info.type_flags(arena, arena.pointee(variable));
    let is_separate = !flags.intersects(TypeFlags::BLOCK | TypeFlags::ORDERED)
        && !arena.has_decoration(variable, Decoration::Volatile)
        && arena.linkage(variable).is_none();
    // Making a store available to other invocations matters only if one of them reads it.
    let is_removable = match arena.op(store) {
        Op::Store => !MemoryAccess(arena.literal(store, 2).unwrap_or(0)).intersects(MemoryAccess::Volatile),
        _ => arena.op(store) == Op::CopyMemory && alias::is_plain_access(arena, info, store),
    };
    // With physical addressing, a pointer may lead out of another variable and into this one.
    info.logical && is_separate && is_removable && info.floats.is_entry_point(function.id)
}

/// Keeps those of the workgroup's `variables` that may be read though `function` has no live use of them: by a callee, or
/// through a pointer with which another variable is initialised.
pub(super) fn retain_escaped(arena: &Arena, function: &Function, variables: &mut Vec<Id>) {
    if function.insts().any(|id| runs_function(arena, id)) {
        return;
    }
    let holders =
        arena.globals().iter().chain(&function.locals).filter(|&&id| arena.effect(id) != Effect::Debug);
    let held: FxHashSet<Id> =
        holders.flat_map(|&id| arena.args(id)).filter(|&arg| arena.op(arg) == Op::Variable).collect();
    variables.retain(|variable| held.contains(variable));
}
