//! Chooses the specialisation constants with which an entry point is tested, and finds jobs for each choice.
//!
//! The choices are the defaults, the defaults made to fit together, and a few random ones. While few values have reached
//! a result, hill climbing goes on from the best choice, and changes the constants behind its undefined behaviour. Last, the
//! best choice runs with other sizes of subgroup.

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::BuiltIn;

use super::explore::{GOOD_SHARE, Search, action_of};
use super::values::{Graph, Tally};
use super::{Effort, Exploration, Settings, about};
use crate::code::Action;
use crate::compare::Tolerance;
use crate::generate::Generator;
use crate::{Cause, Hosted, Interpreter, Job, Key, Port, Program, Setup, Watcher};

/// A workgroup gets the usual limits on steps for each this many invocations, up to `MAX_PATIENCE` times.
const INVOCATIONS_PER_LIMIT: u64 = 8;
const MAX_PATIENCE: u64 = 8;
/// How many choices the hill climbing tries for each variation that the settings ask for.
const CLIMBS_PER_VARIATION: usize = 24;

/// One entry point of the original, with one choice of constants.
pub(super) struct Suite {
    pub program: Program,
    pub found: Exploration,
    pub subgroup_size: u32,
    /// The position in the settings of the user's job, if it is the suite of one. That job is its first trial.
    pub given: Option<usize>,
}

impl Suite {
    /// A choice is better if more values reach a result, then if it runs at all, and then if it runs for longer.
    fn merit(&self) -> (usize, usize, u64) {
        let blocks = self.found.covered.iter().filter(|&&covered| covered).count();
        (self.found.values, blocks, self.found.furthest.as_ref().map_or(0, |(_, stop)| stop.steps))
    }

    /// Adds to a difference the size of subgroup in which it shows, unless that is the usual one.
    pub fn situate(&self, difference: String, settings: &Settings) -> String {
        match self.subgroup_size {
            size if size == settings.subgroup_size => difference,
            size => format!("{difference}, in subgroups of {size}"),
        }
    }

    fn best_job(&self) -> Option<Job> {
        let best =
            self.found.trials.get(self.found.best).filter(|_| self.found.values > 0).map(|(job, _)| job);
        best.or(self.found.furthest.as_ref().map(|(job, _)| job)).cloned()
    }
}

fn patience(program: &Program) -> u64 {
    let invocations = program
        .interface()
        .local_size
        .unwrap_or([1; 3])
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    (invocations / INVOCATIONS_PER_LIMIT).clamp(1, MAX_PATIENCE)
}

/// The sizes of subgroup that are worth trying: none, unless the device chooses one and the code can tell.
fn subgroup_sizes(program: &Program) -> Vec<u32> {
    use BuiltIn as B;
    let (Ok(code), interface) = (&program.code, program.interface()) else { return Vec::new() };
    let tells = |key| {
        matches!(
            key,
            Key::Input(Port::BuiltIn(
                B::SubgroupSize
                    | B::SubgroupMaxSize
                    | B::NumSubgroups
                    | B::NumEnqueuedSubgroups
                    | B::SubgroupId
                    | B::SubgroupLocalInvocationId
                    | B::SubgroupEqMask
                    | B::SubgroupGeMask
                    | B::SubgroupGtMask
                    | B::SubgroupLeMask
                    | B::SubgroupLtMask
            ))
        )
    };
    let can_tell = code.derived.iter().any(|input| tells(input.key))
        || code.actions.iter().any(|action| matches!(action, Action::Group { .. }));
    let is_free = interface.subgroup_size.is_none() && code.tile_subgroup_size.is_none();
    if can_tell && is_free { vec![interface.least_subgroup_size, 8, 64] } else { Vec::new() }
}

struct Planner<'a> {
    original: &'a Binary<'a>,
    settings: &'a Settings,
    generator: Generator,
    /// The kernel that the entry point was compiled from, if its jobs can be generated.
    kernel: Option<Hosted>,
    /// For the suites that are still to come.
    subgroup_size: u32,
    tally: Tally<'a>,
    suites: Vec<Suite>,
}

