//! Specialisation constants: setting their defaults, freezing them, and removing the code that then dies.
//!
//! A constant is changed in place, so two types that were distinct stay so until their constants are merged.

mod derived;
mod names;

use std::collections::BTreeMap;

use spirel_core::binary::{Binary, NumberType};
use spirel_core::grammar::{Decoration, Op};
use spirel_core::text::parse_number;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Function, Id, Module, Operands};

pub use self::names::SpecNames;
use crate::context::Context;
use crate::info::ModuleInfo;
use crate::pass_context::PassContext;
use crate::passes::{Pass, SpecValues};
use crate::simplify::{self, Tasks};
use crate::stats::Change;
use crate::{control, dce, edit, finish, groups, sccp};

/// The constants that can be set from outside, each with its `SpecId`.
pub(crate) fn settable(arena: &Arena) -> impl Iterator<Item = (Id, u32)> {
    let scalars = arena.globals().iter().copied().filter(|&id| frozen_opcode(arena.op(id)).is_some());
    scalars.filter_map(|id| Some((id, arena.decoration_value(id, Decoration::SpecId)?)))
}

fn frozen_opcode(op: Op) -> Option<Op> {
    match op {
        Op::SpecConstant => Some(Op::Constant),
        Op::SpecConstantTrue => Some(Op::ConstantTrue),
        Op::SpecConstantFalse => Some(Op::ConstantFalse),
        _ => None,
    }
}

/// Reads each value as the type of the constants that have its id. An id that the module lacks is left out.
/// The names must have been [resolved](SpecNames::resolve).
pub(crate) fn read_values(module: &Module, assignments: &SpecValues) -> Result<BTreeMap<u32, u64>> {
    let (arena, mut values) = (&module.arena, BTreeMap::new());
    for (constant, spec_id) in settable(arena) {
        let Some(text) = assignments.get(&spec_id.to_string()).map(String::as_str) else {
            continue;
        };
        let ty = arena.ty(constant);
        let number = NumberType::declared_by(arena.op(ty), &arena.literals(ty).collect::<Vec<_>>());
        let (bits, kind) = match (number, text) {
            _ if text.starts_with('!') => {
                let bits = parse_number(&text[1..], NumberType::Int { width: 64, signed: false });
                (
                    bits.map(|bits| if number.is_some() { bits } else { bits.min(1) }),
                    "`!` and its bits".into(),
                )
            }
            (None, "true" | "1") => (Some(1), String::new()),
            (None, "false" | "0") => (Some(0), String::new()),
            (None, _) => (None, "true or false".into()),
            (Some(number @ NumberType::Int { width, signed }), _) => (
                parse_number(text, number),
                format!("{} integer of {width} bits", if signed { "a signed" } else { "an unsigned" }),
            ),
            (Some(number), _) => (parse_number(text, number), format!("a float of {} bits", number.width())),
        };
        let name = arena.name(constant).map(|name| format!(" (`{name}`)")).unwrap_or_default();
        let message =
            || format!("the specialisation constant {spec_id}{name} must be {kind}, and `{text}` is not");
        let bits = bits.ok_or_else(|| Diagnostic::new("bad-argument", message()))?;
        values.insert(spec_id, bits & u64::MAX >> (64 - number.map_or(1, NumberType::width).clamp(1, 64)));
    }
    Ok(values)
}

impl Pass {
    /// The bits to which the pass freezes specialisation constants of `binary`, by `SpecId`.
    pub fn frozen_values(&self, binary: &Binary<'_>) -> Result<BTreeMap<u32, u64>> {
        let Pass::Specialize(assignments) = self.with_spec_ids(binary.words())? else {
            return Ok(BTreeMap::new());
        };
        let mut module = Module::load(binary)?;
        groups::flatten(&mut module);
        read_values(&module, &assignments)
    }
}

