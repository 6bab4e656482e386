//! The signatures of instructions that extensions add.

use super::want::Want::{Array, Constant, Either, Matrix, Pointer, Type, Variable};
use super::want::*;
use crate::prelude::*;

const SCENE: Want = Type(Op::TypeAccelerationStructureKHR);
const PAYLOAD: Want = Variable(&[StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR]);
const ATTRIBUTES: Want = Variable(&[StorageClass::HitObjectAttributeNV, StorageClass::HitObjectAttributeEXT]);
const QUERY: Want = Pointer(&Type(Op::TypeRayQueryKHR), &[]);
const HIT: Want = Pointer(&Either(&Type(Op::TypeHitObjectNV), &Type(Op::TypeHitObjectEXT)), &[]);
const FIXED: Want = Constant(&I32);
const TRANSFORM: Want = Matrix(4, &VEC3);
const LAYOUT: Want = Type(Op::TypeTensorLayoutNV);
const VIEW: Want = Type(Op::TypeTensorViewNV);
const TENSOR: Want = Type(Op::TypeTensorARM);
const MATRIX_KHR: Want = Type(Op::TypeCooperativeMatrixKHR);
const MATRIX_NV: Want = Type(Op::TypeCooperativeMatrixNV);
const LONG_VECTOR: Want = Type(Op::TypeVectorIdEXT);
const OFFSET: Want = INT.bits(&[32, 64]);
const SAMPLED: Want = Type(Op::TypeSampledImage);
const ARRAY: Want = Array(0, &Either(&I32, &FLOAT.bits(&[16, 32])));
const SHARED: &[StorageClass] =
    &[StorageClass::Workgroup, StorageClass::StorageBuffer, StorageClass::PhysicalStorageBuffer];
const ELEMENTS: Want = Pointer(&Either(&Type(Op::TypeArray), &Type(Op::TypeRuntimeArray)), SHARED);

