//! The signatures of the core specification's instructions, in the order of its sections.

use super::want::Want::{
    Both, ComponentOf, Constant, Either, Like, Member, Pointer, Semantics, Struct, Type,
};
use super::want::*;
use crate::prelude::*;

const ALL_FLOATS: Want = FLOATS.or_cooperative();
const ALL_INTS: Want = INTS.or_cooperative();
const BALLOT: Want = U32.times(&[4]);
const BARRIER: Want = Type(Op::TypeNamedBarrier);
const EVENT: Want = Type(Op::TypeEvent);
const PIPE: Want = Type(Op::TypePipe);
const RESERVATION: Want = Type(Op::TypeReserveId);
const GENERIC: Want = Pointer(&ANY, &[StorageClass::Generic]);
const SPECIFIC: Want = Pointer(
    &ANY,
    &[
        StorageClass::Workgroup,
        StorageClass::CrossWorkgroup,
        StorageClass::Function,
        StorageClass::CodeSectionINTEL,
    ],
);
const COPIED: Want = Pointer(&NUMBERS, &[StorageClass::Workgroup, StorageClass::CrossWorkgroup]);
const ATOMIC: Want = Pointer(&RESULT, &[]);
const FLAG: Want = Both(&Type(Op::TypePointer), &Pointer(&I32, &[]));
const ATOMIC_FLOAT: Want = Either(&FLOAT, &FLOAT.bits(&[16]).times(&[2, 4]));

