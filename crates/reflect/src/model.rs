//! A reflection, with its entry points and resources.

use std::fmt;
use std::ops::BitOr;

use spirel_core::grammar::{ExecutionModel, StorageClass};
use spirel_core::scalar::number::{decode_float, sign_extend};

use crate::interface::InterfaceVariable;
use crate::kernels::KernelInput;
use crate::types::{Scalar, Type, TypeId, Types};
use crate::vulkan::{DescriptorType, Stage, Stages};

/// The resources and interfaces of a module, or of the stages of a pipeline. It displays as tables for people.
///
/// Whatever depends on specialisation constants is given at their defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reflection {
    /// The entry points, in the order of their stages.
    pub entry_points: Vec<EntryPoint>,
    /// Every variable that is bound to descriptors, used or not, by set and binding. Variables that alias one binding
    /// are listed separately; [`layout`](Self::layout) has each binding once.
    pub bindings: Vec<Binding>,
    /// The blocks of push constants.
    pub push_constants: Vec<Block>,
    /// The blocks in the shader binding table of a ray tracing pipeline.
    pub shader_records: Vec<Block>,
    /// The resources that have no binding, or a type for which Vulkan has no descriptor.
    pub other_resources: Vec<Variable>,
    /// The specialisation constants, by id. In one module, an id is repeated only under another name.
    pub specialization_constants: Vec<SpecConstant>,
    /// What the host provides to OpenCL kernels that were compiled for Vulkan, in the order of the module.
    pub kernel_inputs: Vec<KernelInput>,
    /// The types to which all these refer.
    pub types: Types,
}

impl Reflection {
    /// The inputs of the first stage, such as the vertex attributes.
    pub fn inputs(&self) -> &[InterfaceVariable] {
        self.entry_points.first().map_or(&[], |entry| &entry.inputs)
    }

    /// The outputs of the last stage, such as the colour attachments.
    pub fn outputs(&self) -> &[InterfaceVariable] {
        self.entry_points.last().map_or(&[], |entry| &entry.outputs)
    }

    /// The bindings of the descriptor set layouts, each once and in order.
    pub fn layout(&self) -> Vec<LayoutBinding> {
        LayoutBinding::all(&self.bindings.iter().collect::<Vec<_>>())
    }

    /// The same for only the descriptors that `entry` uses.
    pub fn layout_of(&self, entry: &EntryPoint) -> Vec<LayoutBinding> {
        LayoutBinding::all(&entry.bindings.iter().map(|&index| &self.bindings[index]).collect::<Vec<_>>())
    }

    /// For each type, whether it lies in memory that the host shares: in a block, or behind a pointer.
    pub(crate) fn host_types(&self) -> Vec<bool> {
        let blocks = self.push_constants.iter().chain(&self.shader_records).map(|block| block.ty);
        let pointers =
            self.types.iter().filter(|(_, ty)| matches!(ty, Type::Pointer { .. })).map(|(id, _)| id);
        let mut pending: Vec<TypeId> =
            self.bindings.iter().map(|it| it.ty).chain(blocks).chain(pointers).collect();
        let mut is_shared = vec![false; self.types.0.len()];
        while let Some(ty) = pending.pop() {
            if !std::mem::replace(&mut is_shared[ty.index()], true) {
                pending.extend(self.types[ty].parts());
            }
        }
        is_shared
    }
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name by which the API selects it.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// Its execution model, which also tells a kernel from a compute shader, and one mesh extension from the other.
    pub model: ExecutionModel,
    /// The result id of its function in its module.
    pub function: u32,
    /// Its inputs other than built-ins, by location and component.
    pub inputs: Vec<InterfaceVariable>,
    /// Its outputs other than built-ins, by location and component.
    pub outputs: Vec<InterfaceVariable>,
    /// Its built-in inputs. Each member of a block such as `gl_PerVertex` is listed alone.
    pub built_in_inputs: Vec<InterfaceVariable>,
    /// Its built-in outputs, likewise.
    pub built_in_outputs: Vec<InterfaceVariable>,
    /// The positions in [`Reflection::bindings`] of those that it uses, in order.
    pub bindings: Vec<usize>,
    /// The positions in [`Reflection::push_constants`] of those that it uses.
    pub push_constants: Vec<usize>,
    /// The size of its workgroups, if it has them and the module fixes it.
    pub workgroup_size: Option<WorkgroupSize>,
    /// The bytes of workgroup memory that it uses.
    pub shared_memory: u64,
    /// The workgroup variables, task and ray payloads, hit attributes and callable data that it uses.
    pub memory: Vec<Variable>,
}

/// The size of a workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkgroupSize {
    /// The invocations along each axis.
    pub size: [u32; 3],
    /// The id of the specialisation constant that sets each axis, if one does so directly.
    pub spec_ids: [Option<u32>; 3],
}

/// What shaders may do with a resource. One that is only asked for its size is neither read nor written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// Whether they may read it.
    pub read: bool,
    /// Whether they may write it.
    pub written: bool,
}

