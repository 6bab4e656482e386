//! Passes the outputs of one stage to the inputs of the next, matched by location and component, with their error
//! bounds.
//!
//! The vertices that a stage made are dealt in turn to the next job's patches, primitives or corners. Any such order is
//! one that an index buffer could give. Built-ins and task payloads are not passed on, as they are compared where they
//! are written.
//!
//! The interpreter has one kind of smooth interpolation. To tell the others from it, each gets the corners in an order
//! of its own.

use std::collections::BTreeMap;

use spirel_core::grammar::{Decoration, Op};
use spirel_core::view::View;

use crate::machine::InputBounds;
use crate::types::Kind;
use crate::{Cell, Contents, Data, Job, Key, Outcome, Port, Program, Resource, Stage};

/// One stage of a pipeline, with the declarations of its module.
#[derive(Clone, Copy)]
pub(super) struct Shader<'a> {
    pub program: &'a Program,
    pub view: &'a View<'a, 'a>,
}

/// The value of each vertex, patch or primitive, by whether it is of a patch, by location and by component.
pub(super) struct Varyings(BTreeMap<(bool, u32, u32), Vec<Cell>>);

impl Shader<'_> {
    /// Whether the byte at `offset` of an input or output has `decoration`, through its variable
    /// or through the member of a block that holds it.
    fn has(&self, resource: &Resource, offset: usize, decoration: Decoration) -> bool {
        let view = self.view;
        let pointee = view.pointer_of(resource.id).and_then(|pointer| pointer.pointee);
        let mut member = pointee.zip(self.member_at(resource, offset as u32)).into_iter();
        view.is_decorated(resource.id, decoration)
            || member.any(|(ty, member)| {
                view.member_decoration(view.without_arrays(ty), member as u32, decoration).is_some()
            })
    }

    /// The position in its block of the member that holds the byte at `offset`.
    fn member_at(&self, resource: &Resource, mut offset: u32) -> Option<usize> {
        let (interface, mut ty) = (self.program.interface(), resource.ty);
        if let Some(member) = resource.member {
            return Some(member as usize);
        }
        while let Kind::Array(elements) = interface.types[ty].kind {
            (ty, offset) = (elements.ty, offset % elements.stride.max(1));
        }
        let Kind::Struct(members) = &interface.types[ty].kind else { return None };
        members
            .iter()
            .position(|it| offset.checked_sub(it.offset).is_some_and(|at| at < interface.types[it.ty].size))
    }

    /// What it gives to others than the next stage.
    pub fn without_varyings(&self, outcome: &Outcome) -> Outcome {
        let (mut outcome, interface) = (outcome.clone(), self.program.interface());
        for output in &interface.resources {
            let Key::Output(port @ (Port::Location { .. } | Port::Patch { .. })) = output.key else {
                continue;
            };
            let (captured, others): (Vec<_>, Vec<_>) = interface
                .components(output.ty, port)
                .into_iter()
                .partition(|part| self.has(output, part.offset, Decoration::Offset));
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

    /// What it gives to the next stage. Of a mesh, that is the first workgroup's vertices and first primitive.
    pub fn varyings(&self, outcome: &Outcome) -> Varyings {
        let (interface, mut varyings) = (self.program.interface(), BTreeMap::new());
        let mesh = outcome.emitted.iter().find(|emission| emission.op == Op::SetMeshOutputsEXT);
        let vertices =
            mesh.and_then(|it| it.operands.first()).map_or(usize::MAX, |count| count.cell.bits as usize);
        for output in &interface.resources {
            let (Key::Output(port), Some(contents)) = (output.key, outcome.resources.get(&output.key)) else {
                continue;
            };
            let size = interface.types[output.ty].size.max(1) as usize;
            let count =
                if output.arrayed.is_some_and(|arrayed| arrayed.per_primitive) { 1 } else { vertices };
            for part in interface.components(output.ty, port) {
                let cell = |record| contents.cell(record * size + part.offset, part.scalar.size() as usize);
                let place = (matches!(port, Port::Patch { .. }), part.location, part.component);
                varyings.insert(place, (0..count).map_while(cell).collect());
            }
        }
        Varyings(varyings)
    }

    /// The order of the corners that stands for the interpolation of the scalar at `offset` of a fragment's input.
    fn corners(&self, input: &Resource, offset: usize) -> [usize; 3] {
        let (has, mut corners) = (|decoration| self.has(input, offset, decoration), [0, 1, 2]);
        if !has(Decoration::Flat) && !has(Decoration::PerVertexKHR) {
            corners.swap(0, has(Decoration::NoPerspective).into());
            corners.rotate_left(if has(Decoration::Sample) { 2 } else { has(Decoration::Centroid).into() });
        }
        corners
    }

    /// `job`, with `varyings` as its inputs.
    pub fn feed(&self, varyings: &Varyings, job: &Job) -> (Job, InputBounds) {
        let (interface, mut job, mut bounds) = (self.program.interface(), job.clone(), InputBounds::new());
        let is_fragment = interface.stage == Stage::Fragment;
        for input in &interface.resources {
            let Key::Input(port @ (Port::Location { .. } | Port::Patch { .. })) = input.key else { continue };
            let (size, each) =
                (interface.types[input.ty].size as usize, job.values_in_unit(interface, input));
            // A fragment's input that is per vertex is one value, whose elements are the corners.
            let elements =
                interface.types[input.ty].elements().filter(|_| self.has(input, 0, Decoration::PerVertexKHR));
            let (ty, stride, count) = match elements {
                Some(elements) => {
                    (elements.ty, elements.stride as usize, elements.count.unwrap_or(0).min(3) as usize)
                }
                None => (input.ty, size, if is_fragment { 3 } else { each * job.units() }),
            };
            // A module may declare fewer control points than a patch has.
            let dealt = if input.arrayed.is_some() && interface.stage.has_patches() {
                job.patch_vertices as usize
            } else {
                each
            };
            let (mut bytes, bounds) =
                (vec![0; size.max(stride * count)], bounds.entry(input.key).or_default());
            for part in interface.components(ty, port) {
                let place = (matches!(port, Port::Patch { .. }), part.location, part.component);
                let (cells, corners) =
                    (varyings.0.get(&place).map_or(&[][..], Vec::as_slice), self.corners(input, part.offset));
                for at in 0..count {
                    let source = corners
                        .get(at)
                        .copied()
                        .filter(|_| is_fragment)
                        .unwrap_or(at / each * dealt + at % each);
                    let cell = cells.get(source % cells.len().max(1)).copied().unwrap_or(Cell::UNDEFINED);
                    cell.write(&mut bytes, bounds, at * stride + part.offset, part.scalar.size() as usize);
                }
            }
            job.resources.insert(input.key, Data::Bytes(bytes));
        }
        (job, bounds)
    }
}
