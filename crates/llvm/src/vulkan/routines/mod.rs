//! OpenCL's built-in functions, at OpenCL's precision, from the operations that Vulkan has.
//!
//! A routine is a Rust function on [`Value`]s, whose operators write instructions. So it reads as the formula that it
//! computes, and serves for every width. Polynomials are Taylor series, whose coefficients are computed here.
//!
//! Routines rely on additions and multiplications that round to nearest, and on a division of 2.5 ULP. They need no fused
//! multiply-add. They read subnormal numbers through their bits, but a device may still flush such a result. Halves are
//! computed as floats.

pub mod conversions;
mod exponential;
pub mod floats;
pub mod geometry;
mod integers;
mod pair;
mod special;
mod trigonometric;
mod value;
mod writer;

use spirel_core::grammar::{FPRoundingMode, Glsl, Op, OpenCl};

pub use value::Value;
pub use writer::Writer;

/// The instructions of `GLSL.std.450` that are precise enough for floats of every width.
#[rustfmt::skip]
pub const NATIVE: &[(OpenCl, Glsl)] = &[
    (OpenCl::fabs, Glsl::FAbs), (OpenCl::ceil, Glsl::Ceil), (OpenCl::floor, Glsl::Floor), (OpenCl::trunc, Glsl::Trunc),
    (OpenCl::fmin, Glsl::NMin), (OpenCl::fmax, Glsl::NMax), (OpenCl::mad, Glsl::Fma),
    (OpenCl::fmin_common, Glsl::FMin), (OpenCl::fmax_common, Glsl::FMax), (OpenCl::fclamp, Glsl::NClamp),
];

/// Those that serve for 32-bit floats where an approximation will do.
#[rustfmt::skip]
pub const APPROXIMATE: &[(OpenCl, Glsl)] = &[
    (OpenCl::sin, Glsl::Sin), (OpenCl::cos, Glsl::Cos), (OpenCl::tan, Glsl::Tan), (OpenCl::fma, Glsl::Fma),
    (OpenCl::exp, Glsl::Exp), (OpenCl::exp2, Glsl::Exp2), (OpenCl::log, Glsl::Log), (OpenCl::log2, Glsl::Log2),
    (OpenCl::sqrt, Glsl::Sqrt), (OpenCl::rsqrt, Glsl::InverseSqrt), (OpenCl::powr, Glsl::Pow),
    (OpenCl::native_sin, Glsl::Sin), (OpenCl::native_cos, Glsl::Cos), (OpenCl::native_tan, Glsl::Tan),
    (OpenCl::native_exp, Glsl::Exp), (OpenCl::native_exp2, Glsl::Exp2), (OpenCl::native_log, Glsl::Log),
    (OpenCl::native_log2, Glsl::Log2), (OpenCl::native_sqrt, Glsl::Sqrt), (OpenCl::native_rsqrt, Glsl::InverseSqrt),
    (OpenCl::native_powr, Glsl::Pow),
];

/// Those that serve for 32-bit integers.
#[rustfmt::skip]
pub const NATIVE_ON_WORDS: &[(OpenCl, Glsl)] = &[
    (OpenCl::s_abs, Glsl::SAbs), (OpenCl::s_min, Glsl::SMin), (OpenCl::u_min, Glsl::UMin), (OpenCl::s_max, Glsl::SMax),
    (OpenCl::u_max, Glsl::UMax), (OpenCl::s_clamp, Glsl::SClamp), (OpenCl::u_clamp, Glsl::UClamp),
];

/// Whether the result of `op` is rounded to or from a float.
pub fn rounds(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FConvert)
        || matches!(op, Op::ConvertSToF | Op::ConvertUToF | Op::ConvertFToS | Op::ConvertFToU)
}

type Body = for<'a> fn(&[Value<'a>]) -> Value<'a>;

