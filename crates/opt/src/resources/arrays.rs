//! Arrays and structs of descriptors: splitting them into single descriptors, and flattening them.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::binary::decode_string;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_core::scalar::ScalarType;
use spirel_ir::{Arena, Id, IdMap, Module, Operands};

use crate::edit::{self, Builder, Users};
use crate::memory::{self, Splitter};
use crate::pass_context::PassContext;
use crate::{dce, debug};

pub(crate) fn split_all(pcx: &mut PassContext<'_>) -> Result<bool> {
    split(pcx, |_, _| true)
}

pub(crate) fn split_arrays(pcx: &mut PassContext<'_>) -> Result<bool> {
    split(pcx, |arena, ty| arena.op(ty) == Op::TypeArray)
}

/// An array of structs is split too, as there is no other way to reach them.
pub(crate) fn split_structs(pcx: &mut PassContext<'_>) -> Result<bool> {
    split(pcx, |arena, ty| {
        let element = edit::without_arrays(arena, ty);
        arena.op(element) == Op::TypeStruct && !is_buffer(arena, element)
    })
}

/// Whether a struct is the contents of one buffer, and not a group of descriptors.
fn is_buffer(arena: &Arena, ty: Id) -> bool {
    [Decoration::Offset, Decoration::Block, Decoration::BufferBlock]
        .iter()
        .any(|&it| arena.has_decoration(ty, it))
}

/// How many bindings each array and group takes, once it is split all the way.
fn binding_counts(arena: &Arena) -> IdMap<u32> {
    let mut counts = IdMap::default();
    for &ty in arena.globals() {
        let of = |part: Id| counts.get(part).unwrap_or(1u32);
        let count = match arena.op(ty) {
            Op::TypeArray => of(arena.arg(ty, 0)).saturating_mul(arena.element_count(ty).unwrap_or(1)),
            Op::TypeStruct if !is_buffer(arena, ty) => arena.args(ty).map(of).fold(0, u32::saturating_add),
            _ => continue,
        };
        counts.insert(ty, count);
    }
    counts
}

/// Splits one level of the `wanted` types in each round. The application expects a binding for each part, so a
/// variable that must stay whole is an error.
fn split(pcx: &mut PassContext<'_>, wanted: fn(&Arena, Id) -> bool) -> Result<bool> {
    let (counts, mut changed) = (binding_counts(&pcx.module.arena), false);
    loop {
        let mut candidates = super::descriptors(pcx.module);
        candidates.retain(|&variable| {
            let (arena, ty) = (&pcx.module.arena, pcx.module.arena.pointee(variable));
            counts.contains(ty) && wanted(arena, ty)
        });
        let wholes: FxHashSet<Id> = candidates.iter().copied().collect();
        let loads_one = |arena: &Arena, load: Id| wholes.contains(&arena.arg(load, 0));
        changed |= memory::narrow_module_loads(pcx.module, loads_one, |_, _, _| true);
        let (users, mut splitter, mut refused) = (Users::of(pcx.module), Splitter::default(), Vec::new());
        for variable in candidates {
            let arena = &mut pcx.module.arena;
            let Some(indices) = Splitter::accessed(arena, &users, variable, false) else {
                refused.push(variable);
                continue;
            };
            splitter.parts.entry(variable).or_default();
            for index in indices {
                let part = splitter.add(arena, variable, index);
                declare_part(arena, &counts, variable, index, part);
            }
        }
        if splitter.parts.is_empty() {
            let Some(&variable) = refused.first() else { return Ok(changed) };
            let reason = "cannot be split: it is used whole, or its length or an index is not constant";
            let help = "put -O and --replace-desc-array-access-using-var-index before this flag";
            return Err(pcx.error_about(variable, reason).with_help(help));
        }
        splitter.rewrite_uses(pcx.module);
        let heirs =
            splitter.parts.into_iter().map(|(variable, parts)| (variable, parts.into_values().collect()));
        dce::replace_variables(pcx.module, &heirs.collect());
        changed = true;
    }
}

fn declare_part(arena: &mut Arena, counts: &IdMap<u32>, variable: Id, index: u32, part: Id) {
    let (ty, count_of) = (arena.pointee(variable), |ty: Id| counts.get(ty).unwrap_or(1));
    let (before, suffix) = if arena.op(ty) == Op::TypeArray {
        (count_of(arena.arg(ty, 0)).saturating_mul(index), format!("[{index}]"))
    } else {
        let is_its_name = |&annotation: &Id| {
            arena.op(annotation) == Op::MemberName && arena.member_of(annotation) == Some(index)
        };
        let name = arena
            .annotations(ty)
            .find(is_its_name)
            .map(|annotation| decode_string(&arena.literals(annotation).skip(1).collect::<Vec<_>>()));
        let before = arena.args(ty).take(index as usize).map(count_of).fold(0, u32::saturating_add);
        (before, format!(".{}", name.unwrap_or_else(|| index.to_string())))
    };
    arena.push_global(part);
    arena.share_annotations(variable, part);
    let binding = arena.decoration_value(variable, Decoration::Binding).unwrap_or(0);
    edit::set_decoration(arena, part, Decoration::Binding, binding.saturating_add(before));
    if let Some(name) = arena.name(variable) {
        edit::set_name(arena, part, &(name + &suffix));
    }
    for decoration in [
        Decoration::RelaxedPrecision,
        Decoration::NonWritable,
        Decoration::NonReadable,
        Decoration::Coherent,
        Decoration::Volatile,
    ] {
        if arena.member_value(ty, index, decoration).is_some() {
            edit::decorate(arena, part, decoration);
        }
    }
}

