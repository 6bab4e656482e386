//! Use lists, as a snapshot.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_ir::{Arena, Id, Module};

/// The global declarations, and everything in and after the functions.
pub(crate) fn all_insts(module: &Module) -> impl Iterator<Item = Id> + Clone {
    let code = module.functions.iter().flat_map(|function| {
        [function.id].into_iter().chain(function.insts()).chain(function.trailer.iter().copied())
    });
    module.arena.globals().iter().copied().chain(code)
}

/// The users of each id when the snapshot was taken. Debug instructions, annotations and entry points do not count.
pub(crate) struct Users(FxHashMap<Id, SmallVec<[Id; 2]>>);

impl Users {
    pub fn of(module: &Module) -> Users {
        Users::among(&module.arena, all_insts(module))
    }

    pub fn among(arena: &Arena, insts: impl Iterator<Item = Id>) -> Users {
        let mut users = FxHashMap::<Id, SmallVec<_>>::default();
        for user in insts.filter(|&id| arena.effect(id) != Effect::Debug) {
            arena.args(user).for_each(|arg| users.entry(arg).or_default().push(user));
        }
        Users(users)
    }

    /// A user is listed once for each of its operands that names `id`.
    pub fn get(&self, id: Id) -> &[Id] {
        self.0.get(&id).map_or(&[], |users| users)
    }
}
