//! The preamble and the global declarations.

use rustc_hash::FxHashMap;
use spirel_core::effects::Effect;
use spirel_core::grammar::{ExecutionModel, Extension, Op};
use spirel_ir::{Arena, Id, IdMap, Module, Operands};

use super::users::all_insts;

/// The global variables that have a typed pointer.
pub(crate) fn variables(module: &Module) -> Vec<Id> {
    module.arena.globals().iter().copied().filter(|&id| module.arena.op(id) == Op::Variable).collect()
}

pub(crate) fn add_extension(module: &mut Module, extension: Extension) {
    module.declare_named(Op::Extension, extension.name());
}

/// Removes an extension and the instruction set of the same name. Returns whether the module had either.
pub(crate) fn remove_extension(module: &mut Module, extension: Extension) -> bool {
    let arena = &module.arena;
    let names_it = |id: &mut Id| {
        matches!(arena.op(*id), Op::Extension | Op::ExtInstImport) && arena.string(*id) == extension.name()
    };
    module.preamble.extract_if(.., names_it).count() > 0
}

pub(crate) struct EntryPoint {
    pub id: Id,
    pub model: ExecutionModel,
    pub function: Id,
    pub interface: Vec<Id>,
}

pub(crate) fn entry_points(module: &Module) -> Vec<EntryPoint> {
    let arena = &module.arena;
    let read = |id: Id| EntryPoint {
        id,
        model: ExecutionModel(arena.literal(id, 0).unwrap_or(0)),
        function: arena.arg(id, 1),
        interface: arena.args(id).skip(1).collect(),
    };
    module.preamble_of(Op::EntryPoint).map(read).collect()
}

pub(crate) fn set_interface(arena: &mut Arena, entry: &EntryPoint, interface: &[Id]) {
    let mut operands = Operands::from_slice(arena.operands(entry.id));
    operands.truncate(operands.len() - entry.interface.len());
    operands.extend(interface.iter().map(|&variable| variable.into()));
    arena.rewrite(entry.id, Op::EntryPoint, &operands);
}

/// Lists the variables that `map` gives in place of each that an entry point lists.
pub(crate) fn edit_interfaces(module: &mut Module, mut map: impl FnMut(Id) -> Vec<Id>) {
    for entry in entry_points(module) {
        let interface: Vec<Id> = entry.interface.iter().flat_map(|&variable| map(variable)).collect();
        set_interface(&mut module.arena, &entry, &interface);
    }
}

/// Resolves the result types that were replaced, and puts each declaration after what it uses.
pub(crate) fn finalize(module: &mut Module) {
    module.list_imports();
    for id in all_insts(module).collect::<Vec<_>>() {
        module.arena.set_ty(id, module.arena.resolve(module.arena.ty(id)));
    }
    order_globals(module);
}

/// Sorts the declarations topologically, so that each follows what it uses.
pub(crate) fn order_globals(module: &mut Module) {
    module.arena.edit_globals(|arena, globals| {
        let (arena, mut waiting) = (&*arena, IdMap::default());
        globals.iter().for_each(|&id| waiting.insert(id, true));
        // These may be named before they are declared, which is how cycles are written.
        let forward = globals.iter().filter(|&&id| arena.op(id) == Op::TypeForwardPointer);
        let announced: FxHashMap<Id, Id> = forward.map(|&id| (arena.arg(id, 0), id)).collect();
        let needs = |id: Id| {
            let is_type = !arena.ty(id).is_some();
            let args = arena
                .args(id)
                .filter(move |&arg| arena.effect(arg) != Effect::Debug && arena.op(arg) != Op::GraphARM);
            let announced = &announced;
            args.map(move |arg| announced.get(&arg).copied().filter(|_| is_type).unwrap_or(arg))
                .chain([arena.ty(id)])
        };
        // An entry says whether what its declaration needs has been placed.
        let mut stack: Vec<(Id, bool)> = globals.drain(..).rev().map(|id| (id, false)).collect();
        while let Some((id, is_ready)) = stack.pop() {
            if is_ready {
                globals.push(id);
            } else if waiting.get(id) == Some(true) {
                waiting.insert(id, false);
                stack.push((id, true));
                stack.extend(needs(id).rev().map(|needed| (needed, false)));
            }
        }
    });
}
