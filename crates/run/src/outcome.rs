//! What executing a job gives, whatever executes it.

use std::collections::BTreeMap;
use std::fmt;

use spirel_core::Diagnostic;

use crate::{Cell, Data, Emission, ErrorBound, Flow, Job, Key, Program};

/// The interpreter, or a driver.
pub trait Executor {
    /// Runs `job` to its end.
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError>;
}

/// The final contents of one resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    /// Laid out as in the job. An output has one value for each vertex, or for each pixel, row by row.
    pub bytes: Vec<u8>,
    /// For each byte, the error bound of the scalar that it belongs to. It is empty if all are exact.
    pub error_bound: Vec<ErrorBound>,
}

impl Contents {
    /// Exact bytes, as all from a driver are.
    pub fn exact(bytes: Vec<u8>) -> Contents {
        Contents { bytes, error_bound: Vec::new() }
    }

    /// Cuts each value of `from` bytes down to `to`, or pads it with undefined bytes.
    pub(crate) fn with_values_resized(&self, from: usize, to: usize) -> Contents {
        let mut resized = Contents::default();
        for start in (0..self.bytes.len()).step_by(from.max(1)) {
            for offset in 0..to {
                let cell = self.cell(start + offset, 1).filter(|_| offset < from).unwrap_or(Cell::UNDEFINED);
                resized.bytes.push(cell.bits as u8);
                resized.error_bound.push(cell.error_bound);
            }
        }
        resized
    }

    /// The scalar of `size` bytes at `offset`, if there are so many.
    pub fn cell(&self, offset: usize, size: usize) -> Option<Cell> {
        let cell = (offset + size <= self.bytes.len())
            .then(|| Cell::read(&self.bytes, &self.error_bound, offset, size))?;
        Some(Cell { error_bound: cell.error_bound.anonymous(), ..cell })
    }
}

/// One call of `printf` or `DebugPrintf`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    /// The number of the invocation, within the job.
    pub invocation: u64,
    /// What it printed.
    pub text: String,
    /// Whether all of its arguments were exact.
    pub exact: bool,
}

/// The results of a job. A driver fills in the first four fields, and leaves the rest as they are.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The outputs, and each buffer and image that may have changed.
    pub resources: BTreeMap<Key, Contents>,
    /// For each pixel, whether it was discarded. Its outputs then mean nothing.
    pub discarded: Vec<bool>,
    /// By invocation, and then in order.
    pub printed: Vec<Printed>,
    /// By invocation, and then in order. The outputs of a geometry shader have one value for each emitted vertex.
    pub emitted: Vec<Emission>,
    /// Describes the first undefined value that was stored to a resource which still holds one at the end.
    pub undefined: Option<Diagnostic>,
    /// Whether a branch or an address depended on an unsure value, so that rounding could have changed any result.
    pub tipped: bool,
    /// Whether results may depend on the order of invocations, through atomics or a race on a buffer.
    pub contended: bool,
    /// Whether there was such a race, and not only atomics.
    pub raced: bool,
    /// How many instructions all invocations executed.
    pub steps: u64,
    /// For each block that the entry point can reach, whether it did.
    pub covered: Vec<bool>,
    /// How its values flowed, if the interpreter [tracks that](crate::Interpreter::tracks_flow).
    pub flow: Flow,
}

impl Outcome {
    /// Leaves out what is as `job` gave it, since a driver does not tell what it wrote.
    pub fn drop_unchanged(&mut self, job: &Job) {
        self.resources
            .retain(|key, contents| job.resources.get(key).is_none_or(|data| data.bytes() != contents.bytes));
    }

    /// Whether there is anything on which another execution of `job` could disagree.
    pub fn has_sure_result(&self, job: &Job) -> bool {
        let is_observable = |(key, contents): (_, &Contents)| {
            let given = job.resources.get(key).map(Data::bytes);
            let is_sure = |at: usize| {
                contents.error_bound.get(at).is_none_or(|&error_bound| error_bound < ErrorBound::UNSURE)
            };
            let is_new = |at: usize| given.is_none_or(|given| given[at] != contents.bytes[at]);
            (0..contents.bytes.len()).any(|at| is_sure(at) && is_new(at))
        };
        self.discarded.contains(&true)
            || !self.printed.is_empty()
            || !self.emitted.is_empty()
            || self.resources.iter().any(is_observable)
    }

