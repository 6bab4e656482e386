//! The atomic functions of OpenCL 1.2 and 2.0.
//!
//! An order or scope that is not a constant is taken to be the strongest, which is right for every value.

use spirel_core::grammar::{Op, Scope};
use spirel_ir::Id;

use super::Use;
use super::groups::fenced_memory;
use crate::build::{Atomic, Builder, Memory, semantics};
use crate::model::{MODIFICATIONS, Modify, Ordering, by_keyword};

fn ordering(b: &Builder, order: Id) -> Ordering {
    match b.constant_bits(order) {
        Some(0) => Ordering::Relaxed,
        Some(2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcquireRelease,
        _ => Ordering::Sequential,
    }
}

pub fn scope(b: &Builder, scope: Id) -> Scope {
    match b.constant_bits(scope) {
        Some(0) => Scope::Invocation,
        Some(1) => Scope::Workgroup,
        Some(2) => Scope::Device,
        Some(4) => Scope::Subgroup,
        _ => Scope::CrossDevice,
    }
}

pub fn function(b: &mut Builder, call: &Use<'_>) -> Option<Id> {
    let name = call.rest.strip_suffix("_explicit").unwrap_or(call.rest);
    if let ("work_item_fence", &[flags, order, reach]) = (name, call.args) {
        return Some(b.fence(scope(b, reach), semantics(ordering(b, order), fenced_memory(b, flags))));
    }
    let (&pointer, rest) = call.args.split_first().filter(|split| b.is_pointer(b.ty(*split.0)))?;
    let (value_count, order_count) = match name {
        "load" | "flag_test_and_set" | "flag_clear" | "inc" | "dec" => (0, 1),
        "compare_exchange_strong" | "compare_exchange_weak" | "cmpxchg" => (2, 2),
        _ => (1, 1),
    };
    let (values, controls) = rest.split_at_checked(value_count)?;
    let is_legacy = by_keyword(MODIFICATIONS, name).is_some() || matches!(name, "inc" | "dec" | "cmpxchg");
    let default = if is_legacy { Ordering::Relaxed } else { Ordering::Sequential };
    let [success, failure] = [0, 1].map(|at| controls.get(at).map_or(default, |&order| ordering(b, order)));
    let scope = controls.get(order_count).map_or(Scope::Device, |&reach| scope(b, reach));
    let (atomic, word) = (Atomic { pointer, scope, ordering: success }, b.int_type(32));
    let object =
        values.last().map_or(if name.starts_with("flag") { word } else { call.ty }, |&value| b.ty(value));
    if !b.has_native_width(object) || b.lane_count(object).is_some() {
        return None;
    }
    let memory = Memory::aligned(b.width(object) / 8);
    match (name, values) {
        ("init", &[value]) => b.store(pointer, value, memory),
        ("store", &[value]) => b.atomic_store(atomic, value),
        ("flag_clear", _) => return Some(b.atomic_instruction(Op::AtomicFlagClear, atomic, word, &[])),
        ("flag_test_and_set", _) => {
            return Some(b.atomic_instruction(Op::AtomicFlagTestAndSet, atomic, word, &[]));
        }
        ("load", _) => return Some(b.atomic_load(atomic, object)),
        ("inc", _) => return Some(b.atomic_instruction(Op::AtomicIIncrement, atomic, object, &[])),
        ("dec", _) => return Some(b.atomic_instruction(Op::AtomicIDecrement, atomic, object, &[])),
        ("cmpxchg", &[expected, new]) => return Some(b.compare_exchange(atomic, failure, expected, new)[0]),
        (_, &[slot, new]) => {
            let expected = b.load(object, slot, memory);
            let [old, matched] = b.compare_exchange(atomic, failure, expected, new);
            b.store(slot, old, memory);
            return Some(matched);
        }
        (_, &[value]) => {
            let operation = name.strip_prefix("fetch_").unwrap_or(name);
            let modify: Modify = match operation {
                "exchange" | "xchg" => by_keyword(MODIFICATIONS, "xchg"),
                _ if b.is_float(object) => by_keyword(MODIFICATIONS, &format!("f{operation}")),
                "min" | "max" if !call.is_signed() => by_keyword(MODIFICATIONS, &format!("u{operation}")),
                _ => by_keyword(MODIFICATIONS, operation),
            }?;
            return Some(b.atomic_modify(atomic, modify, value));
        }
        _ => return None,
    }
    Some(Id::NONE)
}
