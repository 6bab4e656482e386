//! Which stores to workgroup memory are dead unless their function reads the variable.
//!
//! Workgroup memory lasts for one dispatch of one entry point, and all its invocations run the same code. So if that
//! code has no live read of a variable, nothing can observe what is stored there, whatever the barriers order.

use spirel_core::grammar::{Decoration, MemoryAccess, Op};
use spirel_ir::{Arena, Function, Id};

use crate::analysis::alias;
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
    // With physical addressing, another variable may hold this one's address from the start.
    info.logical && is_separate && is_removable && info.floats.is_entry_point(function.id)
}
