//! Joins what each input says of itself as a whole.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{AddressingModel, Capability, MemoryModel, Op, StorageClass};
use spirel_core::section::{Section, declares_type};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Version};

use crate::pool::{Id, Pool, Word};
use crate::symbols;

pub(crate) fn join(pool: &mut Pool<'_>, version: Version) -> Vec<Diagnostic> {
    remove_repeats(pool);
    let with = |op: Op| pool.live().filter(|(_, item)| item.op == op).map(|(id, _)| id).collect::<Vec<Id>>();
    let (entry_points, capabilities) = (with(Op::EntryPoint), with(Op::Capability));
    let mut errors = clashing_entry_points(pool, &entry_points);
    errors.extend(clashing_models(pool, &with(Op::MemoryModel)));

    // A module without an entry point must declare it.
    if !entry_points.is_empty() && !symbols::remain(pool) {
        for id in capabilities {
            pool.items[id].is_removed = pool[id].literals(0) == [Capability::Linkage.0];
        }
    }
    let mut uses = FxHashMap::default();
    for entry_point in entry_points {
        complete_interface(pool, &mut uses, entry_point, version);
        if let Some(condition) = condition(pool, entry_point) {
            pool.items[entry_point].op = Op::ConditionalEntryPointINTEL;
            pool.items[entry_point].operands.insert(0, Word::Id(condition));
        }
    }
    errors
}

fn condition(pool: &Pool<'_>, entry_point: Id) -> Option<Id> {
    pool[pool[entry_point].id(1)?].condition
}

fn remove_repeats(pool: &mut Pool<'_>) {
    let mut seen = FxHashSet::default();
    for item in pool.items.iter_mut().filter(|item| item.section < Section::EntryPoints && !item.has_result())
    {
        item.is_removed = item.is_removed || !seen.insert((item.op, item.operands.clone()));
    }
}

fn clashing_models(pool: &Pool<'_>, models: &[Id]) -> Option<Diagnostic> {
    let show = |id: Id| match pool[id].literals(0)[..] {
        [addressing, memory] => {
            format!("{} has `{} {}`", pool.origin(id), AddressingModel(addressing), MemoryModel(memory))
        }
        _ => pool.origin(id).into(),
    };
    let &[first, second] = models.first_chunk()?;
    let message = format!("the memory models differ: {}, and {}", show(first), show(second));
    Some(Diagnostic::new("model-mismatch", message))
}

fn clashing_entry_points(pool: &Pool<'_>, entry_points: &[Id]) -> Vec<Diagnostic> {
    let (mut firsts, mut errors) = (FxHashMap::default(), Vec::new());
    for &id in entry_points {
        match firsts.entry((pool[id].operands[0], pool[id].string(2), condition(pool, id))) {
            Entry::Vacant(entry) => _ = entry.insert(id),
            Entry::Occupied(entry) => {
                let (here, there, name) =
                    (pool.origin(*entry.get()), pool.origin(id), one_line(&entry.key().1));
                let message =
                    format!("both {here} and {there} have an entry point `{name}` for the same stage");
                errors.push(Diagnostic::new("duplicate-entry-point", message));
            }
        }
    }
    errors
}

/// The functions, variables and constants that a function or a declaration names, each once.
fn outside_uses(pool: &Pool<'_>, id: Id) -> Vec<Id> {
    let is_outside = |&used: &Id| match pool[used].op {
        Op::Function => true,
        op => {
            pool[used].section == Section::Globals
                && !declares_type(op)
                && !matches!(op, Op::ExtInst | Op::Constant)
        }
    };
    let parts = pool.extent(id).flat_map(|part| pool[part].prelude.iter().copied().chain([part]));
    let mut seen = FxHashSet::default();
    parts.flat_map(|part| pool[part].ids()).filter(is_outside).filter(|&used| seen.insert(used)).collect()
}

/// Lists each variable once, and adds those that the entry point now reaches in other inputs. `uses` remembers
/// [`outside_uses`], so that no function is read again for each kernel that calls it.
fn complete_interface(
    pool: &mut Pool<'_>,
    uses: &mut FxHashMap<Id, Vec<Id>>,
    entry_point: Id,
    version: Version,
) {
    let is_listed = |id: Id| {
        let class = pool[id].literals(0).first().copied().map(StorageClass);
        matches!(pool[id].op, Op::Variable | Op::UntypedVariableKHR)
            && (version >= Version::V1_4 || matches!(class, Some(StorageClass::Input | StorageClass::Output)))
    };
    let mut seen = FxHashSet::default();
    let mut reached: Vec<Id> = pool[entry_point].ids().filter(|&id| seen.insert(id)).collect();
    let mut next = 0;
    while let Some(&id) = reached.get(next) {
        let used = uses.entry(id).or_insert_with(|| outside_uses(pool, id));
        reached.extend(used.iter().filter(|&&used| seen.insert(used)));
        next += 1;
    }
    reached.retain(|&id| is_listed(id));
    let name_end = 2 + pool[entry_point].literals(2).len();
    pool.items[entry_point].operands.splice(name_end.., reached.into_iter().map(Word::Id));
}
