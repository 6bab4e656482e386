//! Fixes the calls of a function whose pointers have other pointees than its import declares.
//!
//! LLVM's pointers have no pointee, so two modules that were compiled from it may each have guessed another.

use spirel_core::grammar::Op;

use crate::pool::{Id, Pool, Word};
use crate::types::type_of;

/// The types of a function's result and parameters.
fn parts(pool: &Pool<'_>, function: Id) -> Vec<Id> {
    type_of(pool, function).map(|ty| pool[ty].ids().collect()).unwrap_or_default()
}

pub(crate) fn only_pointers_differ(pool: &Pool<'_>, a: Id, b: Id) -> bool {
    let class = |ty: Id| {
        matches!(pool[ty].op, Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| pool[ty].operands[0])
    };
    let agree = |(&a, &b): (&Id, &Id)| a == b || class(a).is_some() && class(a) == class(b);
    let (ours, theirs) = (parts(pool, a), parts(pool, b));
    [a, b].iter().all(|&id| pool[id].op == Op::Function)
        && ours.len() == theirs.len()
        && ours.iter().zip(&theirs).all(agree)
}

/// Casts the arguments and results of each call of `callees` to suit the definitions that replace them.
pub(crate) fn fix_calls(pool: &mut Pool<'_>, mut callees: Vec<Id>) {
    callees.sort_unstable();
    let is_mismatched = |callee: Id| callees.binary_search(&callee).is_ok();
    let calls = pool.live().filter(|(_, item)| item.op == Op::FunctionCall);
    let calls: Vec<(Id, Id)> =
        calls.filter_map(|(call, item)| Some((call, item.id(0).filter(|&id| is_mismatched(id))?))).collect();
    for (call, callee) in calls {
        let wanted = parts(pool, pool[callee].replacement);
        for (position, &ty) in wanted.iter().enumerate().skip(1) {
            if let Some(argument) = pool[call].id(position).filter(|&argument| pool[argument].ty != Some(ty))
            {
                let cast = pool.create(call, Op::Bitcast, Some(ty), vec![Word::Id(argument)]);
                pool.items[call].operands[position] = Word::Id(cast);
                pool.precede(call, cast);
            }
        }
        if pool[call].ty != Some(wanted[0]) {
            // The old instruction has the users, so it becomes the cast.
            let inner = pool.create(call, Op::FunctionCall, Some(wanted[0]), pool[call].operands.clone());
            (pool.items[call].op, pool.items[call].operands) = (Op::Bitcast, vec![Word::Id(inner)]);
            pool.precede(call, inner);
        }
    }
}
