//! A search for jobs that a program runs without error.
//!
//! It is greybox fuzzing, guided by the blocks that jobs enter and the values that reach their results. A job that stops
//! is repaired, by what the parameters behind the failing instruction are, before it is given up.

use spirel_core::Location;

use super::values::Tally;
use crate::code::Action;
use crate::generate::{Generator, Parameters};
use crate::machine::Quality;
use crate::{Cancel, Cause, Hosted, Interpreter, Job, Key, Outcome, Program, RunError};

/// A search tries harder until this share of the values has reached a result.
pub(super) const GOOD_SHARE: f64 = 0.5;
/// How often in a row a job is repaired.
const MAX_REPAIRS: usize = 4;
/// How many jobs that go out of bounds are kept, with robust access.
const MAX_OVERRUNS: usize = 4;

/// How hard to search.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The search keeps this many jobs, and also any that reaches something new.
    pub jobs: usize,
    /// The most jobs that the search tries.
    pub attempts: usize,
    /// The search starts no job after this many steps in all.
    pub steps: u64,
}

impl Default for Effort {
    fn default() -> Effort {
        Effort { jobs: 12, attempts: 80, steps: 6_000_000 }
    }
}

/// What a search found.
#[derive(Default)]
pub struct Exploration {
    /// The jobs that were kept, with what they gave.
    pub trials: Vec<(Job, Outcome)>,
    /// For each block, whether one of them reached it.
    pub covered: Vec<bool>,
    /// The first job that needed something unsupported, or else the first that stopped at all.
    pub failure: Option<(Job, RunError)>,
    /// More jobs, which overrun their robust buffers or have extreme floats.
    pub(super) extremes: Vec<(Job, Outcome)>,
    /// The trial that got furthest, and how many values reached a sure result in it.
    pub(super) best: usize,
    pub(super) values: usize,
    /// The job that ran longest before it went wrong.
    pub(super) furthest: Option<(Job, RunError)>,
    /// How many steps the search took.
    pub(super) steps: u64,
}

/// Tries new jobs and, by turns, variations of those that reached a new block.
pub fn explore(
    program: &Program,
    interpreter: Interpreter,
    generator: &mut Generator,
    effort: Effort,
) -> Exploration {
    explore_unless(program, interpreter, generator, effort, &Cancel::default())
}

/// The same, but `cancel` can end the search.
pub fn explore_unless(
    program: &Program,
    interpreter: Interpreter,
    generator: &mut Generator,
    effort: Effort,
    cancel: &Cancel,
) -> Exploration {
    let mut search = Search::new(program, interpreter, generator, cancel, None);
    search.run(effort, None);
    search.found
}

/// A search in progress.
pub(super) struct Search<'a, 'b> {
    program: &'a Program,
    interpreter: Interpreter,
    generator: &'a mut Generator,
    cancel: Cancel,
    parameters: Parameters,
    /// The values that have reached a sure result, if the search is to be steered by them.
    tally: Option<&'a mut Tally<'b>>,
    /// Whether a job that goes out of bounds is tried again with robust access.
    pub robust: bool,
    /// How many times the effort's steps it may take while few values have reached a result.
    pub patience: u64,
    /// The kernel that the program was compiled from, if new jobs are to be that kernel's.
    pub kernel: Option<&'a Hosted>,
    pub found: Exploration,
    /// How far the best of the trials got: the values that reached a result, and then the blocks.
    depth: (usize, usize),
    /// How many trials got that far, and how many can show a difference.
    deep: usize,
    sure: usize,
    /// The last trial that reached something new.
    frontier: Option<usize>,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(
        program: &'a Program,
        interpreter: Interpreter,
        generator: &'a mut Generator,
        cancel: &Cancel,
        mut tally: Option<&'a mut Tally<'b>>,
    ) -> Self {
        tally.iter_mut().for_each(|tally| tally.include(program));
        Search {
            program,
            interpreter: Interpreter { tracks_flow: tally.is_some(), ..interpreter },
            generator,
            cancel: cancel.clone(),
            parameters: Parameters::of(program),
            tally,
            robust: false,
            patience: 1,
            kernel: None,
            found: Exploration::default(),
            depth: (0, 0),
            deep: 0,
            sure: 0,
            frontier: None,
        }
    }

