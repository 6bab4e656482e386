//! Describes types, for messages.

use rustc_hash::FxHashSet;
use spirel_core::grammar::{Op, StorageClass};

use crate::pool::{Id, Pool, Word};

/// How many levels of a type a message shows, and how many parts of each.
const SHOWN_DEPTH: usize = 4;
const SHOWN_PARTS: usize = 16;

pub(crate) fn describe(pool: &Pool<'_>, ty: Id) -> String {
    describe_within(pool, ty, SHOWN_DEPTH)
}

fn describe_within(pool: &Pool<'_>, ty: Id, depth: usize) -> String {
    let (item, Some(depth)) = (&pool[ty], depth.checked_sub(1)) else { return "...".into() };
    let shown = item.ids().take(SHOWN_PARTS).map(|part| describe_within(pool, part, depth));
    let parts: Vec<String> = shown.chain(item.ids().nth(SHOWN_PARTS).map(|_| "...".into())).collect();
    let name = item.op.to_string().trim_start_matches("OpType").to_owned();
    let literals: Vec<u32> = item.operands.iter().filter_map(Word::literal).collect();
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

/// Describes the first difference between two types, for when their abbreviated descriptions are equal.
pub(crate) fn difference(pool: &Pool<'_>, mut a: Id, mut b: Id) -> String {
    let mut seen = FxHashSet::from_iter([(a, b)]);
    let outline = |ty: Id| (pool[ty].op, pool[ty].operands.iter().map(Word::literal).collect::<Vec<_>>());
    while outline(a) == outline(b)
        && let Some(parts) = pool[a].ids().zip(pool[b].ids()).find(|&(a, b)| a != b && seen.insert((a, b)))
    {
        (a, b) = parts;
    }
    let [first, second] = [a, b].map(|ty| describe(pool, ty));
    match pool[a].op {
        op if outline(a) != outline(b) && first == second => format!("an {op} has more parts in one of them"),
        _ if first == second => format!("the two `{first}` are decorated differently, or specialised apart"),
        _ => format!("the first has `{first}` where the second has `{second}`"),
    }
}
