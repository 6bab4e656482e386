//! Load narrowing: replaces a load of a struct or an array that only feeds extracts by loads of the extracted parts.
//!
//! The new loads take the position of the old one, so they see the same memory.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Module, Operand};

use crate::analysis::alias::is_plain_access;
use crate::context::Context;
use crate::debug;
use crate::edit::{self, Users};
use crate::info::ModuleInfo;
use crate::pass_context::PassContext;
use crate::passes::Level;

/// `-O` narrows a load of at least this many leaves, if at most half of them are used.
const WIDE: u16 = 64;

pub(crate) fn narrow_wide_loads(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let info = cx.info;
    let leaves = |arena: &Arena, id: Id| info.leaves(arena, arena.ty(id));
    cx.level == Level::Speed
        && narrow_loads(
            cx.arena,
            function,
            |arena, load| leaves(arena, load) >= WIDE && is_plain_access(arena, info, load),
            |arena, load, extracts| {
                let used: usize = extracts.iter().map(|&extract| usize::from(leaves(arena, extract))).sum();
                2 * used <= leaves(arena, load).into()
            },
        )
}

pub(crate) fn reduce_load_size(pcx: &mut PassContext<'_>, threshold: Option<f64>) -> Result<bool> {
    let (threshold, info) = (threshold.unwrap_or(0.9), ModuleInfo::of(pcx.module, pcx.options));
    let is_outside = |arena: &Arena, load: Id| {
        let class = arena.storage_class(arena.arg(load, 0));
        matches!(class, Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::Input))
            && is_plain_access(arena, &info, load)
    };
    Ok(narrow_module_loads(pcx.module, is_outside, |arena, load, extracts| {
        let used: FxHashSet<_> = extracts.iter().map(|&extract| arena.literal(extract, 1)).collect();
        used.len() as f64 / f64::from(arena.element_count(arena.ty(load)).unwrap_or(u32::MAX)) < threshold
    }))
}

/// Runs [`narrow_loads`] on every function.
pub(crate) fn narrow_module_loads(
    module: &mut Module,
    is_candidate: impl Fn(&Arena, Id) -> bool,
    is_profitable: impl Fn(&Arena, Id, &[Id]) -> bool,
) -> bool {
    let mut changed = false;
    for function in &mut module.functions {
        changed |= narrow_loads(&mut module.arena, function, &is_candidate, &is_profitable);
    }
    if changed {
        debug::remove_dangling(module);
    }
    changed
}

/// `is_candidate` chooses loads, and `is_profitable` is then shown the extractions from each.
pub(crate) fn narrow_loads(
    arena: &mut Arena,
    function: &mut Function,
    is_candidate: impl Fn(&Arena, Id) -> bool,
    is_profitable: impl Fn(&Arena, Id, &[Id]) -> bool,
) -> bool {
    let is_whole = |&load: &Id| {
        arena.op(load) == Op::Load
            && matches!(arena.op(arena.ty(load)), Op::TypeStruct | Op::TypeArray)
            && arena.operands(load).len() == 1
            && arena.pointee(arena.arg(load, 0)) == arena.ty(load)
            && is_candidate(arena, load)
    };
    let mut loads: FxHashSet<Id> =
        function.blocks.iter().flat_map(|block| &block.body).copied().filter(is_whole).collect();
    if loads.is_empty() {
        return false;
    }
    let users = Users::among(arena, function.insts());
    loads.retain(|&load| {
        let extracts = users.get(load);
        !extracts.is_empty()
            && extracts.iter().all(|&user| arena.op(user) == Op::CompositeExtract)
            && is_profitable(arena, load, extracts)
    });

    // A `DebugValue` of the whole becomes one for each part that is still loaded.
    edit::rewrite_body(arena, function, |code, id| {
        let Some(load) = debug::described_value(code.arena, id).filter(|value| loads.contains(value)) else {
            return true;
        };
        for &extract in users.get(load).iter().take(debug::MAX_PARTS) {
            let path: Vec<u32> = code.arena.literals(extract).collect();
            code.body.push(debug::value_of_part(code.arena, id, &path, extract));
        }
        false
    });
    let moved: FxHashSet<Id> = loads.iter().flat_map(|&load| users.get(load)).copied().collect();
    edit::rewrite_body(arena, function, |code, load| {
        if !loads.contains(&load) {
            return !moved.contains(&load);
        }
        let pointer = code.arena.arg(load, 0);
        for &extract in users.get(load) {
            let path: Vec<u32> = code.arena.literals(extract).collect();
            let indices: Vec<Id> = path.into_iter().map(|index| code.arena.u32_constant(index)).collect();
            let part = code.chain(pointer, &indices);
            code.arena.inherit(pointer, part, &[Decoration::NonUniform]);
            code.arena.inherit(load, extract, &[Decoration::NonUniform]);
            code.arena.rewrite(extract, Op::Load, &[Operand::Id(part)]);
            code.body.push(extract);
        }
        false
    });
    !loads.is_empty()
}
