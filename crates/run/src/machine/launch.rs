//! Binds a job, runs its workgroups, and collects the results.

use std::borrow::Cow;

use spirel_core::grammar::StorageClass;

use super::grid::Grid;
use super::memory::Region;
use super::races::History;
use super::subgroup::{Lanes, Subgroup};
use super::{DIVERGENT_BARRIER, InputBounds, Interpreter, Machine, Watcher};
use crate::address::{Addressing, sampler_handle};
use crate::arithmetic::Floats;
use crate::code::{Sharing, Span, Variable};
use crate::types::{Leaf, Scalar};
use crate::{
    Cause, Cell, Contents, Data, ErrorBound, Job, Key, Outcome, Port, Program, Resource, Role, RunError,
    Stage,
};

/// An input or an output, with where its variable is.
struct InterfaceVariable<'a> {
    resource: &'a Resource,
    region: usize,
    size: usize,
    leaves: Vec<Leaf>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        settings: &'a Interpreter,
        program: &'a Program,
        job: &'a Job,
        input_bounds: &'a InputBounds,
    ) -> Result<Machine<'a>, RunError> {
        let code =
            program.code.as_ref().map_err(|error| RunError::new(Cause::Unsupported, error.message()))?;
        let interface = program.interface();
        job.check(interface)?;
        let grid = Grid::new(interface, job, settings.subgroup_size, code.has_square_quads)?;
        let floats = Floats {
            tracks_rounding: settings.tracks_rounding,
            narrows_steps: settings.narrows_steps,
            preserves_specials: interface.preserves_specials,
        };
        let mut outcome = Outcome { covered: vec![false; code.blocks.len()], ..Outcome::default() };
        outcome.covered[0] = true;
        let mut machine = Machine {
            settings,
            program,
            code,
            job,
            input_bounds,
            grid,
            floats,
            regions: Vec::new(),
            group: 0,
            clock: 1,
            last_barrier: 1,
            next_poll: 0,
            outcome,
        };
        machine.check_memory()?;
        let last_variable = code.variables.iter().map(|variable| variable.region).max().unwrap_or(0);
        machine.regions.resize_with(
            Addressing::resource_region(job.resources.len()).max(last_variable + 1),
            Region::default,
        );
        code.variables.iter().for_each(|variable| machine.allot(variable));
        machine.bind()?;
        Ok(machine)
    }

    fn check_memory(&self) -> Result<(), RunError> {
        let (group_size, types) = (self.grid.group_size as u64, &self.program.interface().types);
        let copies =
            |variable: &Variable| if variable.sharing() == Sharing::Invocation { group_size } else { 1 };
        let variables =
            self.code.variables.iter().map(|variable| u64::from(variable.size) * copies(variable));
        let outputs = self.resources().filter(|resource| resource.role == Role::Output);
        let outputs = outputs.map(|resource| u64::from(types[resource.ty].size) * self.grid.records() as u64);
        let bytes = variables
            .chain(outputs)
            .fold(0, u64::saturating_add)
            .saturating_mul(1 + size_of::<ErrorBound>() as u64);
        let needed = bytes.saturating_add(size_of_val(&self.code.registers[..]) as u64 * group_size);
        if needed > self.settings.max_memory {
            let problem = format!(
                "the job needs {needed} bytes of memory, and the limit is {}",
                self.settings.max_memory
            );
            return Err(RunError::new(Cause::MemoryLimit, problem));
        }
        Ok(())
    }

    fn resources(&self) -> std::slice::Iter<'a, Resource> {
        self.program.interface().resources.iter()
    }

    fn allot(&mut self, variable: &'a Variable) {
        let region = self.fresh_region(&variable.name, variable.size as usize, variable.sharing());
        self.regions[variable.region] =
            Region { is_result: variable.class == StorageClass::Output, ..region };
        self.initialize(variable);
    }

    fn fresh_region(&self, name: &'a str, size: usize, sharing: Sharing) -> Region<'a> {
        let can_race = sharing == Sharing::Workgroup && self.grid.group_size > 1;
        let history = can_race.then(|| History::new(size, self.code.granule));
        Region { history, ..Region::undefined(name.into(), size, sharing, self.grid.group_size) }
    }

    fn initialize(&mut self, variable: &Variable) {
        let region = &mut self.regions[variable.region];
        for start in (0..region.bytes.len()).step_by(region.size.max(1)) {
            for &(leaf, cell) in &variable.initial {
                region.write(start + leaf.offset as usize, leaf.size, cell);
            }
        }
    }

    fn variable_region(&self, id: u32) -> Option<usize> {
        self.code.variables.iter().find(|variable| variable.id == id).map(|variable| variable.region)
    }

    /// Gives each of the job's resources its region, and each handle and link its value.
    fn bind(&mut self) -> Result<(), RunError> {
        let keys: Vec<Key> = self.job.resources.keys().copied().collect();
        let region_of = |key| keys.binary_search(&key).map_or(0, Addressing::resource_region);
        for (&key, data) in &self.job.resources {
            let (bytes, resource) = (data.bytes(), self.program.interface().resource(key));
            let name = resource.map_or_else(|| key.to_string().into(), |resource| Cow::from(&resource.name));
            if bytes.len() as u64 > self.code.addressing.reach() {
                return Err(RunError::new(
                    Cause::MemoryLimit,
                    format!("`{name}` is too large for the interpreter's pointers"),
                ));
            }
            let may_be_written = match resource.map(|resource| resource.role) {
                Some(Role::Local) => {
                    self.regions[region_of(key)] =
                        Region { name, ..self.fresh_region("", bytes.len(), Sharing::Workgroup) };
                    continue;
                }
                Some(Role::Image { ty, .. }) => ty.storage || ty.texel.is_none(),
                role => matches!(role, None | Some(Role::Storage)),
            };
            let can_race = may_be_written && self.settings.tracks_races && self.grid.invocations > 1;
            self.regions[region_of(key)] = Region {
                name,
                bytes: bytes.into(),
                size: bytes.len(),
                image: if let Data::Image(image) = data { Some(image) } else { None },
                history: can_race.then(|| History::new(bytes.len(), self.code.granule)),
                is_result: true,
                ..Region::default()
            };
        }
        for link in &self.job.links {
            let address = Cell::exact(self.code.addressing.start_of(region_of(link.to)));
            self.regions[region_of(link.from)].write(link.offset as usize, 8, address);
        }
        for resource in self.resources() {
            let (Key::Image(binding) | Key::Sampler(binding)) = resource.key else { continue };
            let (Some(region), handle) = (self.variable_region(resource.id), self.handle(resource.key))
            else {
                continue;
            };
            let (region, offset) = (&mut self.regions[region], 8 * binding.element as usize);
            // A combined image and sampler is bound twice: once as each.
            if offset + 8 <= region.size {
                region.write(offset, 8, Cell::exact(region.read(offset, 8).bits | handle));
            }
        }
        Ok(())
    }

    fn region_of(&self, key: Key) -> usize {
        Addressing::resource_region(self.job.resources.range(..key).count())
    }

    /// What stands for a resource in a register: a handle or an address.
    fn handle(&self, key: Key) -> u64 {
        match self.job.resources[&key] {
            Data::Bytes(_) => self.code.addressing.start_of(self.region_of(key)),
            Data::Image(_) => self.region_of(key) as u64,
            Data::Sampler(sampler) => sampler_handle(sampler),
        }
    }

    /// Gives a subgroup the job's buffers and the kernel's arguments.
    fn connect(&self, subgroup: &mut Subgroup) {
        for &(slot, key) in &self.code.buffers {
            subgroup.fill(Span::one(slot), &[Cell::exact(self.handle(key))]);
        }
        let arguments = self.resources().filter(|resource| matches!(resource.key, Key::Argument(_)));
        for (resource, &(span, is_pointer)) in arguments.zip(&self.code.arguments) {
            if is_pointer || resource.role != Role::Value {
                subgroup.fill(span, &[Cell::exact(self.handle(resource.key))]);
                continue;
            }
            let (region, leaves) = (
                &self.regions[self.region_of(resource.key)],
                self.program.interface().types.leaves(resource.ty, 0),
            );
            subgroup.fill(
                span,
                &leaves.iter().map(|leaf| region.read(leaf.offset as usize, leaf.size)).collect::<Vec<_>>(),
            );
        }
    }

    pub(super) fn run(&mut self, watcher: &mut impl Watcher) -> Result<(), RunError> {
        for function in 1..=self.code.initializers {
            let (mut alone, block) =
                (Subgroup::new(&self.code.registers, 0, 1), self.code.functions[function] as usize);
            self.outcome.covered[block] = true;
            alone.launch_alone(function, self.code.blocks[block] as usize);
            self.advance(&mut alone, watcher)?;
            self.clock += 1;
        }
        let (group_size, width) = (self.grid.group_size, self.settings.subgroup_size as usize);
        let mut subgroups: Vec<_> = (0..group_size)
            .step_by(width)
            .map(|first| Subgroup::new(&self.code.registers, first, width.min(group_size - first)))
            .collect();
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
        let (outputs, inputs): (Vec<_>, Vec<_>) = self
            .resources()
            .chain(&self.code.derived)
            .filter_map(to_variable)
            .partition(|variable| variable.resource.role == Role::Output);
        if self.program.interface().stage == Stage::Fragment {
            self.outcome.discarded = vec![false; self.grid.records()];
        }

        for group in 0..self.grid.invocations.div_ceil(group_size as u64) {
            self.group = group;
            if group > 0 {
                self.reset();
            }
            let count = (self.grid.invocations - self.grid.number(group, 0)).min(group_size as u64) as usize;
            for subgroup in &mut subgroups {
                let lanes = Lanes::below(width.min(count - subgroup.first));
                let outside = lanes.filter(|lane| self.grid.record(group, subgroup.first + lane).is_none());
                subgroup.launch(lanes, Lanes(outside.map(|lane| 1 << lane).sum()));
                if group == 0 || !self.code.arguments.is_empty() {
                    self.connect(subgroup);
                }
            }
            inputs.iter().for_each(|input| (0..count).for_each(|local| self.feed(input, local)));
            self.run_workgroup(&mut subgroups, watcher)?;
            self.collect(&outputs, &subgroups[0]);
        }
        Ok(())
    }

    /// Readies memory for the next workgroup.
    fn reset(&mut self) {
        for region in self.regions.iter_mut().filter(|region| region.sharing == Sharing::Workgroup) {
            region.forget(0);
            region.history.iter_mut().for_each(History::clear);
        }
        for variable in &self.code.variables {
            if matches!(variable.class, StorageClass::Private | StorageClass::Output) {
                self.regions[variable.region].error_bound.fill(ErrorBound::UNDEFINED);
                self.regions[variable.region].undef_store = None;
            }
            if variable.sharing() != Sharing::Job {
                self.initialize(variable);
            }
        }
    }

    fn run_workgroup(
        &mut self,
        subgroups: &mut [Subgroup],
        watcher: &mut impl Watcher,
    ) -> Result<(), RunError> {
        loop {
            subgroups.iter_mut().try_for_each(|subgroup| self.advance(subgroup, watcher))?;
            let Some(waiting) = subgroups.iter().find(|subgroup| !subgroup.active.is_empty()) else {
                return Ok(());
            };
            if let Some(stray) =
                subgroups.iter().find(|other| other.active.is_empty() || other.next != waiting.next)
            {
                return Err(self.stop(
                    Cause::UndefinedBehavior,
                    waiting.next - 1,
                    stray.first,
                    DIVERGENT_BARRIER,
                ));
            }
            self.clock += 1;
            self.last_barrier = self.clock;
        }
    }

    /// Writes one invocation's value of an input.
    fn feed(
        &mut self,
        InterfaceVariable { resource, region, size, leaves }: &InterfaceVariable<'_>,
        local: usize,
    ) {
        let interface = self.program.interface();
        let derived = match resource.key {
            Key::Input(Port::BuiltIn(built_in)) => self.grid.built_in(built_in, self.group, local),
            _ => None,
        };
        let bytes = self.job.resources.get(&resource.key).map_or(&[][..], Data::bytes);
        let bounds = self.input_bounds.get(&resource.key).map_or(&[][..], Vec::as_slice);
        for (position, leaf) in leaves.iter().enumerate() {
            let scalar = interface.types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
            let given = |record: usize| {
                Cell::read(bytes, bounds, record * size + leaf.offset as usize, leaf.size as usize)
            };
            let cell = match (derived, scalar, interface.stage) {
                (Some(numbers), ..) => {
                    Cell::exact(scalar.encode(numbers.get(position).copied().unwrap_or(0.0)))
                }
                _ if bytes.len() == *size => given(0),
                (_, _, Stage::Vertex) => given(self.grid.number(self.group, local) as usize),
                (_, Scalar::Float(width), Stage::Fragment) if !resource.is_flat(leaf.offset) => {
                    self.interpolate([0, 1, 2].map(given), width, local)
                }
                _ => given(0),
            };
            let region = &mut self.regions[*region];
            region.write(local * region.stride + (resource.offset + leaf.offset) as usize, leaf.size, cell);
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

    /// Copies out the outputs of the vertices or fragments that have just run.
    fn collect(&mut self, outputs: &[InterfaceVariable<'_>], subgroup: &Subgroup) {
        let places =
            || subgroup.launched.filter_map(|lane| Some((lane, self.grid.record(self.group, lane)?)));
        for (_, record) in places().filter(|&(lane, _)| subgroup.discarded.has(lane)) {
            self.outcome.discarded.get_mut(record).into_iter().for_each(|discarded| *discarded = true);
        }
        for &InterfaceVariable { resource, region, size, .. } in outputs {
            let (region, total) = (&self.regions[region], size * self.grid.records());
            let unwritten =
                || Contents { bytes: vec![0; total], error_bound: vec![ErrorBound::UNDEFINED; total] };
            let contents = self.outcome.resources.entry(resource.key).or_insert_with(unwritten);
            for (lane, record) in places().filter(|&(lane, _)| total > 0 && !subgroup.discarded.has(lane)) {
                let from = lane * region.stride + resource.offset as usize;
                contents.bytes[record * size..][..size].copy_from_slice(&region.bytes[from..][..size]);
                contents.error_bound[record * size..][..size]
                    .copy_from_slice(&region.error_bound[from..][..size]);
            }
        }
        for output in outputs {
            let undef_store = self.regions[output.region].lasting_undef_store();
            if undef_store.is_some_and(|undef_store| !subgroup.discarded.has(undef_store.local)) {
                self.report_undef_store(output.region);
            }
        }
    }

    fn report_undef_store(&mut self, region: usize) {
        let region = &self.regions[region];
        if let (Some(undef_store), None) = (region.lasting_undef_store(), &self.outcome.undefined) {
            let running = std::mem::replace(&mut self.group, undef_store.group);
            let problem = format!("an undefined value reaches `{}`", region.name);
            self.outcome.undefined = Some(
                self.stop(Cause::UndefinedBehavior, undef_store.action, undef_store.local, &problem)
                    .diagnostic,
            );
            self.group = running;
        }
    }

    pub(super) fn finish(mut self) -> Outcome {
        for (position, &key) in self.job.resources.keys().enumerate() {
            let region = Addressing::resource_region(position);
            self.report_undef_store(region);
            // A pointer that the executor wrote does not count as a change, and a driver would have another address
            // there.
            let is_read_only = self
                .program
                .interface()
                .resource(key)
                .is_some_and(|resource| matches!(resource.role, Role::Uniform | Role::Value));
            let changes = std::mem::take(&mut self.regions[region]).into_changes().filter(|_| !is_read_only);
            self.outcome.resources.extend(changes.map(|contents| (key, contents)));
        }
        self.outcome.printed.sort_by_key(|printed| printed.invocation);
        self.outcome
    }
}
