//! Binds a job, runs its workgroups, and collects the results.

use std::borrow::Cow;

use spirel_core::grammar::StorageClass;

use super::flow::Tracker;
use super::grid::Grid;
use super::memory::Region;
use super::races::History;
use super::subgroup::{Lanes, Subgroup};
use super::{DIVERGENT_BARRIER, InputBounds, Interpreter, Machine, Watcher};
use crate::address::{Addressing, sampler_handle};
use crate::arithmetic::Floats;
use crate::code::{Sharing, Span, Variable};
use crate::module::cause_of;
use crate::{
    Binding, Cause, Cell, Data, ErrorBound, Job, Key, Outcome, Program, Resource, Role, RunError, Stage,
};

impl<'a> Machine<'a> {
    pub(super) fn new(
        settings: &'a Interpreter,
        program: &'a Program,
        job: &'a Job,
        input_bounds: &'a InputBounds,
    ) -> Result<Machine<'a>, RunError> {
        let code = program.code.as_ref().map_err(|error| RunError::new(cause_of(error), error.message()))?;
        let interface = program.interface();
        job.check(interface)?;
        let subgroup_size = interface.subgroup_size.unwrap_or(settings.subgroup_size);
        let grid = Grid::new(interface, job, subgroup_size, code.has_square_quads)?;
        let floats = Floats {
            tracks_rounding: settings.tracks_rounding,
            trusts_rounding: settings.trusts_rounding,
            narrows_steps: settings.narrows_steps,
            preserves_specials: interface.preserves_specials,
            controls: code.float_controls,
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
            inputs: Vec::new(),
            outputs: Vec::new(),
            vertices: Vec::new(),
            tables: Default::default(),
            queries: Vec::new(),
            turns: Default::default(),
            closest: Default::default(),
            tracker: None,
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
        machine.tracker = settings.tracks_flow.then(|| Tracker::new(code, machine.regions.len()));
        (machine.inputs, machine.outputs) = machine.interface_variables();
        Ok(machine)
    }

    fn check_memory(&self) -> Result<(), RunError> {
        let (group_size, types) = (self.grid.group_size as u64, &self.program.interface().types);
        let copies =
            |variable: &Variable| if variable.sharing == Sharing::Invocation { group_size } else { 1 };
        let variables =
            self.code.variables.iter().map(|variable| u64::from(variable.size) * copies(variable));
        let outputs = self.resources().filter(|resource| resource.role == Role::Output);
        let outputs = outputs.map(|resource| {
            let elements = resource.arrayed.map_or(1, |arrayed| arrayed.count);
            (u64::from(types[resource.ty].size) * u64::from(elements)).saturating_mul(self.job.units() as u64)
        });
        let bytes = variables
            .chain(outputs)
            .fold(0, u64::saturating_add)
            .saturating_mul(1 + size_of::<ErrorBound>() as u64);
        let shared = self.code.variables.iter().filter(|variable| variable.sharing == Sharing::Workgroup);
        let local = self.resources().filter(|resource| resource.role == Role::Local);
        let local = local.filter_map(|resource| self.job.resources.get(&resource.key));
        let sizes = shared
            .map(|variable| u64::from(variable.size))
            .chain(local.map(|data| data.bytes().len() as u64));
        let histories =
            sizes.filter(|_| group_size > 1).map(|size| History::size_of_complete(size, self.code.granule));
        let registers = size_of_val(&self.code.registers[..]) as u64 * group_size;
        let needed = histories.fold(bytes.saturating_add(registers), u64::saturating_add);
        if needed > self.settings.max_memory {
            let problem = format!(
                "the job needs {needed} bytes of memory, and the limit is {}",
                self.settings.max_memory
            );
            return Err(RunError::new(Cause::MemoryLimit, problem));
        }
        Ok(())
    }

