//! Building composites and taking them apart (specification, section 3.3.12).

use super::logical_match::match_logically;
use super::operation::Operation;
use crate::module::Form;
use crate::prelude::*;

const CODE: &str = "bad-composite";

pub fn check(inst: Node<'_>) -> Check {
    let (op, ty, first) = (inst.op, inst.ty(), inst.arg(0).ty());
    match op {
        op!(VectorExtractDynamic | VectorInsertDynamic) => {
            ensure!(first.is_vector(), "{op} takes a vector, not {first}")
        }
        Op::CompositeConstruct if ty.is_vector() => vector(inst)?,
        Op::CompositeConstruct => part_by_part(inst)?,
        Op::CompositeConstructReplicateEXT => replicate(inst)?,
        Op::CopyObject => ensure!(ty.op != Op::TypeVoid, "there is no void value to copy"),
        Op::CopyLogical => ensure!(
            ty != first && match_logically(ty, first),
            "{ty} and {first} must differ, but match logically"
        ),
        Op::Transpose => ensure!(
            ty.scalar_type() == first.scalar_type()
                && (ty.shape().lanes, ty.element().shape().lanes)
                    == (first.element().shape().lanes, first.shape().lanes),
            "{ty} is not the transpose of {first}"
        ),
        _ => select_parts(Operation::of(inst))?,
    }
    ensure!(
        op == Op::CopyObject || !ty.holds(TypeFlags::STORAGE_ONLY),
        "{op} cannot make {ty} without the Int8, Int16 or Float16 capability"
    );
    Ok(())
}

/// The rules of extracting, inserting and shuffling.
#[inline]
pub fn select_parts(operation: Operation<'_>) -> Check {
    let (ty, first) = (operation.inst.ty(), operation.type_of(0));
    match operation.op {
        Op::CompositeExtract => {
            let part = descend(first, operation.words_from(1))?;
            ensure!(part == ty, "the indices lead to {part}, but the result type is {ty}");
        }
        Op::CompositeInsert => {
            let whole = operation.type_of(1);
            ensure!(whole == ty, "the composite has the type {whole}, but the result type is {ty}");
            let part = descend(whole, operation.words_from(2))?;
            ensure!(part == first, "the indices lead to {part}, but the object has the type {first}");
        }
        Op::VectorShuffle => {
            let (second, picks) = (operation.type_of(1), operation.words_from(2));
            ensure!(ty.is_vector(), "the result type must be a vector, not {ty}");
            ensure!(
                ty.count().is_none_or(|count| count == picks.len() as u64),
                "{} components are picked for {ty}",
                picks.len()
            );
            for source in [first, second] {
                ensure!(
                    source.is_vector() && source.element() == ty.element(),
                    "{source} is not a vector of {}",
                    ty.element()
                );
            }
            if let (Some(a), Some(b)) = (first.count(), second.count()) {
                let total = a.saturating_add(b);
                for &pick in picks {
                    ensure!(
                        u64::from(pick) < total || pick == u32::MAX,
                        "there are {total} components, so none is number {pick}"
                    );
                }
            }
        }
        _ => {}
    }
    Ok(())
}

fn descend<'m>(mut ty: Node<'m>, indices: &[u32]) -> Result<Node<'m>> {
    ensure!((1..=255).contains(&indices.len()), "there must be 1 to 255 indices, not {}", indices.len());
    for &index in indices {
        let part = if ty.op == Op::TypeStruct { ty.member(index as usize) } else { ty.element() };
        if let Some(count) = ty.count() {
            ensure!(u64::from(index) < count, "{ty} has {count} parts, so none is number {index}");
        }
        ensure!(part.exists() && ty.op != Op::TypeTensorARM, "indices remain, but {ty} is not a composite");
        ty = part;
    }
    Ok(ty)
}

fn vector(inst: Node<'_>) -> Check {
    let (ty, component) = (inst.ty(), inst.ty().element());
    ensure!(
        inst.args.len() >= 2 || ty.op == Op::TypeVectorIdEXT || inst.module.has(Capability::LongVectorEXT),
        "a vector is built from at least two parts"
    );
    let mut total = Some(0u64);
    for part in inst.args_from(0) {
        let given = part.ty();
        ensure!(
            given == component || given.is_vector() && given.element() == component,
            "{part} has the type {given}, which is no part of {ty}"
        );
        let lanes = if given.shape().form == Form::VECTOR { given.count() } else { Some(1) };
        total = total.zip(lanes).map(|(total, lanes)| total.saturating_add(lanes));
    }
    if let (Some(total), Some(count)) = (total, ty.count()) {
        ensure!(total == count, "{total} components are given for {ty}");
    }
    Ok(())
}

/// Checks that the operands are the parts of the result, one each.
pub fn part_by_part(inst: Node<'_>) -> Check {
    let ty = inst.ty();
    let is_composite = ty.op == Op::TypeStruct || ty.element().exists() && ty.op != Op::TypeRuntimeArray;
    ensure!(is_composite, "the result type must be a composite, not {ty}");
    if let Some(count) = if ty.is_cooperative() { Some(1) } else { ty.count() } {
        ensure!(count == inst.args.len() as u64, "{ty} is built from {count} parts, not {}", inst.args.len());
    }
    for (at, part) in inst.args_from(0).enumerate() {
        let expected = if ty.op == Op::TypeStruct { ty.member(at) } else { ty.element() };
        ensure!(part.ty() == expected, "{part} must have the type {expected}, not {}", part.ty());
    }
    Ok(())
}

pub fn replicate(inst: Node<'_>) -> Check {
    let (ty, given) = (inst.ty(), inst.arg(0).ty());
    let fits = if ty.op == Op::TypeStruct {
        ty.members().all(|member| member == given)
    } else {
        ty.element() == given
    };
    ensure!(
        fits || ty.op == Op::TypeTensorARM && given.op == Op::TypeTensorARM,
        "{ty} is not a composite of {given}"
    );
    Ok(())
}
