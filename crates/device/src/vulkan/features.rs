//! Chooses the features and extensions for a program, among those that the device has.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;

use ash::vk;
use spirel_core::TargetEnv;
use spirel_core::binary::Binary;
use spirel_needs::vulkan::{self, Demand, DeviceFeature, Item, Plan, Provider, Setting, Way};
use spirel_needs::{Declarations, Needs, Target};
use spirel_run::RunError;

use super::instance::Adapter;
use crate::{lacks, unsupported};

/// More `VkBool32` members than any structure of features has.
const MAX_MEMBERS: usize = 64;

/// The features that are enabled wherever a device has them, whatever the program needs.
const OPTIONAL: [&str; 9] = [
    // An access out of bounds stays within its resource.
    "robustBufferAccess",
    "robustBufferAccess2",
    "robustImageAccess",
    "robustImageAccess2",
    // These are core Vulkan, which a portability driver offers as features.
    "mutableComparisonSamplers",
    "shaderSampleRateInterpolationFunctions",
    "tessellationIsolines",
    "tessellationPointMode",
    "vertexAttributeAccessBeyondStride",
];

/// A device that has this extension must be created with it.
const PORTABILITY_SUBSET: &str = "VK_KHR_portability_subset";

/// Any structure of features. The registry gives each one's type and the positions of its members, so that
/// those newer than `ash` work too.
#[repr(C)]
struct Structure {
    s_type: u32,
    next: *mut c_void,
    members: [vk::Bool32; MAX_MEMBERS],
}

/// A `VkPhysicalDeviceFeatures2`, and the structures that follow it.
pub(super) struct Chain(BTreeMap<Option<u32>, Structure>);

impl Chain {
    pub fn of(features: &[DeviceFeature]) -> Chain {
        let mut chain = Chain(BTreeMap::new());
        chain.structure(None);
        for feature in features {
            chain.structure(feature.s_type).members[feature.position] = vk::TRUE;
        }
        chain
    }

    fn structure(&mut self, s_type: Option<u32>) -> &mut Structure {
        self.0.entry(s_type).or_insert(Structure {
            s_type: s_type.unwrap_or(vk::StructureType::PHYSICAL_DEVICE_FEATURES_2.as_raw() as u32),
            next: ptr::null_mut(),
            members: [vk::FALSE; MAX_MEMBERS],
        })
    }

    /// Links the structures, and points at the first, until the chain is next touched.
    pub fn link(&mut self) -> *mut c_void {
        self.0.values_mut().rev().fold(ptr::null_mut(), |next, structure| {
            structure.next = next;
            ptr::from_mut(structure).cast()
        })
    }
}

/// What a logical device is created with.
#[derive(Default)]
pub(super) struct Enabled {
    pub features: Vec<DeviceFeature>,
    pub extensions: Vec<&'static str>,
}

