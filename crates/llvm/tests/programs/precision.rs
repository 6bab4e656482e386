//! The built-in functions for Vulkan stay within OpenCL's limits on error, over the whole range of floats and doubles.
//!
//! `SPIREL_SAMPLES` sets how many arguments each gets. With `--nocapture`, the largest errors are shown.

use std::f64::consts::PI;

use spirel_core::scalar::number::{decode_float, encode_float, smallest_normal};
use spirel_llvm::{Options, compile};

use crate::random::Random;
use crate::tools::{self, Form};

type Reference = fn(f64, f64, f64) -> f64;

/// sin πx, from an exact reduction.
fn sinpi(x: f64) -> f64 {
    let rest = libm::remainder(x, 1.0);
    match (PI * rest).sin() {
        0.0 => 0f64.copysign(x),
        sin if (x - rest) % 2.0 == 0.0 => sin,
        sin => -sin,
    }
}

fn cospi(x: f64) -> f64 {
    let turns = libm::remainder(x, 2.0).abs();
    if turns < 0.25 { (PI * turns).cos() } else { sinpi(0.5 - turns) + 0.0 }
}

fn powr(x: f64, y: f64, _: f64) -> f64 {
    let is_indeterminate = y == 0.0 && (x == 0.0 || x.is_infinite()) || x == 1.0 && y.is_infinite();
    if x < 0.0 || x.is_nan() || y.is_nan() || is_indeterminate { f64::NAN } else { x.abs().powf(y) }
}

/// The quotient 1/n is rounded, so one step of Newton's method follows.
fn rootn(x: f64, n: f64, _: f64) -> f64 {
    let mut root = x.abs().powf(1.0 / n);
    let excess = root.powf(n) / x.abs() - 1.0;
    root -= if excess.abs() < 1e-9 { root * excess / n } else { 0.0 };
    if n == 0.0 || x < 0.0 && n % 2.0 == 0.0 {
        f64::NAN
    } else if n % 2.0 == 0.0 {
        root
    } else {
        root.copysign(x)
    }
}

/// Each function with its parameters, of which `i` is an integer, and the error in ULPs that OpenCL allows a double. The
/// references are doubles, so they are all but exact for floats, and add up to an ULP to the errors of doubles.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str, f64, Reference)] = &[
    ("exp", "f", 3.0, |x, _, _| x.exp()), ("exp2", "f", 3.0, |x, _, _| x.exp2()),
    ("exp10", "f", 3.0, |x, _, _| 10f64.powf(x)), ("expm1", "f", 3.0, |x, _, _| libm::expm1(x)),
    ("log", "f", 3.0, |x, _, _| x.ln()), ("log2", "f", 3.0, |x, _, _| x.log2()),
    ("log10", "f", 3.0, |x, _, _| libm::log10(x)), ("log1p", "f", 2.0, |x, _, _| libm::log1p(x)),
    ("pow", "ff", 16.0, |x, y, _| x.powf(y)), ("powr", "ff", 16.0, powr),
    ("pown", "fi", 16.0, |x, n, _| x.powf(n)), ("rootn", "fi", 16.0, rootn), ("cbrt", "f", 2.0, |x, _, _| libm::cbrt(x)),
    ("sinh", "f", 4.0, |x, _, _| libm::sinh(x)), ("cosh", "f", 4.0, |x, _, _| libm::cosh(x)),
    ("tanh", "f", 5.0, |x, _, _| libm::tanh(x)), ("asinh", "f", 4.0, |x, _, _| libm::asinh(x)),
    ("acosh", "f", 4.0, |x, _, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }), ("atanh", "f", 5.0, |x, _, _| libm::atanh(x)),
    ("sin", "f", 4.0, |x, _, _| libm::sin(x)), ("cos", "f", 4.0, |x, _, _| libm::cos(x)),
    ("tan", "f", 5.0, |x, _, _| libm::tan(x)), ("sinpi", "f", 4.0, |x, _, _| sinpi(x)),
    ("cospi", "f", 4.0, |x, _, _| cospi(x)), ("tanpi", "f", 6.0, |x, _, _| sinpi(x) / cospi(x)),
    ("asin", "f", 4.0, |x, _, _| x.asin()), ("acos", "f", 4.0, |x, _, _| x.acos()), ("atan", "f", 5.0, |x, _, _| x.atan()),
    ("atan2", "ff", 6.0, |y, x, _| y.atan2(x)), ("asinpi", "f", 5.0, |x, _, _| x.asin() / PI),
    ("acospi", "f", 5.0, |x, _, _| x.acos() / PI), ("atanpi", "f", 5.0, |x, _, _| x.atan() / PI),
    ("atan2pi", "ff", 6.0, |y, x, _| y.atan2(x) / PI),
    ("erf", "f", 16.0, |x, _, _| libm::erf(x)), ("erfc", "f", 16.0, |x, _, _| libm::erfc(x)),
    ("tgamma", "f", 16.0, |x, _, _| libm::tgamma(x)), ("lgamma", "f", 16.0, |x, _, _| libm::lgamma(x)),
    ("sqrt", "f", 0.5, |x, _, _| x.sqrt()), ("rsqrt", "f", 2.0, |x, _, _| 1.0 / x.sqrt()),
    ("hypot", "ff", 4.0, |x, y, _| x.hypot(y)), ("fdiv", "ff", 0.5, |x, y, _| x / y), ("fma", "fff", 0.5, libm::fma),
    ("fmod", "ff", 0.0, |x, y, _| x % y), ("remainder", "ff", 0.0, |x, y, _| libm::remainder(x, y)),
    ("ldexp", "fi", 0.5, |x, n, _| libm::ldexp(x, n as i32)), ("round", "f", 0.0, |x, _, _| x.round()),
    ("logb", "f", 0.0, |x, _, _| if x.is_normal() { libm::ilogb(x).into() } else { x.abs().log2() }),
];

