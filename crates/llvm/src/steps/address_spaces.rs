//! `address-spaces`: address space inference, for a module whose pointers are flat.
//!
//! An optimistic data-flow analysis finds the generic pointers that can only point into one kind of memory, through
//! offsets, phis, selects and the parameters of internal functions. These get that storage class. Accesses then use them
//! directly, and any other use casts them back.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Class, Op, StorageClass};
use spirel_ir::{Id, IdMap};

use crate::builder::{Builder, Ids};
use crate::import::Origins;

/// The parameters of each function whose callers are all known.
type Parameters = FxHashMap<Id, Vec<Id>>;

pub fn run(b: &mut Builder, origins: &Origins<'_>) -> Result<()> {
    if !origins.is_flat {
        return Ok(());
    }
    let internal =
        b.module.functions.iter().filter(|it| b.linkage(it.id).is_none() && !origins.roots.contains(&it.id));
    let parameters: Parameters = internal.map(|function| (function.id, function.params.clone())).collect();
    let mut narrowing = Narrowing { parameters, old_types: IdMap::default() };
    for (id, class) in infer(b, &narrowing.parameters) {
        let old = b.ty(id);
        narrowing.old_types.insert(id, old);
        if b.op(id) != Op::PtrCastToGeneric {
            let pointee = b.pointee(id);
            let ty = if b.is_opaque(old) { b.opaque_pointer(class) } else { b.pointer_type(class, pointee) };
            b.set_ty(id, ty);
        }
    }
    b.replace(|b, id| {
        narrowing.fix_operands(b, id);
        Ok(None)
    })
}

fn is_generic(b: &Builder, id: Id) -> bool {
    b.is_pointer(b.ty(id)) && b.class_of(id) == StorageClass::Generic
}

/// Whether the result of `id` points into the same memory as its pointer operands do.
fn derives(b: &Builder, id: Id) -> bool {
    use Op as O;
    match b.op(id) {
        O::Bitcast => b.is_pointer(b.ty(b.arg(id, 0))),
        O::Phi | O::Select | O::AccessChain | O::InBoundsAccessChain | O::PtrAccessChain => true,
        O::InBoundsPtrAccessChain | O::UntypedPtrAccessChainKHR | O::UntypedInBoundsPtrAccessChainKHR => true,
        _ => false,
    }
}

/// The generic pointers that have a narrower class, each with that class.
fn infer(b: &Builder, parameters: &Parameters) -> Vec<(Id, StorageClass)> {
    let mut flows = FxHashMap::<Id, Vec<Id>>::default();
    let mut pending = Vec::new();
    let mut pointers = Vec::new();
    for function in &b.module.functions {
        for id in function.insts() {
            let mut flow = |from: Id, to: Id| match b.op(from) {
                Op::ConstantNull => pending.push((to, StorageClass::Generic)),
                _ => flows.entry(from).or_default().push(to),
            };
            if b.op(id) == Op::FunctionCall {
                let params = parameters.get(&b.arg(id, 0)).into_iter().flatten();
                b.args(id)
                    .skip(1)
                    .zip(params)
                    .filter(|pair| is_generic(b, pair.0))
                    .for_each(|(arg, &param)| flow(arg, param));
            }
            if !is_generic(b, id) {
                continue;
            }
            pointers.push(id);
            match b.op(id) {
                _ if derives(b, id) => {
                    b.args(id).filter(|&arg| is_generic(b, arg)).for_each(|arg| flow(arg, id))
                }
                Op::FunctionParameter if parameters.contains_key(&function.id) => {}
                Op::PtrCastToGeneric => pending.push((id, b.class_of(b.arg(id, 0)))),
                _ => pending.push((id, StorageClass::Generic)),
            }
        }
    }
    let mut classes = FxHashMap::default();
    let mut unreached = pointers.iter();
    loop {
        while let Some((id, class)) = pending.pop() {
            let met =
                if classes.get(&id).is_none_or(|&old| old == class) { class } else { StorageClass::Generic };
            if classes.insert(id, met) != Some(met) {
                pending.extend(flows.get(&id).into_iter().flatten().map(|&user| (user, met)));
            }
        }
        // A pointer that is made only from `undef` stays generic, and so does what it flows into.
        let Some(&id) = unreached.find(|&id| !classes.contains_key(id)) else { break };
        pending.push((id, StorageClass::Generic));
    }
    pointers
        .into_iter()
        .map(|id| (id, classes[&id]))
        .filter(|&(_, class)| class != StorageClass::Generic)
        .collect()
}

struct Narrowing {
    parameters: Parameters,
    /// The generic type of each pointer that has a narrower class. A cast to that type has kept it.
    old_types: IdMap<Id>,
}

impl Narrowing {
    fn fix_operands(&self, b: &mut Builder, id: Id) {
        let op = b.op(id);
        for position in 0..b.operands(id).len() {
            let receiver = match op {
                Op::FunctionCall if position > 0 => {
                    self.parameters.get(&b.arg(id, 0)).map_or(Id::NONE, |params| params[position - 1])
                }
                _ if derives(b, id) => id,
                _ => Id::NONE,
            };
            let is_address = match op {
                Op::CopyMemorySized => true,
                _ => {
                    position == 0 && (matches!(op, Op::Load | Op::Store) || op.class() == Some(Class::Atomic))
                }
            };
            self.fix_operand(b, id, position, receiver, is_address);
        }
        let phis: Ids = b.targets(id).flat_map(|target| b.function[target].phis.iter().copied()).collect();
        for phi in phis {
            let edge = b.targets(phi).position(|from| from == b.block);
            edge.into_iter().for_each(|edge| self.fix_operand(b, phi, 2 * edge, phi, false));
        }
    }

    /// `receiver` is the pointer that the operand flows into, if any.
    fn fix_operand(&self, b: &mut Builder, id: Id, position: usize, receiver: Id, is_address: bool) {
        let operand = b.arg(id, position);
        let is_narrowed = receiver.is_some() && self.old_types.contains(receiver);
        let is_cast = b.op(operand) == Op::PtrCastToGeneric;
        let fixed = match self.old_types.get(operand) {
            None if is_narrowed && b.is_undef(operand) && is_generic(b, operand) => {
                let ty = b.opaque_pointer(b.class_of(receiver));
                b.undef(ty)
            }
            Some(_) if is_cast && (is_narrowed || is_address) => b.arg(operand, 0),
            Some(old) if !is_cast && !is_narrowed && !is_address => {
                b.apply(Op::PtrCastToGeneric, old, &[operand])
            }
            _ => return,
        };
        b.operands_mut(id)[position] = fixed.into();
    }
}
