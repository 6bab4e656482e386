//! Merges the types and constants that are equal, decorations included, and puts types into words.
//!
//! Types can be recursive, so this refines a partition: all start in one class, and a class is split until its
//! members agree. Every cycle passes through a pointer. So a pointer looks at the classes of the last round, and
//! everything else at those of this round, which leaves about one round for each level of pointers.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::section::{Section, declares_type};

use crate::pool::{Id, Item, Pool, Word};

/// How many levels of a type a message shows.
const SHOWN_DEPTH: usize = 4;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    words: Vec<Word>,
    decorations: Vec<(Op, Vec<Word>)>,
}

pub(crate) fn merge(pool: &mut Pool<'_>) {
    let mut candidates: Vec<Id> = pool.live().map(|(id, _)| id).filter(|&id| may_merge(pool, id)).collect();
    candidates.sort_by_key(|&id| pool[id].op != Op::TypePointer);
    // A class goes by its first member.
    let mut classes: Vec<Id> = (0..pool.items.len()).collect();
    candidates.iter().for_each(|&id| classes[id] = candidates[0]);
    loop {
        let (last, mut firsts) = (classes.clone(), FxHashMap::default());
        for &id in &candidates {
            let known = if pool[id].op == Op::TypePointer { &last } else { &classes };
            classes[id] = *firsts.entry(key(pool, id, known, &last)).or_insert(id);
        }
        if classes == last {
            break;
        }
    }
    for id in candidates.into_iter().filter(|&id| classes[id] != id) {
        pool.merge(id, classes[id]);
    }
    pool.settle();
    // It demands two types, which may now be one.
    for id in 0..pool.items.len() {
        if pool[id].op == Op::CopyLogical && pool[id].id(0).is_some_and(|from| pool[from].ty == pool[id].ty) {
            pool.items[id].op = Op::CopyObject;
        }
    }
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
    let words = |item: &Item, skipped: usize, classes: &[Id]| {
        let all = item.ty.map(Word::Id).into_iter().chain(item.operands[skipped..].iter().copied());
        all.map(|word| if let Word::Id(id) = word { Word::Id(classes[id]) } else { word }).collect()
    };
    let mut decorations: Vec<_> =
        pool.decorations(id).map(|note| (pool[note].op, words(&pool[note], 1, last))).collect();
    decorations.sort_unstable();
    decorations.dedup();
    Key { op: pool[id].op, words: words(&pool[id], 0, classes), decorations }
}

/// The type of a variable or a function.
pub(crate) fn type_of(pool: &Pool<'_>, symbol: Id) -> Option<Id> {
    if pool[symbol].op == Op::Function { pool[symbol].id(1) } else { pool[symbol].ty }
}

/// A type, for a message.
pub(crate) fn describe(pool: &Pool<'_>, ty: Id) -> String {
    describe_within(pool, ty, SHOWN_DEPTH)
}

fn describe_within(pool: &Pool<'_>, ty: Id, depth: usize) -> String {
    let (item, Some(depth)) = (&pool[ty], depth.checked_sub(1)) else { return "...".into() };
    let parts: Vec<String> = item.ids().map(|part| describe_within(pool, part, depth)).collect();
    let name = item.op.to_string().trim_start_matches("OpType").to_owned();
    let literals: Vec<u32> =
        (0..item.operands.len()).filter_map(|at| item.literals(at).first().copied()).collect();
    let text = match (item.op, &parts[..], &literals[..]) {
        (Op::TypeVoid | Op::TypeBool, ..) => name.to_lowercase(),
        (Op::TypeInt, _, [width, 0]) => format!("u{width}"),
        (Op::TypeInt, _, [width, _]) => format!("i{width}"),
        (Op::TypeFloat, _, [width]) => format!("f{width}"),
        (Op::TypeVector, [lane], [count]) => format!("{lane}x{count}"),
        (Op::Constant, _, [value, ..]) => value.to_string(),
        (Op::TypeArray, [element, length], _) => format!("[{element}; {length}]"),
        (Op::TypePointer, [pointee], &[class]) => format!("*{} {pointee}", StorageClass(class)),
        (Op::TypeStruct, members, _) => format!("{{{}}}", members.join(", ")),
        (Op::TypeFunction, [result, params @ ..], _) => format!("fn({}) -> {result}", params.join(", ")),
        _ => {
            let all: Vec<String> = parts.into_iter().chain(literals.iter().map(u32::to_string)).collect();
            format!("{name}({})", all.join(", "))
        }
    };
    if pool.decorations(ty).next().is_some() { format!("decorated {text}") } else { text }
}
