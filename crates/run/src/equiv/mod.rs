//! Differential testing: checks whether one module may replace another.
//!
//! A [`Reference`] holds jobs that the original runs cleanly, and what they gave. Any number of variants can
//! then be checked against it, each at the cost of decoding it and running those jobs. It is testing, and no
//! proof. `suites` chooses constants and `explore` finds the jobs, with `values` to measure what they show. `judge`
//! decides on each, `declarations` compares what no job shows, and `unmodelled` falls back on a device. `sequence` tests
//! the stages of a pipeline together, joined by `varyings`.

mod declarations;
mod explore;
mod judge;
mod sequence;
mod suites;
mod unmodelled;
mod values;
mod varyings;

use std::fmt;

pub use explore::{Effort, Exploration, explore, explore_unless};
pub use sequence::{SequenceStage, check_sequence};
use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};

use self::judge::Finding;
use self::suites::Suite;
use self::values::{Graph, Tally};
use crate::compare::Tolerance;
use crate::generate::{Fixed, Generator};
use crate::machine::Quality;
use crate::{Cancel, EntryPoint, Executor, Interpreter, Job, Program, Setup, Watcher};

const SET_ASIDE: &str = "rounding, an overflow or a race could decide the results";

/// Whether the jobs with an unusual size of subgroup, which have a vote of their own, show a difference.
fn is_carried(doubts: usize, agreements: usize) -> bool {
    const QUORUM: usize = 3;
    doubts >= QUORUM && doubts > agreements
}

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
    /// As in [`Interpreter`]. With a device, it must be the device's.
    pub subgroup_size: u32,
    /// Whether code that can tell the size of a subgroup runs with other sizes too. A device never does.
    pub varies_subgroup_size: bool,
    /// The most steps of one job of the original. A large workgroup gets a few times as many.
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
            varies_subgroup_size: true,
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

    fn name_of_job(&self, position: usize) -> String {
        match self.jobs.len() {
            1 => "the given job".into(),
            count => format!("given job {} of {count}", position + 1),
        }
    }

    /// No number of generated jobs can stand in for one of the user's.
    fn uncompared(&self, position: usize, reason: &str) -> Diagnostic {
        Diagnostic::new("inconclusive", format!("{} shows nothing, as {reason}", self.name_of_job(position)))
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
    /// The jobs that prove nothing, as they are [tipped](crate::Outcome::tipped) or their results are unsure.
    pub set_aside: usize,
    /// How many of the original's blocks the jobs reached.
    pub covered: usize,
    /// How many blocks its entry points have, with all that they call.
    pub blocks: usize,
    /// How many of the original's computed values could reach a result.
    pub values: usize,
    /// How many of those did reach a compared result, in a job on which the modules agree.
    pub reached: usize,
    /// The jobs on which the modules agree on a device alone, where neither blocks nor values can be counted.
    pub unmeasured: usize,
}

