//! The cost model of `-Os`: whether inlining all calls of a function makes the module smaller. It counts words.

use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::{Arena, Function, Id};

use crate::analysis::alias;
use crate::analysis::size::{LABEL_WORDS, word_count, words_in};

/// A call without its arguments.
const CALL_WORDS: usize = 4;

/// Front ends pass an argument in a variable of its own, whose declaration and store go with the call.
const TEMPORARY_WORDS: usize = 7;

/// Whether inlining every call of `callee` shrinks the module. `calls` is the number of calls, if the function is dead
/// without them.
pub(super) fn inlining_shrinks(arena: &Arena, callee: &Function, calls: Option<usize>) -> bool {
    let words = |ids: &[Id]| ids.iter().map(|&id| word_count(arena, id)).sum::<usize>();
    let body = words(&callee.locals) + words_in(arena, callee, callee.block_ids());
    let definition = words(&[callee.id, arena.arg(callee.id, 1)]) + words(&callee.params) + body;

    let code = callee.blocks.iter().flat_map(|block| block.insts());
    let copy = body - LABEL_WORDS - words(&code.filter(|&id| vanishes(arena, id)).collect::<Vec<_>>());
    let temporaries = callee.params.iter().filter(|&&param| is_temporary(arena, param)).count();
    let call = CALL_WORDS + callee.params.len() + TEMPORARY_WORDS * temporaries;
    match calls {
        Some(calls) => calls * copy <= calls * call + definition,
        None => copy <= call,
    }
}

fn is_temporary(arena: &Arena, id: Id) -> bool {
    arena.op(id) == Op::FunctionParameter && arena.storage_class(id) == Some(StorageClass::Function)
}

/// Whether a copy of `id` is likely to be optimised away: its memory is promoted, or the caller reads the same constant
/// memory.
fn vanishes(arena: &Arena, id: Id) -> bool {
    use StorageClass as Class;
    let pointer = match arena.op(id) {
        Op::Load | Op::Store => arena.arg(id, 0),
        Op::AccessChain => id,
        op => return matches!(op, Op::Return | Op::ReturnValue),
    };
    let root = alias::root(arena, pointer);
    let is_fixed = pointer == root || arena.args(pointer).skip(1).all(|index| arena.is_constant(index));
    let is_shared = matches!(
        arena.storage_class(root),
        Some(Class::Private | Class::Input | Class::PushConstant | Class::Uniform | Class::UniformConstant)
    );
    is_fixed && (is_shared || is_temporary(arena, root))
}
