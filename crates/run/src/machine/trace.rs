//! Follows one invocation by source line, with the source variables that each line changes.
//!
//! A `DebugValue` gives a variable its value outright. A variable that a `DebugDeclare` puts in memory is read again
//! after each write to any memory.

use std::collections::BTreeMap;

use spirel_core::grammar::StorageClass;
use spirel_core::text::one_line;

use super::{Cancel, Event, Interpreter, Machine, Watcher};
use crate::code::{Action, Description, Line, Span};
use crate::variables::{Bytes, Variables};
use crate::{Cause, Job, Outcome, Program, RunError};

/// No more of a variable is shown.
const MAX_BYTES: usize = 1 << 12;

impl Interpreter {
    /// Runs `job`, and gives `show` a row for each source line that the invocation with this `id` passes through. The id
    /// is a global invocation id, the position of a pixel, the number of a vertex or a ray's launch id. In a patch or a
    /// primitive it is the `InvocationId`, and then the `PrimitiveId`.
    pub fn trace(
        &self,
        program: &Program,
        job: &Job,
        id: [u64; 3],
        show: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<Outcome, RunError> {
        let refuse = |problem: &str| RunError::new(Cause::BadJob, problem);
        let program = self.decode(program, true)?;
        let binary = program.binary().map_err(|error| refuse(error.message()))?;
        if program.code.as_ref().is_ok_and(|code| code.sites.iter().all(|site| site.line.is_none())) {
            return Err(refuse(
                "the module has no source lines to follow: compile it with debug information, as by -g",
            ));
        }
        let exact = super::InputBounds::new();
        let mut machine = Machine::new(self, &program, job, &exact)?;
        let variables = Variables::new(&binary, &program.interface().types, machine.code.addressing.width);
        let mut tracer = Tracer::new(variables, id, show);
        tracer.watch_globals(&machine);
        let mut watcher = (tracer, cancel.clone());
        let result = machine.run(&mut watcher);
        let mut tracer = watcher.0;
        tracer.end_row();
        result?;
        if tracer.local.is_none() {
            return Err(refuse(&format!("the job has no invocation {id:?} to trace")));
        }
        Ok(machine.finish())
    }
}

/// A variable, an expression and the indexes of a part.
type Part = (u32, u32, Vec<u64>);

struct Tracer<'a> {
    variables: Variables<'a>,
    id: [u64; 3],
    show: &'a mut dyn FnMut(&str),
    /// The workgroup and the first invocation of the subgroup that was last seen, and the lane to follow in it.
    subgroup: Option<((u64, usize), Option<usize>)>,
    /// The invocation's position in its workgroup, once it has been seen.
    local: Option<usize>,
    line: Option<Line>,
    /// The variables in memory, with their addresses.
    declared: BTreeMap<Part, (Description, u64)>,
    /// What was last shown of each variable.
    shown: BTreeMap<Part, Option<String>>,
    /// What the current row is to show.
    changes: Vec<(Part, String)>,
}

impl<'a> Tracer<'a> {
    fn new(variables: Variables<'a>, id: [u64; 3], show: &'a mut dyn FnMut(&str)) -> Self {
        let (declared, shown, changes) = Default::default();
        Tracer { variables, id, show, subgroup: None, local: None, line: None, declared, shown, changes }
    }

    /// Watches the described globals, whose first values are not news. In a module that has only lines and names, as
    /// from `glslang -g`, it watches each named variable that an invocation can write.
    fn watch_globals(&mut self, machine: &Machine<'_>) {
        let described = self.variables.globals();
        let has_only_names = described.is_empty()
            && !machine.code.actions.iter().any(|action| matches!(action, Action::Describe(_)));
        for found in &machine.code.variables {
            let is_own =
                matches!(found.class, StorageClass::Function | StorageClass::Private | StorageClass::Output);
            // glslang passes each argument through a variable of this name.
            let name = Some(&found.name)
                .filter(|name| has_only_names && is_own && !name.starts_with('%') && *name != "param");
            let variable = described.iter().find(|pair| pair.1 == found.id).map(|pair| pair.0);
            if let Some(variable) = variable.or(name.map(|_| found.id)) {
                let (ty, value, name) = (found.ty, Span::default(), name.cloned());
                let description = Description {
                    variable,
                    expression: 0,
                    name,
                    indexes: Vec::new(),
                    value,
                    ty,
                    is_address: true,
                };
                let address = machine.code.addressing.start_of(found.region);
                self.declared.insert((variable, 0, Vec::new()), (description, address));
            }
        }
        self.read_memory(machine, 0);
        self.changes.clear();
    }

