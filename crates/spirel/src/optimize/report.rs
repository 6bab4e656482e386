//! What a run of the optimiser gives beside the module.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use spirel_opt::{LiveInputs, Stats};

use crate::diagnostic::Warning;

/// What [`Optimizer::optimize`](super::Optimizer::optimize) gives.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Optimized {
    /// The module.
    pub words: Vec<u32>,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
    /// What was not optimised and why, and how far the result was verified.
    pub remarks: Vec<Warning>,
    /// Whether `--verify=if-possible` could not test it. One of the warnings then says why.
    pub is_unverified: bool,
    /// What the last `--analyze-live-input` found.
    pub live_inputs: Option<LiveInputs>,
    /// What changed.
    pub statistics: Statistics,
    /// How long each stage took, with `time_report`.
    pub timings: Timings,
}

/// What the passes changed, in one module or summed over many. It displays as the table of `--stats`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The instructions in the input's functions.
    pub instructions_before: usize,
    /// The same for the result.
    pub instructions_after: usize,
    /// The size of the input as a binary.
    pub bytes_before: usize,
    /// The same for the result.
    pub bytes_after: usize,
    counts: Stats,
}

impl Statistics {
    pub(super) fn of(stats: &Stats) -> Statistics {
        let Stats { instructions_before, instructions_after, .. } = *stats;
        let mut statistics = Statistics { instructions_before, instructions_after, ..Statistics::default() };
        statistics.counts.add_figures(stats);
        statistics
    }

    /// Each kind of change that was made, in words, with how often.
    pub fn changes(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.counts.changes().map(|(change, count)| (change.description(), count))
    }

    /// How often each of your own rules fired, by its name.
    pub fn rule_firings(&self) -> &BTreeMap<String, usize> {
        &self.counts.rules
    }

    /// Adds those of another module.
    pub fn add(&mut self, other: &Statistics) {
        self.counts.add_figures(&other.counts);
        self.instructions_before += other.instructions_before;
        self.instructions_after += other.instructions_after;
        self.bytes_before += other.bytes_before;
        self.bytes_after += other.bytes_after;
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (change, count) in self.changes() {
            writeln!(f, "{count:>9}  {change}")?;
        }
        for (name, count) in self.rule_firings() {
            writeln!(f, "{count:>9}  firings of the rule {name}")?;
        }
        for (before, after, unit) in [
            (self.instructions_before, self.instructions_after, "instructions in functions"),
            (self.bytes_before, self.bytes_after, "bytes"),
        ] {
            let growth = percent(after as f64 - before as f64, before as f64);
            writeln!(f, "{before:>9} -> {after} {unit} ({growth:+.1}%)")?;
        }
        Ok(())
    }
}

/// The time spent in each stage. It displays as the table of `--time-report`.
#[derive(Clone, Debug, Default)]
pub struct Timings(Vec<(&'static str, Duration)>);

impl Timings {
    /// Each stage with its total, in the order in which they first ran.
    pub fn stages(&self) -> &[(&'static str, Duration)] {
        &self.0
    }

    /// Adds those of another module.
    pub fn add(&mut self, other: &Timings) {
        other.0.iter().for_each(|&(stage, time)| self.record(stage, time));
    }

    pub(super) fn record(&mut self, stage: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, sum)) => *sum += time,
            None => self.0.push((stage, time)),
        }
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.0.iter().map(|&(_, time)| time).sum();
        for (stage, time) in self.0.iter().chain([&("total", total)]) {
            let share = percent(time.as_secs_f64(), total.as_secs_f64());
            writeln!(f, "{:>9.3} ms {share:>5.1}%  {stage}", time.as_secs_f64() * 1e3)?;
        }
        Ok(())
    }
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { 100.0 * part / whole }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_summed_by_stage() {
        let mut times = Timings::default();
        for (stage, micros) in [("load", 500), ("inline", 1000), ("load", 2500)] {
            times.record(stage, Duration::from_micros(micros));
        }
        let expected = "    3.000 ms  75.0%  load\n    1.000 ms  25.0%  inline\n    4.000 ms 100.0%  total\n";
        assert_eq!(times.to_string(), expected);
    }
}
