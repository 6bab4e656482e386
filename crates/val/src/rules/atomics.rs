//! Atomic instructions: their capabilities, their storage classes, and the semantics of a failed exchange.

use spirel_core::grammar::MemorySemantics as Semantics;

use super::arithmetic::ordinary_floats;
use super::scopes::{ACQUIRES, RELEASES, VULKAN_STORAGE};
use crate::prelude::*;

const CODE: &str = "bad-atomic";

pub fn check(inst: Node<'_>) -> Check {
    let (module, op, class) = (inst.module, inst.op, inst.arg(0).ty().class());
    let data = if op == Op::AtomicStore { inst.arg(3).ty() } else { inst.ty() };
    ordinary_floats(inst, data)?;
    let needed = match (op, data.shape().width) {
        _ if data.is_vector() => Some(Capability::AtomicFloat16VectorNV),
        (_, 64) if data.is_int() => Some(Capability::Int64Atomics),
        (Op::AtomicFAddEXT, 16) => Some(Capability::AtomicFloat16AddEXT),
        (Op::AtomicFAddEXT, 32) => Some(Capability::AtomicFloat32AddEXT),
        (Op::AtomicFAddEXT, 64) => Some(Capability::AtomicFloat64AddEXT),
        (op!(AtomicFMinEXT | AtomicFMaxEXT), 16) => Some(Capability::AtomicFloat16MinMaxEXT),
        (op!(AtomicFMinEXT | AtomicFMaxEXT), 32) => Some(Capability::AtomicFloat32MinMaxEXT),
        (op!(AtomicFMinEXT | AtomicFMaxEXT), 64) => Some(Capability::AtomicFloat64MinMaxEXT),
        _ => None,
    };
    if let Some(needed) = needed {
        ensure!(module.has(needed), "{op} on {data} needs the capability {needed}");
    }
    let is_allowed = match class {
        StorageClass::Workgroup => true,
        class!(Uniform | StorageBuffer | Image | PhysicalStorageBuffer | TaskPayloadWorkgroupEXT) => {
            !module.is_opencl
        }
        StorageClass::AtomicCounter => !module.is_opencl && !module.is_vulkan,
        StorageClass::Function => !module.is_shader,
        StorageClass::Generic => !module.is_opencl || module.options.target_env.api_version > Version::V1_2,
        StorageClass::CrossWorkgroup => true,
        _ => false,
    };
    ensure!(is_allowed, vuid "None-04686", "there are no atomics on {class} here");
    if matches!(op, op!(AtomicCompareExchange | AtomicCompareExchangeWeak))
        && let (Some(equal), Some(unequal)) = (inst.arg(2).value(), inst.arg(3).value())
    {
        let (equal, unequal) = (Semantics(equal as u32), Semantics(unequal as u32));
        let extra = Semantics(unequal.0 & !equal.0);
        ensure!(!unequal.intersects(RELEASES), vuid "UnequalMemorySemantics-10875", "a failed exchange cannot release");
        let is_weaker =
            !unequal.intersects(ACQUIRES) || equal.intersects(ACQUIRES | Semantics::SequentiallyConsistent);
        vulkan!(
            inst,
            "UnequalMemorySemantics-10876",
            is_weaker,
            "a failed exchange cannot be more ordered than a successful one"
        );
        vulkan!(
            inst,
            "UnequalMemorySemantics-10877",
            !extra.intersects(VULKAN_STORAGE),
            "a failed exchange cannot order more storage classes"
        );
        vulkan!(
            inst,
            "UnequalMemorySemantics-10878",
            !extra.intersects(Semantics::MakeVisible),
            "MakeVisible cannot be for a failed exchange alone"
        );
        let differing = Semantics(equal.0 ^ unequal.0);
        ensure!(!differing.intersects(Semantics::Volatile), vuid "UnequalMemorySemantics-10879", "both semantics are Volatile, or neither");
    }
    Ok(())
}
