//! Folds the specialisation constants that are computed from plain constants.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, Operand, Operands};

use crate::fold::{element, fold};
use crate::info::ModuleInfo;

/// The most elements of a null composite that are spelled out to change one.
const MAX_SPELLED: u32 = 4096;

/// Folds each such constant, and returns how many there were. Intermediate constants are appended to the globals.
pub(super) fn fold_all(arena: &mut Arena, info: &ModuleInfo) -> usize {
    let mut count = 0;
    for id in arena.globals().to_vec() {
        let is_known = |arena: &Arena| {
            arena
                .args(id)
                .all(|arg| arena.is_constant(arg) || arena.op(arg) == Op::ConstantCompositeReplicateEXT)
        };
        let (op, source) = match arena.op(id) {
            _ if arena.is_pinned(id) => continue,
            Op::SpecConstantComposite if is_known(arena) => (Op::ConstantComposite, id),
            Op::SpecConstantCompositeReplicateEXT if is_known(arena) => {
                (Op::ConstantCompositeReplicateEXT, id)
            }
            Op::SpecConstantOp if is_known(arena) => match evaluate(arena, info, id) {
                Some(value) => (arena.op(value), value),
                None => continue,
            },
            _ => continue,
        };
        arena.rewrite(id, op, &Operands::from_slice(arena.operands(source)));
        count += 1;
    }
    count
}

fn elements(arena: &mut Arena, composite: Id) -> Option<Vec<Id>> {
    let count = arena.element_count(arena.ty(composite)).filter(|&count| count <= MAX_SPELLED)?;
    (0..count).map(|index| element(arena, composite, index)).collect()
}

fn composite(arena: &mut Arena, ty: Id, elements: Vec<Id>) -> Id {
    let operands: Operands = elements.into_iter().map(Operand::Id).collect();
    arena.intern(Op::ConstantComposite, ty, &operands)
}

fn evaluate(arena: &mut Arena, info: &ModuleInfo, id: Id) -> Option<Id> {
    let (op, ty) = (Op(u16::try_from(arena.literal(id, 0)?).ok()?), arena.ty(id));
    let inst = arena.create(op, ty, &Operands::from_slice(&arena.operands(id)[1..]));
    let ([first, second, third], path) =
        ([0, 1, 2].map(|position| arena.arg(inst, position)), arena.literals(inst).collect::<Vec<_>>());
    match op {
        Op::CompositeExtract => path.iter().try_fold(first, |whole, &index| element(arena, whole, index)),
        Op::CompositeInsert => {
            let mut levels = vec![second];
            for &index in path.split_last()?.1 {
                levels.push(element(arena, *levels.last()?, index)?);
            }
            levels.into_iter().zip(path).rev().try_fold(first, |part, (whole, index)| {
                let mut parts = elements(arena, whole)?;
                *parts.get_mut(index as usize)? = part;
                Some(composite(arena, arena.ty(whole), parts))
            })
        }
        Op::VectorShuffle => {
            let lanes = [elements(arena, first)?, elements(arena, second)?].concat();
            // An undefined lane may be any.
            let picked = path.iter().map(|&pick| *lanes.get(pick as usize).unwrap_or(&lanes[0])).collect();
            Some(composite(arena, ty, picked))
        }
        Op::Select if arena.op(arena.ty(first)) == Op::TypeBool => {
            Some(if arena.constant_bits(first)? == 0 { third } else { second })
        }
        _ => {
            // A decoration may change the result, or ask for an exact one.
            arena.share_annotations(id, inst);
            fold(arena, info, inst, |arg| arg)
        }
    }
}
