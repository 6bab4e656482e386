//! The entry points that construct a program's globals before any kernel runs, and destroy them afterwards.
//!
//! SPIR-V does not order such entry points, but a constructor's priority orders it among those of all files. So a module
//! that has priorities also exports one function for each, a *group*, under a name that states the priority. The linker
//! replaces the entry points of all inputs by one that calls the groups in order.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use spirel_core::grammar::{Decoration, ExecutionMode, LinkageType, Op};

use crate::pool::{Id, Pool};
use crate::{functions, kernels, traps};

/// The priority of a constructor that states none. It runs last.
pub const DEFAULT_PRIORITY: u64 = 65535;

const MODES: [ExecutionMode; 2] = [ExecutionMode::Initializer, ExecutionMode::Finalizer];

/// The linkage name of the group that has `priority`. `tag` only tells it from the groups of other files.
pub fn group_name(mode: ExecutionMode, priority: u64, tag: &str) -> String {
    format!("{mode}.{priority}.{tag}")
}

/// The priority and the tag in a [`group_name`].
fn parse(mode: ExecutionMode, name: &str) -> Option<(u64, &str)> {
    let (priority, tag) = name.strip_prefix(&format!("{mode}."))?.split_once('.')?;
    Some((priority.parse().ok()?, tag))
}

pub(crate) fn join(pool: &mut Pool<'_>) {
    for mode in MODES {
        order(pool, mode);
    }
    rename(pool);
}

/// The `OpEntryPoint`s that have `mode`, each with its function.
fn entry_points(pool: &Pool<'_>, mode: ExecutionMode) -> Vec<(Id, Id)> {
    let functions = kernels::with_mode(pool, mode);
    let all = pool.all(Op::EntryPoint).into_iter().filter_map(|id| Some((id, pool[id].id(1)?)));
    all.filter(|(_, function)| functions.contains(function)).collect()
}

fn order(pool: &mut Pool<'_>, mode: ExecutionMode) {
    let entries = entry_points(pool, mode);
    let [(kept, _), _, ..] = entries[..] else { return };
    let mut groups = claim_groups(pool, mode);
    if groups.is_empty() {
        return;
    }
    let grouped: FxHashSet<usize> = groups.iter().map(|&(_, function)| pool[function].input).collect();
    for &(_, function) in &entries {
        if !grouped.contains(&pool[function].input) {
            let name = group_name(mode, DEFAULT_PRIORITY, &function.to_string());
            functions::set_linkage(pool, function, &name, LinkageType::Export.0);
            groups.push((DEFAULT_PRIORITY, function));
        }
    }
    groups.sort_unstable();
    if mode == ExecutionMode::Finalizer {
        groups.reverse();
    }
    let callees: Vec<Id> = groups.into_iter().map(|(_, function)| function).collect();
    let joined = functions::sequence(pool, entries[0].1, &callees);

    // The first entry point stays, with one execution mode of each kind that any of them has.
    let mut declared = functions::entry_declarations(pool);
    let mut kinds = FxHashSet::default();
    for id in entries.iter().flat_map(|(_, function)| declared.remove(function).unwrap_or_default()) {
        if id == kept || pool[id].op != Op::EntryPoint && kinds.insert(pool[id].operands[1]) {
            functions::move_entry(pool, &[id], joined);
        } else {
            pool.items[id].is_removed = true;
        }
    }
}

/// The priority and the function of each group. Their names get the input's number, as two files may have one name.
fn claim_groups(pool: &mut Pool<'_>, mode: ExecutionMode) -> Vec<(u64, Id)> {
    let mut groups = Vec::new();
    for annotation in pool.all(Op::Decorate) {
        if !pool.is_decoration(annotation, Decoration::LinkageAttributes) {
            continue;
        }
        let name = pool[annotation].string(2);
        let function = pool[annotation].id(0).filter(|&id| pool[id].op == Op::Function);
        let (Some(function), Some((priority, tag))) = (function, parse(mode, &name)) else { continue };
        let unique = group_name(mode, priority, &format!("{}.{tag}", pool[function].input));
        let end = pool[annotation].operands.len() - 1;
        pool.items[annotation].operands.splice(2..end, functions::string(&unique));
        groups.extend((!tag.ends_with(traps::TWIN)).then_some((priority, function)));
    }
    groups
}

/// Numbers the entry points that share a name, as those from two files of one name do. The driver finds them by their
/// modes, so their names mean nothing.
fn rename(pool: &mut Pool<'_>) {
    let mut counts = BTreeMap::<String, u32>::new();
    for (entry, _) in MODES.map(|mode| entry_points(pool, mode)).concat() {
        let (name, end) = (pool[entry].string(2), 2 + pool[entry].literals(2).len());
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            pool.items[entry].operands.splice(2..end, functions::string(&format!("{name}.{count}")));
        }
    }
}
