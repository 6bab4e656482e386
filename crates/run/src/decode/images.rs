//! Image instructions.

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{ImageOperands, Op};

use super::{Decoder, first, ill_typed, result_id};
use crate::code::{Action, ImageAccess, ImageOperand, ImageVerb, Numbers, Span};
use crate::module::unsupported;
use crate::types::{Kind, Scalar};

impl<'a> Decoder<'a> {
    pub(super) fn image(&mut self, inst: Inst<'a>) -> Result<()> {
        use ImageOperand::{Component, Coordinate, Lod, Reference, Sample};

        let op = inst.op();
        // The names of the sampling opcodes are built from what sets them apart.
        let name = super::name(op);
        let (verb, mut fixed): (_, &[ImageOperand]) = match op {
            Op::SampledImage => return self.combine_handles(inst, Op::BitwiseOr, None),
            Op::Image => return self.combine_handles(inst, Op::BitwiseAnd, Some(u32::MAX.into())),
            Op::ImageSparseTexelsResident => {
                let (result, resident) = (self.result(inst)?, self.constant(1));
                return self.copy(result, [resident]);
            }
            Op::ImageFetch | Op::ImageRead | Op::ImageSparseFetch | Op::ImageSparseRead => {
                (ImageVerb::Read, &[Coordinate])
            }
            Op::ImageWrite => (ImageVerb::Write, &[Coordinate]),
            Op::ImageGather | Op::ImageSparseGather => (ImageVerb::Gather, &[Coordinate, Component]),
            Op::ImageDrefGather | Op::ImageSparseDrefGather => (ImageVerb::Gather, &[Coordinate]),
            Op::ImageTexelPointer => (ImageVerb::TexelPointer, &[Coordinate, Sample]),
            Op::ImageQuerySize => (ImageVerb::Size, &[]),
            Op::ImageQuerySizeLod => (ImageVerb::Size, &[Lod]),
            Op::ImageQueryLevels => (ImageVerb::Levels, &[]),
            Op::ImageQuerySamples => (ImageVerb::Samples, &[]),
            Op::ImageQueryOrder => (ImageVerb::Order, &[]),
            Op::ImageQueryFormat => (ImageVerb::Format, &[]),
            Op::ImageQueryLod => (ImageVerb::Lod, &[Coordinate]),
            _ if name.ends_with("plicitLod") => (ImageVerb::Sample, &[Coordinate]),
            _ => return Err(unsupported(op)),
        };
        let [image] = first(inst.operands())?;
        if name.contains("Dref") {
            fixed = &[Coordinate, Reference];
        }

        let (handle, ty) = if verb == ImageVerb::TexelPointer {
            let (ty, handle, pointer) = (self.pointee(image)?.ty, self.temporary(1)?.slot, self.slot(image)?);
            let leaves = ill_typed(Some(self.leaves(ty)?).filter(|leaves| leaves.len() == 1))?;
            self.emit(Action::Load { result: handle, pointer, leaves });
            (handle, &self.module.types[ty].kind)
        } else {
            (self.slot(image)?, self.kind_of(image)?)
        };
        let (&Kind::Image(ty) | &Kind::SampledImage(ty)) = ty else { return ill_typed(None) };

        let mut rest = inst.operands()[1..].iter().copied();
        let mut operands = [None; ImageOperand::COUNT];
        for &operand in fixed {
            operands[operand as usize] = Some(self.numbers(ill_typed(rest.next())?)?);
        }
        let value = match verb {
            ImageVerb::Write => self.numbers(ill_typed(rest.next())?)?,
            _ if name.contains("Sparse") => self.sparse_texel(result_id(inst)?)?,
            _ => self.numbers(result_id(inst)?)?,
        };
        for flag in ImageOperands(rest.next().unwrap_or(0)).flags() {
            for &operand in flag_operands(flag)? {
                let id = ill_typed(rest.next())?;
                operands[operand as usize] = Some(match operand {
                    ImageOperand::Offsets => Numbers { span: self.span(id)?, scalar: Scalar::Signed(32) },
                    _ => self.numbers(id)?,
                });
            }
            if flag.intersects(ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible) {
                rest.next();
            }
        }
        let is_biased_gather = verb == ImageVerb::Gather && operands[ImageOperand::Bias as usize].is_some();
        let (is_projective, is_implicit) =
            (name.contains("Proj"), name.contains("Implicit") || verb == ImageVerb::Lod || is_biased_gather);
        self.emit(Action::Image(Box::new(ImageAccess {
            verb,
            ty,
            handle,
            value,
            is_projective,
            is_implicit,
            operands,
        })));
        Ok(())
    }

    /// Joins a sampler to an image, or masks it off.
    fn combine_handles(&mut self, inst: Inst<'a>, op: Op, mask: Option<u64>) -> Result<()> {
        let second = match mask {
            Some(mask) => Span::one(self.constant(mask)),
            None => self.span(first::<2>(inst.operands())?[1])?,
        };
        let spans = [self.result(inst)?, self.span(inst.operands()[0])?, second];
        let [result, image, second] = spans.map(|span| Numbers { span, scalar: Scalar::Unsigned(64) });
        self.lanewise(op, result, &[image, second])
    }

    /// The texel within the result of a sparse instruction. Every texel is resident, which is code 0.
    fn sparse_texel(&mut self, id: u32) -> Result<Numbers> {
        let (texel, _) = ill_typed(self.module.types.part(self.module.type_of(id)?, 1))?;
        let (scalar, whole, code) =
            (ill_typed(self.module.types.scalar(texel))?, self.span(id)?, self.constant(0));
        self.copy(Span::one(whole.slot), [code])?;
        Ok(Numbers { span: Span { slot: whole.slot + 1, len: whole.len.saturating_sub(1) }, scalar })
    }
}

fn flag_operands(flag: ImageOperands) -> Result<&'static [ImageOperand]> {
    Ok(match flag {
        ImageOperands::Bias => &[ImageOperand::Bias],
        ImageOperands::Lod => &[ImageOperand::Lod],
        ImageOperands::Grad => &[ImageOperand::GradientX, ImageOperand::GradientY],
        ImageOperands::ConstOffset | ImageOperands::Offset => &[ImageOperand::Offset],
        ImageOperands::ConstOffsets | ImageOperands::Offsets => &[ImageOperand::Offsets],
        ImageOperands::Sample => &[ImageOperand::Sample],
        ImageOperands::MinLod => &[ImageOperand::MinLod],
        // The format decides how a texel is extended, and memory is always coherent.
        _ if flag <= ImageOperands::Nontemporal => &[],
        _ => return Err(unsupported(format!("the image operand {flag}"))),
    })
}
