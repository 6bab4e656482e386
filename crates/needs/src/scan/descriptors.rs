//! Arrays of descriptors, and how they are indexed.

use spirel_core::grammar::{Decoration, Dim, Op, StorageClass};
use spirel_core::view::Pointer;

use super::Scan;
use super::images::Image;
use crate::{Force, Rule};

/// A kind of descriptor, as the rules for indexing an array of them.
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    dynamic: Rule,
    non_uniform: Rule,
}

impl Scan<'_, '_> {
    pub(super) fn descriptors(&mut self) {
        let view = self.view;
        if let Some(Pointer { class, pointee: Some(ty) }) = view.variable(self.inst) {
            let is_resource = matches!(
                class,
                StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer
            );
            let is_unsized = matches!(view.definition(ty), Some((Op::TypeRuntimeArray, _)));
            self.rule_if(is_resource && is_unsized, Rule::RuntimeDescriptors);
        }
        let indexed = match (self.inst.op(), self.inst.operands()) {
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indices @ ..]) => {
                self.chain(*base, None, indices)
            }
            (Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR, [ty, base, indices @ ..]) => {
                self.chain(*base, Some(*ty), indices)
            }
            (Op::Load | Op::CopyObject | Op::Image | Op::ImageTexelPointer, &[source, ..]) => {
                self.marks(source).indexed
            }
            (Op::SampledImage, &[image, sampler]) => {
                self.marks(image).indexed.or(self.marks(sampler).indexed)
            }
            _ => None,
        };
        let (Some(descriptor), Some(result)) = (indexed, self.inst.result()) else { return };
        self.own_marks().indexed = indexed;
        // The decoration belongs on the operand that reaches memory, which may lie some steps after the index.
        self.rule_if(view.is_decorated(result, Decoration::NonUniform), descriptor.non_uniform);
    }

    fn chain(&mut self, base: u32, base_type: Option<u32>, indices: &[u32]) -> Option<Descriptor> {
        let pointer = self.view.pointer_of(base)?;
        let mut ty = base_type.or(pointer.pointee)?;
        let mut indexed = self.marks(base).indexed;
        for &index in indices {
            let Some(element) = self.view.element(ty) else { break };
            ty = element;
            if self.view.is_constant(index) {
                continue;
            }
            let Some(descriptor) = self.descriptor(pointer.class, self.view.without_arrays(ty)) else {
                break;
            };
            self.rule(descriptor.dynamic);
            // An index that differs only between subgroups needs the capability, but no decoration.
            let is_marked = self.view.is_decorated(index, Decoration::NonUniform);
            self.rule_with(descriptor.non_uniform, if is_marked { Force::Stated } else { Force::Possible });
            indexed = Some(descriptor);
        }
        indexed
    }

    fn descriptor(&self, class: StorageClass, ty: u32) -> Option<Descriptor> {
        use Rule::*;
        let is = |decoration| self.view.is_decorated(ty, decoration);
        let (dynamic, non_uniform) = match (class, Image::of(self.view, ty)) {
            (StorageClass::Uniform, _) if is(Decoration::Block) => {
                (DynamicUniformBuffer, NonUniformUniformBuffer)
            }
            (StorageClass::Uniform | StorageClass::StorageBuffer, _)
                if is(Decoration::Block) || is(Decoration::BufferBlock) =>
            {
                (DynamicStorageBuffer, NonUniformStorageBuffer)
            }
            (StorageClass::UniformConstant, Some(image)) => match (image.dim, image.is_storage) {
                (Dim::SubpassData, _) => (DynamicAttachment, NonUniformAttachment),
                (Dim::Buffer, true) => (DynamicStorageTexels, NonUniformStorageTexels),
                (Dim::Buffer, false) => (DynamicUniformTexels, NonUniformUniformTexels),
                (_, true) => (DynamicStorageImage, NonUniformStorageImage),
                (_, false) => (DynamicSampledImage, NonUniformSampledImage),
            },
            (StorageClass::UniformConstant, None) => match self.view.definition(ty)?.0 {
                Op::TypeSampler => (DynamicSampledImage, NonUniformSampledImage),
                Op::TypeTensorARM => (DynamicTensor, NonUniformTensor),
                _ => return None,
            },
            _ => return None,
        };
        Some(Descriptor { dynamic, non_uniform })
    }
}
