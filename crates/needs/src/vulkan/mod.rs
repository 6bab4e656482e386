//! What a Vulkan device must have, and enable, to take a module.
//!
//! [`demands`] lists it, each thing with all the ways to have it. A [`Plan`] picks one way for each, and a
//! `Profile` says whether a given device has any. `registry` holds what `vk.xml` says of capabilities and
//! extensions; `runtime`, `stages` and `limits` add what only Vulkan's prose does. `mandatory` is what a
//! profile need not state.

mod limits;
#[cfg(feature = "reports")]
mod mandatory;
mod plan;
#[cfg(feature = "reports")]
mod profile;
mod registry;
mod runtime;
mod stages;

use std::fmt;

use spirel_core::binary::Binary;
use spirel_core::grammar::Capability;
use spirel_core::view::View;
use spirel_core::{Result, Version};

pub use self::limits::{Bound, Limit};
pub use self::plan::{Item, Plan};
#[cfg(feature = "reports")]
pub use self::profile::{Profile, ProfileFile};
use self::registry::REGISTRY;
use crate::{Declarations, Resolution, Site};

/// A member of one of the structures that enable features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceFeature {
    /// Such as `shaderInt64`.
    pub name: &'static str,
    /// Such as `VkPhysicalDeviceVulkan12Features`.
    pub structure: &'static str,
    /// The structure's `sType`. Only `VkPhysicalDeviceFeatures` has none, and no `pNext` either.
    pub s_type: Option<u32>,
    /// Its position among the structure's `VkBool32` members, which follow `sType` and `pNext`.
    pub position: usize,
}

impl DeviceFeature {
    /// How many `VkBool32` members its structure has.
    pub fn structure_len(&self) -> usize {
        REGISTRY.structure_len(self.structure)
    }
}

/// What brings something to Vulkan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provider {
    /// This version, or a later one.
    Core(Version),
    /// An extension, which must be enabled.
    Extension(&'static str),
}

/// Something that a device may have or lack, whatever its version and extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Setting {
    /// A feature, which must be enabled.
    Feature(DeviceFeature),
    /// A property whose value is `VK_TRUE`, or has the flag `value`.
    Property { name: &'static str, value: &'static str },
    /// A limit that is generous enough.
    Limit(Bound),
}

/// One way to meet a [`Demand`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Way {
    /// The version or extension.
    pub provider: Provider,
    /// What is needed besides.
    pub setting: Option<Setting>,
}

/// Something that a module asks of a device.
#[derive(Clone, Debug)]
pub struct Demand {
    /// Any one is enough. With none, the registry knows no way.
    pub ways: Vec<Way>,
    /// What asks for it.
    pub cause: String,
    /// Where, unless that is the header.
    pub site: Option<Site>,
}

/// Rules for the offsets in a block that are looser than those of Vulkan 1.0. The validator holds the rules,
/// and tells which of these a module needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockLayout {
    /// Vectors are aligned as their components are.
    Relaxed,
    /// Uniform buffers are laid out as storage buffers are.
    UniformStandard,
    /// Everything is aligned as its components are.
    Scalar,
    /// The scalar layout in workgroup memory.
    WorkgroupScalar,
}

impl BlockLayout {
    /// What it asks of a device.
    pub fn demand(self, cause: String, site: Option<Site>) -> Demand {
        let ways = match self {
            Self::Relaxed => {
                [Provider::Core(Version::V1_1), Provider::Extension("VK_KHR_relaxed_block_layout")]
                    .map(|provider| Way { provider, setting: None })
                    .into()
            }
            Self::UniformStandard => REGISTRY.feature("uniformBufferStandardLayout"),
            Self::Scalar => REGISTRY.feature("scalarBlockLayout"),
            Self::WorkgroupScalar => REGISTRY.feature("workgroupMemoryExplicitLayoutScalarBlockLayout"),
        };
        // The scalar layout allows all that the first two do.
        let wider = if matches!(self, Self::Relaxed | Self::UniformStandard) {
            REGISTRY.feature("scalarBlockLayout")
        } else {
            Vec::new()
        };
        Demand { ways: [ways, wider].concat(), cause, site }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core(version) => write!(f, "Vulkan {version}"),
            Self::Extension(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Feature(DeviceFeature { name, .. }) | Self::Property { name, value: "VK_TRUE" } => {
                f.write_str(name)
            }
            Self::Property { name, value } => write!(f, "{value} in {name}"),
            Self::Limit(bound) => bound.fmt(f),
        }
    }
}

/// Whether Vulkan takes `capability` on some device.
pub fn takes(capability: Capability) -> bool {
    !REGISTRY.capability(capability).is_empty()
}

/// The ways to have the feature of this name, such as `robustBufferAccess`.
pub fn feature(name: &str) -> Vec<Way> {
    REGISTRY.feature(name)
}

/// What a module asks of a device, given the `resolution` of its needs. A device must also support every declared
/// capability and extension, even an unused one.
pub fn demands(binary: &Binary<'_>, resolution: &Resolution) -> Result<Vec<Demand>> {
    let declared = Declarations::of(binary);
    let mut demands = vec![spirv_version(binary.header().version)];
    let mut add = |ways, cause, site| demands.push(Demand { ways, cause, site: Some(site) });

    let mut capabilities: Vec<_> = resolution.capabilities.iter().chain(&resolution.implied).collect();
    // Such a capability is implied for the grammar's sake, by one that has a feature of its own.
    capabilities
        .retain(|&(capability, _)| resolution.capabilities.contains_key(capability) || takes(*capability));
    for &(&capability, need) in &capabilities {
        // Vulkan takes Groups wherever it takes the extension that brings it, but does not list it.
        if capability != Capability::Groups {
            add(REGISTRY.capability(capability), format!("{capability}, for {}", need.subject), need.site);
        }
    }
    for &(capability, site) in &declared.capabilities {
        if !capabilities.iter().any(|&(&needed, _)| needed == capability) {
            add(REGISTRY.capability(capability), format!("{capability}, declared but unused"), site);
        }
    }
    for (extension, need) in &resolution.extensions {
        add(
            REGISTRY.spirv_extension(extension.name()),
            format!("{extension}, for {}", need.subject),
            need.site,
        );
    }
    for (name, site) in &declared.extensions {
        if !resolution.extensions.keys().any(|needed| needed.name() == name) {
            add(REGISTRY.spirv_extension(name), format!("{name}, which is declared"), *site);
        }
    }

    let view = View::new(binary);
    demands.extend(runtime::demands(&view));
    demands.extend(limits::demands(&view)?);
    Ok(demands)
}

fn spirv_version(version: Version) -> Demand {
    let providers: &[Provider] = match version {
        Version::V1_0 => &[Provider::Core(Version::V1_0)],
        Version::V1_1 | Version::V1_2 | Version::V1_3 => &[Provider::Core(Version::V1_1)],
        Version::V1_4 => &[Provider::Core(Version::V1_2), Provider::Extension("VK_KHR_spirv_1_4")],
        Version::V1_5 => &[Provider::Core(Version::V1_2)],
        _ => &[Provider::Core(Version::V1_3)],
    };
    let ways = providers.iter().map(|&provider| Way { provider, setting: None }).collect();
    Demand { ways, cause: format!("SPIR-V {version}"), site: None }
}