const GROUP: usize = 64;

fn kernel(name: &str, params: &str, width: u8) -> String {
    let (ty, letter) = if width == 32 { ("float", "f") } else { ("double", "d") };
    let (mut loads, mut args) = (String::new(), Vec::new());
    for (at, kind) in params.chars().enumerate() {
        loads += &format!(
            "%p{at} = getelementptr {ty}, ptr addrspace(1) %a{at}, i64 %id\n%f{at} = load {ty}, ptr addrspace(1) %p{at}\n"
        );
        loads += &format!("%i{at} = fptosi {ty} %f{at} to i32\n");
        args.push(format!("{} %{kind}{at}", if kind == 'i' { "i32" } else { ty }));
    }
    let callee = format!("{ty} @_Z{}{name}{}({})", name.len(), params.replace('f', letter), args.join(", "));
    let result = if name == "fdiv" { format!("fdiv {ty} %f0, %f1") } else { format!("call {callee}") };
    format!(
        "target triple = \"spirv64\"\ndeclare i64 @_Z13get_global_idj(i32)\ndeclare {callee}\n\
         define spir_kernel void @k(ptr addrspace(1) %a0, ptr addrspace(1) %a1, ptr addrspace(1) %a2) {{\n\
         %id = call i64 @_Z13get_global_idj(i32 0)\n{loads}%result = {result}\n\
         store {ty} %result, ptr addrspace(1) %p0\nret void\n}}\n"
    )
}

