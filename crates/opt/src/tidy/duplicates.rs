//! Merges equivalent declarations.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::grammar::{Class, Op};
use spirel_core::section::type_may_repeat;
use spirel_ir::{Arena, Id, Module, Operands};

use crate::pass_context::PassContext;
use crate::{dce, edit};

/// Removes the decoration groups, which were flattened when the module was prepared.
pub(crate) fn flatten_decorations(pcx: &mut PassContext<'_>) -> Result<bool> {
    let had_groups = !pcx.module.groups.is_empty();
    dce::remove_unused(pcx, |_, _| false);
    Ok(had_groups)
}

pub(crate) fn unify_constants(pcx: &mut PassContext<'_>) -> Result<bool> {
    Ok(merge_globals(pcx.module, |arena, id| {
        let is_derived = matches!(arena.op(id), Op::SpecConstantOp | Op::SpecConstantComposite);
        (arena.is_constant(id) || is_derived) && arena.decorations(id).next().is_none()
    }))
}

pub(crate) fn remove_duplicates(pcx: &mut PassContext<'_>) -> Result<bool> {
    let module = &mut *pcx.module;
    let (arena, mut first, before) = (&mut module.arena, FxHashMap::default(), module.preamble.len());
    module.preamble.retain(|&id| {
        if !matches!(arena.op(id), Op::Capability | Op::Extension | Op::ExtInstImport) || arena.is_pinned(id)
        {
            return true;
        }
        let kept = *first.entry((arena.op(id), Operands::from_slice(arena.operands(id)))).or_insert(id);
        if kept != id {
            arena.replace_all_uses(id, kept);
        }
        kept == id
    });
    let mut changed = module.preamble.len() < before;
    for target in edit::all_insts(module).collect::<Vec<_>>() {
        let mut seen = FxHashSet::default();
        changed |= edit::retain_annotations(&mut module.arena, target, |arena, annotation| {
            seen.insert((arena.op(annotation), Operands::from_slice(arena.operands(annotation))))
        });
    }
    Ok(changed | merge_globals(module, is_type))
}

fn is_type(arena: &Arena, id: Id) -> bool {
    arena.op(id).class() == Some(Class::TypeDeclaration) && arena.op(id) != Op::TypeForwardPointer
}

/// Replaces each declaration that is `wanted` by the first that equals it, with the same decorations. So it
/// does for the types that may be declared only once, and that this makes equal.
pub(crate) fn merge_globals(module: &mut Module, wanted: impl Fn(&Arena, Id) -> bool) -> bool {
    let before = module.arena.globals().len();
    module.arena.edit_globals(|arena, globals| {
        let forward = globals.iter().filter(|&&id| arena.op(id) == Op::TypeForwardPointer);
        let announced: FxHashSet<Id> = forward.map(|&id| arena.arg(id, 0)).collect();
        let mut earlier: FxHashMap<(Op, Id, Operands), Vec<Id>> = FxHashMap::default();
        globals.retain(|&id| {
            let is_unique = is_type(arena, id) && !type_may_repeat(arena.op(id));
            if !(is_unique || wanted(arena, id)) || arena.is_pinned(id) || announced.contains(&id) {
                return true;
            }
            arena.refresh(id);
            let key = (arena.op(id), arena.resolve(arena.ty(id)), Operands::from_slice(arena.operands(id)));
            let alike = earlier.entry(key).or_default();
            let Some(&first) = alike.iter().find(|&&other| arena.same_decorations(other, id)) else {
                alike.push(id);
                return true;
            };
            arena.replace_all_uses(id, first);
            false
        });
    });
    if module.arena.globals().len() == before {
        return false;
    }
    edit::finalize(module);
    // A logical copy must change the type.
    edit::rewrite_code(module, |code, id| {
        let source = code.arena.arg(id, 0);
        if code.arena.op(id) == Op::CopyLogical && code.arena.ty(source) == code.arena.ty(id) {
            code.arena.rewrite(id, Op::CopyObject, &[source.into()]);
        }
        true
    });
    true
}
