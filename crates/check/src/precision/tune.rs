//! Searches for as much as can be narrowed within a bound on the error.
//!
//! Errors neither add up nor grow steadily, so every set that is accepted has been run. The operations that do
//! most harm alone are left out, as few as will do; then each of those is tried once more.

use spirel_core::{Diagnostic, Result};
use spirel_ir::Id;
use spirel_opt::{Level, Options, half};
use spirel_run::{Interpreter, Program};

use super::{Jobs, Narrowed, Report, Study, Trial, transform};

/// This policy keeps each instruction whole, so that the report can name it.
const NARROW_PROFITABLE: &str = "--convert-relaxed-to-half=double-rate";

/// Where fresh inputs exceed the bound, they join the others, and the search aims this much lower.
const ROUNDS: u64 = 8;
const MARGIN: f64 = 0.8;

/// Optimises the module without changing a bit of its results, and then narrows it within `max_error`.
pub fn tune(program: &Program, jobs: &Jobs, interpreter: Interpreter, max_error: f64) -> Result<Report> {
    // Until locals are values, each operation lies between two conversions, and none is profitable.
    let options = Options {
        passes: vec![Level::Speed.into()],
        strict_float: true,
        preserve_bindings: true,
        preserve_interface: true,
        preserve_spec_constants: true,
        ..Options::default()
    };
    let mut study =
        Study::new(transform(program.words(), program.setup(), &options)?.program, jobs, interpreter)?;
    let candidates = half::relaxable(&study.module);
    let blamed = study.blame(&candidates)?;
    let (mut target, mut worst) = (max_error, 0.0);
    for round in 1..=ROUNDS {
        let narrowed = search(&study, &blamed, target)?;
        let run = |job| Trial::run(&study.program, job, interpreter).ok();
        let fresh: Vec<_> =
            jobs.fresh(&study.program, interpreter, round)?.into_iter().filter_map(run).collect();
        if fresh.is_empty() {
            return Err(Diagnostic::new(
                "no-fresh-inputs",
                "the result cannot be checked: no variation of the job runs cleanly",
            ));
        }
        let errors = study.errors(&narrowed, &fresh);
        worst = errors.worst();
        if worst == 0.0 && errors.outputs.values().all(|output| output.values == 0) {
            return Err(Diagnostic::new(
                "nothing-compared",
                "the result cannot be checked: no job writes a number",
            ));
        }
        if worst <= max_error {
            return Ok(Report { fresh_error: Some(worst), ..study.report(&narrowed, &blamed)? });
        }
        study.trials.extend(fresh);
        target *= MARGIN;
    }
    Err(Diagnostic::new(
        "error-exceeded",
        format!("after {ROUNDS} searches, fresh inputs still give an error of {worst:.2e}"),
    ))
}

fn search(study: &Study, blamed: &[(&[Id], f64)], max_error: f64) -> Result<Narrowed> {
    let attempt = |ids: &[Id]| {
        let narrowed = study.narrow(ids, NARROW_PROFITABLE)?;
        Ok::<_, Diagnostic>((study.errors(&narrowed, &study.trials).worst() <= max_error).then_some(narrowed))
    };
    let without =
        |count: usize| blamed[count..].iter().flat_map(|group| group.0).copied().collect::<Vec<Id>>();

    let (mut too_few, mut enough, mut best) = (0, blamed.len(), study.narrow(&[], NARROW_PROFITABLE)?);
    while too_few < enough {
        let middle = (too_few + enough) / 2;
        match attempt(&without(middle))? {
            Some(narrowed) => (enough, best) = (middle, narrowed),
            None => too_few = middle + 1,
        }
    }
    let mut chosen = without(enough);
    for (group, _) in blamed[..enough].iter().rev().take_while(|group| group.1 <= max_error) {
        chosen.extend(*group);
        match attempt(&chosen)? {
            Some(narrowed) => best = narrowed,
            None => chosen.truncate(chosen.len() - group.len()),
        }
    }
    Ok(best)
}
