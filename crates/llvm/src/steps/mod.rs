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
    ("switches", |b, _| switches::run(b)),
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
