//! Which operands accept any value, and which functions and variables a function transitively uses.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::{Effect, is_lanewise};
use spirel_core::grammar::{Class, Op, StorageClass};

use crate::{Arena, Function, Id, Module};

impl Arena {
    /// Whether the operand of `user` at `position` takes any equal value that is no pointer or handle, as opposed to
    /// only a constant. The answer is conservative.
    pub fn takes_any_value(&self, user: Id, position: usize) -> bool {
        const COORDINATE: usize = 1;
        const STORED: usize = 1;
        match self.op(user) {
            Op::Store => position == STORED,
            Op::BranchConditional | Op::Switch | Op::ReturnValue | Op::Phi | Op::FunctionCall => true,
            Op::AccessChain | Op::InBoundsAccessChain => {
                let base = self.arg(user, 0);
                let class = self.storage_class(base);
                let is_ordinary = matches!(class, Some(StorageClass::Function | StorageClass::Private));
                let pass =
                    |ty, at| self.element_type(ty, self.constant_index(self.arg(user, at)).unwrap_or(0));
                let indexed = (1..position).fold(self.pointee(base), pass);
                is_ordinary && self.op(indexed) != Op::TypeStruct
            }
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod | Op::ImageFetch => {
                position == COORDINATE
            }
            Op::ExpectKHR => false,
            op => {
                let ty = self.ty(user);
                let gives_data = self.shape(ty).is_some() || self.element_count(ty).is_some();
                let is_regular =
                    matches!(op.class(), Some(Class::Arithmetic | Class::Composite | Class::Conversion));
                gives_data && (is_regular || is_lanewise(self.operation(user).0))
            }
        }
    }
}

impl Module {
    /// The functions and global variables that `roots` are or name, and those that these name in turn.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Id>) -> FxHashSet<Id> {
        let arena = &self.arena;
        let functions: FxHashMap<Id, &Function> =
            self.functions.iter().map(|function| (function.id, function)).collect();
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
}
