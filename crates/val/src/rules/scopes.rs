//! Scopes and memory semantics, as operands of barriers, atomics, group operations and memory accesses.

use spirel_core::grammar::{Class, MemoryModel, MemorySemantics as Semantics, Scope};

use crate::prelude::*;
use crate::signature::want::I32;

const CODE: &str = "bad-scope";
/// The stages whose invocations can wait for each other.
pub const SHARING: Stages = Stages::WORKGROUP.and(stages!(TessellationControl));
const ORDERS: u32 = Semantics::Acquire.0
    | Semantics::Release.0
    | Semantics::AcquireRelease.0
    | Semantics::SequentiallyConsistent.0;
pub(super) const ACQUIRES: Semantics = Semantics(Semantics::Acquire.0 | Semantics::AcquireRelease.0);
pub(super) const RELEASES: Semantics = Semantics(Semantics::Release.0 | Semantics::AcquireRelease.0);
pub(super) const VULKAN_STORAGE: Semantics = Semantics(
    Semantics::UniformMemory.0
        | Semantics::WorkgroupMemory.0
        | Semantics::ImageMemory.0
        | Semantics::OutputMemory.0,
);

/// The value of a scope or memory semantics operand, if it is a constant.
fn fixed(inst: Node<'_>, value: Node<'_>, name: &str) -> Result<Option<u32>> {
    let module = inst.module;
    I32.require(inst, value, name)?;
    let may_specialize =
        module.has(Capability::CooperativeMatrixNV) || module.has(Capability::CooperativeMatrixKHR);
    ensure!(
        !module.is_shader || value.value().is_some() || may_specialize && value.is_constant(),
        "in a shader, {name} must be a constant"
    );
    Ok(value.value().map(|value| value as u32))
}

fn scope(inst: Node<'_>, value: Node<'_>) -> Result<Option<Scope>> {
    let scope = fixed(inst, value, "a scope")?.map(Scope);
    ensure!(scope.is_none_or(|scope| scope.entry().is_some()), "{value} is not a known scope");
    Ok(scope)
}

pub fn execution(inst: Node<'_>, value: Node<'_>) -> Check {
    let (module, op) = (inst.module, inst.op);
    if matches!(op, op!(ControlBarrierArriveEXT | ControlBarrierWaitEXT)) {
        inst.only_in(stages!(GLCompute | Kernel), "SplitBarrierEXT-13552", op)?;
    }
    let Some(scope) = scope(inst, value)? else { return Ok(()) };
    let is_group = op.class() == Some(Class::NonUniform) || op == Op::GroupNonUniformRotateKHR;
    let is_split = matches!(op, op!(ControlBarrierArriveEXT | ControlBarrierWaitEXT));
    let is_local = matches!(scope, Scope::Workgroup | Scope::Subgroup);
    if module.is_vulkan {
        ensure!(!is_group || scope == Scope::Subgroup, vuid "None-04642", "the scope of {op} must be Subgroup, not {scope}");
        let vuid = if is_split { "OpControlBarrierArriveEXT-13553" } else { "None-04636" };
        ensure!(is_local, vuid vuid, "an execution scope must be Workgroup or Subgroup, not {scope}");
        if scope == Scope::Workgroup {
            let vuid = if op == Op::ControlBarrier { "OpControlBarrier-04682" } else { "None-04637" };
            inst.only_in(SHARING, vuid, "the execution scope Workgroup")?;
        }
    }
    ensure!(!is_group || is_local, "the scope of {op} must be Workgroup or Subgroup, not {scope}");
    Ok(())
}

pub fn memory(inst: Node<'_>, value: Node<'_>) -> Check {
    let module = inst.module;
    let Some(scope) = scope(inst, value)? else { return Ok(()) };
    let has_model = module.has(Capability::VulkanMemoryModel);
    ensure!(
        scope != Scope::QueueFamily || has_model,
        "the scope {scope} needs the capability VulkanMemoryModel"
    );
    ensure!(
        scope != Scope::Device || !has_model || module.has(Capability::VulkanMemoryModelDeviceScope),
        "under the Vulkan memory model, the scope Device needs the capability VulkanMemoryModelDeviceScope"
    );
    match scope {
        _ if !module.is_vulkan => {}
        Scope::CrossDevice => fail!(vuid "None-04638", "Vulkan has no memory scope {scope}"),
        Scope::Subgroup => ensure!(
            module.options.target_env.api_version > Version::V1_0
                || [Capability::SubgroupBallotKHR, Capability::SubgroupVoteKHR].iter().any(|&it| module.has(it)),
            vuid "SubgroupVoteKHR-07951",
            "in Vulkan 1.0, the memory scope Subgroup needs SubgroupBallotKHR or SubgroupVoteKHR"
        ),
        Scope::ShaderCallKHR => inst.only_in(Stages::RAY, "None-04640", "the memory scope ShaderCallKHR")?,
        Scope::Workgroup => {
            inst.only_in(SHARING, "None-07321", "the memory scope Workgroup")?;
            if module.memory_model == MemoryModel::GLSL450 {
                inst.only_in(
                    Stages::WORKGROUP,
                    "ExecutionModel-07320",
                    "under the GLSL450 memory model, the memory scope Workgroup",
                )?;
            }
        }
        _ => {}
    }
    Ok(())
}

