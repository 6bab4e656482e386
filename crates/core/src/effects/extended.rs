//! The effect of each extended instruction.

use super::Effect::*;
use super::EffectEntry::{self, Is, Lanewise};
use crate::grammar::{
    AmdExplicitVertex, AmdGcnShader, AmdShaderBallot, AmdTrinaryMinMax, ExtSet, Glsl, Import, OpenCl,
};

pub(super) fn row(import: Import, number: u32) -> Option<EffectEntry> {
    match import.set {
        Some(ExtSet::Glsl) => glsl(Glsl(number)),
        Some(ExtSet::OpenCl) => opencl(OpenCl(number)),
        Some(ExtSet::AmdGcnShader) => classify! { AmdGcnShader(number), AmdGcnShader:
            Is(Pure) => CubeFaceIndexAMD CubeFaceCoordAMD;
            Is(Opaque) => TimeAMD;
        },
        Some(ExtSet::AmdShaderBallot) => classify! { AmdShaderBallot(number), AmdShaderBallot:
            Is(Convergent) => SwizzleInvocationsAMD SwizzleInvocationsMaskedAMD WriteInvocationAMD MbcntAMD;
        },
        Some(ExtSet::AmdExplicitVertex) => classify! { AmdExplicitVertex(number), AmdExplicitVertex:
            Is(NotSpeculatable) => InterpolateAtVertexAMD;
        },
        Some(ExtSet::AmdTrinaryMinMax) => classify! { AmdTrinaryMinMax(number), AmdTrinaryMinMax:
            Lanewise => FMin3AMD UMin3AMD SMin3AMD FMax3AMD UMax3AMD SMax3AMD FMid3AMD UMid3AMD SMid3AMD;
        },
        Some(set) if set.is_debug_info() => Some(Is(Debug)),
        // Deleting a non-semantic instruction would not change the module's meaning, but its author wants it kept.
        _ => import.non_semantic.then_some(Is(Writes)),
    }
}

pub(super) fn glsl(inst: Glsl) -> Option<EffectEntry> {
    classify! { inst, Glsl:
        Lanewise =>
            Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan Asin
            Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt FMin UMin
            SMin FMax UMax SMax FClamp UClamp SClamp FMix Step SmoothStep Fma Ldexp FindILsb FindSMsb
            FindUMsb NMin NMax NClamp;
        Is(Pure) =>
            ModfStruct FrexpStruct Length Distance Cross Normalize FaceForward Reflect Refract PackSnorm4x8
            PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32 UnpackSnorm2x16
            UnpackUnorm2x16 UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32;
        Is(NotSpeculatable) =>
            Determinant MatrixInverse InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset;
        Is(Writes) =>
            Modf Frexp;
        Is(Opaque) =>
            IMix;
    }
}

pub(super) fn opencl(inst: OpenCl) -> Option<EffectEntry> {
    classify! { inst, OpenCl:
        Lanewise =>
            acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh
            cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma
            log log2 log10 log1p logb mad maxmag minmag nan nextafter pow pown powr remainder rint rootn
            round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc half_cos half_divide half_exp
            half_exp2 half_exp10 half_log half_log2 half_log10 half_powr half_recip half_rsqrt half_sin
            half_sqrt half_tan native_cos native_divide native_exp native_exp2 native_exp10 native_log
            native_log2 native_log10 native_powr native_recip native_rsqrt native_sin native_sqrt native_tan
            fclamp degrees fmax_common fmin_common mix radians step smoothstep sign s_abs s_abs_diff
            s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz s_mad_hi u_mad_sat
            s_mad_sat s_max u_max s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat u_upsample s_upsample
            popcount s_mad24 u_mad24 s_mul24 u_mul24 bitselect select u_abs u_abs_diff u_mul_hi u_mad_hi;
        Is(Pure) =>
            cross distance length normalize fast_distance fast_length fast_normalize shuffle shuffle2;
        Is(Reads) =>
            vloadn vload_half vload_halfn vloada_halfn;
        Is(Writes) =>
            fract frexp lgamma_r modf remquo sincos prefetch vstoren vstore_half vstore_half_r vstore_halfn
            vstore_halfn_r vstorea_halfn vstorea_halfn_r;
        Is(Opaque) =>
            printf;
    }
}
