//! Who uses what, across a module.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Function, Id, Module};

/// The global declarations, and everything in and after the functions.
pub(crate) fn all_insts(module: &Module) -> impl Iterator<Item = Id> + Clone {
    let code = module.functions.iter().flat_map(|function| {
        [function.id].into_iter().chain(function.insts()).chain(function.trailer.iter().copied())
    });
    module.arena.globals().iter().copied().chain(code)
}

/// The users of each id when this was made. Debug information, names, decorations and entry points are none.
pub(crate) struct Users(FxHashMap<Id, SmallVec<[Id; 2]>>);

impl Users {
    pub fn of(module: &Module) -> Users {
        let (arena, mut users) = (&module.arena, FxHashMap::<Id, SmallVec<_>>::default());
        for user in all_insts(module).filter(|&id| arena.effect(id) != Effect::Debug) {
            arena.args(user).for_each(|arg| users.entry(arg).or_default().push(user));
        }
        Users(users)
    }

    /// A user is listed once for each of its operands that names `id`.
    pub fn get(&self, id: Id) -> &[Id] {
        self.0.get(&id).map_or(&[], |users| users)
    }
}

/// The functions and global variables that `roots` are or name, and those that these name in turn.
pub(crate) fn reached_from(module: &Module, roots: impl IntoIterator<Item = Id>) -> FxHashSet<Id> {
    let arena = &module.arena;
    let functions: FxHashMap<Id, &Function> =
        module.functions.iter().map(|function| (function.id, function)).collect();
    let (mut reached, mut pending) = (FxHashSet::default(), Vec::from_iter(roots));
    let is_followed = |&id: &Id| arena.op(id) == Op::Function || arena.effect(id) == Effect::Allocates;
    while let Some(id) = pending.pop() {
        if !reached.insert(id) {
            continue;
        }
        let body = functions.get(&id).into_iter().flat_map(|function| function.insts());
        let code = body.chain([id]).filter(|&user| arena.effect(user) != Effect::Debug);
        pending.extend(code.flat_map(|user| arena.args(user)).filter(is_followed));
    }
    reached
}
