//! Each expected result is worked out from the specifications' text.

use super::Failure::{UndefinedBehavior, UndefinedValue, Unmodeled};
use super::ScalarType::{Bool, Float, Int};
use super::number::{decode_float, encode_float};
use super::*;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

fn bits(scalar: ScalarType, lanes: &[i64]) -> Value {
    Value::from_fn(Shape::vector(scalar, lanes.len() as u8), |at| lanes[at] as u64)
}

fn floats(width: u8, lanes: &[f64]) -> Value {
    Value::from_fn(Shape::vector(Float(width), lanes.len() as u8), |at| encode_float(lanes[at], width))
}

/// A value: `i8[..]`, `f32[..]`, `bool[..]`, the bits of floats as `x16[..]`, or a matrix by columns.
macro_rules! value {
    (bool $lanes:tt) => {
        bits(Bool, &$lanes)
    };
    (i8 $lanes:tt) => {
        bits(Int(8), &$lanes)
    };
    (i16 $lanes:tt) => {
        bits(Int(16), &$lanes)
    };
    (i32 $lanes:tt) => {
        bits(Int(32), &$lanes)
    };
    (i64 $lanes:tt) => {
        bits(Int(64), &$lanes)
    };
    (x16 $lanes:tt) => {
        bits(Float(16), &$lanes)
    };
    (x32 $lanes:tt) => {
        bits(Float(32), &$lanes)
    };
    (f16 $lanes:tt) => {
        floats(16, &$lanes)
    };
    (f32 $lanes:tt) => {
        floats(32, &$lanes)
    };
    (f64 $lanes:tt) => {
        floats(64, &$lanes)
    };
    (matrix $columns:tt) => {{
        let shape = Shape { scalar: Float(32), rows: $columns[0].len() as u8, columns: $columns.len() as u8 };
        Value { shape, ..floats(32, &$columns.concat()) }
    }};
}

/// Rows of `Name operands => result`. After `else`, a failure is expected and the result gives the shape.
macro_rules! cases {
    ($set:ident $ty:ident: $($name:ident $($kind:ident $lanes:tt),* => $rk:ident $rl:tt $(else $failure:ident)?;)+) => {$(
        let (result, failure) = (value!($rk $rl), [$($failure)?].first().copied());
        let actual = evaluate(Operation::$set($ty::$name), result.shape, &[$(value!($kind $lanes)),*]);
        assert_eq!(actual, failure.map_or(Ok(result), Err), stringify!($name $($kind $lanes),*));
    )+};
}

mod opencl;

fn two(exponent: i32) -> f64 {
    number::power_of_two(exponent)
}

