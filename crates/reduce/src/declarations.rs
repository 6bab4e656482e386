//! Passes that remove entry points, functions, parameters, members of structs, and whatever is unused.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Function, Id, Module};

use crate::draft::{Draft, Edit, Scope, has_zero, simplest};
use crate::values::removal;

/// The position of the function among the operands of `OpEntryPoint`.
const ENTRY_FUNCTION: usize = 1;

/// Removes an entry point, with its execution modes.
pub(crate) fn entry_points(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let (module, arena) = (scope.module, scope.arena);
    for entry in module.preamble_of(Op::EntryPoint).filter(|_| scope.is_whole()) {
        let modes = module.preamble_of(Op::ExecutionMode).chain(module.preamble_of(Op::ExecutionModeId));
        let its_modes = modes.filter(|&mode| arena.arg(mode, 0) == arena.arg(entry, ENTRY_FUNCTION));
        let all: Vec<Id> = its_modes.chain([entry]).collect();
        edits.push(Box::new(move |draft| draft.removed.extend(&all)));
    }
}

/// Removes a function that is no entry point, with its calls.
pub(crate) fn functions(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let (module, arena) = (scope.module, scope.arena);
    let is_entry =
        |id| module.preamble_of(Op::EntryPoint).any(|entry| arena.arg(entry, ENTRY_FUNCTION) == id);
    for id in
        module.functions.iter().map(|function| function.id).filter(|&id| scope.is_whole() && !is_entry(id))
    {
        edits.push(Box::new(move |draft| {
            let calls = calls(draft, id);
            draft.removed.extend(calls.into_iter().chain([id]));
        }));
    }
}

fn calls(draft: &Draft, callee: Id) -> Vec<Id> {
    let (arena, mut code) = (&draft.module.arena, draft.code());
    code.retain(|&id| arena.op(id) == Op::FunctionCall && arena.arg(id, 0) == callee);
    code
}

/// Removes those of `items` that `roots` do not need. Users come first, so that any prefix of the edits is valid.
fn unused(arena: &Arena, mut roots: Vec<Id>, items: &[Id], edits: &mut Vec<Edit>) {
    let mut used = FxHashSet::default();
    while let Some(id) = roots.pop() {
        if used.insert(id) {
            roots.extend(arena.args(id).chain([arena.ty(id)]).chain(arena.annotations(id)));
        }
    }
    edits.extend(items.iter().rev().copied().filter(|id| !used.contains(id)).map(removal));
}

/// Removes the variables, pointers and handles that no other instruction needs.
pub(crate) fn unused_code(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let arena = scope.arena;
    let is_root = |&id: &Id| !arena.effect(id).may_delete() || has_zero(arena, arena.ty(id));
    let code: Vec<Id> = scope.functions().flat_map(|(_, function)| function.insts()).collect();
    unused(arena, code.iter().copied().filter(is_root).collect(), &code, edits);
}

/// Removes the types, constants and variables that no function needs.
pub(crate) fn unused_globals(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let (module, arena) = (scope.module, scope.arena);
    let code = module.functions.iter().flat_map(|function| function.insts().chain([function.id]));
    let modes = module.preamble.iter().copied().filter(|&id| arena.op(id) != Op::EntryPoint);
    if scope.is_whole() {
        unused(arena, code.chain(modes).collect(), arena.globals(), edits);
    }
}

/// Makes a function return nothing. The users of its calls get zero.
pub(crate) fn results(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let has_result = |function: &Function| scope.arena.op(scope.arena.ty(function.id)) != Op::TypeVoid;
    for (index, function) in
        scope.functions().filter(|(_, function)| scope.is_whole() && has_result(function))
    {
        let id = function.id;
        edits.push(Box::new(move |draft| {
            let calls = calls(draft, id);
            let (arena, function) = (&mut draft.module.arena, &draft.module.functions[index]);
            let (void, zero) = (arena.void_type(), simplest(arena, arena.ty(id)));
            for block in &function.blocks {
                if arena.op(block.terminator) == Op::ReturnValue {
                    arena.rewrite(block.terminator, Op::Return, &[]);
                }
            }
            calls.iter().chain([&id]).for_each(|&typed| arena.set_ty(typed, void));
            function.update_signature(arena);
            for user in draft.code() {
                draft.module.arena.map_args(user, |arg| if calls.contains(&arg) { zero } else { arg });
            }
        }));
    }
}

/// Removes a parameter, and its argument from each call.
pub(crate) fn parameters(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    for (index, function) in scope.functions().filter(|_| scope.is_whole()) {
        for position in (0..function.params.len()).rev() {
            edits.push(Box::new(move |draft| {
                let id = draft.module.functions[index].id;
                calls(draft, id).into_iter().for_each(|call| draft.drop_operand(call, 1 + position));
                let function = &mut draft.module.functions[index];
                function.params.remove(position);
                function.update_signature(&mut draft.module.arena);
            }));
        }
    }
}

/// An index that selects a member of a struct.
struct Choice {
    user: Id,
    position: usize,
    ty: Id,
    member: u32,
}

fn choices(module: &Module) -> Vec<Choice> {
    let (arena, mut choices) = (&module.arena, Vec::new());
    for user in module.functions.iter().flat_map(Function::insts) {
        let (mut ty, first) = match arena.op(user) {
            Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength => {
                (arena.pointee(arena.arg(user, 0)), 1)
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (arena.pointee(arena.arg(user, 0)), 2),
            Op::CompositeExtract => (arena.ty(arena.arg(user, 0)), 1),
            Op::CompositeInsert => (arena.ty(user), 2),
            _ => continue,
        };
        for position in first..arena.operands(user).len() {
            let member = arena
                .literal(user, position)
                .or(arena.constant_index(arena.arg(user, position)))
                .unwrap_or(0);
            if arena.op(ty) == Op::TypeStruct {
                choices.push(Choice { user, position, ty, member });
            }
            ty = arena.element_type(ty, member);
        }
    }
    choices
}

/// Removes a member of a struct that no index selects.
pub(crate) fn members(scope: &Scope<'_>, edits: &mut Vec<Edit>) {
    let (arena, choices) = (scope.arena, choices(scope.module));
    for &ty in arena.globals().iter().filter(|&&ty| scope.is_whole() && arena.op(ty) == Op::TypeStruct) {
        let is_unused =
            |&member: &u32| !choices.iter().any(|choice| (choice.ty, choice.member) == (ty, member));
        for member in (0..arena.operands(ty).len() as u32).rev().filter(is_unused) {
            edits.push(Box::new(move |draft| remove_member(draft, ty, member)));
        }
    }
}

fn remove_member(draft: &mut Draft, ty: Id, member: u32) {
    for Choice { user, position, member: chosen, .. } in
        choices(&draft.module).into_iter().filter(|choice| choice.ty == ty)
    {
        let arena = &mut draft.module.arena;
        let (index, new) = (arena.arg(user, position), chosen - u32::from(chosen > member));
        arena.operands_mut(user)[position] = if index.is_some() {
            arena.scalar_constant(arena.ty(index), new.into()).into()
        } else {
            new.into()
        };
    }
    let (arena, mut wholes) = (&draft.module.arena, draft.code());
    wholes.extend(arena.globals());
    let lists_members =
        |op| matches!(op, Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite);
    wholes.retain(|&id| arena.ty(id) == ty && lists_members(arena.op(id)));
    wholes.into_iter().chain([ty]).for_each(|id| draft.drop_operand(id, member as usize));
    draft.module.arena.renumber_members(ty, |old| (old != member).then(|| old - u32::from(old > member)));
}
