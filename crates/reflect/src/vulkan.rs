//! Vulkan's names and numbers for stages, descriptor types and vertex formats.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use spirel_core::grammar::ExecutionModel;

use crate::types::Scalar;

/// Declares an enum whose variants each have a value and a name in Vulkan, and a name for people.
macro_rules! vulkan_enum {
    ($(#[$doc:meta])* $ty:ident, $prefix:literal: $($variant:ident = $value:literal, $name:literal, $title:literal;)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $ty {
            $(#[doc = concat!("`", $prefix, $name, "`.")] $variant,)*
        }

        impl $ty {
            /// Every variant, in order.
            pub const ALL: &[$ty] = &[$($ty::$variant),*];

            /// Its value in Vulkan.
            pub const fn vulkan_value(self) -> u32 {
                match self {
                    $($ty::$variant => $value,)*
                }
            }

            /// Its name in Vulkan.
            pub const fn vulkan_name(self) -> &'static str {
                match self {
                    $($ty::$variant => concat!($prefix, $name),)*
                }
            }
        }

        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $($ty::$variant => $title,)*
                })
            }
        }
    };
}

vulkan_enum! {
    /// A shader stage. The stages of a graphics pipeline are ordered as they run.
    Stage, "VK_SHADER_STAGE_":
    Vertex = 0x1, "VERTEX_BIT", "vertex";
    TessellationControl = 0x2, "TESSELLATION_CONTROL_BIT", "tessellation control";
    TessellationEvaluation = 0x4, "TESSELLATION_EVALUATION_BIT", "tessellation evaluation";
    Geometry = 0x8, "GEOMETRY_BIT", "geometry";
    Task = 0x40, "TASK_BIT_EXT", "task";
    Mesh = 0x80, "MESH_BIT_EXT", "mesh";
    Fragment = 0x10, "FRAGMENT_BIT", "fragment";
    Compute = 0x20, "COMPUTE_BIT", "compute";
    RayGeneration = 0x100, "RAYGEN_BIT_KHR", "ray generation";
    Intersection = 0x1000, "INTERSECTION_BIT_KHR", "intersection";
    AnyHit = 0x200, "ANY_HIT_BIT_KHR", "any hit";
    ClosestHit = 0x400, "CLOSEST_HIT_BIT_KHR", "closest hit";
    Miss = 0x800, "MISS_BIT_KHR", "miss";
    Callable = 0x2000, "CALLABLE_BIT_KHR", "callable";
}

impl Stage {
    /// The stage of an execution model. A kernel counts as a compute shader.
    pub fn of(model: ExecutionModel) -> Option<Stage> {
        use ExecutionModel as M;
        Some(match model {
            M::Vertex => Stage::Vertex,
            M::TessellationControl => Stage::TessellationControl,
            M::TessellationEvaluation => Stage::TessellationEvaluation,
            M::Geometry => Stage::Geometry,
            M::TaskEXT | M::TaskNV => Stage::Task,
            M::MeshEXT | M::MeshNV => Stage::Mesh,
            M::Fragment => Stage::Fragment,
            M::GLCompute | M::Kernel => Stage::Compute,
            M::RayGenerationKHR => Stage::RayGeneration,
            M::IntersectionKHR => Stage::Intersection,
            M::AnyHitKHR => Stage::AnyHit,
            M::ClosestHitKHR => Stage::ClosestHit,
            M::MissKHR => Stage::Miss,
            M::CallableKHR => Stage::Callable,
            _ => return None,
        })
    }
}

/// A set of stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stages(u32);

impl Stages {
    /// The set as `VkShaderStageFlags`.
    pub const fn vulkan_value(self) -> u32 {
        self.0
    }

    /// Whether it has no stage.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it has `stage`.
    pub const fn contains(self, stage: Stage) -> bool {
        self.0 & stage.vulkan_value() != 0
    }

    /// Its stages, in order.
    pub fn iter(self) -> impl Iterator<Item = Stage> {
        Stage::ALL.iter().copied().filter(move |&stage| self.contains(stage))
    }
}

impl From<Stage> for Stages {
    fn from(stage: Stage) -> Stages {
        Stages(stage.vulkan_value())
    }
}

impl BitOr for Stages {
    type Output = Stages;

    fn bitor(self, other: Stages) -> Stages {
        Stages(self.0 | other.0)
    }
}

impl BitOrAssign for Stages {
    fn bitor_assign(&mut self, other: Stages) {
        *self = *self | other;
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(|stage| stage.to_string()).collect::<Vec<_>>().join(", "))
    }
}