/// The suites of the entry point that `setup` names. The first has had the most effort.
pub(super) fn suites(
    original: &Binary<'_>,
    graph: &Graph,
    setup: &Setup,
    settings: &Settings,
) -> Result<Vec<Suite>> {
    let (default, mut given) = (Program::new(original, setup)?, Vec::new());
    // The user's facts are about the shader's own buffers, which a launch would not keep to.
    let kernel = Hosted::new(&default).ok().flatten().filter(|it| it.is_typed() && settings.fixed.is_empty());
    let mut planner = Planner {
        kernel,
        original,
        settings,
        generator: settings.generator(),
        subgroup_size: settings.subgroup_size,
        tally: Tally::new(graph),
        suites: Vec::new(),
    };
    for position in 0..settings.jobs.len() {
        given.extend(planner.given(position, &default)?);
    }
    let Effort { jobs, attempts, steps } = settings.effort;
    let lesser = Effort { jobs: jobs.div_ceil(3), attempts: attempts.div_ceil(3), steps: steps / 3 };
    match (settings.variations > 0).then(|| planner.fitted(&default)).flatten() {
        Some(fitted) => {
            planner.search(fitted, settings.effort, None, true);
            planner.search(default, Effort { steps: steps / 12, ..lesser }, None, false);
        }
        None => planner.search(default, settings.effort, None, true),
    }
    planner.climb(setup, Effort { jobs: 1, attempts: attempts.div_ceil(10), steps: steps / 12 });
    for _ in 0..settings.variations {
        let varied = planner.generator.vary_constants(&planner.suites[planner.best()].program, setup);
        planner.try_setup(&varied, lesser);
    }
    if settings.varies_subgroup_size {
        planner.vary_subgroup_size(Effort {
            attempts: attempts.div_ceil(16),
            steps: steps / 12,
            ..lesser
        })?;
    }
    planner.suites.extend(given);
    Ok(planner.suites)
}

