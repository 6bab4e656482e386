//! The flags that set the validator's options.

use spirel::{DescriptorLayout, TargetEnv, Validator};

use crate::input::Limits;

/// Declares one flag for each of these methods of [`Validator`], under the method's name.
macro_rules! relaxations {
    ($($field:ident: $help:literal,)*) => {
        #[derive(clap::Args)]
        pub struct Relaxations {
            $(#[arg(long, help = $help)] $field: bool,)*
        }

        impl Relaxations {
            pub fn validator(&self, target_env: Option<TargetEnv>, limits: Limits) -> Validator {
                let validator = Validator::new().target_env(target_env.unwrap_or_default());
                validator.max_id_bound(limits.max_id_bound)$(.$field(self.$field))*
            }
        }
    };
}

relaxations! {
    before_hlsl_legalization: "Accept what HLSL front ends write before legalisation",
    relax_logical_pointer: "Accept pointers in variables and as results of functions",
    relax_struct_store: "Accept a store between structs that differ but are laid out alike",
    relax_block_layout: "Accept the relaxed block layout",
    uniform_buffer_standard_layout: "Accept the layout of storage buffers in uniform buffers",
    scalar_block_layout: "Accept the scalar block layout",
    workgroup_scalar_block_layout: "Accept the scalar block layout in workgroup memory",
    skip_block_layout: "Accept any block layout",
    allow_localsizeid: "Accept LocalSizeId in every environment",
    allow_offset_texture_operand: "Accept the Offset image operand in every environment",
    allow_vulkan_32_bit_bitwise: "Accept bit instructions of any width under Vulkan",
}

macro_rules! sizes {
    (limits { $($flag:ident: $help:literal,)* } descriptors { $($layout:ident: $what:literal,)* }) => {
        #[derive(clap::Args)]
        pub struct Sizes {
            $(
                #[arg(long, value_name = "N", help = $help, default_value_t = spirel::Limits::default().$flag)]
                $flag: u32,
            )*
            $(
                #[arg(long, value_name = "SIZE:ALIGN")]
                #[arg(help = concat!("The bytes that ", $what, " take in a descriptor heap"))]
                $layout: Option<DescriptorLayout>,
            )*
        }

        impl Sizes {
            pub fn apply(&self, validator: Validator) -> Validator {
                let mut validator = validator$(.$flag(self.$flag))*;
                $(validator = self.$layout.into_iter().fold(validator, Validator::$layout);)*
                validator
            }
        }
    };
}

sizes! {
    limits {
        max_struct_members: "Members of a structure",
        max_struct_depth: "Nesting of structures",
        max_local_variables: "Variables of a function",
        max_global_variables: "Global variables",
        max_switch_branches: "Cases of a switch",
        max_function_args: "Parameters of a function",
        max_control_flow_nesting_depth: "Nesting of control flow",
        max_access_chain_indexes: "Indices of an access chain",
    }
    descriptors {
        buffer_descriptor_layout: "buffers and acceleration structures",
        image_descriptor_layout: "images and sampled images",
        sampler_descriptor_layout: "samplers",
        tensor_descriptor_layout: "tensors",
    }
}
