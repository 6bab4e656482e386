//! Guesses whether all invocations of a workgroup compute the same value, which a GPU then holds in a scalar register.
//!
//! This serves only the cost model. It looks at a few instructions, and says no when in doubt.

use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::{BuiltIn, Decoration, Op, StorageClass};
use spirel_ir::{Arena, Id};

/// How many values are looked at.
const MAX_STEPS: usize = 24;

pub(crate) fn is_uniform(arena: &Arena, value: Id) -> bool {
    let mut pending = SmallVec::<[Id; 8]>::from_slice(&[value]);
    for _ in 0..MAX_STEPS {
        let Some(id) = pending.pop() else { return true };
        match arena.effect(id) {
            Effect::Declaration => {}
            Effect::Allocates if holds_uniforms(arena, id) => {}
            effect if effect.may_merge() || arena.op(id) == Op::Load => {
                pending.extend(arena.args(id).filter(|&arg| arena.effect(arg) != Effect::Declaration))
            }
            _ => return false,
        }
    }
    false
}

fn holds_uniforms(arena: &Arena, variable: Id) -> bool {
    let built_in = arena.decoration_value(variable, Decoration::BuiltIn).map(BuiltIn);
    matches!(arena.storage_class(variable), Some(StorageClass::PushConstant | StorageClass::Uniform))
        || matches!(built_in, Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups | BuiltIn::DrawIndex))
}
