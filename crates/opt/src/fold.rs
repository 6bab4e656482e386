//! Constant folding, by the scalar semantics of `spirel_core`.
//!
//! An operation whose result is undefined is not folded, because the program may rely on what the device computes. A
//! float operation is folded only where `floats` allows it.

use smallvec::SmallVec;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::Op;
use spirel_core::scalar::{self, Value};
use spirel_ir::{Arena, Block, Id, Operand};

use crate::info::ModuleInfo;

/// Folds `id` to a constant, with its operands mapped through `value_of`.
///
/// The uses of `id` are unknown here. So if any code of the module must keep every bit, `id` is treated as such code.
#[inline]
pub(crate) fn fold(arena: &mut Arena, info: &ModuleInfo, id: Id, value_of: impl Fn(Id) -> Id) -> Option<Id> {
    fold_with(arena, info, id, value_of, |_| info.floats.has_code_as_written())
}

/// Like [`fold`], with `is_as_written` to say whether `id` must keep every bit.
#[inline]
pub(crate) fn fold_with(
    arena: &mut Arena,
    info: &ModuleInfo,
    id: Id,
    value_of: impl Fn(Id) -> Id,
    is_as_written: impl FnOnce(&Arena) -> bool,
) -> Option<Id> {
    let skipped = usize::from(arena.op(id) == Op::ExtInst);
    let inputs = arena.args(id).skip(skipped).map(&value_of);
    if !inputs.clone().all(|input| arena.is_constant(input)) || !info.is_plain(arena, arena.ty(id)) {
        return None;
    }
    let mut operands = SmallVec::<[Value; 3]>::new();
    for input in inputs {
        operands.push(arena.constant_value(input)?);
    }
    let ty = arena.ty(id);
    if arena.op(ty) != Op::TypeStruct {
        let value = compute(arena, id, &operands)?;
        return admits(arena, info, id, &operands, &[value], is_as_written)
            .then(|| arena.constant(ty, &value));
    }
    let (operation, types) = (arena.operation(id).0, [0, 1].map(|member| arena.element_type(ty, member)));
    let results =
        scalar::evaluate_pair(operation, [arena.shape(types[0])?, arena.shape(types[1])?], &operands).ok()?;
    admits(arena, info, id, &operands, &results, is_as_written).then_some(())?;
    let members = [0, 1].map(|member| arena.constant(types[member], &results[member]).into());
    Some(arena.intern(Op::ConstantComposite, ty, &members))
}

/// Evaluates `id` on these operands, if it only moves lanes or [`fold`] would fold it.
pub(crate) fn evaluate(arena: &Arena, info: &ModuleInfo, id: Id, operands: &[Value]) -> Option<Value> {
    let is_as_written = |_: &Arena| info.floats.has_code_as_written();
    let is_admitted = |&value: &Value| admits(arena, info, id, operands, &[value], is_as_written);
    move_lanes(arena, id, operands).or_else(|| compute(arena, id, operands).filter(is_admitted))
}

/// Evaluates `id` by IEEE 754, even where a device may differ. Use it only for values that no device will compute.
pub(crate) fn evaluate_anyway(arena: &Arena, id: Id, operands: &[Value]) -> Option<Value> {
    move_lanes(arena, id, operands).or_else(|| compute(arena, id, operands))
}

fn move_lanes(arena: &Arena, id: Id, operands: &[Value]) -> Option<Value> {
    let all: SmallVec<[u64; 8]> = operands.iter().flat_map(Value::used).collect();
    let lanes: SmallVec<[u64; 4]> = match arena.op(id) {
        _ if operands.iter().any(|operand| operand.shape.columns > 1) => return None,
        Op::CompositeConstruct => all.into_iter().collect(),
        Op::CompositeExtract | Op::VectorShuffle => {
            arena.literals(id).map(|lane| all.get(lane as usize).copied()).collect::<Option<_>>()?
        }
        Op::CompositeInsert => {
            let written = arena.literal(id, 2)? as usize;
            (1..all.len()).map(|at| all[if at - 1 == written { 0 } else { at }]).collect()
        }
        _ => return None,
    };
    let shape = arena.shape(arena.ty(id)).filter(|shape| shape.lanes() == lanes.len())?;
    Some(Value::from_fn(shape, |at| lanes[at]))
}

fn compute(arena: &Arena, id: Id, operands: &[Value]) -> Option<Value> {
    let (operation, first_input) = arena.operation(id);
    // The scalar semantics take no literals, such as a packed vector format.
    arena.operands(id)[first_input..].iter().all(|operand| operand.id().is_some()).then_some(())?;
    scalar::evaluate(operation, arena.shape(arena.ty(id))?, operands).ok()
}

fn admits(
    arena: &Arena,
    info: &ModuleInfo,
    id: Id,
    operands: &[Value],
    results: &[Value],
    is_as_written: impl FnOnce(&Arena) -> bool,
) -> bool {
    let is_altered = arena.has_role(id, DecorationRole::Alters) || arena.has_role(id, DecorationRole::Opaque);
    !is_altered && info.floats.may_fold(arena, id, operands, results, is_as_written)
}

/// The only possible target of a terminator, with its condition mapped through `value_of`.
#[inline]
pub(crate) fn taken_target(arena: &Arena, terminator: Id, value_of: impl FnOnce(Id) -> Id) -> Option<Block> {
    if let (Op::BranchConditional, &[Operand::Id(condition), Operand::Block(yes), Operand::Block(no), ..]) =
        (arena.op(terminator), arena.operands(terminator))
        && yes != no
    {
        return arena
            .constant_bits(value_of(arena.resolve(condition)))
            .map(|bits| if bits == 0 { no } else { yes });
    }
    let first = arena.targets(terminator).next()?;
    if arena.targets(terminator).all(|target| target == first) {
        return Some(first);
    }
    let selector = value_of(arena.arg(terminator, 0));
    let bits = arena.constant_bits(selector)?;
    // A narrow literal is sign-extended to a word, and the selector's bits are not.
    let mask = u64::MAX >> (64 - arena.literal(arena.ty(selector), 0)?.clamp(1, 64));
    let mut cases =
        arena.operands(terminator)[2..].split_inclusive(|operand| matches!(operand, Operand::Block(_)));
    let label = |case: &[Operand]| {
        case.iter()
            .rev()
            .filter_map(|word| word.literal())
            .fold(0u64, |high, low| high << 32 | u64::from(low))
    };
    cases.find(|case| label(case) & mask == bits).map_or(Some(first), |case| case.last()?.block())
}

/// One element of a constant composite.
pub(crate) fn element(arena: &mut Arena, composite: Id, index: u32) -> Option<Id> {
    let ty = Some(arena.element_type(arena.ty(composite), index)).filter(|ty| ty.is_some())?;
    match arena.op(composite) {
        Op::ConstantComposite | Op::SpecConstantComposite => {
            Some(arena.arg(composite, index as usize)).filter(|id| id.is_some())
        }
        Op::ConstantCompositeReplicateEXT => Some(arena.arg(composite, 0)),
        Op::ConstantNull => Some(arena.zero(ty)),
        _ => None,
    }
}