vulkan_enum! {
    /// A `VkDescriptorType`. A module does not show whether a buffer is dynamic or inline: that is the host's choice.
    DescriptorType, "VK_DESCRIPTOR_TYPE_":
    Sampler = 0, "SAMPLER", "sampler";
    CombinedImageSampler = 1, "COMBINED_IMAGE_SAMPLER", "combined image sampler";
    SampledImage = 2, "SAMPLED_IMAGE", "sampled image";
    StorageImage = 3, "STORAGE_IMAGE", "storage image";
    UniformTexelBuffer = 4, "UNIFORM_TEXEL_BUFFER", "uniform texel buffer";
    StorageTexelBuffer = 5, "STORAGE_TEXEL_BUFFER", "storage texel buffer";
    UniformBuffer = 6, "UNIFORM_BUFFER", "uniform buffer";
    StorageBuffer = 7, "STORAGE_BUFFER", "storage buffer";
    InputAttachment = 10, "INPUT_ATTACHMENT", "input attachment";
    AccelerationStructure = 1_000_150_000, "ACCELERATION_STRUCTURE_KHR", "acceleration structure";
    SampleWeightImage = 1_000_440_000, "SAMPLE_WEIGHT_IMAGE_QCOM", "sample weight image";
    BlockMatchImage = 1_000_440_001, "BLOCK_MATCH_IMAGE_QCOM", "block match image";
    Tensor = 1_000_460_000, "TENSOR_ARM", "tensor";
}

impl DescriptorType {
    /// The type of a descriptor that serves variables of both types. A combined image sampler can also be declared as
    /// an image, as a sampler, or as one of each.
    pub fn common(self, other: DescriptorType) -> Option<DescriptorType> {
        let is_part = |ty| matches!(ty, Self::Sampler | Self::SampledImage | Self::CombinedImageSampler);
        if self == other {
            Some(self)
        } else {
            (is_part(self) && is_part(other)).then_some(Self::CombinedImageSampler)
        }
    }

    /// Whether a shader can write through it.
    pub fn is_writable(self) -> bool {
        matches!(self, Self::StorageImage | Self::StorageTexelBuffer | Self::StorageBuffer | Self::Tensor)
    }
}

/// The `VkFormat` that holds a vertex input with no conversion. It displays as its name in Vulkan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VertexFormat {
    width: u32,
    components: u32,
    /// An index into [`NUMERIC_FORMATS`].
    numeric: u32,
}

/// Vulkan numbers these three consecutively, for every width from 16 bits on.
const NUMERIC_FORMATS: [&str; 3] = ["UINT", "SINT", "SFLOAT"];

impl VertexFormat {
    pub(crate) fn new(scalar: Scalar, components: u32) -> Option<VertexFormat> {
        let (numeric, width) = match scalar {
            Scalar::Unsigned(width) => (0, width),
            Scalar::Signed(width) => (1, width),
            Scalar::Float(width) => (2, width),
            Scalar::Bool | Scalar::Encoded(..) => return None,
        };
        (matches!(width, 16 | 32 | 64) && (1..=4).contains(&components)).then_some(VertexFormat {
            width,
            components,
            numeric,
        })
    }

    /// Its value in Vulkan.
    pub const fn vulkan_value(self) -> u32 {
        // The value of `R_UINT`, and how many formats there are for each number of components.
        let (first, step) = match self.width {
            16 => (74, 7),
            32 => (98, 3),
            _ => (110, 3),
        };
        first + step * (self.components - 1) + self.numeric
    }

    /// The size of one attribute, in bytes.
    pub const fn size(self) -> u32 {
        self.width / 8 * self.components
    }
}

impl fmt::Display for VertexFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("VK_FORMAT_")?;
        "RGBA"
            .chars()
            .take(self.components as usize)
            .try_for_each(|name| write!(f, "{name}{}", self.width))?;
        write!(f, "_{}", NUMERIC_FORMATS[self.numeric as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_has_the_value_that_vulkan_gives_its_name() {
        for (scalar, components, name, value) in [
            (Scalar::Unsigned(16), 2, "VK_FORMAT_R16G16_UINT", 81),
            (Scalar::Float(16), 4, "VK_FORMAT_R16G16B16A16_SFLOAT", 97),
            (Scalar::Float(32), 3, "VK_FORMAT_R32G32B32_SFLOAT", 106),
            (Scalar::Signed(64), 4, "VK_FORMAT_R64G64B64A64_SINT", 120),
        ] {
            let format = VertexFormat::new(scalar, components).unwrap();
            assert_eq!((&format.to_string()[..], format.vulkan_value()), (name, value));
        }
    }
}