    /// Tries `first`, if it is given, and then generated jobs.
    pub fn run(&mut self, effort: Effort, first: Option<Job>) {
        let (mut next, mut repairs, mut last_gain, mut turn) = (first, 0, 0, 0);
        let mut endless = 0;
        for attempt in 0..effort.attempts {
            let has_share = |least| self.tally.as_ref().is_none_or(|tally| tally.has_share(least));
            let is_covered = self.found.covered.iter().all(|&covered| covered);
            let is_done = self.sure >= effort.jobs
                && (is_covered && has_share(GOOD_SHARE) || attempt > last_gain + 4 * effort.jobs);
            if is_done
                || self.found.steps > effort.steps * if has_share(GOOD_SHARE) { 1 } else { self.patience }
            {
                break;
            }
            // A result may be undefined because a texel lies outside an image.
            let has_images =
                || self.program.interface().resources.iter().any(|it| matches!(it.key, Key::Image(_)));
            if attempt % 8 == 7 && (self.found.trials.is_empty() || !has_share(GOOD_SHARE) && has_images()) {
                self.generator.lengthen();
            }
            let mut job = next.take().unwrap_or_else(|| {
                (repairs, turn) = (0, turn + 1);
                self.propose(turn - 1)
            });
            self.parameters.link(self.program, &mut job);
            match self.execute(&job) {
                Ok(outcome) => {
                    if self.keep(job, outcome, effort) {
                        last_gain = attempt;
                    }
                }
                Err(stop) => {
                    let is_hopeless =
                        matches!(stop.cause, Cause::MemoryLimit | Cause::BadJob | Cause::Cancelled)
                            || stop.steps == 0;
                    // Where loops tend not to end, many short tries find more than a few long ones.
                    endless += usize::from(stop.cause == Cause::StepLimit);
                    if stop.cause == Cause::StepLimit && endless == 2 && self.patience == 1 {
                        self.interpreter.max_steps /= 16;
                    }
                    repairs += 1;
                    next = if is_hopeless {
                        None
                    } else {
                        self.repaired(&job, &stop).filter(|_| repairs <= MAX_REPAIRS)
                    };
                    self.note_failure(job, stop);
                    if is_hopeless {
                        break;
                    }
                }
            }
        }
        // Some shaders are meant for robust access, and always go out of bounds.
        if self.found.trials.is_empty() {
            self.found.trials = std::mem::take(&mut self.found.extremes);
        }
    }

    /// Runs the user's job, which is kept whatever it reaches. Gives whether it ran cleanly.
    pub fn run_given(&mut self, mut job: Job) -> bool {
        self.generator.lengthen_for(self.program.interface(), &job);
        self.generator.complete(self.program, &mut job);
        match self.execute(&job) {
            Ok(outcome) => _ = self.keep(job, outcome, Effort::default()),
            Err(stop) => self.note_failure(job, stop),
        }
        self.found.failure.is_none()
    }

    /// Adds variations of the best trial with short buffers and, `with_floats`, with extreme floats. A costly trial gets
    /// only as many as fit in `steps`.
    pub fn run_extremes(&mut self, steps: u64, with_floats: bool) {
        let Some((best, outcome)) = self.found.trials.get(self.found.best).cloned() else { return };
        self.interpreter.max_steps = self.interpreter.max_steps.min(4 * outcome.steps + steps / 16);
        let (limit, cost) = (self.found.steps + steps, outcome.steps + cost_of(&best));
        for which in 0.. {
            let job = match which {
                _ if self.found.steps + cost > limit => break,
                0 | 1 if self.robust => self.generator.with_short_buffers(self.program, &best),
                0 | 1 => None,
                _ => match with_floats
                    .then(|| self.generator.with_extreme_floats(self.program, &best, which - 2))
                    .flatten()
                {
                    None => break,
                    job => job,
                },
            };
            job.into_iter().for_each(|job| self.try_extreme(job));
        }
    }

    fn try_extreme(&mut self, job: Job) {
        match self.execute(&job) {
            Ok(outcome) => self.found.extremes.push((job, outcome)),
            Err(stop) if stop.cause == Cause::Unsupported => self.note_failure(job, stop),
            Err(_) => {}
        }
    }

    fn execute(&mut self, job: &Job) -> Result<Outcome, RunError> {
        let result = self.interpreter.watch(self.program, job, &mut self.cancel);
        self.found.steps +=
            cost_of(job) + result.as_ref().map_or_else(|stop| stop.steps, |outcome| outcome.steps);
        result
    }

    /// By turns: a random job, a fitted one, and two variations.
    fn propose(&mut self, turn: usize) -> Job {
        let (program, trials) = (self.program, &self.found.trials);
        let is_covered = self.found.covered.iter().all(|&covered| covered);
        let fits = self.kernel.is_none()
            && self.parameters.has_numbers()
            && program.interface().stage.has_workgroups();
        let proposal = match (turn % 4, self.frontier) {
            (1, _) if fits => Some(self.generator.fitted(program, &self.parameters, turn / 4)),
            (2, Some(frontier)) if !is_covered => Some(self.generator.vary(program, &trials[frontier].0)),
            (3, Some(frontier)) if !is_covered => {
                let (job, outcome) = &trials[if turn % 8 == 3 { self.found.best } else { frontier }];
                self.generator.nudged(&self.parameters, job, self.gatekeepers(outcome), false)
            }
            _ => None,
        };
        proposal
            .or_else(|| {
                Some(self.kernel?.generate(program, self.generator, self.interpreter.subgroup_size)?.1)
            })
            .unwrap_or_else(|| self.generator.job(program))
    }

