//! Writes the instructions that are left, by section, with ids numbered in the order of their first mention.

use spirel_core::binary::{Header, MAX_INSTRUCTION_WORDS, first_word};
use spirel_core::grammar::Op;
use spirel_core::section::{Section, declares_type};
use spirel_core::text::{GENERATOR, one_line};
use spirel_core::{Diagnostic, Result, Version};

use crate::linkage;
use crate::pool::{Id, Pool, Word};

pub(crate) fn emit(pool: &Pool<'_>, version: Version, max_id_bound: u32) -> Result<Vec<u32>> {
    let (mut numbers, mut bound) = (vec![0; pool.items.len()], 1);
    let mut words = vec![0; Header::LEN];
    for id in order(pool)?.into_iter().flat_map(|id| pool[id].prelude.iter().copied().chain([id])) {
        let (item, start) = (&pool[id], words.len());
        let results = item.ty.into_iter().chain(item.has_result().then_some(id)).map(Word::Id);
        words.push(0);
        words.extend(results.chain(item.operands.iter().copied()).map(|word| match word {
            Word::Literal(literal) => literal,
            Word::Id(id) => {
                if numbers[id] == 0 {
                    (numbers[id], bound) = (bound, bound + 1);
                }
                numbers[id]
            }
        }));
        if words.len() - start > MAX_INSTRUCTION_WORDS {
            return Err(Diagnostic::new("too-large", format!("an {} would have too many operands", item.op)));
        }
        words[start] = first_word(item.op, words.len() - start);
    }
    if bound > max_id_bound {
        return Err(Header::bound_exceeded(bound, max_id_bound));
    }
    words[..Header::LEN].copy_from_slice(&Header { version, generator: GENERATOR, bound, schema: 0 }.words());
    Ok(words)
}

fn order(pool: &Pool<'_>) -> Result<Vec<Id>> {
    let mut sections: Vec<Section> = pool.items.iter().map(|item| item.section).collect();
    for (id, _) in pool.live().filter(|(_, item)| item.op == Op::Function) {
        if !pool.span(id).any(|part| pool[part].op == Op::Label) {
            sections[pool.span(id)].fill(Section::Declarations);
        }
    }
    let mut ids: Vec<Id> = pool.live().map(|(id, _)| id).collect();
    ids.sort_by_key(|&id| sections[id]);
    let start = ids.partition_point(|&id| sections[id] < Section::Globals);
    let end = ids.partition_point(|&id| sections[id] <= Section::Globals);
    Ok([&ids[..start], &definitions_first(pool, &ids[start..end])?, &ids[end..]].concat())
}

/// Sorts the globals topologically. An initialiser may name a variable that a later input defines, and a pointer that
/// was declared forward may have been merged with one that is defined already.
fn definitions_first(pool: &Pool<'_>, globals: &[Id]) -> Result<Vec<Id>> {
    let mut is_entered = vec![false; pool.items.len()];
    // Whether an id may be used: it is written, or declared forward.
    let mut is_known = is_entered.clone();
    let (mut ordered, mut stack) = (Vec::new(), Vec::new());
    for &global in globals {
        if pool[global].op == Op::TypeForwardPointer {
            let is_news =
                pool[global].id(0).is_some_and(|pointer| !std::mem::replace(&mut is_known[pointer], true));
            ordered.extend(is_news.then_some(global));
            continue;
        }
        stack.push((global, false));
        while let Some((id, is_ready)) = stack.pop() {
            if is_ready {
                is_known[id] = true;
                ordered.push(id);
            } else if is_entered[id] && !is_known[id] && !declares_type(pool[id].op) {
                // `id` waits for itself, and so does what was entered since.
                let waiting = stack.iter().rev().filter(|entry| entry.1).map(|entry| entry.0);
                let mut since = waiting.take_while(|&other| other != id).chain([id]);
                if let Some(variable) = since.find(|&id| pool[id].op == Op::Variable) {
                    return Err(cycle(pool, variable));
                }
            } else if !std::mem::replace(&mut is_entered[id], true) {
                stack.push((id, true));
                // Debug information may point forwards, and is in its order already.
                let is_debug = matches!(pool[id].op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
                let is_wanted = |&used: &Id| {
                    pool[used].section == Section::Globals
                        && !is_known[used]
                        && !(is_debug && pool[used].input == pool[id].input)
                };
                stack.extend(pool[id].ids().rev().filter(is_wanted).map(|used| (used, false)));
            }
        }
    }
    Ok(ordered)
}

fn cycle(pool: &Pool<'_>, variable: Id) -> Diagnostic {
    let (name, origin) = (linkage::name(pool, variable).unwrap_or_default(), pool.origin(variable));
    let message =
        format!("the initialiser of `{}` in {origin} leads back to its own address", one_line(&name));
    Diagnostic::new("initializer-cycle", message)
        .with_help("SPIR-V cannot express that: store one of the pointers at run time")
}
