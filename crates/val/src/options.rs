//! What the user can ask of the validator. Each setting is named after its flag.

use spirel_core::TargetEnv;
use spirel_core::binary::DEFAULT_MAX_ID_BOUND;

/// The settings of one run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What will consume the module.
    pub target_env: TargetEnv,
    /// Also refuse what breaks the specification although spirv-val accepts it.
    pub strict: bool,
    /// Stop after this many errors.
    pub max_errors: Option<std::num::NonZeroUsize>,
    /// The largest sizes that are allowed.
    pub limits: Limits,
    /// Allow what HLSL front ends leave for legalisation. It implies `relax_logical_pointer`.
    pub before_hlsl_legalization: bool,
    /// Allow pointers to be stored and returned under logical addressing.
    pub relax_logical_pointer: bool,
    /// Allow a structure to be stored through a pointer to another with the same layout.
    pub relax_struct_store: bool,
    /// Apply `VK_KHR_relaxed_block_layout`, as Vulkan 1.1 does.
    pub relax_block_layout: bool,
    /// Apply `VK_KHR_uniform_buffer_standard_layout`.
    pub uniform_buffer_standard_layout: bool,
    /// Apply `VK_EXT_scalar_block_layout`.
    pub scalar_block_layout: bool,
    /// Apply the scalar layout to blocks in the Workgroup storage class.
    pub workgroup_scalar_block_layout: bool,
    /// Do not check the layout of blocks.
    pub skip_block_layout: bool,
    /// Allow `LocalSizeId` before Vulkan 1.3.
    pub allow_localsizeid: bool,
    /// Allow the `Offset` image operand outside gathers in Vulkan.
    pub allow_offset_texture_operand: bool,
    /// Allow bit-field instructions on integers of any width in Vulkan.
    pub allow_vulkan_32_bit_bitwise: bool,
    /// Allow the capabilities that an extension of the client API adds, such as OpenCL's subgroup extensions.
    pub allow_api_extensions: bool,
    /// The layout of buffers and acceleration structures in a descriptor heap.
    pub buffer_descriptor_layout: Option<DescriptorLayout>,
    /// The layout of images and sampled images in a descriptor heap.
    pub image_descriptor_layout: Option<DescriptorLayout>,
    /// The layout of samplers in a descriptor heap.
    pub sampler_descriptor_layout: Option<DescriptorLayout>,
    /// The layout of tensors in a descriptor heap.
    pub tensor_descriptor_layout: Option<DescriptorLayout>,
}

impl Options {
    /// The default settings for an environment.
    pub fn new(target_env: TargetEnv) -> Self {
        Options { target_env, ..Options::default() }
    }
}

/// The size and alignment of a descriptor in a heap, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct DescriptorLayout {
    pub size: u32,
    pub alignment: u32,
}

/// The specification's universal limits, which a consumer may raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Limits {
    pub struct_members: u32,
    pub struct_depth: u32,
    pub local_variables: u32,
    pub global_variables: u32,
    pub switch_branches: u32,
    pub function_args: u32,
    pub control_flow_nesting_depth: u32,
    pub access_chain_indexes: u32,
    pub id_bound: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            struct_members: 16_383,
            struct_depth: 255,
            local_variables: 524_287,
            global_variables: 65_535,
            switch_branches: 16_383,
            function_args: 255,
            control_flow_nesting_depth: 1023,
            access_chain_indexes: 255,
            id_bound: DEFAULT_MAX_ID_BOUND,
        }
    }
}
