//! The requirements that the grammar does not state. `scan` decides where each applies.

use spirel_core::Version;
use spirel_core::grammar::{Capability, Extension};

use crate::Requirement;

impl Rule {
    /// What it requires.
    pub fn requirement(self) -> Requirement {
        self.row().requirement
    }
}

/// How certain it is that a module has a need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    /// spirv-val refuses a module that does not meet it.
    Enforced,
    /// Only the specifications of SPIR-V or of its clients state it.
    Stated,
    /// The module does not show whether it has the need. What is declared is kept, and nothing is added.
    Possible,
}

pub(crate) struct RuleInfo {
    pub force: Force,
    /// What has the need, or for a possible one why it cannot be ruled out.
    pub text: &'static str,
    pub requirement: Requirement,
    /// Capabilities that spirv-val takes in place of the right ones, so that they stay where those are absent.
    pub tolerated: &'static [Capability],
    /// Extensions that make the capability needless.
    pub waivers: &'static [Extension],
}

impl RuleInfo {
    const fn since(mut self, first: Version) -> RuleInfo {
        self.requirement.first = Some(first);
        self
    }

    const fn until(mut self, last: Version) -> RuleInfo {
        self.requirement.last = Some(last);
        self
    }

    const fn extension(mut self, extensions: &'static [Extension]) -> RuleInfo {
        self.requirement.extensions = extensions;
        self.requirement.first = None;
        self
    }

    const fn tolerating(self, tolerated: &'static [Capability]) -> RuleInfo {
        RuleInfo { tolerated, ..self }
    }

    const fn unless(self, waivers: &'static [Extension]) -> RuleInfo {
        RuleInfo { waivers, ..self }
    }
}

macro_rules! rules {
    ($($name:ident: $force:ident [$($capability:ident)|*] $text:literal $(.$more:ident($value:expr))*;)*) => {
        /// A requirement that the grammar does not state.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $(#[doc = $text] $name,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Rule] = &[$(Rule::$name),*];

            // A match, as a table of rows would hold pointers that every process must relocate.
            pub(crate) const fn row(self) -> RuleInfo {
                match self {
                    $(Rule::$name => RuleInfo {
                        force: Force::$force,
                        text: $text,
                        requirement: Requirement { capabilities: &[$(Capability::$capability),*], ..Requirement::NONE },
                        tolerated: &[],
                        waivers: &[],
                    }$(.$more($value))*,)*
                }
            }
        }
    };
}

const ARITHMETIC_8: &[Capability] = &[Capability::Int8, Capability::StorageBuffer8BitAccess];
const ARITHMETIC_16: &[Capability] = &[Capability::Int16, Capability::Float16];
const AMD_BALLOT: &[Extension] = &[Extension::SPV_AMD_shader_ballot];
const AMD_HALF: &[Extension] = &[Extension::SPV_AMD_gpu_shader_half_float];
const AMD_INT16: &[Extension] = &[Extension::SPV_AMD_gpu_shader_int16];

