//! Whether two types logically match, as `OpCopyLogical` defines it.

use crate::prelude::*;

/// Whether two types are equal but for their ids and decorations.
pub fn match_logically(a: Node<'_>, b: Node<'_>) -> bool {
    match_with(a, b, |_, _| true)
}

/// Whether two types match logically, and each pair of distinct aggregates in them `agree`.
pub fn match_with<'m>(a: Node<'m>, b: Node<'m>, agree: impl Fn(Node<'m>, Node<'m>) -> bool) -> bool {
    let (mut work, mut seen) = (vec![(a, b)], rustc_hash::FxHashSet::default());
    while let Some((a, b)) = work.pop() {
        if a == b || !seen.insert((a.index, b.index)) {
            continue;
        }
        match a.op {
            _ if a.op != b.op || a.args.len() != b.args.len() || !agree(a, b) => return false,
            Op::TypeArray if a.word(1) == b.word(1) => work.push((a.element(), b.element())),
            Op::TypeStruct => work.extend(a.members().zip(b.members())),
            _ => return false,
        }
    }
    true
}