#[test]
fn integer_arithmetic() {
    cases! { Core Op:
        IAdd i8[127, -1], i8[1, 1] => i8[-128, 0];
        ISub i64[i64::MIN], i64[1] => i64[i64::MAX];
        IMul i16[256, -3], i16[256, 5] => i16[0, -15];
        SNegate i8[-128, 1] => i8[-128, -1];
        UDiv i8[-1], i8[2] => i8[127];
        UMod i8[-1], i8[7] => i8[3];
        SDiv i32[-7, 7], i32[2, -2] => i32[-3, -3];
        SRem i32[-7, 7, -6], i32[3, -3, 3] => i32[-1, 1, 0];
        SMod i32[-7, 7, -7, 6], i32[3, -3, -3, -3] => i32[2, -2, -1, 0];
        UDiv i32[1], i32[0] => i32[0] else UndefinedBehavior;
        UMod i32[1], i32[0] => i32[0] else UndefinedBehavior;
        SDiv i8[-128], i8[-1] => i8[0] else UndefinedBehavior;
        SRem i64[i64::MIN], i64[-1] => i64[0] else UndefinedBehavior;
        SMod i16[1, 1], i16[1, 0] => i16[0, 0] else UndefinedBehavior;
        SDot i32[0x80FF_0201], i32[0x0102_03FF] => i32[-1 + 6 - 2 - 128];
        UDot i32[0x80FF_0201], i32[0x0102_03FF] => i32[255 + 6 + 510 + 128];
        SUDot i8[-1, 2], i8[-1, 3] => i16[-255 + 6];
        UDot i64[-1, -1], i64[-1, -1] => i64[2];
        SDotAccSat i8[10, 1], i8[10, 1], i8[100] => i8[127];
        SUDotAccSat i8[-10, 0], i8[10, 0], i8[-100] => i8[-128];
        UDotAccSat i8[10, 1], i8[20, 1], i8[100] => i8[255];
        SDotAccSat i8[16, -16], i8[8, 8], i8[0] => i8[0] else UndefinedValue;
    }
    cases! { Glsl Glsl:
        SAbs i8[-128, -5] => i8[-128, 5];
        SSign i16[-9, 0, 9] => i16[-1, 0, 1];
        UMin i8[-1], i8[1] => i8[1];
        SMin i8[-1], i8[1] => i8[-1];
        UMax i8[-1], i8[1] => i8[-1];
        SMax i8[-1], i8[1] => i8[1];
        SClamp i32[-9, 9], i32[-1, -1], i32[1, 1] => i32[-1, 1];
        UClamp i32[0], i32[-1], i32[1] => i32[0] else UndefinedValue;
    }
}

#[test]
fn bit_operations() {
    cases! { Core Op:
        Not i8[0x0F] => i8[0xF0];
        BitwiseOr i8[0b1100], i8[0b1010] => i8[0b1110];
        BitwiseXor i8[0b1100], i8[0b1010] => i8[0b0110];
        BitwiseAnd i8[0b1100], i8[0b1010] => i8[0b1000];
        ShiftLeftLogical i8[3], i32[7] => i8[0x80];
        ShiftRightLogical i16[-1], i8[15] => i16[1];
        ShiftRightArithmetic i16[-4], i64[1] => i16[-2];
        ShiftLeftLogical i32[1], i32[32] => i32[0] else UndefinedValue;
        ShiftRightArithmetic i64[1], i64[1 << 32] => i64[0] else UndefinedValue;
        BitReverse i16[3] => i16[0xC000];
        BitCount i64[-1] => i8[64];
        BitFieldInsert i16[-1, 0], i16[0, -1], i32[4], i8[8] => i16[0xF00F, 0x0FF0];
        BitFieldInsert i64[5], i64[9], i32[64], i32[0] => i64[5];
        BitFieldInsert i64[5], i64[-9], i32[0], i32[64] => i64[-9];
        BitFieldSExtract i32[0x80, 0x70], i32[4], i32[4] => i32[-8, 7];
        BitFieldSExtract i32[-1], i32[32], i32[0] => i32[0];
        BitFieldUExtract i32[-1], i32[28], i32[4] => i32[15];
        BitFieldUExtract i32[-1], i32[29], i32[4] => i32[0] else UndefinedValue;
        BitFieldUExtract i32[-1], i64[-1], i64[2] => i32[0] else UndefinedValue;
    }
    cases! { Glsl Glsl:
        FindILsb i32[0, 12, 1 << 31] => i32[-1, 2, 31];
        FindUMsb i32[0, 12, -1] => i32[-1, 3, 31];
        FindSMsb i32[0, -1, 12, -12, 1 << 31] => i32[-1, -1, 3, 3, 30];
    }
}

