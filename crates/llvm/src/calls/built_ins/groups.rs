//! Barriers, fences, asynchronous copies, and the functions of work-groups and subgroups.

use spirel_core::grammar::{GroupOperation, MemorySemantics, Op, Scope};
use spirel_ir::{Id, Operand, Operands};

use super::direct::opcode_named;
use super::relations::{condition, truth};
use super::{Use, atomics};
use crate::build::{Builder, operands, semantics};
use crate::model::Ordering;

/// The memory that `cl_mem_fence_flags` name.
pub fn fenced_memory(b: &Builder, flags: Id) -> u32 {
    let classes = [
        MemorySemantics::WorkgroupMemory,
        MemorySemantics::CrossWorkgroupMemory,
        MemorySemantics::ImageMemory,
    ];
    let flags = b.constant_bits(flags).unwrap_or(u64::MAX);
    classes.iter().zip(0..).filter(|&(_, bit)| flags >> bit & 1 == 1).map(|(class, _)| class.0).sum()
}

pub fn barrier(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let (waits_for, ordering) = match call.name {
        "barrier" | "work_group_barrier" => (Some(Scope::Workgroup), Ordering::Sequential),
        "sub_group_barrier" => (Some(Scope::Subgroup), Ordering::Sequential),
        "mem_fence" => (None, Ordering::AcquireRelease),
        "read_mem_fence" => (None, Ordering::Acquire),
        "write_mem_fence" => (None, Ordering::Release),
        _ => return None,
    };
    let semantics = semantics(ordering, fenced_memory(b, *call.args.first()?));
    let Some(group) = waits_for else { return Some(b.fence(Scope::Workgroup, semantics)) };
    let memory = call.args.get(1).map_or(group, |&scope| atomics::scope(b, scope));
    let args = [group.0, memory.0, semantics].map(|number| b.u32_constant(number));
    Some(b.apply(Op::ControlBarrier, Id::NONE, &args))
}

pub fn copy(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let (to, from, count, stride, event) = match (call.rest, call.args) {
        ("copy", &[to, from, count, event]) => (to, from, count, b.int(b.ty(count), 1), event),
        ("strided_copy", &[to, from, count, stride, event]) => (to, from, count, stride, event),
        _ => return None,
    };
    let (element, ty) = (call.pointee(b, 0)?, b.handle_type(Op::TypeEvent, &[]));
    let (scope, event) = (b.u32_constant(Scope::Workgroup.0), b.fit(event, ty));
    let (to, from) = (b.point_to(to, element), b.point_to(from, element));
    Some(b.apply(Op::GroupAsyncCopy, ty, &[scope, to, from, count, stride, event]))
}

pub fn wait(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let &[count, events] = call.args else { return None };
    let (scope, event) = (b.u32_constant(Scope::Workgroup.0), b.handle_type(Op::TypeEvent, &[]));
    let events = b.point_to(events, event);
    Some(b.apply(Op::GroupWaitEvents, Id::NONE, &[scope, count, events]))
}

/// The functions that are one instruction each: whether the first argument, and the result, are truths.
#[rustfmt::skip]
const SIMPLE: &[(&str, Op, bool, bool)] = &[
    ("all", Op::GroupAll, true, true),
    ("any", Op::GroupAny, true, true),
    ("broadcast", Op::GroupBroadcast, false, false),
    ("elect", Op::GroupNonUniformElect, false, true),
    ("non_uniform_all", Op::GroupNonUniformAll, true, true),
    ("non_uniform_any", Op::GroupNonUniformAny, true, true),
    ("non_uniform_all_equal", Op::GroupNonUniformAllEqual, false, true),
    ("non_uniform_broadcast", Op::GroupNonUniformBroadcast, false, false),
    ("broadcast_first", Op::GroupNonUniformBroadcastFirst, false, false),
    ("ballot", Op::GroupNonUniformBallot, true, false),
    ("inverse_ballot", Op::GroupNonUniformInverseBallot, false, true),
    ("ballot_bit_extract", Op::GroupNonUniformBallotBitExtract, false, true),
    ("ballot_find_lsb", Op::GroupNonUniformBallotFindLSB, false, false),
    ("ballot_find_msb", Op::GroupNonUniformBallotFindMSB, false, false),
    ("shuffle", Op::GroupNonUniformShuffle, false, false),
    ("shuffle_xor", Op::GroupNonUniformShuffleXor, false, false),
    ("shuffle_up", Op::GroupNonUniformShuffleUp, false, false),
    ("shuffle_down", Op::GroupNonUniformShuffleDown, false, false),
    ("rotate", Op::GroupNonUniformRotateKHR, false, false),
    ("clustered_rotate", Op::GroupNonUniformRotateKHR, false, false),
];

