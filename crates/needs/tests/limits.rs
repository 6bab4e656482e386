//! Every limit of `vk.xml` is checked, or else excused here.

use std::collections::BTreeSet;

use spirel_needs::vulkan::Limit;

/// Why a module alone cannot break these limits. A word that starts with a capital is a whole structure, without
/// `VkPhysicalDevice`.
const EXCUSED: [(&str, &str); 9] = [
    (
        "the host creates the images, buffers, samplers, memory and acceleration structures",
        "maxImageDimension1D maxImageDimension2D maxImageDimension3D maxImageDimensionCube maxImageArrayLayers
        maxTexelBufferElements maxMemoryAllocationCount maxSamplerAllocationCount bufferImageGranularity
        sparseAddressSpaceSize maxSamplerLodBias maxSamplerAnisotropy minMemoryMapAlignment minTexelBufferOffsetAlignment
        minUniformBufferOffsetAlignment minStorageBufferOffsetAlignment optimalBufferCopyOffsetAlignment
        optimalBufferCopyRowPitchAlignment nonCoherentAtomSize maxMemoryAllocationSize maxBufferSize
        maxTransformFeedbackBufferSize maxGeometryCount maxInstanceCount maxPrimitiveCount maxTriangleCount
        minAccelerationStructureScratchOffsetAlignment shaderGroupHandleAlignment maxWeightFilterPhases
        maxWeightFilterDimension maxBlockMatchWindow maxTensorElements maxPerDimensionTensorElements maxTensorStride
        maxTensorSize storageTexelBufferOffsetAlignmentBytes uniformTexelBufferOffsetAlignmentBytes
        ClusterAccelerationStructurePropertiesNV CustomBorderColorPropertiesEXT DisplacementMicromapPropertiesNV
        ExtendedSparseAddressSpacePropertiesNV ExternalMemoryHostPropertiesEXT MapMemoryPlacedPropertiesEXT
        MemoryDecompressionPropertiesEXT OpacityMicromapPropertiesEXT PartitionedAccelerationStructurePropertiesNV",
    ),
    (
        "the host chooses whether a descriptor is dynamic, inline, pushed, or in a buffer or a heap",
        "maxDescriptorSetUniformBuffersDynamic maxDescriptorSetStorageBuffersDynamic
        maxDescriptorSetUpdateAfterBindUniformBuffersDynamic maxDescriptorSetUpdateAfterBindStorageBuffersDynamic
        maxInlineUniformBlockSize maxInlineUniformTotalSize maxPerStageDescriptorInlineUniformBlocks
        maxPerStageDescriptorUpdateAfterBindInlineUniformBlocks maxDescriptorSetInlineUniformBlocks
        maxDescriptorSetUpdateAfterBindInlineUniformBlocks maxPushDescriptors maxCombinedImageSamplerDescriptorCount
        samplerHeapAlignment resourceHeapAlignment maxSamplerHeapSize maxResourceHeapSize minSamplerHeapReservedRange
        minSamplerHeapReservedRangeWithEmbedded minResourceHeapReservedRange samplerDescriptorSize imageDescriptorSize
        bufferDescriptorSize samplerDescriptorAlignment imageDescriptorAlignment bufferDescriptorAlignment
        maxDescriptorHeapEmbeddedSamplers samplerYcbcrConversionCount Maintenance7PropertiesKHR
        DescriptorBufferPropertiesEXT DescriptorBufferDensityMapPropertiesEXT DescriptorBufferTensorPropertiesARM
        DescriptorHeapTensorPropertiesARM",
    ),
    (
        "it is state of the pipeline or of the render pass",
        "maxVertexInputBindings maxVertexInputAttributeOffset maxVertexInputBindingStride maxVertexAttribDivisor
        maxViewportDimensions viewportBoundsRange maxFramebufferWidth maxFramebufferHeight maxColorAttachments
        lineWidthRange maxMultiviewViewCount maxMeshMultiviewViewCount maxRayRecursionDepth maxRecursionDepth
        maxComputeWorkgroupSubgroups maxApronSize tileGranularity BlendOperationAdvancedPropertiesEXT
        ConservativeRasterizationPropertiesEXT DiscardRectanglePropertiesEXT FragmentDensityMapPropertiesEXT
        FragmentDensityMap2PropertiesEXT FragmentDensityMapLayeredPropertiesVALVE FragmentDensityMapOffsetPropertiesEXT
        FragmentShadingRatePropertiesKHR FragmentShadingRateEnumsPropertiesNV PortabilitySubsetPropertiesKHR
        RenderPassStripedPropertiesARM SampleLocationsPropertiesEXT ShadingRateImagePropertiesNV",
    ),
    (
        "it bounds a command, a query or a queue",
        "maxComputeWorkGroupCount maxDrawIndexedIndexValue maxDrawIndirectCount maxMultiviewInstanceIndex
        maxDrawMeshTasksCount maxTaskWorkGroupTotalCount maxTaskWorkGroupCount maxRayDispatchInvocationCount
        timestampPeriod discreteQueuePriorities maxTimelineSemaphoreValueDifference CudaKernelLaunchPropertiesNV
        DeviceGeneratedCommandsPropertiesEXT DeviceGeneratedCommandsPropertiesNV MultiDrawPropertiesEXT
        NestedCommandBufferPropertiesEXT PerformanceCountersByRegionPropertiesARM",
    ),
    (
        "it bounds a value that a shader computes as it runs",
        "maxTessellationGenerationLevel maxViewports maxFramebufferLayers pointSizeRange maxMeshOutputLayers
        maxTaskOutputCount",
    ),
    (
        "it describes the device, and forbids nothing",
        "subPixelPrecisionBits subTexelPrecisionBits mipmapPrecisionBits viewportSubPixelBits
        subPixelInterpolationOffsetBits lineSubPixelPrecisionBits pointSizeGranularity lineWidthGranularity subgroupSize
        minSubgroupSize maxSubgroupSize maxPreferredTaskWorkGroupInvocations maxPreferredMeshWorkGroupInvocations
        Robustness2PropertiesKHR ShaderCoreBuiltinsPropertiesARM ShaderCorePropertiesAMD ShaderCoreProperties2AMD
        ShaderSMBuiltinsPropertiesNV",
    ),
    (
        "it is a term of another limit's formula, which the manual lists as approximate",
        "meshOutputPerVertexGranularity meshOutputPerPrimitiveGranularity
        cooperativeMatrixWorkgroupScopeReservedSharedMemory",
    ),
    (
        "SPIR-V's grammar has no execution model for the stage",
        "ClusterCullingShaderPropertiesHUAWEI SubpassShadingPropertiesHUAWEI",
    ),
    ("the extension is provisional, and its limits span the modules of a graph", "ShaderEnqueuePropertiesAMDX"),
];

