//! Runs the variant on one job, and decides what its outcome shows.
//!
//! Error bounds are wide enough for any order of evaluation, so they cannot show that accuracy is lost. Where results are
//! within them and yet far apart, both modules run again with bounds that trust each sum and product to be correctly rounded.

use std::borrow::Cow;

use spirel_core::Result;

use super::{Reference, SET_ASIDE, Suite, about};
use crate::compare::{self, Difference, Margin, Tolerance};
use crate::machine::{InputBounds, Quality};
use crate::{Cause, Executor, Interpreter, Job, Outcome, Program, RunError};

/// A variant runs far past the original if it takes this many times its steps, and [`STEP_ALLOWANCE`] more.
const STEP_FACTOR: u64 = 50;
const STEP_ALLOWANCE: u64 = 200_000;

/// Floats agree at face value if they differ by no more than this part.
const NEAR: f64 = 1.0 / 1024.0;
/// Accuracy counts as lost where they differ by more than this part, which a mere change of rounding seldom causes.
const FAR: f64 = 1.0 / 4.0;

pub(super) const NEW_RACE: &str = "only in the second do results depend on a data race";

/// What one job showed.
pub(super) enum Finding {
    Agrees,
    /// The job is inconclusive.
    Open,
    /// The modules differ only where the original is sure and the variant is not, or where all is decided by a race. A
    /// sound rewrite may cause that now and then, so it counts only if more jobs show it than agree on some result.
    Doubts(String),
    Differs(String),
}

impl Finding {
    /// Why `job`, which gave `expected` in the original, has not really been compared.
    pub fn why_uncompared(&self, job: &Job, expected: &Outcome) -> Option<String> {
        match self {
            Finding::Open => Some(SET_ASIDE.into()),
            Finding::Doubts(difference) => Some(format!("{SET_ASIDE}: {difference}")),
            _ if expected.has_sure_result(job) || expected.has_unsure_result() => None,
            _ => expected.undefined.as_ref().map(|undefined| undefined.message().into()),
        }
    }
}

