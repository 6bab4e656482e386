//! Tensor layouts and views, and the loads and stores of cooperative matrices that use them.
//!
//! A layout or a view is an array of words, in the order of [`LayoutField`] or [`ViewField`].

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{MemoryAccess, Op, TensorAddressingOperands, TensorClampMode};

use super::{Decoder, first, ill_typed, result_id};
use crate::code::{
    Cooperative, LayoutField, MAX_RANK, Numbers, Slot, Span, TensorElement, TensorView, ViewField,
};
use crate::module::unsupported;
use crate::types::Scalar;

impl<'a> Decoder<'a> {
    /// The rank of the layout or view `id`, and the other operands of its type.
    fn tensor_type(&self, id: u32, op: Op) -> Result<(u32, &'a [u32])> {
        let view = &self.module.view;
        match view.type_of(id).and_then(|ty| view.definition(ty)) {
            Some((found, &[rank, ref rest @ ..])) if found == op => Ok((self.known(rank)? as u32, rest)),
            _ => ill_typed(None),
        }
    }

    /// Applies `op` to two words.
    fn word(&mut self, op: Op, a: Slot, b: Slot) -> Result<Slot> {
        let slot = self.temporary(1)?.slot;
        let [result, a, b] =
            [slot, a, b].map(|slot| Numbers { span: Span::one(slot), scalar: Scalar::Unsigned(32) });
        self.lanewise(op, result, &[a, b])?;
        Ok(slot)
    }

    /// The strides of a dense tensor with these lengths.
    fn dense_strides(&mut self, lengths: &[Slot]) -> Result<Vec<Slot>> {
        let mut strides = vec![self.constant(1); lengths.len()];
        for at in (1..lengths.len()).rev() {
            strides[at - 1] = self.word(Op::IMul, strides[at], lengths[at])?;
        }
        Ok(strides)
    }

    /// Creates a layout or a view, or copies one with some fields replaced.
    pub(super) fn tensor_value(&mut self, inst: Inst<'a>) -> Result<()> {
        let (op, id) = (inst.op(), result_id(inst)?);
        let ty =
            if super::name(op).contains("Layout") { Op::TypeTensorLayoutNV } else { Op::TypeTensorViewNV };
        let (result, rank) = (self.span(id)?, self.tensor_type(id, ty)?.0 as usize);
        let [zero, one, most] = [0, 1, u32::MAX.into()].map(|bits| self.constant(bits));
        let (mut words, given) = match inst.operands() {
            [] => (vec![zero; result.len as usize], Vec::new()),
            [old, rest @ ..] => (
                self.span(*old)?.slots().collect(),
                rest.iter().map(|&id| self.slot(id)).collect::<Result<_>>()?,
            ),
        };
        ill_typed((words.len() == result.len as usize).then_some(()))?;
        let old = |field: LayoutField| {
            ill_typed(words.get(field as usize * rank..).and_then(|rest| rest.get(..rank)))
        };
        let changes = match op {
            Op::CreateTensorLayoutNV => vec![(LayoutField::Block as usize, vec![one; rank])],
            Op::TensorLayoutSetBlockSizeNV => vec![(LayoutField::Block as usize, given)],
            Op::TensorLayoutSetStrideNV => vec![(LayoutField::Stride as usize, given)],
            Op::TensorLayoutSetClampValueNV => vec![(LayoutField::ClampValue as usize, given)],
            Op::TensorLayoutSetDimensionNV => {
                let mut blocks = Vec::new();
                for (&length, &block) in given.iter().zip(old(LayoutField::Block)?) {
                    let spare = self.word(Op::ISub, block, one)?;
                    let padded = self.word(Op::IAdd, length, spare)?;
                    blocks.push(self.word(Op::UDiv, padded, block)?);
                }
                vec![
                    (LayoutField::Stride as usize, self.dense_strides(&blocks)?),
                    (LayoutField::Offset as usize, vec![zero; rank]),
                    (LayoutField::Dimension as usize, given.clone()),
                    (LayoutField::Span as usize, given),
                ]
            }
            Op::TensorLayoutSliceNV => {
                let moved = given.iter().step_by(2).zip(old(LayoutField::Offset)?);
                let offsets =
                    moved.map(|(&by, &offset)| self.word(Op::IAdd, offset, by)).collect::<Result<_>>()?;
                let spans = given.into_iter().skip(1).step_by(2).collect();
                vec![(LayoutField::Offset as usize, offsets), (LayoutField::Span as usize, spans)]
            }
            Op::CreateTensorViewNV => vec![(ViewField::Clip as usize, vec![zero, most, zero, most])],
            Op::TensorViewSetClipNV => vec![(ViewField::Clip as usize, given)],
            Op::TensorViewSetStrideNV => vec![(ViewField::Stride as usize, given)],
            Op::TensorViewSetDimensionNV => {
                vec![
                    (ViewField::Stride as usize, self.dense_strides(&given)?),
                    (ViewField::Dimension as usize, given),
                ]
            }
            _ => return Err(unsupported(op)),
        };
        for (field, slots) in changes {
            words.iter_mut().skip(field * rank).zip(slots).for_each(|(word, slot)| *word = slot);
        }
        self.copy(result, words)
    }

