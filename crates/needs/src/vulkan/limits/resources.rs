//! The descriptors, buffers and push constants that an entry point statically uses.

use spirel_core::grammar::{Capability, StorageClass};
use spirel_reflect::{DescriptorType as D, Stage};

use super::{Limit as L, Limits, Shader, sum};

/// The limits for a stage and for a pipeline layout, and the descriptors that count against both.
#[rustfmt::skip]
const COUNTED: [(L, L, &[D]); 8] = [
    (L::maxPerStageDescriptorSamplers, L::maxDescriptorSetSamplers, &[D::Sampler, D::CombinedImageSampler]),
    (L::maxPerStageDescriptorUniformBuffers, L::maxDescriptorSetUniformBuffers, &[D::UniformBuffer]),
    (L::maxPerStageDescriptorStorageBuffers, L::maxDescriptorSetStorageBuffers, &[D::StorageBuffer]),
    (L::maxPerStageDescriptorSampledImages, L::maxDescriptorSetSampledImages,
        &[D::SampledImage, D::CombinedImageSampler, D::UniformTexelBuffer, D::SampleWeightImage, D::BlockMatchImage]),
    (L::maxPerStageDescriptorStorageImages, L::maxDescriptorSetStorageImages, &[D::StorageImage, D::StorageTexelBuffer]),
    (L::maxPerStageDescriptorInputAttachments, L::maxDescriptorSetInputAttachments, &[D::InputAttachment]),
    (L::maxPerStageDescriptorAccelerationStructures, L::maxDescriptorSetAccelerationStructures, &[D::AccelerationStructure]),
    (L::maxPerStageDescriptorSetStorageTensors, L::maxDescriptorSetStorageTensors, &[D::Tensor]),
];

/// The descriptors that do not count against `maxPerStageResources`.
const NO_RESOURCES: [D; 5] =
    [D::Sampler, D::AccelerationStructure, D::Tensor, D::SampleWeightImage, D::BlockMatchImage];

/// What precedes the data of a record in a shader binding table.
const SHADER_GROUP_HANDLE_SIZE: u64 = 32;

impl Limits<'_, '_> {
    pub(super) fn resources(&mut self, shader: Shader<'_>) {
        self.descriptors(shader);
        let (reflection, entry) = (self.reflection, shader.entry);
        for binding in entry.bindings.iter().map(|&at| &reflection.bindings[at]) {
            let limit = match binding.descriptor_type {
                D::UniformBuffer => L::maxUniformBufferRange,
                D::StorageBuffer => L::maxStorageBufferRange,
                _ => continue,
            };
            let size = reflection.types.as_struct(binding.ty).map_or(0, |block| block.unpadded_size);
            self.ask(limit, size, "the size of a buffer's block", self.site(shader, binding.variable));
        }
        for block in entry.push_constants.iter().map(|&at| &reflection.push_constants[at]) {
            let site = self.site(shader, block.variable);
            let has_heap = self.capabilities.contains(&Capability::DescriptorHeapEXT);
            let limit = if has_heap { L::maxPushDataSize } else { L::maxPushConstantsSize };
            self.ask(limit, sum([block.offset, block.size]), "the end of the push constants", site);
            let limit = match (has_heap, entry.stage == Stage::Compute) {
                (false, false) => L::maxGraphicsPushConstantBanks,
                (false, true) => L::maxComputePushConstantBanks,
                (true, false) => L::maxGraphicsPushDataBanks,
                (true, true) => L::maxComputePushDataBanks,
            };
            if block.bank > 0 {
                self.ask(limit, u64::from(block.bank) + 1, "a bank of push constants", site);
            }
        }
        for attribute in entry.memory.iter().filter(|it| it.class == StorageClass::HitAttributeKHR) {
            self.ask(
                L::maxRayHitAttributeSize,
                attribute.size,
                "a hit attribute",
                self.site(shader, attribute.variable),
            );
        }
    }

    pub(super) fn shader_records(&mut self) {
        for record in self.reflection.shader_records.iter().filter(|record| !record.stages.is_empty()) {
            let Some(inst) = self.view.binary.definition(record.variable) else { continue };
            let size = sum([SHADER_GROUP_HANDLE_SIZE, record.offset, record.size]);
            self.ask(L::maxShaderGroupStride, size, "a shader record, with its handle", inst.into());
        }
    }

    /// An unbounded array counts as one descriptor, as the host chooses its length.
    fn descriptors(&mut self, shader: Shader<'_>) {
        let layout = self.reflection.layout_of(shader.entry);
        let used: Vec<_> = shader.entry.bindings.iter().map(|&at| &self.reflection.bindings[at]).collect();
        let aliases = used.chunk_by(|a, b| (a.set, a.binding) == (b.set, b.binding));
        let slots: Vec<_> = layout.iter().zip(aliases).collect();
        // A mutable descriptor counts as one of each type that it may hold.
        let count = |is_counted: &dyn Fn(D) -> bool| {
            let counted = slots.iter().filter(|(slot, aliases)| {
                aliases.iter().any(|it| is_counted(slot.descriptor_type.unwrap_or(it.descriptor_type)))
            });
            sum(counted.map(|(slot, _)| slot.count.max(1).into()))
        };
        for (of_stage, of_layout, types) in COUNTED {
            for limit in [of_stage, of_layout] {
                self.ask(
                    limit,
                    count(&|ty| types.contains(&ty)),
                    "the descriptors that a stage uses",
                    shader.site,
                );
            }
        }
        let attachments = self.color_attachments(shader);
        let resources = sum([count(&|ty| !NO_RESOURCES.contains(&ty)), attachments]);
        self.ask(L::maxPerStageResources, resources, "the resources that a stage uses", shader.site);
        for set in layout.chunk_by(|a, b| a.set == b.set) {
            let size = sum(set.iter().map(|it| it.count.max(1).into()));
            self.ask(
                L::maxPerSetDescriptors,
                size,
                "the descriptors that a stage uses in one set",
                shader.site,
            );
            self.ask(
                L::maxBoundDescriptorSets,
                u64::from(set[0].set) + 1,
                "the number of a descriptor set",
                shader.site,
            );
        }
        if shader.entry.stage == Stage::Fragment {
            let written = slots.iter().filter(|(_, aliases)| aliases.iter().any(|it| it.access.written));
            let outputs = sum(written.map(|(slot, _)| slot.count.max(1).into()).chain([attachments]));
            let cause = "the attachments, buffers and images that a fragment shader writes";
            self.ask(L::maxFragmentCombinedOutputResources, outputs, cause, shader.site);
        }
    }
}