rules! {
    // The module.
    Library: Enforced [Linkage] "a module with no entry point";
    VulkanModel: Stated [Shader] "the Vulkan memory model";
    NonSemantic: Enforced [] "a non-semantic instruction set"
        .extension(&[Extension::SPV_KHR_non_semantic_info]).since(Version::V1_6);
    Provisional: Possible [RayQueryProvisionalKHR | RayTracingProvisionalKHR]
        "a provisional capability, of which the grammar no longer says anything";

    // Numbers.
    Int4: Enforced [Int4TypeINTEL | ArbitraryPrecisionIntegersALTERA] "a 4-bit integer";
    OddInt: Enforced [ArbitraryPrecisionIntegersALTERA] "an integer of an unusual width";
    Int64: Enforced [Int64] "a 64-bit integer";
    Float64: Enforced [Float64] "a 64-bit float";
    Int8Type: Enforced [Int8 | StorageBuffer8BitAccess | StoragePushConstant8
        | WorkgroupMemoryExplicitLayout8BitAccessKHR] "an 8-bit integer type";
    Int16Type: Enforced [Int16 | StorageBuffer16BitAccess | StoragePushConstant16 | StorageInputOutput16
        | WorkgroupMemoryExplicitLayout16BitAccessKHR] "a 16-bit integer type" .unless(AMD_INT16);
    Float16Type: Enforced [Float16 | Float16Buffer | StorageBuffer16BitAccess | StoragePushConstant16
        | StorageInputOutput16 | WorkgroupMemoryExplicitLayout16BitAccessKHR] "a 16-bit float type"
        .unless(&[Extension::SPV_AMD_gpu_shader_half_float, Extension::SPV_AMD_gpu_shader_half_float_fetch]);
    Int8: Enforced [Int8] "an 8-bit integer that is more than loaded, stored or converted";
    Int16: Enforced [Int16] "a 16-bit integer that is more than loaded, stored or converted";
    Float16: Enforced [Float16] "a 16-bit float that is more than loaded, stored or converted";
    KernelHalfType: Stated [Float16Buffer | Float16] "a 16-bit float type in a kernel";
    KernelHalf: Stated [Float16] "a 16-bit float value in a kernel";
    AmdHalf: Possible [] "a 16-bit float, which this extension admits to more instructions" .extension(AMD_HALF);
    AmdInt16: Possible [] "a 16-bit integer, which this extension admits to more instructions"
        .extension(AMD_INT16);
    HalfInterpolant: Enforced [] "interpolating or differentiating a 16-bit float" .extension(AMD_HALF);
    ShortExponent: Enforced [] "splitting off an exponent of 16 bits" .extension(AMD_INT16);
    Vector16: Enforced [Vector16 | LongVectorEXT | VectorAnyINTEL] "a vector of 8 or 16 components";
    LoneConstituent: Enforced [LongVectorEXT] "a vector that is constructed from one part";
    PointerVector: Enforced [MaskedGatherScatterINTEL] "a vector of pointers";
    OddVector: Enforced [LongVectorEXT | VectorAnyINTEL] "a vector of an unusual length";

    // Narrow numbers in memory.
    Buffer8: Enforced [StorageBuffer8BitAccess] "an 8-bit number in a storage buffer" .tolerating(ARITHMETIC_8);
    Uniform8: Enforced [UniformAndStorageBuffer8BitAccess] "an 8-bit number in the Uniform storage class"
        .tolerating(ARITHMETIC_8);
    Push8: Enforced [StoragePushConstant8] "an 8-bit push constant" .tolerating(&[Capability::Int8]);
    Workgroup8: Enforced [WorkgroupMemoryExplicitLayout8BitAccessKHR] "an 8-bit number in a workgroup block"
        .tolerating(&[Capability::Int8]);
    Buffer16: Enforced [StorageBuffer16BitAccess] "a 16-bit number in a storage buffer" .tolerating(ARITHMETIC_16);
    Uniform16: Enforced [UniformAndStorageBuffer16BitAccess] "a 16-bit number in a uniform buffer"
        .tolerating(ARITHMETIC_16);
    Push16: Enforced [StoragePushConstant16] "a 16-bit push constant" .tolerating(ARITHMETIC_16);
    InputOutput16: Enforced [StorageInputOutput16] "a 16-bit input or output" .tolerating(ARITHMETIC_16);
    Workgroup16: Enforced [WorkgroupMemoryExplicitLayout16BitAccessKHR] "a 16-bit number in a workgroup block"
        .tolerating(ARITHMETIC_16);
    WorkgroupBlock: Enforced [WorkgroupMemoryExplicitLayoutKHR] "workgroup memory with an explicit layout";
    WorkgroupLayout: Possible [WorkgroupMemoryExplicitLayoutKHR]
        "workgroup memory with offsets or strides, which may be meant";

    // Images.
    SampledCubeArray: Stated [SampledCubeArray] "an arrayed cube image";
    Image1D: Stated [Image1D] "a 1D storage image";
    ImageRect: Stated [ImageRect] "a rectangle storage image";
    ImageBuffer: Stated [ImageBuffer] "a storage texel buffer";
    ImageCubeArray: Stated [ImageCubeArray] "an arrayed cube storage image";
    Multisample: Stated [StorageImageMultisample] "a multisampled storage image";
    MultisampleArray: Stated [ImageMSArray] "an arrayed multisampled storage image";
    Image64: Enforced [Int64ImageEXT] "an image of 64-bit integers";
    Image16: Stated [Float16ImageAMD] "an image of 16-bit floats";
    HalfCoordinate: Stated [Float16ImageAMD] "a 16-bit float coordinate";
    ReadWithoutFormat: Enforced [StorageImageReadWithoutFormat] "reading a storage image of unknown format";
    WriteWithoutFormat: Enforced [StorageImageWriteWithoutFormat] "writing a storage image of unknown format";
    GatherLod: Enforced [ImageGatherBiasLodAMD] "a gather with a bias or a level of detail";
    StorageLod: Enforced [ImageReadWriteLodAMD] "reading or writing a storage image at a level of detail";
    KernelImage: Stated [ImageBasic] "an image or sampler in a kernel";
    KernelReadWrite: Stated [ImageReadWrite] "a read-write image in a kernel";
    KernelLod: Stated [ImageMipmap] "a level of detail other than zero in a kernel";
    KernelStorageLod: Possible [ImageReadWriteLodAMD] "a level of detail, for which spirv-val asks this of kernels too";
    GatherMode: Possible [ImageGatherLinearQCOM | ImageGatherExtendedModesQCOM] "a gather mode that is not a constant";

    // Arrays of descriptors.
    RuntimeDescriptors: Stated [RuntimeDescriptorArray] "an array of descriptors with no length";
    DynamicUniformBuffer: Stated [UniformBufferArrayDynamicIndexing] "a variable index into uniform buffers";
    DynamicStorageBuffer: Stated [StorageBufferArrayDynamicIndexing] "a variable index into storage buffers";
    DynamicSampledImage: Stated [SampledImageArrayDynamicIndexing] "a variable index into sampled images or samplers";
    DynamicStorageImage: Stated [StorageImageArrayDynamicIndexing] "a variable index into storage images";
    DynamicAttachment: Stated [InputAttachmentArrayDynamicIndexing] "a variable index into input attachments";
    DynamicUniformTexels: Stated [UniformTexelBufferArrayDynamicIndexing] "a variable index into uniform texel buffers";
    DynamicStorageTexels: Stated [StorageTexelBufferArrayDynamicIndexing] "a variable index into storage texel buffers";
    DynamicTensor: Stated [StorageTensorArrayDynamicIndexingARM] "a variable index into tensors";
    NonUniformUniformBuffer: Stated [UniformBufferArrayNonUniformIndexing] "a non-uniform index into uniform buffers";
    NonUniformStorageBuffer: Stated [StorageBufferArrayNonUniformIndexing] "a non-uniform index into storage buffers";
    NonUniformSampledImage: Stated [SampledImageArrayNonUniformIndexing]
        "a non-uniform index into sampled images or samplers";
    NonUniformStorageImage: Stated [StorageImageArrayNonUniformIndexing] "a non-uniform index into storage images";
    NonUniformAttachment: Stated [InputAttachmentArrayNonUniformIndexing] "a non-uniform index into input attachments";
    NonUniformUniformTexels: Stated [UniformTexelBufferArrayNonUniformIndexing]
        "a non-uniform index into uniform texel buffers";
    NonUniformStorageTexels: Stated [StorageTexelBufferArrayNonUniformIndexing]
        "a non-uniform index into storage texel buffers";
    NonUniformTensor: Stated [StorageTensorArrayNonUniformIndexingARM] "a non-uniform index into tensors";

    // Pointers.
    BufferPointer: Enforced [VariablePointersStorageBuffer] "a pointer into a storage buffer that is chosen or passed";
    WorkgroupPointer: Enforced [VariablePointers] "a pointer into workgroup memory that is chosen or passed";
    TwoBuffers: Stated [VariablePointers] "a choice between pointers into two buffers";
    SomeBuffers: Possible [VariablePointers] "a pointer that may lead into more than one buffer";

    // Atomics and scopes.
    Atomic64: Enforced [Int64Atomics] "a 64-bit integer atomic";
    AtomicAdd16: Enforced [AtomicFloat16AddEXT] "a 16-bit float atomic addition"
        .extension(&[Extension::SPV_EXT_shader_atomic_float_add]);
    AtomicAdd32: Enforced [AtomicFloat32AddEXT] "a 32-bit float atomic addition";
    AtomicAdd64: Enforced [AtomicFloat64AddEXT] "a 64-bit float atomic addition";
    AtomicMinMax16: Enforced [AtomicFloat16MinMaxEXT] "a 16-bit float atomic minimum or maximum";
    AtomicMinMax32: Enforced [AtomicFloat32MinMaxEXT] "a 32-bit float atomic minimum or maximum";
    AtomicMinMax64: Enforced [AtomicFloat64MinMaxEXT] "a 64-bit float atomic minimum or maximum";
    AtomicVector: Enforced [AtomicFloat16VectorNV] "an atomic on a vector";
    CounterOperation: Stated [AtomicStorageOps] "an atomic counter that is more than read, incremented or decremented";
    CounterMemory: Possible [AtomicStorage] "a barrier on atomic counters, which other stages may have";
    DeviceScope: Enforced [VulkanMemoryModelDeviceScope] "device scope under the Vulkan memory model";
    SpecializedScope: Possible [CooperativeMatrixKHR | CooperativeMatrixNV]
        "a scope or memory semantics that is not a constant, which these let a shader have";
    OldSubgroupScope: Possible [SubgroupBallotKHR | SubgroupVoteKHR]
        "subgroup scope, which Vulkan 1.0 has only with one of these";
    SomeScope: Possible [VulkanMemoryModelDeviceScope] "a scope that is not a constant";

    // Groups.
    GroupArithmetic: Stated [GroupNonUniformArithmetic] "a subgroup reduction or scan";
    GroupScan: Enforced [Kernel | GroupNonUniformArithmetic | GroupNonUniformBallot] "a group reduction or scan"
        .unless(AMD_BALLOT);
    ShaderGroup: Stated [] "a group instruction in a shader" .extension(AMD_BALLOT);

    // Built-ins.
    ClipDistance: Stated [ClipDistance] "using ClipDistance";
    CullDistance: Stated [CullDistance] "using CullDistance";
    GeometryPointSize: Stated [GeometryPointSize] "using PointSize in a geometry shader";
    TessellationPointSize: Stated [TessellationPointSize] "using PointSize in a tessellation shader";
    EarlyLayer: Enforced [ShaderLayer | ShaderViewportIndexLayerEXT] "Layer in a vertex or tessellation shader";
    EarlyViewport: Enforced [ShaderViewportIndex | ShaderViewportIndexLayerEXT]
        "ViewportIndex in a vertex or tessellation shader";

    // Dot products and cooperative matrices.
    DotPacked: Stated [DotProductInput4x8BitPacked] "a dot product of packed integers";
    Dot4x8: Stated [DotProductInput4x8Bit | DotProductInputAll] "a dot product of four 8-bit integers";
    DotAny: Stated [DotProductInputAll] "a dot product of integer vectors";
    DotBFloat: Enforced [BFloat16DotProductKHR] "a dot product of bfloat16 vectors";
    MixedDotBFloat: Stated [DotProductBFloat16AccVALVE] "a mixed dot product of bfloat16 vectors";
    MixedDotHalf16: Stated [DotProductFloat16AccFloat16VALVE] "a mixed dot product of 16-bit floats into 16 bits";
    MixedDotHalf32: Stated [DotProductFloat16AccFloat32VALVE] "a mixed dot product of 16-bit floats into 32 bits";
    MatrixBFloat: Enforced [BFloat16CooperativeMatrixKHR] "a cooperative matrix of bfloat16";
    MatrixFloat8: Enforced [Float8CooperativeMatrixEXT] "a cooperative matrix of 8-bit floats";
    MatrixInt4: Stated [Int4CooperativeMatrixINTEL] "a cooperative matrix of 4-bit integers";
    MatrixUse: Enforced [CooperativeMatrixConversionsEXT | CooperativeMatrixConversionsNV]
        "a conversion that changes the use of a cooperative matrix";
    MatrixLayout: Possible [CooperativeMatrixLayoutsARM] "a matrix layout that is not a constant";

    // Rays.
    RayFlags: Possible [RayTraversalPrimitiveCullingKHR] "ray flags that are not a constant";
    Micromap: Possible [RayTracingOpacityMicromapKHR | RayTracingSpheresGeometryNV
        | RayTracingLinearSweptSpheresGeometryNV] "an acceleration structure, whose contents the module does not show";

    // Floating-point modes and hints.
    FloatMode: Stated [FloatingPointModeINTEL] "a floating-point mode";
    RoundedDivide: Stated [RoundedDivideSqrtINTEL] "a rounding mode on a division or a square root";
    WaitQueues: Stated [MultipleWaitQueuesQCOM] "a loop with several wait queues";

    // Versions.
    WideSelect: Enforced [] "selecting a composite by one condition" .since(Version::V1_4);
    TwoAccesses: Enforced [] "a copy with two sets of memory operands" .since(Version::V1_4);
    ReadOnlyLocal: Enforced [] "NonWritable on a Function or Private variable" .since(Version::V1_4);
    SpecUConvert: Enforced [] "UConvert in a shader's specialisation constant" .extension(AMD_INT16).since(Version::V1_4);
    VectorAddress: Enforced [] "a bitcast between a pointer and a vector"
        .extension(&[Extension::SPV_KHR_physical_storage_buffer]).since(Version::V1_5);
    DynamicBroadcast: Enforced [] "a broadcast from an invocation that is not a constant" .since(Version::V1_5);
    SampledTexelBuffer: Enforced [] "a sampled image of a texel buffer" .until(Version::V1_5);
    SameTargets: Enforced [] "a conditional branch with one target" .until(Version::V1_5);
}