table! {
    pub fn row(Op) -> [Want] {
        SubgroupAllKHR SubgroupAnyKHR GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR => [BOOL, BOOL];
        IsHelperInvocationEXT => [BOOL];
        AssumeTrueKHR => [ANY, BOOL];
        ExpectKHR => [Either(&INTS, &BOOLS), RESULT];
        FreezeKHR => [ANY, RESULT];
        ReadClockKHR => [Either(&UINT.bits(&[64]), &U32.times(&[2])), I32];
        BitcastExtractEXT => [NUMBERS, NUMBERS.per_lane(), INT];
        PredicatedLoadINTEL => [NUMBERS, Pointer(&RESULT, &[]), BOOL, RESULT, ANY];
        PredicatedStoreINTEL => [ANY, Pointer(&Want::Like(1), &[]), NUMBERS, BOOL, ANY];
        UntypedArrayLengthKHR => [UINT.bits(&[32, 64]), ANY, Type(Op::TypeUntypedPointerKHR), ANY];
        RawAccessChainNV => [Type(Op::TypePointer), POINTER, Constant(&INT), I32, I32, ANY];
        ConstantFunctionPointerINTEL => [Pointer(&Type(Op::TypeFunction), &[])];
        UntypedImageTexelPointerEXT => [ANY, ANY, Type(Op::TypeUntypedPointerKHR), ANY];
        ConstantSizeOfEXT => [OFFSET];
        BufferPointerEXT
            => [Pointer(&ANY, &[StorageClass::StorageBuffer, StorageClass::Uniform]), Type(Op::TypeUntypedPointerKHR)];
        FDot2MixAcc32VALVE => [F32, FLOAT.bits(&[16]).times(&[2]), Want::Like(0), RESULT];
        FDot2MixAcc16VALVE => [Want::ComponentOf(0), FLOAT.bits(&[16]).times(&[2]), Want::Like(0), RESULT];
        FDot4MixAcc32VALVE => [F32, FLOAT.bits(&[8]).times(&[4]), FLOAT.bits(&[8]).times(&[4]), RESULT];

        DepthAttachmentReadEXT => [F32, I32];
        StencilAttachmentReadEXT => [I32, I32];
        ColorAttachmentReadEXT => [NUMBERS, Type(Op::TypeImage), I32];
        ImageSampleWeightedQCOM => [NUMBERS, SAMPLED, ANY, SAMPLED];

        EmitMeshTasksEXT => [ANY, U32, U32, U32, Variable(&[StorageClass::TaskPayloadWorkgroupEXT])];
        SetMeshOutputsEXT => [ANY, U32];

        TraceRayKHR => [ANY, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD];
        ExecuteCallableKHR
            => [ANY, U32, Variable(&[StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR])];
        ReportIntersectionKHR => [BOOL, F32, U32];
        ConvertUToAccelerationStructureKHR => [SCENE, Either(&UINT.bits(&[64]), &U32.times(&[2]))];

        RayQueryInitializeKHR => [ANY, QUERY, SCENE, I32, I32, VEC3, F32, VEC3, F32];
        RayQueryTerminateKHR RayQueryConfirmIntersectionKHR RayQueryGenerateIntersectionKHR => [ANY, QUERY, F32];
        RayQueryProceedKHR RayQueryGetIntersectionFrontFaceKHR RayQueryGetIntersectionCandidateAABBOpaqueKHR
        RayQueryIsSphereHitNV RayQueryIsLSSHitNV => [BOOL, QUERY, FIXED];
        RayQueryGetRayTMinKHR RayQueryGetIntersectionTKHR RayQueryGetIntersectionSphereRadiusNV
        RayQueryGetIntersectionLSSHitValueNV => [F32, QUERY, FIXED];
        RayQueryGetRayFlagsKHR RayQueryGetIntersectionTypeKHR RayQueryGetIntersectionInstanceCustomIndexKHR
        RayQueryGetIntersectionInstanceIdKHR RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        RayQueryGetIntersectionGeometryIndexKHR RayQueryGetIntersectionPrimitiveIndexKHR
        RayQueryGetIntersectionClusterIdNV => [I32, QUERY, FIXED];
        RayQueryGetIntersectionBarycentricsKHR => [F32.times(&[2]), QUERY, FIXED];
        RayQueryGetIntersectionObjectRayDirectionKHR RayQueryGetIntersectionObjectRayOriginKHR
        RayQueryGetWorldRayDirectionKHR RayQueryGetWorldRayOriginKHR RayQueryGetIntersectionSpherePositionNV
            => [VEC3, QUERY, FIXED];
        RayQueryGetIntersectionObjectToWorldKHR RayQueryGetIntersectionWorldToObjectKHR => [TRANSFORM, QUERY, FIXED];
        RayQueryGetIntersectionTriangleVertexPositionsKHR => [Array(3, &VEC3), QUERY, FIXED];
        RayQueryGetIntersectionLSSPositionsNV => [Array(2, &VEC3), QUERY, FIXED];
        RayQueryGetIntersectionLSSRadiiNV => [Array(2, &F32), QUERY, FIXED];

        HitObjectIsEmptyNV HitObjectIsHitNV HitObjectIsMissNV HitObjectIsSphereHitNV HitObjectIsLSSHitNV
        HitObjectIsEmptyEXT HitObjectIsHitEXT HitObjectIsMissEXT => [BOOL, HIT];
        HitObjectGetHitKindNV HitObjectGetPrimitiveIndexNV HitObjectGetGeometryIndexNV HitObjectGetInstanceIdNV
        HitObjectGetInstanceCustomIndexNV HitObjectGetShaderBindingTableRecordIndexNV HitObjectGetClusterIdNV
        HitObjectGetHitKindEXT HitObjectGetPrimitiveIndexEXT HitObjectGetGeometryIndexEXT HitObjectGetInstanceIdEXT
        HitObjectGetInstanceCustomIndexEXT HitObjectGetShaderBindingTableRecordIndexEXT HitObjectGetRayFlagsEXT
            => [I32, HIT];
        HitObjectGetCurrentTimeNV HitObjectGetRayTMinNV HitObjectGetRayTMaxNV HitObjectGetSphereRadiusNV
        HitObjectGetCurrentTimeEXT HitObjectGetRayTMinEXT HitObjectGetRayTMaxEXT => [F32, HIT];
        HitObjectGetObjectRayOriginNV HitObjectGetObjectRayDirectionNV HitObjectGetWorldRayOriginNV
        HitObjectGetWorldRayDirectionNV HitObjectGetSpherePositionNV HitObjectGetObjectRayOriginEXT
        HitObjectGetObjectRayDirectionEXT HitObjectGetWorldRayOriginEXT HitObjectGetWorldRayDirectionEXT => [VEC3, HIT];
        HitObjectGetObjectToWorldNV HitObjectGetWorldToObjectNV HitObjectGetObjectToWorldEXT
        HitObjectGetWorldToObjectEXT => [TRANSFORM, HIT];
        HitObjectGetShaderRecordBufferHandleNV HitObjectGetShaderRecordBufferHandleEXT => [I32.times(&[2]), HIT];
        HitObjectGetIntersectionTriangleVertexPositionsEXT => [Array(3, &VEC3), HIT];
        HitObjectGetLSSPositionsNV => [Array(2, &VEC3), HIT];
        HitObjectGetLSSRadiiNV => [Array(2, &F32), HIT];
        HitObjectGetAttributesNV HitObjectGetAttributesEXT => [ANY, HIT, ATTRIBUTES];
        HitObjectExecuteShaderNV HitObjectExecuteShaderEXT HitObjectReorderExecuteShaderEXT => [ANY, HIT, PAYLOAD, I32];
        HitObjectRecordEmptyNV HitObjectRecordEmptyEXT HitObjectSetShaderBindingTableRecordIndexEXT
        ReorderThreadWithHitObjectNV ReorderThreadWithHitObjectEXT => [ANY, HIT, I32];
        ReorderThreadWithHintNV ReorderThreadWithHintEXT => [ANY, I32];
        HitObjectRecordFromQueryEXT => [ANY, HIT, QUERY, I32, ATTRIBUTES, I32];
        HitObjectRecordMissNV HitObjectRecordMissMotionNV => [ANY, HIT, I32, VEC3, F32, VEC3, F32];
        HitObjectRecordMissEXT HitObjectRecordMissMotionEXT => [ANY, HIT, I32, I32, VEC3, F32, VEC3, F32];
        HitObjectRecordHitNV => [ANY, HIT, SCENE, I32, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, ATTRIBUTES];
        HitObjectRecordHitWithIndexNV => [ANY, HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, ATTRIBUTES];
        HitObjectTraceRayNV HitObjectTraceRayEXT HitObjectTraceReorderExecuteEXT
            => [ANY, HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD, I32];
        HitObjectTraceRayMotionNV HitObjectTraceRayMotionEXT HitObjectTraceMotionReorderExecuteEXT
            => [ANY, HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, F32, PAYLOAD, I32];

        CooperativeMatrixLoadKHR => [MATRIX_KHR, POINTER, FIXED, INT, ANY];
        CooperativeMatrixStoreKHR => [ANY, POINTER, MATRIX_KHR, FIXED, INT, ANY];
        CooperativeMatrixLoadNV => [MATRIX_NV, Pointer(&NUMBERS, SHARED), INT, Constant(&BOOL), ANY];
        CooperativeMatrixStoreNV => [ANY, Pointer(&NUMBERS, SHARED), MATRIX_NV, INT, Constant(&BOOL), ANY];
        CooperativeMatrixMulAddKHR => [MATRIX_KHR, MATRIX_KHR, MATRIX_KHR, MATRIX_KHR, ANY];
        CooperativeMatrixMulAddNV => [MATRIX_NV, MATRIX_NV];
        CooperativeMatrixLengthKHR CooperativeMatrixLengthNV => [U32];
        CooperativeMatrixConvertUseEXT CooperativeMatrixTransposeNV CooperativeMatrixReduceEXT
            => [MATRIX_KHR, MATRIX_KHR, ANY];
        CooperativeMatrixPerElementOpEXT => [MATRIX_KHR, RESULT, ANY];
        CooperativeMatrixGetCoordinateEXT => [I32.times(&[2]), MATRIX_KHR, I32];
        CooperativeMatrixLoadTensorNV => [MATRIX_KHR, Pointer(&ANY, SHARED), RESULT, LAYOUT, ANY];
        CooperativeMatrixStoreTensorNV => [ANY, Pointer(&ANY, SHARED), MATRIX_KHR, LAYOUT, ANY];
        CreateTensorLayoutNV => [LAYOUT];
        CreateTensorViewNV => [VIEW];
        TensorLayoutSetDimensionNV TensorLayoutSetStrideNV TensorLayoutSliceNV TensorLayoutSetClampValueNV
        TensorLayoutSetBlockSizeNV => [LAYOUT, RESULT, I32];
        TensorViewSetDimensionNV TensorViewSetStrideNV TensorViewSetClipNV => [VIEW, RESULT, I32];
        BitCastArrayQCOM => [ARRAY, ARRAY];
        ExtractSubArrayQCOM => [ARRAY, ARRAY, I32];
        CompositeConstructCoopMatQCOM => [MATRIX_KHR, Array(0, &NUMBER)];
        CompositeExtractCoopMatQCOM => [Array(0, &NUMBER), MATRIX_KHR];

        CooperativeVectorLoadNV => [LONG_VECTOR, ELEMENTS, OFFSET, ANY];
        CooperativeVectorStoreNV => [ANY, ELEMENTS, OFFSET, LONG_VECTOR, ANY];
        CooperativeVectorReduceSumAccumulateNV => [ANY, ELEMENTS, OFFSET, LONG_VECTOR];
        CooperativeVectorOuterProductAccumulateNV => [ANY, ELEMENTS, OFFSET, LONG_VECTOR, LONG_VECTOR, FIXED, FIXED, I32];
        CooperativeVectorMatrixMulNV
            => [LONG_VECTOR, LONG_VECTOR, FIXED, ELEMENTS, OFFSET, FIXED, FIXED, FIXED, FIXED, Constant(&BOOL), I32, ANY];
        CooperativeVectorMatrixMulAddNV => [
            LONG_VECTOR, LONG_VECTOR, FIXED, ELEMENTS, OFFSET, FIXED, ELEMENTS, OFFSET, FIXED, FIXED, FIXED, FIXED,
            Constant(&BOOL), I32, ANY,
        ];

        TensorReadARM => [ANY, TENSOR, Array(0, &INT), ANY];
        TensorWriteARM => [ANY, TENSOR, Array(0, &INT), ANY];
        TensorQuerySizeARM => [INT, TENSOR, Constant(&INT)];
        GraphConstantARM => [TENSOR];
        GraphARM => [Type(Op::TypeGraphARM)];
        GraphInputARM => [ANY, I32];
        GraphSetOutputARM => [ANY, ANY, I32];
    }
}
