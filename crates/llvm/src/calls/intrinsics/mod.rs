//! LLVM's intrinsics.

mod constrained;
mod floats;
mod integers;
mod masked;
mod memory;
mod vectors;
mod vendors;

use spirel_core::Result;
use spirel_ir::Id;

use super::{Call, built_ins};
use crate::builder::Builder;
use crate::import::Origins;

/// Intrinsics that only inform an optimiser or a debugger. One that has a result may give zero.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "dbg.", "lifetime.", "assume", "invariant.", "experimental.noalias.scope.decl", "donothing", "sideeffect",
    "var.annotation", "prefetch", "pseudoprobe", "fake.use", "stacksave", "stackrestore", "is.constant",
    "allow.", "debugtrap", "experimental.convergence.", "codeview.annotation",
];

pub fn is_hint(symbol: &str) -> bool {
    symbol.strip_prefix("llvm.").is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint)))
}

/// The parts of names that have a digit, and yet are no type.
const NUMBERED_WORDS: [&str; 7] = ["log2", "log10", "exp2", "exp10", "atan2", "i8packed", "u8packed"];

/// The name without the types that follow it, such as `.v4i32` and `.p0`.
fn stem(mut name: &str) -> &str {
    while let Some((before, last)) = name.rsplit_once('.')
        && last.contains(|character: char| character.is_ascii_digit())
        && !NUMBERED_WORDS.contains(&last)
    {
        name = before;
    }
    name
}

pub(super) fn expand(
    b: &mut Builder,
    origins: &Origins<'_>,
    name: &str,
    call: &Call<'_>,
) -> Result<Option<Id>> {
    if let Some(name) = stem(name).strip_prefix("experimental.constrained.") {
        constrained::expand(b, name, call)
    } else if let Some(name) = stem(name).strip_prefix("masked.") {
        masked::expand(b, origins, name, call)
    } else if name.starts_with("nvvm.") || name.starts_with("amdgcn.") {
        Ok(vendors::expand(b, name, call))
    } else {
        Ok(expand_plain(b, stem(name), call))
    }
}

fn expand_plain(b: &mut Builder, name: &str, call: &Call<'_>) -> Option<Id> {
    let args = &call.args[..];
    if let Some(name) = name.strip_prefix("vector.") {
        return vectors::expand(b, name, args, call.ty);
    }
    if let Some(name) = name.strip_prefix("spv.") {
        return built_ins::intrinsic(b, name, call);
    }
    match (name, args) {
        (
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" | "ssa.copy",
            &[value, ..],
        )
        | ("launder.invariant.group" | "strip.invariant.group", &[value]) => Some(value),
        ("objectsize", &[_, wants_minimum, ..]) => {
            Some(if b.is_zero(wants_minimum) { b.all_ones(call.ty) } else { b.zero(call.ty) })
        }
        // No intrinsic that changes the rounding mode is compiled, so it stays "to nearest".
        ("get.rounding" | "flt.rounds", []) if b.width(call.ty) == 32 => Some(b.int(call.ty, 1)),
        (_, &[first, ..]) if b.is_pointer(b.ty(first)) => memory::expand(b, name, call),
        (_, &[first, ..]) if b.is_float(b.ty(first)) => floats::expand(b, name, args, call.ty),
        (_, &[_, ..]) => integers::expand(b, name, args, call.ty),
        _ => None,
    }
}
