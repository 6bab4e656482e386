//! The device limits that a module can break, with the least values that Vulkan's specification requires.

use std::fmt;

/// What the `u64` of a demand on a limit stands for. A larger one always asks for more.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Count,
    /// The magnitude of a negative integer.
    Negative,
    /// The bits of an `f32`.
    Float,
    /// The bits of the magnitude of a negative `f32`.
    NegativeFloat,
}

/// A row is `NAME = LEAST`, with a value for each element, and perhaps then `, LEAST` from Vulkan 1.4 on.
macro_rules! limits {
    ($($name:ident = $($least:literal)+ $(, $($raised:literal)+)?;)*) => {
        /// A member of `VkPhysicalDeviceLimits`, or of another structure of properties. Those that end in `NV` are the
        /// members of `VkPhysicalDeviceMeshShaderPropertiesNV`, most of which have namesakes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[allow(missing_docs, non_camel_case_types)]
        pub enum Limit {
            $($name,)*
        }

        impl Limit {
            /// Every limit that is checked.
            pub const ALL: &[Limit] = &[$(Limit::$name),*];

            /// The variant's name, and the required values before Vulkan 1.4 and, if they differ, since.
            fn row(self) -> (&'static str, [&'static [f64]; 2]) {
                match self {
                    $(Limit::$name => (stringify!($name), [&[$($least as f64),+], &[$($($raised as f64),+)?]]),)*
                }
            }
        }
    };
}

