//! Differential testing of a vertex and a fragment shader in sequence, whose varyings may have changed.
//!
//! Jobs are found for each stage of the original alone. Then three of the vertices become the corners of the fragment
//! job's plane, matched by location and component, with their error bounds. What is compared is all that leaves the
//! pair: the vertices' built-ins and captured outputs, the fragments' outputs, and memory.
//!
//! The interpreter has one kind of smooth interpolation. To tell the others from it, each gets the corners in an order
//! of its own.
//!
//! The stages get resources and constants of their own, which tests more than a pipeline that shares them would.

use std::collections::BTreeMap;

use spirel_core::binary::Binary;
use spirel_core::grammar::Decoration;
use spirel_core::view::View;
use spirel_core::{Diagnostic, Result};

use super::{Agreement, Finding, Reference, SET_ASIDE, Settings, Suite, Verdict, Witness, about};
use crate::machine::InputBounds;
use crate::types::Kind;
use crate::{
    Cause, Cell, Contents, Data, Job, Key, Outcome, Port, Program, Resource, RunError, Setup, Stage,
};

/// The vertex shader and the fragment shader, each with the declarations of its module.
struct Pair<'a> {
    programs: [&'a Program; 2],
    views: &'a [View<'a, 'a>; 2],
}

/// Tests whether the modules `variant` may replace `original`. In each, the first has the vertex shader and the second
/// the fragment shader, which are called `entries`.
pub fn check_sequence(
    original: [&Binary<'_>; 2],
    variant: [&Binary<'_>; 2],
    entries: [&str; 2],
    settings: &Settings,
) -> Verdict {
    let reference = Reference { settings: settings.clone(), entries: Vec::new() };
    reference.check_sequence(original, variant, entries).unwrap_or_else(Verdict::Unknown)
}

impl Reference {
    fn runnable_suites(&self, binary: &Binary<'_>, entry: &str, stage: Stage) -> Result<Vec<Suite>> {
        let setup = Setup { entry: Some(entry.into()), stage: Some(stage), ..self.settings.setup.clone() };
        let mut suites = Self::suites(binary, &setup, &self.settings)?;
        let is_fatal =
            |stop: &&RunError| stop.cause == Cause::Unsupported || suites[0].found.trials.is_empty();
        if let Some(stop) = suites[0].found.failure.as_ref().map(|failure| &failure.1).filter(is_fatal) {
            let noun = if stage == Stage::Vertex { "vertex" } else { "fragment" };
            return Err(about(&format!("the {noun} shader cannot be run"), &stop.diagnostic));
        }
        suites.retain(|suite| !suite.found.trials.is_empty());
        Ok(suites)
    }

    fn check_sequence(
        &self,
        original: [&Binary<'_>; 2],
        variant: [&Binary<'_>; 2],
        entries: [&str; 2],
    ) -> Result<Verdict> {
        let vertices = self.runnable_suites(original[0], entries[0], Stage::Vertex)?;
        let fragments = self.runnable_suites(original[1], entries[1], Stage::Fragment)?;
        let views = [original, variant].map(|binaries| binaries.map(View::new));
        let (mut agreement, mut doubts, mut covered) = (Agreement::default(), Vec::new(), Vec::new());
        for suites in side_by_side(&vertices, &fragments) {
            let load = |at: usize| Program::new(variant[at], suites[at].program.setup());
            let programs = [load(0)?, load(1)?];
            let first = Pair { programs: suites.map(|suite| &suite.program), views: &views[0] };
            let second = Pair { programs: programs.each_ref(), views: &views[1] };
            for [vertex, (job, _)] in side_by_side(&suites[0].found.trials, &suites[1].found.trials) {
                let witness = |difference| Witness {
                    setup: first.programs[1].setup().clone(),
                    job: job.clone(),
                    subgroup_size: self.settings.subgroup_size,
                    difference,
                };
                match self.try_sequence([&first, &second], vertex, job)? {
                    (Finding::Differs(difference), _) => {
                        return Ok(Verdict::Different(witness(difference).into()));
                    }
                    (Finding::Doubts(difference), _) => doubts.push(witness(difference)),
                    (Finding::Open, _) => agreement.set_aside += 1,
                    (Finding::Agrees, reached) => {
                        agreement.jobs += 1;
                        covered.resize(reached.len().max(covered.len()), false);
                        covered.iter_mut().zip(reached).for_each(|(covered, now)| *covered |= now);
                    }
                }
            }
        }
        if doubts.len() > agreement.jobs {
            return Ok(Verdict::Different(doubts.swap_remove(0).into()));
        } else if agreement.jobs == 0 {
            let message =
                format!("in every job, the fragment shader uses an undefined input, or {SET_ASIDE}");
            return Err(Diagnostic::new("inconclusive", message));
        }
        let (blocks, covered) = (covered.len(), covered.iter().filter(|&&covered| covered).count());
        Ok(Verdict::Same(Agreement {
            set_aside: agreement.set_aside + doubts.len(),
            blocks,
            covered,
            ..agreement
        }))
    }

    /// Runs one job of each stage. Also returns, for each block of both stages, whether the original reached it.
    fn try_sequence(
        &self,
        [first, second]: [&Pair<'_>; 2],
        (vertex_job, expected): &(Job, Outcome),
        fragment_job: &Job,
    ) -> Result<(Finding, Vec<bool>)> {
        let vertex_job = self.completed(vertex_job, second.programs[0]);
        let actual = match self.run_variant(second.programs[0], &vertex_job, &InputBounds::new(), expected)? {
            Ok(actual) => actual,
            Err(finding) => return Ok((finding, Vec::new())),
        };
        let visible = [first.without_varyings(expected), second.without_varyings(&actual)];
        let of_vertices =
            self.judge([first.programs[0], second.programs[0]], &vertex_job, visible.each_ref());
        if matches!(of_vertices, Finding::Differs(_) | Finding::Doubts(_)) {
            return Ok((of_vertices, Vec::new()));
        }

        let (job, bounds) = first.feed(expected, fragment_job);
        let Ok(mut shaded) =
            self.settings.interpreter().watch_with_bounds(first.programs[1], &job, &bounds, &mut ())
        else {
            return Ok((Finding::Open, Vec::new()));
        };
        shaded.tipped |= expected.tipped || actual.tipped;
        let (other_job, bounds) = second.feed(&actual, fragment_job);
        let other_job = self.completed(&other_job, second.programs[1]);
        let finding = match self.run_variant(second.programs[1], &other_job, &bounds, &shaded)? {
            Ok(other) => self.judge([first.programs[1], second.programs[1]], &job, [&shaded, &other]),
            Err(finding) => finding,
        };
        Ok((finding, [&expected.covered[..], &shaded.covered].concat()))
    }
}

/// Each item of the longer list with one of the shorter, which repeats.
fn side_by_side<'a, T>(first: &'a [T], second: &'a [T]) -> impl Iterator<Item = [&'a T; 2]> {
    first.iter().cycle().zip(second.iter().cycle()).take(first.len().max(second.len())).map(Into::into)
}

impl Pair<'_> {
    /// Whether the byte at `offset` of an input or output of the stage at `at` has `decoration`, through its variable
    /// or through the member of a block that holds it.
    fn has(&self, at: usize, resource: &Resource, offset: usize, decoration: Decoration) -> bool {
        let view = &self.views[at];
        let pointee = view.pointer_of(resource.id).and_then(|pointer| pointer.pointee);
        let mut member = pointee.zip(self.member_at(at, resource, offset as u32)).into_iter();
        view.is_decorated(resource.id, decoration)
            || member.any(|(ty, member)| {
                view.member_decoration(view.without_arrays(ty), member as u32, decoration).is_some()
            })
    }

    /// The position in its block of the member that holds the byte at `offset`.
    fn member_at(&self, at: usize, resource: &Resource, mut offset: u32) -> Option<usize> {
        let (interface, mut ty) = (self.programs[at].interface(), resource.ty);
        if !self.views[at].is_decorated(resource.id, Decoration::Location) {
            // Each member is a resource of its own.
            let is_earlier = |other: &&Resource| other.id == resource.id && other.offset < resource.offset;
            return Some(interface.resources.iter().filter(is_earlier).count());
        }
        while let Kind::Array(elements) = interface.types[ty].kind {
            (ty, offset) = (elements.ty, offset % elements.stride.max(1));
        }
        let Kind::Struct(members) = &interface.types[ty].kind else { return None };
        members
            .iter()
            .position(|it| offset.checked_sub(it.offset).is_some_and(|at| at < interface.types[it.ty].size))
    }

    /// What the vertex shader gives to others than the fragment shader.
    fn without_varyings(&self, outcome: &Outcome) -> Outcome {
        let (mut outcome, interface) = (outcome.clone(), self.programs[0].interface());
        for output in &interface.resources {
            let Key::Output(port @ Port::Location { .. }) = output.key else { continue };
            let (captured, others): (Vec<_>, Vec<_>) = interface
                .components(output.ty, port)
                .into_iter()
                .partition(|part| self.has(0, output, part.offset, Decoration::Offset));
            if captured.is_empty() {
                outcome.resources.remove(&output.key);
            } else if let Some(Contents { bytes, error_bound }) = outcome.resources.get_mut(&output.key) {
                for vertex in (0..bytes.len()).step_by(interface.types[output.ty].size as usize) {
                    for part in &others {
                        Cell::UNDEFINED.write(
                            bytes,
                            error_bound,
                            vertex + part.offset,
                            part.scalar.size() as usize,
                        );
                    }
                }
            }
        }
        outcome
    }

    /// Puts the corners of the scalar at `offset` of an input in the order that stands for its interpolation.
    fn reorder<T>(&self, corners: &mut [T; 3], input: &Resource, offset: usize) {
        let has = |decoration| self.has(1, input, offset, decoration);
        if has(Decoration::Flat) || has(Decoration::PerVertexKHR) {
            return;
        }
        corners.swap(0, has(Decoration::NoPerspective).into());
        corners.rotate_left(if has(Decoration::Sample) { 2 } else { has(Decoration::Centroid).into() });
    }

    /// The fragment job, with the outputs of `vertices` as its inputs.
    fn feed(&self, vertices: &Outcome, job: &Job) -> (Job, InputBounds) {
        let [producer, consumer] = self.programs.map(Program::interface);
        let mut corners = BTreeMap::new();
        for output in &producer.resources {
            let (Key::Output(port), Some(contents)) = (output.key, vertices.resources.get(&output.key))
            else {
                continue;
            };
            let size = producer.types[output.ty].size as usize;
            for part in producer.components(output.ty, port) {
                let cell = |corner: usize| {
                    contents
                        .cell(corner * size % contents.bytes.len() + part.offset, part.scalar.size() as usize)
                };
                corners.insert((part.location, part.component), [0, 1, 2].map(cell));
            }
        }
        let (mut job, mut bounds) = (job.clone(), InputBounds::new());
        for input in &consumer.resources {
            let Key::Input(port @ Port::Location { .. }) = input.key else { continue };
            // An input that is per vertex is one value, whose elements are the corners.
            let elements = consumer.types[input.ty]
                .elements()
                .filter(|_| self.has(1, input, 0, Decoration::PerVertexKHR));
            let size = consumer.types[input.ty].size as usize;
            let (ty, stride, count) = match elements {
                Some(elements) => {
                    (elements.ty, elements.stride as usize, elements.count.unwrap_or(0).min(3) as usize)
                }
                None => (input.ty, size, 3),
            };
            let (mut bytes, bounds) =
                (vec![0; size.max(stride * count)], bounds.entry(input.key).or_default());
            for part in consumer.components(ty, port) {
                let mut cells = corners.get(&(part.location, part.component)).copied().unwrap_or_default();
                self.reorder(&mut cells, input, part.offset);
                for (corner, cell) in cells.into_iter().enumerate().take(count) {
                    let (offset, size) = (corner * stride + part.offset, part.scalar.size() as usize);
                    cell.unwrap_or(Cell::UNDEFINED).write(&mut bytes, bounds, offset, size);
                }
            }
            job.resources.insert(input.key, Data::Bytes(bytes));
        }
        (job, bounds)
    }
}
