//! Differential testing: checks whether one module may replace another.
//!
//! A [`Reference`] holds jobs that the original runs cleanly, and what they gave. Any number of variants can
//! then be checked against it, each at the cost of decoding it and running those jobs. It is testing, and no
//! proof. `explore` finds the jobs, and `sequence` tests the stages of a pipeline together.

mod explore;
mod sequence;
mod varyings;

use std::borrow::Cow;
use std::fmt;

pub use explore::{Effort, Exploration, explore, explore_unless};
pub use sequence::{SequenceStage, check_sequence};
use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};

use crate::compare::{self, Tolerance};
use crate::generate::{Fixed, Generator};
use crate::machine::InputBounds;
use crate::{Cancel, Cause, EntryPoint, Executor, Interpreter, Job, Outcome, Program, RunError, Setup};

/// A variant runs far past the original if it takes this many times its steps, and [`STEP_ALLOWANCE`] more.
const STEP_FACTOR: u64 = 50;
const STEP_ALLOWANCE: u64 = 200_000;

const SET_ASIDE: &str = "rounding, an overflow or a race could decide the results";

/// How two modules are compared.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Decides the jobs.
    pub seed: u64,
    /// How close floats must be.
    pub tolerance: Tolerance,
    /// The entry point, if not all are to be compared, and the constants that must not be varied.
    pub setup: Setup,
    /// For each entry point with its default constants.
    pub effort: Effort,
    /// How many other choices of specialisation constants are tried, each with a third of that effort.
    pub variations: usize,
    /// A power of two from 4 to 64. With a device, it must be the device's.
    pub subgroup_size: u32,
    /// The most steps of one job of the original.
    pub max_steps: u64,
    /// The inputs that the user fixes, and that are not generated.
    pub fixed: Vec<Fixed>,
    /// The user's own jobs, which are run besides the generated ones.
    pub jobs: Vec<GivenJob>,
    /// Whether jobs with robust buffer access are tried too.
    pub robust: bool,
    /// There is no verdict of [`Same`](Verdict::Same) if the [share](Agreement::share) is below this.
    pub least_share: f64,
    /// Stops the search for jobs, and any check.
    pub cancel: Cancel,
}

/// A job that the user wrote.
#[derive(Clone, Debug)]
pub struct GivenJob {
    /// The entry point and the constants.
    pub setup: Setup,
    /// The job. What it lacks is generated.
    pub job: Job,
    /// The size of a subgroup, if it matters.
    pub subgroup_size: Option<u32>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            seed: 0,
            tolerance: Tolerance::Rounding,
            setup: Setup::default(),
            effort: Effort::default(),
            variations: 2,
            subgroup_size: Interpreter::default().subgroup_size,
            max_steps: 1_000_000,
            fixed: Vec::new(),
            jobs: Vec::new(),
            robust: true,
            least_share: 0.25,
            cancel: Cancel::default(),
        }
    }
}

impl Settings {
    fn generator(&self) -> Generator {
        Generator::new(self.seed).fixing(&self.fixed)
    }

    /// The interpreter that runs the original.
    pub fn interpreter(&self) -> Interpreter {
        Interpreter {
            subgroup_size: self.subgroup_size,
            max_steps: self.max_steps,
            tracks_rounding: self.tolerance != Tolerance::Exact,
            tracks_races: true,
            ..Interpreter::default()
        }
    }
}

/// What a check found.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// No difference.
    Same(Agreement),
    /// A difference.
    Different(Box<Witness>),
    /// No difference, but an entry point could not be tested, for this reason.
    Unknown(Diagnostic),
}

/// How much testing found no difference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Agreement {
    /// The jobs on which the modules agree.
    pub jobs: usize,
    /// The jobs that prove nothing, as they are [tipped](Outcome::tipped) or their results are unsure.
    pub set_aside: usize,
    /// How many of the original's blocks the jobs reached.
    pub covered: usize,
    /// How many blocks its entry points have, with all that they call.
    pub blocks: usize,
    /// How many of the original's computed values could reach a result.
    pub values: usize,
    /// How many of those did reach a compared result, in a job on which the modules agree.
    pub reached: usize,
}

impl Agreement {
    /// The part of the values that reached a compared result, from 0 to 1.
    pub fn share(&self) -> f64 {
        if self.values == 0 { 1.0 } else { self.reached as f64 / self.values as f64 }
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Agreement { jobs, set_aside, covered, blocks, .. } = *self;
        write!(f, "no difference in {jobs} jobs, which reached {covered} of {blocks} blocks")?;
        if set_aside > 0 {
            write!(f, "; {set_aside} more were set aside, as {SET_ASIDE}")?;
        }
        Ok(())
    }
}

