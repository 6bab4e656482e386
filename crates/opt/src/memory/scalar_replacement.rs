//! Replaces an aggregate variable by one variable for each element, without promoting them to values.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, Op, ShaderDebugInfo, StorageClass};
use spirel_ir::{Arena, Id, Module, Operands};

use crate::analysis::alias::{escaped_locals, has_plain_operands};
use crate::edit::{self, Builder, Users, replace};
use crate::info::{ModuleInfo, TypeFlags};
use crate::pass_context::PassContext;
use crate::stats::Change;
use crate::{debug, fold};

/// The most elements to put together for one access to a whole, whatever the limit says.
const MAX_GATHERED: u32 = 4096;

/// Splits some variables by one level. An element that nothing accesses gets no variable.
#[derive(Default)]
pub(crate) struct Splitter {
    pub parts: FxHashMap<Id, BTreeMap<u32, Id>>,
}

impl Splitter {
    /// The elements of `variable` that are accessed, if each use can be rewritten.
    pub fn accessed(arena: &Arena, users: &Users, variable: Id, may_gather: bool) -> Option<Vec<u32>> {
        let ty = arena.pointee(variable);
        let count = arena.element_count(ty)?;
        let (mut indices, mut is_whole) = (Vec::new(), false);
        for &user in users.get(variable) {
            match arena.op(user) {
                Op::AccessChain | Op::InBoundsAccessChain => {
                    indices.push(arena.constant_index(arena.arg(user, 1)).filter(|&index| index < count)?);
                }
                Op::Load if has_plain_operands(arena, user) => is_whole = true,
                Op::Store if has_plain_operands(arena, user) && arena.ty(arena.arg(user, 1)) == ty => {
                    is_whole = true
                }
                _ => return None,
            }
        }
        if is_whole {
            return (may_gather && count <= MAX_GATHERED).then(|| (0..count).collect());
        }
        indices.sort_unstable();
        indices.dedup();
        Some(indices)
    }

    /// Creates the variable for one element. The caller adds it to a function or to the globals.
    pub fn add(&mut self, arena: &mut Arena, variable: Id, index: u32) -> Id {
        let (class, whole) = (arena.operands(variable)[0], arena.ty(variable));
        let part = arena.create_at(variable, Op::Variable, whole, &[class]);
        edit::set_pointee(arena, part, arena.element_type(arena.pointee(variable), index));
        self.parts.entry(variable).or_default().insert(index, part);
        part
    }

    pub fn rewrite_uses(&self, module: &mut Module) {
        edit::rewrite_code(module, |code, id| self.rewrite(code, id));
    }

    fn rewrite(&self, code: &mut Builder<'_>, id: Id) -> bool {
        if code.arena.debug_op(id) == Some(ShaderDebugInfo::DebugDeclare) {
            let Some(parts) = self.parts.get(&code.arena.arg(id, debug::FIRST + 1)) else { return true };
            let declares =
                parts.iter().filter_map(|(&index, &part)| debug::declare_part(code.arena, id, index, part));
            code.body.extend(declares);
            return false;
        }
        let Some(parts) = self.parts.get(&code.arena.arg(id, 0)) else { return true };
        match code.arena.op(id) {
            Op::Load => {
                let elements: Operands = parts.values().map(|&part| code.load(part).into()).collect();
                code.arena.rewrite(id, Op::CompositeConstruct, &elements);
                true
            }
            Op::Store => {
                for (&index, &part) in parts {
                    let element = code.extract(code.arena.arg(id, 1), index);
                    code.store(part, element);
                }
                false
            }
            op => {
                let part = parts[&code.arena.constant_index(code.arena.arg(id, 1)).unwrap_or(0)];
                let mut operands = Operands::from_slice(&code.arena.operands(id)[1..]);
                operands[0] = part.into();
                if operands.len() == 1 {
                    // A constant index is uniform.
                    code.arena.remove_decoration(id, Decoration::NonUniform);
                    return !replace(code.arena, id, part);
                }
                code.arena.rewrite(id, op, &operands);
                true
            }
        }
    }
}

/// Splits the local structs and arrays of at most `limit` elements, level by level.
pub(crate) fn replace_scalars(pcx: &mut PassContext<'_>, limit: Option<u32>) -> Result<bool> {
    let limit = match limit {
        None => 100,
        Some(0) => u32::MAX,
        Some(limit) => limit,
    };
    let info = ModuleInfo::of(pcx.module, pcx.options);
    let mut changed = false;
    loop {
        let (users, mut splitter) = (Users::of(pcx.module), Splitter::default());
        for function in &mut pcx.module.functions {
            let escaped = escaped_locals(&pcx.module.arena, &info, function);
            for variable in std::mem::take(&mut function.locals) {
                let parts = (!escaped.contains(&variable)).then(|| {
                    split_local(&mut pcx.module.arena, &info, &users, &mut splitter, variable, limit)
                });
                match parts.flatten() {
                    Some(parts) => function.locals.extend(parts),
                    None => function.locals.push(variable),
                }
            }
        }
        if splitter.parts.is_empty() {
            return Ok(changed);
        }
        splitter.rewrite_uses(pcx.module);
        debug::remove_dangling(pcx.module);
        pcx.stats.count(Change::Promoted, splitter.parts.len());
        changed = true;
    }
}

fn split_local(
    arena: &mut Arena,
    info: &ModuleInfo,
    users: &Users,
    splitter: &mut Splitter,
    variable: Id,
    limit: u32,
) -> Option<Vec<Id>> {
    let (ty, initializer) = (arena.pointee(variable), arena.arg(variable, 1));
    let is_candidate = matches!(arena.op(ty), Op::TypeStruct | Op::TypeArray)
        && (1..=limit).contains(&arena.element_count(ty)?)
        && !arena.has_role(variable, DecorationRole::Opaque)
        && !info.type_flags(arena, ty).intersects(TypeFlags::ORDERED);
    if !is_candidate {
        return None;
    }
    let indices = Splitter::accessed(
        arena,
        users,
        variable,
        !info.type_flags(arena, ty).intersects(TypeFlags::STORAGE_ONLY),
    )?;
    let values: Vec<Id> = match initializer.is_some() {
        true => {
            indices.iter().map(|&index| fold::element(arena, initializer, index)).collect::<Option<_>>()?
        }
        false => Vec::new(),
    };
    splitter.parts.entry(variable).or_default();
    let mut parts = Vec::new();
    for (position, index) in indices.into_iter().enumerate() {
        let part = splitter.add(arena, variable, index);
        arena.inherit(variable, part, &[Decoration::RelaxedPrecision]);
        if arena.member_value(ty, index, Decoration::RelaxedPrecision).is_some() {
            edit::decorate(arena, part, Decoration::RelaxedPrecision);
        }
        // A variable that holds a physical pointer must say whether that is aliased.
        let held = edit::without_arrays(arena, arena.pointee(part));
        if arena.op(held) == Op::TypePointer
            && arena.literal(held, 0) == Some(StorageClass::PhysicalStorageBuffer.0)
        {
            let is_restricted = arena.has_decoration(variable, Decoration::RestrictPointer);
            edit::decorate(
                arena,
                part,
                if is_restricted { Decoration::RestrictPointer } else { Decoration::AliasedPointer },
            );
        }
        if let Some(&value) = values.get(position).filter(|&&value| !arena.is_undef(value)) {
            arena.rewrite(part, Op::Variable, &[arena.operands(part)[0], value.into()]);
        }
        parts.push(part);
    }
    Some(parts)
}
