//! Counts the values of the 32-bit form that the 16-bit form cannot hold.
//!
//! The 16-bit run would show only infinities and zeros, and not which of them are losses.

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::scalar::number::{narrow, smallest_normal};
use spirel_run::types::Scalar;
use spirel_run::{Event, Interpreter, Program, Watcher};

use super::Trial;

/// The ids, common to both forms, whose values pass through half precision.
#[derive(Default)]
pub(super) struct Halves {
    results: BTreeSet<u32>,
    converted: BTreeSet<u32>,
}

impl Halves {
    pub fn of(narrowed: &Binary<'_>) -> Halves {
        let (mut halves, mut types) = (Halves::default(), BTreeSet::new());
        for inst in narrowed.insts() {
            let is_half = inst.result_type().is_some_and(|ty| types.contains(&ty));
            match (inst.op(), inst.operands()) {
                (Op::TypeFloat, [16]) => types.extend(inst.result()),
                (Op::TypeVector | Op::TypeMatrix, [part, _]) if types.contains(part) => {
                    types.extend(inst.result())
                }
                (Op::FConvert, &[source]) if is_half => _ = halves.converted.insert(source),
                _ => {}
            }
            halves.results.extend(inst.result().filter(|_| is_half));
        }
        halves
    }

    /// Whether the instruction `id` gives halves.
    pub fn gives(&self, id: u32) -> bool {
        self.results.contains(&id)
    }
}

/// What one instruction gave, beyond the range of a half.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extremes {
    pub overflows: u64,
    pub underflows: u64,
    /// The size of the largest that overflowed.
    pub largest: f64,
}

struct Counter<'a> {
    program: &'a Program,
    halves: &'a Halves,
    counts: BTreeMap<u32, Extremes>,
}

impl Watcher for Counter<'_> {
    fn executed(&mut self, mut event: Event<'_>) {
        let Some((id, ty)) = event.site().and_then(|site| site.result) else { return };
        let is_wide = self.program.interface().types.scalar(ty) == Some(Scalar::Float(32));
        if !is_wide || !self.halves.gives(id) && !self.halves.converted.contains(&id) {
            return;
        }
        event.results(|_, cell| {
            let size = if cell.error_bound.is_undefined() { 0.0 } else { cell.float(32).abs() };
            if size.is_finite() && narrow(size, 16).is_infinite() {
                let counts = self.counts.entry(id).or_default();
                (counts.overflows, counts.largest) = (counts.overflows + 1, counts.largest.max(size));
            } else if size != 0.0 && size < smallest_normal(16) {
                self.counts.entry(id).or_default().underflows += 1;
            }
        });
    }
}

pub(super) fn count(
    program: &Program,
    interpreter: Interpreter,
    trials: &[Trial],
    halves: &Halves,
) -> Result<BTreeMap<u32, Extremes>> {
    let mut counter = Counter { program, halves, counts: BTreeMap::new() };
    for trial in trials {
        interpreter.watch(program, &trial.job, &mut counter)?;
    }
    Ok(counter.counts)
}
