//! What decorations and execution modes mean for the optimiser.

use crate::grammar::{Decoration, ExecutionMode};

/// How a decoration restricts the optimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecorationRole {
    /// The decoration has no meaning for execution, or describes a type, a layout or the interface.
    Inert,
    /// A permission or promise, which a rewritten value need not keep.
    Freedom,
    /// The decoration restricts how the value is computed or used, so values that differ in it are not the same.
    /// Constant evaluation is unaffected.
    Constraint,
    /// The decoration changes the result, so the instruction must not be folded.
    Alters,
    /// The decoration's target must stay exactly as it is.
    Opaque,
}

impl DecorationRole {
    /// The role of a decoration. One outside the grammar is opaque.
    pub fn of(decoration: Decoration) -> DecorationRole {
        Self::listed(decoration).unwrap_or(Self::Opaque)
    }

    pub(super) fn listed(decoration: Decoration) -> Option<Self> {
        classify! { decoration, Decoration:
            Self::Inert =>
                SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride GLSLShared GLSLPacked
                CPacked BuiltIn NoPerspective Flat Patch Centroid Sample Stream Location Component Index
                Binding DescriptorSet Offset XfbBuffer XfbStride LinkageAttributes InputAttachmentIndex
                WeightTextureQCOM BlockMatchTextureQCOM BlockMatchSamplerQCOM ExplicitInterpAMD
                NodeSharesPayloadLimitsWithAMDX NodeMaxPayloadsAMDX TrackFinishWritingAMDX
                PayloadNodeNameAMDX PayloadNodeBaseIndexAMDX PayloadNodeSparseArrayAMDX
                PayloadNodeArraySizeAMDX PayloadDispatchIndirectAMDX ArrayStrideIdEXT OffsetIdEXT
                UTFEncodedKHR OverrideCoverageNV PassthroughNV ViewportRelativeNV SecondaryViewportRelativeNV
                PerPrimitiveEXT PerViewNV PerTaskNV PerVertexKHR MemberOffsetNV HitObjectShaderRecordBufferNV
                HitObjectShaderRecordBufferEXT BankNV BindlessSamplerNV BindlessImageNV BoundSamplerNV
                BoundImageNV CounterBuffer UserSemantic UserTypeGOOGLE;
            Self::Freedom =>
                RelaxedPrecision NoSignedWrap NoUnsignedWrap Restrict RestrictPointer Constant NonWritable
                NonReadable Uniform UniformId Alignment AlignmentId MaxByteOffset MaxByteOffsetId;
            Self::Constraint =>
                NoContraction FPFastMathMode FPMaxErrorDecorationINTEL Invariant NonUniform Aliased
                AliasedPointer;
            Self::Alters =>
                FPRoundingMode SaturatedConversion SaturatedToLargestFloat8NormalConversionEXT
                CooperativeMatrixTransposeEXT;
            Self::Opaque =>
                Volatile Coherent
                // Its `ByVal` makes a call copy what the argument points to.
                FuncParamAttr
                SIMTCallINTEL ReferencedIndirectlyINTEL ClobberINTEL SideEffectsINTEL
                VectorComputeVariableINTEL FuncParamIOKindINTEL VectorComputeFunctionINTEL StackCallINTEL
                GlobalVariableOffsetINTEL FunctionRoundingModeINTEL FunctionDenormModeINTEL AliasScopeINTEL
                NoAliasINTEL FunctionFloatingPointModeINTEL SingleElementVectorINTEL
                VectorComputeCallableFunctionINTEL MediaBlockIOINTEL HostAccessINTEL ConditionalINTEL
                CacheControlLoadINTEL CacheControlStoreINTEL IntrinsicSAMSUNG
                RegisterALTERA MemoryALTERA NumbanksALTERA BankwidthALTERA MaxPrivateCopiesALTERA
                SinglepumpALTERA DoublepumpALTERA MaxReplicatesALTERA SimpleDualPortALTERA MergeALTERA
                BankBitsALTERA ForcePow2DepthALTERA StridesizeALTERA WordsizeALTERA TrueDualPortALTERA
                BurstCoalesceALTERA CacheSizeALTERA DontStaticallyCoalesceALTERA PrefetchALTERA
                StallEnableALTERA FuseLoopsInFunctionALTERA MathOpDSPModeALTERA InitiationIntervalALTERA
                MaxConcurrencyALTERA PipelineEnableALTERA BufferLocationALTERA IOPipeStorageALTERA
                StallFreeALTERA LatencyControlLabelALTERA LatencyControlConstraintALTERA
                ConduitKernelArgumentALTERA RegisterMapKernelArgumentALTERA MMHostInterfaceAddressWidthALTERA
                MMHostInterfaceDataWidthALTERA MMHostInterfaceLatencyALTERA
                MMHostInterfaceReadWriteModeALTERA MMHostInterfaceMaxBurstALTERA
                MMHostInterfaceWaitRequestALTERA StableKernelArgumentALTERA InitModeALTERA
                ImplementInRegisterMapALTERA;
        }
    }
}

