//! Which capabilities each environment offers.

use spirel_core::grammar::Capability;
use spirel_core::target::Api;
use spirel_core::{TargetEnv, Version};

use crate::{CapabilitySet, Feature};

/// Whether and how an environment supports a capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// The environment has the capability, at least as an optional feature.
    Core,
    /// The environment has the capability wherever it has `ImageBasic`.
    WithImages,
    /// An extension of the client API adds it, such as `cl_khr_mipmap_image`. A module shows no sign of that, so
    /// spirv-val refuses it.
    WithApiExtension,
    /// Only one of the capability's SPIR-V extensions can add it.
    WithExtension,
    /// Nothing adds it.
    Never,
}

/// The capabilities of SPIR-V's core that Vulkan lacks, besides those that imply `Kernel`.
const NOT_IN_VULKAN: &[Capability] = &[
    Capability::Addresses,
    Capability::AtomicStorage,
    Capability::GenericPointer,
    Capability::Groups,
    Capability::ImageRect,
    Capability::Linkage,
    Capability::SampledRect,
    Capability::UniformDecoration,
];

/// Whether and how `env` supports `capability`.
pub fn offer(env: TargetEnv, capability: Capability) -> Offer {
    let requirement = Feature::Capability(capability).requirement();
    let mut implied = CapabilitySet::default();
    implied.cover(capability);
    let is_for_shaders = !implied.contains(Capability::Kernel);
    let native = match env.api {
        // spirv-val holds OpenGL to no list, and takes the version for a matter of the module.
        Api::Universal | Api::OpenGl => Some(Offer::Core),
        Api::Vulkan => {
            let has =
                requirement.is_core_in(env.spirv) && is_for_shaders && !NOT_IN_VULKAN.contains(&capability);
            has.then_some(Offer::Core)
        }
        Api::OpenCl | Api::OpenClEmbedded => opencl(env, capability),
    };
    native.unwrap_or(if requirement.extensions.is_empty() { Offer::Never } else { Offer::WithExtension })
}

fn opencl(env: TargetEnv, capability: Capability) -> Option<Offer> {
    use Capability as C;
    let (offer, (major, minor)) = match capability {
        C::Int64 if env.api == Api::OpenClEmbedded => (Offer::WithApiExtension, (1, 2)),
        C::Addresses | C::Float16Buffer | C::Int8 | C::Int16 | C::Int64 | C::Kernel | C::Linkage => {
            (Offer::Core, (1, 2))
        }
        C::Vector16 | C::ImageBasic | C::Float16 | C::Float64 => (Offer::Core, (1, 2)),
        C::LiteralSampler | C::Sampled1D | C::Image1D | C::SampledBuffer | C::ImageBuffer => {
            (Offer::WithImages, (1, 2))
        }
        C::ImageReadWrite => (Offer::WithImages, (2, 0)),
        C::DeviceEnqueue | C::GenericPointer | C::Groups | C::Pipes => (Offer::Core, (2, 0)),
        C::SubgroupDispatch | C::PipeStorage => (Offer::Core, (2, 2)),
        C::Int64Atomics | C::ImageMipmap => (Offer::WithApiExtension, (1, 2)),
        C::NamedBarrier => (Offer::WithApiExtension, (2, 2)),
        C::GroupNonUniform
        | C::GroupNonUniformVote
        | C::GroupNonUniformArithmetic
        | C::GroupNonUniformBallot
        | C::GroupNonUniformShuffle
        | C::GroupNonUniformShuffleRelative
        | C::GroupNonUniformClustered
        | C::DotProduct
        | C::DotProductInput4x8Bit
        | C::DotProductInput4x8BitPacked
        | C::UniformDecoration => (Offer::WithApiExtension, (3, 0)),
        _ => return None,
    };
    (env.api_version >= Version::new(major, minor)).then_some(offer)
}