/// A job on which two modules differ.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The entry point and the constants.
    pub setup: Setup,
    /// The job.
    pub job: Job,
    /// The size of a subgroup in that job.
    pub subgroup_size: u32,
    /// How they differ.
    pub difference: String,
}

/// One entry point of the original, with one choice of constants.
struct Suite {
    program: Program,
    found: Exploration,
}

/// The original module's side of a check.
pub struct Reference {
    settings: Settings,
    /// The suites of each entry point, or why it has none.
    entries: Vec<Result<Vec<Suite>>>,
}

/// What one job showed.
enum Finding {
    Agrees,
    /// The job is inconclusive.
    Open,
    /// The modules differ only where the original is sure and the variant is not. On extreme inputs a sound rewrite
    /// may cause that, so it counts only if more jobs show it than agree on some sure result.
    Doubts(String),
    Differs(String),
}

impl Reference {
    /// Finds jobs for the original. It fails only if there is no such entry point.
    pub fn new(original: &Binary<'_>, settings: &Settings) -> Result<Reference> {
        let mut entries = EntryPoint::all(original);
        entries.retain(|entry| entry.matches(&settings.setup));
        if entries.is_empty() {
            EntryPoint::choose(original, &settings.setup)?;
        }
        let suites = |entry: &EntryPoint| {
            let setup = Setup {
                entry: Some(entry.name.clone()),
                stage: Some(entry.stage()?),
                ..settings.setup.clone()
            };
            Self::suites(original, &setup, settings)
        };
        Ok(Reference { settings: settings.clone(), entries: entries.iter().map(suites).collect() })
    }

    fn suites(original: &Binary<'_>, setup: &Setup, settings: &Settings) -> Result<Vec<Suite>> {
        let (program, mut generator) = (Program::new(original, setup)?, settings.generator());
        let mut setups: Vec<Setup> =
            (0..settings.variations).map(|_| generator.vary_constants(&program)).collect();
        setups.retain(|varied| varied != setup);
        setups.dedup();
        let Effort { jobs, attempts, steps } = settings.effort;
        let lesser = Effort { jobs: jobs.div_ceil(3), attempts: attempts.div_ceil(3), steps: steps / 3 };
        let varied = setups.iter().filter_map(|setup| Some((Program::new(original, setup).ok()?, lesser)));
        let suite = |(program, effort)| Suite {
            found: explore(&program, settings.interpreter(), &mut generator, effort),
            program,
        };
        Ok([(program, settings.effort)].into_iter().chain(varied).map(suite).collect())
    }

    /// Runs the jobs on `variant`, in the interpreter.
    pub fn check(&self, variant: &Binary<'_>) -> Verdict {
        self.check_on(variant, None)
    }

    /// Runs the jobs on both modules on `device`, if there is one. The interpreter still runs them too, to keep
    /// undefined behaviour from the device and to find the error bound of each result.
    pub fn check_on(&self, variant: &Binary<'_>, mut device: Option<&mut dyn Executor>) -> Verdict {
        let (mut agreement, mut unknown) = (Agreement::default(), None);
        for suites in &self.entries {
            let checked = match suites {
                Ok(suites) => self.check_entry(suites, variant, &mut device, &mut agreement),
                Err(reason) => Err(reason.clone()),
            };
            match checked {
                Ok(Some(witness)) => return Verdict::Different(Box::new(witness)),
                Ok(None) => {}
                Err(reason) => unknown = unknown.or(Some(reason)),
            }
        }
        unknown.map_or(Verdict::Same(agreement), Verdict::Unknown)
    }

