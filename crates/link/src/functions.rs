//! Declares types, and makes the wrappers that stand in for a function.

use rustc_hash::FxHashMap;
use spirel_core::binary::encode_string;
use spirel_core::grammar::{Decoration, FunctionControl, Op};
use spirel_core::section::Section;

use crate::pool::{Id, Pool, Word};

pub(crate) fn string(text: &str) -> impl Iterator<Item = Word> {
    encode_string(text.as_bytes()).map(Word::Literal)
}

/// The undecorated types and constants, by which equal ones are found or created.
pub(crate) struct Declarations(FxHashMap<(Op, Option<Id>, Vec<Word>), Id>);

impl Declarations {
    pub fn of(pool: &Pool<'_>) -> Declarations {
        let globals = pool.live().filter(|(_, item)| item.section == Section::Globals);
        let plain = globals.filter(|&(id, _)| pool.decorations(id).next().is_none());
        Declarations(plain.map(|(id, item)| ((item.op, item.ty, item.operands.clone()), id)).collect())
    }

    pub fn get(&mut self, pool: &mut Pool<'_>, op: Op, ty: Option<Id>, operands: Vec<Word>) -> Id {
        let create =
            |key: &(Op, Option<Id>, Vec<Word>)| pool.push(op, ty, key.2.clone(), Section::Globals, 0);
        *self.0.entry((op, ty, operands)).or_insert_with_key(create)
    }
}

/// The parameters of a function, with those that were added to it.
pub(crate) fn parameters(pool: &Pool<'_>, function: Id) -> Vec<Id> {
    let end = (function + 1..).find(|&id| pool[id].op == Op::Label || pool[id].op == Op::FunctionEnd);
    let end = end.unwrap_or(function);
    let all = (function + 1..end).chain(pool[end].prelude.iter().copied());
    all.filter(|&id| pool[id].op == Op::FunctionParameter).collect()
}

/// A function that passes its arguments to `function`, and returns its result. Gives the wrapper and its call.
pub(crate) fn wrap(pool: &mut Pool<'_>, function: Id) -> (Id, Id) {
    let (result, originals) = (pool[function].ty, parameters(pool, function));
    let operands = vec![Word::Literal(FunctionControl::None.0), pool[function].operands[1]];
    let wrapper = pool.create(function, Op::Function, result, operands);
    let copy = |&param: &Id| pool.create(function, Op::FunctionParameter, pool[param].ty, Vec::new());
    let params: Vec<Id> = originals.iter().map(copy).collect();
    pool.create(function, Op::Label, None, Vec::new());
    let arguments = [function].iter().chain(&params).copied().map(Word::Id).collect();
    let call = pool.create(function, Op::FunctionCall, result, arguments);
    match result.map(|ty| pool[ty].op) {
        Some(Op::TypeVoid) => pool.create(function, Op::Return, None, Vec::new()),
        _ => pool.create(function, Op::ReturnValue, None, vec![Word::Id(call)]),
    };
    pool.create(function, Op::FunctionEnd, None, Vec::new());
    for (original, param) in originals.into_iter().zip(params) {
        for annotation in pool[original].annotations.clone() {
            annotate_like(pool, param, annotation);
        }
    }
    (wrapper, call)
}

/// A function of the same type as `like`, which calls each of `callees` without arguments and returns nothing.
pub(crate) fn sequence(pool: &mut Pool<'_>, like: Id, callees: &[Id]) -> Id {
    let operands = vec![Word::Literal(FunctionControl::None.0), pool[like].operands[1]];
    let function = pool.create(like, Op::Function, pool[like].ty, operands);
    pool.create(like, Op::Label, None, Vec::new());
    for &callee in callees {
        pool.create(like, Op::FunctionCall, pool[callee].ty, vec![Word::Id(callee)]);
    }
    pool.create(like, Op::Return, None, Vec::new());
    pool.create(like, Op::FunctionEnd, None, Vec::new());
    function
}

/// Gives `target` a copy of a name or a decoration.
pub(crate) fn annotate_like(pool: &mut Pool<'_>, target: Id, annotation: Id) -> Id {
    let operands = [&[Word::Id(target)], &pool[annotation].operands[1..]].concat();
    let copy = pool.create(annotation, pool[annotation].op, None, operands);
    pool.items[target].annotations.push(copy);
    copy
}

pub(crate) fn set_linkage(pool: &mut Pool<'_>, target: Id, name: &str, linkage: u32) {
    let head = [Word::Id(target), Word::Literal(Decoration::LinkageAttributes.0)];
    let operands = head.into_iter().chain(string(name)).chain([Word::Literal(linkage)]).collect();
    let annotation = pool.push(Op::Decorate, None, operands, Section::Annotations, pool[target].input);
    pool.items[target].annotations.push(annotation);
}

pub(crate) fn set_name(pool: &mut Pool<'_>, target: Id, name: &str) {
    let operands = [Word::Id(target)].into_iter().chain(string(name)).collect();
    let annotation = pool.push(Op::Name, None, operands, Section::Names, pool[target].input);
    pool.items[target].annotations.push(annotation);
}

/// The entry points and execution modes of each function that has any.
pub(crate) fn entry_declarations(pool: &Pool<'_>) -> FxHashMap<Id, Vec<Id>> {
    let mut found = FxHashMap::<Id, Vec<Id>>::default();
    for (id, item) in
        pool.live().filter(|(_, item)| matches!(item.section, Section::EntryPoints | Section::Modes))
    {
        if let Some(function) = item.ids().next() {
            found.entry(function).or_default().push(id);
        }
    }
    found
}

/// Makes entry points and execution modes those of `function`.
pub(crate) fn move_entry(pool: &mut Pool<'_>, declarations: &[Id], function: Id) {
    for &id in declarations {
        let position = usize::from(pool[id].section == Section::EntryPoints);
        pool.items[id].operands[position] = Word::Id(function);
    }
}
