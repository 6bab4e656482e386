//! What half precision costs: runs the 32-bit and the 16-bit form of a module on the same jobs.
//!
//! `errors` measures how far their outputs are apart, `extremes` finds the values that leave the range of a
//! half, and `tune` searches for what can be narrowed within a bound. `report` puts it into words, `jobs` makes
//! inputs, and `trial` runs the 32-bit form on one.

mod errors;
mod extremes;
mod jobs;
mod report;
mod trial;
mod tune;

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::Decoration;
use spirel_ir::{Id, Module};
use spirel_opt::{Options, half, optimize};
use spirel_run::job::png::Picture;
use spirel_run::{Interpreter, Job, Program, Setup};

use self::errors::Errors;
pub use self::jobs::Jobs;
pub use self::report::Report;
use self::report::{Culprit, Place};
use self::trial::Trial;
pub use self::tune::tune;

const NARROW_ALL: &str = "--convert-relaxed-to-half";

/// Finding the error of each operation alone takes a run for each. Past this many steps in all, or this many
/// runs, neighbours are tried together.
const BLAME_STEPS: u64 = 1_000_000_000;
const BLAME_RUNS: u64 = 1024;

/// A module at 32 bits, and what it gives on some jobs.
struct Study {
    module: Module,
    program: Program,
    interpreter: Interpreter,
    trials: Vec<Trial>,
}

/// A 16-bit form of it.
struct Narrowed {
    program: Program,
    warnings: Vec<String>,
}

/// Measures the module as `--convert-relaxed-to-half` makes it. If nothing in it is relaxed, everything is taken to be.
pub fn measure(program: &Program, jobs: &Jobs, interpreter: Interpreter) -> Result<Report> {
    let study = Study::new(Program::new(&parse(program.words())?, program.setup())?, jobs, interpreter)?;
    let has_marks = half::has_relaxed(&study.module);
    let steps = if has_marks { &[NARROW_ALL][..] } else { &["--relax-float-ops", NARROW_ALL] };
    let narrowed = study.transform(study.program.words(), steps)?;
    let is_marked =
        |&id: &Id| !has_marks || study.module.arena.has_decoration(id, Decoration::RelaxedPrecision);
    let marked: Vec<Id> = half::relaxable(&study.module).into_iter().filter(is_marked).collect();
    Ok(Report { assumed_relaxed: !has_marks, ..study.report(&narrowed, &study.blame(&marked)?)? })
}

fn parse(words: &[u32]) -> Result<Binary<'_>> {
    Binary::parse_with_max_id_bound(words, u32::MAX)
}

fn transform(words: &[u32], setup: &Setup, options: &Options) -> Result<Narrowed> {
    let optimized = optimize(&parse(words)?, options, &mut ())?;
    Ok(Narrowed {
        program: Program::new(&parse(&optimized.words)?, setup)?,
        warnings: optimized.stats.warnings,
    })
}

impl Study {
    fn new(program: Program, jobs: &Jobs, interpreter: Interpreter) -> Result<Study> {
        let mut study = Study {
            module: Module::load(&parse(program.words())?)?,
            program,
            interpreter,
            trials: Vec::new(),
        };
        for job in jobs.first(&study.program, interpreter)? {
            study.trials.push(Trial::run(&study.program, job, interpreter)?);
        }
        Ok(study)
    }

    fn transform(&self, words: &[u32], steps: &[&str]) -> Result<Narrowed> {
        let passes = steps.iter().map(|step| step.parse()).collect::<Result<_>>()?;
        transform(words, self.program.setup(), &Options { passes, ..Options::default() })
    }

    /// The form that `step` makes when just `ids` are relaxed.
    fn narrow(&self, ids: &[Id], step: &str) -> Result<Narrowed> {
        let mut module = self.module.clone();
        half::mark_relaxed(&mut module, ids);
        self.transform(&module.emit(u32::MAX)?, &[step])
    }

