//! Keeps the workgroup size of each entry point.
//!
//! A constant that is decorated `WorkgroupSize` overrides the modes of every entry point in its module, and glslang
//! writes one into most compute shaders. Unless one such constant suits all the entry points, each becomes a mode of
//! those that it was meant for, and loses its decoration.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{BuiltIn, Class, Decoration, ExecutionMode, ExecutionModel as Model, Op};
use spirel_core::section::Section;
use spirel_core::{Diagnostic, Version};

use crate::pool::{Id, Pool, Word};

/// A constant that is decorated `WorkgroupSize`.
#[derive(Clone, Copy)]
struct Size {
    constant: Id,
    decoration: Id,
}

/// The size along one axis, in a form that can be compared between inputs.
#[derive(Clone, Copy, PartialEq)]
enum AxisSize {
    Fixed(u32),
    Specialized { spec_id: u32, default: u32 },
    Computed(Id),
}

/// The function of an entry point that runs in workgroups.
struct Entry {
    /// The function's `LocalSize` or `LocalSizeId` mode.
    mode: Option<Id>,
    /// The constant that overrides the mode.
    size: Option<Size>,
}

pub(crate) fn localize_sizes(pool: &mut Pool<'_>, version: Version) -> Option<Diagnostic> {
    let mut sizes = sizes(pool);
    if sizes.is_empty() || pool.names.len() == 1 {
        return None;
    }
    let entries = entries(pool, &sizes);
    let wanted = |entry: &Entry| match (entry.size, entry.mode) {
        (Some(size), _) => Some(axis_sizes(pool, size.constant)),
        (None, mode) => mode.map(|mode| axis_sizes(pool, mode)),
    };
    let common = entries
        .values()
        .find_map(|entry| entry.size)
        .or(sizes.first().copied().filter(|_| entries.is_empty()));
    let common = common.filter(|size| match entries.is_empty() {
        true => sizes.iter().all(|other| axis_sizes(pool, other.constant) == axis_sizes(pool, size.constant)),
        false => entries.values().all(|entry| wanted(entry) == Some(axis_sizes(pool, size.constant))),
    });
    sizes.retain(|size| common.is_none_or(|common| common.decoration != size.decoration));
    for Size { constant, decoration } in sizes {
        pool.items[constant].annotations.retain(|&annotation| annotation != decoration);
        pool.items[decoration].is_removed = true;
    }
    if common.is_some() {
        return None;
    }
    entries.into_iter().try_for_each(|(function, entry)| set_mode(pool, function, &entry, version)).err()
}

fn sizes(pool: &Pool<'_>) -> Vec<Size> {
    let constants = pool.live().filter(|(_, item)| item.op.class() == Some(Class::ConstantCreation));
    let size = |(constant, _)| {
        let decoration = pool.decoration(constant, Decoration::BuiltIn)?;
        (pool[decoration].literals(2) == [BuiltIn::WorkgroupSize.0]).then_some(Size { constant, decoration })
    };
    constants.filter_map(size).collect()
}

fn entries(pool: &Pool<'_>, sizes: &[Size]) -> BTreeMap<Id, Entry> {
    let (mut modes, mut tiled) = (FxHashMap::default(), FxHashSet::default());
    for (id, item) in pool.live().filter(|(_, item)| item.section == Section::Modes) {
        match item.operands.get(1).and_then(Word::literal).map(ExecutionMode) {
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => _ = modes.insert(item.id(0), id),
            Some(ExecutionMode::TileShadingRateQCOM) => _ = tiled.insert(item.id(0)),
            _ => {}
        }
    }
    let by_input: FxHashMap<usize, Size> =
        sizes.iter().map(|&size| (pool[size.constant].input, size)).collect();
    let entry_points = pool.all(Op::EntryPoint);
    // A shader that states no size can only mean that of a library.
    let programs: FxHashSet<usize> = entry_points.iter().map(|&id| pool[id].input).collect();
    let mut of_libraries =
        sizes.iter().copied().filter(|size| !programs.contains(&pool[size.constant].input));
    let inherited = of_libraries.next().filter(|_| of_libraries.next().is_none());

    let entry = |id: Id| {
        let (model, function) = (Model(pool[id].operands.first()?.literal()?), pool[id].id(1)?);
        let has_workgroups = matches!(
            model,
            Model::GLCompute
                | Model::Kernel
                | Model::TaskNV
                | Model::MeshNV
                | Model::TaskEXT
                | Model::MeshEXT
        );
        let mode = modes.get(&Some(function)).copied();
        let inherited = inherited.filter(|_| mode.is_none() && model != Model::Kernel);
        let size =
            by_input.get(&pool[id].input).copied().or(inherited).filter(|_| !tiled.contains(&Some(function)));
        has_workgroups.then_some((function, Entry { mode, size }))
    };
    entry_points.into_iter().filter_map(entry).collect()
}

