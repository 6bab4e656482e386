//! Barriers, fences, asynchronous copies, and the functions of work-groups and subgroups.

use spirel_core::grammar::{GroupOperation, Op, Scope};
use spirel_ir::{Id, Operand};

use super::BuiltInCall;
use super::direct::opcode_named;
use super::memory_model::{self, fenced_memory};
use super::relations::{condition, truth};
use crate::builder::{Builder, operands, semantics};
use crate::model::Ordering;

pub fn barrier(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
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
    let memory = call.args.get(1).map_or(group, |&scope| memory_model::scope(b, scope));
    let args = [group.0, memory.0, semantics].map(|number| b.u32_constant(number));
    Some(b.apply(Op::ControlBarrier, Id::NONE, &args))
}

pub fn copy(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let (to, from, count, stride, event) = match (call.rest, call.args) {
        ("copy", &[to, from, count, event]) => (to, from, count, b.int(b.ty(count), 1), event),
        ("strided_copy", &[to, from, count, stride, event]) => (to, from, count, stride, event),
        _ => return None,
    };
    let element = call.pointee(b, 0)?;
    let ty = b.handle_type(Op::TypeEvent, &[]);
    let scope = b.u32_constant(Scope::Workgroup.0);
    let event = b.fit(event, ty);
    let to = b.point_to(to, element);
    let from = b.point_to(from, element);
    Some(b.apply(Op::GroupAsyncCopy, ty, &[scope, to, from, count, stride, event]))
}

pub fn wait(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[count, events] = call.args else { return None };
    let scope = b.u32_constant(Scope::Workgroup.0);
    let event = b.handle_type(Op::TypeEvent, &[]);
    let events = b.point_to(events, event);
    Some(b.apply(Op::GroupWaitEvents, Id::NONE, &[scope, count, events]))
}

/// Whether the first argument and the result are booleans in SPIR-V, where OpenCL C has an `int`.
#[derive(Clone, Copy)]
enum Truths {
    None,
    Argument,
    Result,
    Both,
}

/// The functions that are one instruction each.
#[rustfmt::skip]
const SIMPLE: &[(&str, Op, Truths)] = &[
    ("all", Op::GroupAll, Truths::Both),
    ("any", Op::GroupAny, Truths::Both),
    ("broadcast", Op::GroupBroadcast, Truths::None),
    ("elect", Op::GroupNonUniformElect, Truths::Result),
    ("non_uniform_all", Op::GroupNonUniformAll, Truths::Both),
    ("non_uniform_any", Op::GroupNonUniformAny, Truths::Both),
    ("non_uniform_all_equal", Op::GroupNonUniformAllEqual, Truths::Result),
    ("non_uniform_broadcast", Op::GroupNonUniformBroadcast, Truths::None),
    ("broadcast_first", Op::GroupNonUniformBroadcastFirst, Truths::None),
    ("ballot", Op::GroupNonUniformBallot, Truths::Argument),
    ("inverse_ballot", Op::GroupNonUniformInverseBallot, Truths::Result),
    ("ballot_bit_extract", Op::GroupNonUniformBallotBitExtract, Truths::Result),
    ("ballot_find_lsb", Op::GroupNonUniformBallotFindLSB, Truths::None),
    ("ballot_find_msb", Op::GroupNonUniformBallotFindMSB, Truths::None),
    ("shuffle", Op::GroupNonUniformShuffle, Truths::None),
    ("shuffle_xor", Op::GroupNonUniformShuffleXor, Truths::None),
    ("shuffle_up", Op::GroupNonUniformShuffleUp, Truths::None),
    ("shuffle_down", Op::GroupNonUniformShuffleDown, Truths::None),
    ("rotate", Op::GroupNonUniformRotateKHR, Truths::None),
    ("clustered_rotate", Op::GroupNonUniformRotateKHR, Truths::None),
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

pub fn function(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    if let Some(&(_, op, truths)) = SIMPLE.iter().find(|row| row.0 == call.rest) {
        return emit(b, call, op, None, truths);
    }
    let &(prefix, operation, non_uniform) = OPERATIONS.iter().find(|row| call.rest.starts_with(row.0))?;
    let combiner = &call.rest[prefix.len()..];
    let op = combination(b, call, combiner, non_uniform)?;
    let truths = if combiner.starts_with("logical") { Truths::Both } else { Truths::None };
    emit(b, call, op, Some(operation), truths)
}

fn emit(
    b: &mut Builder,
    call: &BuiltInCall<'_>,
    op: Op,
    operation: Option<GroupOperation>,
    truths: Truths,
) -> Option<Id> {
    let mut args = call.args.to_vec();
    if matches!(truths, Truths::Argument | Truths::Both) {
        args[0] = condition(b, *call.args.first()?);
    }
    if op == Op::GroupBroadcast && args.len() > 2 {
        // A position in several dimensions is one vector.
        let position = args.split_off(1);
        let element = b.ty(position[0]);
        let ty = b.vector_type(element, position.len() as u32);
        args.push(b.construct(ty, &position));
    }
    let scope = if call.name.starts_with("sub") { Scope::Subgroup } else { Scope::Workgroup };
    let mut all = operands(&[b.u32_constant(scope.0)]);
    all.extend(operation.map(|operation| Operand::Literal(operation.0)));
    all.extend(operands(&args));
    let ty = if matches!(truths, Truths::Result | Truths::Both) { b.bool_type() } else { call.ty };
    let result = b.emit(op, ty, &all);
    Some(truth(b, result, call.ty))
}

fn combination(b: &Builder, call: &BuiltInCall<'_>, combiner: &str, non_uniform: bool) -> Option<Op> {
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
