//! The effect of each opcode.

use super::Effect::*;
use super::EffectEntry::{self, Is, Lanewise};
use crate::grammar::{Class, Op};

/// The answers of [`listed`] for the opcodes that need no extension, precomputed so that a look-up is one load.
static COMMON: [Option<EffectEntry>; 512] = {
    let mut rows = [None; 512];
    let mut op = 0;
    while op < rows.len() {
        rows[op] = listed(Op(op as u16));
        op += 1;
    }
    rows
};

#[inline]
pub(super) fn row(op: Op) -> Option<EffectEntry> {
    match COMMON.get(op.0 as usize) {
        Some(&Some(row)) => Some(row),
        _ => listed(op).or_else(|| of_class(op.class()?)),
    }
}

/// The effect of a whole class. A class has one only if it is safe for any opcode that a later grammar adds.
fn of_class(class: Class) -> Option<EffectEntry> {
    classify! { class, Class:
        Is(Declaration) => Annotation ConstantCreation Debug ModeSetting TypeDeclaration;
        Is(Convergent) => Derivative;
        // `Exclude` holds the vendor instructions for video hardware, FPGAs and inline assembly.
        Is(Opaque) => Atomic Barrier DeviceSideEnqueue Exclude Pipe Primitive;
    }
}

const fn listed(op: Op) -> Option<EffectEntry> {
    classify! { op, Op:
        Is(Declaration) =>
            Extension ExtInstImport ConditionalExtensionINTEL SamplerImageAddressingModeNV Function
            FunctionParameter FunctionEnd Label
            GraphConstantARM GraphEntryPointARM GraphARM GraphInputARM GraphSetOutputARM GraphEndARM
            ConstantPipeStorage ConstantStringAMDX SpecConstantStringAMDX ConstantFunctionPointerINTEL
            AsmTargetINTEL AsmINTEL AliasDomainDeclINTEL AliasScopeDeclINTEL AliasScopeListDeclINTEL
            TypeNodePayloadArrayAMDX TypeVmeImageINTEL TypeAvcImePayloadINTEL TypeAvcRefPayloadINTEL
            TypeAvcSicPayloadINTEL TypeAvcMcePayloadINTEL TypeAvcMceResultINTEL TypeAvcImeResultINTEL
            TypeAvcImeResultSingleReferenceStreamoutINTEL TypeAvcImeResultDualReferenceStreamoutINTEL
            TypeAvcImeSingleReferenceStreaminINTEL TypeAvcImeDualReferenceStreaminINTEL TypeAvcRefResultINTEL
            TypeAvcSicResultINTEL TypeTaskSequenceALTERA;
        Is(Control) =>
            Phi LoopMerge SelectionMerge Branch BranchConditional Switch Return ReturnValue Unreachable Kill
            TerminateInvocation IgnoreIntersectionKHR TerminateRayKHR EmitMeshTasksEXT AbortKHR;
        Lanewise =>
            SNegate FNegate IAdd FAdd ISub FSub IMul FMul FDiv FRem FMod FmaKHR VectorTimesScalar
            ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
            BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount BitwiseFunctionINTEL
            IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered LogicalEqual
            LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual UGreaterThan SGreaterThan
            UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual FOrdEqual
            FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan
            FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual
            FUnordGreaterThanEqual
            ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 SatConvertSToU SatConvertUToS
            ConvertFToBF16INTEL ConvertBF16ToFINTEL RoundFToTF32INTEL CopyObject FreezeKHR ExpectKHR
            ArithmeticFenceEXT
            UCountLeadingZerosINTEL UCountTrailingZerosINTEL AbsISubINTEL AbsUSubINTEL IAddSatINTEL
            UAddSatINTEL IAverageINTEL UAverageINTEL IAverageRoundedINTEL UAverageRoundedINTEL ISubSatINTEL
            USubSatINTEL IMul32x16INTEL UMul32x16INTEL;
        Is(Pure) =>
            Nop Undef PoisonKHR SizeOf Any All Bitcast VectorShuffle CompositeConstruct CompositeExtract
            CompositeInsert CompositeConstructReplicateEXT CopyLogical Transpose
            MatrixTimesScalar VectorTimesMatrix MatrixTimesVector OuterProduct Dot IAddCarry ISubBorrow
            UMulExtended SMulExtended SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat FDot2MixAcc32VALVE
            FDot2MixAcc16VALVE FDot4MixAcc32VALVE
            SampledImage Image ImageSparseTexelsResident ConvertPtrToU PtrCastToGeneric PtrEqual PtrNotEqual
            CooperativeMatrixLengthKHR CooperativeMatrixLengthNV;
        Is(NotSpeculatable) =>
            UDiv SDiv UMod SRem SMod ConvertFToU ConvertFToS VectorExtractDynamic VectorInsertDynamic
            MatrixTimesMatrix BitcastExtractEXT BitCastArrayQCOM ExtractSubArrayQCOM
            // Pointers and handles.
            ImageTexelPointer AccessChain InBoundsAccessChain PtrAccessChain ArrayLength
            InBoundsPtrAccessChain UntypedAccessChainKHR UntypedInBoundsAccessChainKHR
            UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR UntypedArrayLengthKHR
            UntypedImageTexelPointerEXT RawAccessChainNV BufferPointerEXT PtrDiff ConvertUToPtr
            GenericCastToPtr GenericCastToPtrExplicit GenericPtrMemSemantics
            ConvertUToAccelerationStructureKHR ConvertUToImageNV ConvertUToSamplerNV ConvertImageToUNV
            ConvertSamplerToUNV ConvertUToSampledImageNV ConvertSampledImageToUNV ConvertHandleToImageINTEL
            ConvertHandleToSamplerINTEL ConvertHandleToSampledImageINTEL
            // Sampled images and acceleration structures do not change while a shader runs, nor does the
            // size of any image.
            ImageSampleExplicitLod ImageSampleDrefExplicitLod ImageSampleProjExplicitLod
            ImageSampleProjDrefExplicitLod ImageFetch ImageGather ImageDrefGather ImageQueryFormat
            ImageQueryOrder ImageQuerySizeLod ImageQuerySize ImageQueryLevels ImageQuerySamples
            ImageSparseSampleExplicitLod ImageSparseSampleDrefExplicitLod ImageSparseSampleProjExplicitLod
            ImageSparseSampleProjDrefExplicitLod ImageSparseFetch ImageSparseGather ImageSparseDrefGather
            TensorQuerySizeARM ImageSampleWeightedQCOM ImageBoxFilterQCOM ImageBlockMatchSSDQCOM
            ImageBlockMatchSADQCOM ImageBlockMatchWindowSSDQCOM ImageBlockMatchWindowSADQCOM
            ImageBlockMatchGatherSSDQCOM ImageBlockMatchGatherSADQCOM FragmentMaskFetchAMD FragmentFetchAMD
            FetchMicroTriangleVertexPositionNV FetchMicroTriangleVertexBarycentricNV
            // Tensor layouts and views are values.
            CreateTensorLayoutNV TensorLayoutSetDimensionNV TensorLayoutSetStrideNV TensorLayoutSliceNV
            TensorLayoutSetClampValueNV CreateTensorViewNV TensorViewSetDimensionNV TensorViewSetStrideNV
            TensorViewSetClipNV TensorLayoutSetBlockSizeNV;
        Is(Convergent) =>
            ImageSampleImplicitLod ImageSampleDrefImplicitLod ImageSampleProjImplicitLod
            ImageSampleProjDrefImplicitLod ImageSparseSampleImplicitLod ImageSparseSampleDrefImplicitLod
            ImageSparseSampleProjImplicitLod ImageSparseSampleProjDrefImplicitLod ImageQueryLod
            ImageSampleFootprintNV ImageGatherQCOM
            GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual
            GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformBallot
            GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract GroupNonUniformBallotBitCount
            GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformShuffle
            GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformIAdd
            GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin
            GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax
            GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
            GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
            GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap GroupNonUniformRotateKHR
            GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR GroupNonUniformPartitionEXT
            SubgroupBallotKHR SubgroupFirstInvocationKHR SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR
            SubgroupReadInvocationKHR GroupIAddNonUniformAMD GroupFAddNonUniformAMD GroupFMinNonUniformAMD
            GroupUMinNonUniformAMD GroupSMinNonUniformAMD GroupFMaxNonUniformAMD GroupUMaxNonUniformAMD
            GroupSMaxNonUniformAMD SubgroupShuffleINTEL SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL
            SubgroupShuffleXorINTEL
            CooperativeMatrixMulAddKHR CooperativeMatrixMulAddNV CooperativeMatrixConvertUseEXT
            CooperativeMatrixTransposeNV CooperativeMatrixGetCoordinateEXT CompositeConstructCoopMatQCOM
            CompositeExtractCoopMatQCOM SubgroupMatrixMultiplyAccumulateINTEL BFloat16MulAddQCOM;
        Is(Reads) =>
            Load PredicatedLoadINTEL MaskedGatherINTEL ImageRead ImageSparseRead TensorReadARM
            IsHelperInvocationEXT ColorAttachmentReadEXT DepthAttachmentReadEXT StencilAttachmentReadEXT
            SubgroupBlockReadINTEL SubgroupImageBlockReadINTEL SubgroupImageMediaBlockReadINTEL
            CooperativeMatrixLoadKHR CooperativeMatrixLoadNV CooperativeVectorLoadNV
            CooperativeVectorMatrixMulNV CooperativeVectorMatrixMulAddNV NodePayloadArrayLengthAMDX
            IsNodePayloadValidAMDX
            RayQueryGetIntersectionTypeKHR RayQueryGetIntersectionTriangleVertexPositionsKHR
            RayQueryGetIntersectionClusterIdNV RayQueryGetIntersectionSpherePositionNV
            RayQueryGetIntersectionSphereRadiusNV RayQueryGetIntersectionLSSPositionsNV
            RayQueryGetIntersectionLSSRadiiNV RayQueryGetIntersectionLSSHitValueNV RayQueryIsSphereHitNV
            RayQueryIsLSSHitNV RayQueryGetRayTMinKHR RayQueryGetRayFlagsKHR RayQueryGetIntersectionTKHR
            RayQueryGetIntersectionInstanceCustomIndexKHR RayQueryGetIntersectionInstanceIdKHR
            RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
            RayQueryGetIntersectionGeometryIndexKHR RayQueryGetIntersectionPrimitiveIndexKHR
            RayQueryGetIntersectionBarycentricsKHR RayQueryGetIntersectionFrontFaceKHR
            RayQueryGetIntersectionCandidateAABBOpaqueKHR RayQueryGetIntersectionObjectRayDirectionKHR
            RayQueryGetIntersectionObjectRayOriginKHR RayQueryGetWorldRayDirectionKHR
            RayQueryGetWorldRayOriginKHR RayQueryGetIntersectionObjectToWorldKHR
            RayQueryGetIntersectionWorldToObjectKHR
            HitObjectGetWorldToObjectNV HitObjectGetObjectToWorldNV HitObjectGetObjectRayDirectionNV
            HitObjectGetObjectRayOriginNV HitObjectGetShaderRecordBufferHandleNV
            HitObjectGetShaderBindingTableRecordIndexNV HitObjectGetCurrentTimeNV HitObjectGetHitKindNV
            HitObjectGetPrimitiveIndexNV HitObjectGetGeometryIndexNV HitObjectGetInstanceIdNV
            HitObjectGetInstanceCustomIndexNV HitObjectGetWorldRayDirectionNV HitObjectGetWorldRayOriginNV
            HitObjectGetRayTMaxNV HitObjectGetRayTMinNV HitObjectIsEmptyNV HitObjectIsHitNV HitObjectIsMissNV
            HitObjectGetIntersectionTriangleVertexPositionsEXT HitObjectGetRayFlagsEXT
            HitObjectGetCurrentTimeEXT HitObjectGetHitKindEXT HitObjectGetPrimitiveIndexEXT
            HitObjectGetGeometryIndexEXT HitObjectGetInstanceIdEXT HitObjectGetInstanceCustomIndexEXT
            HitObjectGetObjectRayOriginEXT HitObjectGetObjectRayDirectionEXT HitObjectGetWorldRayDirectionEXT
            HitObjectGetWorldRayOriginEXT HitObjectGetObjectToWorldEXT HitObjectGetWorldToObjectEXT
            HitObjectGetRayTMaxEXT HitObjectGetClusterIdNV HitObjectGetRayTMinEXT
            HitObjectGetShaderBindingTableRecordIndexEXT HitObjectGetShaderRecordBufferHandleEXT
            HitObjectIsEmptyEXT HitObjectIsHitEXT HitObjectIsMissEXT HitObjectGetSpherePositionNV
            HitObjectGetSphereRadiusNV HitObjectGetLSSPositionsNV HitObjectGetLSSRadiiNV
            HitObjectIsSphereHitNV HitObjectIsLSSHitNV;
        Is(Allocates) =>
            Variable UntypedVariableKHR VariableLengthArrayINTEL UntypedVariableLengthArrayINTEL;
        Is(Writes) =>
            Store CopyMemory CopyMemorySized PredicatedStoreINTEL LifetimeStart LifetimeStop AssumeTrueKHR
            UntypedPrefetchKHR CooperativeMatrixStoreKHR CooperativeMatrixStoreNV
            CooperativeMatrixStoreTensorNV CooperativeVectorStoreNV
            RayQueryInitializeKHR RayQueryTerminateKHR RayQueryGenerateIntersectionKHR
            RayQueryConfirmIntersectionKHR RayQueryProceedKHR HitObjectRecordHitMotionNV
            HitObjectRecordHitWithIndexMotionNV HitObjectRecordMissMotionNV HitObjectRecordEmptyNV
            HitObjectRecordHitNV HitObjectRecordHitWithIndexNV HitObjectRecordMissNV HitObjectGetAttributesNV
            HitObjectRecordFromQueryEXT HitObjectRecordMissEXT HitObjectRecordMissMotionEXT
            HitObjectSetShaderBindingTableRecordIndexEXT HitObjectRecordEmptyEXT HitObjectGetAttributesEXT;
        Is(Opaque) =>
            // These run other code, or depend on which instruction they name.
            FunctionCall ExtInst ExtInstWithForwardRefsKHR CooperativeMatrixReduceEXT
            CooperativeMatrixPerElementOpEXT CooperativeMatrixLoadTensorNV TraceRayKHR ExecuteCallableKHR
            HitObjectTraceRayMotionNV HitObjectTraceRayNV HitObjectExecuteShaderNV
            ReorderThreadWithHitObjectNV ReorderThreadWithHintNV HitObjectReorderExecuteShaderEXT
            HitObjectTraceReorderExecuteEXT HitObjectTraceMotionReorderExecuteEXT ReorderThreadWithHintEXT
            ReorderThreadWithHitObjectEXT HitObjectTraceRayEXT HitObjectTraceRayMotionEXT
            HitObjectExecuteShaderEXT ReportIntersectionKHR TraceNV TraceMotionNV TraceRayMotionNV
            ExecuteCallableNV
            // Unlike their KHR forms, these do not end a block.
            IgnoreIntersectionNV TerminateRayNV
            // Every invocation of the group must reach these, so they act as barriers.
            GroupAsyncCopy GroupWaitEvents GroupAll GroupAny GroupBroadcast GroupIAdd GroupFAdd GroupFMin
            GroupUMin GroupSMin GroupFMax GroupUMax GroupSMax UntypedGroupAsyncCopyKHR GroupIMulKHR
            GroupFMulKHR GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR GroupLogicalAndKHR
            GroupLogicalOrKHR GroupLogicalXorKHR
            // These have effects that no pointer operand accounts for.
            ImageWrite TensorWriteARM MaskedScatterINTEL DemoteToHelperInvocation ReadClockKHR
            BeginInvocationInterlockEXT EndInvocationInterlockEXT SetMeshOutputsEXT
            WritePackedPrimitiveIndices4x8NV SaveMemoryINTEL RestoreMemoryINTEL AllocateNodePayloadsAMDX
            EnqueueNodePayloadsAMDX FinishWritingNodePayloadAMDX CooperativeVectorOuterProductAccumulateNV
            CooperativeVectorReduceSumAccumulateNV SubgroupBlockWriteINTEL SubgroupImageBlockWriteINTEL
            SubgroupImageMediaBlockWriteINTEL SubgroupBlockPrefetchINTEL Subgroup2DBlockLoadINTEL
            Subgroup2DBlockLoadTransformINTEL Subgroup2DBlockLoadTransposeINTEL Subgroup2DBlockPrefetchINTEL
            Subgroup2DBlockStoreINTEL
            // These have no meaning apart from their neighbours or a later specialisation.
            CompositeConstructContinuedINTEL LoopControlINTEL ConditionalCopyObjectINTEL;
    }
}