impl Planner<'_> {
    fn best(&self) -> usize {
        (0..self.suites.len()).rev().max_by_key(|&at| self.suites[at].merit()).unwrap_or(0)
    }

    /// `default` with constants that fit together, unless its own do. A kernel's are those that its host would set.
    fn fitted(&self, default: &Program) -> Option<Program> {
        let with = |setup: Setup| Program::new(self.original, &setup).ok().filter(|it| it.code.is_ok());
        let fitted = Generator::fitted_constants(default).and_then(with);
        let launched = self.kernel.as_ref().and_then(|kernel| {
            let shader = fitted.as_ref().unwrap_or(default);
            let (mut setup, _) =
                kernel.generate(shader, &mut self.settings.generator(), self.subgroup_size)?;
            setup.constants.extend(&default.setup().constants);
            Some(setup).filter(|setup| setup != default.setup()).and_then(with)
        });
        launched.or(fitted)
    }

    /// The suite of a job of the user's, if that is for the same entry point as `default`.
    fn given(&mut self, position: usize, default: &Program) -> Result<Option<Suite>> {
        let (settings, given) = (self.settings, &self.settings.jobs[position]);
        let program = Program::new(self.original, &given.setup)?;
        let [own, wanted] =
            [&program, default].map(|program| (&program.interface().name, program.interface().stage));
        if own != wanted {
            return Ok(None);
        }
        let subgroup_size = given.subgroup_size.unwrap_or(settings.subgroup_size);
        let interpreter = Interpreter {
            subgroup_size,
            max_steps: Interpreter::default().max_steps,
            ..settings.interpreter()
        };
        let mut search =
            Search::new(&program, interpreter, &mut self.generator, &settings.cancel, Some(&mut self.tally));
        search.robust = settings.robust;
        if search.run_given(given.job.clone()) {
            search.run_extremes(settings.effort.steps, settings.tolerance == Tolerance::Rounding);
        }
        match search.found {
            // A device may run what the interpreter cannot.
            Exploration { failure: Some((_, stop)), .. } if stop.cause != Cause::Unsupported => {
                let job = settings.name_of_job(position);
                Err(about(&format!("the first module does not run {job} cleanly"), &stop.diagnostic))
            }
            found => Ok(Some(Suite { program, found, subgroup_size, given: Some(position) })),
        }
    }

    fn search(&mut self, program: Program, effort: Effort, first: Option<Job>, is_main: bool) {
        let (settings, patience) = (self.settings, patience(&program));
        let (subgroup_size, max_steps) = (self.subgroup_size, settings.max_steps.saturating_mul(patience));
        let interpreter = Interpreter { subgroup_size, max_steps, ..settings.interpreter() };
        let mut search =
            Search::new(&program, interpreter, &mut self.generator, &settings.cancel, Some(&mut self.tally));
        (search.robust, search.patience) = (settings.robust && is_main, if is_main { patience } else { 1 });
        search.kernel = self.kernel.as_ref();
        search.run(effort, first);
        if is_main {
            search.run_extremes(effort.steps / 2, settings.tolerance == Tolerance::Rounding);
        }
        let found = search.found;
        self.suites.push(Suite { program, found, subgroup_size, given: None });
    }

    fn vary_subgroup_size(&mut self, effort: Effort) -> Result<()> {
        let (best, usual) = (&self.suites[self.best()], self.subgroup_size);
        let (setup, first) = (best.program.setup().clone(), best.best_job());
        for size in subgroup_sizes(&best.program).into_iter().filter(|&size| size != usual) {
            self.subgroup_size = size;
            self.search(Program::new(self.original, &setup)?, effort, first.clone(), false);
        }
        Ok(())
    }

    /// Starts with the job that has got furthest so far. A choice that has been tried, or that makes the module invalid,
    /// is passed over.
    fn try_setup(&mut self, setup: &Setup, effort: Effort) {
        let is_new = self.suites.iter().all(|suite| suite.program.setup() != setup);
        if let Some(program) = is_new.then(|| Program::new(self.original, setup).ok()).flatten() {
            let first =
                self.suites[self.best()].best_job().filter(|job| job.check(program.interface()).is_ok());
            self.search(program, effort, first, false);
        }
    }

    fn climb(&mut self, chosen: &Setup, effort: Effort) {
        let (settings, start) = (self.settings, self.suites.len());
        let mut budget = settings.effort.steps * patience(&self.suites[0].program);
        for _ in 0..CLIMBS_PER_VARIATION * settings.variations {
            if budget == 0 || self.tally.has_share(GOOD_SHARE) || settings.cancel.is_cancelled() {
                break;
            }
            let (best, before, count) = (&self.suites[self.best()], self.tally.totals().0, self.suites.len());
            let (program, mut suspects) = (&best.program, Vec::new());
            if let (Some((_, stop)), Ok(code), 0) = (&best.found.furthest, &program.code, best.found.values) {
                suspects.extend(
                    action_of(program, stop)
                        .into_iter()
                        .flat_map(|at| self.tally.graph.constants_behind(code.sites[at].index)),
                );
                suspects.extend(&program.interface().size_constants);
            }
            let setup = self.generator.nudge_constants(program, chosen, &suspects);
            self.try_setup(&setup, effort);
            if let Some(new) = self.suites.get(count) {
                budget = budget.saturating_sub(new.found.steps);
                // Jobs that show nothing new would only cost time in each check.
                if self.tally.totals().0 == before && self.best() != count {
                    self.suites[count].found.trials.clear();
                }
            }
        }
        let best = self.best();
        if best >= start && self.suites[best].found.values > 0 {
            let (setup, first) = (self.suites[best].program.setup(), self.suites[best].best_job());
            if let Ok(program) = Program::new(self.original, setup) {
                self.search(
                    program,
                    Effort { steps: settings.effort.steps / 3, ..settings.effort },
                    first,
                    true,
                );
            }
        }
    }
}