/// The length of each dimension of an array, of which the first may be unknown, and the type of its elements.
fn dimensions(arena: &Arena, mut ty: Id) -> (Vec<Option<u32>>, Id) {
    let mut lengths = Vec::new();
    while edit::is_array(arena, ty) {
        lengths.push(arena.element_count(ty));
        ty = arena.arg(ty, 0);
    }
    (lengths, ty)
}

/// Gives each array of arrays of resources one dimension.
pub(crate) fn flatten_all(pcx: &mut PassContext<'_>) -> Result<bool> {
    let changed = flatten(pcx)?;
    match edit::variables(pcx.module).into_iter().find(|&it| is_multidimensional(&pcx.module.arena, it)) {
        Some(variable) => Err(pcx.error_about(variable, NOT_FLATTENED)),
        None => Ok(changed),
    }
}

const NOT_FLATTENED: &str = "is not flattened: a whole row of it is used, or a length is not constant";

fn is_multidimensional(arena: &Arena, variable: Id) -> bool {
    let is_resource = matches!(
        arena.storage_class(variable),
        Some(StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer)
    );
    let (lengths, element) = dimensions(arena, arena.pointee(variable));
    is_resource && arena.shape(element).is_none() && lengths.len() > 1
}

/// Flattens the arrays that it can, and only warns of the others, for a caller that checks its own result.
pub(crate) fn flatten(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (users, mut flattened) = (Users::of(pcx.module), FxHashMap::default());
    for variable in edit::variables(pcx.module) {
        let arena = &mut pcx.module.arena;
        if !is_multidimensional(arena, variable) {
            continue;
        }
        let (lengths, element) = dimensions(arena, arena.pointee(variable));
        let partial = partial_chains(arena, &users, variable, lengths.len());
        let (Some(partial), Some(ty)) =
            (partial, flat_type(arena, arena.pointee(variable), &lengths, element))
        else {
            pcx.warn(variable, NOT_FLATTENED);
            continue;
        };
        flattened.insert(variable, (lengths, partial, ty));
    }
    if flattened.is_empty() {
        return Ok(false);
    }
    rewrite_chains(pcx.module, &flattened);
    for variable in edit::variables(pcx.module) {
        if let Some(&(_, _, ty)) = flattened.get(&variable) {
            edit::set_pointee(&mut pcx.module.arena, variable, ty);
        }
    }
    debug::remove_dangling(pcx.module);
    Ok(true)
}

/// The type of the flat array.
fn flat_type(arena: &mut Arena, old: Id, lengths: &[Option<u32>], element: Id) -> Option<Id> {
    let row = lengths[1..].iter().try_fold(1u32, |product, &length| product.checked_mul(length?))?;
    let ty = match arena.op(old) {
        Op::TypeRuntimeArray => arena.create(Op::TypeRuntimeArray, Id::NONE, &[element.into()]),
        _ => {
            let length = arena.u32_constant(row.checked_mul(lengths[0]?)?);
            arena.create(Op::TypeArray, Id::NONE, &[element.into(), length.into()])
        }
    };
    arena.push_global(ty);
    Some(ty)
}

/// The pointers to rows of `variable`, if they are used only to index further.
fn partial_chains(arena: &Arena, users: &Users, variable: Id, dimensions: usize) -> Option<Vec<Id>> {
    let (mut partial, mut pending) = (Vec::new(), vec![variable]);
    while let Some(pointer) = pending.pop() {
        for &user in users.get(pointer) {
            if !edit::is_access_chain(arena, user) && arena.op(user) != Op::CopyObject {
                return None;
            } else if edit::flatten_chain(arena, user).1.len() < dimensions {
                partial.push(user);
                pending.push(user);
            }
        }
    }
    Some(partial)
}

/// The lengths of a variable's dimensions, the pointers to its rows, and its new type.
type Flattened = (Vec<Option<u32>>, Vec<Id>, Id);

fn rewrite_chains(module: &mut Module, flattened: &FxHashMap<Id, Flattened>) {
    edit::rewrite_code(module, |code, id| {
        let (variable, indices) = edit::flatten_chain(code.arena, id);
        let Some((lengths, partial, _)) = flattened.get(&variable) else { return true };
        let base = code.arena.arg(id, 0);
        if partial.contains(&id) || base != variable && !partial.contains(&base) {
            return !partial.contains(&id);
        }
        let mut flat = as_u32(code, indices[0]);
        for (&index, length) in indices[1..].iter().zip(&lengths[1..]) {
            let (index, length, ty) =
                (as_u32(code, index), code.arena.u32_constant(length.unwrap_or(0)), code.arena.ty(flat));
            let start = code.op(Op::IMul, ty, &[flat, length]);
            flat = code.op(Op::IAdd, ty, &[start, index]);
        }
        for &source in indices[..lengths.len()].iter().chain([&base]) {
            code.arena.inherit(source, id, &[Decoration::NonUniform]);
        }
        code.arena.inherit(id, flat, &[Decoration::NonUniform]);
        let operands: Operands =
            [variable, flat].iter().chain(&indices[lengths.len()..]).map(|&arg| arg.into()).collect();
        code.arena.rewrite(id, code.arena.op(id), &operands);
        true
    });
}

fn as_u32(code: &mut Builder<'_>, index: Id) -> Id {
    if code.arena.literal(code.arena.ty(index), 0) == Some(32) {
        return index;
    }
    let ty = code.arena.scalar_type(ScalarType::Int(32));
    code.op(Op::SConvert, ty, &[index])
}
