//! Reads what belongs to the module as a whole: descriptors, blocks and specialisation constants.

use rustc_hash::FxHashMap;
use spirel_core::binary::Inst;
use spirel_core::grammar::{Decoration, Dim, Op, StorageClass};
use spirel_core::view::layout::align_up;
use spirel_core::{Diagnostic, Result};

use super::types::{Module, TypeTable};
use crate::model::{Access, Binding, Block, SpecConstant, Variable};
use crate::types::Type;
use crate::vulkan::{DescriptorType, Stages};

/// A global variable.
#[derive(Clone, Copy)]
pub(super) struct Global {
    pub id: u32,
    pub class: StorageClass,
    /// The id of the type of its contents.
    pub ty: u32,
}

impl Module<'_, '_> {
    fn name(self, global: Global) -> Option<String> {
        self.names.get(global.id).or_else(|| {
            let ty = self.view.without_arrays(global.ty);
            self.names.get(ty).filter(|_| matches!(self.view.definition(ty), Some((Op::TypeStruct, _))))
        })
    }

    /// The binding of a resource, as yet unused.
    pub fn binding(self, table: &TypeTable, global: Global) -> Option<Binding> {
        let view = self.view;
        let (mut ty, mut count) = (table.id(global.ty), 1_u64);
        while let Type::Array { element, length, .. } = table.types[ty] {
            (ty, count) = (element, count.saturating_mul(length.get().unwrap_or(0)));
        }
        Some(Binding {
            set: view.decoration(global.id, Decoration::DescriptorSet).unwrap_or(0),
            binding: view.decoration(global.id, Decoration::Binding)?,
            descriptor_type: self.descriptor_type(global, &table.types[ty])?,
            count: count.try_into().unwrap_or(u32::MAX),
            name: self.name(global),
            ty,
            stages: Stages::default(),
            access: Access::default(),
            input_attachment_index: view.decoration(global.id, Decoration::InputAttachmentIndex),
            variable: global.id,
        })
    }

    fn descriptor_type(self, global: Global, ty: &Type) -> Option<DescriptorType> {
        let view = self.view;
        let has = |decoration| view.is_decorated(global.id, decoration);
        Some(match (global.class, ty) {
            (StorageClass::StorageBuffer, _) => DescriptorType::StorageBuffer,
            (StorageClass::Uniform, _)
                if view.is_decorated(view.without_arrays(global.ty), Decoration::BufferBlock) =>
            {
                DescriptorType::StorageBuffer
            }
            (StorageClass::Uniform, _) => DescriptorType::UniformBuffer,
            (_, Type::Image(image)) => match (image.dim, image.storage) {
                (Dim::SubpassData, _) => DescriptorType::InputAttachment,
                (Dim::Buffer, true) => DescriptorType::StorageTexelBuffer,
                (Dim::Buffer, false) => DescriptorType::UniformTexelBuffer,
                _ if image.combined => DescriptorType::CombinedImageSampler,
                (_, true) => DescriptorType::StorageImage,
                _ if has(Decoration::WeightTextureQCOM) => DescriptorType::SampleWeightImage,
                _ if has(Decoration::BlockMatchTextureQCOM) => DescriptorType::BlockMatchImage,
                (_, false) => DescriptorType::SampledImage,
            },
            (_, Type::Sampler) => DescriptorType::Sampler,
            (_, Type::AccelerationStructure) => DescriptorType::AccelerationStructure,
            (_, Type::Tensor) => DescriptorType::Tensor,
            _ => return None,
        })
    }

    /// The most that a shader may do with a resource, which bounds what is assumed of one that escapes.
    pub fn permitted_access(self, global: Global, descriptor_type: DescriptorType) -> Access {
        let view = self.view;
        if !descriptor_type.is_writable() {
            return Access { read: true, written: false };
        }
        let block = view.without_arrays(global.ty);
        let forbids = |decoration| {
            let on_members = |members: &[u32]| {
                (0..members.len() as u32)
                    .all(|member| view.member_decoration(block, member, decoration).is_some())
            };
            view.is_decorated(global.id, decoration)
                || matches!(view.definition(block), Some((Op::TypeStruct, members)) if on_members(members))
        };
        Access { read: !forbids(Decoration::NonReadable), written: !forbids(Decoration::NonWritable) }
    }

    /// The `MemberOffsetNV` of each struct of push constants. A type has one layout, so its variables must agree.
    pub fn push_constant_bases(self, globals: &[Global]) -> Result<FxHashMap<u32, u32>> {
        let mut bases = FxHashMap::default();
        for global in globals.iter().filter(|global| global.class == StorageClass::PushConstant) {
            let base = self.view.decoration(global.id, Decoration::MemberOffsetNV).unwrap_or(0);
            if bases.insert(global.ty, base).is_some_and(|other| other != base) {
                let message = format!("push constants of the type %{} differ in MemberOffsetNV", global.ty);
                return Err(Diagnostic::new("unsupported", message).with_help("give each a type of its own"));
            }
        }
        Ok(bases)
    }

    /// A block of push constants or a shader record, as yet unused.
    pub fn block(self, table: &TypeTable, global: Global) -> Block {
        let ty = table.id(global.ty);
        let start = table.types.members(ty).iter().map(|member| member.offset).min().unwrap_or(0);
        let end = table.types.as_struct(ty).map_or(table.measure(ty).explicit.size, |it| it.size);
        let offset = start - start % 4;
        let size = align_up(end, 4) - offset;
        let bank = self.view.decoration(global.id, Decoration::BankNV).unwrap_or(0);
        Block {
            name: self.name(global),
            ty,
            offset,
            size,
            bank,
            stages: Stages::default(),
            variable: global.id,
        }
    }

    pub fn variable(self, table: &TypeTable, global: Global) -> Variable {
        let ty = table.id(global.ty);
        let measure = table.measure(ty);
        let size = match global.class {
            StorageClass::Workgroup if self.is_block(global) => measure.unpadded_size,
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => measure.explicit.size,
            _ => measure.scalar.size,
        };
        Variable { name: self.name(global), class: global.class, ty, size, variable: global.id }
    }

    pub fn is_block(self, global: Global) -> bool {
        self.view.is_decorated(self.view.without_arrays(global.ty), Decoration::Block)
    }

    pub fn spec_constant(self, inst: Inst<'_>, stages: Stages) -> Option<SpecConstant> {
        let result = inst.result()?;
        Some(SpecConstant {
            id: self.view.decoration(result, Decoration::SpecId)?,
            name: self.names.get(result),
            ty: self.scalar(inst.result_type()?)?,
            default: self.constants.bits(result)?,
            stages,
        })
    }
}
