//! `pointers`: every pointer gets a pointee, and a cast wherever a use needs another.
//!
//! A constant offset in bytes becomes an access chain if a part of the wanted type lies at that offset.

mod deduce;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Id, Operand};

use crate::builder::{Builder, Ids};

/// The parameters of each function.
type Signatures = FxHashMap<Id, Vec<Id>>;

fn is_offset(op: Op) -> bool {
    matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR)
}

pub fn run(b: &mut Builder) -> Result<()> {
    let signatures =
        b.module.functions.iter().map(|function| (function.id, function.params.clone())).collect();
    deduce::run(b, &signatures);
    b.each_function(|b| {
        b.cfg.analyze(&b.module.arena, &b.function);
        let mut casts = Casts { signatures: &signatures, made: FxHashMap::default() };
        b.replace_in_function(|b, id| Ok(casts.lower(b, id)))
    })
}

struct Casts<'a> {
    signatures: &'a Signatures,
    /// The latest cast of each pointer to each type, and its block.
    made: FxHashMap<(Id, Id), (Id, Block)>,
}

impl Casts<'_> {
    fn lower(&mut self, b: &mut Builder, id: Id) -> Option<Id> {
        let op = b.op(id);
        let ty = b.ty(id);
        let first = b.arg(id, 0);
        let pointer_to = |b: &mut Builder, pointee: Id| {
            let class = b.class_of(first);
            b.pointer_type(class, pointee)
        };
        match op {
            Op::Bitcast if b.is_pointer(b.ty(first)) || b.ty(first) == ty => {
                return Some(self.cast(b, first, ty));
            }
            _ if is_offset(op) => return Some(self.offset(b, id)),
            Op::Load | Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                let wanted = pointer_to(b, if op == Op::Load { ty } else { b.pointee(id) });
                self.cast_operand(b, id, 0, wanted);
            }
            Op::Store => {
                let value = b.arg(id, 1);
                let held = b.pointee(first);
                let can_hold = b.op(held) == Op::TypePointer && b.class(held) == b.class_of(value);
                if b.is_pointer(b.ty(value)) && can_hold || b.is_opaque(b.ty(value)) && is_handle(b, held) {
                    self.cast_operand(b, id, 1, held);
                }
                let stored = b.member_type(b.ty(b.arg(id, 1)));
                let wanted = pointer_to(b, stored);
                self.cast_operand(b, id, 0, wanted);
            }
            Op::Select => {
                self.cast_operand(b, id, 1, ty);
                self.cast_operand(b, id, 2, ty);
            }
            Op::ReturnValue => self.cast_operand(b, id, 0, b.ty(b.function.id)),
            Op::FunctionCall => {
                for (&param, position) in self.signatures[&first].iter().zip(1..) {
                    self.cast_operand(b, id, position, b.ty(param));
                }
            }
            Op::Branch | Op::BranchConditional | Op::Switch => self.cast_for_phis(b, id),
            _ => {}
        }
        // Only a null or undefined pointer can still be opaque.
        for position in 0..b.operands(id).len() {
            let ty = b.ty(b.arg(id, position));
            if b.is_opaque(ty) {
                let bytes = b.member_type(ty);
                self.cast_operand(b, id, position, bytes);
            }
        }
        None
    }

    fn cast_for_phis(&mut self, b: &mut Builder, terminator: Id) {
        let phis: Ids =
            b.targets(terminator).flat_map(|target| b.function[target].phis.iter().copied()).collect();
        for phi in phis {
            if !b.is_pointer(b.ty(phi)) && !is_handle(b, b.ty(phi)) {
                continue;
            }
            let edge = b.targets(phi).position(|from| from == b.block);
            if let Some(edge) = edge {
                self.cast_operand(b, phi, 2 * edge, b.ty(phi));
            }
        }
    }

    fn cast_operand(&mut self, b: &mut Builder, id: Id, position: usize, ty: Id) {
        let cast = self.cast(b, b.arg(id, position), ty);
        b.operands_mut(id)[position] = Operand::Id(cast);
    }

    fn cast(&mut self, b: &mut Builder, value: Id, ty: Id) -> Id {
        if b.ty(value) == ty {
            return value;
        }
        if b.is_constant(value) || b.is_undef(value) {
            return b.fit(value, ty);
        }
        let value = uncast(b, value);
        if b.ty(value) == ty {
            return value;
        }
        if let Some(&(cast, block)) = self.made.get(&(value, ty))
            && b.cfg.dominates(block, b.block)
        {
            return cast;
        }
        let cast =
            reach(b, value, 0, b.arg(ty, 1), true).unwrap_or_else(|| b.apply(Op::Bitcast, ty, &[value]));
        self.made.insert((value, ty), (cast, b.block));
        cast
    }

    fn offset(&mut self, b: &mut Builder, id: Id) -> Id {
        let ty = b.ty(id);
        let wanted = b.pointee(id);
        let base = b.arg(id, 1);
        let bytes = b.arg(id, 2);
        let in_bounds = b.op(id) == Op::UntypedInBoundsPtrAccessChainKHR;

        let offset = b.signed_constant(bytes).unwrap_or(0);
        if let Some(part) = reach(b, uncast(b, base), offset, wanted, in_bounds) {
            return part;
        }
        let size = b.layout(wanted).size as i64;
        let bytes_type = b.byte_pointer(b.class(ty));
        let is_whole_elements = offset.checked_rem(size) == Some(0);
        let base = self.cast(b, base, if is_whole_elements { ty } else { bytes_type });
        let moved = reach(b, base, offset, b.pointee(base), in_bounds).unwrap_or(base);
        self.cast(b, moved, ty)
    }
}

fn is_handle(b: &Builder, ty: Id) -> bool {
    matches!(b.op(ty), Op::TypeImage | Op::TypeSampler | Op::TypeEvent)
}

/// The pointer of which `value` is a cast.
fn uncast(b: &Builder, value: Id) -> Id {
    if b.op(value) == Op::Bitcast && b.is_pointer(b.ty(value)) { b.arg(value, 0) } else { value }
}

/// An access chain to the part of type `wanted` that lies `offset` bytes from `base`, if there is one.
fn reach(b: &mut Builder, base: Id, offset: i64, wanted: Id, in_bounds: bool) -> Option<Id> {
    let mut ty = b.pointee(base);
    let size_type = b.size_type();
    let size = i64::try_from(b.layout(ty).size).ok()?;
    if size == 0 || !ty.is_some() {
        return None;
    }
    let first = offset.div_euclid(size);
    let mut rest = offset.rem_euclid(size) as u64;
    // The whole that a negative offset leads into may start before the object does.
    let in_bounds = in_bounds && (offset >= 0 || rest == 0);
    let mut path = vec![(size_type, first as u64)];
    while ty != wanted || rest != 0 {
        if b.op(ty) == Op::TypeArray {
            let stride = b.layout(b.arg(ty, 0)).size;
            path.push((size_type, rest.checked_div(stride)?));
            ty = b.arg(ty, 0);
            rest %= stride;
        } else if b.op(ty) == Op::TypeStruct {
            let members = b.members(ty);
            let index = members.iter().rposition(|&(_, start)| start <= rest)?;
            let (member, start) = members[index];
            path.push((b.int_type(32), index as u64));
            ty = member;
            rest -= start;
            if rest >= b.layout(member).size {
                return None;
            }
        } else {
            return None;
        }
    }
    let indices: Ids = path.into_iter().map(|(ty, index)| b.int(ty, index)).collect();
    Some(b.chain(base, wanted, &indices, in_bounds))
}