limits! {
    maxBoundDescriptorSets = 4, 7;
    maxPerSetDescriptors = 1024;
    maxPerStageResources = 128, 200;
    maxPerStageDescriptorSamplers = 16;
    maxPerStageDescriptorUniformBuffers = 12, 15;
    maxPerStageDescriptorStorageBuffers = 4;
    maxPerStageDescriptorSampledImages = 16;
    maxPerStageDescriptorStorageImages = 4;
    maxPerStageDescriptorInputAttachments = 4;
    maxPerStageDescriptorAccelerationStructures = 16;
    maxPerStageDescriptorSetStorageTensors = 16;
    // These grow with the number of stages that a device has. It may have only three.
    maxDescriptorSetSamplers = 48;
    maxDescriptorSetUniformBuffers = 36, 45;
    maxDescriptorSetStorageBuffers = 12, 48;
    maxDescriptorSetSampledImages = 48;
    maxDescriptorSetStorageImages = 12, 72;
    maxDescriptorSetInputAttachments = 4;
    maxDescriptorSetAccelerationStructures = 16;
    maxDescriptorSetStorageTensors = 16;

    // These are required only with the feature `descriptorIndexing`.
    maxUpdateAfterBindDescriptorsInAllPools = 500_000;
    maxPerStageUpdateAfterBindResources = 500_000;
    maxPerStageDescriptorUpdateAfterBindSamplers = 500_000;
    maxPerStageDescriptorUpdateAfterBindUniformBuffers = 0;
    maxPerStageDescriptorUpdateAfterBindStorageBuffers = 500_000;
    maxPerStageDescriptorUpdateAfterBindSampledImages = 500_000;
    maxPerStageDescriptorUpdateAfterBindStorageImages = 500_000;
    maxPerStageDescriptorUpdateAfterBindInputAttachments = 0;
    maxPerStageDescriptorUpdateAfterBindAccelerationStructures = 500_000;
    maxPerStageDescriptorUpdateAfterBindStorageTensors = 0;
    maxDescriptorSetUpdateAfterBindSamplers = 500_000;
    maxDescriptorSetUpdateAfterBindUniformBuffers = 0;
    maxDescriptorSetUpdateAfterBindStorageBuffers = 500_000;
    maxDescriptorSetUpdateAfterBindSampledImages = 500_000;
    maxDescriptorSetUpdateAfterBindStorageImages = 500_000;
    maxDescriptorSetUpdateAfterBindInputAttachments = 0;
    maxDescriptorSetUpdateAfterBindAccelerationStructures = 500_000;
    maxDescriptorSetUpdateAfterBindStorageTensors = 0;

    maxUniformBufferRange = 16_384, 65_536;
    maxStorageBufferRange = 0x800_0000;
    maxPushConstantsSize = 128, 256;
    maxPushDataSize = 256;
    maxGraphicsPushConstantBanks = 1;
    maxComputePushConstantBanks = 1;
    maxGraphicsPushDataBanks = 1;
    maxComputePushDataBanks = 1;
    maxShaderGroupStride = 4096;
    maxRayHitAttributeSize = 32;

    maxVertexInputAttributes = 16;
    maxVertexOutputComponents = 64;
    maxTessellationPatchSize = 32;
    maxTessellationControlPerVertexInputComponents = 64;
    maxTessellationControlPerVertexOutputComponents = 64;
    maxTessellationControlPerPatchOutputComponents = 120;
    maxTessellationControlTotalOutputComponents = 2048;
    maxTessellationEvaluationInputComponents = 64;
    maxTessellationEvaluationOutputComponents = 64;
    maxGeometryShaderInvocations = 32;
    maxGeometryInputComponents = 64;
    maxGeometryOutputComponents = 64;
    maxGeometryOutputVertices = 256;
    maxGeometryTotalOutputComponents = 1024;
    maxFragmentInputComponents = 64;
    maxFragmentOutputAttachments = 4;
    maxFragmentDualSrcAttachments = 1;
    maxFragmentCombinedOutputResources = 4, 16;
    maxSampleMaskWords = 1;
    maxClipDistances = 8;
    maxCullDistances = 8;
    maxCombinedClipAndCullDistances = 8;
    maxTransformFeedbackStreams = 1;
    maxTransformFeedbackBuffers = 1;
    maxTransformFeedbackStreamDataSize = 512;
    maxTransformFeedbackBufferDataSize = 512;
    maxTransformFeedbackBufferDataStride = 512;

    maxComputeSharedMemorySize = 16_384;
    maxComputeWorkGroupInvocations = 128, 256;
    maxComputeWorkGroupSize = 128 128 64, 256 256 64;
    maxTaskWorkGroupInvocations = 128;
    maxTaskWorkGroupSize = 128 128 128;
    maxTaskPayloadSize = 16_384;
    maxTaskSharedMemorySize = 32_768;
    maxTaskPayloadAndSharedMemorySize = 32_768;
    maxMeshWorkGroupTotalCount = 0x40_0000;
    maxMeshWorkGroupCount = 65_535 65_535 65_535;
    maxMeshWorkGroupInvocations = 128;
    maxMeshWorkGroupSize = 128 128 128;
    maxMeshSharedMemorySize = 28_672;
    maxMeshPayloadAndSharedMemorySize = 28_672;
    maxMeshOutputMemorySize = 32_768;
    maxMeshPayloadAndOutputMemorySize = 48_128;
    maxMeshOutputComponents = 128;
    maxMeshOutputVertices = 256;
    maxMeshOutputPrimitives = 256;
    maxTaskWorkGroupInvocationsNV = 32;
    maxTaskWorkGroupSizeNV = 32 1 1;
    maxTaskTotalMemorySizeNV = 16_384;
    maxMeshWorkGroupInvocationsNV = 32;
    maxMeshWorkGroupSizeNV = 32 1 1;
    maxMeshTotalMemorySizeNV = 16_384;
    maxMeshOutputVerticesNV = 256;
    maxMeshOutputPrimitivesNV = 256;
    maxTileShadingRate = 8 8;

    minTexelOffset = 8;
    maxTexelOffset = 7;
    minTexelGatherOffset = 8;
    maxTexelGatherOffset = 7;
    minInterpolationOffset = 0.5;
    maxInterpolationOffset = 0.4375;
    maxBlockMatchRegion = 64 64;
    maxBoxFilterBlockSize = 64 64;
    maxShaderBindingTableRecordIndex = 0xFFF_FFFF;
    maxVectorComponents = 1024;
    maxCooperativeVectorComponents = 128;
    cooperativeMatrixFlexibleDimensionsMaxDimension = 256;
    cooperativeMatrixWorkgroupScopeMaxWorkgroupSize = 2;
    maxTensorDimensionCount = 4;
    maxTensorShaderAccessArrayLength = 4;
    maxTensorShaderAccessSize = 4;
}

