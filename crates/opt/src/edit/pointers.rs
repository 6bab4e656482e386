//! Access chains, and the types that they lead to.

use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::{Arena, Id, Module};

pub(crate) fn is_access_chain(arena: &Arena, id: Id) -> bool {
    matches!(arena.op(id), Op::AccessChain | Op::InBoundsAccessChain)
}

pub(crate) fn is_array(arena: &Arena, ty: Id) -> bool {
    matches!(arena.op(ty), Op::TypeArray | Op::TypeRuntimeArray)
}

/// The type of the innermost elements of an array. Any other type is its own.
pub(crate) fn without_arrays(arena: &Arena, mut ty: Id) -> Id {
    while is_array(arena, ty) {
        ty = arena.arg(ty, 0);
    }
    ty
}

/// The type of the part of `ty` that the indices of an access chain choose.
pub(crate) fn type_at(arena: &Arena, ty: Id, indices: &[Id]) -> Id {
    indices.iter().fold(ty, |ty, &index| match arena.op(ty) {
        Op::TypeStruct => arena.element_type(ty, arena.constant_index(index).unwrap_or(u32::MAX)),
        _ => arena.arg(ty, 0),
    })
}

/// The type of an access chain from `base`.
pub(crate) fn chain_type(arena: &mut Arena, base: Id, indices: &[Id]) -> Id {
    let class = arena.storage_class(base).unwrap_or(StorageClass::Function);
    arena.pointer_type(class, type_at(arena, arena.pointee(base), indices))
}

/// The pointer at which a series of access chains and copies starts, and all their indices.
pub(crate) fn flatten_chain(arena: &Arena, mut pointer: Id) -> (Id, Vec<Id>) {
    let mut indices = Vec::new();
    while is_access_chain(arena, pointer) || arena.op(pointer) == Op::CopyObject {
        let mut args = arena.args(pointer);
        pointer = args.next().unwrap_or(Id::NONE);
        indices.extend(args.rev());
    }
    indices.reverse();
    (pointer, indices)
}

/// Makes a variable hold another type.
pub(crate) fn set_pointee(arena: &mut Arena, variable: Id, pointee: Id) {
    let class = arena.storage_class(variable).unwrap_or(StorageClass::Function);
    let ty = arena.pointer_type(class, pointee);
    arena.set_ty(variable, ty);
}

/// Gives each pointer that is derived from another the type that follows from it. Returns whether any changed.
pub(crate) fn retype_chains(module: &mut Module) -> bool {
    let (arena, mut changed) = (&mut module.arena, false);
    for id in module.functions.iter().flat_map(|function| function.insts()) {
        if !arena.pointee(id).is_some() {
            continue;
        }
        let (source, first_index) = match arena.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => (arena.arg(id, 0), 1),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (arena.arg(id, 0), 2),
            Op::Select => (arena.arg(id, 1), usize::MAX),
            Op::Phi => (arena.args(id).find(|&arg| !arena.is_undef(arg)).unwrap_or(id), usize::MAX),
            _ => continue,
        };
        let indices: Vec<Id> = arena.args(id).skip(first_index).collect();
        let pointee = type_at(arena, arena.pointee(source), &indices);
        let is_right = pointee == arena.pointee(id) && arena.storage_class(source) == arena.storage_class(id);
        if pointee.is_some() && !is_right {
            let ty = if indices.is_empty() { arena.ty(source) } else { chain_type(arena, source, &indices) };
            arena.set_ty(id, ty);
            changed = true;
        }
    }
    changed
}
