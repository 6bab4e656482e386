//! The tables of `--stats` and `--time-report`, for one module or summed over many.

use std::fmt;
use std::time::Duration;

use spirel_opt::Stats;

/// What was measured. It displays as the table of `--stats`.
#[derive(Default)]
pub struct Figures {
    pub stats: Stats,
    /// The size of the input as a binary, even if it was text.
    pub bytes_before: usize,
    pub bytes_after: usize,
    pub times: Times,
}

impl Figures {
    pub fn add(&mut self, other: &Figures) {
        self.stats.add_figures(&other.stats);
        self.bytes_before += other.bytes_before;
        self.bytes_after += other.bytes_after;
        other.times.0.iter().for_each(|&(stage, time)| self.times.add(stage, time));
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (change, count) in self.stats.changes() {
            writeln!(f, "{count:>9}  {}", change.description())?;
        }
        for (name, count) in &self.stats.rules {
            writeln!(f, "{count:>9}  firings of the rule {name}")?;
        }
        for (before, after, unit) in [
            (self.stats.instructions_before, self.stats.instructions_after, "instructions in functions"),
            (self.bytes_before, self.bytes_after, "bytes"),
        ] {
            let growth = percent(after as f64 - before as f64, before as f64);
            writeln!(f, "{before:>9} -> {after} {unit} ({growth:+.1}%)")?;
        }
        Ok(())
    }
}

/// The time spent in each stage, in the order in which they first ran.
#[derive(Default)]
pub struct Times(Vec<(&'static str, Duration)>);

impl Times {
    pub fn add(&mut self, stage: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, sum)) => *sum += time,
            None => self.0.push((stage, time)),
        }
    }
}

impl fmt::Display for Times {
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
        let mut times = Times::default();
        for (stage, micros) in [("load", 500), ("inline", 1000), ("load", 2500)] {
            times.add(stage, Duration::from_micros(micros));
        }
        let expected = "    3.000 ms  75.0%  load\n    1.000 ms  25.0%  inline\n    4.000 ms 100.0%  total\n";
        assert_eq!(times.to_string(), expected);
    }
}
