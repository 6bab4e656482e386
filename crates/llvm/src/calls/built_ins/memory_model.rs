//! Decodes the arguments in which OpenCL C states memory orders, scopes and fence flags.
//!
//! An argument that is not a constant is taken to be the strongest, which is right for every value.

use spirel_core::grammar::{MemorySemantics, Scope};
use spirel_ir::Id;

use crate::builder::Builder;
use crate::model::Ordering;

/// Reads a `memory_order`.
pub fn ordering(b: &Builder, order: Id) -> Ordering {
    match b.constant_bits(order) {
        Some(0) => Ordering::Relaxed,
        Some(2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcquireRelease,
        _ => Ordering::Sequential,
    }
}

/// Reads a `memory_scope`.
pub fn scope(b: &Builder, scope: Id) -> Scope {
    match b.constant_bits(scope) {
        Some(0) => Scope::Invocation,
        Some(1) => Scope::Workgroup,
        Some(2) => Scope::Device,
        Some(4) => Scope::Subgroup,
        _ => Scope::CrossDevice,
    }
}

/// The memory that `cl_mem_fence_flags` name.
pub fn fenced_memory(b: &Builder, flags: Id) -> u32 {
    const FLAGS: [(u64, MemorySemantics); 3] = [
        (1, MemorySemantics::WorkgroupMemory),
        (2, MemorySemantics::CrossWorkgroupMemory),
        (4, MemorySemantics::ImageMemory),
    ];
    let flags = b.constant_bits(flags).unwrap_or(u64::MAX);
    FLAGS.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, memory)| memory.0).sum()
}