impl Reference {
    /// A variant may read what the original does not.
    pub(super) fn completed<'a>(&self, job: &'a Job, program: &Program) -> Cow<'a, Job> {
        if job.check(program.interface()).is_ok() {
            return Cow::Borrowed(job);
        }
        let mut job = job.clone();
        self.settings.generator().complete(program, &mut job);
        Cow::Owned(job)
    }

    /// Also gives the least quality of the results that the finding covers.
    pub(super) fn try_job(
        &self,
        suite: &Suite,
        variant: &Program,
        job: &Job,
        expected: &Outcome,
        device: &mut Option<&mut dyn Executor>,
    ) -> Result<(Finding, Quality)> {
        let (programs, tolerance) = ([&suite.program, variant], self.settings.tolerance);
        let interpreter = Interpreter { subgroup_size: suite.subgroup_size, ..self.settings.interpreter() };
        let actual = match self.run_with(interpreter, variant, job, &InputBounds::new(), expected)? {
            Ok(actual) => actual,
            Err(finding) => return Ok((finding, Quality::Sure)),
        };
        let adds_race = actual.adds_race_to(expected);
        let mut outcomes = [Cow::Borrowed(expected), Cow::Owned(actual)];
        if let Some(device) = device {
            for (outcome, program) in outcomes.iter_mut().zip(programs) {
                *outcome = Cow::Owned(device.execute(program, job)?.with_error_of(outcome));
            }
        }
        let outcomes = [&*outcomes[0], &*outcomes[1]];
        let differs_by = |relative| {
            let margin = Margin { relative, at_face_value: true, ..tolerance.into() };
            compare::outcomes_within(job, programs.map(Program::interface), outcomes, margin).is_some()
        };
        Ok(match self.judge(programs, job, outcomes) {
            finding @ Finding::Differs(_) => (finding, Quality::Sure),
            // Invocations run in lockstep and in order here, so a race seldom changes a value.
            _ if adds_race => (Finding::Doubts(NEW_RACE.into()), Quality::Sure),
            // However unsure a value is, the same value on both sides is agreement.
            _ if !differs_by(NEAR) => (Finding::Agrees, Quality::Loose),
            Finding::Open if expected.contended => {
                let interpreter = Interpreter { tracks_races: false, ..interpreter };
                let difference = self.second_opinion(interpreter, programs, job, expected, tolerance.into());
                let doubt = |difference| {
                    Finding::Doubts(format!("{difference}, if a race in the first goes the same way"))
                };
                (difference.map_or(Finding::Open, doubt), Quality::Sure)
            }
            finding if tolerance == Tolerance::Rounding && differs_by(FAR) => {
                let interpreter = Interpreter { trusts_rounding: true, ..interpreter };
                let margin = Margin { relative: FAR, only_floats: true, ..tolerance.into() };
                let loss = |difference| {
                    Finding::Differs(format!(
                        "{difference}: a loss of accuracy, which only --fast-math allows"
                    ))
                };
                (
                    self.second_opinion(interpreter, programs, job, expected, margin).map_or(finding, loss),
                    Quality::Sure,
                )
            }
            finding => (finding, Quality::Sure),
        })
    }

    /// Runs both modules again with other settings, and gives a difference that they then show.
    fn second_opinion(
        &self,
        interpreter: Interpreter,
        programs: [&Program; 2],
        job: &Job,
        expected: &Outcome,
        margin: Margin,
    ) -> Option<Difference> {
        let run = |program| {
            self.run_with(interpreter, program, job, &InputBounds::new(), expected)
                .ok()?
                .ok()
                .filter(|it| !it.tipped)
        };
        let outcomes = [run(programs[0])?, run(programs[1])?];
        compare::outcomes_within(job, programs.map(Program::interface), outcomes.each_ref(), margin)
    }

    /// The variant's outcome, or the finding if it stops early.
    pub(super) fn run_with(
        &self,
        interpreter: Interpreter,
        variant: &Program,
        job: &Job,
        input_bounds: &InputBounds,
        expected: &Outcome,
    ) -> Result<Result<Outcome, Finding>> {
        let max_steps = expected.steps * STEP_FACTOR + STEP_ALLOWANCE;
        let interpreter = Interpreter { max_steps, ..interpreter };
        match interpreter.watch_with_bounds(variant, job, input_bounds, &mut self.settings.cancel.clone()) {
            Ok(actual) => Ok(Ok(actual)),
            Err(stop) if stop.cause == Cause::Cancelled => Err(stop.diagnostic),
            Err(RunError {
                cause: Cause::Unsupported | Cause::MemoryLimit | Cause::BadJob | Cause::Device,
                diagnostic,
                ..
            }) => Err(about("the second module cannot be run", &diagnostic)),
            Err(stop) if stop.tipped || expected.tipped => Ok(Err(Finding::Open)),
            Err(stop) => Ok(Err(Finding::Differs(format!(
                "the first ends cleanly after {} steps, but in the second {}",
                expected.steps,
                in_clause(&stop)
            )))),
        }
    }

    pub(super) fn judge(
        &self,
        programs: [&Program; 2],
        job: &Job,
        [expected, actual]: [&Outcome; 2],
    ) -> Finding {
        let interfaces = programs.map(Program::interface);
        let difference = |actual: &Outcome| {
            let found = compare::outcomes(job, interfaces, [expected, actual], self.settings.tolerance);
            found.map(|difference| difference.to_string())
        };
        let is_tipped = expected.tipped || actual.tipped;
        if let Some(difference) = difference(actual) {
            return if is_tipped { Finding::Open } else { Finding::Differs(difference) };
        }
        if self.settings.tolerance == Tolerance::Rounding && !is_tipped && actual.has_unsure_result() {
            let margin = Margin { keeps_range: true, ..Tolerance::Rounding.into() };
            if let Some(difference) = compare::outcomes_within(job, interfaces, [expected, actual], margin) {
                return Finding::Differs(format!(
                    "{difference}: a loss of range, which only --fast-math allows"
                ));
            }
        }
        match actual.has_unsure_result().then(|| difference(&actual.at_face_value())).flatten() {
            Some(_) if is_tipped => Finding::Open,
            Some(difference) => Finding::Doubts(difference),
            None if expected.has_unsure_result() && !expected.has_sure_result(job) => Finding::Open,
            None => Finding::Agrees,
        }
    }
}

fn in_clause(stop: &RunError) -> String {
    if stop.cause == Cause::StepLimit {
        stop.to_string()
    } else {
        format!("there is undefined behaviour: {stop}")
    }
}
