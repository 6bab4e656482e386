//! Image types, and what is done with images.

use spirel_core::binary::NumberType;
use spirel_core::grammar::{AccessQualifier, Class, Dim, ImageFormat, ImageOperands, Op};
use spirel_core::view::View;

use super::Scan;
use crate::{Force, Rule};

const HALF: NumberType = NumberType::Float { width: 16, encoding: None };

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    texel: u32,
    pub dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    pub is_storage: bool,
    format: ImageFormat,
    access: Option<AccessQualifier>,
}

impl Image {
    /// The image type `ty`, or the one that it samples.
    pub fn of(view: &View<'_, '_>, ty: u32) -> Option<Image> {
        let definition = match view.definition(ty)? {
            (Op::TypeSampledImage, &[image]) => view.definition(image)?,
            definition => definition,
        };
        let (Op::TypeImage, &[texel, dim, _depth, arrayed, multisampled, sampled, format, ref access @ ..]) =
            definition
        else {
            return None;
        };
        Some(Image {
            texel,
            dim: Dim(dim),
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
            is_storage: sampled == 2 && !matches!(Dim(dim), Dim::SubpassData | Dim::TileImageDataEXT),
            format: ImageFormat(format),
            access: access.first().map(|&access| AccessQualifier(access)),
        })
    }
}

impl Scan<'_, '_> {
    pub(super) fn images(&mut self) {
        match (self.inst.op(), self.inst.operands()) {
            (Op::TypeImage, _) => self.image_type(),
            (Op::TypeSampler | Op::ConstantSampler, _) => self.rule_if(self.is_kernel(), Rule::KernelImage),
            (Op::TypeSampledImage, &[image]) => {
                let is_buffer = Image::of(self.view, image).is_some_and(|image| image.dim == Dim::Buffer);
                self.rule_if(is_buffer, Rule::SampledTexelBuffer);
            }
            (Op::ImageRead | Op::ImageSparseRead, &[image, ..]) => {
                self.transfer(image, Rule::ReadWithoutFormat)
            }
            (Op::ImageWrite, &[image, ..]) => self.transfer(image, Rule::WriteWithoutFormat),
            _ => {}
        }
        if let &[image, coordinate, ..] = self.inst.operands()
            && self.inst.op().class() == Some(Class::Image)
            && self.view.type_of(coordinate).and_then(|ty| self.view.component(ty)) == Some(HALF)
        {
            self.rule_if(!self.is_kernel() && self.image_of(image).is_some(), Rule::HalfCoordinate);
        }
    }

    fn image_of(&self, value: u32) -> Option<Image> {
        Image::of(self.view, self.view.type_of(value)?)
    }

    fn image_type(&mut self) {
        let Some(image) = Image::of(self.view, self.inst.words[1]) else { return };
        if self.is_kernel() {
            self.rule(Rule::KernelImage);
            self.rule_if(image.access == Some(AccessQualifier::ReadWrite), Rule::KernelReadWrite);
            // A kernel's images say nothing of samplers, and producers differ on which variant they declare.
            return self.storage_image(image, Force::Possible);
        }
        let texel = self.view.binary.number_type(image.texel);
        self.rule_if(matches!(texel, Some(NumberType::Int { width: 64, .. })), Rule::Image64);
        self.rule_if(texel == Some(HALF), Rule::Image16);
        self.rule_if(image.dim == Dim::Cube && image.is_arrayed, Rule::SampledCubeArray);
        if image.is_storage {
            self.storage_image(image, Force::Stated);
        }
    }

    fn storage_image(&mut self, image: Image, force: Force) {
        let rules = [
            (image.dim == Dim::Dim1D, Rule::Image1D),
            (image.dim == Dim::Rect, Rule::ImageRect),
            (image.dim == Dim::Buffer, Rule::ImageBuffer),
            (image.dim == Dim::Cube && image.is_arrayed, Rule::ImageCubeArray),
            (image.is_multisampled, Rule::Multisample),
            (image.is_multisampled && image.is_arrayed, Rule::MultisampleArray),
        ];
        for (applies, rule) in rules {
            if applies {
                self.rule_with(rule, force);
            }
        }
    }

    fn transfer(&mut self, image: u32, without_format: Rule) {
        let Some(image) = self.image_of(image) else { return };
        if !self.is_kernel() && image.dim != Dim::SubpassData {
            self.rule_if(image.format == ImageFormat::Unknown, without_format);
            self.storage_image(image, Force::Stated);
        }
    }

    pub(super) fn image_operands(&mut self, flags: ImageOperands) {
        let op = self.inst.op();
        let has_lod = flags.intersects(ImageOperands::Lod);
        let is_transfer = matches!(op, Op::ImageRead | Op::ImageWrite | Op::ImageSparseRead);
        if self.is_kernel() {
            // With no bias, which kernels lack, the level follows the mask.
            let position = if op == Op::ImageWrite { 4 } else { 3 };
            let level = self.inst.operands().get(position).and_then(|&id| self.view.constant(id));
            self.rule_if(has_lod && level != Some(0), Rule::KernelLod);
            self.rule_if(has_lod && is_transfer, Rule::KernelStorageLod);
        } else {
            let is_gather = matches!(op, Op::ImageGather | Op::ImageSparseGather);
            self.rule_if(is_gather && (has_lod || flags.intersects(ImageOperands::Bias)), Rule::GatherLod);
            self.rule_if(is_transfer && has_lod, Rule::StorageLod);
        }
    }
}
