//! Removes the outputs that none of the next stages reads.
//!
//! Variables are matched by location, and whole. An output that a next stage declares but none reads loses
//! its stores and stays declared, as the two interfaces must still match. Built-ins always stay.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::binary::Binary;
use spirel_core::grammar::{Decoration, ExecutionModel as Model, Op, StorageClass};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id, IdMap, Module};

use crate::edit::{self, EntryPoint, Users};
use crate::options::NextStage;
use crate::pass_context::PassContext;
use crate::{dce, debug, groups};

/// Each stage that has a next one, and those that can be it.
const SUCCESSORS: [(Model, &[Model]); 6] = [
    (Model::Vertex, &[Model::TessellationControl, Model::Geometry, Model::Fragment]),
    (Model::TessellationControl, &[Model::TessellationEvaluation]),
    (Model::TessellationEvaluation, &[Model::Geometry, Model::Fragment]),
    (Model::Geometry, &[Model::Fragment]),
    (Model::MeshEXT, &[Model::Fragment]),
    (Model::MeshNV, &[Model::Fragment]),
];

/// How many locations each type takes. One that is not known takes all.
fn location_counts(arena: &Arena) -> IdMap<u32> {
    let mut counts = IdMap::default();
    for &ty in arena.globals() {
        let of = |part: Id| counts.get(part).unwrap_or(1u32);
        let count = match arena.op(ty) {
            Op::TypeVector
                if arena.literal(arena.arg(ty, 0), 0) == Some(64) && arena.lane_count(ty) > Some(2) =>
            {
                2
            }
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix => {
                of(arena.arg(ty, 0)).saturating_mul(arena.element_count(ty).unwrap_or(u32::MAX))
            }
            Op::TypeStruct => arena.args(ty).map(of).fold(0, u32::saturating_add),
            _ => continue,
        };
        counts.insert(ty, count);
    }
    counts
}

fn is_built_in(arena: &Arena, variable: Id) -> bool {
    let ty = edit::without_arrays(arena, arena.pointee(variable));
    [variable, ty].iter().any(|&id| arena.has_decoration(id, Decoration::BuiltIn))
}

/// The locations of a variable that is no built-in, if it states them.
fn locations(arena: &Arena, counts: &IdMap<u32>, model: Model, variable: Id) -> Option<Vec<Range<u32>>> {
    let mut ty = arena.pointee(variable);
    let has = |decoration| {
        arena.has_decoration(variable, decoration)
            || arena.has_decoration(edit::without_arrays(arena, ty), decoration)
    };
    let is_input = arena.storage_class(variable) == Some(StorageClass::Input);
    let is_per_vertex = match model {
        Model::TessellationControl => !has(Decoration::Patch),
        Model::TessellationEvaluation => is_input && !has(Decoration::Patch),
        Model::Geometry => is_input,
        Model::MeshEXT | Model::MeshNV => true,
        _ => has(Decoration::PerVertexKHR),
    };
    if is_built_in(arena, variable) {
        return None;
    } else if is_per_vertex && edit::is_array(arena, ty) {
        ty = arena.arg(ty, 0);
    }
    let span = |start: u32, ty: Id| start..start.saturating_add(counts.get(ty).unwrap_or(1));
    let mut next = arena.decoration_value(variable, Decoration::Location);
    if arena.op(ty) != Op::TypeStruct {
        return Some(vec![if ty.is_some() { span(next?, ty) } else { next?..u32::MAX }]);
    }
    let members = arena.args(ty).zip(0..).map(|(member_type, member)| {
        let range = span(arena.member_value(ty, member, Decoration::Location).or(next)?, member_type);
        next = Some(range.end);
        Some(range)
    });
    members.collect()
}

/// The inputs of the entry points that may follow.
#[derive(Default)]
struct Readers {
    /// For each stage, the locations that it declares, each with whether it reads them.
    inputs: BTreeMap<Model, FxHashSet<(Range<u32>, bool)>>,
}

impl Readers {
    fn add(&mut self, module: &Module, entries: &[EntryPoint]) {
        let (arena, counts) = (&module.arena, location_counts(&module.arena));
        let used = module.reached_from(entries.iter().map(|entry| entry.function));
        for entry in entries {
            let inputs = self.inputs.entry(entry.model).or_default();
            for &variable in
                entry.interface.iter().filter(|&&id| arena.storage_class(id) == Some(StorageClass::Input))
            {
                let is_read = used.contains(&variable)
                    || arena.is_pinned(variable)
                    || arena.has_decoration(variable, Decoration::PassthroughNV);
                match locations(arena, &counts, entry.model, variable) {
                    Some(ranges) => inputs.extend(ranges.into_iter().map(|range| (range, is_read))),
                    None if is_built_in(arena, variable) => {}
                    // It may be given any location later.
                    None => _ = inputs.insert((0..u32::MAX, is_read)),
                }
            }
        }
    }