#[test]
fn comparisons_and_selection() {
    // The lanes are less, equal, greater and unordered.
    let (a, b) = (value!(f16[1.0, -0.0, INF, NAN]), value!(f16[2.0, 0.0, 2.0, 2.0]));
    let (i, j) = (value!(i8[-1, 1, 1]), value!(i8[1, 1, -1]));
    for (ordered, unordered, signed, unsigned, [less, equal, greater]) in [
        (Op::FOrdEqual, Op::FUnordEqual, Op::IEqual, Op::IEqual, [0, 1, 0]),
        (Op::FOrdNotEqual, Op::FUnordNotEqual, Op::INotEqual, Op::INotEqual, [1, 0, 1]),
        (Op::FOrdLessThan, Op::FUnordLessThan, Op::SLessThan, Op::ULessThan, [1, 0, 0]),
        (Op::FOrdGreaterThan, Op::FUnordGreaterThan, Op::SGreaterThan, Op::UGreaterThan, [0, 0, 1]),
        (Op::FOrdLessThanEqual, Op::FUnordLessThanEqual, Op::SLessThanEqual, Op::ULessThanEqual, [1, 1, 0]),
        (
            Op::FOrdGreaterThanEqual,
            Op::FUnordGreaterThanEqual,
            Op::SGreaterThanEqual,
            Op::UGreaterThanEqual,
            [0, 1, 1],
        ),
    ] {
        for (op, operands, expected) in [
            (ordered, [a, b], value!(bool[less, equal, greater, 0])),
            (unordered, [a, b], value!(bool[less, equal, greater, 1])),
            (signed, [i, j], value!(bool[less, equal, greater])),
            (unsigned, [i, j], value!(bool[greater, equal, less])),
        ] {
            assert_eq!(evaluate(Operation::Core(op), expected.shape, &operands), Ok(expected), "{op}");
        }
    }
    cases! { Core Op:
        Ordered f32[1.0, NAN], f32[INF, 1.0] => bool[1, 0];
        Unordered f32[1.0, 1.0], f32[INF, NAN] => bool[0, 1];
        IsNan x16[0x7C00, 0x7C01] => bool[0, 1];
        IsInf x16[0xFC00, 0x7C01] => bool[1, 0];
        IsFinite x16[0x7BFF, 0x7C00] => bool[1, 0];
        IsNormal x16[0, 0x03FF, 0x0400, 0x7C00] => bool[0, 0, 1, 0];
        SignBitSet x32[0xFFC0_0000, 0x8000_0000, 1] => bool[1, 1, 0];
        LogicalNot bool[0, 1] => bool[1, 0];
        LogicalOr bool[0, 0, 1], bool[0, 1, 1] => bool[0, 1, 1];
        LogicalAnd bool[0, 0, 1], bool[0, 1, 1] => bool[0, 0, 1];
        LogicalEqual bool[0, 0, 1], bool[0, 1, 1] => bool[1, 0, 1];
        LogicalNotEqual bool[0, 0, 1], bool[0, 1, 1] => bool[0, 1, 0];
        Any bool[0, 1] => bool[1];
        Any bool[0, 0] => bool[0];
        All bool[0, 1] => bool[0];
        All bool[1, 1] => bool[1];
        Select bool[1, 0], x32[0x7F80_0001, 1], x32[2, 3] => x32[0x7F80_0001, 3];
        Select bool[0], bool[1, 0], bool[0, 1] => bool[0, 1];
        VectorExtractDynamic i8[4, 5], i64[1] => i8[5];
        VectorExtractDynamic i8[4, 5], i8[-1] => i8[0] else UndefinedBehavior;
        VectorInsertDynamic i8[4, 5], i8[6], i32[0] => i8[6, 5];
        VectorInsertDynamic i8[4, 5], i8[6], i32[2] => i8[0, 0] else UndefinedBehavior;
    }
}