impl Enabled {
    /// What the modules of one pipeline need, and the features that are `for_rays`. It fails on the first thing that the device
    /// lacks, unless that is only `wanted`.
    pub fn choose(
        adapter: &Adapter,
        modules: &[&Binary<'_>],
        for_rays: &[&str],
        wanted: &[&str],
    ) -> Result<Enabled, RunError> {
        let mut demands = Vec::new();
        for binary in modules {
            demands.extend(demands_of(binary)?);
        }
        let demand = |&name: &&str| Demand { ways: vulkan::feature(name), cause: "rays".into(), site: None };
        demands.extend(for_rays.iter().map(demand));
        for demand in &mut demands {
            let Some(&first) = demand.ways.first() else {
                return Err(unsupported(format!("Vulkan does not take {}", demand.cause)));
            };
            demand.ways.retain(|&way| offers(adapter, way));
            if demand.ways.is_empty() {
                let missing = first.setting.map_or(first.provider.to_string(), |setting| setting.to_string());
                return Err(lacks(format!("{missing}, which is needed for {}", demand.cause)));
            }
        }
        let uses_matrices = demands.iter().flat_map(|demand| &demand.ways).any(
            |way| matches!(way.setting, Some(Setting::Feature(feature)) if feature.name == "cooperativeMatrix"),
        );
        for name in OPTIONAL
            .iter()
            .chain(wanted)
            .copied()
            .chain(uses_matrices.then_some("cooperativeMatrixRobustBufferAccess"))
        {
            let mut ways = vulkan::feature(name);
            ways.retain(|&way| offers(adapter, way));
            demands.extend((!ways.is_empty()).then(|| Demand { ways, cause: name.into(), site: None }));
        }
        let withheld = adapter.instance.audit.as_ref().and_then(|audit| audit.withheld);
        let mut enabled = Enabled::default();
        for item in Plan::new(&demands, adapter.version).items.into_keys() {
            match item {
                Item::Setting(Setting::Feature(feature)) if Some(feature.name) != withheld => {
                    enabled.features.push(feature);
                }
                Item::DeviceExtension(name) => enabled.extensions.push(name),
                Item::InstanceExtension(name) => return Err(lacks(name)),
                Item::Setting(_) => {}
            }
        }
        if adapter.has_extension(PORTABILITY_SUBSET) && !enabled.extensions.contains(&PORTABILITY_SUBSET) {
            enabled.extensions.push(PORTABILITY_SUBSET);
        }
        Ok(enabled)
    }

    pub fn has(&self, name: &str) -> bool {
        self.features.iter().any(|feature| feature.name == name)
    }
}

fn demands_of(binary: &Binary<'_>) -> Result<Vec<Demand>, RunError> {
    let refuse = |error: spirel_core::Diagnostic| unsupported(error.message());
    let needs = Needs::of(binary).map_err(refuse)?;
    let target = Target { version: Some(binary.header().version), ..Target::new(TargetEnv::default()) };
    let resolution = needs.resolve(&target, &Declarations::of(binary));
    Ok([vulkan::demands(binary, &resolution).map_err(refuse)?, spirel_val::layout_demands(binary)].concat())
}

/// Whether a read past the end of a buffer gives zero, and a write there does nothing.
pub(super) fn is_robust(adapter: &Adapter) -> bool {
    vulkan::feature("robustBufferAccess2").into_iter().any(|way| offers(adapter, way))
}

fn offers(adapter: &Adapter, way: Way) -> bool {
    let is_provided = match way.provider {
        Provider::Core(version) => version <= adapter.version,
        Provider::Extension(name) => adapter.has_extension(name),
    };
    is_provided
        && way.setting.is_none_or(|setting| match setting {
            Setting::Feature(feature) => has_feature(adapter, feature),
            Setting::Property { name, value } => has_property(adapter, name, value),
            Setting::Limit(bound) => {
                limit(&adapter.properties.limits, bound).is_none_or(|limit| bound.is_met_by(limit.into()))
            }
        })
}

/// The device must provide the feature's structure.
fn has_feature(adapter: &Adapter, feature: DeviceFeature) -> bool {
    assert!(feature.structure_len() <= MAX_MEMBERS, "{} has grown", feature.structure);
    let mut chain = Chain::of(&[]);
    chain.structure(feature.s_type);
    let query = adapter.instance.handle.fp_v1_1().get_physical_device_features2;
    // SAFETY: Each structure has the layout that its type implies, and room for all its members.
    unsafe { query(adapter.handle, chain.link().cast()) };
    chain.structure(feature.s_type).members[feature.position] == vk::TRUE
}

fn has_property(adapter: &Adapter, name: &str, value: &str) -> bool {
    let (subgroups, floats) = (&adapter.subgroups, &adapter.floats);
    // `ash` shows a flag by the middle of its name.
    let has_flag = |flags: String, prefix: &str| {
        flags
            .split(" | ")
            .any(|flag| value.strip_prefix(prefix).is_some_and(|rest| rest.replace("_BIT", "") == flag))
    };
    let truth = match name {
        "subgroupSupportedOperations" => {
            return has_flag(format!("{:?}", subgroups.supported_operations), "VK_SUBGROUP_FEATURE_");
        }
        "subgroupSupportedStages" => {
            return has_flag(format!("{:?}", subgroups.supported_stages), "VK_SHADER_STAGE_");
        }
        "shaderDenormPreserveFloat16" => floats.shader_denorm_preserve_float16,
        "shaderDenormPreserveFloat32" => floats.shader_denorm_preserve_float32,
        "shaderDenormPreserveFloat64" => floats.shader_denorm_preserve_float64,
        "shaderDenormFlushToZeroFloat16" => floats.shader_denorm_flush_to_zero_float16,
        "shaderDenormFlushToZeroFloat32" => floats.shader_denorm_flush_to_zero_float32,
        "shaderDenormFlushToZeroFloat64" => floats.shader_denorm_flush_to_zero_float64,
        "shaderRoundingModeRTEFloat16" => floats.shader_rounding_mode_rte_float16,
        "shaderRoundingModeRTEFloat32" => floats.shader_rounding_mode_rte_float32,
        "shaderRoundingModeRTEFloat64" => floats.shader_rounding_mode_rte_float64,
        "shaderRoundingModeRTZFloat16" => floats.shader_rounding_mode_rtz_float16,
        "shaderRoundingModeRTZFloat32" => floats.shader_rounding_mode_rtz_float32,
        "shaderRoundingModeRTZFloat64" => floats.shader_rounding_mode_rtz_float64,
        "shaderSignedZeroInfNanPreserveFloat16" => floats.shader_signed_zero_inf_nan_preserve_float16,
        "shaderSignedZeroInfNanPreserveFloat32" => floats.shader_signed_zero_inf_nan_preserve_float32,
        "shaderSignedZeroInfNanPreserveFloat64" => floats.shader_signed_zero_inf_nan_preserve_float64,
        _ => vk::FALSE,
    };
    truth == vk::TRUE
}

/// The limits of the workgroups that a job dispatches.
fn limit(limits: &vk::PhysicalDeviceLimits, bound: vulkan::Bound) -> Option<u32> {
    match bound.limit {
        vulkan::Limit::maxComputeWorkGroupSize => {
            limits.max_compute_work_group_size.get(bound.element?).copied()
        }
        vulkan::Limit::maxComputeWorkGroupInvocations => Some(limits.max_compute_work_group_invocations),
        vulkan::Limit::maxComputeSharedMemorySize => Some(limits.max_compute_shared_memory_size),
        _ => None,
    }
}
