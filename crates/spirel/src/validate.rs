//! Validation.

use crate::{Error, Result, TargetEnv};

macro_rules! limits {
    ($($method:ident = $field:ident: $what:literal,)*) => {$(
        #[doc = concat!("Limits ", $what, ". The default is the specification's.")]
        #[must_use]
        pub fn $method(mut self, limit: u32) -> Self {
            self.options.limits.$field = limit;
            self
        }
    )*};
}

/// Checks modules, as `spirel val` does.
#[derive(Clone, Debug, Default)]
pub struct Validator {
    pub(crate) options: spirel_val::Options,
}

impl Validator {
    /// The rules of SPIR-V itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the rules of an environment.
    #[must_use]
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.options.target_env = env.0;
        self
    }

    limits! {
        max_id_bound = id_bound: "the id bound",
        max_struct_members = struct_members: "the members of a struct",
        max_struct_depth = struct_depth: "the nesting of structs",
        max_local_variables = local_variables: "the variables of a function",
        max_global_variables = global_variables: "the global variables",
        max_switch_branches = switch_branches: "the cases of a switch",
        max_function_args = function_args: "the parameters of a function",
        max_control_flow_nesting_depth = control_flow_nesting_depth: "the nesting of control flow",
        max_access_chain_indexes = access_chain_indexes: "the indices of an access chain",
    }

    switches! {
        /// Also refuses what breaks the specifications although spirv-val accepts it.
        strict,
        /// Accepts what HLSL front ends write before legalisation.
        before_hlsl_legalization,
        /// Accepts pointers in variables and as results of functions.
        relax_logical_pointer,
        /// Accepts a store between structs that differ but are laid out alike.
        relax_struct_store,
        /// Accepts the relaxed block layout.
        relax_block_layout,
        /// Accepts the layout of storage buffers in uniform buffers.
        uniform_buffer_standard_layout,
        /// Accepts the scalar block layout.
        scalar_block_layout,
        /// Accepts the scalar block layout in workgroup memory.
        workgroup_scalar_block_layout,
        /// Accepts any block layout.
        skip_block_layout,
        /// Accepts `LocalSizeId` in every environment.
        allow_localsizeid,
        /// Accepts the `Offset` image operand in every environment.
        allow_offset_texture_operand,
        /// Accepts bit instructions of any width under Vulkan.
        allow_vulkan_32_bit_bitwise,
    }

    /// The error holds every independent problem, in the order of the module.
    pub fn validate(&self, words: &[u32]) -> Result<()> {
        spirel_val::validate(words, &self.options).map_err(Error::all)
    }
}