/// Each limit of the registry, as its structure and its name.
fn registry() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("../src/vulkan/generated/registry.txt").lines();
    let rows = lines.filter_map(|line| line.strip_prefix("limits VkPhysicalDevice")?.split_once(' '));
    rows.flat_map(|(structure, names)| names.split(' ').map(move |name| (structure, name)))
}

fn is_row_of(limit: Limit, (structure, name): (&str, &str)) -> bool {
    limit.name() == name && limit.is_of_nv_mesh() == Limit::NV_MESH.ends_with(structure)
}

#[test]
fn every_limit_is_checked_or_excused() {
    let excused: BTreeSet<&str> = EXCUSED.iter().flat_map(|(_, names)| names.split_whitespace()).collect();
    let is_wrong = |&(structure, name): &(&str, &str)| {
        let is_checked = Limit::ALL.iter().any(|&limit| is_row_of(limit, (structure, name)));
        is_checked == (excused.contains(structure) || excused.contains(name))
    };
    assert_eq!(registry().filter(is_wrong).collect::<Vec<_>>(), [], "these are neither, or both");

    let is_stale = |word: &&str| registry().all(|(structure, name)| ![structure, name].contains(word));
    assert_eq!(excused.into_iter().filter(is_stale).collect::<Vec<_>>(), [""; 0]);
    let unknown = Limit::ALL.iter().filter(|&&limit| !registry().any(|row| is_row_of(limit, row)));
    assert_eq!(unknown.collect::<Vec<_>>(), [&Limit::ALL[0]; 0]);
}

#[test]
fn a_case_reaches_each_limit_that_is_checked() {
    let answers = include_str!("cases/limits.txt");
    let is_reached = |limit: Limit| {
        let start = format!("\n{}{}", if limit.is_of_nv_mesh() { "NV: " } else { "" }, limit.name());
        [" ", "["].iter().any(|next| answers.contains(&format!("{start}{next}")))
    };
    let reached = Limit::ALL.iter().copied().filter(|&limit| is_reached(limit));
    let reached: BTreeSet<Limit> =
        reached.flat_map(|limit| [Some(limit), limit.after_bind()]).flatten().collect();
    assert_eq!(Vec::from_iter(reached), Limit::ALL);
}
