//! Moves a module from the GLSL450 memory model to Vulkan's.
//!
//! The old model says `Coherent` and `Volatile` of variables, members and parameters, and the new one of each
//! access. So the two are first spread to every pointer and image that may come from such a place.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{
    Capability, Class, Decoration, ExecutionModel, Extension, ImageOperands, Kind, MemoryAccess, MemoryModel,
    MemorySemantics, Op, Scope, StorageClass,
};
use spirel_core::{Result, Version};
use spirel_ir::{Arena, Id, IdMap, Module, Operand, Operands};

use crate::edit;
use crate::steps::Job;

const COHERENT: u8 = 1;
const VOLATILE: u8 = 2;
const DECORATIONS: [(Decoration, u8); 2] =
    [(Decoration::Coherent, COHERENT), (Decoration::Volatile, VOLATILE)];

/// The decorations that hold for each pointer and image, and for anything inside each type.
struct Marks(IdMap<u8>);

fn marks_where(has: impl Fn(Decoration) -> bool) -> u8 {
    DECORATIONS.iter().filter(|row| has(row.0)).map(|row| row.1).sum()
}

impl Marks {
    fn of(module: &Module) -> Marks {
        let (arena, mut marks) = (&module.arena, Marks(IdMap::default()));
        let params: FxHashMap<Id, &[Id]> =
            module.functions.iter().map(|function| (function.id, &function.params[..])).collect();
        // Marks only grow, and a round carries them through one call or back edge.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for id in edit::all_insts(module) {
                changed |= marks.add(id, marks.derive(arena, id));
                if arena.op(id) == Op::FunctionCall {
                    for (&param, arg) in params
                        .get(&arena.arg(id, 0))
                        .copied()
                        .unwrap_or_default()
                        .iter()
                        .zip(arena.args(id).skip(1))
                    {
                        changed |= marks.add(param, marks.get(arg));
                    }
                }
            }
            for function in &module.functions {
                let returns = function.blocks.iter().filter(|block| arena.op(block.exit) == Op::ReturnValue);
                changed |= marks.add(
                    function.id,
                    returns.fold(0, |all, block| all | marks.get(arena.arg(block.exit, 0))),
                );
            }
        }
        marks
    }

    fn get(&self, id: Id) -> u8 {
        self.0.get(id).unwrap_or(0)
    }

    fn add(&mut self, id: Id, marks: u8) -> bool {
        let old = self.get(id);
        self.0.insert(id, old | marks);
        old | marks != old
    }

    fn derive(&self, arena: &Arena, id: Id) -> u8 {
        let own = marks_where(|decoration| arena.has_decoration(id, decoration));
        let first = arena.arg(id, 0);
        let is_handle = || matches!(arena.op(arena.ty(id)), Op::TypeImage | Op::TypeSampledImage);
        own | match arena.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain => {
                self.get(first) | along(arena, arena.pointee(first), arena.args(id).skip(1))
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.get(first) | along(arena, arena.pointee(first), arena.args(id).skip(2))
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                self.get(arena.arg(id, 1)) | along(arena, first, arena.args(id).skip(2))
            }
            Op::Load if is_handle() => self.get(first),
            Op::ImageTexelPointer | Op::Image | Op::SampledImage | Op::CopyObject | Op::FunctionCall => {
                self.get(first)
            }
            Op::Phi | Op::Select | Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => {
                arena.args(id).fold(0, |all, arg| all | self.get(arg))
            }
            _ => 0,
        }
    }

    /// What holds for an access to all that `pointer` points to.
    fn of_access(&self, arena: &Arena, pointer: Id) -> u8 {
        self.get(pointer) | self.get(arena.pointee(pointer))
    }
}

/// The marks of the members that some indices pass through.
fn along(arena: &Arena, mut ty: Id, indices: impl Iterator<Item = Id>) -> u8 {
    let mut marks = 0;
    for index in indices {
        let member = arena.constant_index(index).unwrap_or(0);
        marks |= marks_where(|decoration| arena.member_value(ty, member, decoration).is_some());
        ty = arena.element_type(ty, member);
    }
    marks
}

