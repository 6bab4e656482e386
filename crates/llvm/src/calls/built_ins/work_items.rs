//! The functions that read built-in variables.

use spirel_core::grammar::{BuiltIn, Kind, Op};
use spirel_ir::Id;

use super::{BuiltInCall, look_up};
use crate::builder::Builder;

#[rustfmt::skip]
const FUNCTIONS: &[(&str, BuiltIn)] = &[
    ("global_id", BuiltIn::GlobalInvocationId), ("local_id", BuiltIn::LocalInvocationId),
    ("group_id", BuiltIn::WorkgroupId), ("global_offset", BuiltIn::GlobalOffset),
    ("global_size", BuiltIn::GlobalSize), ("local_size", BuiltIn::WorkgroupSize),
    ("enqueued_local_size", BuiltIn::EnqueuedWorkgroupSize), ("num_groups", BuiltIn::NumWorkgroups),
    ("work_dim", BuiltIn::WorkDim), ("global_linear_id", BuiltIn::GlobalLinearId),
    ("local_linear_id", BuiltIn::LocalInvocationIndex), ("sub_group_size", BuiltIn::SubgroupSize),
    ("max_sub_group_size", BuiltIn::SubgroupMaxSize), ("num_sub_groups", BuiltIn::NumSubgroups),
    ("enqueued_num_sub_groups", BuiltIn::NumEnqueuedSubgroups), ("sub_group_id", BuiltIn::SubgroupId),
    ("sub_group_local_id", BuiltIn::SubgroupLocalInvocationId), ("sub_group_eq_mask", BuiltIn::SubgroupEqMask),
    ("sub_group_ge_mask", BuiltIn::SubgroupGeMask), ("sub_group_gt_mask", BuiltIn::SubgroupGtMask),
    ("sub_group_le_mask", BuiltIn::SubgroupLeMask), ("sub_group_lt_mask", BuiltIn::SubgroupLtMask),
];

#[rustfmt::skip]
const INTRINSICS: &[(&str, BuiltIn)] = &[
    ("thread.id", BuiltIn::GlobalInvocationId), ("thread.id.in.group", BuiltIn::LocalInvocationId),
    ("group.id", BuiltIn::WorkgroupId), ("global.offset", BuiltIn::GlobalOffset),
    ("global.size", BuiltIn::GlobalSize), ("workgroup.size", BuiltIn::WorkgroupSize),
    ("num.workgroups", BuiltIn::NumWorkgroups), ("subgroup.size", BuiltIn::SubgroupSize),
    ("subgroup.max.size", BuiltIn::SubgroupMaxSize), ("num.subgroups", BuiltIn::NumSubgroups),
    ("subgroup.id", BuiltIn::SubgroupId), ("subgroup.local.invocation.id", BuiltIn::SubgroupLocalInvocationId),
];

/// What a variable or function called `__spirv_BuiltInNAME` stands for.
pub fn built_in_named(symbol: &str) -> Option<BuiltIn> {
    Kind::BuiltIn.table().by_name(symbol.strip_prefix("__spirv_BuiltIn")?).map(|entry| BuiltIn(entry.value()))
}

pub fn function(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    read(b, look_up(FUNCTIONS, call.rest)?, call)
}

pub fn intrinsic(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    read(b, look_up(INTRINSICS, call.name)?, call)
}

pub fn variable(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    read(b, built_in_named(call.name)?, call)
}

fn read(b: &mut Builder, built_in: BuiltIn, call: &BuiltInCall<'_>) -> Option<Id> {
    let value = b.built_in(built_in);
    let &[dimension] = call.args else { return Some(b.resize(value, call.ty)) };
    let ty = b.scalar_of(b.ty(value));
    let lanes = b.lane_count(b.ty(value))?;
    // In a dimension that does not exist, a size is 1 and a position is 0.
    let sizes =
        [BuiltIn::GlobalSize, BuiltIn::WorkgroupSize, BuiltIn::EnqueuedWorkgroupSize, BuiltIn::NumWorkgroups];
    let beyond = b.int(ty, sizes.contains(&built_in).into());
    let lane = match b.constant_bits(dimension) {
        Some(index) if index < lanes.into() => b.extract(value, index as u32),
        Some(_) => beyond,
        None => (0..lanes).fold(beyond, |otherwise, index| {
            let is_here = b.compare(Op::IEqual, dimension, index);
            let lane = b.extract(value, index);
            b.select(is_here, lane, otherwise)
        }),
    };
    Some(b.resize(lane, call.ty))
}
