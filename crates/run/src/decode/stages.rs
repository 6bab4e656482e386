//! The instructions by which a stage hands work to the rest of a pipeline, and ray queries.

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{BuiltIn, Op, StorageClass};

use super::{Decoder, first, ill_typed};
use crate::code::{Action, Index, Numbers, Slot, Span};
use crate::machine::is_ray_query;
use crate::module::unsupported;
use crate::types::{Leaf, Scalar, TypeId};
use crate::{EmissionForm, Key, Port};

type Named = Vec<(&'static str, Numbers)>;

pub(super) fn is_emission(op: Op) -> bool {
    EmissionForm::of(op).is_some() && !is_ray_query(op) || op == Op::WritePackedPrimitiveIndices4x8NV
}

impl<'a> Decoder<'a> {
    pub(super) fn emission(&mut self, inst: Inst<'a>) -> Result<()> {
        let Some(form @ EmissionForm { op, is_collective, .. }) = EmissionForm::of(inst.op()) else {
            return self.packed_indices(inst);
        };
        let (mut operands, mut after) = (self.named(form, inst)?, None);
        if let Some(global) = self.module.passed_by(inst) {
            let (pointer, size) = (self.slot(global.id)?, self.module.types[global.pointee].size);
            operands.extend(self.contents(EmissionForm::PAYLOAD, pointer, global.pointee)?);
            after = Some(Action::Reply {
                key: self.module.reply(global).key,
                pointer,
                size,
                leaves: self.leaves(global.pointee)?,
            });
        } else if op == Op::ReportIntersectionKHR {
            let found =
                self.code.variables.iter().find(|variable| variable.class == StorageClass::HitAttributeKHR);
            if let Some((id, ty)) = found.map(|variable| (variable.id, variable.ty)) {
                let pointer = self.slot(id)?;
                operands.extend(self.contents(EmissionForm::ATTRIBUTES, pointer, ty)?);
            }
            after = Some(Action::Accept { result: self.result(inst)?.slot, t: operands[0].1.span.slot });
        } else if matches!(op, Op::EmitMeshTasksEXT | Op::IgnoreIntersectionKHR | Op::TerminateRayKHR) {
            after = Some(Action::Exit);
        }
        self.emit(Action::Emit { op, operands: operands.into(), is_collective });
        self.code.actions.extend(after);
        Ok(())
    }

    fn named(&mut self, EmissionForm { first, names, .. }: EmissionForm, inst: Inst<'a>) -> Result<Named> {
        let ids = ill_typed(inst.operands().get(first..first + names.len()))?;
        names.iter().zip(ids).map(|(&name, &id)| Ok((name, self.numbers(id)?))).collect()
    }

    /// Loads a value of type `ty`, and gives each of its scalars.
    fn contents(&mut self, name: &'static str, pointer: Slot, ty: TypeId) -> Result<Named> {
        let (leaves, types) = (self.leaves(ty)?, &self.module.types);
        let value = self.temporary(leaves.len() as u32)?;
        self.emit(Action::Load { result: value.slot, pointer, leaves: leaves.clone() });
        let scalar = |leaf: &Leaf| types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
        Ok(value
            .slots()
            .zip(leaves.iter())
            .map(|(slot, leaf)| (name, Numbers { span: Span::one(slot), scalar: scalar(leaf) }))
            .collect())
    }

    /// Stores the four bytes of a word as consecutive primitive indices.
    fn packed_indices(&mut self, inst: Inst<'a>) -> Result<()> {
        let [position, packed] = first(inst.operands())?;
        let key = Key::Output(Port::BuiltIn(BuiltIn::PrimitiveIndicesNV));
        let indices = self.resources.iter().find(|resource| resource.key == key);
        let indices =
            indices.ok_or_else(|| unsupported("writing primitive indices that are not declared"))?;
        let (packed, bytes, pointer) = (self.numbers(packed)?, self.temporary(4)?, self.temporary(1)?.slot);
        for (slot, at) in bytes.slots().zip(0..) {
            let [offset, count] =
                [8 * at, 8].map(|bits| Numbers { span: Span::one(self.constant(bits)), ..packed });
            self.lanewise(
                Op::BitFieldUExtract,
                Numbers { span: Span::one(slot), ..packed },
                &[packed, offset, count],
            )?;
        }
        let index =
            Index { slot: self.slot(position)?, width: 32, stride: 4, limit: None, is_descriptor: false };
        let base = self.slot(indices.id)?;
        self.emit(Action::Chain { result: pointer, base, offset: 0, indexes: [index].into() });
        let leaves = (0..4).map(|at| Leaf { offset: 4 * at, size: 4, ty: indices.ty }).collect();
        self.emit(Action::Store { value: bytes.slot, pointer, leaves });
        Ok(())
    }

    pub(super) fn ray_query(&mut self, inst: Inst<'a>) -> Result<()> {
        let op = inst.op();
        if !is_ray_query(op) {
            return Err(unsupported(op));
        }
        let (query, rest) = (self.slot(first::<1>(inst.operands())?[0])?, &inst.operands()[1..]);
        if let Some(form) = EmissionForm::of(op) {
            let operands = self.named(form, inst)?.into();
            self.emit(Action::Emit { op, operands, is_collective: false });
        }
        let operands = rest.iter().map(|&id| self.span(id)).collect::<Result<_>>()?;
        let result = inst.result().map_or(Ok(Span::default()), |id| self.span(id))?;
        self.emit(Action::RayQuery { op, query, operands, result });
        Ok(())
    }
}
