//! OpenCL.std and decorated conversions.

use super::*;
use crate::grammar::FPRoundingMode;

#[test]
fn integer_functions() {
    cases! { OpenCl OpenCl:
        clz i8[0, 1, -1] => i8[8, 7, 0];
        ctz i16[0, 8] => i16[16, 3];
        s_abs_diff i8[-128], i8[127] => i8[-1];
        s_add_sat i64[i64::MAX, -1], i64[1, i64::MIN] => i64[i64::MAX, i64::MIN];
        u_add_sat i8[200], i8[100] => i8[255];
        s_hadd i8[127, -1], i8[127, -2] => i8[127, -2];
        u_rhadd i64[-1], i64[-2] => i64[-1];
        s_mad_hi i8[-128], i8[2], i8[5] => i8[4];
        u_mad_sat i64[-1], i64[-1], i64[-1] => i64[-1];
        rotate i8[0x81, 0x81], i8[9, 8] => i8[3, 0x81];
        s_upsample i8[-1], i8[2] => i16[-254];
        s_mul24 i32[-3], i32[5] => i32[-15];
        u_mul24 i32[1 << 24], i32[1] => i32[0] else UndefinedValue;
        bitselect i8[0x0F], i8[0xF0], i8[0x3C] => i8[0x33];
        select i8[1], i8[2], i8[1] => i8[2];
        select i8[1, 1], i8[2, 2], i8[1, -128] => i8[1, 2];
        shuffle i8[5, 6], i8[3, 0, 2, 1] => i8[6, 5, 5, 6];
        shuffle2 i8[5, 6], i8[7, 8], i8[6, 1] => i8[7, 6];
    }
}

#[test]
fn float_functions() {
    cases! { OpenCl OpenCl:
        round f32[2.5, -0.5] => f32[3.0, -1.0];
        nextafter x16[0, 0x3C00, 0x8001], f16[-1.0, 2.0, 0.0] => x16[0x8001, 0x3C01, 0x8000];
        logb f32[0.0, -9.0, -INF] => f32[-INF, 3.0, INF];
        maxmag f32[-3.0, 2.0], f32[2.0, -2.0] => f32[-3.0, 2.0];
        sinpi f64[-2.0, 1.5, two(60), INF] => f64[-0.0, -1.0, 0.0, NAN];
        cospi f64[0.5, 1.0, -4.0] => f64[0.0, -1.0, 1.0];
        tanpi f32[1.0, 0.5, 1.5, 0.25] => f32[-0.0, INF, -INF, 1.0];
        powr f32[-1.0, 0.0, 2.0], f32[2.0, 0.0, 3.0] => f32[NAN, NAN, 8.0];
        rootn f32[-8.0, -8.0, -0.0], i32[3, 2, -3] => f32[-2.0, NAN, -INF];
        fmax_common f32[INF], f32[1.0] => f32[0.0] else UndefinedValue;
        cross f32[1.0, 0.0, 0.0, 9.0], f32[0.0, 1.0, 0.0, 9.0] => f32[0.0, 0.0, 1.0, 0.0];
        length f64[3.0 * two(600), 4.0 * two(600)] => f64[5.0 * two(600)];
        normalize f32[0.0, -0.0] => f32[0.0, -0.0];
        normalize f32[-INF, 3.0] => f32[-1.0, 0.0];
    }
    let fract = Operation::OpenCl(OpenCl::fract);
    let tiny = value!(f32[-two(-40)]);
    let parts = evaluate_pair(fract, [tiny.shape; 2], &[tiny]);
    assert_eq!(parts, Ok([value!(x32[0x3F7F_FFFF]), value!(f32[-1.0])]));
}

#[test]
fn every_lanewise_function_has_a_signature_and_few_are_exact() {
    for operation in OpenCl::all().filter(|&inst| inst != OpenCl::select).map(Operation::OpenCl) {
        assert_eq!(signature(operation).is_some(), crate::effects::is_lanewise(operation), "{operation:?}");
    }
    let exact = |inst| is_exact(Operation::OpenCl(inst));
    assert_eq!([OpenCl::fma, OpenCl::fmod, OpenCl::select, OpenCl::frexp].map(exact), [true; 4]);
    assert_eq!([OpenCl::mad, OpenCl::sqrt, OpenCl::sincos, OpenCl::length].map(exact), [false; 4]);
}

#[test]
fn conversions_round_and_saturate_as_decorated() {
    use FPRoundingMode as Mode;
    let rows = [
        (Op::FConvert, value!(f32[1e9]), Mode::RTZ, value!(f16[65504.0])),
        (Op::FConvert, value!(f32[-1e-30]), Mode::RTN, value!(x16[0x8001])),
        (Op::FConvert, value!(f32[-1e-30]), Mode::RTP, value!(x16[0x8000])),
        (Op::ConvertUToF, value!(i32[(1 << 24) + 1]), Mode::RTP, value!(f32[two(24) + 2.0])),
        (Op::ConvertUToF, value!(i64[-1]), Mode::RTZ, value!(f32[two(64) - two(40)])),
        (Op::ConvertFToS, value!(f32[-1.5]), Mode::RTN, value!(i8[-2])),
        (Op::ConvertFToS, value!(f32[-INF]), Mode::RTE, value!(i8[-128])),
        (Op::ConvertFToU, value!(f32[NAN]), Mode::RTE, value!(i8[0])),
        (Op::UConvert, value!(i32[300]), Mode::RTE, value!(i8[255])),
    ];
    for (op, operand, mode, result) in rows {
        let (from, to) = (operand.shape.scalar, result.shape.scalar);
        let conversion = Conversion { op, from, to, rounding: Some(mode), saturates: true };
        assert_eq!(conversion.apply(operand.lanes[0]), Ok(result.lanes[0]), "{conversion:?}");
    }
}