#[test]
fn conversions() {
    cases! { Core Op:
        UConvert i8[-1] => i32[255];
        SConvert i8[-1] => i64[-1];
        SConvert i32[0x180] => i8[-128];
        SatConvertSToU i32[-1, 300] => i8[0, 255];
        SatConvertUToS i8[-1, 5] => i8[127, 5];
        ConvertFToU f32[-0.9, 255.9] => i8[0, 255];
        ConvertFToU f64[two(64) - 2048.0] => i64[-2048];
        ConvertFToS f64[-two(63), -1.9] => i64[i64::MIN, -1];
        ConvertFToU f32[-1.0] => i32[0] else UndefinedBehavior;
        ConvertFToU f32[256.0] => i8[0] else UndefinedBehavior;
        ConvertFToS f64[two(63)] => i64[0] else UndefinedBehavior;
        ConvertFToS f16[NAN] => i32[0] else UndefinedBehavior;
        ConvertSToF i8[-1] => f16[-1.0];
        ConvertUToF i32[2049, 2051, 65519, 65520] => f16[2048.0, 2052.0, 65504.0, INF];
        FConvert x16[1, 0xFBFF] => f32[two(-24), -65504.0];
        QuantizeToF16 f32[1e5, -1e5, -1e-5, 1.0001, NAN] => f32[INF, -INF, -0.0, 1.0, NAN];
        Bitcast f32[1.0] => i32[0x3F80_0000];
        Bitcast i64[0x0004_0003_0002_0001] => i16[1, 2, 3, 4];
        Bitcast i8[1, 2, 3, 0x7C] => x16[0x0201, 0x7C03];
    }
    cases! { Glsl Glsl:
        PackUnorm4x8 f32[-1.0, 0.2, 1.0, 2.0] => i32[0xFFFF_3300];
        PackSnorm4x8 f32[-2.0, 0.0, 1.0, 0.25] => i32[0x207F_0081];
        PackUnorm2x16 f32[1.0, 0.2] => i32[0x3333_FFFF];
        PackSnorm2x16 f32[-1.0, 1.0] => i32[0x7FFF_8001];
        PackSnorm2x16 f32[NAN, 1.0] => i32[0] else UndefinedValue;
        PackHalf2x16 f32[1.0, -2.0] => i32[0xC000_3C00];
        UnpackHalf2x16 i32[0xC000_3C00] => f32[1.0, -2.0];
        UnpackUnorm4x8 i32[0xFF00_3300] => f32[0.0, 0.2, 0.0, 1.0];
        UnpackSnorm4x8 i32[0x007F_8180] => f32[-1.0, -1.0, 1.0, 0.0];
        UnpackUnorm2x16 i32[0x3333_FFFF] => f32[1.0, 0.2];
        UnpackSnorm2x16 i32[0x7FFF_8000] => f32[-1.0, 1.0];
        PackDouble2x32 i32[1, 0x3FF0_0000] => f64[1.0 + two(-52)];
        PackDouble2x32 i32[0, 0x7FF0_0000] => f64[0.0] else UndefinedValue;
        UnpackDouble2x32 f64[1.0 + two(-52)] => i32[1, 0x3FF0_0000];
    }
}

/// Each of these lies just off a tie, and would land on it in a format of intermediate width.
#[test]
fn nothing_rounds_twice() {
    cases! { Core Op:
        FConvert f64[1.0 + two(-11) + two(-40)] => x16[0x3C01];
        ConvertSToF i64[(1 << 60) + (1 << 36) + 1] => f32[two(60) + two(37)];
        ConvertUToF i64[i64::MIN + (1 << 39) + 1] => f32[two(63) + two(40)];
        FmaKHR f32[1.0 + two(-12)], f32[1.0 + two(-12)], f32[two(-80)] => f32[1.0 + two(-11) + two(-23)];
        FmaKHR f16[683.0], f16[3.0], x16[1] => f16[2050.0];
    }
}

#[test]
fn every_half_and_every_tie_between_halves_rounds_correctly() {
    for low in 0..0x7C00 {
        let (x, next) = (decode_float(low, 16), decode_float(low + 1, 16).min(65536.0));
        let tie = x.midpoint(next);
        let rounded = [x, tie.next_down(), tie, tie.next_up(), -x].map(|x| encode_float(x, 16));
        assert_eq!(rounded, [low, low, low + (low & 1), low + 1, low | 0x8000]);
    }
}

