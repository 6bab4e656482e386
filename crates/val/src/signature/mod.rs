//! The types that instructions take and give, as rows of tables.
//!
//! A row lists the constraint on the result, and then on each operand word. The last constraint repeats, and an
//! absent optional operand is not checked. `want` has the vocabulary, `basic` the core specification, `vendor` its
//! extensions, and `extended` the sets of `OpExtInst`.

mod basic;
mod extended;
mod vendor;
pub mod want;

use spirel_core::grammar::{ExtSet, Glsl, OpenCl};

use crate::prelude::*;
use crate::rules::scopes;
use want::Want;

const CODE: &str = "wrong-type";

/// The constraints on the result and the operands of one opcode.
pub type Row = &'static [Want];

/// Checks an instruction against the [`row`] of its opcode, or of its extended instruction.
#[inline]
pub fn check(inst: Node<'_>, row: Option<Row>) -> Check {
    let (row, first) = match inst.op {
        Op::ExtInst => match inst.import().and_then(|import| import.set) {
            Some(ExtSet::Glsl) => (extended::glsl(Glsl(inst.word(1))), 2),
            Some(ExtSet::OpenCl) => (extended::opencl(OpenCl(inst.word(1))), 2),
            _ => (None, 2),
        },
        _ => (row, 0),
    };
    row.map_or(Ok(()), |row| apply(row, inst, inst.words_from(first)))
}

/// Checks the operation of an `OpSpecConstantOp`.
pub fn check_operation(inst: Node<'_>) -> Check {
    row(Op(inst.word(0) as u16)).map_or(Ok(()), |row| apply(row, inst, inst.words_from(1)))
}

pub fn row(op: Op) -> Option<Row> {
    basic::row(op).or_else(|| vendor::row(op))
}

fn apply(row: &[Want], inst: Node<'_>, operands: &[u32]) -> Check {
    let [result, wants @ ..] = row else { return Ok(()) };
    let context = want::Context { inst, operands };
    let ty = inst.ty();
    ensure!(
        result.admits(inst, ty, &context),
        "the result type of {} must be {result}, not {ty}",
        inst.name()
    );
    let Some(last) = wants.last() else { return Ok(()) };
    for (at, &id) in operands.iter().enumerate() {
        let want = wants.get(at).unwrap_or(last);
        if matches!(want, Want::Any) {
            continue;
        }
        let value = inst.module.node(id);
        context.require(want, value, at)?;
        match *want {
            Want::ExecutionScope => scopes::execution(inst, value)?,
            Want::MemoryScope => scopes::memory(inst, value)?,
            Want::Semantics(scope) => scopes::semantics(inst, value, context.operand(scope))?,
            _ => {}
        }
    }
    Ok(())
}
