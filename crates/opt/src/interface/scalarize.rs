//! Scalar replacement of the interface: each element of an array, and each column of a matrix, becomes an input or
//! output of its own, at the location that it had.
//!
//! An access with a variable index first goes through a local copy of the aggregate. For a store that is a
//! read-modify-write, so it is refused where other invocations may write the same output.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, ExecutionModel as Model, Op, StorageClass};
use spirel_ir::{Arena, Id, Module};

use super::layout::Qualifiers;
use super::split::{Split, rigid_leaves};
use super::variables::{Access, AccessKind, Interface, Variable};
use crate::edit;
use crate::info::ModuleInfo;
use crate::pass_context::PassContext;

fn candidates<'a>(arena: &Arena, interface: &'a Interface) -> Vec<&'a Variable> {
    let is_candidate = |variable: &&Variable| {
        matches!(arena.op(variable.ty), Op::TypeArray | Op::TypeMatrix)
            && arena.op(edit::without_arrays(arena, variable.ty)) != Op::TypeStruct
            && arena.has_decoration(variable.id, Decoration::Location)
    };
    let all =
        [StorageClass::Input, StorageClass::Output].into_iter().flat_map(|class| interface.variables(class));
    all.filter(is_candidate).collect()
}

pub(crate) fn replace_scalars(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (mut interface, info) = (Interface::of(pcx.module), ModuleInfo::of(pcx.module, pcx.options));
    if index_copies(pcx.module, &info, &interface) {
        interface = Interface::of(pcx.module);
    }
    let (variables, mut split) = (candidates(&pcx.module.arena, &interface), Split::default());
    for &variable in &variables {
        if rigid_leaves(&pcx.module.arena, &info, variable).is_none() {
            let reason = match variable.is_opaque {
                true => "cannot be split, as its locations are not fixed",
                false => "cannot be split, as it has an initialiser or an access that needs it whole",
            };
            return Err(pcx.error_about(variable.id, reason));
        }
        let arena = &mut pcx.module.arena;
        let mut offset = arena.decoration_value(variable.id, Decoration::Offset);
        split.replace(variable);
        for (at, leaf) in variable.leaves.iter().enumerate() {
            let part = split.add_part(arena, variable, at, leaf.all_lanes(), 0);
            // Transform feedback writes the elements one after another.
            if let Some(offset) = &mut offset {
                edit::set_decoration(arena, part, Decoration::Offset, *offset);
                *offset = offset.saturating_add(leaf.lanes * leaf.number.width / 8);
            }
        }
    }
    if !variables.is_empty() {
        split.apply(pcx.module);
    }
    Ok(!variables.is_empty())
}

/// Makes each load and store with a variable index work on a local copy. Returns whether there was one.
fn index_copies(module: &mut Module, info: &ModuleInfo, interface: &Interface) -> bool {
    let mut accesses = FxHashMap::<Id, (&Variable, &Access)>::default();
    for variable in candidates(&module.arena, interface) {
        let is_shared = variable.qualifiers.contains(Qualifiers::PATCH)
            || variable.models.iter().any(|model| matches!(*model, Model::MeshEXT | Model::MeshNV));
        let can_copy = |access: &&Access| match access.kind {
            _ if access.is_exact
                || access.indices.is_empty()
                || !info.is_plain(&module.arena, variable.ty) =>
            {
                false
            }
            AccessKind::Load => true,
            AccessKind::Store => !is_shared,
            AccessKind::CopyInto | AccessKind::Other => false,
        };
        accesses.extend(
            variable.accesses.iter().filter(can_copy).map(|access| (access.inst, (variable, access))),
        );
    }
    for function in module.functions.iter_mut().filter(|_| !accesses.is_empty()) {
        let mut locals = Vec::new();
        edit::rewrite_body(&mut module.arena, function, |code, id| {
            let Some(&(variable, access)) = accesses.get(&id) else { return true };
            let pointer = code.arena.pointer_type(StorageClass::Function, variable.ty);
            let copy = code.arena.create(Op::Variable, pointer, &[StorageClass::Function.0.into()]);
            locals.push(copy);
            let outer = code.chain(variable.id, access.vertex.is_some().then_some(access.vertex).as_slice());
            let whole = code.load(outer);
            code.store(copy, whole);
            code.arena.operands_mut(id)[0] = code.chain(copy, &access.indices).into();
            code.body.push(id);
            if access.kind == AccessKind::Store {
                let whole = code.load(copy);
                code.store(outer, whole);
            }
            false
        });
        function.locals.extend(locals);
    }
    !accesses.is_empty()
}
