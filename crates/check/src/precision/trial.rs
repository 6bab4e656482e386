//! One job, run on the 32-bit form and then on 16-bit ones.

use spirel_run::{Executor, Interpreter, Job, Outcome, Program, RunError};

/// A job, and what the 32-bit form gives on it.
pub(super) struct Trial {
    pub job: Job,
    pub outcome: Outcome,
    /// Whether halves that the module had from the start may overflow inside an instruction. That would be
    /// blamed on whatever is narrowed, so such overflows are then not looked for.
    has_own_strays: bool,
}

impl Trial {
    pub fn run(wide: &Program, job: Job, interpreter: Interpreter) -> Result<Trial, RunError> {
        let run = |narrows_steps| Interpreter { narrows_steps, ..interpreter }.execute(wide, &job);
        let outcome = run(false)?;
        let is_same =
            |other: Outcome| other.resources == outcome.resources && other.discarded == outcome.discarded;
        let has_own_strays = !run(true).is_ok_and(is_same);
        Ok(Trial { job, outcome, has_own_strays })
    }

    pub fn repeat(&self, narrow: &Program, interpreter: Interpreter) -> Result<Outcome, RunError> {
        // A loop that counts in halves may never reach its end.
        let max_steps = self.outcome.steps.saturating_mul(16) + 10_000;
        Interpreter { max_steps, narrows_steps: !self.has_own_strays, ..interpreter }
            .execute(narrow, &self.job)
    }

    pub fn warning(&self) -> Option<String> {
        let text = "the module's own 16-bit operations may overflow inside an instruction; \
            on the jobs where they do, such overflows of the narrowed ones are not seen";
        self.has_own_strays.then(|| text.into())
    }
}
