//! Keeps the DebugInfo instructions accurate when code is inlined, or a variable moves or is promoted to a value.
//!
//! No pass reads the instructions that this module adds.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo as Debug};
use spirel_ir::{Arena, Block, DebugLoc, DebugLocKind, Function, Id, IdMap, Module, Operand, Operands};

use crate::edit;

/// The position of an extended instruction's first own operand.
pub(crate) const FIRST: usize = 2;

/// The most parts that take the place of one `DebugValue`.
pub(crate) const MAX_PARTS: usize = 256;

fn set_of(arena: &Arena, id: Id) -> Option<ExtSet> {
    arena.extended(id).map(|(set, _)| set)
}

/// Makes an instruction of the same set as `like`.
pub(crate) fn create(arena: &mut Arena, like: Id, op: Debug, own: &[Operand]) -> Id {
    let operands: Operands =
        [arena.arg(like, 0).into(), op.0.into()].into_iter().chain(own.iter().copied()).collect();
    arena.create(Op::ExtInst, arena.ty(like), &operands)
}

fn declare_global(arena: &mut Arena, like: Id, op: Debug, own: &[Operand]) -> Id {
    let id = create(arena, like, op, own);
    arena.push_global(id);
    id
}

/// Creates a `DebugValue` which says that the part of a `DebugDeclare`'s variable at `path` now has `value`.
pub(crate) fn value_of(arena: &mut Arena, declare: Id, path: &[u32], value: Id) -> Option<Id> {
    // The oldest set's `DebugValue` cannot name a variable.
    set_of(arena, declare).filter(|&set| set != ExtSet::DebugInfo)?;
    let mut own = Operands::from_slice(&arena.operands(declare)[FIRST..]);
    *own.get_mut(1)? = value.into();
    own.extend(path.iter().map(|&index| arena.u32_constant(index).into()));
    let id = create(arena, declare, Debug::DebugValue, &own);
    arena.set_debug_loc(id, arena.debug_loc(declare));
    Some(id)
}

/// The value that `id` gives to a variable, if it is a `DebugValue` of a set in which that can name a part.
#[inline]
pub(crate) fn described_value(arena: &Arena, id: Id) -> Option<Id> {
    let has_indices =
        arena.debug_op(id) == Some(Debug::DebugValue) && set_of(arena, id) != Some(ExtSet::DebugInfo);
    has_indices.then(|| arena.arg(id, FIRST + 1))
}

/// Creates a `DebugValue` which says that the part at `path` of what the `DebugValue` `whole` describes has `value`.
pub(crate) fn value_of_part(arena: &mut Arena, whole: Id, path: &[u32], value: Id) -> Id {
    let mut operands = Operands::from_slice(arena.operands(whole));
    operands[FIRST + 1] = value.into();
    operands.extend(path.iter().map(|&index| arena.u32_constant(index).into()));
    arena.create_at(whole, Op::ExtInst, arena.ty(whole), &operands)
}

/// Replaces each `DebugValue` of a dead aggregate by one for each of the values that it was built from, which may still
/// be live.
pub(crate) fn salvage(arena: &mut Arena, body: &mut Vec<Id>, is_dead: impl Fn(Id) -> bool) {
    let is_assembled = |arena: &Arena, value: Id| {
        matches!(arena.op(value), Op::CompositeConstruct | Op::CompositeInsert | Op::CopyLogical)
            && matches!(arena.op(arena.ty(value)), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix)
            && is_dead(value)
    };
    let parts_of = |arena: &Arena, id: Id| {
        let whole = described_value(arena, id).filter(|&whole| is_assembled(arena, whole))?;
        let (mut parts, mut pending, mut room) = (Vec::new(), vec![(whole, Vec::new())], MAX_PARTS);
        while let Some((value, path)) = pending.pop() {
            if !is_assembled(arena, value) {
                parts.push((value, path));
                continue;
            }
            room = room.checked_sub(arena.operands(value).len())?;
            let below = |indices: &[u32]| [&path, indices].concat();
            match arena.op(value) {
                Op::CopyLogical => pending.push((arena.arg(value, 0), path)),
                Op::CompositeInsert => {
                    pending.push((arena.arg(value, 0), below(&arena.literals(value).collect::<Vec<_>>())));
                    pending.push((arena.arg(value, 1), path));
                }
                _ => {
                    let indices = 0..arena.operands(value).len();
                    pending.extend(indices.rev().map(|at| (arena.arg(value, at), below(&[at as u32]))));
                }
            }
        }
        Some(parts)
    };
    for id in std::mem::take(body) {
        match parts_of(arena, id) {
            Some(parts) => {
                body.extend(parts.iter().map(|(value, path)| value_of_part(arena, id, path, *value)))
            }
            None => body.push(id),
        }
    }
}

/// Creates a `DebugDeclare` which says that `part` holds one element of a `DebugDeclare`'s variable. Only the newest
/// set can.
pub(crate) fn declare_part(arena: &mut Arena, declare: Id, index: u32, part: Id) -> Option<Id> {
    set_of(arena, declare).filter(|&set| set == ExtSet::ShaderDebugInfo)?;
    let mut own = Operands::from_slice(&arena.operands(declare)[FIRST..]);
    *own.get_mut(1)? = part.into();
    own.push(arena.u32_constant(index).into());
    let id = create(arena, declare, Debug::DebugDeclare, &own);
    arena.set_debug_loc(id, arena.debug_loc(declare));
    Some(id)
}

