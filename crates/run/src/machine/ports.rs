//! Feeds the inputs of invocations, and collects their outputs.

use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault};
use crate::arithmetic::mixed::rounded;
use crate::code::{Numbers, Sharing, Slot};
use crate::types::{Leaf, Scalar};
use crate::{Cause, Cell, Contents, Data, ErrorBound, Key, Port, Resource, Role, Stage};

/// How far from the offset that a shader asks for a device may interpolate, in pixels.
const OFFSET_STEP: f64 = 1.0 / 16.0;

/// An input or an output, with where its variable is.
pub(super) struct InterfaceVariable<'a> {
    resource: &'a Resource,
    region: usize,
    size: usize,
    leaves: Vec<Leaf>,
}

impl InterfaceVariable<'_> {
    /// Where the value for a vertex or a primitive starts in the variable.
    fn start_of(&self, element: usize) -> usize {
        self.resource.offset as usize
            + self.resource.arrayed.map_or(0, |arrayed| arrayed.stride as usize * element)
    }
}

impl<'a> Machine<'a> {
    /// The inputs, and the outputs.
    pub(super) fn interface_variables(&self) -> (Vec<InterfaceVariable<'a>>, Vec<InterfaceVariable<'a>>) {
        let types = &self.program.interface().types;
        let to_variable = |resource: &'a Resource| {
            let region = self
                .variable_region(resource.id)
                .filter(|_| matches!(resource.role, Role::Input { .. } | Role::Output))?;
            Some(InterfaceVariable {
                resource,
                region,
                size: types[resource.ty].size as usize,
                leaves: types.leaves(resource.ty, 0),
            })
        };
        self.resources()
            .chain(&self.code.derived)
            .filter_map(to_variable)
            .partition(|variable| variable.resource.role != Role::Output)
    }

    /// Writes the inputs of the first `count` invocations of the workgroup.
    pub(super) fn feed_all(&mut self, count: usize) {
        let inputs = std::mem::take(&mut self.inputs);
        for input in &inputs {
            let copies = if self.regions[input.region].sharing == Sharing::Invocation { count } else { 1 };
            (0..copies).for_each(|local| self.feed(input, local));
        }
        self.inputs = inputs;
    }

    fn feed(
        &mut self,
        input @ InterfaceVariable { resource, region, size, leaves }: &InterfaceVariable<'_>,
        local: usize,
    ) {
        let interface = self.program.interface();
        let derived = match resource.key {
            Key::Input(Port::BuiltIn(built_in)) => self.grid.built_in(built_in, self.group, local),
            _ => None,
        };
        // Only its region has the addresses that links stand for.
        let is_linked = self.job.links.iter().any(|link| link.from == resource.key);
        let linked = is_linked.then(|| self.regions[self.region_of(resource.key)].bytes.to_vec());
        let bytes =
            linked.as_deref().or(self.job.resources.get(&resource.key).map(Data::bytes)).unwrap_or_default();
        let bounds = self.input_bounds.get(&resource.key).map_or(&[][..], Vec::as_slice);
        let (elements, records) =
            (self.job.values_in_unit(interface, resource), bytes.len() / (*size).max(1));
        for element in 0..elements {
            for (position, leaf) in leaves.iter().enumerate() {
                let scalar = interface.types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
                let given = |record: usize| {
                    Cell::read(bytes, bounds, record * size + leaf.offset as usize, leaf.size as usize)
                };
                let cell = match (derived, scalar, interface.stage) {
                    (Some(numbers), ..) => {
                        Cell::exact(scalar.encode(numbers.get(position).copied().unwrap_or(0.0)))
                    }
                    _ if records == 1 => given(0),
                    (_, Scalar::Float(width), Stage::Fragment) if !resource.is_flat(leaf.offset) => {
                        self.interpolate([0, 1, 2].map(given), width, local)
                    }
                    (_, _, Stage::Fragment) => given(0),
                    _ => given((self.grid.unit(self.group, local) * elements + element) % records),
                };
                let region = &mut self.regions[*region];
                region.write(
                    local * region.stride + input.start_of(element) + leaf.offset as usize,
                    leaf.size,
                    cell,
                );
            }
        }
    }

    /// Changes an invocation's value of a scalar input, if the entry point has it.
    pub(super) fn set_input(&mut self, key: Key, local: usize, cell: Cell) {
        for input in self.inputs.iter().filter(|input| input.resource.key == key) {
            let region = &mut self.regions[input.region];
            input
                .leaves
                .iter()
                .for_each(|leaf| region.write(local * region.stride + input.start_of(0), leaf.size, cell));
        }
    }

    fn interpolate(&self, corners: [Cell; 3], width: u8, local: usize) -> Cell {
        if corners == [corners[0]; 3] {
            return corners[0];
        }
        let ([origin, right, below], [x, y]) =
            (corners.map(|cell| cell.float(width)), self.grid.position(self.group, local));
        let bits = Scalar::Float(width).encode(origin + (right - origin) * x + (below - origin) * y);
        let own = self.floats.error_of_sum(origin.abs() + right.abs() + below.abs(), width);
        let bounds = corners.map(|cell| cell.error_bound);
        let error_bound = match bounds.into_iter().max().unwrap_or_default() {
            ErrorBound::EXACT => own,
            worst if worst >= ErrorBound::UNSURE => worst,
            // No corner has a weight above 1.
            worst => {
                worst.max(ErrorBound::within(bounds.into_iter().chain([own]).map(ErrorBound::distance).sum()))
            }
        };
        Cell { bits, error_bound }
    }

    /// An input is a plane, so its values in the quad give its value at any offset from a pixel's centre.
    pub(super) fn interpolate_at(
        &mut self,
        subgroup: &mut Subgroup,
        result: Numbers,
        pointer: Slot,
        offset: Numbers,
    ) -> Faulty {
        let size = result.scalar.size();
        for lane in subgroup.active {
            let place = self.resolve(subgroup, pointer, lane, (size * result.span.len).into())?;
            if self.program.interface().stage != Stage::Fragment {
                return fault(Cause::UndefinedBehavior, lane, "only a fragment shader can interpolate");
            }
            let (region, offsets) =
                (&self.regions[place.region], [0, 1].map(|axis| subgroup[(offset.span.lane(axis), lane)]));
            for (slot, at) in result.span.slots().zip(0..) {
                let in_first_lane = place.after(at * size).offset - lane * region.stride;
                let value = |lane: usize| region.read(in_first_lane + lane * region.stride, size);
                let (own, mut worst) = (value(lane), ErrorBound::EXACT);
                let (mut x, mut distance) = (result.scalar.decode(own.bits), own.error_bound.distance());
                for (across, by) in [1, 2].into_iter().zip(offsets) {
                    let [near, far] = [lane & !across, lane | across].map(value);
                    let (slope, step) = (
                        result.scalar.decode(far.bits) - result.scalar.decode(near.bits),
                        offset.scalar.decode(by.bits),
                    );
                    x += slope * step;
                    distance += slope.abs() * (OFFSET_STEP + by.error_bound.distance())
                        + step.abs() * (near.error_bound.distance() + far.error_bound.distance());
                    worst = worst.max(near.error_bound).max(far.error_bound).max(by.error_bound);
                }
                let cell = rounded(x, distance, result.scalar, None, self.floats);
                subgroup[(slot, lane)] = if worst < ErrorBound::UNSURE {
                    cell
                } else {
                    Cell { error_bound: worst.of_bits(), ..cell }
                };
            }
        }
        Ok(())
    }

    /// Copies out the outputs of the workgroup that has just run, of which `subgroup` is the first.
    pub(super) fn collect(&mut self, subgroup: &Subgroup) {
        if self.program.interface().stage == Stage::Geometry {
            for output in &self.outputs {
                self.tracker.iter_mut().for_each(|tracker| {
                    tracker.settle(output.region, 0, self.regions[output.region].bytes.len(), false)
                });
            }
            return;
        }
        // Where outputs are shared, each workgroup has one copy.
        let places: Vec<_> = match self.grid.is_unit_a_workgroup() {
            true => vec![(0, self.group as usize)],
            false => subgroup
                .launched
                .filter_map(|lane| Some((lane, self.grid.record(self.group, lane)?)))
                .collect(),
        };
        for &(_, record) in places.iter().filter(|&&(lane, _)| subgroup.discarded.has(lane)) {
            self.outcome.discarded.get_mut(record).into_iter().for_each(|discarded| *discarded = true);
        }
        for output @ &InterfaceVariable { resource, region, size, .. } in &self.outputs {
            let (region, elements) =
                (&self.regions[region], resource.arrayed.map_or(1, |arrayed| arrayed.count as usize));
            let total = size * elements * self.job.units();
            let unwritten =
                || Contents { bytes: vec![0; total], error_bound: vec![ErrorBound::UNDEFINED; total] };
            let contents = self.outcome.resources.entry(resource.key).or_insert_with(unwritten);
            if let Some(tracker) = &mut self.tracker {
                for &(lane, _) in &places {
                    tracker.settle(
                        output.region,
                        lane * region.stride,
                        region.size,
                        !subgroup.discarded.has(lane),
                    );
                }
            }
            for &(lane, record) in
                places.iter().filter(|&&(lane, _)| total > 0 && !subgroup.discarded.has(lane))
            {
                for element in 0..elements {
                    let (from, to) = (
                        lane * region.stride + output.start_of(element),
                        (record * elements + element) * size,
                    );
                    contents.bytes[to..][..size].copy_from_slice(&region.bytes[from..][..size]);
                    contents.error_bound[to..][..size].copy_from_slice(&region.error_bound[from..][..size]);
                }
            }
        }
        for at in 0..self.outputs.len() {
            let region = self.outputs[at].region;
            if self.regions[region]
                .lasting_undef_store()
                .is_some_and(|store| !subgroup.discarded.has(store.local))
            {
                self.report_undef_store(region);
            }
        }
    }

    /// Keeps the outputs of one invocation of a geometry shader, and leaves them undefined.
    pub(super) fn emit_vertex(&mut self, local: usize) {
        let mut vertex = Contents::default();
        for at in 0..self.outputs.len() {
            self.report_undef_store(self.outputs[at].region);
            let (output, region) = (&self.outputs[at], &self.regions[self.outputs[at].region]);
            let from = local * region.stride + output.start_of(0);
            self.tracker
                .iter_mut()
                .for_each(|tracker| tracker.settle(output.region, from, output.size, true));
            vertex.bytes.extend(&region.bytes[from..][..output.size]);
            vertex.error_bound.extend(&region.error_bound[from..][..output.size]);
        }
        for output in &self.outputs {
            self.regions[output.region].forget(local);
            self.regions[output.region].undef_store = None;
        }
        self.outcome.steps += vertex.bytes.len() as u64;
        self.vertices.push((self.grid.number(self.group, local), vertex));
    }

    /// Makes the emitted vertices the values of the outputs.
    pub(super) fn collect_vertices(&mut self) {
        self.vertices.sort_by_key(|&(invocation, _)| invocation);
        for (_, vertex) in &self.vertices {
            let mut from = 0;
            for output in &self.outputs {
                let contents = self.outcome.resources.entry(output.resource.key).or_default();
                contents.bytes.extend(&vertex.bytes[from..][..output.size]);
                contents.error_bound.extend(&vertex.error_bound[from..][..output.size]);
                from += output.size;
            }
        }
    }
}
