//! A coverage-guided search for jobs that a program runs without error.

use crate::generate::Generator;
use crate::{Cancel, Cause, Interpreter, Job, Outcome, Program, RunError};

/// How hard to search.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The search keeps this many jobs, and also any that reaches a new block.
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
}

/// Tries new jobs and, by turns, variations of the last that reached a new block.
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
    let mut found = Exploration::default();
    let (mut steps, mut sure, mut frontier, mut last_gain) = (0, 0, None, 0);
    let (mut deepest, mut deep) = (0, 0);
    let is_unsupported = |stop: &RunError| stop.cause == Cause::Unsupported;
    for attempt in 0..effort.attempts {
        let is_covered = found.covered.iter().all(|&covered| covered);
        if steps > effort.steps
            || sure >= effort.jobs && (is_covered || attempt > last_gain + 4 * effort.jobs)
        {
            break;
        }
        let job = match frontier.and_then(|at| found.trials.get(at)) {
            Some((job, _)) if attempt % 2 == 0 && !is_covered => generator.vary(program, job),
            _ => generator.job(program),
        };
        // Making a huge job takes time too.
        let bytes: usize = job.resources.values().map(|data| data.bytes().len()).sum();
        steps += bytes.saturating_sub(1 << 22) as u64 / 4;
        match interpreter.watch(program, &job, &mut cancel.clone()) {
            Ok(outcome) => {
                steps += outcome.steps;
                found.covered.resize(outcome.covered.len(), false);
                let gains = outcome.covered.iter().zip(&found.covered).any(|(&now, &before)| now && !before);
                if gains {
                    found
                        .covered
                        .iter_mut()
                        .zip(&outcome.covered)
                        .for_each(|(covered, &now)| *covered |= now);
                    (frontier, last_gain) = (Some(found.trials.len()), attempt);
                }
                let reach = outcome.covered.iter().filter(|&&covered| covered).count();
                // A tipped job can show agreement, but never a difference.
                let has_room = if outcome.tipped { found.trials.len() } else { sure } < effort.jobs;
                // Jobs that leave early must not crowd out those that do the work.
                let is_deep = !outcome.tipped && reach >= deepest && deep < effort.jobs / 2;
                if gains || has_room || is_deep {
                    deep = if reach > deepest { 1 } else { deep + usize::from(is_deep) };
                    deepest = deepest.max(reach);
                    sure += usize::from(!outcome.tipped);
                    found.trials.push((job, outcome));
                }
            }
            Err(stop) => {
                steps += stop.steps;
                let is_hopeless = matches!(stop.cause, Cause::MemoryLimit | Cause::BadJob) || stop.steps == 0;
                if stop.cause == Cause::OutOfBounds || found.trials.is_empty() && attempt % 8 == 7 {
                    generator.lengthen();
                }
                if found
                    .failure
                    .as_ref()
                    .is_none_or(|(_, first)| is_unsupported(&stop) && !is_unsupported(first))
                {
                    found.failure = Some((job, stop));
                }
                if is_hopeless {
                    break;
                }
            }
        }
    }
    found
}