pub fn semantics(inst: Node<'_>, value: Node<'_>, scope: Node<'_>) -> Check {
    const CODE: &str = "bad-semantics";
    let (module, op) = (inst.module, inst.op);
    let Some(mask) = fixed(inst, value, "memory semantics")?.map(Semantics) else { return Ok(()) };
    let has_model = module.has(Capability::VulkanMemoryModel);
    let (order, has) = (mask.0 & ORDERS, |flags| mask.intersects(flags));
    let of_model =
        Semantics::OutputMemory | Semantics::MakeAvailable | Semantics::MakeVisible | Semantics::Volatile;
    ensure!(has_model || !has(of_model), "{mask} needs the capability VulkanMemoryModel");
    ensure!(module.is_shader || !has(Semantics::UniformMemory), "UniformMemory needs the capability Shader");
    ensure!(order.count_ones() <= 1, vuid "MemorySemantics-10865", "{mask} has more than one memory order");
    ensure!(
        !has(Semantics::SequentiallyConsistent) || !module.is_vulkan && module.memory_model != MemoryModel::Vulkan,
        vuid "MemorySemantics-10866",
        "Vulkan has no SequentiallyConsistent order"
    );
    let (wrong, vuid) = match op {
        op!(AtomicStore | AtomicFlagClear) => (ACQUIRES, "MemorySemantics-10867"),
        Op::AtomicLoad => (RELEASES, "MemorySemantics-10868"),
        Op::ControlBarrierArriveEXT if module.is_vulkan => (ACQUIRES, "MemorySemantics-13556"),
        Op::ControlBarrierWaitEXT if module.is_vulkan => (RELEASES, "MemorySemantics-13557"),
        _ => (Semantics(0), ""),
    };
    ensure!(!has(wrong), vuid vuid, "{op} cannot have the order {}", Semantics(order));
    vulkan!(
        inst,
        "MemorySemantics-10869",
        op != Op::MemoryBarrier || order != 0,
        "{op} needs a memory order"
    );
    vulkan!(
        inst,
        "None-04641",
        order == 0 || scope.value() != Some(Scope::Invocation.0.into()),
        "the scope Invocation takes no memory order"
    );
    vulkan!(
        inst,
        "MemorySemantics-10870",
        order == 0 || has(VULKAN_STORAGE),
        "a memory order needs a storage class"
    );
    vulkan!(
        inst,
        "MemorySemantics-10871",
        order != 0 || !has(VULKAN_STORAGE),
        "a storage class needs a memory order"
    );
    ensure!(!has(Semantics::MakeAvailable) || has(RELEASES), vuid "MemorySemantics-10872", "MakeAvailable needs Release or AcquireRelease");
    ensure!(!has(Semantics::MakeVisible) || has(ACQUIRES), vuid "MemorySemantics-10873", "MakeVisible needs Acquire or AcquireRelease");
    ensure!(!has(Semantics::Volatile) || op.class() == Some(Class::Atomic), vuid "MemorySemantics-10874", "only atomics can be Volatile");
    Ok(())
}

pub fn clock(inst: Node<'_>) -> Check {
    let Some(scope) = scope(inst, inst.arg(0))? else { return Ok(()) };
    vulkan!(
        inst,
        "OpReadClockKHR-04652",
        matches!(scope, Scope::Subgroup | Scope::Device),
        "a clock's scope is Subgroup or Device, not {scope}"
    );
    let is_known = matches!(scope, Scope::Subgroup | Scope::Workgroup | Scope::Device);
    ensure!(
        !inst.module.is_opencl || is_known,
        "a clock's scope is Subgroup, Workgroup or Device, not {scope}"
    );
    Ok(())
}
