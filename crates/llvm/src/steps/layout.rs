//! `layout`: eliminates dead code and unused globals, and puts the rest in the order that SPIR-V prescribes.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo, StorageClass};
use spirel_core::{Result, Version};
use spirel_ir::{Block, Function, Id, IdMap, Operands};

use crate::builder::{Builder, Ids};
use crate::import::DESCRIBED_FUNCTION;
use crate::model::unsupported;

const PREAMBLE: [Op; 6] =
    [Op::ExtInstImport, Op::MemoryModel, Op::EntryPoint, Op::ExecutionMode, Op::String, Op::Source];

/// The functions and global variables that each function names.
pub type Uses = FxHashMap<Id, Vec<Id>>;

pub fn run(b: &mut Builder, roots: &[Id]) -> Result<()> {
    let uses = remove_unused(b, roots)?;
    for entry in b.module.preamble_of(Op::EntryPoint).collect::<Ids>() {
        list_interface(b, &uses, entry);
    }
    Ok(())
}

/// Drops what `roots` do not need, and orders the rest.
pub fn remove_unused(b: &mut Builder, roots: &[Id]) -> Result<Uses> {
    let mut live = IdMap::default();
    b.each_function(|b| {
        remove_dead_code(b, &mut live);
        Ok(())
    })?;
    let uses: Uses = b.module.functions.iter().map(|function| (function.id, symbols(b, function))).collect();
    let kept: FxHashSet<Id> = reached(b, &uses, roots).into_iter().collect();
    b.module.functions.retain(|function| kept.contains(&function.id));
    // Declarations precede definitions.
    b.module.functions.sort_by_key(|function| !function.blocks.is_empty());
    finalize_declarations(b);
    let debug = debug_declarations(b, &kept);
    order_globals(b, roots, &debug)?;
    Ok(uses)
}

fn symbols(b: &Builder, function: &Function) -> Vec<Id> {
    let is_symbol = |&id: &Id| b.op(id) == Op::Function || is_global_variable(b, id);
    let mut named: Vec<Id> = function.insts().flat_map(|id| b.args(id)).filter(is_symbol).collect();
    named.sort_unstable();
    named.dedup();
    named
}

/// An entry point lists the inputs that it uses, and from SPIR-V 1.4 on every global variable.
fn list_interface(b: &mut Builder, uses: &Uses, entry: Id) {
    const FUNCTION: usize = 1;
    let lists_all = b.target.version >= Version::V1_4;
    let mut operands = Operands::from(b.operands(entry));
    for id in reached(b, uses, &[b.arg(entry, FUNCTION)]) {
        if is_global_variable(b, id) && (lists_all || b.class_of(id) == StorageClass::Input) {
            operands.push(id.into());
        }
    }
    b.rewrite(entry, Op::EntryPoint, &operands);
}

/// Does what is needed to print a module: orders its preamble, and gives each function its present type.
pub fn finalize_declarations(b: &mut Builder) {
    b.module.list_imports();
    b.module.preamble.sort_by_key(|&id| PREAMBLE.iter().position(|&op| op == b.module.arena.op(id)));
    for index in 0..b.module.functions.len() {
        b.module.functions[index].update_signature(&mut b.module.arena);
    }
}

fn is_global_variable(b: &Builder, id: Id) -> bool {
    b.op(id) == Op::Variable && b.class_of(id) != StorageClass::Function
}

fn remove_dead_code(b: &mut Builder, live: &mut IdMap<()>) {
    let must_stay = |&id: &Id| match b.op(id) {
        Op::Variable | Op::Phi => false,
        _ if b.debug_op(id).is_some() => false,
        // Only the load of a built-in has no memory operands.
        Op::Load => b.literal(id, 1).is_some(),
        _ => !b.effect(id).may_delete(),
    };
    let terminators = b.function.blocks.iter().map(|block| block.terminator);
    let mut pending: Vec<Id> = b.function.insts().filter(must_stay).chain(terminators).collect();
    while let Some(id) = pending.pop() {
        if !live.contains(id) {
            live.insert(id, ());
            pending.extend(b.args(id).filter(|&arg| !live.contains(arg)));
        }
    }
    b.function.locals.retain(|&id| live.contains(id));
    if b.has_import(ExtSet::OpenClDebugInfo) {
        keep_debug_records(b, live);
    }
    for block in &mut b.function.blocks {
        block.phis.retain(|&id| live.contains(id));
        block.body.retain(|&id| live.contains(id));
    }
}

