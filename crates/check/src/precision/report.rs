//! What was measured, as tables or as JSON.

use std::cmp::Reverse;
use std::fmt;

use serde_json::{Value, json};
use spirel_ir::{Id, Module};

use super::errors::Output;
use super::extremes::Extremes;

/// How many instructions each table names.
const MAX_ROWS: usize = 8;

/// An instruction, as a user can find it.
pub(super) struct Place {
    id: String,
    operation: String,
    line: Option<String>,
}

impl Place {
    pub fn of(module: &Module, id: Id) -> Place {
        let extended = module.arena.extended(id).and_then(|(set, number)| set.table().by_value(number));
        let operation = extended.map_or_else(|| module.arena.op(id).to_string(), |entry| entry.name().into());
        Place { id: module.describe(id), operation, line: module.source_line(id) }
    }

    fn json(&self, mut fields: Value) -> Value {
        (fields["id"], fields["operation"], fields["line"]) =
            (json!(self.id), json!(self.operation), json!(self.line));
        fields
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.id, self.operation)?;
        self.line.iter().try_for_each(|line| write!(f, " at {line}"))
    }
}

/// An operation, and the worst error that narrowing it alone causes.
pub(super) struct Culprit {
    pub place: Place,
    /// How many more were narrowed with it, to save time.
    pub neighbors: usize,
    pub error: f64,
}

/// A 16-bit form of a module, and what it costs. It displays as tables.
pub struct Report {
    /// The 16-bit form.
    pub words: Vec<u32>,
    /// What the conversion warned of.
    pub warnings: Vec<String>,
    pub(super) assumed_relaxed: bool,
    pub(super) jobs: usize,
    pub(super) operations: usize,
    pub(super) narrowed: usize,
    pub(super) outputs: Vec<Output>,
    pub(super) stop: Option<String>,
    /// In the order of the code, so that the first of a chain of overflows is its cause.
    pub(super) extremes: Vec<(Place, Extremes)>,
    pub(super) culprits: Vec<Culprit>,
    pub(super) fresh_error: Option<f64>,
}

impl Report {
    /// The same as the tables, in full. An infinite error is the string `"inf"`.
    pub fn json(&self) -> String {
        let number = |x: f64| if x.is_finite() { json!(x) } else { json!("inf") };
        let output = |output: &Output| json!({ "name": output.name, "values": output.values, "lost": output.lost, "worst": number(output.worst), "mean": output.mean() });
        let extreme = |(place, counts): &(Place, Extremes)| {
            place.json(json!({ "overflows": counts.overflows, "underflows": counts.underflows, "largest": counts.largest }))
        };
        let culprit = |culprit: &Culprit| {
            culprit.place.json(json!({ "error": number(culprit.error), "neighbours": culprit.neighbors }))
        };
        let report = json!({
            "jobs": self.jobs,
            "operations": self.operations,
            "narrowed": self.narrowed,
            "assumed_relaxed": self.assumed_relaxed,
            "stopped": self.stop,
            "outputs": self.outputs.iter().map(output).collect::<Value>(),
            "extremes": self.extremes.iter().map(extreme).collect::<Value>(),
            "contributors": self.culprits.iter().map(culprit).collect::<Value>(),
            "fresh_error": self.fresh_error,
        });
        format!("{report:#}\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { narrowed, operations, jobs, .. } = self;
        if self.assumed_relaxed {
            writeln!(f, "Nothing is marked RelaxedPrecision, so every float is taken to be.")?;
        }
        writeln!(f, "{narrowed} of {operations} operations are in half precision. Jobs run: {jobs}.")?;
        self.stop.iter().try_for_each(|stop| writeln!(f, "The 16-bit form did not finish a job: {stop}"))?;
        self.fresh_error
            .iter()
            .try_for_each(|error| writeln!(f, "On fresh inputs the worst error is {error:.2e}."))?;

        writeln!(f, "\n{:>9} {:>9} {:>9} {:>9}  output", "worst", "mean", "values", "lost")?;
        for output in &self.outputs {
            writeln!(
                f,
                "{:>9.2e} {:>9.2e} {:>9} {:>9}  {}",
                output.worst,
                output.mean(),
                output.values,
                output.lost,
                output.name
            )?;
        }
        if !self.extremes.is_empty() {
            writeln!(f, "\n{:>9} {:>9} {:>9}  instruction", "overflows", "largest", "too small")?;
        }
        let mut extremes: Vec<_> = self.extremes.iter().collect();
        extremes.sort_by_key(|(_, counts)| Reverse(counts.overflows > 0));
        for (place, counts) in extremes.iter().take(MAX_ROWS) {
            let largest = if counts.overflows > 0 { format!("{:.2e}", counts.largest) } else { "-".into() };
            writeln!(f, "{:>9} {largest:>9} {:>9}  {place}", counts.overflows, counts.underflows)?;
        }
        if extremes.len() > MAX_ROWS {
            writeln!(f, "{:31}and {} more", "", extremes.len() - MAX_ROWS)?;
        }
        if !self.culprits.is_empty() {
            writeln!(f, "\n{:>9}  if only this is narrowed", "worst")?;
        }
        self.culprits.iter().take(MAX_ROWS).try_for_each(|Culprit { place, neighbors, error }| {
            match neighbors {
                0 => writeln!(f, "{error:>9.2e}  {place}"),
                _ => writeln!(f, "{error:>9.2e}  {place}, with {neighbors} beside it"),
            }
        })?;
        if self.culprits.len() > MAX_ROWS {
            writeln!(f, "{:11}and {} more", "", self.culprits.len() - MAX_ROWS)?;
        }
        Ok(())
    }
}