    fn note(&mut self, description: &Description, bytes: &Bytes) {
        let part = (description.variable, description.expression, description.indexes.clone());
        let text = self.variables.show(description, bytes);
        if self.shown.insert(part.clone(), text.clone()).flatten() != text {
            self.changes.retain(|change| change.0 != part);
            self.changes.extend(text.map(|text| (part, text)));
        }
    }

    fn read_memory(&mut self, machine: &Machine<'_>, local: usize) {
        let declared = std::mem::take(&mut self.declared);
        for (description, address) in declared.values() {
            let (region, offset) = machine.code.addressing.split(*address);
            let Some(region) = machine.regions.get(region).filter(|region| offset < region.size as u64)
            else {
                continue;
            };
            let byte = |at: usize| Some(region.read(local * region.stride + at, 1));
            let defined =
                |at| byte(at).filter(|cell| !cell.error_bound.is_undefined()).map(|cell| cell.bits as u8);
            let bytes: Vec<_> = (offset as usize..region.size).take(MAX_BYTES).map(defined).collect();
            self.note(description, &bytes);
        }
        self.declared = declared;
    }

    fn describe(&mut self, event: &Event<'_>, description: &Description, lane: usize) {
        let cells = description.value.slots().map(|slot| event.subgroup[(slot, lane)]);
        if description.is_address {
            let part = (description.variable, description.expression, description.indexes.clone());
            self.shown.remove(&part);
            self.declared.extend(cells.take(1).map(|cell| (part.clone(), (description.clone(), cell.bits))));
            return self.read_memory(event.machine, event.subgroup.first + lane);
        }
        let mut bytes = Vec::new();
        for (leaf, cell) in
            event.machine.program.interface().types.leaves(description.ty, 0).into_iter().zip(cells)
        {
            bytes.resize(leaf.offset as usize, None);
            let is_defined = !cell.error_bound.is_undefined();
            bytes.extend(
                cell.bits
                    .to_le_bytes()
                    .into_iter()
                    .take(leaf.size as usize)
                    .map(|byte| is_defined.then_some(byte)),
            );
        }
        self.note(description, &bytes);
    }

    /// Changes that precede the first line wait for its row.
    fn end_row(&mut self) {
        let Some(Line { file, line }) = self.line else { return };
        let mut changes: Vec<String> = self.changes.drain(..).map(|change| change.1).collect();
        // A wrapper's parameter and its callee's are two variables.
        changes.dedup();
        let row = format!("{}:{line}  {}", self.variables.string(file), changes.join(", "));
        (self.show)(one_line(row.trim_end()).as_ref());
    }
}

impl Watcher for Tracer<'_> {
    fn executed(&mut self, event: Event<'_>) {
        let (machine, first) = (event.machine, event.subgroup.first);
        if self.subgroup.is_none_or(|(seen, _)| seen != (machine.group, first)) {
            let mut lanes = 0..(machine.grid.subgroup_size as usize).min(machine.grid.group_size - first);
            let lane = lanes.find(|lane| machine.grid.id(machine.group, first + lane) == self.id);
            self.subgroup = Some(((machine.group, first), lane));
        }
        let Some((_, Some(lane))) = self.subgroup.filter(|it| it.1.is_some_and(|lane| event.lanes.has(lane)))
        else {
            return;
        };
        self.local = Some(first + lane);
        let action = &event.code.actions[event.at];
        // A `DebugValue` has the line of its variable's declaration, and not of the assignment.
        let is_value = matches!(action, Action::Describe(description) if !description.is_address);
        let line = event.code.sites[event.at].line.filter(|line| line.line != 0 && !is_value);
        if line.is_some() && line != self.line {
            self.end_row();
            self.line = line;
        }
        match action {
            Action::Describe(description) => self.describe(&event, description, lane),
            Action::Store { .. }
            | Action::CopyBytes { .. }
            | Action::Atomic { .. }
            | Action::Reply { .. } => {
                self.read_memory(machine, first + lane);
            }
            _ => {}
        }
    }
}