/// Adds the debug records to `live`. A value that is dead, or not at hand where it is described, becomes unknown.
fn keep_debug_records(b: &mut Builder, live: &mut IdMap<()>) {
    const VALUE: usize = 3;
    b.cfg.analyze(&b.module.arena, &b.function);
    let everywhere = b.function.params.iter().chain(&b.function.locals);
    let mut blocks: FxHashMap<Id, Block> = everywhere.map(|&id| (id, Block::ENTRY)).collect();
    for block in b.function.block_ids() {
        for id in b.function[block].insts().collect::<Vec<Id>>() {
            let Some(inst) = b.debug_op(id) else {
                blocks.extend(live.contains(id).then_some((id, block)));
                continue;
            };
            let value = b.arg(id, VALUE);
            let is_at_hand = b.is_constant(value) && !b.is_pointer(b.ty(value))
                || blocks.get(&value).is_some_and(|&defining| b.cfg.dominates(defining, block));
            if inst == ShaderDebugInfo::DebugValue && !is_at_hand {
                let unknown = b.unknown_value();
                b.operands_mut(id)[VALUE] = unknown.into();
            }
            if inst == ShaderDebugInfo::DebugValue
                || is_at_hand && matches!(b.op(value), Op::Variable | Op::FunctionParameter)
            {
                live.insert(id, ());
            }
        }
    }
}

/// The declarations of debug information, which stay in their order, without the functions that are not `kept`.
fn debug_declarations(b: &mut Builder, kept: &FxHashSet<Id>) -> Vec<Id> {
    let declarations: Vec<Id> = b.globals().iter().copied().filter(|&id| b.debug_op(id).is_some()).collect();
    for &id in &declarations {
        if b.debug_op(id) == Some(ShaderDebugInfo::DebugFunction)
            && !kept.contains(&b.arg(id, DESCRIBED_FUNCTION))
        {
            // The first is `DebugInfoNone`.
            b.operands_mut(id)[DESCRIBED_FUNCTION] = declarations[0].into();
        }
    }
    declarations
}

/// The functions and variables that `roots` lead to, among other things.
fn reached(b: &Builder, uses: &Uses, roots: &[Id]) -> Vec<Id> {
    let mut found = roots.to_vec();
    let mut seen = roots.iter().copied().collect::<FxHashSet<Id>>();
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        match uses.get(&id) {
            Some(named) => found.extend(named.iter().filter(|&&used| seen.insert(used))),
            None => found.extend(b.args(id).filter(|&part| !b.is_constant(part) && seen.insert(part))),
        }
        next += 1;
    }
    found
}

/// Lists the declarations that are used, each after those that it uses, and then those of `debug`.
fn order_globals(b: &mut Builder, roots: &[Id], debug: &[Id]) -> Result<()> {
    // Whether each visited id has been listed. Ids that are not declarations count as listed from the start.
    let mut is_placed: IdMap<bool> = IdMap::default();
    let functions = b.module.functions.iter();
    let code = functions.flat_map(|function| [function.id].into_iter().chain(function.insts()));
    let code: Vec<Id> = code.chain(debug.iter().copied()).collect();
    for &id in code.iter().chain(&b.module.preamble) {
        is_placed.insert(id, true);
    }
    is_placed.insert(Id::NONE, true);
    let parts = |id: Id| [b.ty(id)].into_iter().chain(b.args(id));
    let mut order = Vec::new();
    let mut stack = Vec::new();
    for used in roots.iter().copied().chain(code.into_iter().flat_map(parts)) {
        if !is_placed.contains(used) {
            stack.push((used, false));
        }
        while let Some((id, has_its_parts)) = stack.pop() {
            match is_placed.get(id) {
                _ if has_its_parts => {
                    is_placed.insert(id, true);
                    order.push(id);
                }
                Some(true) => {}
                Some(false) => {
                    return Err(unsupported("a global whose initialiser leads back to its own address"));
                }
                None => {
                    is_placed.insert(id, false);
                    stack.push((id, true));
                    stack.extend(parts(id).rev().map(|part| (part, false)));
                }
            }
        }
    }
    order.extend(debug);
    b.edit_globals(|_, globals| *globals = order);
    Ok(())
}
