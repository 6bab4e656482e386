//! Validation.

use std::num::NonZeroUsize;

use spirel::{DescriptorLayout, Result, Validator};

use super::environments::target_env;
use super::reply::{Draft, INVALID_DATA, locate, run, spirel_tools_reply};
use crate::api::RELAXATIONS;
use crate::boundary::{apply_flags, reference};

/// In the order of `spv_validator_limit`.
const LIMITS: [fn(Validator, u32) -> Validator; 9] = [
    Validator::max_struct_members,
    Validator::max_struct_depth,
    Validator::max_local_variables,
    Validator::max_global_variables,
    Validator::max_switch_branches,
    Validator::max_function_args,
    Validator::max_control_flow_nesting_depth,
    Validator::max_access_chain_indexes,
    Validator::max_id_bound,
];

const DESCRIPTORS: [fn(Validator, DescriptorLayout) -> Validator; 4] = [
    Validator::buffer_descriptor_layout,
    Validator::image_descriptor_layout,
    Validator::sampler_descriptor_layout,
    Validator::tensor_descriptor_layout,
];

/// The validator's options. All zeros are the defaults.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct spirel_tools_rules {
    /// The `SPIREL_VALIDATE_*` of `spirel.h`.
    pub flags: u32,
    /// Whether each limit is set, by `spv_validator_limit`.
    pub has_limits: [bool; 9],
    /// Their values.
    pub limits: [u32; 9],
    /// The size and alignment of the descriptors of buffers, images, samplers and tensors. A size of 0 is none.
    pub descriptors: [[u32; 2]; 4],
    /// Whether messages show ids as numbers.
    pub raw_ids: bool,
}

impl spirel_tools_rules {
    pub(super) fn validator(&self, env: i32) -> Result<Validator> {
        let validator = Validator::new().target_env(target_env(env)?).max_errors(NonZeroUsize::MIN);
        let (mut validator, _) = apply_flags(validator, self.flags, RELAXATIONS);
        for (at, set) in LIMITS.iter().enumerate().filter(|&(at, _)| self.has_limits[at]) {
            validator = set(validator, self.limits[at]);
        }
        for (set, [size, alignment]) in DESCRIPTORS.iter().zip(self.descriptors).filter(|it| it.1[0] > 0) {
            validator = set(validator, DescriptorLayout::new(size, alignment)?);
        }
        Ok(validator)
    }

    pub(super) fn validate(&self, env: i32, words: &[u32], draft: &mut Draft) -> Result<()> {
        self.validator(env)?.validate(words).map_err(|error| {
            draft.wording = self.raw_ids.then(|| error.diagnostics()[0].message().into());
            locate(&error, words)
        })
    }
}

/// Validates a module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_validate(
    env: i32,
    rules: *const spirel_tools_rules,
    words: *const u32,
    count: usize,
) -> spirel_tools_reply {
    // SAFETY: the crate's contract.
    run(INVALID_DATA, |draft| unsafe {
        reference("options", rules)?.validate(env, &super::module(words, count)?, draft)
    })
}