    /// The inputs of each stage that can follow `model`.
    fn after(&self, model: Model) -> impl Iterator<Item = &FxHashSet<(Range<u32>, bool)>> {
        successors(model).iter().filter_map(|next| self.inputs.get(next))
    }
}

fn successors(model: Model) -> &'static [Model] {
    SUCCESSORS.iter().find(|row| row.0 == model).map_or(&[], |row| row.1)
}

fn load(stage: &NextStage, is_trusted: bool) -> Result<Module> {
    let loaded = Binary::parse_with_max_id_bound(&stage.words, u32::MAX).and_then(|binary| {
        match binary.insts().find(|inst| !is_trusted && inst.op().entry().is_none()) {
            Some(inst) => {
                Err(Diagnostic::new("unknown-opcode", format!("the opcode {} is unknown", inst.op().0)))
            }
            None => Module::load(&binary),
        }
    });
    let mut next = loaded.map_err(|error| {
        let message = format!("the next stage, {}, cannot be read: {}", stage.name, error.message());
        Diagnostic::new("bad-next-stage", message)
    })?;
    groups::flatten(&mut next);
    Ok(next)
}

/// The entry points of the next stages, each of which must be able to follow one of `stages`.
fn readers(pcx: &PassContext<'_>, name: &str, stages: &BTreeSet<Model>) -> Result<Readers> {
    let mut readers = Readers::default();
    for stage in &pcx.options.next_stages {
        let next = load(stage, pcx.options.trust_input)?;
        let mut entries = edit::entry_points(&next);
        entries.retain(|entry| stages.iter().any(|&own| successors(own).contains(&entry.model)));
        if entries.is_empty() {
            let message =
                format!("no entry point of {} can follow one of this module in a pipeline", stage.name);
            return Err(Diagnostic::new("bad-next-stage", message));
        }
        readers.add(&next, &entries);
    }
    if readers.inputs.is_empty() {
        return Err(Diagnostic::new("bad-next-stage", format!("the next stage, {name}, has not been read")));
    }
    Ok(readers)
}

pub(crate) fn remove_unread(pcx: &mut PassContext<'_>, name: &str) -> Result<()> {
    let entries = edit::entry_points(pcx.module);
    let mut stages: BTreeSet<Model> = entries.iter().map(|entry| entry.model).collect();
    let mut readers = readers(pcx, name, &stages)?;
    stages.retain(|&model| readers.after(model).next().is_some());
    // The module's own entry points may follow too.
    readers.add(pcx.module, &entries);

    let (arena, users) = (&pcx.module.arena, Users::of(pcx.module));
    let counts = location_counts(arena);
    // Whether a next stage declares each output, and whether one or something else reads it.
    let mut fates = FxHashMap::<Id, (bool, bool)>::default();
    for entry in &entries {
        for &output in
            entry.interface.iter().filter(|&&id| arena.storage_class(id) == Some(StorageClass::Output))
        {
            let ranges =
                locations(arena, &counts, entry.model, output).filter(|_| stages.contains(&entry.model));
            let is_captured = [output, edit::without_arrays(arena, arena.pointee(output))]
                .iter()
                .any(|&id| arena.has_decoration(id, Decoration::Offset));
            let fate = fates.entry(output).or_default();
            fate.1 |= ranges.is_none() || is_captured;
            for (input, is_read) in readers.after(entry.model).flatten() {
                if ranges.iter().flatten().any(|own| own.start < input.end && input.start < own.end) {
                    *fate = (true, fate.1 || *is_read);
                }
            }
        }
    }

    let (mut unread, mut undeclared) = (FxHashSet::default(), FxHashMap::default());
    for (&output, &(is_declared, is_read)) in &fates {
        if let Some(writes) =
            only_writes(arena, &users, output).filter(|_| !is_read && !arena.is_pinned(output))
        {
            unread.extend(writes);
            undeclared
                .extend((!is_declared && !pcx.options.preserve_interface).then_some((output, Vec::new())));
        }
    }
    edit::rewrite_code(pcx.module, |_, id| !unread.contains(&id));
    debug::remove_dangling(pcx.module);
    dce::replace_variables(pcx.module, &undeclared);
    pcx.end_stage("next-stage", !unread.is_empty() || !undeclared.is_empty());
    if !unread.is_empty() {
        pcx.each_function("dead-code", dce::run);
        dce::remove_unused(pcx, |arena, id| arena.is_constant(id));
    }
    Ok(())
}

/// The stores to `output` and the chains that they use, if the shader never reads it back.
fn only_writes(arena: &Arena, users: &Users, output: Id) -> Option<Vec<Id>> {
    let (mut writes, mut pending) = (Vec::new(), vec![output]);
    while let Some(pointer) = pending.pop() {
        for &user in users.get(pointer) {
            match arena.op(user) {
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => pending.push(user),
                Op::Store | Op::CopyMemory if arena.arg(user, 1) != pointer => {}
                _ => return None,
            }
            writes.push(user);
        }
    }
    Some(writes)
}
