//! The signatures of GLSL.std.450 and OpenCL.std.

use spirel_core::grammar::{Glsl, OpenCl};

use super::want::Want::{Both, ComponentOf, Like, Member, Pointer, Struct};
use super::want::*;
use crate::prelude::*;

const I32S: Want = INTS.bits(&[32]);
const INTERPOLANT: Want = Pointer(&RESULT, &[StorageClass::Input]);

table! {
    #[inline]
    pub fn glsl(Glsl) -> [Want] {
        Round RoundEven Trunc FAbs FSign Floor Ceil Fract Sqrt InverseSqrt FMin FMax FClamp FMix Step SmoothStep
        Fma Normalize FaceForward Reflect NMin NMax NClamp => [FLOATS, RESULT];
        Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2
            => [FLOATS.bits(&[16, 32]), RESULT];
        SAbs SSign UMin SMin UMax SMax UClamp SClamp FindILsb => [INTS, INTS.sized_as_result()];
        FindSMsb FindUMsb => [I32S, INTS.sized_as_result()];
        Determinant => [ComponentOf(0), MATRIX];
        MatrixInverse => [MATRIX, RESULT];
        Modf => [FLOATS, RESULT, Pointer(&RESULT, &[])];
        ModfStruct => [Struct(&[FLOATS, Member(0)]), Member(0)];
        Frexp => [FLOATS, RESULT, Pointer(&INTS.bits(&[16, 32]).per_lane(), &[])];
        FrexpStruct => [Struct(&[FLOATS, INTS.bits(&[16, 32]).lanes(Size::Of(0))]), Member(0)];
        Ldexp => [FLOATS, RESULT, INTS.per_lane()];
        PackSnorm4x8 PackUnorm4x8 => [I32, F32.times(&[4])];
        PackSnorm2x16 PackUnorm2x16 PackHalf2x16 => [I32, F32.times(&[2])];
        PackDouble2x32 => [FLOAT.bits(&[64]), I32.times(&[2])];
        UnpackSnorm4x8 UnpackUnorm4x8 => [F32.times(&[4]), I32];
        UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 => [F32.times(&[2]), I32];
        UnpackDouble2x32 => [I32.times(&[2]), FLOAT.bits(&[64])];
        Length Distance => [Both(&FLOAT, &ComponentOf(0)), FLOATS, Like(0)];
        Cross => [FLOAT.times(&[3]), RESULT];
        Refract => [FLOATS, RESULT, RESULT, FLOAT];
        InterpolateAtCentroid InterpolateAtSample => [FLOATS.bits(&[16, 32]), Want::Either(&INTERPOLANT, &RESULT), I32];
        InterpolateAtOffset
            => [FLOATS.bits(&[16, 32]), Want::Either(&INTERPOLANT, &RESULT), FLOAT.bits(&[16, 32]).times(&[2])];
    }
}

const WRITABLE: &[StorageClass] =
    &[StorageClass::Generic, StorageClass::CrossWorkgroup, StorageClass::Workgroup, StorageClass::Function];
const READABLE: &[StorageClass] = &[
    StorageClass::UniformConstant,
    StorageClass::Generic,
    StorageClass::CrossWorkgroup,
    StorageClass::Workgroup,
    StorageClass::Function,
];
const HALF: Want = FLOAT.bits(&[16]);
const POINT: Want = FLOATS.lanes(Size::OneOf(&[1, 2, 3, 4]));
const SHUFFLED: Want = NUMBER.times(&[2, 4, 8, 16]);

table! {
    pub fn opencl(OpenCl) -> [Want] {
        acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc
        erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p logb mad
        maxmag minmag nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc
        half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr half_recip
        half_rsqrt half_sin half_sqrt half_tan native_cos native_divide native_exp native_exp2 native_exp10
        native_log native_log2 native_log10 native_powr native_recip native_rsqrt native_sin native_sqrt native_tan
        fclamp degrees fmax_common fmin_common mix radians step smoothstep sign => [FLOATS, RESULT];
        fract modf sincos => [FLOATS, RESULT, Pointer(&RESULT, WRITABLE)];
        frexp lgamma_r => [FLOATS, RESULT, Pointer(&I32S.per_lane(), WRITABLE)];
        remquo => [FLOATS, RESULT, RESULT, Pointer(&I32S.per_lane(), WRITABLE)];
        ilogb => [I32S, FLOATS.per_lane()];
        ldexp pown rootn => [FLOATS, RESULT, I32S.per_lane()];
        nan => [FLOATS, INTS.sized_as_result()];
        s_abs s_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz s_mad_hi
        u_mad_sat s_mad_sat s_max u_max s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat popcount u_abs u_abs_diff
        u_mul_hi u_mad_hi => [INTS, RESULT];
        u_upsample s_upsample => [INTS.bits(&[16, 32, 64]), INTS.per_lane().width(Size::HalfOfResult), Like(0)];
        s_mad24 u_mad24 s_mul24 u_mul24 => [I32S, RESULT];
        cross => [FLOAT.times(&[3, 4]), RESULT];
        distance fast_distance length fast_length => [Both(&FLOAT, &ComponentOf(0)), POINT, Like(0)];
        normalize fast_normalize => [POINT, RESULT];
        bitselect => [NUMBERS, RESULT];
        select => [NUMBERS, RESULT, RESULT, INTS.sized_as_result()];
        vloadn => [NUMBER.vector(), SIZE, Pointer(&COMPONENT, READABLE), ANY];
        vstoren => [VOID, NUMBER.vector(), SIZE, Pointer(&ComponentOf(0), WRITABLE)];
        vload_half => [FLOAT, SIZE, Pointer(&HALF, READABLE)];
        vload_halfn vloada_halfn => [FLOAT.vector(), SIZE, Pointer(&HALF, READABLE), ANY];
        vstore_half vstore_half_r => [VOID, FLOAT.bits(&[32, 64]), SIZE, Pointer(&HALF, WRITABLE), ANY];
        vstore_halfn vstore_halfn_r vstorea_halfn vstorea_halfn_r
            => [VOID, FLOAT.bits(&[32, 64]).vector(), SIZE, Pointer(&HALF, WRITABLE), ANY];
        shuffle => [SHUFFLED, SHUFFLED, INTS.sized_as_result()];
        shuffle2 => [SHUFFLED, SHUFFLED, Like(0), INTS.sized_as_result()];
        printf => [I32, Pointer(&Want::Either(&INT.bits(&[8]), &Want::Array(0, &INT.bits(&[8]))), READABLE), ANY];
        prefetch => [VOID, Pointer(&NUMBERS, &[StorageClass::CrossWorkgroup]), SIZE];
    }
}