    /// The parameters that sway a branch which a run reached, and of which one target has never been reached.
    fn gatekeepers(&self, outcome: &Outcome) -> u64 {
        let Ok(code) = &self.program.code else { return 0 };
        let ends = (0..code.blocks.len())
            .filter(|&block| outcome.covered[block])
            .filter_map(|block| code.actions_of(block).last());
        let is_gate = |&at: &usize| {
            let edges = match &code.actions[at] {
                Action::Branch { edges, .. } => &edges[..],
                Action::Switch { edges, .. } => edges,
                _ => &[],
            };
            edges.iter().any(|edge| !self.found.covered[edge.block as usize])
        };
        ends.filter(is_gate).fold(0, |all, at| all | self.parameters.behind(at))
    }

    /// A job like one that has stopped, and that may get further: its buffers are longer, its loops shorter, or the
    /// parameters behind the undefined behaviour are others.
    fn repaired(&mut self, job: &Job, stop: &RunError) -> Option<Job> {
        if stop.cause == Cause::OutOfBounds {
            if self.robust
                && self.found.extremes.len() < MAX_OVERRUNS
                && self.interpreter.max_steps > 16 * stop.steps
            {
                self.try_extreme(Job { robust: true, ..job.clone() });
            }
            self.generator.lengthen();
            if let Some(longer) = self.generator.with_longer_buffers(self.program, job) {
                return Some(longer);
            }
        }
        let (code, at) = (self.program.code.as_ref().ok()?, action_of(self.program, stop)?);
        let is_endless = stop.cause == Cause::StepLimit;
        let is_branch = |&at: &usize| matches!(code.actions[at], Action::Branch { .. });
        let suspects = match is_endless {
            true => {
                (0..code.actions.len()).filter(is_branch).fold(0, |all, at| all | self.parameters.behind(at))
            }
            false => self.parameters.behind(at),
        };
        self.generator.nudged(&self.parameters, job, suspects, is_endless)
    }

    fn note_failure(&mut self, job: Job, stop: RunError) {
        let is_decisive = |stop: &RunError| matches!(stop.cause, Cause::Unsupported | Cause::Cancelled);
        if stop.cause != Cause::StepLimit
            && self.found.furthest.as_ref().is_none_or(|(_, known)| stop.steps > known.steps)
        {
            self.found.furthest = Some((job.clone(), stop.clone()));
        }
        if self.found.failure.as_ref().is_none_or(|(_, first)| is_decisive(&stop) && !is_decisive(first)) {
            self.found.failure = Some((job, stop));
        }
    }

    /// Keeps a job if it is of use, and gives whether it reached something new.
    fn keep(&mut self, job: Job, outcome: Outcome, effort: Effort) -> bool {
        let found = &mut self.found;
        found.covered.resize(outcome.covered.len(), false);
        let mut gains = false;
        for (covered, _) in found.covered.iter_mut().zip(&outcome.covered).filter(|(_, now)| **now) {
            gains |= !std::mem::replace(covered, true);
        }
        // A tipped job can show agreement, but never a difference.
        let tally = self.tally.as_mut().filter(|_| !outcome.tipped);
        let (values, new) = tally.map_or((0, 0), |tally| tally.add(self.program, &outcome, Quality::Sure));
        gains |= new > 0;
        let depth = (values, outcome.covered.iter().filter(|&&covered| covered).count());
        let has_room = if outcome.tipped { found.trials.len() } else { self.sure } < effort.jobs;
        // Jobs that leave early must not crowd out those that do the work.
        let is_deep = !outcome.tipped && depth >= self.depth && self.deep < effort.jobs / 2;
        if gains || has_room || is_deep {
            if gains {
                self.frontier = Some(found.trials.len());
            }
            if depth > self.depth {
                (self.depth, self.deep, found.best, found.values) = (depth, 0, found.trials.len(), values);
            }
            self.deep += usize::from(is_deep);
            self.sure += usize::from(!outcome.tipped);
            found.trials.push((job, outcome));
        }
        gains
    }
}

/// How many steps making and binding a job counts for.
fn cost_of(job: &Job) -> u64 {
    job.resources.values().map(|data| data.bytes().len() as u64 / 2).sum()
}

/// The last action of the instruction at which a run stopped.
pub(super) fn action_of(program: &Program, stop: &RunError) -> Option<usize> {
    let &Location::Word(offset) = stop.diagnostic.location() else { return None };
    program.code.as_ref().ok()?.sites.iter().rposition(|site| site.offset as usize == offset)
}
