//! Reconciles an import with a definition whose pointers have other pointees.
//!
//! LLVM's pointers have no pointee, so two modules that were compiled from it may each have deduced another. C also lets
//! a file declare a variable without its length or its members.

use rustc_hash::FxHashSet;
use spirel_core::grammar::{AddressingModel, Op};

use crate::pool::{Id, Pool, Word};
use crate::types::type_of;

/// Whether the program has physical addressing, under which any pointer can be cast to another pointee.
pub(crate) fn has_physical_addressing(pool: &Pool<'_>) -> bool {
    let model = pool.live().find(|(_, item)| item.op == Op::MemoryModel);
    let addressing = model.and_then(|(_, item)| item.operands.first()?.literal()).map(AddressingModel);
    matches!(addressing, Some(AddressingModel::Physical32 | AddressingModel::Physical64))
}

/// The types of a function's result and parameters.
fn parts(pool: &Pool<'_>, function: Id) -> Vec<Id> {
    type_of(pool, function).map(|ty| pool[ty].ids().collect()).unwrap_or_default()
}

fn class(pool: &Pool<'_>, ty: Id) -> Option<Word> {
    matches!(pool[ty].op, Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| pool[ty].operands[0])
}

pub(crate) fn only_pointers_differ(pool: &Pool<'_>, a: Id, b: Id) -> bool {
    let agree = |(&a, &b): (&Id, &Id)| a == b || class(pool, a).is_some() && class(pool, a) == class(pool, b);
    let (ours, theirs) = (parts(pool, a), parts(pool, b));
    [a, b].iter().all(|&id| pool[id].op == Op::Function)
        && ours.len() == theirs.len()
        && ours.iter().zip(&theirs).all(agree)
}

/// Whether two variables may be one. Compilers give an aggregate a type that suits its initialiser, or leave it
/// incomplete, but two different numbers are the programmer's mistake.
pub(crate) fn may_be_one_variable(pool: &Pool<'_>, a: Id, b: Id) -> bool {
    let is_aggregate = |variable: Id| {
        let content = pool[variable].ty.and_then(|pointer| pool[pointer].id(1));
        content.is_some_and(|ty| matches!(pool[ty].op, Op::TypeArray | Op::TypeStruct | Op::TypeOpaque))
    };
    [a, b].iter().all(|&id| pool[id].op == Op::Variable)
        && pool[a].operands[0] == pool[b].operands[0]
        && (is_aggregate(a) || is_aggregate(b))
}

/// The address of `definition`, in the type of the variable `other`.
pub(crate) fn cast_variable(pool: &mut Pool<'_>, definition: Id, other: Id) -> Id {
    let operands = vec![Word::Literal(Op::Bitcast.0.into()), Word::Id(definition)];
    pool.create(other, Op::SpecConstantOp, pool[other].ty, operands)
}

/// The calls of any of `callees`.
pub(crate) fn calls_of(pool: &Pool<'_>, callees: &FxHashSet<Id>) -> Vec<Id> {
    let calls = pool.live().filter(|(_, item)| item.op == Op::FunctionCall);
    calls.filter(|(_, item)| item.id(0).is_some_and(|id| callees.contains(&id))).map(|(id, _)| id).collect()
}

/// Casts the arguments and results of `calls` to suit their callees.
pub(crate) fn fix_calls(pool: &mut Pool<'_>, calls: Vec<Id>) {
    for call in calls {
        let Some(callee) = pool[call].id(0).filter(|_| pool[call].op == Op::FunctionCall) else { continue };
        let wanted = parts(pool, callee);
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