impl Agreement {
    /// The part of the values that reached a compared result, from 0 to 1.
    pub fn share(&self) -> f64 {
        if self.values == 0 { 1.0 } else { self.reached as f64 / self.values as f64 }
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Agreement { jobs, set_aside, covered, blocks, values, reached, unmeasured } = *self;
        write!(f, "no difference in {jobs} jobs, which reached {covered} of {blocks} blocks")?;
        if values > 0 {
            write!(
                f,
                "; {reached} of {values} values ({:.0}%) reached a compared result",
                (100.0 * self.share()).floor()
            )?;
        }
        if unmeasured > 0 {
            write!(f, "; nor in {unmeasured} jobs that only the device could run")?;
        }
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

/// The original module's side of a check.
pub struct Reference {
    settings: Settings,
    graph: Graph,
    /// The suites of each entry point, or why it has none.
    entries: Vec<Result<Vec<Suite>>>,
}

impl Reference {
    /// Finds jobs for the original. It fails only if there is no such entry point, or if it is cancelled.
    pub fn new(original: &Binary<'_>, settings: &Settings) -> Result<Reference> {
        let mut entries = EntryPoint::all(original);
        entries.retain(|entry| entry.matches(&settings.setup));
        if entries.is_empty() {
            EntryPoint::choose(original, &settings.setup)?;
        }
        let graph = Graph::new(original);
        let suites = |entry: &EntryPoint| {
            let setup = Setup {
                entry: Some(entry.name.clone()),
                stage: Some(entry.stage()?),
                ..settings.setup.clone()
            };
            suites::suites(original, &graph, &setup, settings)
        };
        let entries = entries.iter().map(suites).collect();
        if settings.cancel.is_cancelled() {
            return Err(Diagnostic::cancelled());
        }
        Ok(Reference { settings: settings.clone(), graph, entries })
    }

    /// Runs the jobs on `variant`, in the interpreter.
    pub fn check(&self, variant: &Binary<'_>) -> Verdict {
        self.check_on(variant, None)
    }

    /// Runs the jobs on both modules on `device`, if there is one. The interpreter still runs them too, to keep
    /// undefined behaviour from the device and to find the error bound of each result. What it cannot run, the device
    /// compares alone.
    pub fn check_on(&self, variant: &Binary<'_>, mut device: Option<&mut dyn Executor>) -> Verdict {
        let (mut agreement, mut unknown) = (Agreement::default(), None);
        for suites in &self.entries {
            let checked = suites.as_ref().map_err(Clone::clone).and_then(|suites| {
                match (self.check_entry(suites, variant, &mut device, &mut agreement), &mut device) {
                    (Err(reason), Some(device)) if reason.code() == "unsupported" => {
                        self.check_on_device_alone(suites, variant, *device, &mut agreement)
                    }
                    (checked, _) => checked,
                }
            });
            match checked {
                Ok(Some(witness)) => return Verdict::Different(Box::new(witness)),
                Ok(None) => {}
                Err(reason) if reason.code() == "cancelled" => return Verdict::Unknown(reason),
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
        let (agreed_before, mut sure, mut doubts, mut tally) =
            (agreement.jobs, 0, Vec::new(), Tally::new(&self.graph));
        let (mut open, mut uncompared) = (0, None);
        let mut covered =
            vec![false; suites.iter().map(|suite| suite.found.covered.len()).max().unwrap_or(0)];
        for suite @ Suite { program: original, found, .. } in
            suites.iter().filter(|suite| !suite.found.trials.is_empty())
        {
            let (setup, subgroup_size) = (original.setup(), suite.subgroup_size);
            let is_usual = subgroup_size == self.settings.subgroup_size;
            if !is_usual && device.is_some() && suite.given.is_none() {
                continue;
            }
            let witness = |job: &Job, difference| Witness {
                setup: setup.clone(),
                job: job.clone(),
                subgroup_size,
                difference: suite.situate(difference, &self.settings),
            };
            let program = match Program::new(variant, setup) {
                Err(error) if error.code() == "entry-point" => {
                    return Ok(Some(witness(
                        &found.trials[0].0,
                        format!("in the second, {}", error.message()),
                    )));
                }
                program => program.map_err(|error| about("the second module cannot be run", &error))?,
            };
            if let Some(difference) =
                declarations::difference([original, &program].map(Program::interface), false)
            {
                return Ok(Some(witness(&found.trials[0].0, difference)));
            }
            tally.include(original);
            let (sure_before, doubts_before) = (sure, doubts.len());
            for (at, (job, outcome)) in found.trials.iter().chain(&found.extremes).enumerate() {
                let job = self.completed(job, &program);
                let (finding, quality) = self.try_job(suite, &program, &job, outcome, device)?;
                if let (Some(position), 0, None) = (suite.given, at, &uncompared) {
                    let reason = finding.why_uncompared(&job, outcome);
                    uncompared = reason.map(|reason| self.settings.uncompared(position, &reason));
                }
                match finding {
                    Finding::Differs(difference) => return Ok(Some(witness(&job, difference))),
                    // Extreme floats absorb others or overflow, so agreement on them shows little.
                    _ if at >= found.trials.len() && !job.robust => {}
                    Finding::Agrees => {
                        sure += usize::from(
                            outcome.has_sure_result(&job)
                                || quality == Quality::Loose && outcome.has_unsure_result(),
                        );
                        agreement.jobs += 1;
                        tally.add(original, outcome, quality);
                        covered.resize(covered.len().max(outcome.covered.len()), false);
                        covered.iter_mut().zip(&outcome.covered).for_each(|(covered, &now)| *covered |= now);
                    }
                    Finding::Open => open += 1,
                    Finding::Doubts(difference) => doubts.push(witness(&job, difference)),
                }
            }
            if !is_usual && is_carried(doubts.len() - doubts_before, sure - sure_before) {
                return Ok(doubts.pop());
            }
        }
        if doubts.len() > sure {
            return Ok(Some(doubts.swap_remove(0)));
        }
        let (reached, values) = tally.totals();
        agreement.set_aside += open + doubts.len();
        agreement.blocks += covered.len();
        agreement.covered += covered.iter().filter(|&&covered| covered).count();
        agreement.values += values;
        agreement.reached += reached;

        unmodelled::require_none(suites, "the first module")?;
        uncompared.map_or(Ok(()), Err)?;
        let (interface, has_trials) =
            (suites[0].program.interface(), suites.iter().any(|suite| !suite.found.trials.is_empty()));
        match &suites[0].found.failure {
            Some((_, stop)) if !has_trials => {
                Err(about("no generated job runs the first module cleanly", &stop.diagnostic))
            }
            _ if agreement.jobs == agreed_before => {
                Err(Diagnostic::new("inconclusive", format!("in every job, {SET_ASIDE}")))
            }
            _ if agreement.jobs - agreed_before < open => {
                Err(Diagnostic::new("inconclusive", format!("in most jobs, {SET_ASIDE}")))
            }
            _ => tally.require(self.settings.least_share, &interface.name).map(|()| None),
        }
    }
}

/// Prefixes `reason` with its consequence. The location is dropped, since it could be in either module.
fn about(consequence: &str, reason: &Diagnostic) -> Diagnostic {
    Diagnostic::new(reason.code(), format!("{consequence}: {}", reason.message())).with_notes(reason.notes())
}