/// A function of scalars.
#[derive(Clone, Copy)]
pub struct Routine {
    body: Body,
    /// The name of the function that holds it, unless it is short enough to be written at each use.
    name: Option<&'static str>,
    /// Whether it computes halves as floats.
    widens_halves: bool,
}

impl Routine {
    pub fn apply<'a>(self, args: &[Value<'a>]) -> Value<'a> {
        let widens = |value: Value<'_>| self.widens_halves && value.is_float() && value.width() == 16;
        let widened: Vec<_> =
            args.iter().map(|&arg| if widens(arg) { arg.resize(32) } else { arg }).collect();
        let result = match self.name {
            Some(name) => args[0].writer().call(name, self.body, &widened),
            None => (self.body)(&widened),
        };
        if widens(args[0]) && result.is_float() {
            conversions::narrowed(result, 16, FPRoundingMode::RTE)
        } else {
            result
        }
    }
}

/// A routine that is written at each use, for values of any width.
const fn inline(body: Body) -> Routine {
    Routine { body, name: None, widens_halves: false }
}

/// The same, for a formula that needs the precision or range of a float.
const fn formula(body: Body) -> Routine {
    Routine { body, name: None, widens_halves: true }
}

/// A routine that is a function of its own, and has as many arguments as there are positions.
macro_rules! shared {
    ($module:ident::$function:ident $(, $position:literal)*) => {
        Routine {
            body: |args| $module::$function(args[0] $(, args[$position])*),
            name: Some(stringify!($function)),
            widens_halves: true,
        }
    };
}

pub const DIVIDE: Routine = formula(|it| floats::divide(it[0], it[1]));
const LONG_DIVIDE: Routine = shared!(floats::long_divide, 1);
const LONG_TO_FLOAT: Routine = shared!(conversions::long_to_float);
const DOUBLE_TO_FLOAT: Routine = shared!(conversions::double_to_float);
const SQRT: Routine = shared!(floats::sqrt);
const LDEXP: Routine = shared!(floats::ldexp, 1);

