//! What the decorations and the name of a function or a variable say of its linkage.

use spirel_core::grammar::{Decoration, LinkageType, Op};

use crate::pool::{Id, Pool};

/// An export whose `OpName` starts with this is a weak definition. Without an extension SPIR-V has no such linkage, and
/// to a driver the module is then an ordinary one.
pub const WEAK: &str = "weak ";

fn linkage_annotation(pool: &Pool<'_>, id: Id) -> Option<Id> {
    pool.decoration(id, Decoration::LinkageAttributes)
}

pub(crate) fn is_import(pool: &Pool<'_>, id: Id) -> bool {
    linkage_annotation(pool, id)
        .is_some_and(|annotation| pool[annotation].literals(2).last() == Some(&LinkageType::Import.0))
}

/// The linkage name of `id`, or else its `OpName`.
pub(crate) fn name(pool: &Pool<'_>, id: Id) -> Option<String> {
    let debug = || {
        pool[id]
            .annotations
            .iter()
            .find(|&&annotation| pool[annotation].op == Op::Name)
            .map(|&annotation| pool[annotation].string(1))
    };
    linkage_annotation(pool, id).map(|annotation| pool[annotation].string(2)).or_else(debug)
}

/// Whether anything is still imported or exported.
pub(crate) fn remain(pool: &Pool<'_>) -> bool {
    pool.live().any(|(annotation, _)| pool.is_decoration(annotation, Decoration::LinkageAttributes))
}

pub(crate) fn is_marked_weak(pool: &Pool<'_>, id: Id) -> bool {
    let mut names = pool[id].annotations.iter().filter(|&&annotation| pool[annotation].op == Op::Name);
    names.any(|&name| pool[name].string(1).starts_with(WEAK))
}

/// Whether another definition may override `id`.
pub(crate) fn is_weak(pool: &Pool<'_>, id: Id) -> bool {
    let linkage = linkage_annotation(pool, id).and_then(|annotation| pool[annotation].literals(2).pop());
    is_marked_weak(pool, id) || linkage != Some(LinkageType::Export.0)
}