/// Any bits at all, a number of moderate size, one near a multiple of π/2 or a whole number, or a special one.
fn argument(random: &mut Random, kind: char, width: u8) -> f64 {
    let mut bits = || u64::from(random.below(u32::MAX)) << 32 | u64::from(random.below(u32::MAX));
    let (any, unit) = (decode_float(bits() >> (64 - width), width), bits() as i64 as f64 / i64::MAX as f64);
    let small = f64::from(random.below(41)) - 20.0;
    let x = match random.below(16) {
        0 if kind == 'i' => (unit * 2e9).trunc(),
        1..4 if kind == 'i' => (unit * 300.0).trunc(),
        _ if kind == 'i' => small,
        0..5 => any,
        5..11 => unit * 2f64.powi(random.below(14) as i32 - 3),
        11 => (unit * 2f64.powi(random.below(24) as i32)).round() * PI / 2.0,
        12 => (small / 8.0).round() + unit * 2f64.powi(-(random.below(50) as i32)),
        13 => small / 2.0,
        _ => random.pick(&[0.0, 1.0, f64::INFINITY, f64::NAN, smallest_normal(width)]).copysign(unit),
    };
    // A device may flush subnormal numbers.
    let x = decode_float(encode_float(x, width), width);
    if x.abs() < smallest_normal(width) { 0f64.copysign(x) } else { x }
}

fn error_in_ulps(found: f64, expected: f64, least_unit: f64, width: u8) -> f64 {
    let rounded = decode_float(encode_float(expected, width), width);
    let is_flushed = found == 0.0 && expected != 0.0 && expected.abs() <= smallest_normal(width);
    if found.is_nan() && expected.is_nan() || is_flushed || found.is_infinite() && found == rounded {
        return 0.0;
    }
    let binade =
        f64::from_bits(expected.abs().max(least_unit).max(smallest_normal(width)).to_bits() >> 52 << 52);
    let error = (found - expected).abs() / binade * 2f64.powi(if width == 32 { 23 } else { 52 });
    let has_wrong_sign = found == 0.0 && expected == 0.0 && found.to_bits() != expected.to_bits();
    if error.is_nan() || has_wrong_sign { f64::INFINITY } else { error }
}

#[test]
#[allow(clippy::print_stdout)]
fn built_ins_have_the_precision_of_opencl() {
    let samples = std::env::var("SPIREL_SAMPLES").map_or(256, |text| text.parse::<usize>().unwrap());
    let (groups, mut failures) = (samples.div_ceil(GROUP), Vec::new());
    let Some((_, mut executor)) = tools::executors(Form::Addresses).pop() else { return };
    for (&(name, params, limit, reference), width) in FUNCTIONS.iter().flat_map(|row| [(row, 32), (row, 64)])
    {
        let (mut random, size) = (Random::new(width.into()), usize::from(width / 8));
        let mut column = |at: usize| -> Vec<f64> {
            (0..groups * GROUP)
                .map(|_| argument(&mut random, params.chars().nth(at).unwrap_or('i'), width))
                .collect()
        };
        let columns = [0, 1, 2].map(&mut column);
        let bytes = |column: &Vec<f64>| {
            column.iter().flat_map(|&x| encode_float(x, width).to_le_bytes()[..size].to_vec()).collect()
        };
        // The optimiser must keep the precision, so each function goes through it at one of its widths.
        let level = (name.len().is_multiple_of(2) == (width == 32)).then_some(spirel_opt::Level::Speed);
        let options = Options { level, ..Form::Addresses.options() };
        let words = compile(kernel(name, params, width).as_bytes(), &options, &mut ()).unwrap();
        let grid = [groups as u32, GROUP as u32];
        let results =
            tools::launch(&mut *executor, &tools::program(&words, "k"), grid, &columns.each_ref().map(bytes))
                .unwrap();
        let measure = |(index, bytes): (usize, &[u8])| {
            let found = decode_float(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), width);
            let [x, y, z] = columns.each_ref().map(|column| column[index]);
            // OpenCL sets no limit for `lgamma`. Near its zeros, its error is measured against 1.
            let error =
                error_in_ulps(found, reference(x, y, z), if name == "lgamma" { 1.0 } else { 0.0 }, width);
            (error, [x, y, z, found, reference(x, y, z)])
        };
        let (error, at) =
            results[0].chunks(size).enumerate().map(measure).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let line = format!(
            "{name} of {width} bits: {error:.2} ULP at {:?}, {:e} for {:e}",
            &at[..params.len()],
            at[3],
            at[4]
        );
        println!("{line}");
        failures.extend((error > limit).then_some(line));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
