//! What is particular to OpenCL's kernels: calls of them, the ban on contraction, and names.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{Decoration, ExecutionMode, ExecutionModel, FPFastMathMode, LinkageType, Op};
use spirel_core::section::Section;

use crate::pool::{Id, Pool, Word};
use crate::{casts, functions, linkage, symbols};

fn kernels(pool: &Pool<'_>) -> Vec<Id> {
    let mut entry_points = pool.all(Op::EntryPoint);
    entry_points.retain(|&id| pool[id].operands[0] == Word::Literal(ExecutionModel::Kernel.0));
    entry_points
}

/// The functions that have this execution mode.
pub(crate) fn with_mode(pool: &Pool<'_>, mode: ExecutionMode) -> FxHashSet<Id> {
    let modes = pool.live().filter(|(_, item)| item.section == Section::Modes);
    let matching = modes.filter(|(_, item)| item.operands.get(1) == Some(&Word::Literal(mode.0)));
    matching.filter_map(|(_, item)| item.id(0)).collect()
}

/// Exports each kernel that an input imports and none defines. An entry point can be neither called nor exported, so a
/// wrapper becomes the entry point.
pub(crate) fn export_called(pool: &mut Pool<'_>) {
    let undefined = symbols::undefined(pool);
    let mut entries = functions::entry_declarations(pool);
    for kernel in kernels(pool) {
        let name = pool[kernel].string(2);
        if let Some(function) = pool[kernel].id(1).filter(|_| undefined.contains(&name))
            && let Some(declarations) = entries.remove(&function)
        {
            let (wrapper, _) = functions::wrap(pool, function);
            functions::move_entry(pool, &declarations, wrapper);
            functions::set_linkage(pool, function, &name, LinkageType::Export.0);
        }
    }
}

/// Gives `ContractionOff` to each kernel that may come to run another input's arithmetic which must not be fused.
///
/// Only an entry point can state that mode. So an input permits contraction only if it has kernels and none of them has
/// the mode, or else by the fast-math flags of each instruction.
pub(crate) fn keep_contraction_off(pool: &mut Pool<'_>, is_library: bool) {
    let kernels: Vec<Id> = kernels(pool).into_iter().filter_map(|id| pool[id].id(1)).collect();
    let mut settled = with_mode(pool, ExecutionMode::ContractionOff);
    let mut permits = vec![None; pool.names.len()];
    for kernel in &kernels {
        *permits[pool[*kernel].input].get_or_insert(true) &= !settled.contains(kernel);
    }
    // That mode replaces `ContractionOff`, and cannot stand beside it.
    settled.extend(with_mode(pool, ExecutionMode::FPFastMathDefault));
    let (mut forbids, mut imports) = (vec![false; permits.len()], vec![is_library; permits.len()]);
    for (id, item) in pool.live() {
        match item.op {
            Op::FAdd | Op::FSub | Op::FMul if permits[item.input] != Some(true) => {
                let flags =
                    FPFastMathMode(pool.decoration_value(id, Decoration::FPFastMathMode).unwrap_or(0));
                forbids[item.input] |=
                    !flags.intersects(FPFastMathMode::Fast | FPFastMathMode::AllowContract);
            }
            Op::Function => imports[item.input] |= linkage::is_import(pool, id),
            _ => {}
        }
    }
    let count = forbids.iter().filter(|&&forbids| forbids).count();
    for kernel in kernels {
        let input = pool[kernel].input;
        if imports[input] && count > usize::from(forbids[input]) && settled.insert(kernel) {
            let operands = vec![Word::Id(kernel), Word::Literal(ExecutionMode::ContractionOff.0)];
            pool.push(Op::ExecutionMode, None, operands, Section::Modes, input);
        }
    }
}

/// Renames the internal functions and variables whose names another input uses too, as two `static` ones may. Drivers
/// that translate to LLVM IR take two functions of one name for one.
pub(crate) fn separate_names(pool: &mut Pool<'_>) {
    if !casts::has_physical_addressing(pool) {
        return;
    }
    let linked = pool.live().filter(|&(id, _)| pool.is_decoration(id, Decoration::LinkageAttributes));
    let visible = linked.map(|(id, _)| id).chain(kernels(pool));
    // The input that has each name.
    let mut owners: FxHashMap<String, usize> =
        visible.map(|id| (pool[id].string(2), pool[id].input)).collect();
    for id in pool.all(Op::Name) {
        let Some(target) = pool[id].id(0).map(|target| &pool[target]) else { continue };
        let is_symbol =
            target.op == Op::Function || target.op == Op::Variable && target.section == Section::Globals;
        let (name, input) = (pool[id].string(1), target.input);
        if is_symbol && target.condition.is_none() && *owners.entry(name.clone()).or_insert(input) != input {
            let mut candidates = (input..).map(|number| format!("{name}.{number}"));
            let name = candidates.find(|name| !owners.contains_key(name)).unwrap_or_default();
            pool.items[id].operands.splice(1.., functions::string(&name));
            owners.insert(name, input);
        }
    }
}
