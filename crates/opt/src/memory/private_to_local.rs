//! Turns `Private` variables into local variables of the entry points that use them.
//!
//! An entry point runs once in an invocation, so its locals live as long as a private variable does. A
//! variable that any other function uses stays as it is.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::{Op, ShaderDebugInfo, StorageClass};
use spirel_ir::{Arena, Function, Id, Module};

use crate::analysis::alias::{is_chain, root, takes_only_numbers};
use crate::analysis::call_graph::{CallGraph, is_exposed};
use crate::context::Context;
use crate::pass_context::PassContext;
use crate::stats::Change;
use crate::{dce, debug, edit};

/// The private variables that no function but an entry point uses.
pub(crate) struct Privates {
    movable: FxHashSet<Id>,
    /// The `DebugGlobalVariable` of each that has one.
    descriptions: FxHashMap<Id, Id>,
}

impl Privates {
    pub fn of(module: &Module, calls: &CallGraph) -> Privates {
        let arena = &module.arena;
        let is_candidate = |&id: &Id| {
            arena.op(id) == Op::Variable
                && arena.storage_class(id) == Some(StorageClass::Private)
                && !is_exposed(arena, id)
                && !arena.has_role(id, DecorationRole::Opaque)
        };
        let mut movable: FxHashSet<Id> = arena.globals().iter().copied().filter(is_candidate).collect();
        let mut descriptions = FxHashMap::default();
        if !movable.is_empty() {
            let others = calls.callees_first().iter().filter(|&&index| !calls.is_only_entered(index));
            let users = others
                .flat_map(|&index| module.functions[index].insts())
                .chain(arena.globals().iter().copied());
            for user in users {
                match arena.debug_op(user) {
                    Some(ShaderDebugInfo::DebugGlobalVariable) => {
                        descriptions.extend([(arena.arg(user, debug::FIRST + 7), user)])
                    }
                    Some(_) => {}
                    None => arena.args(user).for_each(|arg| _ = movable.remove(&arg)),
                }
            }
        }
        Privates { movable, descriptions }
    }

    pub fn is_movable(&self, variable: Id) -> bool {
        self.movable.contains(&variable)
    }

    pub fn localize(&self, cx: &mut Context<'_>, function: &mut Function) -> bool {
        let arena = &mut *cx.arena;
        let variables = self.used_plainly(arena, function);
        let mut moved = cx.maps.take();
        for &variable in &variables {
            let local = arena.duplicate(variable);
            retype(arena, local);
            arena.operands_mut(local)[0] = StorageClass::Function.0.into();
            moved.insert(variable, local);
            function.locals.push(local);
            if let Some(&description) = self.descriptions.get(&variable) {
                debug::declare_as_local(arena, function, description, local);
            }
        }
        for &id in function.blocks.iter().filter(|_| !variables.is_empty()).flat_map(|block| &block.body) {
            if takes_only_numbers(arena.op(id)) {
                continue;
            }
            arena.map_args(id, |arg| moved.get(arg).unwrap_or(arg));
            let class = |id| arena.storage_class(id);
            if is_chain(arena.op(id))
                && class(id) == Some(StorageClass::Private)
                && class(arena.arg(id, 0)) == Some(StorageClass::Function)
            {
                retype(arena, id);
            }
        }
        cx.stats.count(Change::Localized, variables.len());
        !variables.is_empty()
    }

    /// The movable variables that `function` uses, and only in ways that do not depend on their storage class.
    fn used_plainly(&self, arena: &Arena, function: &Function) -> Vec<Id> {
        let (mut used, mut refused) = (Vec::new(), FxHashSet::default());
        if self.movable.is_empty() {
            return used;
        }
        let may_use = |&id: &Id| !takes_only_numbers(arena.op(id)) && arena.effect(id) != Effect::Debug;
        for user in function.insts().filter(may_use) {
            for (position, arg) in arena.args(user).enumerate() {
                if arena.storage_class(arg) != Some(StorageClass::Private) {
                    continue;
                }
                let is_plain = match arena.op(user) {
                    Op::Store => position == 0,
                    op => is_chain(op) || matches!(arena.effect(user), Effect::Reads | Effect::Writes),
                };
                let variable = root(arena, arg);
                if is_plain { used.push(variable) } else { _ = refused.insert(variable) }
            }
        }
        used.sort_unstable();
        used.dedup();
        used.retain(|variable| self.movable.contains(variable) && !refused.contains(variable));
        used
    }
}

fn retype(arena: &mut Arena, pointer: Id) {
    let ty = arena.pointer_type(StorageClass::Function, arena.pointee(pointer));
    arena.set_ty(pointer, ty);
}

pub(crate) fn private_to_local(pcx: &mut PassContext<'_>) -> Result<()> {
    let calls = CallGraph::of(pcx.module);
    let privates = Privates::of(pcx.module, &calls);
    let before = edit::Users::of(pcx.module);
    pcx.some_functions(
        "private-to-local",
        |index| calls.is_only_entered(index),
        |cx, function| privates.localize(cx, function),
    );
    let was_used =
        |arena: &Arena, id: Id| privates.is_movable(id) && !arena.is_pinned(id) && !before.get(id).is_empty();
    let changed = dce::remove_some_globals(pcx.module, pcx.options, pcx.stats, &was_used);
    pcx.end_stage("dead-globals", changed);
    Ok(())
}
