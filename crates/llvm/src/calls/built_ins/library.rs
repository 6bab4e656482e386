//! The functions that are instructions of `OpenCL.std`.

use spirel_core::grammar::{ExtSet, Op, OpenCl, Quantifier};
use spirel_ir::{Id, Operand};

use super::Use;
use super::conversions::rounding_named;
use crate::build::{Builder, Ids, operands};

pub fn library_named(name: &str) -> Option<OpenCl> {
    ExtSet::OpenCl.table().by_name(name).map(|entry| OpenCl(entry.value()))
}

/// A function of OpenCL C, whose instruction depends on the type of its first argument.
pub fn function(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let (name, ty) = (call.name, b.ty(*call.args.first()?));
    if name.starts_with("vload") || name.starts_with("vstore") {
        return vector_access(b, call);
    }
    let inst = match (name, call.args) {
        ("dot", &[x, y]) if b.is_float(ty) => {
            return Some(b.apply(
                if b.lane_count(ty).is_some() { Op::Dot } else { Op::FMul },
                call.ty,
                &[x, y],
            ));
        }
        ("max", _) if b.is_float(ty) => OpenCl::fmax_common,
        ("min", _) if b.is_float(ty) => OpenCl::fmin_common,
        ("clamp", _) if b.is_float(ty) => OpenCl::fclamp,
        _ => library_named(name)
            .or_else(|| library_named(&format!("{}_{name}", if call.is_signed() { 's' } else { 'u' })))?,
    };
    emit(b, inst, call, &[])
}

/// `__spirv_ocl_NAME`, which takes the instruction's literals as arguments.
pub fn explicit(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let inst = library_named(call.rest.split_once("_R").map_or(call.rest, |split| split.0))?;
    let has_literal = [OpenCl::vloadn, OpenCl::vload_halfn, OpenCl::vloada_halfn].contains(&inst)
        || call.rest.starts_with("vstore") && call.rest.ends_with("_r");
    let Some((&last, args)) = call.args.split_last().filter(|_| has_literal) else {
        return emit(b, inst, call, &[]);
    };
    emit(b, inst, &Use { args, ..*call }, &[b.constant_index(last)?])
}

/// `vloadN`, `vstorea_halfN_rte` and the like.
fn vector_access(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let rounding = call.name.rsplit_once('_').and_then(|(name, mode)| Some((name, rounding_named(mode)?)));
    let name = rounding.map_or(call.name, |found| found.0);
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let (lanes, rounded) =
        (name[stem.len()..].parse::<u32>().ok(), if rounding.is_some() { "_r" } else { "" });
    let inst = match lanes {
        Some(_) => library_named(&format!("{stem}n{rounded}"))?,
        // One half is as aligned as it can be.
        None => library_named(&format!("{}{rounded}", stem.replace("a_half", "_half")))?,
    };
    let literal = if stem.starts_with("vload") { lanes } else { rounding.map(|found| found.1.0) };
    emit(b, inst, call, literal.as_slice())
}

fn emit(b: &mut Builder, inst: OpenCl, call: &Use<'_>, literals: &[u32]) -> Option<Id> {
    let entry = inst.entry()?;
    let required = entry.operands().iter().filter(|operand| operand.quantifier == Quantifier::One).count();
    let given = call.args.len() + literals.len();
    if given < required || given > required && inst != OpenCl::printf {
        return None;
    }
    let (name, mut args) = (entry.name(), Ids::from(call.args));
    // OpenCL C lets a scalar stand for a vector in these.
    let spreads = name.contains("clamp")
        || name.contains("step")
        || name.contains("min")
        || name.contains("max")
        || matches!(name, "mix" | "ldexp");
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
