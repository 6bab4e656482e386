//! The inputs on which precision is measured, and fresh ones like them.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::{Diagnostic, Result};
use spirel_run::equiv::{Effort, Settings, explore};
use spirel_run::generate::Generator;
use spirel_run::types::Scalar;
use spirel_run::{Cause, Data, Interface, Interpreter, Job, Program, Resource};

/// How many jobs are generated at a time, and how many variations of a given one.
const GENERATED: u64 = 32;
const VARIATIONS: u64 = 4;
/// By how much of itself a float of a given job is varied.
const JITTER: f64 = 0.05;

/// Where inputs come from.
pub enum Jobs {
    /// The user's.
    Given(Job),
    /// Tame ones, from this seed.
    Generated(u64),
}

impl Jobs {
    pub(super) fn first(&self, program: &Program, interpreter: Interpreter) -> Result<Vec<Job>> {
        match self {
            Jobs::Given(job) => Ok(vec![job.clone()]),
            Jobs::Generated(_) => self.fresh(program, interpreter, 0),
        }
    }

    /// Other jobs for each `round`.
    pub(super) fn fresh(&self, program: &Program, interpreter: Interpreter, round: u64) -> Result<Vec<Job>> {
        let seed = match self {
            Jobs::Given(job) => {
                return Ok((0..VARIATIONS)
                    .map(|at| jitter(program.interface(), job, round * VARIATIONS + at))
                    .collect());
            }
            Jobs::Generated(seed) => seed.wrapping_mul(1 << 20).wrapping_add(round * GENERATED),
        };
        // A generator's later jobs have extreme floats, on which every half overflows.
        let brief = Interpreter { max_steps: Settings::default().max_steps, ..interpreter };
        let (mut jobs, mut failure) = (Vec::new(), None);
        for at in 0..GENERATED {
            let found = explore(
                program,
                brief,
                &mut Generator::new(seed.wrapping_add(at)),
                Effort { jobs: 1, ..Effort::default() },
            );
            jobs.extend(found.trials.into_iter().map(|(job, _)| job).take(1));
            failure = failure.or(found.failure);
            // A search that ends at the limit on steps is the dearest, and the next would most likely do the same.
            if jobs.is_empty() && failure.as_ref().is_some_and(|(_, stop)| stop.cause == Cause::StepLimit) {
                break;
            }
        }
        match failure.filter(|_| jobs.is_empty()) {
            Some((_, stop)) => {
                Err(Diagnostic::from(stop).with_help("no generated job runs cleanly; give one in a file"))
            }
            None => Ok(jobs),
        }
    }
}

/// A job whose floats are each a little different.
fn jitter(interface: &Interface, job: &Job, seed: u64) -> Job {
    let (mut job, mut random) = (job.clone(), Xoshiro256PlusPlus::seed_from_u64(seed));
    for resource in interface.resources.chunk_by(|a, b| a.key == b.key).map(|aliases| &aliases[0]) {
        let Some(Data::Bytes(bytes)) = job.resources.get_mut(&resource.key) else { continue };
        for (_, offset, scalar) in places(interface, resource, bytes.len()) {
            let (Scalar::Float(_), Some(place)) =
                (scalar, bytes.get_mut(offset..offset + scalar.size() as usize))
            else {
                continue;
            };
            let bits = place.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let factor = 1.0 + JITTER * f64::from(random.next_u32() as i32) / f64::from(i32::MAX);
            place.copy_from_slice(
                &scalar.encode(scalar.decode(bits) * factor).to_le_bytes()[..scalar.size() as usize],
            );
        }
    }
    job
}

/// Each scalar in `length` bytes of a resource: the vertex or pixel that it belongs to, its offset and its type.
pub(super) fn places(
    interface: &Interface,
    resource: &Resource,
    length: usize,
) -> impl Iterator<Item = (usize, usize, Scalar)> + use<> {
    let (types, size) = (&interface.types, interface.types[resource.ty].size as usize);
    let records = if types.runtime_array(resource.ty).is_some() { 1 } else { length / size.max(1) };
    let leaves = if records == 0 { Vec::new() } else { types.leaves(resource.ty, length) };
    let leaves: Vec<(usize, Scalar)> =
        leaves.iter().filter_map(|leaf| Some((leaf.offset as usize, types.scalar(leaf.ty)?))).collect();
    (0..records * leaves.len()).map(move |at| {
        let (record, (offset, scalar)) = (at / leaves.len(), leaves[at % leaves.len()]);
        (record, record * size + offset, scalar)
    })
}