    fn check_entry(
        &self,
        suites: &[Suite],
        variant: &Binary<'_>,
        device: &mut Option<&mut dyn Executor>,
        agreement: &mut Agreement,
    ) -> Result<Option<Witness>> {
        let (agreed_before, mut sure, mut doubts) = (agreement.jobs, 0, Vec::new());
        let mut covered =
            vec![false; suites.iter().map(|suite| suite.found.covered.len()).max().unwrap_or(0)];
        for Suite { program: original, found } in suites.iter().filter(|suite| !suite.found.trials.is_empty())
        {
            let setup = original.setup();
            let witness = |job: &Job, difference| {
                Ok(Some(Witness {
                    setup: setup.clone(),
                    job: job.clone(),
                    subgroup_size: self.settings.subgroup_size,
                    difference,
                }))
            };
            let program = match Program::new(variant, setup) {
                Err(error) if error.code() == "entry-point" => {
                    return witness(&found.trials[0].0, format!("in the second, {}", error.message()));
                }
                program => program.map_err(|error| about("the second module cannot be run", &error))?,
            };
            let [before, after] =
                [original, &program].map(|program| program.interface().local_size.unwrap_or_default());
            if before != after {
                return witness(
                    &found.trials[0].0,
                    format!("the workgroup size is {before:?} in the first, and {after:?} in the second"),
                );
            }
            for (job, outcome) in &found.trials {
                let job = self.completed(job, &program);
                match self.try_job([original, &program], &job, outcome, device)? {
                    Finding::Differs(difference) => return witness(&job, difference),
                    Finding::Open => agreement.set_aside += 1,
                    Finding::Doubts(difference) => doubts.push((setup, job, difference)),
                    Finding::Agrees => {
                        sure += usize::from(outcome.has_sure_result(&job));
                        agreement.jobs += 1;
                        covered.iter_mut().zip(&outcome.covered).for_each(|(covered, &now)| *covered |= now);
                    }
                }
            }
        }
        if doubts.len() > sure {
            let (setup, job, difference) = doubts.swap_remove(0);
            return Ok(Some(Witness {
                setup: setup.clone(),
                job: job.into_owned(),
                subgroup_size: self.settings.subgroup_size,
                difference,
            }));
        }
        agreement.set_aside += doubts.len();
        agreement.blocks += covered.len();
        agreement.covered += covered.iter().filter(|&&covered| covered).count();

        let failure = suites[0].found.failure.as_ref().map(|(_, stop)| stop);
        match failure {
            Some(stop) if stop.cause == Cause::Unsupported => {
                Err(about("the first module cannot be run", &stop.diagnostic))
            }
            _ if agreement.jobs > agreed_before => Ok(None),
            Some(stop) if suites[0].found.trials.is_empty() => {
                Err(about("no generated job runs the first module cleanly", &stop.diagnostic))
            }
            _ => Err(Diagnostic::new("inconclusive", format!("in every job, {SET_ASIDE}"))),
        }
    }

    /// A variant may read what the original does not.
    fn completed<'a>(&self, job: &'a Job, program: &Program) -> Cow<'a, Job> {
        if job.check(program.interface()).is_ok() {
            return Cow::Borrowed(job);
        }
        let mut job = job.clone();
        self.settings.generator().complete(program, &mut job);
        Cow::Owned(job)
    }

    fn try_job(
        &self,
        programs: [&Program; 2],
        job: &Job,
        expected: &Outcome,
        device: &mut Option<&mut dyn Executor>,
    ) -> Result<Finding> {
        let actual = match self.run_variant(programs[1], job, &InputBounds::new(), expected)? {
            Ok(actual) => actual,
            Err(finding) => return Ok(finding),
        };
        let mut outcomes = [Cow::Borrowed(expected), Cow::Owned(actual)];
        if let Some(device) = device {
            for (outcome, program) in outcomes.iter_mut().zip(programs) {
                *outcome = Cow::Owned(device.execute(program, job)?.with_error_of(outcome));
            }
        }
        Ok(self.judge(programs, job, [&outcomes[0], &outcomes[1]]))
    }

    /// The variant's outcome, or the finding if it stops early.
    fn run_variant(
        &self,
        variant: &Program,
        job: &Job,
        input_bounds: &InputBounds,
        expected: &Outcome,
    ) -> Result<Result<Outcome, Finding>> {
        let max_steps = expected.steps * STEP_FACTOR + STEP_ALLOWANCE;
        let interpreter = Interpreter { max_steps, ..self.settings.interpreter() };
        match interpreter.watch_with_bounds(variant, job, input_bounds, &mut ()) {
            Ok(actual) => Ok(Ok(actual)),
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

    fn judge(&self, programs: [&Program; 2], job: &Job, [expected, actual]: [&Outcome; 2]) -> Finding {
        let interfaces = programs.map(Program::interface);
        let difference = |actual: &Outcome| {
            let found = compare::outcomes(job, interfaces, [expected, actual], self.settings.tolerance);
            found.map(|difference| difference.to_string())
        };
        let is_tipped = expected.tipped || actual.tipped;
        if let Some(difference) = difference(actual) {
            return if is_tipped { Finding::Open } else { Finding::Differs(difference) };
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

/// Prefixes `reason` with its consequence. The location is dropped, since it could be in either module.
fn about(consequence: &str, reason: &Diagnostic) -> Diagnostic {
    Diagnostic::new(reason.code(), format!("{consequence}: {}", reason.message())).with_notes(reason.notes())
}