/// Removes the debug instructions in functions that name an instruction that is gone.
pub(crate) fn remove_dangling(module: &mut Module) {
    let mut listed = IdMap::default();
    edit::all_insts(module).chain(module.preamble.iter().copied()).for_each(|id| listed.insert(id, ()));
    let arena = &module.arena;
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block
            .body
            .retain(|&id| arena.debug_op(id).is_none() || arena.args(id).all(|arg| listed.contains(arg)));
    }
}

/// Describes `local`, which takes the place of the variable that the `DebugGlobalVariable` `global` describes.
pub(crate) fn declare_as_local(
    arena: &mut Arena,
    function: &mut Function,
    global: Id,
    local: Id,
) -> Option<()> {
    let debug_loc_of = |id| {
        Some(arena.debug_loc(id))
            .filter(|&debug_loc| arena.debug_loc_data(debug_loc)[DebugLocKind::Scope as usize].is_some())
    };
    let debug_loc = function[Block::ENTRY].insts().find_map(debug_loc_of)?;
    let scope = arena.arg(arena.debug_loc_data(debug_loc)[DebugLocKind::Scope as usize], FIRST);
    let &[name, ty, source, line, column, _, _, _, flags, ..] = &arena.operands(global)[FIRST..] else {
        return None;
    };
    let own = [name, ty, source, line, column, scope.into(), flags];
    let count = own.len() - usize::from(set_of(arena, global)? == ExtSet::DebugInfo);
    let variable = declare_global(arena, global, Debug::DebugLocalVariable, &own[..count]);
    let expression = declare_global(arena, global, Debug::DebugExpression, &[]);
    let declare =
        create(arena, global, Debug::DebugDeclare, &[variable.into(), local.into(), expression.into()]);
    arena.set_debug_loc(declare, debug_loc);
    function[Block::ENTRY].body.insert(0, declare);
    Some(())
}

/// Gives the instructions that are copied for one call scopes that say where they were inlined.
pub(crate) struct InlinedDebugLocs {
    call: Id,
    debug_locs: FxHashMap<DebugLoc, DebugLoc>,
    /// The copy of each `DebugScope` and `DebugInlinedAt`. That of [`Id::NONE`] describes the call itself.
    copies: FxHashMap<Id, Id>,
}

impl InlinedDebugLocs {
    /// Returns `None` if the call has no scope, as there is then nothing to rewrite.
    pub fn new(arena: &Arena, call: Id) -> Option<InlinedDebugLocs> {
        let has_scope = arena.debug_loc_data(arena.debug_loc(call))[DebugLocKind::Scope as usize].is_some();
        has_scope.then(|| InlinedDebugLocs {
            call,
            debug_locs: FxHashMap::default(),
            copies: FxHashMap::default(),
        })
    }

    pub fn apply(&mut self, arena: &mut Arena, id: Id) {
        let old = arena.debug_loc(id);
        let mut position = arena.debug_loc_data(old);
        let scope = position[DebugLocKind::Scope as usize];
        if scope.is_some() {
            let new = self.debug_locs.get(&old).copied().unwrap_or_else(|| {
                position[DebugLocKind::Scope as usize] = self.extend(arena, scope);
                arena.add_debug_loc(position)
            });
            self.debug_locs.insert(old, new);
            arena.set_debug_loc(id, new);
        } else if arena.op(id) == Op::FunctionCall {
            // A callee without debug information may call one that has it, whose scopes must lead back to this function.
            arena.set_debug_loc(id, arena.debug_loc(self.call));
        }
    }

    /// A `DebugScope` heads a chain of `DebugInlinedAt`. Copies the chain, with the call at its far end.
    fn extend(&mut self, arena: &mut Arena, scope: Id) -> Id {
        let link =
            |arena: &Arena, id: Id| FIRST + if arena.debug_op(id) == Some(Debug::DebugScope) { 1 } else { 2 };
        let mut chain = Vec::new();
        let mut next = scope;
        while next.is_some() && !self.copies.contains_key(&next) && !chain.contains(&next) {
            chain.push(next);
            next = arena.arg(next, link(arena, next));
        }
        let mut tail = self.copies.get(&next).copied().unwrap_or_else(|| self.call_site(arena));
        for old in chain.into_iter().rev() {
            let mut operands: Operands = arena.operands(old).iter().copied().take(link(arena, old)).collect();
            operands.push(tail.into());
            tail = arena.create(Op::ExtInst, arena.ty(old), &operands);
            if old != scope {
                arena.push_global(tail);
            }
            self.copies.insert(old, tail);
        }
        tail
    }

    fn call_site(&mut self, arena: &mut Arena) -> Id {
        let [scope, debug_line, line] = arena.debug_loc_data(arena.debug_loc(self.call));
        let number =
            arena.constant_index(arena.arg(debug_line, FIRST + 1)).or(arena.literal(line, 1)).unwrap_or(0);
        let mut own = Operands::new();
        own.push(match set_of(arena, scope) {
            Some(ExtSet::ShaderDebugInfo) => arena.u32_constant(number).into(),
            _ => number.into(),
        });
        own.extend_from_slice(&arena.operands(scope)[FIRST..]);
        let site = declare_global(arena, scope, Debug::DebugInlinedAt, &own);
        self.copies.insert(Id::NONE, site);
        site
    }
}
