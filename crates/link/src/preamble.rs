//! Merges the inputs' capabilities, extensions, memory models and entry points.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Diagnostic;
use spirel_core::grammar::{AddressingModel, Capability, MemoryModel, Op};
use spirel_core::section::Section;
use spirel_core::text::one_line;

use crate::linkage;
use crate::pool::{Id, Pool, Word};

pub(crate) fn join(pool: &mut Pool<'_>) -> Vec<Diagnostic> {
    remove_repeats(pool);
    let (entry_points, capabilities) = (pool.all(Op::EntryPoint), pool.all(Op::Capability));
    let mut errors = clashing_entry_points(pool, &entry_points);
    errors.extend(clashing_models(pool, &pool.all(Op::MemoryModel)));
    errors.extend(clashing_handles(pool, &pool.all(Op::SamplerImageAddressingModeNV)));

    // `Linkage` is dropped if it is unused, but a module without an entry point must declare it.
    if !entry_points.is_empty() && !linkage::remain(pool) {
        for id in capabilities {
            pool.items[id].is_removed = pool[id].literals(0) == [Capability::Linkage.0];
        }
    }
    for entry_point in entry_points {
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

fn clashing_handles(pool: &Pool<'_>, modes: &[Id]) -> Option<Diagnostic> {
    let [first, second] = modes.first_chunk()?.map(|id| pool.origin(id));
    Some(Diagnostic::new(
        "model-mismatch",
        format!("bindless handles have different widths in {first} and {second}"),
    ))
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
