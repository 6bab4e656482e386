//! The target of a module: the versions and extensions that it may use, and the capabilities to avoid.

use spirel_core::grammar::{Capability, Extension};
use spirel_core::{Diagnostic, Result, TargetEnv, Version, suggest};

use crate::{CapabilitySet, ExtensionSet, Offer, Requirement, Subject, offer};

/// What will consume a module, and the choices that its user makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The environment.
    pub env: TargetEnv,
    /// The module's version. With none, it is free to be any that `env` takes.
    pub version: Option<Version>,
    /// The extensions that it may use.
    pub allowed: ExtensionSet,
    /// The capabilities to choose only where there is no alternative.
    pub avoided: CapabilitySet,
}

impl Target {
    /// Any version that `env` takes, and every extension.
    pub fn new(env: TargetEnv) -> Target {
        Target { env, version: None, allowed: ExtensionSet::all(), avoided: CapabilitySet::default() }
    }

    /// Whether a module for this target can use a [`Feature`](crate::Feature) or a [`Rule`](crate::Rule).
    pub fn can_express(&self, subject: impl Into<Subject>) -> bool {
        let (subject, version) = (subject.into(), self.newest());
        let requirement = subject.requirement();
        let has = |&capability: &Capability| self.offers(capability, version);
        let has_capability = match subject {
            Subject::Feature(crate::Feature::Capability(capability)) => has(&capability),
            _ => requirement.capabilities.is_empty() || requirement.capabilities.iter().any(has),
        };
        let is_removed = self.version.zip(requirement.last).is_some_and(|(version, last)| last < version);
        has_capability && !is_removed && self.provides(&requirement, version)
    }

    pub(crate) fn newest(&self) -> Version {
        self.version.unwrap_or(self.env.spirv)
    }

    /// What declaring `capability` requires here, where the core of SPIR-V may not be enough.
    pub(crate) fn requirement(&self, capability: Capability) -> Requirement {
        let stated = crate::Feature::Capability(capability).requirement();
        match offer(self.env, capability) {
            Offer::WithExtension if stated.is_core_in(self.env.spirv) => {
                Requirement { first: None, ..stated }
            }
            _ => stated,
        }
    }

    pub(crate) fn offers(&self, capability: Capability, version: Version) -> bool {
        offer(self.env, capability) != Offer::Never && self.provides(&self.requirement(capability), version)
    }

    fn provides(&self, requirement: &Requirement, version: Version) -> bool {
        let is_usable = |&extension: &Extension| {
            let (first, is_enforced) = oldest_version(extension);
            // A given version may be one with which a compiler chose to use the extension regardless.
            self.allowed.contains(extension) && (first <= version || self.version.is_some() && !is_enforced)
        };
        requirement.is_core_in(version) || requirement.extensions.iter().any(is_usable)
    }
}

/// The oldest version that the specification of `extension` allows, and whether spirv-val insists.
pub fn oldest_version(extension: Extension) -> (Version, bool) {
    use Extension as E;
    match extension {
        E::SPV_KHR_vulkan_memory_model => (Version::V1_3, true),
        E::SPV_KHR_workgroup_memory_explicit_layout
        | E::SPV_EXT_mesh_shader
        | E::SPV_KHR_opacity_micromap
        | E::SPV_NV_cluster_acceleration_structure
        | E::SPV_NV_linear_swept_spheres
        | E::SPV_QCOM_image_processing
        | E::SPV_QCOM_image_processing2
        | E::SPV_NV_shader_invocation_reorder
        | E::SPV_EXT_shader_invocation_reorder => (Version::V1_4, true),
        E::SPV_QCOM_subgroup_size => (Version::V1_1, false),
        E::SPV_KHR_float_controls2 => (Version::V1_2, false),
        E::SPV_EXT_long_vector
        | E::SPV_EXT_physical_storage_buffer
        | E::SPV_KHR_physical_storage_buffer
        | E::SPV_EXT_shader_subgroup_partitioned
        | E::SPV_NV_shader_subgroup_partitioned
        | E::SPV_KHR_cooperative_matrix
        | E::SPV_NV_cooperative_matrix
        | E::SPV_KHR_quad_control
        | E::SPV_KHR_subgroup_rotate
        | E::SPV_KHR_subgroup_uniform_control_flow
        | E::SPV_NV_shader_sm_builtins
        | E::SPV_QCOM_cooperative_matrix_conversion => (Version::V1_3, false),
        E::SPV_AMDX_shader_enqueue
        | E::SPV_EXT_opacity_micromap
        | E::SPV_KHR_ray_cull_mask
        | E::SPV_KHR_ray_tracing
        | E::SPV_KHR_ray_tracing_position_fetch
        | E::SPV_NV_displacement_micromap
        | E::SPV_NV_ray_tracing_motion_blur
        | E::SPV_QCOM_image_processing3 => (Version::V1_4, false),
        E::SPV_ARM_cooperative_matrix_layouts
        | E::SPV_NV_cooperative_matrix2
        | E::SPV_NV_cooperative_vector
        | E::SPV_NV_cooperative_matrix_decode_vector
        | E::SPV_NV_tensor_addressing => (Version::V1_6, false),
        _ => (Version::V1_0, false),
    }
}

/// The capability with this name or alias.
pub fn parse_capability(name: &str) -> Result<Capability> {
    let table = spirel_core::grammar::Kind::Capability.table();
    table.by_name(name).map(|entry| Capability(entry.value())).ok_or_else(|| {
        let error = Diagnostic::new("unknown-capability", format!("unknown capability `{name}`"));
        suggest(error, "", name.as_bytes(), table.entries().iter().map(|entry| entry.name()))
    })
}

/// The extension with this name, or `all`, or `none`.
pub fn parse_extensions(name: &str) -> Result<ExtensionSet> {
    match (name, Extension::named(name)) {
        ("all", _) => Ok(ExtensionSet::all()),
        ("none", _) => Ok(ExtensionSet::default()),
        (_, Some(extension)) => Ok(ExtensionSet::from_iter([extension])),
        (_, None) => {
            let error = Diagnostic::new("unknown-extension", format!("unknown extension `{name}`"));
            Err(suggest(error, "", name.as_bytes(), Extension::all().map(Extension::name)))
        }
    }
}