table! {
    #[inline]
    pub fn row(Op) -> [Want] {
        ConstantTrue ConstantFalse SpecConstantTrue SpecConstantFalse => [BOOL];
        ConstantSampler => [Type(Op::TypeSampler)];

        GenericPtrMemSemantics => [I32, GENERIC];
        PtrEqual PtrNotEqual => [BOOL, POINTER];
        PtrDiff => [INT, POINTER];
        ArrayLength => [UINT.bits(&[32, 64]), POINTER, ANY];
        LifetimeStart LifetimeStop => [ANY, Pointer(&ANY, &[StorageClass::Function]), ANY];

        SampledImage => [Type(Op::TypeSampledImage), Type(Op::TypeImage), Type(Op::TypeSampler)];
        Image => [Type(Op::TypeImage), Type(Op::TypeSampledImage)];
        ImageQueryFormat ImageQueryOrder ImageQueryLevels ImageQuerySamples => [INT, Type(Op::TypeImage)];
        ImageQuerySizeLod ImageQuerySize => [INTS, Type(Op::TypeImage), I32];
        ImageQueryLod => [FLOAT.times(&[2]), Type(Op::TypeSampledImage), ANY];
        ImageSparseTexelsResident => [BOOL, INT];

        ConvertFToU => [UINTS.or_cooperative(), ALL_FLOATS.per_lane()];
        ConvertFToS => [ALL_INTS, ALL_FLOATS.per_lane()];
        ConvertSToF ConvertUToF => [ALL_FLOATS, ALL_INTS.per_lane()];
        UConvert => [UINTS.or_cooperative(), ALL_INTS.per_lane()];
        SConvert => [ALL_INTS, ALL_INTS.per_lane()];
        FConvert => [ALL_FLOATS, ALL_FLOATS.per_lane()];
        QuantizeToF16 => [FLOATS.bits(&[32]), RESULT];
        SatConvertSToU SatConvertUToS => [INTS, INTS.per_lane()];
        PtrCastToGeneric => [GENERIC, SPECIFIC];
        GenericCastToPtr GenericCastToPtrExplicit => [SPECIFIC, GENERIC, ANY];

        VectorExtractDynamic => [ComponentOf(0), ANY, INT];
        VectorInsertDynamic => [ANY, RESULT, COMPONENT, INT];
        CopyObject => [ANY, RESULT];
        Transpose => [MATRIX, MATRIX];

        FNegate FAdd FSub FMul FDiv => [ALL_FLOATS, RESULT];
        FRem FMod FmaKHR => [FLOATS, RESULT];
        SNegate IAdd ISub IMul SDiv => [ALL_INTS, ALL_INTS.sized_as_result()];
        SRem SMod => [INTS, INTS.sized_as_result()];
        UDiv => [UINTS.or_cooperative(), RESULT];
        UMod => [UINTS, RESULT];
        VectorTimesScalar => [FLOAT.vector(), RESULT, COMPONENT];
        MatrixTimesScalar => [Either(&MATRIX, &COOPERATIVE), RESULT, COMPONENT];
        VectorTimesMatrix => [FLOAT.vector(), FLOAT.vector(), MATRIX];
        MatrixTimesVector => [FLOAT.vector(), MATRIX, FLOAT.vector()];
        MatrixTimesMatrix => [MATRIX, MATRIX];
        OuterProduct => [MATRIX, FLOAT.vector()];
        Dot => [Both(&FLOAT, &ComponentOf(0)), FLOAT.vector(), Like(0)];
        IAddCarry ISubBorrow UMulExtended => [Struct(&[UINTS, Member(0)]), Member(0)];
        SMulExtended => [Struct(&[INTS, Member(0)]), Member(0)];
        SDot SUDot => [INT, INTS, INTS, ANY];
        UDot => [UINT, INTS, INTS, ANY];
        SDotAccSat SUDotAccSat => [INT, INTS, INTS, RESULT, ANY];
        UDotAccSat => [UINT, INTS, INTS, RESULT, ANY];

        ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical => [INTS, INTS.sized_as_result(), INTS.per_lane()];
        BitwiseOr BitwiseXor BitwiseAnd Not => [INTS, INTS.sized_as_result()];
        BitFieldInsert => [INTS, RESULT, RESULT, INT];
        BitFieldSExtract BitFieldUExtract BitReverse => [INTS, RESULT, INT];
        BitCount => [INTS, INTS.per_lane()];

        Any All => [BOOL, BOOL.vector()];
        IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan
        FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
            => [BOOLS, FLOATS.per_lane(), Like(0)];
        LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot => [BOOLS, RESULT];
        Select => [ANY, BOOLS, RESULT];
        IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan
        ULessThanEqual SLessThanEqual => [BOOLS, INTS.per_lane(), INTS.per_lane().width(Size::Of(0))];

        DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
            => [FLOATS.bits(&[16, 32]), RESULT];

        BranchConditional => [ANY, BOOL, ANY];
        Switch => [ANY, INT, ANY];

        AtomicLoad => [NUMBER, ATOMIC, MEMORY, Semantics(1)];
        AtomicStore => [ANY, Pointer(&Like(3), &[]), MEMORY, Semantics(1), NUMBER];
        AtomicExchange => [Either(&INT, &ATOMIC_FLOAT), ATOMIC, MEMORY, Semantics(1), RESULT];
        AtomicCompareExchange AtomicCompareExchangeWeak => [INT, ATOMIC, MEMORY, Semantics(1), Semantics(1), RESULT];
        AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax
        AtomicAnd AtomicOr AtomicXor => [INT, ATOMIC, MEMORY, Semantics(1), RESULT];
        AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT => [ATOMIC_FLOAT, ATOMIC, MEMORY, Semantics(1), RESULT];
        AtomicFlagTestAndSet => [BOOL, FLAG, MEMORY, Semantics(1)];
        AtomicFlagClear => [ANY, FLAG, MEMORY, Semantics(1)];

        EmitStreamVertex EndStreamPrimitive => [ANY, Constant(&INT)];

        ControlBarrier ControlBarrierArriveEXT ControlBarrierWaitEXT => [ANY, EXECUTION, MEMORY, Semantics(1)];
        MemoryBarrier => [ANY, MEMORY, Semantics(0)];
        NamedBarrierInitialize => [BARRIER, I32];
        MemoryNamedBarrier => [ANY, BARRIER, MEMORY, Semantics(1)];

        GroupAsyncCopy => [EVENT, ANY, COPIED, COPIED, SIZE, SIZE, EVENT];
        GroupWaitEvents => [ANY, ANY, I32, Pointer(&EVENT, &[])];
        GroupAll GroupAny => [BOOL, ANY, BOOL];
        GroupBroadcast => [VALUES, ANY, RESULT, INTS];
        GroupIAdd GroupUMin GroupSMin GroupUMax GroupSMax => [INTS, ANY, ANY, RESULT];
        GroupFAdd GroupFMin GroupFMax => [FLOATS, ANY, ANY, RESULT];

        ReadPipe WritePipe => [I32, PIPE, POINTER, I32];
        ReservedReadPipe ReservedWritePipe => [I32, PIPE, RESERVATION, I32, POINTER, I32];
        ReserveReadPipePackets ReserveWritePipePackets => [RESERVATION, PIPE, I32];
        CommitReadPipe CommitWritePipe => [ANY, PIPE, RESERVATION, I32];
        IsValidReserveId => [BOOL, RESERVATION];
        GetNumPipePackets GetMaxPipePackets => [I32, PIPE, I32];
        GroupReserveReadPipePackets GroupReserveWritePipePackets => [RESERVATION, ANY, PIPE, I32];
        GroupCommitReadPipe GroupCommitWritePipe => [ANY, ANY, PIPE, RESERVATION, I32];
        ConstantPipeStorage => [Type(Op::TypePipeStorage)];
        CreatePipeFromPipeStorage => [PIPE];

        GroupNonUniformElect => [BOOL, EXECUTION];
        GroupNonUniformAll GroupNonUniformAny => [BOOL, EXECUTION, BOOL];
        GroupNonUniformAllEqual => [BOOL, EXECUTION, VALUES];
        GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformShuffle GroupNonUniformShuffleXor
        GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap
            => [VALUES, EXECUTION, RESULT, UINT];
        GroupNonUniformRotateKHR => [VALUES, EXECUTION, RESULT, UINT, Constant(&UINT)];
        GroupNonUniformBallot => [BALLOT, EXECUTION, BOOL];
        GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract => [BOOL, EXECUTION, BALLOT, UINT];
        GroupNonUniformBallotBitCount => [UINT, EXECUTION, ANY, BALLOT];
        GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB => [UINT, EXECUTION, BALLOT];
        GroupNonUniformIAdd GroupNonUniformIMul GroupNonUniformSMin GroupNonUniformSMax GroupNonUniformBitwiseAnd
        GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor => [INTS, EXECUTION, ANY, RESULT, ANY];
        GroupNonUniformUMin GroupNonUniformUMax => [UINTS, EXECUTION, ANY, RESULT, ANY];
        GroupNonUniformFAdd GroupNonUniformFMul GroupNonUniformFMin GroupNonUniformFMax
            => [FLOATS, EXECUTION, ANY, RESULT, ANY];
        GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
            => [BOOLS, EXECUTION, ANY, RESULT, ANY];
    }
}