/// The three sizes in a mode or a constant, unless that is a vector which is computed whole.
fn parts(pool: &Pool<'_>, id: Id) -> Option<[Word; 3]> {
    match pool[id].op {
        Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
            Some([*pool[id].operands.first()?; 3])
        }
        Op::SpecConstantOp => None,
        _ => pool[id].operands.last_chunk().copied(),
    }
}

fn axis_sizes(pool: &Pool<'_>, id: Id) -> [AxisSize; 3] {
    let axis_size = |word: Word| match word {
        Word::Literal(size) => AxisSize::Fixed(size),
        Word::Id(part) => {
            match (pool[part].op, &pool[part].operands[..], pool.decoration_value(part, Decoration::SpecId)) {
                (Op::Constant | Op::SpecConstant, &[Word::Literal(size)], None) => AxisSize::Fixed(size),
                (Op::SpecConstant, &[Word::Literal(default)], Some(spec_id)) => {
                    AxisSize::Specialized { spec_id, default }
                }
                _ => AxisSize::Computed(part),
            }
        }
    };
    parts(pool, id).map_or([AxisSize::Computed(id); 3], |parts| parts.map(axis_size))
}

/// Replaces the entry point's mode by one that says what its constant does.
fn set_mode(pool: &mut Pool<'_>, function: Id, entry: &Entry, version: Version) -> spirel_core::Result<()> {
    let Some(Size { constant, .. }) = entry.size else { return Ok(()) };
    let (op, mode, sizes) = match axis_sizes(pool, constant) {
        [AxisSize::Fixed(x), AxisSize::Fixed(y), AxisSize::Fixed(z)] => {
            (Op::ExecutionMode, ExecutionMode::LocalSize, [x, y, z].map(Word::Literal))
        }
        _ if version < Version::V1_2 => {
            let message = format!(
                "{} specialises its workgroup size, which SPIR-V {version} can do only for all entry points at once",
                pool.origin(constant)
            );
            return Err(Diagnostic::new("workgroup-size-clash", message).with_help(
                "freeze the size with `opt --specialize` before linking, or compile the inputs for Vulkan 1.3",
            ));
        }
        _ => {
            let sizes =
                parts(pool, constant).unwrap_or_else(|| [0, 1, 2].map(|axis| extract(pool, constant, axis)));
            (Op::ExecutionModeId, ExecutionMode::LocalSizeId, sizes)
        }
    };
    let operands = [&[Word::Id(function), Word::Literal(mode.0)], &sizes[..]].concat();
    match entry.mode {
        Some(old) => (pool.items[old].op, pool.items[old].operands) = (op, operands),
        None => _ = pool.push(op, None, operands, Section::Modes, pool[function].input),
    }
    Ok(())
}

fn extract(pool: &mut Pool<'_>, vector: Id, axis: u32) -> Word {
    let lane = pool[vector].ty.and_then(|ty| pool[ty].id(0));
    let operands = vec![Word::Literal(Op::CompositeExtract.0.into()), Word::Id(vector), Word::Literal(axis)];
    Word::Id(pool.create(vector, Op::SpecConstantOp, lane, operands))
}
