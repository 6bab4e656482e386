//! Intel's subgroup functions, and rotations. Each is an extension's instruction if that is allowed, and otherwise is
//! made from the shuffles of SPIR-V 1.3.

use spirel_core::Version;
use spirel_core::grammar::{BuiltIn, Capability, Op, Scope};
use spirel_ir::Id;

use super::{BuiltInCall, groups, images};
use crate::builder::{Builder, Ids, Memory};

/// `intel_sub_group_*`.
pub fn intel(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let is_block = call.rest.starts_with("block_");
    let takes_image = call.param(0).class.starts_with("ocl_image");
    let op = match call.rest {
        "shuffle" | "broadcast" => Op::SubgroupShuffleINTEL,
        "shuffle_xor" => Op::SubgroupShuffleXorINTEL,
        "shuffle_down" => Op::SubgroupShuffleDownINTEL,
        "shuffle_up" => Op::SubgroupShuffleUpINTEL,
        _ if !is_block => {
            return groups::function(b, &BuiltInCall { name: &call.name["intel_".len()..], ..*call });
        }
        _ => match (call.rest.starts_with("block_read"), takes_image) {
            (true, false) => Op::SubgroupBlockReadINTEL,
            (false, false) => Op::SubgroupBlockWriteINTEL,
            (true, true) => Op::SubgroupImageBlockReadINTEL,
            (false, true) => Op::SubgroupImageBlockWriteINTEL,
        },
    };
    instruction(b, op, call)
}

/// An instruction of `SPV_INTEL_subgroups`, whose operands are the call's arguments.
pub fn instruction(b: &mut Builder, op: Op, call: &BuiltInCall<'_>) -> Option<Id> {
    let mut args = Ids::from(call.args);
    let is_write = matches!(op, Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL);
    let (data, result) = if is_write { (b.ty(*args.last()?), Id::NONE) } else { (call.ty, call.ty) };
    match op {
        Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL => {
            // Nothing else reads an image by bytes, so without the extension the function stays an import.
            args[0] = images::handle(b, call, 0, Op::TypeImage)?;
            b.target.has(Capability::SubgroupImageBlockIOINTEL).then(|| b.apply(op, result, &args))
        }
        Op::SubgroupBlockReadINTEL | Op::SubgroupBlockWriteINTEL => {
            let pointer = args.first().copied().filter(|&first| b.is_pointer(b.ty(first)))?;
            args[0] = b.point_to(pointer, b.scalar_of(data));
            Some(match b.target.has(Capability::SubgroupBufferBlockIOINTEL) {
                true => b.apply(op, result, &args),
                false => block(b, args[0], args.get(1).copied(), data),
            })
        }
        _ if b.target.has(Capability::SubgroupShuffleINTEL) => Some(b.apply(op, result, &args)),
        _ => shuffle_intel(b, op, &args),
    }
}

/// A block access, in which each lane of the data lies a whole subgroup after the last. It is a write if there is a
/// `value`.
fn block(b: &mut Builder, pointer: Id, value: Option<Id>, ty: Id) -> Id {
    let (element, size_type) = (b.scalar_of(ty), b.size_type());
    let memory = Memory::aligned(b.width(ty) / 8);
    let [mut index, stride] =
        [BuiltIn::SubgroupLocalInvocationId, BuiltIn::SubgroupMaxSize].map(|built_in| {
            let number = b.built_in(built_in);
            b.resize(number, size_type)
        });
    let stored = value.map(|value| b.lanes(value));
    let mut loaded = Ids::new();
    for lane in 0..b.lane_count(ty).unwrap_or(1) as usize {
        let place = b.chain(pointer, element, &[index], false);
        match &stored {
            Some(lanes) => b.store(place, lanes[lane], memory),
            None => loaded.push(b.load(element, place, memory)),
        }
        index = b.add(index, stride);
    }
    if value.is_some() { Id::NONE } else { b.join_lanes(ty, &loaded) }
}

/// Shuffling up or down sees two values of each invocation as one row, which is twice as long as the subgroup.
fn shuffle_intel(b: &mut Builder, op: Op, args: &[Id]) -> Option<Id> {
    let own = b.built_in(BuiltIn::SubgroupLocalInvocationId);
    let size = b.built_in(BuiltIn::SubgroupMaxSize);
    let (low, high, position) = match (op, args) {
        (Op::SubgroupShuffleINTEL, &[value, index]) => return Some(shuffle(b, value, index)),
        (Op::SubgroupShuffleXorINTEL, &[value, mask]) => {
            let index = b.xor(own, mask);
            return Some(shuffle(b, value, index));
        }
        (Op::SubgroupShuffleDownINTEL, &[current, next, delta]) => (current, next, b.add(own, delta)),
        (Op::SubgroupShuffleUpINTEL, &[previous, current, delta]) => {
            let in_current = b.add(own, size);
            (previous, current, b.sub(in_current, delta))
        }
        _ => return None,
    };
    let index = b.binary(Op::UMod, position, size);
    let [low, high] = [low, high].map(|value| shuffle(b, value, index));
    let is_low = b.compare(Op::ULessThan, position, size);
    Some(b.select(is_low, low, high))
}

/// OpenCL shuffles only scalars.
fn shuffle(b: &mut Builder, value: Id, index: Id) -> Id {
    let scope = b.u32_constant(Scope::Subgroup.0);
    let mut lanes = b.lanes(value);
    for lane in &mut lanes {
        *lane = b.apply(Op::GroupNonUniformShuffle, b.ty(*lane), &[scope, *lane, index]);
    }
    b.join_lanes(b.ty(value), &lanes)
}

/// The functions of `sub_group_` that the target has no instruction for.
pub fn emulated(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    match (call.rest, call.args) {
        // Before SPIR-V 1.5 the index of a broadcast is a constant.
        ("non_uniform_broadcast", &[value, index])
            if !b.is_constant(index) && b.target.version < Version::V1_5 =>
        {
            Some(shuffle(b, value, index))
        }
        ("rotate" | "clustered_rotate", &[value, delta, ref cluster @ ..])
            if !b.target.has(Capability::GroupNonUniformRotateKHR) =>
        {
            let own = b.built_in(BuiltIn::SubgroupLocalInvocationId);
            let size = cluster.first().copied().unwrap_or_else(|| b.built_in(BuiltIn::SubgroupMaxSize));
            let (mask, moved) = (b.sub(size, 1), b.add(own, delta));
            let changes = b.xor(own, moved);
            let changes = b.and(changes, mask);
            let index = b.xor(own, changes);
            Some(shuffle(b, value, index))
        }
        _ => None,
    }
}
