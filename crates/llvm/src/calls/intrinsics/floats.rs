//! Intrinsics on floats.

use spirel_core::grammar::{Decoration, Op, OpenCl};
use spirel_ir::Id;

use crate::build::{Builder, Ids, Memory};
use crate::calls::built_ins::library_named;

/// Those that `OpenCL.std` has under the same name, with the same meaning.
#[rustfmt::skip]
const SAME: &[&str] = &[
    "sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "pow", "exp", "exp2",
    "exp10", "log", "log2", "log10", "fma", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "round",
];

pub fn expand(b: &mut Builder, name: &str, args: &[Id], result: Id) -> Option<Id> {
    let (x, ty) = (args[0], b.ty(args[0]));
    let words = b.ints_like(32, ty);
    let inst = match (name, args) {
        // `mad` would allow any loss of accuracy.
        ("fmuladd", _) => OpenCl::fma,
        ("minnum", _) => OpenCl::fmin,
        ("maxnum", _) => OpenCl::fmax,
        ("nearbyint" | "roundeven", _) => OpenCl::rint,
        ("minimum" | "maximum" | "minimumnum" | "maximumnum", &[_, y]) => {
            let inst = if name.starts_with("min") { OpenCl::fmin } else { OpenCl::fmax };
            return Some(b.float_extremum(inst, !name.ends_with("num"), x, y));
        }
        ("powi" | "ldexp", &[_, power]) => {
            let power = b.splat(power, ty);
            let power = b.resize_signed(power, words);
            return Some(b.library(
                if name == "powi" { OpenCl::pown } else { OpenCl::ldexp },
                ty,
                &[x, power],
            ));
        }
        ("lround" | "llround" | "lrint" | "llrint", _) => {
            let whole =
                b.library(if name.ends_with("round") { OpenCl::round } else { OpenCl::rint }, ty, args);
            return Some(b.convert(Op::ConvertFToS, whole, result));
        }
        ("canonicalize", _) => {
            let one = one(b, ty);
            return Some(b.binary(Op::FMul, x, one));
        }
        ("frexp" | "modf" | "sincos", &[_]) => return two_results(b, library_named(name)?, x, result),
        ("fptosi.sat" | "fptoui.sat", &[_]) => return Some(saturate(b, name == "fptosi.sat", x, result)),
        ("is.fpclass", &[_, classes]) => return Some(is_in_classes(b, x, b.constant_bits(classes)?)),
        _ if SAME.contains(&name) => library_named(name)?,
        _ => return None,
    };
    Some(b.library(inst, ty, args))
}

fn one(b: &mut Builder, ty: Id) -> Id {
    let width = b.width(ty);
    b.bit_range(ty, fraction_bits(width)..width - 2)
}

fn fraction_bits(width: u32) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// `OpenCL.std` gives the second through a pointer. Lanes go one by one, as there may be any number.
fn two_results(b: &mut Builder, inst: OpenCl, value: Id, result: Id) -> Option<Id> {
    let (ty, other) = (b.ty(value), Some(b.element_type(result, 1)).filter(|ty| ty.is_some())?);
    let held = if inst == OpenCl::frexp { b.int_type(32) } else { b.scalar_of(ty) };
    let (slot, mut firsts, mut seconds) = (b.local(held), Ids::new(), Ids::new());
    for lane in b.lanes(value) {
        firsts.push(b.library(inst, b.scalar_of(ty), &[lane, slot]));
        let second = b.load(held, slot, Memory::aligned(b.width(held) / 8));
        seconds.push(b.resize_signed(second, b.scalar_of(other)));
    }
    let parts = [b.join_lanes(ty, &firsts), b.join_lanes(other, &seconds)];
    Some(b.construct(result, &parts))
}

fn saturate(b: &mut Builder, signed: bool, value: Id, result: Id) -> Id {
    let mut converted = b.apply(if signed { Op::ConvertFToS } else { Op::ConvertFToU }, result, &[value]);
    if b.has_native_width(result) {
        b.decorate(converted, Decoration::SaturatedConversion, []);
        return converted;
    }
    let (ty, bits) = (b.ty(value), b.width(result) - u32::from(signed));
    let (words, one) = (b.ints_like(32, ty), one(b, ty));
    let power = b.int(words, bits.into());
    let above = b.library(OpenCl::ldexp, ty, &[one, power]);
    let below = if signed { b.apply(Op::FNegate, ty, &[above]) } else { b.zero(ty) };
    let (largest, zero) = (b.bit_range(result, 0..bits), b.int(result, 0));
    let smallest = if signed { b.sign_bit(result) } else { zero };
    for (op, bound, limit) in [
        (Op::FOrdGreaterThanEqual, above, largest),
        (Op::FOrdLessThanEqual, below, smallest),
        (Op::Unordered, value, zero),
    ] {
        let is_beyond = b.compare(op, value, bound);
        converted = b.select(is_beyond, limit, converted);
    }
    converted
}

/// Each class is a range of the bits, so this works whatever a device does with subnormal numbers.
fn is_in_classes(b: &mut Builder, value: Id, classes: u64) -> Id {
    let bits = b.bits_of(value);
    let (ty, width) = (b.ty(bits), b.width(b.ty(bits)));
    let (sign, normal) = (1u64 << (width - 1), 1u64 << fraction_bits(width));
    let infinity = sign - normal;
    // The starts of zero, subnormal, normal, infinite, signalling NaN and quiet NaN, and the end.
    let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
    // The flag of each of those, for positive and for negative numbers.
    let flags = [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])];
    let bools = b.ints_like(1, ty);
    let mut found = b.int(bools, 0);
    for (sign, flags) in flags {
        let ranges: Vec<(bool, &[u64])> =
            flags.iter().map(|flag| classes >> flag & 1 == 1).zip(starts.windows(2)).collect();
        for run in ranges.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0) {
            let (start, end) = (run[0].1[0], run[run.len() - 1].1[1]);
            let (first, count) = (b.int(ty, sign | start), b.int(ty, end - start));
            let offset = b.sub(bits, first);
            let is_within = b.compare(Op::ULessThan, offset, count);
            found = b.or(found, is_within);
        }
    }
    found
}
