//! Follows the constants that half precision cannot hold, through moves, local memory and calls.
//!
//! The analysis is field-insensitive and flow-insensitive, so it may keep a little too much at 32 bits. A
//! specialisation constant is taken to keep its default.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::scalar::number::decode_float;
use spirel_ir::{Arena, Function, Id, Module};

use super::hazard::Hazard;
use super::kinds::is_wide;
use crate::analysis::alias::root;

/// Every value, pointer and function that may be, hold or return such a constant.
pub(super) fn carriers(module: &Module) -> FxHashMap<Id, Hazard> {
    let arena = &module.arena;
    let mut pending: Vec<(Id, Hazard)> =
        arena.globals().iter().filter_map(|&id| Some((id, own_hazard(arena, id)?))).collect();
    let mut flows = if pending.is_empty() { Flows::default() } else { Flows::of(module) };
    let mut carriers = FxHashMap::default();
    while let Some((id, hazard)) = pending.pop() {
        carriers.entry(id).or_insert(hazard);
        pending.extend(flows.0.remove(&id).into_iter().flatten().map(|next| (next, hazard)));
    }
    carriers
}

fn own_hazard(arena: &Arena, id: Id) -> Option<Hazard> {
    if !matches!(arena.op(id), Op::Constant | Op::SpecConstant) || !is_wide(arena, id) {
        return None;
    }
    Hazard::of(decode_float(arena.literal(id, 0)?.into(), 32))
}

/// For each id, those to which its floats can pass unchanged.
#[derive(Default)]
struct Flows(FxHashMap<Id, Vec<Id>>);

impl Flows {
    fn of(module: &Module) -> Flows {
        let (arena, mut flows) = (&module.arena, Flows::default());
        let callees: FxHashMap<Id, &Function> =
            module.functions.iter().map(|function| (function.id, function)).collect();
        arena.globals().iter().for_each(|&id| flows.add_move(arena, id));
        for function in &module.functions {
            for id in function.insts() {
                let [first, second] = [0, 1].map(|position| arena.arg(id, position));
                match arena.op(id) {
                    Op::Store | Op::CopyMemory => flows.add_write(arena, second, first),
                    Op::ReturnValue => flows.add(arena, first, function.id),
                    Op::FunctionCall if callees.contains_key(&first) => {
                        flows.add_call(arena, id, callees[&first])
                    }
                    _ => flows.add_move(arena, id),
                }
            }
        }
        flows
    }

    fn add(&mut self, arena: &Arena, from: Id, to: Id) {
        // An integer out of a struct is often an index, and would pass the hazard on to other memory.
        if !matches!(arena.op(arena.lane_type(arena.ty(to))), Op::TypeInt | Op::TypeBool) {
            self.0.entry(from).or_default().push(to);
        }
    }

    fn add_move(&mut self, arena: &Arena, id: Id) {
        if MOVES.contains(&arena.op(id)) {
            arena.args(id).for_each(|arg| self.add(arena, arg, id));
        }
    }

    /// A buffer holds so much else that one constant says nothing of a load from it.
    fn add_write(&mut self, arena: &Arena, value: Id, pointer: Id) {
        if matches!(arena.storage_class(pointer), Some(StorageClass::Function | StorageClass::Private)) {
            self.add(arena, value, root(arena, pointer));
        }
    }

    fn add_call(&mut self, arena: &Arena, call: Id, callee: &Function) {
        self.add(arena, callee.id, call);
        for (&param, arg) in callee.params.iter().zip(arena.args(call).skip(1)) {
            self.add(arena, arg, param);
            self.add_write(arena, param, arg);
        }
    }
}

/// What gives, or points to, nothing but parts of its operands.
const MOVES: &[Op] = &[
    Op::ConstantComposite,
    Op::SpecConstantComposite,
    Op::Variable,
    Op::AccessChain,
    Op::InBoundsAccessChain,
    Op::Load,
    Op::Phi,
    Op::Select,
    Op::CopyObject,
    Op::CopyLogical,
    Op::Transpose,
    Op::VectorShuffle,
    Op::CompositeConstruct,
    Op::CompositeInsert,
    Op::CompositeExtract,
    Op::VectorInsertDynamic,
    Op::VectorExtractDynamic,
];