pub(crate) fn upgrade(job: &mut Job<'_>) -> Result<bool> {
    let module = &mut *job.module;
    let Some(model) = module.preamble_of(Op::MemoryModel).next() else { return Ok(false) };
    if module.arena.literal(model, 1) != Some(MemoryModel::GLSL450.0) {
        return Ok(false);
    }
    super::require_1_3(module, job.env, "the Vulkan memory model")?;
    module.arena.operands_mut(model)[1] = MemoryModel::Vulkan.0.into();
    module.require(Capability::VulkanMemoryModel);
    if module.header.version < Version::V1_5 {
        edit::add_extension(module, Extension::SPV_KHR_vulkan_memory_model);
    }
    super::store_second_results(module, |_, _| true);

    let (marks, version) = (Marks::of(module), module.header.version);
    let controls = edit::entry_points(module)
        .into_iter()
        .filter(|entry| entry.model == ExecutionModel::TessellationControl);
    let in_control: FxHashSet<Id> = module.reached_from(controls.map(|entry| entry.function));
    for function in &module.functions {
        for id in function.insts() {
            let arena = &mut module.arena;
            let mut operands = Operands::from_slice(arena.operands(id));
            upgrade_access(arena, &marks, version, id, &mut operands);
            upgrade_scopes(arena, &marks, in_control.contains(&function.id), id, &mut operands);
            arena.rewrite(id, arena.op(id), &operands);
        }
    }
    for id in edit::all_insts(module).collect::<Vec<_>>() {
        DECORATIONS.iter().for_each(|row| module.arena.remove_decoration(id, row.0));
    }
    Ok(true)
}

fn upgrade_access(arena: &mut Arena, marks: &Marks, version: Version, id: Id, operands: &mut Operands) {
    let (op, first, second) = (arena.op(id), arena.arg(id, 0), arena.arg(id, 1));
    let (available, visible) = (MemoryAccess::MakePointerAvailable, MemoryAccess::MakePointerVisible);
    let memory = edit::mask_position(arena, id, Kind::MemoryAccess);
    match (op, memory) {
        (Op::Load | Op::CooperativeMatrixLoadNV, Some(at)) => {
            mark_pointer(arena, marks, operands, at, first, visible)
        }
        (Op::Store | Op::CooperativeMatrixStoreNV, Some(at)) => {
            mark_pointer(arena, marks, operands, at, first, available)
        }
        (Op::CopyMemory | Op::CopyMemorySized, Some(at)) if version < Version::V1_4 => {
            mark_pointer(arena, marks, operands, at, first, available);
            mark_pointer(arena, marks, operands, at, second, visible);
        }
        (Op::CopyMemory | Op::CopyMemorySized, Some(at)) => {
            let [mut target, mut source] = edit::copy_masks(&operands[at..]);
            mark_pointer(arena, marks, &mut target, 0, first, available);
            mark_pointer(arena, marks, &mut source, 0, second, visible);
            operands.truncate(at);
            for side in [&target, &source].into_iter().filter(|_| !target.is_empty() || !source.is_empty()) {
                operands.extend_from_slice(if side.is_empty() { &[Operand::Literal(0)] } else { side });
            }
        }
        (Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite, _) => {
            let Some(at) = edit::mask_position(arena, id, Kind::ImageOperands) else { return };
            let mut set =
                |flag: ImageOperands, scope| edit::set_flag(operands, at, Kind::ImageOperands, flag.0, scope);
            if marks.get(first) & COHERENT != 0 {
                let flag = if op == Op::ImageWrite {
                    ImageOperands::MakeTexelAvailable
                } else {
                    ImageOperands::MakeTexelVisible
                };
                set(flag, Some(arena.u32_constant(Scope::QueueFamily.0)));
                set(ImageOperands::NonPrivateTexel, None);
            }
            if marks.get(first) & VOLATILE != 0 {
                set(ImageOperands::VolatileTexel, None);
            }
        }
        _ => {}
    }
}

fn mark_pointer(
    arena: &mut Arena,
    marks: &Marks,
    operands: &mut Operands,
    at: usize,
    pointer: Id,
    flag: MemoryAccess,
) {
    let held = marks.of_access(arena, pointer);
    let scope =
        match arena.storage_class(pointer) {
            // Shared memory was coherent without saying so.
            Some(StorageClass::Workgroup) => Some(Scope::Workgroup),
            Some(
                StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer,
            ) if held & COHERENT != 0 => Some(Scope::QueueFamily),
            _ => None,
        };
    if let Some(scope) = scope {
        edit::set_flag(operands, at, Kind::MemoryAccess, flag.0, Some(arena.u32_constant(scope.0)));
        edit::set_flag(operands, at, Kind::MemoryAccess, MemoryAccess::NonPrivatePointer.0, None);
    }
    // The handle of a volatile image does not change: its texels do.
    if held & VOLATILE != 0 && arena.storage_class(pointer) != Some(StorageClass::UniformConstant) {
        edit::set_flag(operands, at, Kind::MemoryAccess, MemoryAccess::Volatile.0, None);
    }
}

/// What the old model called the device is a queue family, and it had no sequential consistency to give.
fn upgrade_scopes(arena: &mut Arena, marks: &Marks, in_control: bool, id: Id, operands: &mut Operands) {
    let op = arena.op(id);
    let (Some(Class::Atomic | Class::Barrier), Some(entry)) = (op.class(), op.entry()) else { return };
    let is_volatile = op.class() == Some(Class::Atomic) && marks.get(arena.arg(id, 0)) & VOLATILE != 0;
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
