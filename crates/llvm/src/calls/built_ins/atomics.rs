//! The atomic functions of OpenCL 1.2 and 2.0.

use spirel_core::grammar::{Op, Scope};
use spirel_ir::Id;

use super::BuiltInCall;
use super::memory_model::{fenced_memory, ordering, scope};
use crate::builder::{Atomic, Builder, Memory, semantics};
use crate::model::{MODIFICATIONS, Modify, Ordering, by_keyword};

/// `atomic_work_item_fence`.
pub fn fence(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[flags, order, reach] = call.args else { return None };
    Some(b.fence(scope(b, reach), semantics(ordering(b, order), fenced_memory(b, flags))))
}

/// Expands an atomic function. The arguments are a pointer, the values, and then perhaps orders and a scope.
pub fn function(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let name = call.rest.strip_suffix("_explicit").unwrap_or(call.rest);
    let (&pointer, rest) = call.args.split_first()?;
    let (value_count, order_count) = match name {
        "load" | "flag_test_and_set" | "flag_clear" | "inc" | "dec" => (0, 1),
        "compare_exchange_strong" | "compare_exchange_weak" | "cmpxchg" => (2, 2),
        _ => (1, 1),
    };
    let (values, controls) = rest.split_at_checked(value_count)?;

    let is_legacy = by_keyword(MODIFICATIONS, name).is_some() || matches!(name, "inc" | "dec" | "cmpxchg");
    let default = if is_legacy { Ordering::Relaxed } else { Ordering::Sequential };
    let order_at = |position: usize| controls.get(position).map_or(default, |&order| ordering(b, order));
    let scope = controls.get(order_count).map_or(Scope::Device, |&reach| scope(b, reach));
    let atomic = Atomic { pointer, scope, ordering: order_at(0) };
    let failure = order_at(1);

    let object = match values.last() {
        Some(&value) => b.ty(value),
        None if name.starts_with("flag") => b.int_type(32),
        None => call.ty,
    };
    if !b.is_pointer(b.ty(pointer)) || !b.has_native_width(object) || b.lane_count(object).is_some() {
        return None;
    }
    let memory = Memory::aligned(b.width(object) / 8);
    Some(match (name, values) {
        ("init", &[value]) => {
            b.store(pointer, value, memory);
            Id::NONE
        }
        ("store", &[value]) => {
            b.atomic_store(atomic, value);
            Id::NONE
        }
        ("load", _) => b.atomic_load(atomic, object),
        ("flag_clear", _) => b.atomic_instruction(Op::AtomicFlagClear, atomic, object, &[]),
        ("flag_test_and_set", _) => b.atomic_instruction(Op::AtomicFlagTestAndSet, atomic, object, &[]),
        ("inc", _) => b.atomic_instruction(Op::AtomicIIncrement, atomic, object, &[]),
        ("dec", _) => b.atomic_instruction(Op::AtomicIDecrement, atomic, object, &[]),
        ("cmpxchg", &[expected, new]) => {
            let [old, _] = b.compare_exchange(atomic, failure, expected, new);
            old
        }
        ("compare_exchange_strong" | "compare_exchange_weak", &[slot, new]) => {
            let expected = b.load(object, slot, memory);
            let [old, matched] = b.compare_exchange(atomic, failure, expected, new);
            b.store(slot, old, memory);
            matched
        }
        (_, &[value]) => {
            let modify = modification(name, b.is_float(object), call.is_signed())?;
            b.atomic_modify(atomic, modify, value)
        }
        _ => return None,
    })
}

/// Finds the `atomicrmw` operation that a function stands for.
fn modification(name: &str, is_float: bool, is_signed: bool) -> Option<Modify> {
    let operation = name.strip_prefix("fetch_").unwrap_or(name);
    let keyword = match operation {
        "exchange" | "xchg" => "xchg",
        _ if is_float => &format!("f{operation}"),
        "min" | "max" if !is_signed => &format!("u{operation}"),
        _ => operation,
    };
    by_keyword(MODIFICATIONS, keyword)
}