#[test]
fn float_arithmetic() {
    cases! { Core Op:
        FAdd f16[2048.0, 65504.0, -0.0], f16[1.0, 16.0, -0.0] => f16[2048.0, INF, -0.0];
        FSub f32[INF, 1.0], f32[INF, 1.0] => x32[0x7FC0_0000, 0];
        FMul x32[1, 3], f32[0.5, 0.5] => x32[0, 2];
        FDiv f32[1.0, -1.0, 0.0], f32[3.0, 0.0, 0.0] => x32[0x3EAA_AAAB, 0xFF80_0000, 0x7FC0_0000];
        FNegate x32[0, 0x7FC0_0001] => x32[0x8000_0000, 0xFFC0_0001];
        FRem f32[-5.5, 5.5], f32[2.0, -2.0] => f32[-1.5, 1.5];
        FMod f32[-5.5, 5.5, -5.5, -4.0], f32[2.0, -2.0, -2.0, 2.0] => f32[0.5, -0.5, -1.5, 0.0];
        FRem f32[1.0], f32[0.0] => f32[0.0] else UndefinedValue;
        FMod f32[1.0], f32[-0.0] => f32[0.0] else UndefinedValue;
    }
    cases! { Glsl Glsl:
        RoundEven f32[3.5, 4.5, -0.5] => f32[4.0, 4.0, -0.0];
        Round f32[1.4, -1.6] => f32[1.0, -2.0];
        Trunc f32[-0.5, 1.9] => f32[-0.0, 1.0];
        Floor f32[-0.5, -0.0] => f32[-1.0, -0.0];
        Ceil f32[-0.5, 0.5] => f32[-0.0, 1.0];
        Fract f32[-0.25, -0.0, INF] => f32[0.75, 0.0, NAN];
        FAbs f16[-0.0, -INF] => f16[0.0, INF];
        FSign f64[-INF, 0.0, 1e-320] => f64[-1.0, 0.0, 1.0];
        FSign f32[NAN] => f32[0.0] else UndefinedValue;
        FMin f32[0.0, -0.0, 1.0], f32[-0.0, 0.0, 2.0] => f32[-0.0, -0.0, 1.0];
        FMax f32[0.0, -0.0, 1.0], f32[-0.0, 0.0, 2.0] => f32[0.0, 0.0, 2.0];
        FMin f32[1.0], f32[NAN] => f32[0.0] else UndefinedValue;
        NMin f32[NAN, 1.0, NAN], f32[2.0, NAN, NAN] => f32[2.0, 1.0, NAN];
        NMax f32[NAN, 1.0], f32[2.0, NAN] => f32[2.0, 1.0];
        FClamp f32[-1.0, 3.0], f32[0.0, 0.0], f32[2.0, 2.0] => f32[0.0, 2.0];
        FClamp f32[0.0], f32[2.0], f32[1.0] => f32[0.0] else UndefinedValue;
        FClamp f32[NAN], f32[0.0], f32[1.0] => f32[0.0] else UndefinedValue;
        NClamp f32[NAN], f32[1.0], f32[2.0] => f32[1.0];
        FMix f32[2.0], f32[6.0], f32[0.25] => f32[3.0];
        Step f32[1.0, 1.0, 1.0], f32[0.5, 1.0, NAN] => f32[0.0, 1.0, 1.0];
        SmoothStep f32[1.0, 1.0], f32[5.0, 5.0], f32[2.0, 9.0] => f32[0.15625, 1.0];
        SmoothStep f32[1.0], f32[1.0], f32[0.0] => f32[0.0] else UndefinedValue;
        Ldexp f32[0.5, 1.0, 1.0], i64[128, -149, i64::MIN] => f32[two(127), two(-149), 0.0];
        Ldexp f32[1.0], i32[128] => f32[0.0] else UndefinedValue;
        Ldexp f16[0.0], i8[17] => f16[0.0] else UndefinedValue;
    }
}