/// Sets the values of constants, and returns those constants.
fn set_values(arena: &mut Arena, values: &BTreeMap<u32, u64>) -> Vec<Id> {
    let chosen: Vec<(Id, u64)> =
        settable(arena).filter_map(|(id, spec_id)| Some((id, *values.get(&spec_id)?))).collect();
    for &(id, bits) in &chosen {
        let ty = arena.ty(id);
        let Some(width) = arena.literal(ty, 0) else {
            arena.rewrite(id, if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue }, &[]);
            continue;
        };
        let (spare, is_signed) =
            (64 - width.clamp(1, 64), arena.op(ty) == Op::TypeInt && arena.literal(ty, 1) == Some(1));
        let bits = if is_signed { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare };
        let words = [(bits as u32).into(), ((bits >> 32) as u32).into()];
        arena.rewrite(id, Op::SpecConstant, &words[..if width > 32 { 2 } else { 1 }]);
    }
    chosen.into_iter().map(|(id, _)| id).collect()
}

fn freeze_one(arena: &mut Arena, id: Id) -> bool {
    let Some(op) = frozen_opcode(arena.op(id)) else { return false };
    arena.rewrite(id, op, &Operands::from_slice(arena.operands(id)));
    arena.remove_decoration(id, Decoration::SpecId);
    true
}

pub(crate) fn set_defaults(pcx: &mut PassContext<'_>, assignments: &SpecValues) -> Result<bool> {
    let values = read_values(pcx.module, assignments)?;
    Ok(!set_values(&mut pcx.module.arena, &values).is_empty())
}

pub(crate) fn freeze(pcx: &mut PassContext<'_>) -> Result<bool> {
    let arena = &mut pcx.module.arena;
    let changed =
        arena.globals().to_vec().into_iter().fold(false, |changed, id| changed | freeze_one(arena, id));
    hide_negative_indices(pcx.module, &ModuleInfo::of(pcx.module, pcx.options));
    Ok(changed)
}

/// A specialisation constant may be a negative index, and a constant may not.
fn hide_negative_indices(module: &mut Module, info: &ModuleInfo) {
    for function in &mut module.functions {
        finish::hide_negative_indices(&mut module.arena, info, function);
    }
}

pub(crate) fn fold_derived(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (info, known) = (ModuleInfo::of(pcx.module, pcx.options), pcx.module.arena.globals().len());
    let folded = derived::fold_all(&mut pcx.module.arena, &info);
    let scaffolding: rustc_hash::FxHashSet<Id> =
        pcx.module.arena.globals()[known..].iter().copied().collect();
    pcx.stats.count(Change::Folded, folded);
    hide_negative_indices(pcx.module, &info);
    dce::remove_unused(pcx, |_, id| scaffolding.contains(&id));
    Ok(folded > 0)
}

pub(crate) fn specialize(pcx: &mut PassContext<'_>, assignments: &SpecValues) -> Result<()> {
    let values = read_values(pcx.module, assignments)?;
    specialize_to(pcx, &values);
    Ok(())
}

pub(crate) fn specialize_to(pcx: &mut PassContext<'_>, values: &BTreeMap<u32, u64>) {
    for id in set_values(&mut pcx.module.arena, values) {
        freeze_one(&mut pcx.module.arena, id);
    }
    let info = ModuleInfo::of(pcx.module, pcx.options);
    if derived::fold_all(&mut pcx.module.arena, &info) > 0 {
        edit::order_globals(pcx.module);
    }
    pcx.module.arena.merge_equal_constants();
    hide_negative_indices(pcx.module, &info);
    pcx.end_stage("freeze", true);
    pcx.info = Some(info);
    pcx.each_function("specialize", fold_and_clean_up);
    let changed = dce::remove_globals(pcx.module, pcx.options, pcx.stats);
    pcx.end_stage("dead-globals", changed);
}

fn fold_and_clean_up(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let tasks = Tasks::FOLD | Tasks::BRANCHES;
    let mut changed = simplify::run_only(cx, function, tasks);
    while sccp::run(cx, function) {
        simplify::run_only(cx, function, tasks);
        changed = true;
    }
    changed | dce::run(cx, function) | control::simplify_cfg(cx, function)
}
