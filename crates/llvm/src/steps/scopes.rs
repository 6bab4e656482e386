//! `scopes`: gives atomics and barriers only the scopes and memory orders that the OpenCL environment allows.
//!
//! A scope may always be widened, and an order strengthened. OpenCL 1.2 has only relaxed atomics, so there a stronger
//! order becomes the fences that its programmers would write.

use spirel_core::grammar::{Class, MemorySemantics, Op, Scope};
use spirel_core::target::Api;
use spirel_core::{Result, Version};
use spirel_ir::Id;

use crate::builder::Builder;

const SEQUENTIAL: u32 = MemorySemantics::SequentiallyConsistent.0;
const ACQUIRES: u32 = MemorySemantics::Acquire.0 | MemorySemantics::AcquireRelease.0 | SEQUENTIAL;
const RELEASES: u32 = MemorySemantics::Release.0 | MemorySemantics::AcquireRelease.0 | SEQUENTIAL;

pub fn run(b: &mut Builder) -> Result<()> {
    let env = b.target.features.env;
    if !matches!(env.api, Api::OpenCl | Api::OpenClEmbedded) {
        return Ok(());
    }
    b.replace(|b, id| {
        let op = b.op(id);
        let is_atomic = op.class() == Some(Class::Atomic);
        // The memory scope precedes the semantics.
        let scope_position = match op {
            Op::MemoryBarrier => 0,
            _ if is_atomic || op == Op::ControlBarrier => 1,
            _ => return Ok(None),
        };
        if env.api_version < Version::new(2, 0) {
            return Ok(if is_atomic {
                Some(relax_atomic(b, id))
            } else {
                order_barrier(b, id, scope_position)
            });
        }
        let is_too_narrow = match b.constant_index(b.arg(id, scope_position)).map(Scope) {
            Some(Scope::Invocation) => is_atomic,
            Some(Scope::Subgroup) => env.api_version < Version::new(2, 1),
            _ => false,
        };
        if is_too_narrow {
            set(b, id, scope_position, Scope::Workgroup.0);
        }
        Ok(None)
    })
}

fn set(b: &mut Builder, id: Id, position: usize, number: u32) {
    let constant = b.u32_constant(number);
    b.operands_mut(id)[position] = constant.into();
}

/// Semantics that are not constant are taken to be the strongest.
fn semantics_at(b: &Builder, id: Id, position: usize) -> u32 {
    b.constant_index(b.arg(id, position)).unwrap_or(SEQUENTIAL | Builder::SHARED_MEMORY)
}

fn order_barrier(b: &mut Builder, id: Id, scope_position: usize) -> Option<Id> {
    let memory = semantics_at(b, id, scope_position + 1) & !(ACQUIRES | RELEASES);
    set(b, id, scope_position, Scope::Workgroup.0);
    set(b, id, scope_position + 1, SEQUENTIAL | memory);
    None
}

fn relax_atomic(b: &mut Builder, id: Id) -> Id {
    let order = semantics_at(b, id, 2);
    let fence_if = |b: &mut Builder, orders: u32| {
        if order & orders != 0 {
            b.fence(Scope::Workgroup, SEQUENTIAL | Builder::SHARED_MEMORY);
        }
    };
    let relaxed = b.duplicate(id);
    set(b, relaxed, 1, Scope::Device.0);
    set(b, relaxed, 2, 0);
    if matches!(b.op(id), Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak) {
        set(b, relaxed, 3, 0);
    }
    fence_if(b, RELEASES);
    b.function[b.block].body.push(relaxed);
    fence_if(b, ACQUIRES);
    if b.ty(id).is_some() { relaxed } else { Id::NONE }
}
