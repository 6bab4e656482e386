//! The functions that are instructions of `OpenCL.std`.

use spirel_core::grammar::{ExtSet, Op, OpenCl, Quantifier};
use spirel_ir::{Id, Operand};

use super::BuiltInCall;
use super::conversions::rounding_named;
use crate::builder::{Builder, Ids, operands};

pub fn library_named(name: &str) -> Option<OpenCl> {
    ExtSet::OpenCl.table().by_name(name).map(|entry| OpenCl(entry.value()))
}

/// A function of OpenCL C, whose instruction depends on the type of its first argument.
pub fn function(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let name = call.name;
    if name.starts_with("vload") || name.starts_with("vstore") {
        return vector_access(b, call);
    }
    let ty = b.ty(*call.args.first()?);
    let inst = match (name, b.is_float(ty)) {
        ("dot", true) => {
            let op = if b.lane_count(ty).is_some() { Op::Dot } else { Op::FMul };
            return Some(b.apply(op, call.ty, call.args));
        }
        ("max", true) => OpenCl::fmax_common,
        ("min", true) => OpenCl::fmin_common,
        ("clamp", true) => OpenCl::fclamp,
        _ => {
            let sign = if call.is_signed() { 's' } else { 'u' };
            library_named(name).or_else(|| library_named(&format!("{sign}_{name}")))?
        }
    };
    emit(b, inst, call, &[])
}

/// `__spirv_ocl_NAME`, which takes the instruction's literals as arguments.
pub fn explicit(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    // `_R` starts the name of the result's type.
    let name = call.rest.split("_R").next()?;
    let inst = library_named(name)?;
    let takes_lanes = [OpenCl::vloadn, OpenCl::vload_halfn, OpenCl::vloada_halfn].contains(&inst);
    let takes_rounding = name.starts_with("vstore") && name.ends_with("_r");
    if !takes_lanes && !takes_rounding {
        return emit(b, inst, call, &[]);
    }
    let (&literal, args) = call.args.split_last()?;
    emit(b, inst, &BuiltInCall { args, ..*call }, &[b.constant_index(literal)?])
}

/// `vloadN`, `vstorea_halfN_rte` and the like.
fn vector_access(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let (name, rounding) = match call.name.rsplit_once('_') {
        Some((name, suffix)) if suffix.starts_with("rt") => (name, Some(rounding_named(suffix)?)),
        _ => (call.name, None),
    };
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let lanes = name[stem.len()..].parse::<u32>().ok();
    let moved = if stem.starts_with("vload") { call.ty } else { b.ty(*call.args.first()?) };
    if b.lane_count(moved) != lanes {
        return None;
    }
    let rounded = if rounding.is_some() { "_r" } else { "" };
    let inst = match lanes {
        Some(_) => library_named(&format!("{stem}n{rounded}"))?,
        // One half is as aligned as it can be.
        None => library_named(&format!("{}{rounded}", stem.replace("a_half", "_half")))?,
    };
    let literal = if stem.starts_with("vload") { lanes } else { rounding.map(|mode| mode.0) };
    emit(b, inst, call, literal.as_slice())
}

fn emit(b: &mut Builder, inst: OpenCl, call: &BuiltInCall<'_>, literals: &[u32]) -> Option<Id> {
    let entry = inst.entry()?;
    let required = entry.operands().iter().filter(|operand| operand.quantifier == Quantifier::One).count();
    let given = call.args.len() + literals.len();
    if given < required || given > required && inst != OpenCl::printf {
        return None;
    }
    let name = entry.name();
    let mut args = Ids::from(call.args);
    // OpenCL C splats a scalar argument of these functions.
    let spreads = ["clamp", "step", "min", "max", "mix", "ldexp"].iter().any(|part| name.contains(part));
    for (position, arg) in args.iter_mut().enumerate() {
        if b.is_pointer(b.ty(*arg)) {
            let pointee = match name {
                "printf" => b.int_type(8),
                "prefetch" => call.pointee(b, position)?,
                "frexp" | "lgamma_r" | "remquo" => b.ints_like(32, call.ty),
                "vloadn" => b.scalar_of(call.ty),
                "vstoren" => b.scalar_of(b.ty(call.args[0])),
                _ if name.contains("_half") => b.float_type(16),
                _ => call.ty,
            };
            *arg = b.point_to(*arg, pointee);
        } else if spreads {
            *arg = b.splat(*arg, call.ty);
        }
    }
    let mut operands = operands(&args);
    operands.extend(literals.iter().copied().map(Operand::Literal));
    Some(b.library_with(inst, call.ty, &operands))
}
