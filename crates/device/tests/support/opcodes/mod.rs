//! Holds the scalar semantics against drivers, one operation at a time, on edge values.
//!
//! `forms` lists each operation with its types, and `batch` puts many into one module, since compiling is what
//! takes the time. The interpreter runs that module too, and so gives the slack of each result. `excuses` says which
//! values are left out.

mod batch;
mod excuses;
mod forms;

use std::collections::BTreeSet;

use spirel_core::scalar::is_exact;
use spirel_run::compare::Tolerance;
use spirel_run::types::Scalar;
use spirel_run::{Cell, ErrorBound, Executor, Interpreter, Setup, Stage};

use self::batch::{Batch, ROWS};
use self::excuses::{is_denormal, is_excused};
use super::{open, program, say};

/// A scalar that was read or written.
type Lane = (Scalar, Cell);

/// Compares every form that `stage` has.
pub fn check(selector: &str, stage: Stage) {
    let Some(mut device) = open(selector) else { return };
    let mut interpreter = Interpreter { tracks_rounding: true, ..Interpreter::default() };
    let (forms, mut failures, mut checked, mut values) = (forms::all(stage), Vec::new(), BTreeSet::new(), 0);
    for forms in forms.chunks(48) {
        let batch = Batch::new(stage, forms);
        let program = program(&batch.words, &Setup::default());
        let [expected, actual] =
            [interpreter.execute(&program, &batch.job), device.execute(&program, &batch.job)]
                .map(|outcome| outcome.unwrap_or_else(|stop| panic!("{stop}")));
        for (at, form) in forms.iter().enumerate() {
            let mut wrong = Vec::new();
            for row in 0..ROWS {
                let operands = batch.operands(at, row);
                let results =
                    batch.results(at, row, &expected).into_iter().zip(batch.results(at, row, &actual));
                for (ours @ (scalar, cell), (_, theirs)) in results {
                    if cell.error_bound >= ErrorBound::UNSURE
                        || is_excused(form.operation, &operands, ours, theirs)
                    {
                        continue;
                    }
                    values += 1;
                    checked.insert(form.operation.to_string());
                    let may_flush = operands.iter().copied().chain([ours]).any(is_denormal);
                    let is_strict = is_exact(form.operation) && !may_flush;
                    let tolerance = if is_strict { Tolerance::Exact } else { Tolerance::Rounding };
                    if !tolerance.accepts(scalar, cell, theirs) {
                        let shown: Vec<_> =
                            operands.iter().map(|(scalar, cell)| scalar.show(cell.bits)).collect();
                        let [ours, theirs] = [cell, theirs].map(|cell| scalar.show(cell.bits));
                        wrong.push(format!("({}) = {ours}, not {theirs}", shown.join(", ")));
                    }
                }
            }
            wrong.dedup();
            if !wrong.is_empty() {
                let some: Vec<_> = wrong.iter().step_by(wrong.len().div_ceil(3)).collect();
                failures.push(format!("{form}: {} differ: {some:?}", wrong.len()));
            }
        }
    }
    assert!(failures.is_empty(), "ours, not the driver's:\n{}", failures.join("\n"));
    let unchecked: Vec<_> =
        forms.iter().filter(|form| !checked.contains(&form.operation.to_string())).collect();
    assert!(unchecked.is_empty(), "no value was compared for {}", unchecked[0]);
    say(format!("{selector}: {} operations in {} forms, {values} values", checked.len(), forms.len()));
}