/// The routine for an instruction that works lane by lane, and that has no native form at the width in question.
pub fn of(inst: OpenCl) -> Option<Routine> {
    use OpenCl as C;
    use std::f64::consts::{FRAC_1_PI, LOG2_10, LOG10_2, PI};
    use trigonometric as trig;
    Some(match inst {
        C::exp | C::half_exp | C::native_exp => shared!(exponential::exp),
        C::exp2 | C::half_exp2 | C::native_exp2 => shared!(exponential::exp2),
        C::exp10 | C::half_exp10 => shared!(exponential::exp10),
        C::expm1 => shared!(exponential::expm1),
        C::log | C::half_log | C::native_log => shared!(exponential::log),
        C::log2 | C::half_log2 | C::native_log2 => shared!(exponential::log2),
        C::log10 | C::half_log10 => shared!(exponential::log10),
        C::log1p => shared!(exponential::log1p),
        C::pow => shared!(exponential::pow, 1),
        C::powr | C::half_powr | C::native_powr => shared!(exponential::powr, 1),
        C::pown => shared!(exponential::pown, 1),
        C::rootn => shared!(exponential::rootn, 1),
        C::cbrt => shared!(exponential::cbrt),
        C::sinh => shared!(exponential::sinh),
        C::cosh => shared!(exponential::cosh),
        C::tanh => shared!(exponential::tanh),
        C::asinh => shared!(exponential::asinh),
        C::acosh => shared!(exponential::acosh),
        C::atanh => shared!(exponential::atanh),
        C::native_exp10 => formula(|it| (it[0] * LOG2_10).glsl(Glsl::Exp2, &[])),
        C::native_log10 => formula(|it| it[0].glsl(Glsl::Log2, &[]) * LOG10_2),

        C::sin | C::half_sin | C::native_sin => shared!(trig::sin),
        C::cos | C::half_cos | C::native_cos => shared!(trig::cos),
        C::tan | C::half_tan | C::native_tan => shared!(trig::tan),
        C::sinpi => shared!(trig::sinpi),
        C::cospi => shared!(trig::cospi),
        C::tanpi => shared!(trig::tanpi),
        C::asin => shared!(trig::asin),
        C::acos => shared!(trig::acos),
        C::atan => shared!(trig::atan),
        C::atan2 => shared!(trig::atan2, 1),
        C::asinpi => formula(|it| shared!(trig::asin).apply(it) * FRAC_1_PI),
        C::acospi => formula(|it| shared!(trig::acos).apply(it) * FRAC_1_PI),
        C::atanpi => formula(|it| shared!(trig::atan).apply(it) * FRAC_1_PI),
        C::atan2pi => formula(|it| shared!(trig::atan2, 1).apply(it) * FRAC_1_PI),

        C::erf => shared!(special::erf),
        C::erfc => shared!(special::erfc),
        C::lgamma => shared!(special::lgamma),
        C::tgamma => shared!(special::tgamma),

        C::sqrt | C::half_sqrt | C::native_sqrt => SQRT,
        C::rsqrt | C::half_rsqrt | C::native_rsqrt => formula(|it| 1.0 / SQRT.apply(it)),
        C::half_divide => DIVIDE,
        C::native_divide => formula(|it| it[0].rough_quotient(it[1])),
        C::half_recip | C::native_recip => formula(|it| it[0].constant(1.0).rough_quotient(it[0])),
        C::fma => Routine { widens_halves: false, ..shared!(floats::fma, 1, 2) },
        C::hypot => shared!(floats::hypot, 1),
        C::fmod => shared!(floats::fmod, 1),
        C::remainder => shared!(floats::remainder, 1),
        C::ldexp => LDEXP,
        C::ilogb => shared!(floats::ilogb),
        C::logb => shared!(floats::logb),
        C::rint => inline(|it| it[0].rint()),
        C::round => formula(|it| floats::round(it[0])),
        C::copysign => inline(|it| it[0].with_sign_of(it[1])),
        C::nextafter => inline(|it| floats::nextafter(it[0], it[1])),
        C::nan => inline(|it| it[0].as_float().constant(f64::NAN)),
        C::fdim => inline(|it| (it[0] - it[1]).unless(it[0].at_most(it[1]), 0.0)),
        C::maxmag => inline(|it| floats::by_magnitude(it[0], it[1], it[0].max(it[1]), true)),
        C::minmag => inline(|it| floats::by_magnitude(it[0], it[1], it[0].min(it[1]), false)),
        C::degrees => formula(|it| it[0] * (180.0 / PI)),
        C::radians => formula(|it| it[0] * (PI / 180.0)),
        C::mix => inline(|it| it[0] + (it[1] - it[0]) * it[2]),
        C::step => inline(|it| it[1].constant(1.0).unless(it[1].less(it[0]), 0.0)),
        C::smoothstep => formula(|it| floats::smoothstep(it[0], it[1], it[2])),
        C::sign => inline(|it| floats::sign(it[0])),
        _ => return integers::of(inst),
    })
}

/// The routines for the result of `inst`, and for what it stores through its last argument.
pub fn with_two_results(inst: OpenCl) -> Option<[Routine; 2]> {
    Some(match inst {
        OpenCl::sincos => [of(OpenCl::sin)?, of(OpenCl::cos)?],
        OpenCl::fract => [inline(|it| floats::fract(it[0])), inline(|it| it[0].floor())],
        OpenCl::modf => [inline(|it| floats::fraction(it[0])), inline(|it| it[0].trunc())],
        OpenCl::frexp => [formula(|it| floats::frexp(it[0]).0), formula(|it| floats::frexp(it[0]).1)],
        OpenCl::remquo => [of(OpenCl::remainder)?, shared!(floats::nearest_quotient, 1)],
        OpenCl::lgamma_r => [of(OpenCl::lgamma)?, formula(|it| special::sign_of_gamma(it[0]))],
        _ => return None,
    })
}