impl BitOr for Access {
    type Output = Access;

    fn bitor(self, other: Access) -> Access {
        Access { read: self.read || other.read, written: self.written || other.written }
    }
}

/// A variable that is bound to a descriptor, or to an array of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in the set.
    pub binding: u32,
    /// The type of its descriptors.
    pub descriptor_type: DescriptorType,
    /// How many descriptors it has. An unbounded array has 0.
    pub count: u32,
    /// The variable's name, or else that of its block.
    pub name: Option<String>,
    /// The type of one descriptor's contents: a struct for a buffer.
    pub ty: TypeId,
    /// The stages that statically use it.
    pub stages: Stages,
    /// What those stages do with it.
    pub access: Access,
    /// The index of an input attachment.
    pub input_attachment_index: Option<u32>,
    /// The result id of the variable, in the first module that declares it so.
    pub variable: u32,
}

impl Binding {
    /// Whether any stage statically uses it.
    pub fn is_used(&self) -> bool {
        !self.stages.is_empty()
    }
}

/// The count that serves arrays of both counts, of which 0 is unbounded.
pub(crate) fn larger_count(first: u32, second: u32) -> u32 {
    if first == 0 || second == 0 { 0 } else { first.max(second) }
}

/// The fields of a `VkDescriptorSetLayoutBinding`, and its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayoutBinding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in the set.
    pub binding: u32,
    /// The type that serves its variables, or if some are used, those. With none, it needs mutable descriptors.
    pub descriptor_type: Option<DescriptorType>,
    /// The largest count of those variables. An unbounded array has 0.
    pub count: u32,
    /// The stages that use it.
    pub stages: Stages,
}

impl LayoutBinding {
    fn all(sorted: &[&Binding]) -> Vec<LayoutBinding> {
        let slots = sorted.chunk_by(|a, b| (a.set, a.binding) == (b.set, b.binding));
        slots
            .filter_map(|aliases| {
                let is_used = aliases.iter().any(|it| it.is_used());
                let each = aliases.iter().filter(|it| it.is_used() == is_used).map(|it| LayoutBinding {
                    set: it.set,
                    binding: it.binding,
                    descriptor_type: Some(it.descriptor_type),
                    count: it.count,
                    stages: it.stages,
                });
                each.reduce(|all, one| LayoutBinding {
                    descriptor_type: all
                        .descriptor_type
                        .zip(one.descriptor_type)
                        .and_then(|(a, b)| a.common(b)),
                    count: larger_count(all.count, one.count),
                    stages: all.stages | one.stages,
                    ..all
                })
            })
            .collect()
    }
}

/// A block of push constants, with its `VkPushConstantRange`, or a shader record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The variable's name, or else that of its type.
    pub name: Option<String>,
    /// Its struct.
    pub ty: TypeId,
    /// Where its first member starts, rounded down to a multiple of 4 bytes.
    pub offset: u64,
    /// The bytes from there to the end of its last member, rounded up to a multiple of 4.
    pub size: u64,
    /// Its bank of push constants. It is 0 without `VK_NV_push_constant_bank`.
    pub bank: u32,
    /// The stages that statically use it.
    pub stages: Stages,
    /// The result id of the variable, in the first module that declares it so.
    pub variable: u32,
}

/// Any other global variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name, or else that of its block.
    pub name: Option<String>,
    /// Its storage class.
    pub class: StorageClass,
    /// Its type.
    pub ty: TypeId,
    /// Its size in bytes: by std430 in a workgroup or a task payload, and otherwise by the scalar layout.
    pub size: u64,
    /// Its result id in its module.
    pub variable: u32,
}

/// A specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its name, if the module has one.
    pub name: Option<String>,
    /// Its type.
    pub ty: Scalar,
    /// The bits of its default, zero-extended. True is 1.
    pub default: u64,
    /// The stages of the modules that declare it so.
    pub stages: Stages,
}

/// The default of a specialisation constant, as a number.
pub(crate) enum Number {
    Bool(bool),
    Integer(i128),
    Float(f64, u32),
    Bits(u64),
}

impl SpecConstant {
    pub(crate) fn number(&self) -> Number {
        match self.ty {
            Scalar::Bool => Number::Bool(self.default != 0),
            Scalar::Unsigned(_) => Number::Integer(self.default.into()),
            Scalar::Signed(width @ 1..=64) => Number::Integer(sign_extend(self.default, width as u8).into()),
            Scalar::Float(width @ (16 | 32 | 64)) => {
                Number::Float(decode_float(self.default, width as u8), width)
            }
            _ => Number::Bits(self.default),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Bool(value) => value.fmt(f),
            Number::Integer(value) => value.fmt(f),
            Number::Float(value, 64) => write!(f, "{value:?}"),
            Number::Float(value, _) => write!(f, "{:?}", value as f32),
            Number::Bits(bits) => write!(f, "{bits:#x}"),
        }
    }
}