    pub(super) fn resources(&self) -> std::slice::Iter<'a, Resource> {
        self.program.interface().resources.iter()
    }

    fn allot(&mut self, variable: &'a Variable) {
        let Variable { class, size, sharing, unwritten, .. } = *variable;
        let forbids_races = class == StorageClass::Workgroup;
        let mut region = self.fresh_region(&variable.name, size as usize, sharing, unwritten);
        region.history.take_if(|_| !forbids_races && !self.settings.tracks_races);
        let is_result =
            self.resources().any(|resource| resource.id == variable.id && resource.role == Role::Output);
        self.regions[variable.region] = Region { is_result, forbids_races, ..region };
        self.initialize(variable);
    }

    fn fresh_region(
        &self,
        name: &'a str,
        size: usize,
        sharing: Sharing,
        unwritten: ErrorBound,
    ) -> Region<'a> {
        let can_race = sharing == Sharing::Workgroup && self.grid.group_size > 1;
        let history = can_race.then(|| History::complete(size, self.code.granule));
        Region { history, ..Region::undefined(name.into(), size, sharing, self.grid.group_size, unwritten) }
    }

    fn initialize(&mut self, variable: &Variable) {
        let region = &mut self.regions[variable.region];
        for start in (0..region.bytes.len()).step_by(region.size.max(1)) {
            for &(leaf, cell) in &variable.initial {
                region.write(start + leaf.offset as usize, leaf.size, cell);
            }
        }
    }

    pub(super) fn variable_region(&self, id: u32) -> Option<usize> {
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
                    self.regions[region_of(key)] = Region {
                        name,
                        forbids_races: true,
                        ..self.fresh_region("", bytes.len(), Sharing::Workgroup, ErrorBound::UNDEFINED)
                    };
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
                history: can_race.then(|| History::brief(bytes.len(), self.code.granule)),
                is_result: true,
                is_robust: self.job.robust && matches!(key, Key::Buffer(_) | Key::Image(_)),
                ..Region::default()
            };
        }
        for link in &self.job.links {
            let address = Cell::exact(self.code.addressing.start_of(region_of(link.to)));
            self.regions[region_of(link.from)].write(link.offset as usize, 8, address);
        }
        for resource in self.resources() {
            let (Key::Image(binding) | Key::Sampler(binding) | Key::AccelerationStructure(binding)) =
                resource.key
            else {
                continue;
            };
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

    pub(super) fn region_of(&self, key: Key) -> usize {
        Addressing::resource_region(self.job.resources.range(..key).count())
    }

    /// What stands for a resource in a register: a handle or an address.
    fn handle(&self, key: Key) -> u64 {
        if let Key::AccelerationStructure(Binding { set, binding, element }) = key {
            return u64::from(set) << 48 ^ u64::from(binding) << 16 ^ u64::from(element);
        }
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
        let (group_size, width) = (self.grid.group_size, self.grid.subgroup_size as usize);
        let mut subgroups: Vec<_> = (0..group_size)
            .step_by(width)
            .map(|first| Subgroup::new(&self.code.registers, first, width.min(group_size - first)))
            .collect();
        if self.program.interface().stage == Stage::Fragment {
            self.outcome.discarded = vec![false; self.job.units()];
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
            self.feed_all(count);
            self.run_workgroup(&mut subgroups, watcher)?;
            self.collect(&subgroups[0]);
        }
        Ok(())
    }

    /// Readies memory for the next workgroup.
    fn reset(&mut self) {
        self.queries.clear();
        self.turns.clear();
        self.closest.clear();
        self.clock += 1;
        self.last_barrier = self.clock;
        for region in self.regions.iter_mut().filter(|region| region.sharing == Sharing::Workgroup) {
            region.forget(0);
        }
        for variable in &self.code.variables {
            if variable.sharing != Sharing::Job
                && !matches!(variable.class, StorageClass::Function | StorageClass::Input)
            {
                self.regions[variable.region].error_bound.fill(variable.unwritten);
                self.regions[variable.region].undef_store = None;
            }
            if variable.sharing != Sharing::Job {
                self.initialize(variable);
                self.tracker.iter_mut().for_each(|tracker| tracker.forget(variable.region));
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
                    ErrorBound::EXACT,
                ));
            }
            self.clock += 1;
            self.last_barrier = self.clock;
        }
    }

    pub(super) fn finish(mut self) -> Outcome {
        self.collect_vertices();
        for (position, &key) in self.job.resources.keys().enumerate() {
            let region = Addressing::resource_region(position);
            self.report_undef_store(region);
            // A pointer that the executor wrote does not count as a change, and a driver would have another address
            // there.
            let is_read_only = self.program.interface().resource(key).is_some_and(|resource| {
                matches!(resource.role, Role::Uniform | Role::Value | Role::Input { .. } | Role::Reply)
            });
            let changes = std::mem::take(&mut self.regions[region]).into_changes().filter(|_| !is_read_only);
            if let Some((tracker, contents)) = self.tracker.as_mut().zip(changes.as_ref()) {
                tracker.settle(region, 0, contents.bytes.len(), true);
            }
            self.outcome.resources.extend(changes.map(|contents| (key, contents)));
        }
        for contents in self.outcome.resources.values_mut() {
            contents.error_bound.iter_mut().for_each(|error_bound| *error_bound = error_bound.anonymous());
        }
        self.outcome.emitted.sort_by_key(|emission| emission.invocation);
        self.outcome.flow = self.tracker.take().map(Tracker::finish).unwrap_or_default();
        self.outcome.printed.sort_by_key(|printed| printed.invocation);
        self.outcome
    }
}