impl Limit {
    /// The structure of NV's mesh shaders.
    pub const NV_MESH: &str = "VkPhysicalDeviceMeshShaderPropertiesNV";

    /// Its name in its structure.
    pub fn name(self) -> &'static str {
        self.row().0.trim_end_matches("NV")
    }

    /// Whether it is a member of [`NV_MESH`](Self::NV_MESH).
    pub fn is_of_nv_mesh(self) -> bool {
        self.row().0.ends_with("NV")
    }

    /// The limit that takes its place in a layout whose descriptors may be updated after they are bound.
    pub fn after_bind(self) -> Option<Limit> {
        let name = match self {
            Limit::maxPerSetDescriptors => return Some(Limit::maxUpdateAfterBindDescriptorsInAllPools),
            Limit::maxPerStageDescriptorSetStorageTensors => "maxPerStageDescriptorStorageTensors",
            _ => self.name(),
        };
        let is_twin = |other: &Limit| other.is_after_bind() && other.name().replace(AFTER_BIND, "") == name;
        Limit::ALL.iter().copied().find(is_twin)
    }

    /// Whether it is the [`after_bind`](Self::after_bind) of another.
    pub fn is_after_bind(self) -> bool {
        self.name().contains(AFTER_BIND)
    }

    fn unit(self) -> Unit {
        match self {
            Limit::minTexelOffset | Limit::minTexelGatherOffset => Unit::Negative,
            Limit::minInterpolationOffset => Unit::NegativeFloat,
            Limit::maxInterpolationOffset => Unit::Float,
            _ => Unit::Count,
        }
    }

    /// 1, or -1 for a limit that is a negative lower bound.
    fn sign(self) -> f64 {
        if matches!(self.unit(), Unit::Negative | Unit::NegativeFloat) { -1.0 } else { 1.0 }
    }

    /// The value that Vulkan requires before version 1.4, or from it on.
    pub fn required(self, element: Option<usize>, is_since_1_4: bool) -> f64 {
        let [first, raised] = self.row().1;
        self.sign() * (if is_since_1_4 && !raised.is_empty() { raised } else { first })[element.unwrap_or(0)]
    }
}

const AFTER_BIND: &str = "UpdateAfterBind";

/// What a module asks of a limit, or of one element of it. Of two on the same, the later in order asks for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bound {
    /// The limit.
    pub limit: Limit,
    /// The element, if it is an array or an extent.
    pub element: Option<usize>,
    /// In the limit's unit.
    pub(super) amount: u64,
}

impl Bound {
    /// The value that the limit must reach.
    pub fn value(self) -> f64 {
        self.limit.sign()
            * match self.limit.unit() {
                Unit::Count | Unit::Negative => self.amount as f64,
                Unit::Float | Unit::NegativeFloat => f32::from_bits(self.amount as u32).into(),
            }
    }

    /// The same demand on the limit's [`after_bind`](Limit::after_bind).
    pub fn after_bind(self) -> Option<Bound> {
        Some(Bound { limit: self.limit.after_bind()?, ..self })
    }

    /// Whether a device whose limit is `offered` meets it.
    pub fn is_met_by(self, offered: f64) -> bool {
        self.limit.sign() * offered >= self.value().abs()
    }

    /// The limit's name, with the element.
    pub fn subject(self) -> String {
        self.element.map_or(self.limit.name().into(), |element| format!("{}[{element}]", self.limit.name()))
    }

    /// The [`value`](Self::value), with no more digits than it has.
    pub fn text(self) -> String {
        match self.limit.unit() {
            Unit::Count => self.amount.to_string(),
            Unit::Negative => format!("-{}", self.amount),
            Unit::Float | Unit::NegativeFloat => (self.value() as f32).to_string(),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.subject(), if self.limit.sign() < 0.0 { "<=" } else { ">=" }, self.text())
    }
}
