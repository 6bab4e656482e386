//! How far the outputs of the 16-bit form are from those of the 32-bit one.

use std::collections::BTreeMap;

use spirel_run::types::Scalar;
use spirel_run::{Cell, Contents, Data, Interface, Job, Key, Outcome, Resource, Role, RunError};

/// The errors of one output, buffer or image, over all jobs.
#[derive(Clone, Debug, Default)]
pub(super) struct Output {
    pub name: String,
    pub values: u64,
    pub worst: f64,
    /// How many errors are infinite. The sum leaves them out.
    pub lost: u64,
    pub sum: f64,
}

#[derive(Default)]
pub(super) struct Errors {
    pub outputs: BTreeMap<Key, Output>,
    /// Why the 16-bit form did not finish a job.
    pub stop: Option<String>,
}

/// Absolute up to 1, and relative beyond.
fn error(expected: f64, actual: f64) -> f64 {
    match expected == actual {
        true => 0.0,
        false if expected.is_finite() && actual.is_finite() => {
            (expected - actual).abs() / expected.abs().max(1.0)
        }
        false => f64::INFINITY,
    }
}

impl Output {
    fn add(&mut self, error: f64) {
        self.values += 1;
        self.worst = self.worst.max(error);
        if error.is_finite() { self.sum += error } else { self.lost += 1 }
    }

    pub fn mean(&self) -> f64 {
        self.sum / (self.values - self.lost).max(1) as f64
    }
}

impl Errors {
    pub fn worst(&self) -> f64 {
        let stopped = if self.stop.is_some() { f64::INFINITY } else { 0.0 };
        self.outputs.values().map(|output| output.worst).fold(stopped, f64::max)
    }

    pub fn add(
        &mut self,
        interface: &Interface,
        job: &Job,
        expected: &Outcome,
        actual: Result<Outcome, RunError>,
    ) {
        let actual = match actual {
            Ok(actual) => actual,
            Err(stop) => return self.stop = Some(stop.to_string()),
        };
        for resource in interface.resources.chunk_by(|a, b| a.key == b.key).map(|aliases| &aliases[0]) {
            let (given, sides) = (
                job.resources.get(&resource.key),
                [expected, &actual].map(|side| side.resources.get(&resource.key)),
            );
            if sides == [None, None] {
                continue;
            }
            let initial = Contents::exact(given.map_or(Vec::new(), |data| data.bytes().into()));
            let [before, wide, narrow] = [Some(&initial), sides[0], sides[1]]
                .map(|side| scalars(interface, resource, given, side.unwrap_or(&initial)));
            let output = self
                .outputs
                .entry(resource.key)
                .or_insert_with(|| Output { name: resource.label(), ..Output::default() });
            for (at, &(record, value)) in wide.iter().enumerate() {
                let [before, other] = [&before, &narrow].map(|side| side.get(at).and_then(|scalar| scalar.1));
                let discards = [expected, &actual]
                    .map(|side| resource.role == Role::Output && side.discarded.get(record) == Some(&true));
                match (discards, value) {
                    ([true, false] | [false, true], _) => output.add(f64::INFINITY),
                    // What neither form wrote would only thin the mean.
                    ([false, false], Some(value))
                        if !value.is_nan() && (before, other) != (Some(value), Some(value)) =>
                    {
                        output.add(error(value, other.unwrap_or(f64::NAN)));
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Each scalar of a resource: the vertex or pixel that it belongs to, and its value if it has one.
fn scalars(
    interface: &Interface,
    resource: &Resource,
    given: Option<&Data>,
    contents: &Contents,
) -> Vec<(usize, Option<f64>)> {
    let number =
        |scalar: Scalar, cell: Cell| (!cell.error_bound.is_undefined()).then(|| scalar.decode(cell.bits));
    if let Some(Data::Image(image)) = given {
        let format = image.format;
        let scalar = if let Scalar::Float(_) = format.scalar() { Scalar::Float(64) } else { format.scalar() };
        let texel = |at: usize| {
            format
                .read(&contents.bytes, &contents.error_bound, at * format.size())
                .into_iter()
                .take(format.channels())
        };
        return (0..contents.bytes.len() / format.size())
            .flat_map(texel)
            .map(|cell| (0, number(scalar, cell)))
            .collect();
    }
    let places = super::jobs::places(interface, resource, contents.bytes.len());
    places
        .map(|(record, offset, scalar)| {
            (record, contents.cell(offset, scalar.size() as usize).and_then(|cell| number(scalar, cell)))
        })
        .collect()
}
