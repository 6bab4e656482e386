//! Legalisation: the steps from imported IR to IR that SPIR-V allows. Each file is one step.

mod address_spaces;
mod booleans;
pub mod edges;
pub mod layout;
mod loop_hints;
mod odd_integers;
mod pointers;
mod retype;
mod scopes;
mod switches;
mod vectors;
mod wide_arithmetic;
mod wide_integers;

use spirel_core::Result;
use spirel_core::grammar::Op;

use crate::builder::Builder;
use crate::calls;
use crate::import::Origins;

type Step = fn(&mut Builder, &Origins<'_>) -> Result<()>;

/// A step may write anything that a later one removes.
pub const STEPS: &[(&str, Step)] = &[
    ("intrinsics", calls::intrinsics),
    ("built-ins", calls::built_ins),
    ("address-spaces", address_spaces::run),
    ("scopes", |b, _| scopes::run(b)),
    // Some shaders cannot switch on 64 bits, and no driver of theirs needs the step.
    ("switches", |b, _| if b.target.vulkan.is_some() { Ok(()) } else { switches::run(b) }),
    ("vectors", |b, _| vectors::run(b)),
    ("odd-integers", |b, _| odd_integers::run(b)),
    ("wide-arithmetic", |b, _| wide_arithmetic::run(b)),
    ("wide-integers", |b, _| wide_integers::run(b)),
    ("booleans", |b, _| booleans::run(b)),
    ("pointers", |b, _| pointers::run(b)),
    ("edges", |b, _| edges::run(b)),
    ("loop-hints", loop_hints::run),
    ("layout", |b, origins| layout::run(b, &origins.roots)),
];

/// Repeats the steps that legalise vectors and integers, for a target that has fewer of them.
pub fn legalize_types(b: &mut Builder) -> Result<()> {
    [vectors::run, odd_integers::run, wide_arithmetic::run, wide_integers::run, booleans::run]
        .into_iter()
        .try_for_each(|step| step(b))
}

/// How many of an operation's first operands it reads as signed.
fn signed_operands(op: Op) -> usize {
    match op {
        Op::SDiv
        | Op::SRem
        | Op::SLessThan
        | Op::SLessThanEqual
        | Op::SGreaterThan
        | Op::SGreaterThanEqual => 2,
        Op::ShiftRightArithmetic | Op::SConvert | Op::ConvertSToF => 1,
        _ => 0,
    }
}