#[test]
fn elementary_functions() {
    use std::f64::consts::{E, LN_2, PI};
    cases! { Glsl Glsl:
        Radians f32[180.0] => f32[PI];
        Degrees f32[1.0] => f32[57.295_779_5];
        Sin f16[PI / 2.0, INF] => f16[1.0, NAN];
        Cos f32[0.0, PI] => f32[1.0, -1.0];
        Tan f32[1.0] => f32[1.557_407_724_6];
        Asin f32[1.0, 1.5] => f32[PI / 2.0, NAN];
        Acos f32[-1.0, -1.5] => f32[PI, NAN];
        Atan f32[-INF] => f32[-PI / 2.0];
        Atan2 f32[1.0], f32[-1.0] => f32[0.75 * PI];
        Atan2 f32[0.0], f32[-0.0] => f32[0.0] else UndefinedValue;
        Sinh f32[1.0, -INF] => f32[(E - 1.0 / E) / 2.0, -INF];
        Cosh f32[0.0, -INF] => f32[1.0, INF];
        Tanh f32[-INF] => f32[-1.0];
        Asinh f32[0.75] => f32[LN_2];
        Acosh f32[1.25, 0.5, -1e30] => f32[LN_2, NAN, NAN];
        Atanh f16[0.5, 1.0] => f16[0.549_306, NAN];
        Exp f32[1.0, -INF] => f32[E, 0.0];
        Exp2 f32[-1.0, 128.0] => f32[0.5, INF];
        Log f32[2.0, 1.0, -0.0, -1.0] => f32[LN_2, 0.0, -INF, NAN];
        Log2 f32[8.0] => f32[3.0];
        Sqrt f64[9.0, -0.0, -1.0] => f64[3.0, -0.0, NAN];
        InverseSqrt f32[4.0, -0.0, INF] => f32[0.5, -INF, 0.0];
        Pow f32[2.0, 0.0], f32[10.0, 1.0] => f32[1024.0, 0.0];
        Pow f32[-2.0], f32[2.0] => f32[0.0] else UndefinedValue;
        Pow f32[0.0], f32[0.0] => f32[0.0] else UndefinedValue;
    }
}

#[test]
fn linear_algebra() {
    cases! { Core Op:
        Dot f32[1.0, 2.0], f32[3.0, 4.0] => f32[11.0];
        Dot f32[-0.0, 0.0], f32[1.0, -1.0] => f32[-0.0];
        VectorTimesScalar f32[1.0, 2.0], f32[3.0] => f32[3.0, 6.0];
        MatrixTimesScalar matrix[[1.0, 2.0], [3.0, 4.0]], f32[2.0] => matrix[[2.0, 4.0], [6.0, 8.0]];
        MatrixTimesVector matrix[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], f32[1.0, 10.0] => f32[41.0, 52.0, 63.0];
        VectorTimesMatrix f32[1.0, 10.0], matrix[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]] => f32[21.0, 43.0, 65.0];
        MatrixTimesMatrix matrix[[1.0, 2.0], [3.0, 4.0]], matrix[[0.0, 1.0], [2.0, 0.0], [1.0, 1.0]]
            => matrix[[3.0, 4.0], [2.0, 4.0], [4.0, 6.0]];
        OuterProduct f32[1.0, 2.0, 3.0], f32[1.0, 10.0] => matrix[[1.0, 2.0, 3.0], [10.0, 20.0, 30.0]];
        Transpose matrix[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]] => matrix[[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]];
    }
    cases! { Glsl Glsl:
        Determinant matrix[[0.0, 2.0, 0.0, 0.0], [3.0, 1.0, 0.0, 0.0], [9.0, 8.0, 1.0, 2.0], [7.0, 6.0, 3.0, 4.0]]
            => f32[12.0];
        MatrixInverse matrix[[1.0, 2.0], [3.0, 4.0]] => matrix[[-2.0, 1.0], [1.5, -0.5]];
        MatrixInverse matrix[[1.0, 2.0], [2.0, 4.0]] => matrix[[0.0; 2]; 2] else UndefinedValue;
        MatrixInverse matrix[[1.0, 1.0], [1.0, 1.0 + two(-23)]] => matrix[[0.0; 2]; 2] else UndefinedValue;
        Length f16[300.0, 400.0] => f16[500.0];
        Length f32[-2.0] => f32[2.0];
        Distance f32[1.0, 1.0], f32[4.0, 5.0] => f32[5.0];
        Normalize f32[3.0, -4.0] => f32[0.6, -0.8];
        Cross f32[1.0, 2.0, 3.0], f32[4.0, 5.0, 7.0] => f32[-1.0, 5.0, -3.0];
        FaceForward f32[1.0, 2.0], f32[1.0, 0.0], f32[-1.0, 0.0] => f32[1.0, 2.0];
        FaceForward f32[1.0, 2.0], f32[1.0, 0.0], f32[0.0, 1.0] => f32[-1.0, -2.0];
        Reflect f32[1.0, -1.0], f32[0.0, 1.0] => f32[1.0, 1.0];
        Refract f32[1.0, 0.0], f32[0.0, 1.0], f32[0.5] => f32[0.5, -(0.75f64.sqrt())];
        Refract f32[1.0, 0.0], f32[0.0, 1.0], f32[2.0] => f32[0.0, 0.0];
    }
}