    fn tensor_view(&mut self, id: u32) -> Result<TensorView> {
        let (slot, (rank, operands)) = (self.slot(id)?, self.tensor_type(id, Op::TypeTensorViewNV)?);
        let (has_dimensions, mut permutation) = (self.known(first::<1>(operands)?[0])? != 0, [0; MAX_RANK]);
        for (axis, &id) in permutation.iter_mut().zip(&operands[1..]) {
            *axis = ill_typed(Some(self.known(id)?).filter(|&axis| axis < rank.into()))? as usize;
        }
        Ok(TensorView { slot, rank, has_dimensions, permutation })
    }

    /// A device may call a function that decodes a vector of elements in place of the one that decodes each. The
    /// interpreter never does.
    pub(super) fn tensor_access(&mut self, inst: Inst<'a>) -> Result<()> {
        let [pointer, object, layout, access] = first(inst.operands())?;
        let with_operand =
            MemoryAccess::Aligned | MemoryAccess::MakePointerAvailable | MemoryAccess::MakePointerVisible;
        let mut rest =
            inst.operands()[4..].iter().copied().skip((access & with_operand.0).count_ones() as usize);
        let flags = TensorAddressingOperands(ill_typed(rest.next())?);
        let [view, decode] = [TensorAddressingOperands::TensorView, TensorAddressingOperands::DecodeFunc]
            .map(|flag| flags.intersects(flag).then(|| rest.next()).flatten());

        let (tile, mut matrix) = self.matrix(object)?;
        if let Some(id) = inst.result() {
            let result = self.span(id)?;
            self.copy(result, matrix.span.slots())?;
            matrix.span = result;
        }
        let size = match decode {
            Some(function) => {
                let block = &self.module.types[self.pointee(first::<1>(&self.parameters(function)?)?[0])?.ty];
                block.size.checked_next_multiple_of(block.align).unwrap_or(u32::MAX)
            }
            None => matrix.scalar.size(),
        };
        let (slot, (rank, operands)) =
            (self.slot(layout)?, self.tensor_type(layout, Op::TypeTensorLayoutNV)?);
        let common = TensorElement {
            at: 0,
            base: self.slot(pointer)?,
            size,
            layout: slot,
            rank,
            clamp: TensorClampMode(self.known(first::<1>(operands)?[0])? as u32),
            view: view.map(|id| self.tensor_view(id)).transpose()?,
            is_inside: self.temporary(1)?.slot,
            address: self.temporary(1)?.slot,
            coordinates: self.temporary(2 * rank)?.slot,
            loaded: None,
        };
        let [block, within] = [0, rank].map(|skip| Span { slot: common.coordinates + skip, len: rank });
        for (slot, at) in matrix.span.slots().zip(0..) {
            let loaded = inst.result().map(|_| (slot, matrix.scalar.lane().width()));
            self.cooperate(tile, Cooperative::Locate(TensorElement { at, loaded, ..common }));
            self.guarded(common.is_inside, |decoder| match decode {
                Some(function) => {
                    decoder.call_with(function, &[Span::one(common.address), block, within], Span::one(slot))
                }
                None => decoder.element_access(object, slot, common.address, loaded.is_some()),
            })?;
        }
        Ok(())
    }
}