    /// The bound of each stored byte and each emitted scalar that is unsure.
    fn unsure(&self) -> impl Iterator<Item = ErrorBound> {
        let stored = self.resources.values().flat_map(|contents| contents.error_bound.iter().copied());
        let emitted = self.emitted.iter().flat_map(|emission| &emission.operands);
        let all = stored.chain(emitted.map(|operand| operand.cell.error_bound));
        all.filter(|&error_bound| error_bound == ErrorBound::UNSURE)
    }

    pub(crate) fn has_unsure_result(&self) -> bool {
        self.unsure().next().is_some()
    }

    /// Whether a race has spoilt this outcome, where the `original` one of the same job had no race.
    pub(crate) fn adds_race_to(&self, original: &Outcome) -> bool {
        self.raced
            && !original.raced
            && (self.tipped && !original.tipped || self.unsure().count() > original.unsure().count())
    }

    /// This outcome, with each unsure value taken to be what it happened to be.
    pub(crate) fn at_face_value(&self) -> Outcome {
        let mut outcome = self.clone();
        let all = outcome.resources.values_mut().flat_map(|contents| &mut contents.error_bound);
        let emitted = outcome.emitted.iter_mut().flat_map(|emission| &mut emission.operands);
        all.chain(emitted.map(|operand| &mut operand.cell.error_bound))
            .filter(|error_bound| **error_bound == ErrorBound::UNSURE)
            .for_each(|error_bound| *error_bound = ErrorBound::EXACT);
        outcome
    }

    /// A driver's outcome, with the error bounds that the interpreter found for the same program and job.
    pub fn with_error_of(mut self, interpreted: &Outcome) -> Outcome {
        for (key, contents) in &mut self.resources {
            let known =
                interpreted.resources.get(key).filter(|known| known.bytes.len() == contents.bytes.len());
            contents.error_bound = known.map(|known| known.error_bound.clone()).unwrap_or_default();
        }
        self.emitted.iter_mut().zip(&interpreted.emitted).for_each(|(own, known)| own.take_errors_of(known));
        Outcome { tipped: interpreted.tipped || interpreted.contended, ..self }
    }
}

/// Why a job has no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The module did what the specification forbids.
    UndefinedBehavior,
    /// The module accessed memory out of bounds. A longer buffer might prevent that.
    OutOfBounds,
    /// The job ran for more steps than it was given.
    StepLimit,
    /// The job needs more memory than it was given.
    MemoryLimit,
    /// The job needs something that this executor lacks.
    Unsupported,
    /// The job does not suit the module.
    BadJob,
    /// A driver failed.
    Device,
    /// An instruction made a value that the interpreter was to [break on](crate::BreakOn).
    Break,
    /// The caller gave up.
    Cancelled,
}

/// A job that did not reach its end.
#[derive(Clone, Debug)]
pub struct RunError {
    /// The kind of reason.
    pub cause: Cause,
    /// The reason, with the instruction, the invocation and the source line where they are known.
    pub diagnostic: Diagnostic,
    /// As in [`Outcome`].
    pub tipped: bool,
    /// As in [`Outcome`].
    pub steps: u64,
}

impl RunError {
    /// An error whose diagnostic has the code that goes with `cause`.
    pub fn new(cause: Cause, message: impl Into<String>) -> RunError {
        let code = match cause {
            Cause::UndefinedBehavior | Cause::OutOfBounds => "undefined-behaviour",
            Cause::StepLimit => "step-limit",
            Cause::MemoryLimit => "memory-limit",
            Cause::Unsupported => "unsupported",
            Cause::BadJob => "bad-job",
            Cause::Device => "device",
            Cause::Break => "break",
            Cause::Cancelled => "cancelled",
        };
        RunError { cause, diagnostic: Diagnostic::new(code, message), tipped: false, steps: 0 }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.diagnostic.message())
    }
}

impl From<RunError> for Diagnostic {
    fn from(stop: RunError) -> Diagnostic {
        stop.diagnostic
    }
}