    fn errors(&self, narrowed: &Narrowed, trials: &[Trial]) -> Errors {
        let mut errors = Errors::default();
        for trial in trials {
            let actual = trial.repeat(&narrowed.program, self.interpreter);
            errors.add(self.program.interface(), &trial.job, &trial.outcome, actual);
        }
        errors
    }

    /// Groups of `ids`, each with the worst error that narrowing it alone causes. The worst group comes first.
    fn blame<'a>(&self, ids: &'a [Id]) -> Result<Vec<(&'a [Id], f64)>> {
        let steps: u64 = self.trials.iter().map(|trial| trial.outcome.steps).sum();
        let runs = (BLAME_STEPS / steps.max(1)).clamp(16, BLAME_RUNS) as usize;
        let alone = |group: &'a [Id]| {
            Ok((group, self.errors(&self.narrow(group, NARROW_ALL)?, &self.trials).worst()))
        };
        let mut groups: Vec<_> =
            ids.chunks(ids.len().div_ceil(runs).max(1)).map(alone).collect::<Result<_>>()?;
        groups.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(groups)
    }

    fn report(&self, narrowed: &Narrowed, blamed: &[(&[Id], f64)]) -> Result<Report> {
        let (wide, narrow) = (parse(self.program.words())?, parse(narrowed.program.words())?);
        let halves = extremes::Halves::of(&narrow);
        let number = |id: Id| wide.inst(self.module.loaded_index(id)?).result();
        let is_narrow = |&id: &Id| number(id).is_some_and(|number| halves.gives(number));
        let place = |id: Id| Place::of(&self.module, id);

        let culprits = blamed.iter().filter(|(_, error)| *error > 0.0).filter_map(|&(group, error)| {
            Some(Culprit {
                place: place(group.iter().copied().find(is_narrow)?),
                neighbors: group.len() - 1,
                error,
            })
        });
        let counts = extremes::count(&self.program, self.interpreter, &self.trials, &halves)?;
        let insts = self.module.functions.iter().flat_map(|function| function.insts());
        let extremes = insts.filter_map(|id| Some((place(id), *counts.get(&number(id)?)?))).collect();
        let all = half::relaxable(&self.module);
        let Errors { outputs, stop } = self.errors(narrowed, &self.trials);
        Ok(Report {
            words: narrowed.program.words().into(),
            warnings: narrowed
                .warnings
                .iter()
                .cloned()
                .chain(self.trials.iter().find_map(Trial::warning))
                .collect(),
            assumed_relaxed: false,
            jobs: self.trials.len(),
            operations: all.len(),
            narrowed: all.iter().filter(|id| is_narrow(id)).count(),
            outputs: outputs.into_values().collect(),
            stop,
            extremes,
            culprits: culprits.collect(),
            fresh_error: None,
        })
    }
}

/// What both forms draw for `job`, and their difference, side by side.
pub fn picture(wide: &Program, report: &Report, job: &Job, interpreter: Interpreter) -> Result<Picture> {
    /// A difference of one level would be invisible.
    const GAIN: u8 = 16;

    let narrow = Program::new(&parse(&report.words)?, wide.setup())?;
    let trial = Trial::run(wide, job.clone(), interpreter)?;
    let left = Picture::of_frame(wide.interface(), job, &trial.outcome)?;
    let middle = Picture::of_frame(narrow.interface(), job, &trial.repeat(&narrow, interpreter)?)?;
    let apart = |(a, b): (&[u8; 4], &[u8; 4])| {
        let channel = |at: usize| a[at].abs_diff(b[at]).max(a[3].abs_diff(b[3])).saturating_mul(GAIN);
        [channel(0), channel(1), channel(2), u8::MAX]
    };
    let right: Vec<[u8; 4]> = left.pixels.iter().zip(&middle.pixels).map(apart).collect();
    let [width, height] = left.size.map(|length| length as usize);
    let row = |y: usize| {
        [&left.pixels, &middle.pixels, &right].into_iter().flat_map(move |panel| &panel[y * width..][..width])
    };
    Ok(Picture {
        size: [3 * left.size[0], left.size[1]],
        pixels: (0..height).flat_map(row).copied().collect(),
    })
}