/// The prefix of a reduction or scan, and whether it is of the non-uniform kind.
const OPERATIONS: &[(&str, GroupOperation, bool)] = &[
    ("reduce_", GroupOperation::Reduce, false),
    ("scan_inclusive_", GroupOperation::InclusiveScan, false),
    ("scan_exclusive_", GroupOperation::ExclusiveScan, false),
    ("non_uniform_reduce_", GroupOperation::Reduce, true),
    ("non_uniform_scan_inclusive_", GroupOperation::InclusiveScan, true),
    ("non_uniform_scan_exclusive_", GroupOperation::ExclusiveScan, true),
    ("clustered_reduce_", GroupOperation::ClusteredReduce, true),
    ("ballot_bit_count", GroupOperation::Reduce, true),
    ("ballot_inclusive_scan", GroupOperation::InclusiveScan, true),
    ("ballot_exclusive_scan", GroupOperation::ExclusiveScan, true),
];

pub fn function(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let scope = if call.name.starts_with("sub") { Scope::Subgroup } else { Scope::Workgroup };
    let mut head = Operands::new();
    let (op, takes_truth, gives_truth) = match SIMPLE.iter().find(|row| row.0 == call.rest) {
        Some(&(_, op, takes_truth, gives_truth)) => (op, takes_truth, gives_truth),
        None => {
            let &(prefix, operation, non_uniform) =
                OPERATIONS.iter().find(|row| call.rest.starts_with(row.0))?;
            let combiner = &call.rest[prefix.len()..];
            head.push(Operand::Literal(operation.0));
            (
                combination(b, call, combiner, non_uniform)?,
                combiner.starts_with("logical"),
                combiner.starts_with("logical"),
            )
        }
    };
    let mut args = call.args.to_vec();
    if takes_truth {
        args[0] = condition(b, *call.args.first()?);
    } else if op == Op::GroupBroadcast && args.len() > 2 {
        let position = args.split_off(1);
        let element = b.ty(position[0]);
        let ty = b.vector_type(element, position.len() as u32);
        args.push(b.construct(ty, &position));
    }
    head.insert(0, b.u32_constant(scope.0).into());
    head.extend(operands(&args));
    let ty = if gives_truth { b.bool_type() } else { call.ty };
    let result = b.emit(op, ty, &head);
    Some(truth(b, result, call.ty))
}

fn combination(b: &Builder, call: &Use<'_>, combiner: &str, non_uniform: bool) -> Option<Op> {
    let (whole, ordered) = match (b.is_float(call.ty), call.is_signed()) {
        (true, _) => ("F", "F"),
        (false, true) => ("I", "S"),
        (false, false) => ("I", "U"),
    };
    let (kind, operation) = match combiner {
        "" => ("Ballot", "BitCount"),
        "add" => (whole, "Add"),
        "mul" => (whole, "Mul"),
        "min" => (ordered, "Min"),
        "max" => (ordered, "Max"),
        "and" => ("Bitwise", "And"),
        "or" => ("Bitwise", "Or"),
        "xor" => ("Bitwise", "Xor"),
        "logical_and" => ("Logical", "And"),
        "logical_or" => ("Logical", "Or"),
        "logical_xor" => ("Logical", "Xor"),
        _ => return None,
    };
    let name = format!("Group{}{kind}{operation}", if non_uniform { "NonUniform" } else { "" });
    opcode_named(&name).or_else(|| opcode_named(&format!("{name}KHR")))
}
