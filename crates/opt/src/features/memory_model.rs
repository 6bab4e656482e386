//! Moves a module from the GLSL450 memory model to Vulkan's.
//!
//! The old model says `Coherent` and `Volatile` of declarations, and the new one of each access. `qualifiers` finds the
//! accesses that each may hold for.

use rustc_hash::FxHashSet;
use spirel_core::grammar::{
    Capability, Class, Decoration, ExecutionModel, Extension, ImageOperands, Kind, MemoryAccess, MemoryModel,
    MemorySemantics, Op, Scope, StorageClass,
};
use spirel_core::{Result, Version};
use spirel_ir::{Arena, Id, Operands};

use super::qualifiers::{Declared, Qualifiers};
use crate::edit::{self, Access};
use crate::pass_context::PassContext;

pub(crate) fn upgrade(pcx: &mut PassContext<'_>) -> Result<bool> {
    let module = &mut *pcx.module;
    let Some(model) = module.preamble_of(Op::MemoryModel).next() else { return Ok(false) };
    if module.arena.literal(model, 1) != Some(MemoryModel::GLSL450.0) {
        return Ok(false);
    }
    super::require_1_3(module, pcx.env, "the Vulkan memory model")?;
    module.arena.operands_mut(model)[1] = MemoryModel::Vulkan.0.into();
    module.require(Capability::VulkanMemoryModel);
    if module.header.version < Version::V1_5 {
        edit::add_extension(module, Extension::SPV_KHR_vulkan_memory_model);
    }
    super::store_second_results(module, |_, _| true);

    let (declared, version) = (Declared::of(module), module.header.version);
    let controls = edit::entry_points(module)
        .into_iter()
        .filter(|entry| entry.model == ExecutionModel::TessellationControl);
    let in_control: FxHashSet<Id> = module.reached_from(controls.map(|entry| entry.function));
    for function in &module.functions {
        for id in function.insts() {
            let arena = &mut module.arena;
            edit::edit_accesses(arena, version, id, |arena, access| {
                upgrade_access(arena, declared.of_access(arena, id, access.pointer), access)
            });
            let mut operands = Operands::from_slice(arena.operands(id));
            upgrade_texel(arena, declared.of_value(arena.arg(id, 0)), id, &mut operands);
            upgrade_scopes(arena, &declared, in_control.contains(&function.id), id, &mut operands);
            arena.rewrite(id, arena.op(id), &operands);
        }
    }
    for id in edit::all_insts(module).collect::<Vec<_>>() {
        module.arena.remove_decoration(id, Decoration::Coherent);
        module.arena.remove_decoration(id, Decoration::Volatile);
    }
    Ok(true)
}

fn upgrade_texel(arena: &mut Arena, qualifiers: Qualifiers, id: Id, operands: &mut Operands) {
    let flag = match arena.op(id) {
        Op::ImageRead | Op::ImageSparseRead => ImageOperands::MakeTexelVisible,
        Op::ImageWrite => ImageOperands::MakeTexelAvailable,
        _ => return,
    };
    let Some(at) = edit::mask_position(arena, id, Kind::ImageOperands) else { return };
    let mut set =
        |flag: ImageOperands, scope| edit::set_flag(operands, at, Kind::ImageOperands, flag.0, scope);
    if qualifiers.contains(Qualifiers::COHERENT) {
        set(flag, Some(arena.u32_constant(Scope::QueueFamily.0)));
        set(ImageOperands::NonPrivateTexel, None);
    }
    if qualifiers.contains(Qualifiers::VOLATILE) {
        set(ImageOperands::VolatileTexel, None);
    }
}

fn upgrade_access(arena: &mut Arena, qualifiers: Qualifiers, mut access: Access<'_>) {
    let class = arena.storage_class(access.pointer);
    let scope =
        match class {
            // Shared memory was coherent without saying so.
            Some(StorageClass::Workgroup) => Some(Scope::Workgroup),
            Some(
                StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer,
            ) if qualifiers.contains(Qualifiers::COHERENT) => Some(Scope::QueueFamily),
            _ => None,
        };
    if let Some(scope) = scope {
        let flag = if access.is_write {
            MemoryAccess::MakePointerAvailable
        } else {
            MemoryAccess::MakePointerVisible
        };
        access.set(flag, Some(arena.u32_constant(scope.0)));
        access.set(MemoryAccess::NonPrivatePointer, None);
    }
    // The handle of a volatile image does not change: its texels do.
    if qualifiers.contains(Qualifiers::VOLATILE) && class != Some(StorageClass::UniformConstant) {
        access.set(MemoryAccess::Volatile, None);
    }
}

/// What the old model called the device is a queue family, and it had no sequential consistency to give.
fn upgrade_scopes(arena: &mut Arena, declared: &Declared, in_control: bool, id: Id, operands: &mut Operands) {
    let op = arena.op(id);
    let (Some(Class::Atomic | Class::Barrier), Some(entry)) = (op.class(), op.entry()) else { return };
    let is_volatile = op.class() == Some(Class::Atomic)
        && declared.of_value(arena.arg(id, 0)).contains(Qualifiers::VOLATILE);
    let orders_outputs = in_control && op == Op::ControlBarrier;
    let kinds = entry
        .operands()
        .iter()
        .map(|operand| operand.kind)
        .filter(|&kind| !matches!(kind, Kind::IdResult | Kind::IdResultType));
    let mut is_unequal = false;
    for (position, kind) in kinds.enumerate() {
        let constant = arena.arg(id, position);
        let Some(old) = arena.constant_bits(constant).map(|bits| bits as u32) else { continue };
        let new = match kind {
            Kind::IdScope if old == Scope::Device.0 => Scope::QueueFamily.0,
            Kind::IdScope if orders_outputs && position == 1 && old == Scope::Invocation.0 => {
                Scope::Workgroup.0
            }
            Kind::IdMemorySemantics => {
                let mut semantics = MemorySemantics(old & !MemorySemantics::SequentiallyConsistent.0);
                let is_ordered = semantics.intersects(
                    MemorySemantics::Acquire | MemorySemantics::Release | MemorySemantics::AcquireRelease,
                );
                if semantics.0 != old || orders_outputs && !is_ordered {
                    semantics = semantics
                        | match op {
                            Op::AtomicStore => MemorySemantics::Release,
                            _ if op == Op::AtomicLoad || is_unequal => MemorySemantics::Acquire,
                            _ => MemorySemantics::AcquireRelease,
                        };
                }
                is_unequal = true;
                let flag = |flag: MemorySemantics, holds: bool| if holds { flag.0 } else { 0 };
                semantics.0
                    | flag(MemorySemantics::Volatile, is_volatile)
                    | flag(MemorySemantics::OutputMemory, orders_outputs)
            }
            _ => old,
        };
        if new != old {
            operands[position] = arena.scalar_constant(arena.ty(constant), new.into()).into();
        }
    }
}