/// What an execution mode means for floating-point arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModeRole {
    /// The mode does not affect floats.
    Inert,
    /// Denormals become zero, at the width that is the mode's first operand.
    FlushesDenormals,
    /// Denormals are kept, at that width.
    PreservesDenormals,
    /// Signed zeros, infinities and NaNs are kept, at that width.
    PreservesSpecials,
    /// Results round to the nearest value, and ties to even, at that width.
    RoundsToNearest,
    /// Results round in another direction, at that width.
    RoundsOtherwise,
    /// The mode limits rewriting, for all floats or for one type. Constant evaluation is unaffected.
    RestrictsFloats,
    /// Arithmetic may not be IEEE 754's, so no float may be folded.
    AltersFloats,
}

impl ModeRole {
    /// The role of a mode. One outside the grammar is taken to alter floats.
    pub fn of(mode: ExecutionMode) -> ModeRole {
        Self::listed(mode).unwrap_or(Self::AltersFloats)
    }

    pub(super) fn listed(mode: ExecutionMode) -> Option<Self> {
        classify! { mode, ExecutionMode:
            Self::FlushesDenormals => DenormFlushToZero;
            Self::PreservesDenormals => DenormPreserve;
            Self::PreservesSpecials => SignedZeroInfNanPreserve;
            Self::RoundsToNearest => RoundingModeRTE;
            Self::RoundsOtherwise => RoundingModeRTZ RoundingModeRTPINTEL RoundingModeRTNINTEL;
            Self::RestrictsFloats => ContractionOff FPFastMathDefault FloatingPointModeIEEEINTEL;
            Self::AltersFloats => FloatingPointModeALTINTEL;
            Self::Inert =>
                Invocations SpacingEqual SpacingFractionalEven SpacingFractionalOdd VertexOrderCw
                VertexOrderCcw PixelCenterInteger OriginUpperLeft OriginLowerLeft EarlyFragmentTests
                PointMode Xfb DepthReplacing DepthGreater DepthLess DepthUnchanged LocalSize LocalSizeHint
                InputPoints InputLines InputLinesAdjacency Triangles InputTrianglesAdjacency Quads Isolines
                OutputVertices OutputPoints OutputLineStrip OutputTriangleStrip VecTypeHint Initializer
                Finalizer SubgroupSize SubgroupsPerWorkgroup SubgroupsPerWorkgroupId LocalSizeId
                LocalSizeHintId NonCoherentColorAttachmentReadEXT NonCoherentDepthAttachmentReadEXT
                NonCoherentStencilAttachmentReadEXT SubgroupUniformControlFlowKHR PostDepthCoverage
                NonCoherentTileAttachmentReadQCOM TileShadingRateQCOM SubgroupSizeHalfQCOM
                SubgroupSizeFullQCOM EarlyAndLateFragmentTestsAMD StencilRefReplacingEXT CoalescingAMDX
                IsApiEntryAMDX MaxNodeRecursionAMDX StaticNumWorkgroupsAMDX ShaderIndexAMDX
                MaxNumWorkgroupsAMDX StencilRefUnchangedFrontAMD StencilRefGreaterFrontAMD
                StencilRefLessFrontAMD StencilRefUnchangedBackAMD StencilRefGreaterBackAMD
                StencilRefLessBackAMD QuadDerivativesKHR RequireFullQuadsKHR SharesInputWithAMDX
                ArithmeticPoisonKHR OutputLinesEXT OutputPrimitivesEXT DerivativeGroupQuadsKHR
                DerivativeGroupLinearKHR OutputTrianglesEXT PixelInterlockOrderedEXT
                PixelInterlockUnorderedEXT SampleInterlockOrderedEXT SampleInterlockUnorderedEXT
                ShadingRateInterlockOrderedEXT ShadingRateInterlockUnorderedEXT Shader64BitIndexingEXT
                SharedLocalMemorySizeINTEL MaxWorkgroupSizeINTEL MaxWorkDimINTEL NoGlobalOffsetINTEL
                NumSIMDWorkitemsINTEL SchedulerTargetFmaxMhzINTEL MaximallyReconvergesKHR
                OpacityMicromapIdKHR StreamingInterfaceINTEL RegisterMapInterfaceINTEL NamedBarrierCountINTEL
                MaximumRegistersINTEL MaximumRegistersIdINTEL NamedMaximumRegistersINTEL;
        }
    }
}