#[test]
fn pairs() {
    use Operation::{Core, Glsl as G};
    let check = |operation, operands: &[Value], expected: [Value; 2]| {
        assert_eq!(evaluate_pair(operation, expected.map(|value| value.shape), operands), Ok(expected));
    };
    let (a, b) = (value!(i64[-1, 2]), value!(i64[2, 3]));
    check(Core(Op::IAddCarry), &[a, b], [value!(i64[1, 5]), value!(i64[1, 0])]);
    check(Core(Op::ISubBorrow), &[a, b], [value!(i64[-3, -1]), value!(i64[0, 1])]);
    check(Core(Op::UMulExtended), &[a, b], [value!(i64[-2, 6]), value!(i64[1, 0])]);
    check(Core(Op::SMulExtended), &[a, b], [value!(i64[-2, 6]), value!(i64[-1, 0])]);
    check(Core(Op::SMulExtended), &[value!(i8[-128]); 2], [value!(i8[0]), value!(i8[64])]);
    let x = value!(f32[-1.5, -2.0, -INF]);
    check(G(Glsl::ModfStruct), &[x], [value!(f32[-0.5, -0.0, -0.0]), value!(f32[-1.0, -2.0, -INF])]);
    let finite = value!(f16[-8.0, -0.0, two(-24)]);
    check(G(Glsl::FrexpStruct), &[finite], [value!(f16[-0.5, -0.0, 0.5]), value!(i32[4, 0, -23])]);
    let shapes = [x.shape, Shape::vector(Int(32), 3)];
    assert_eq!(evaluate_pair(G(Glsl::FrexpStruct), shapes, &[x]), Err(UndefinedValue));
}

#[test]
fn an_undefined_lane_leaves_the_others_alone() {
    let shift = LaneFunction::new(Operation::Core(Op::ShiftLeftLogical), Int(8), &[Int(8), Int(32)]).unwrap();
    assert_eq!([8, 1].map(|by| shift.apply([3, by, 0, 0])), [Err(UndefinedValue), Ok(6)]);
    let carry = LaneFunction::pair(Operation::Core(Op::IAddCarry), [Int(8); 2], &[Int(8); 2]).unwrap();
    assert_eq!(carry.map(|member| member.apply([255, 3, 0, 0])), [Ok(2), Ok(1)]);
}

