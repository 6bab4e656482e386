//! Symbol resolution: chooses one definition for each name, which replaces the imports and the other definitions.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use spirel_core::Diagnostic;
use spirel_core::grammar::{Decoration, LinkageType};
use spirel_core::text::one_line;

use crate::describe::{describe, difference};
use crate::linkage::is_marked_weak;
use crate::pool::{Id, Pool};
use crate::types::type_of;
use crate::{Options, casts, traps};

#[derive(Clone, Copy)]
struct Symbol {
    /// The symbol's variable or function.
    id: Id,
    /// The symbol's `LinkageAttributes` decoration.
    annotation: Id,
    linkage: LinkageType,
}

impl Symbol {
    /// Of the symbols with one name, the one with the lowest rank is chosen.
    fn rank(&self) -> u8 {
        match self.linkage {
            LinkageType::Export => 0,
            LinkageType::Import => 2,
            _ => 1,
        }
    }
}

pub(crate) fn resolve(pool: &mut Pool<'_>, options: &Options) -> Vec<Diagnostic> {
    let (mut errors, mut mismatched, mut definitions) = (Vec::new(), FxHashSet::default(), BTreeMap::new());
    let casts_freely = casts::has_physical_addressing(pool);
    for (name, mut symbols) in by_name(pool) {
        symbols.sort_by_key(Symbol::rank);
        let chosen = symbols[0];
        definitions.insert(name.clone(), chosen.id);
        let is_provided = name == traps::TRAP || pool.decoration(chosen.id, Decoration::BuiltIn).is_some();
        let name = one_line(&name);
        for other in &symbols[1..] {
            let [here, there] = [chosen.id, other.id].map(|id| pool.origin(id));
            let is_same = type_of(pool, chosen.id) == type_of(pool, other.id);
            let may_cast = !is_same && casts::only_pointers_differ(pool, chosen.id, other.id);
            if pool[other.id].condition.is_some() && pool[chosen.id].condition.is_some() {
                // No device has two variants of one function.
                pool.items[other.annotation].is_removed = !options.create_library;
            } else if other.linkage == LinkageType::Export {
                errors.push(Diagnostic::new(
                    "duplicate-export",
                    format!("both {here} and {there} export `{name}`"),
                ));
            } else if is_same || may_cast && (casts_freely || options.allow_pointer_mismatch) {
                mismatched.extend(may_cast.then_some(other.id));
                pool.merge(other.id, chosen.id);
            } else if casts_freely && casts::may_be_one_variable(pool, chosen.id, other.id) {
                let cast = casts::cast_variable(pool, chosen.id, other.id);
                pool.merge(other.id, cast);
            } else if chosen.linkage != LinkageType::Import {
                let [ours, theirs] = [chosen.id, other.id].map(|id| signature(pool, id));
                let error = Diagnostic::new(
                    "type-mismatch",
                    format!("`{name}` is {ours} in {here}, but {theirs} in {there}"),
                );
                errors.push(match type_of(pool, chosen.id).zip(type_of(pool, other.id)) {
                    _ if may_cast => error.with_help("--allow-pointer-mismatch casts the pointers"),
                    Some((a, b)) if ours == theirs => error.with_help(difference(pool, a, b)),
                    _ => error,
                });
            }
        }
        if chosen.linkage != LinkageType::Import {
            pool.items[chosen.annotation].is_removed = !options.create_library;
        } else if !options.allow_partial_linkage && !is_provided {
            let message = format!(
                "{} imports `{name}` as {}, and nothing exports it",
                pool.origin(chosen.id),
                signature(pool, chosen.id)
            );
            errors.push(
                Diagnostic::new("unresolved-import", message)
                    .with_help("--allow-partial-linkage keeps the import"),
            );
        }
    }
    let mut calls = casts::calls_of(pool, &mismatched);
    calls.extend(traps::drop_overridden(pool, &mut definitions));
    pool.replace_uses();
    if errors.is_empty() {
        errors.extend(traps::lower(pool, &definitions, options.create_library));
    }
    casts::fix_calls(pool, calls);
    errors
}

/// The names that are imported, and that nothing defines.
pub(crate) fn undefined(pool: &Pool<'_>) -> BTreeSet<String> {
    let mut symbols = by_name(pool);
    symbols.retain(|_, symbols| symbols.iter().all(|symbol| symbol.linkage == LinkageType::Import));
    symbols.into_keys().collect()
}

fn by_name(pool: &Pool<'_>) -> BTreeMap<String, Vec<Symbol>> {
    let mut symbols = BTreeMap::<String, Vec<Symbol>>::new();
    for (annotation, item) in
        pool.live().filter(|&(annotation, _)| pool.is_decoration(annotation, Decoration::LinkageAttributes))
    {
        if let (Some(id), Some(&linkage)) = (item.id(0), item.literals(2).last()) {
            let linkage = match LinkageType(linkage) {
                LinkageType::Export if is_marked_weak(pool, id) => LinkageType::WeakAMD,
                linkage => linkage,
            };
            symbols.entry(item.string(2)).or_default().push(Symbol { id, annotation, linkage });
        }
    }
    symbols
}

fn signature(pool: &Pool<'_>, symbol: Id) -> String {
    type_of(pool, symbol)
        .map_or_else(|| pool[symbol].op.to_string(), |ty| format!("`{}`", describe(pool, ty)))
}
