//! Intrinsics on integers. Those that `OpenCL.std` has are expanded only for the widths that it lacks.

use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::Id;

use crate::builder::Builder;
use crate::model::{INTEGER_OPS, by_keyword};

/// The intrinsics that `OpenCL.std` has, each with how many of the intrinsic's arguments its instruction takes.
#[rustfmt::skip]
const LIBRARY: &[(&str, OpenCl, usize)] = &[
    ("abs", OpenCl::s_abs, 1), ("ctpop", OpenCl::popcount, 1), ("ctlz", OpenCl::clz, 1),
    ("smax", OpenCl::s_max, 2), ("smin", OpenCl::s_min, 2), ("umax", OpenCl::u_max, 2), ("umin", OpenCl::u_min, 2),
    ("sadd.sat", OpenCl::s_add_sat, 2), ("uadd.sat", OpenCl::u_add_sat, 2),
    ("ssub.sat", OpenCl::s_sub_sat, 2), ("usub.sat", OpenCl::u_sub_sat, 2),
];

pub fn expand(b: &mut Builder, name: &str, args: &[Id], result: Id) -> Option<Id> {
    let ty = b.ty(args[0]);
    let signed = name.starts_with('s');
    let width = b.width(ty);
    let less = if signed { Op::SLessThan } else { Op::ULessThan };
    let is_integer = b.op(b.scalar_of(ty)) == Op::TypeInt || b.is_bool(ty);
    let ends_in_flag = matches!(name, "abs" | "ctlz" | "cttz");
    let types_agree = ends_in_flag || args.iter().all(|&arg| b.ty(arg) == ty);
    if !is_integer || !types_agree {
        return None;
    }
    if b.has_native_width(ty)
        && let Some(&(_, inst, count)) = LIBRARY.iter().find(|row| row.0 == name)
    {
        return Some(b.library(inst, ty, args.get(..count)?));
    }
    Some(match (name, args) {
        ("abs", &[x, _]) => {
            let is_negative = b.is_negative(x);
            b.negate_if(is_negative, x)
        }
        ("ctpop", &[x]) => b.apply(Op::BitCount, ty, &[x]),
        ("ctlz", &[x, _]) => {
            let all = b.int(ty, width.into());
            let used = b.significant_bits(x);
            b.sub(all, used)
        }
        // Not `ctz`: the vectoriser of Intel's runtime can free that call while a phi still uses it.
        // It crashes on this pattern too if the count is `OpBitCount` rather than `popcount`.
        ("cttz", &[x, _]) => {
            let clear = b.not(x);
            let borrowed = b.sub(x, 1);
            let trailing = b.and(clear, borrowed);
            expand(b, "ctpop", &[trailing], ty)?
        }
        ("smax" | "umax" | "smin" | "umin", &[x, y]) => {
            let is_less = b.compare(less, x, y);
            if name.ends_with("min") { b.select(is_less, x, y) } else { b.select(is_less, y, x) }
        }
        ("scmp" | "ucmp", &[x, y]) => {
            let is_less = b.compare(less, x, y);
            let is_greater = b.compare(less, y, x);
            let minus_one = b.all_ones(result);
            let otherwise = b.resize(is_greater, result);
            b.select(is_less, minus_one, otherwise)
        }
        ("bswap", &[x]) if width.is_multiple_of(8) => b.swap_bytes(x),
        ("bitreverse", &[x]) => b.reverse_bits(x),
        ("fshl" | "fshr", &[high, low, amount]) => funnel(b, name == "fshl", high, low, amount),
        (_, &[x, y]) => {
            let (operation, form) = name.get(1..)?.split_once('.')?;
            let [value, overflows] = checked(b, operation, signed, x, y)?;
            match form {
                "with.overflow" => b.construct(result, &[value, overflows]),
                "sat" if operation != "mul" => {
                    let limit = limit(b, operation, signed, x);
                    b.select(overflows, limit, value)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// The wrapped result, and whether it differs from the true one.
fn checked(b: &mut Builder, operation: &str, signed: bool, x: Id, y: Id) -> Option<[Id; 2]> {
    let ty = b.ty(x);
    let width = b.width(b.ty(x));
    let value = b.binary(by_keyword(INTEGER_OPS, operation)?, x, y);
    let overflows = match (operation, signed) {
        ("add", false) => b.compare(Op::ULessThan, value, x),
        ("sub", false) => b.compare(Op::ULessThan, x, y),
        ("add" | "sub", true) => {
            let should_fall =
                b.compare(if operation == "add" { Op::SLessThan } else { Op::SGreaterThan }, y, 0);
            let fell = b.compare(Op::SLessThan, value, x);
            b.xor(should_fall, fell)
        }
        ("shl", _) => {
            let back = if signed { b.ashr(value, y) } else { b.lshr(value, y) };
            b.compare(Op::INotEqual, back, x)
        }
        ("mul", _) if b.has_native_width(ty) => {
            let high = b.library(if signed { OpenCl::s_mul_hi } else { OpenCl::u_mul_hi }, ty, &[x, y]);
            let extension = if signed { b.ashr(value, width - 1) } else { b.int(ty, 0) };
            b.compare(Op::INotEqual, high, extension)
        }
        ("mul", _) => {
            let double = b.ints_like(2 * width, ty);
            let extend = if signed { Op::SConvert } else { Op::UConvert };
            let [x, y, wrapped] = [x, y, value].map(|number| b.convert(extend, number, double));
            let product = b.mul(x, y);
            b.compare(Op::INotEqual, product, wrapped)
        }
        _ => return None,
    };
    Some([value, overflows])
}

/// Where an operation on `x` saturates. A signed one can only overflow on the side of zero where `x` is.
fn limit(b: &mut Builder, operation: &str, signed: bool, x: Id) -> Id {
    let ty = b.ty(x);
    let width = b.width(b.ty(x));
    if !signed {
        return if operation == "sub" { b.int(ty, 0) } else { b.all_ones(ty) };
    }
    let sign = b.ashr(x, width - 1);
    let largest = b.bit_range(ty, 0..width - 1);
    b.xor(sign, largest)
}

fn funnel(b: &mut Builder, is_left: bool, high: Id, low: Id, amount: Id) -> Id {
    let ty = b.ty(high);
    let width = b.width(b.ty(high));
    let known = b.uniform_bits(amount).map(|bits| (bits % u64::from(width)) as u32);
    if known == Some(0) || width == 1 {
        return if is_left { high } else { low };
    }
    if high == low && b.has_native_width(ty) {
        let amount = if is_left { amount } else { b.negate(amount) };
        return b.library(OpenCl::rotate, ty, &[high, amount]);
    }
    let (high, low) = if let Some(bits) = known {
        let up = if is_left { bits } else { width - bits };
        (b.shl(high, up), b.lshr(low, width - up))
    } else {
        // The other half moves in two steps, as a shift by the whole width is undefined.
        let amount = b.modulo_width(amount);
        let last = b.int(ty, (width - 1).into());
        let rest = b.sub(last, amount);
        let (high, low) = if is_left { (high, b.lshr(low, 1)) } else { (b.shl(high, 1), low) };
        let (up, down) = if is_left { (amount, rest) } else { (rest, amount) };
        (b.shl(high, up), b.lshr(low, down))
    };
    b.or(high, low)
}