#[test]
fn ill_typed_operands_are_unmodeled() {
    cases! { Core Op:
        IAdd i32[1] => i32[0] else Unmodeled;
        IAdd i32[1], i16[1] => i32[0] else Unmodeled;
        IAdd i32[1, 2], i32[1] => i32[0, 0] else Unmodeled;
        IAdd f32[1.0], f32[1.0] => f32[0.0] else Unmodeled;
        IEqual i32[1], i32[1] => i32[0] else Unmodeled;
        Select bool[1], i32[1], f32[1.0] => i32[0] else Unmodeled;
        Bitcast i32[1] => i16[0, 0, 0] else Unmodeled;
        Dot f32[1.0, 2.0], f32[1.0, 2.0, 3.0] => f32[0.0] else Unmodeled;
        Load i32[1] => i32[0] else Unmodeled;
    }
}

#[test]
fn every_operation_answers_for_any_operands_with_a_value_of_the_right_shape_or_a_failure() {
    let mut state = 1u64;
    let mut pick = |count: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % count
    };
    let scalars = [Bool, Int(8), Int(32), Int(64), Float(16), Float(32), Float(64), Int(0), Float(200)];
    let sizes = [(1, 1), (1, 1), (2, 1), (3, 1), (4, 1), (16, 1), (2, 2), (4, 4), (2, 8), (0, 1), (9, 9)];
    let counts = [0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 5];
    let edges = [0, 1, 31, 64, 0x7C00, 0x7F80_0000, 1 << 31, 1 << 63, u64::MAX];
    let core = Op::all().filter(|&op| crate::effects::Effect::of(op).may_merge()).map(Operation::Core);
    let mut answered = 0;
    for operation in core.chain(Glsl::all().map(Operation::Glsl)).chain(OpenCl::all().map(Operation::OpenCl))
    {
        for _ in 0..600 {
            // Mostly one shape throughout, or little would pass the type checks.
            let usual = (pick(scalars.len()), pick(sizes.len()));
            let values: [Value; 6] = std::array::from_fn(|_| {
                let scalar = scalars[if pick(5) == 0 { pick(scalars.len()) } else { usual.0 }];
                let (rows, columns) = sizes[if pick(5) == 0 { pick(sizes.len()) } else { usual.1 }];
                let lane = |_| number::truncate(edges[pick(edges.len())], scalar.width().clamp(1, 64));
                Value { shape: Shape { scalar, rows, columns }, lanes: std::array::from_fn(lane) }
            });
            let (shape, operands) = (values[0].shape, &values[1..][..counts[pick(counts.len())]]);
            let pair = evaluate_pair(operation, [shape; 2], operands);
            for value in evaluate(operation, shape, operands).into_iter().chain(pair.into_iter().flatten()) {
                assert_eq!(value, Value::from_fn(shape, |at| value.lanes[at]), "{operation:?}");
                answered += 1;
            }
        }
    }
    assert!(answered > 1000, "{answered}");
}

#[test]
fn exactness_and_special_values() {
    use Operation::{Core, Glsl as G};
    let exact = [Core(Op::SDiv), Core(Op::FAdd), Core(Op::Bitcast), Core(Op::IAddCarry), G(Glsl::Floor)];
    assert_eq!(exact.map(is_exact), [true; 5]);
    let others = [Core(Op::FDiv), Core(Op::Dot), Core(Op::Load), G(Glsl::Round), G(Glsl::Fma)];
    assert_eq!(others.map(is_exact), [false; 5]);
    let kinds = |value: Value| [value.has_denormal(), value.has_nan(), value.has_infinity()];
    assert_eq!(kinds(value!(x16[0x8000, 0x0400])), [false; 3]);
    assert_eq!(kinds(value!(x16[0x83FF, 0x7C00])), [true, false, true]);
    assert_eq!(kinds(value!(f64[1.0, NAN])), [false, true, false]);
    assert_eq!(kinds(value!(i32[1, 0x7F80_0000, -1])), [false; 3]);
}
