//! Removes the outputs that the next stage never reads.
//!
//! Variables are matched by location, and whole. An output that the next stage declares but does not read loses
//! its stores and stays declared, as the two interfaces must still match. Built-ins always stay.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::binary::Binary;
use spirel_core::grammar::{Decoration, ExecutionModel as Model, Op, StorageClass};
use spirel_core::{Diagnostic, Location, Result};
use spirel_ir::{Arena, Id, IdMap, Module};

use crate::edit::{self, EntryPoint, Users};
use crate::steps::Job;
use crate::{dead, debug, groups, pieces};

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

/// The locations of a variable that is no built-in.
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
    if has(Decoration::BuiltIn) {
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

/// The locations that the next stage declares, each with whether it reads them.
fn inputs_of(next: &Module, entries: &[EntryPoint]) -> Vec<(Range<u32>, bool)> {
    let (arena, mut inputs) = (&next.arena, Vec::new());
    let counts = location_counts(arena);
    for entry in entries {
        let used = next.reached_from([entry.function]);
        for &variable in
            entry.interface.iter().filter(|&&id| arena.storage_class(id) == Some(StorageClass::Input))
        {
            let is_read = used.contains(&variable)
                || arena.is_pinned(variable)
                || arena.has_decoration(variable, Decoration::PassthroughNV);
            inputs.extend(
                locations(arena, &counts, entry.model, variable)
                    .into_iter()
                    .flatten()
                    .map(|range| (range, is_read)),
            );
        }
    }
    inputs
}

fn load_next(job: &Job<'_>) -> Result<Module> {
    let refuse = |problem: &str| {
        Diagnostic::new("bad-next-stage", format!("the next stage, {}, {problem}", job.argument))
    };
    let words = job.next_stage.ok_or_else(|| refuse("has not been read"))?;
    let loaded = Binary::parse_with_max_id_bound(words, u32::MAX).and_then(|binary| Module::load(&binary));
    let mut next = loaded
        .map_err(|error| refuse(&format!("cannot be read: {}", error.message())).at(Location::Module))?;
    groups::flatten(&mut next);
    Ok(next)
}

pub(crate) fn remove_unread(job: &mut Job<'_>) -> Result<()> {
    let (next, entries) = (load_next(job)?, edit::entry_points(job.module));
    let (arena, users) = (&job.module.arena, Users::of(job.module));
    let counts = location_counts(arena);
    // Whether the next stage declares each output, and whether it or something else reads it.
    let (mut fates, mut is_followed) = (FxHashMap::<Id, (bool, bool)>::default(), false);
    for entry in &entries {
        let successors = SUCCESSORS.iter().find(|row| row.0 == entry.model).map_or(&[][..], |row| row.1);
        let mut readers = edit::entry_points(&next);
        readers.retain(|reader| successors.contains(&reader.model));
        is_followed |= !readers.is_empty();
        let inputs = inputs_of(&next, &readers);
        for &output in
            entry.interface.iter().filter(|&&id| arena.storage_class(id) == Some(StorageClass::Output))
        {
            let ranges = locations(arena, &counts, entry.model, output).filter(|_| !readers.is_empty());
            let meets = |input: &&(Range<u32>, bool)| {
                ranges.iter().flatten().any(|own| own.start < input.0.end && input.0.start < own.end)
            };
            let is_captured = [output, edit::without_arrays(arena, arena.pointee(output))]
                .iter()
                .any(|&id| arena.has_decoration(id, Decoration::Offset));
            let fate = fates.entry(output).or_default();
            fate.0 |= inputs.iter().any(|input| meets(&input));
            fate.1 |= ranges.is_none() || is_captured || inputs.iter().filter(meets).any(|input| input.1);
        }
    }
    if !is_followed {
        let message =
            format!("no entry point of {} can follow one of this module in a pipeline", job.argument);
        return Err(Diagnostic::new("bad-next-stage", message));
    }

    let (mut unread, mut undeclared) = (FxHashSet::default(), FxHashMap::default());
    for (&output, &(is_declared, is_read)) in &fates {
        if let Some(writes) =
            only_writes(arena, &users, output).filter(|_| !is_read && !arena.is_pinned(output))
        {
            unread.extend(writes);
            undeclared
                .extend((!is_declared && !job.options.preserve_interface).then_some((output, Vec::new())));
        }
    }
    edit::rewrite_code(job.module, |_, id| !unread.contains(&id));
    debug::forget_missing(job.module);
    edit::replace_variables(job.module, &undeclared);
    job.ended("next-stage", !unread.is_empty() || !undeclared.is_empty());
    if !unread.is_empty() {
        job.each_function("dead-code", dead::remove_code);
        pieces::remove_unused(job, |arena, id| arena.is_constant(id));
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
