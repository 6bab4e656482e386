//! Intrinsics on floats.

use std::ops::RangeInclusive;

use spirel_core::grammar::{Decoration, Extension, Op, OpenCl};
use spirel_ir::Id;

use crate::builder::{Builder, Ids, Memory, fraction_bits};
use crate::calls::built_ins::library_named;

/// The intrinsics that `OpenCL.std` has under the same name, with the same meaning.
#[rustfmt::skip]
const SAME: &[&str] = &[
    "sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "pow", "exp", "exp2",
    "exp10", "log", "log2", "log10", "fma", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "round",
];

pub fn expand(b: &mut Builder, name: &str, args: &[Id], result: Id) -> Option<Id> {
    let x = args[0];
    let ty = b.ty(x);
    let words = b.ints_like(32, ty);
    let inst = match (name, args) {
        ("fmuladd", &[_, y, z]) if b.target.splits_fmuladd => {
            let product = b.binary(Op::FMul, x, y);
            return Some(b.binary(Op::FAdd, product, z));
        }
        // For a shader `mad` is `Fma`, which may or may not fuse. In a kernel it would allow any loss of accuracy.
        ("fmuladd", _) if b.target.vulkan.is_some() => OpenCl::mad,
        ("fmuladd", _) => OpenCl::fma,
        ("minnum", _) => OpenCl::fmin,
        ("maxnum", _) => OpenCl::fmax,
        ("nearbyint" | "roundeven", _) => OpenCl::rint,
        ("minimum" | "maximum" | "minimumnum" | "maximumnum", &[_, y]) => {
            let inst = if name.starts_with("min") { OpenCl::fmin } else { OpenCl::fmax };
            return Some(b.float_extremum(inst, !name.ends_with("num"), x, y));
        }
        ("powi" | "ldexp", &[_, power]) => {
            let power = if name == "ldexp" { clamp_exponent(b, power) } else { power };
            if b.width(b.ty(power)) > 32 {
                return None;
            }
            let power = b.splat(power, ty);
            let power = b.resize_signed(power, words);
            let inst = if name == "powi" { OpenCl::pown } else { OpenCl::ldexp };
            return Some(b.library(inst, ty, &[x, power]));
        }
        ("lround" | "llround" | "lrint" | "llrint", _) => {
            let inst = if name.ends_with("round") { OpenCl::round } else { OpenCl::rint };
            let whole = b.library(inst, ty, args);
            return Some(b.convert(Op::ConvertFToS, whole, result));
        }
        ("arithmetic.fence", &[_]) => return Some(fence(b, x)),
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

/// Hides from optimisers how `value` was computed. Without the extension, a volatile variable does that.
fn fence(b: &mut Builder, value: Id) -> Id {
    let ty = b.ty(value);
    if b.target.allows(Extension::SPV_EXT_arithmetic_fence) {
        return b.apply(Op::ArithmeticFenceEXT, ty, &[value]);
    }
    let memory = Memory { is_volatile: true, ..Memory::aligned(b.width(ty) / 8) };
    let storage = b.storage_type(ty);
    let slot = b.local(storage);
    b.decorate(slot, Decoration::Alignment, [memory.align.into()]);
    b.store(slot, value, memory);
    b.load(ty, slot, memory)
}

/// Narrows an exponent to 32 bits. Every float overflows or vanishes long before the bounds.
fn clamp_exponent(b: &mut Builder, mut power: Id) -> Id {
    let ty = b.ty(power);
    if b.width(ty) <= 32 {
        return power;
    }
    let highest = b.bit_range(ty, 0..16);
    let lowest = b.not(highest);
    for (beyond, bound) in [(Op::SGreaterThan, highest), (Op::SLessThan, lowest)] {
        let is_beyond = b.compare(beyond, power, bound);
        power = b.select(is_beyond, bound, power);
    }
    let words = b.ints_like(32, ty);
    b.resize(power, words)
}

fn one(b: &mut Builder, ty: Id) -> Id {
    let width = b.width(ty);
    b.bit_range(ty, fraction_bits(width)..width - 2)
}

/// Expands an intrinsic with two results, of which `OpenCL.std` returns the second through a pointer. It is scalarised,
/// as there may be any number of lanes.
fn two_results(b: &mut Builder, inst: OpenCl, value: Id, result: Id) -> Option<Id> {
    let ty = b.ty(value);
    let other = b.element_type(result, 1);
    if !other.is_some() {
        return None;
    }
    let held = if inst == OpenCl::frexp { b.int_type(32) } else { b.scalar_of(ty) };
    let slot = b.local(held);
    let mut firsts = Ids::new();
    let mut seconds = Ids::new();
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
    let ty = b.ty(value);
    let bits = b.width(result) - u32::from(signed);
    let words = b.ints_like(32, ty);
    let one = one(b, ty);
    let power = b.int(words, bits.into());
    let above = b.library(OpenCl::ldexp, ty, &[one, power]);
    let below = if signed { b.apply(Op::FNegate, ty, &[above]) } else { b.zero(ty) };
    let largest = b.bit_range(result, 0..bits);
    let zero = b.int(result, 0);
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

/// Expands `llvm.is.fpclass`. Each class is a range of bit patterns, so this works even if a device flushes subnormal
/// numbers.
fn is_in_classes(b: &mut Builder, value: Id, classes: u64) -> Id {
    let bits = b.bits_of(value);
    let ty = b.ty(bits);
    let bools = b.ints_like(1, ty);
    let mut found = b.int(bools, 0);
    for range in class_ranges(b.width(ty), classes) {
        let start = b.int(ty, *range.start());
        let count = b.int(ty, range.end() - range.start() + 1);
        let offset = b.sub(bits, start);
        let is_within = b.compare(Op::ULessThan, offset, count);
        found = b.or(found, is_within);
    }
    found
}

/// The bit patterns of the floats in the `classes` of `llvm.is.fpclass`, with neighbouring ranges joined.
fn class_ranges(width: u32, classes: u64) -> Vec<RangeInclusive<u64>> {
    let sign = 1u64 << (width - 1);
    let normal = 1u64 << fraction_bits(width);
    let infinity = sign - normal;
    let quiet_nan = infinity + normal / 2;
    // The magnitudes of each class, and the position of its flag for positive and for negative numbers.
    let magnitudes = [
        (0..1, [6, 5]),
        (1..normal, [7, 4]),
        (normal..infinity, [8, 3]),
        (infinity..infinity + 1, [9, 2]),
        (infinity + 1..quiet_nan, [0, 0]),
        (quiet_nan..sign, [1, 1]),
    ];
    let mut ranges: Vec<RangeInclusive<u64>> = Vec::new();
    for (side, sign) in [0, sign].into_iter().enumerate() {
        for (class, _) in magnitudes.iter().filter(|(_, flags)| classes >> flags[side] & 1 == 1) {
            let first = sign | class.start;
            let last = sign | (class.end - 1);
            match ranges.last_mut() {
                Some(range) if class.start > 0 && range.end() + 1 == first => *range = *range.start()..=last,
                _ => ranges.push(first..=last),
            }
        }
    }
    ranges
}
