//! Merges the types and constants that are equal, decorations included.
//!
//! Those that reach no cycle are hash-consed, each after its parts. The recursive ones are merged by partition
//! refinement: all start in one class, and a class is split until its members agree. Every cycle passes through a
//! pointer. So a pointer looks at the classes of the last round, and everything else at those of this round, which
//! leaves about one round for each level of pointers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use spirel_core::grammar::Op;
use spirel_core::section::{Section, declares_type};

use crate::pool::{Id, Item, Pool, Word};

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    words: Vec<Word>,
    decorations: Vec<(Op, Vec<Word>)>,
}

pub(crate) fn merge(pool: &mut Pool<'_>) {
    let candidates: Vec<Id> = pool.live().map(|(id, _)| id).filter(|&id| may_merge(pool, id)).collect();
    let (finite, mut recursive) = partition(pool, &candidates);
    // A class is represented by its first member.
    let (mut classes, mut firsts) = (Vec::from_iter(0..pool.items.len()), FxHashMap::default());
    for id in finite {
        classes[id] = *firsts.entry(key(pool, id, &classes, &classes)).or_insert(id);
    }
    recursive.sort_by_key(|&id| pool[id].op != Op::TypePointer);
    recursive.iter().for_each(|&id| classes[id] = recursive[0]);
    let mut last = classes.clone();
    loop {
        firsts.clear();
        for &id in &recursive {
            let known = if pool[id].op == Op::TypePointer { &last } else { &classes };
            classes[id] = *firsts.entry(key(pool, id, known, &last)).or_insert(id);
        }
        if recursive.iter().all(|&id| classes[id] == last[id]) {
            break;
        }
        recursive.iter().for_each(|&id| last[id] = classes[id]);
    }
    for id in candidates.into_iter().filter(|&id| classes[id] != id) {
        pool.merge(id, classes[id]);
    }
    pool.replace_uses();
    // `OpCopyLogical` demands two different types, which may have been merged.
    for id in 0..pool.items.len() {
        if pool[id].op == Op::CopyLogical && pool[id].id(0).is_some_and(|from| pool[from].ty == pool[id].ty) {
            pool.items[id].op = Op::CopyObject;
        }
    }
}

/// Splits the candidates into those that reach no cycle, in topological order, and the others.
fn partition(pool: &Pool<'_>, candidates: &[Id]) -> (Vec<Id>, Vec<Id>) {
    let (mut users, mut waits) = (FxHashMap::<Id, Vec<Id>>::default(), vec![0; pool.items.len()]);
    for &id in candidates {
        let parts =
            pool[id].ids().chain(pool.decorations(id).flat_map(|annotation| pool[annotation].ids().skip(1)));
        for part in parts.filter(|part| candidates.binary_search(part).is_ok()) {
            users.entry(part).or_default().push(id);
            waits[id] += 1;
        }
    }
    let mut ready: BinaryHeap<_> =
        candidates.iter().filter(|&&id| waits[id] == 0).map(|&id| Reverse(id)).collect();
    let mut finite = Vec::new();
    while let Some(Reverse(id)) = ready.pop() {
        finite.push(id);
        for user in users.remove(&id).unwrap_or_default() {
            waits[user] -= 1;
            ready.extend((waits[user] == 0).then_some(Reverse(user)));
        }
    }
    (finite, candidates.iter().copied().filter(|&id| waits[id] > 0).collect())
}

fn may_merge(pool: &Pool<'_>, id: Id) -> bool {
    let is_continued = pool.items.get(id + 1).is_some_and(|next| {
        matches!(next.op, Op::TypeStructContinuedINTEL | Op::ConstantCompositeContinuedINTEL)
    });
    let is_constant = matches!(
        pool[id].op,
        Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull | Op::ConstantComposite
    );
    !is_continued && (is_constant || declares_type(pool[id].op) || pool[id].section == Section::Imports)
}

/// A decoration may name what comes later, and so uses the classes of the `last` round.
fn key(pool: &Pool<'_>, id: Id, classes: &[Id], last: &[Id]) -> Key {
    key_by(pool, id, |part| classes[part], |part| last[part])
}

fn key_by(pool: &Pool<'_>, id: Id, class: impl Fn(Id) -> Id, class_in_decoration: impl Fn(Id) -> Id) -> Key {
    let words = |item: &Item, skipped: usize, class: &dyn Fn(Id) -> Id| {
        let all = item.ty.map(Word::Id).into_iter().chain(item.operands[skipped..].iter().copied());
        all.map(|word| if let Word::Id(id) = word { Word::Id(class(id)) } else { word }).collect()
    };
    let decorations = pool.decorations(id).filter(|&annotation| !pool[annotation].is_removed);
    let mut decorations: Vec<_> = decorations
        .map(|annotation| (pool[annotation].op, words(&pool[annotation], 1, &class_in_decoration)))
        .collect();
    decorations.sort_unstable();
    decorations.dedup();
    Key { op: pool[id].op, words: words(&pool[id], 0, &class), decorations }
}

/// Whether two declarations have the same operands and decorations, once types are merged.
pub(crate) fn are_equal(pool: &Pool<'_>, a: Id, b: Id) -> bool {
    let key = |id| key_by(pool, id, |part| part, |part| part);
    key(a) == key(b)
}

/// The type of a variable or a function.
pub(crate) fn type_of(pool: &Pool<'_>, symbol: Id) -> Option<Id> {
    if pool[symbol].op == Op::Function { pool[symbol].id(1) } else { pool[symbol].ty }
}
