//! Imports computations, as instructions or as constant expressions.

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Id, Operand};

use super::Importer;
use crate::builder::{Ids, operands};
use crate::model::{ADDRESS_SPACE_CAST, Flags, Node, Opcode, Value, ValueKind, invalid, unsupported};

/// The index of a lane of `OpVectorShuffle` whose value does not matter.
const ANY_LANE: u32 = u32::MAX;

impl Importer<'_, '_> {
    pub(super) fn instruction(&mut self, value: Value) -> Result<Id> {
        let node = &self.source[value];
        let Some(opcode) = node.opcode() else { return Ok(Id::NONE) };
        if let Opcode::Call(_) = opcode {
            return self.call(value);
        }
        let mut args = self.args(&node.operands)?;
        if matches!(opcode, Opcode::Binary(_) | Opcode::Compare(_) | Opcode::Cast(Op::FConvert)) {
            self.flush_operands(&mut args, node.flags);
        }
        let ty = self.ty(node.ty)?;
        let is_frozen = self.frozen.contains(&value);
        let flags = node.flags.only_if(!is_frozen);
        Ok(match (opcode, &args[..]) {
            (Opcode::Binary(op), &[a, b]) => self.binary(op, a, b, flags, is_frozen),
            (Opcode::Negate, _) => self.b.apply(Op::FNegate, ty, &args),
            (Opcode::Freeze, &[a]) => a,
            (Opcode::Cast(op), &[a]) => self.cast(op, a, ty, node)?,
            (Opcode::Compare(op @ (Op::ConstantFalse | Op::ConstantTrue)), _) => {
                self.b.int(ty, (op == Op::ConstantTrue).into())
            }
            (Opcode::Compare(op), &[a, b]) if self.b.is_pointer(self.b.ty(a)) => {
                let a = self.b.address(a);
                let b = self.b.address(b);
                self.b.compare(op, a, b)
            }
            (Opcode::Compare(op), &[a, b]) => self.b.compare(op, a, b),
            (Opcode::Select, &[test, a, b]) => self.b.select(test, a, b),
            (Opcode::Element(stepped), _) => {
                let stepped = self.member_type(stepped)?;
                self.element(node, stepped, &args, flags.contains(Flags::IN_BOUNDS))?
            }
            (Opcode::ExtractElement, &[vector, index]) => self.extract_element(vector, index, ty),
            (Opcode::InsertElement, &[vector, element, index]) => self.insert_element(vector, element, index),
            (Opcode::Shuffle, &[a, b, mask]) => self.shuffle(a, b, mask, ty, is_frozen)?,
            (Opcode::ExtractValue, &[whole]) => {
                node.numbers.iter().fold(whole, |part, &at| self.b.extract(part, at))
            }
            (Opcode::InsertValue, &[whole, part]) => {
                let slot = node.numbers.iter().fold(ty, |ty, &at| self.b.element_type(ty, at));
                let mut operands = operands(&[self.b.fit(part, slot), whole]);
                operands.extend(node.numbers.iter().copied().map(Operand::Literal));
                self.b.emit(Op::CompositeInsert, ty, &operands)
            }
            _ => self.access(node, opcode, &args, ty)?,
        })
    }

    /// Imports operands, except those that are metadata.
    pub(super) fn args(&mut self, values: &[Value]) -> Result<Ids> {
        let mut args = Ids::new();
        for &value in values {
            if !matches!(self.source[value].kind, ValueKind::Metadata(_)) {
                args.push(self.value(value)?);
            }
        }
        Ok(args)
    }

    fn binary(&mut self, op: Op, a: Id, mut b: Id, flags: Flags, is_frozen: bool) -> Id {
        let ty = self.b.ty(a);
        let width = self.b.width(ty);
        let is_shift = matches!(op, Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic);
        if is_shift && is_frozen && self.b.uniform_bits(b).is_none_or(|bits| bits >= width.into()) {
            b = self.b.modulo_width(b);
        }
        let id = self.b.apply(op, ty, &[a, b]);
        if self.b.is_float(ty) {
            self.forbids_contraction |=
                matches!(op, Op::FAdd | Op::FSub | Op::FMul) && !flags.contains(Flags::CONTRACT);
            self.fast_math(id, flags);
        } else if self.b.target.has_wrap_flags() && self.b.has_native_width(ty) && !self.b.in_initializer {
            let wraps = [
                (Flags::NO_SIGNED_WRAP, Decoration::NoSignedWrap),
                (Flags::NO_UNSIGNED_WRAP, Decoration::NoUnsignedWrap),
            ];
            for (_, decoration) in wraps.into_iter().filter(|wrap| flags.contains(wrap.0)) {
                self.b.decorate(id, decoration, []);
            }
        }
        id
    }

    fn cast(&mut self, op: Op, value: Id, ty: Id, node: &Node) -> Result<Id> {
        if op == Op::ConvertUToPtr {
            self.check_pointer_width(node.ty)?;
        }
        let b = &mut *self.b;
        Ok(match op {
            Op::Bitcast if b.is_pointer(ty) => value,
            Op::Bitcast => b.reinterpret(value, ty),
            Op::ConvertPtrToU | Op::ConvertUToPtr if b.lane_count(ty).is_some() => b.resize(value, ty),
            Op::ConvertPtrToU => {
                let address = b.address(value);
                b.resize(address, ty)
            }
            Op::ConvertUToPtr => {
                let size = b.size_type();
                let address = b.resize(value, size);
                b.apply(op, ty, &[address])
            }
            ADDRESS_SPACE_CAST => self.address_space_cast(value, ty, node)?,
            _ => b.convert(op, value, ty),
        })
    }

    fn address_space_cast(&mut self, value: Id, ty: Id, node: &Node) -> Result<Id> {
        let types = &self.source.types;
        let from = self.ty(types.scalar(self.source[node.operands[0]].ty))?;
        let to = self.ty(types.scalar(node.ty))?;
        let mut lanes = Ids::new();
        for lane in self.b.lanes(value) {
            let pointer = self.as_pointer(lane, from);
            let Some(cast) = self.b.change_class(pointer, self.b.class(to)) else {
                return Err(unsupported("a cast to or from the constant address space"));
            };
            lanes.push(if self.b.is_pointer(ty) { cast } else { self.b.address(cast) });
        }
        Ok(self.b.join_lanes(ty, &lanes))
    }

    /// Turns a lane of a vector of pointers into a pointer of type `ty`. Anything else stays as it is.
    pub(super) fn as_pointer(&mut self, lane: Id, ty: Id) -> Id {
        let is_address = self.b.is_pointer(ty) && !self.b.is_pointer(self.b.ty(lane));
        if is_address { self.b.apply(Op::ConvertUToPtr, ty, &[lane]) } else { lane }
    }

    /// An index that is out of range gives poison in LLVM but undefined behaviour in SPIR-V, so it is reduced modulo
    /// the number of lanes.
    fn lane_index(&mut self, vector: Id, index: Id) -> Id {
        let word = self.b.int_type(32);
        let lanes = self.b.lane_count(self.b.ty(vector)).unwrap_or(1);
        let index = self.b.resize(index, word);
        match self.b.uniform_bits(index) {
            Some(bits) => self.b.int(word, bits % u64::from(lanes)),
            None if lanes.is_power_of_two() => self.b.and(index, lanes - 1),
            None => self.b.binary(Op::UMod, index, lanes),
        }
    }

    fn extract_element(&mut self, vector: Id, index: Id, ty: Id) -> Id {
        let index = self.lane_index(vector, index);
        let scalar = self.b.scalar_of(self.b.ty(vector));
        let lane = match self.b.constant_index(index) {
            Some(index) => self.b.extract(vector, index),
            None => self.b.apply(Op::VectorExtractDynamic, scalar, &[vector, index]),
        };
        self.as_pointer(lane, ty)
    }

    fn insert_element(&mut self, vector: Id, element: Id, index: Id) -> Id {
        let ty = self.b.ty(vector);
        let index = self.lane_index(vector, index);
        let element = self.as_part(element, self.b.scalar_of(ty));
        match self.b.constant_index(index) {
            Some(index) => {
                self.b.emit(Op::CompositeInsert, ty, &[element.into(), vector.into(), index.into()])
            }
            None => self.b.apply(Op::VectorInsertDynamic, ty, &[vector, element, index]),
        }
    }

    fn shuffle(&mut self, a: Id, b: Id, mask: Id, ty: Id, is_frozen: bool) -> Result<Id> {
        let mut operands = operands(&[a, b]);
        let available = 2 * self.b.lane_count(self.b.ty(a)).unwrap_or(0);
        for lane in self.b.lanes(mask) {
            operands.push(Operand::Literal(match self.b.constant_index(lane) {
                Some(index) if index < available => index,
                None if self.b.is_undef(lane) && is_frozen => 0,
                None if self.b.is_undef(lane) => ANY_LANE,
                _ => return Err(invalid("a shuffle's mask is not a constant within range")),
            }));
        }
        Ok(self.b.emit(Op::VectorShuffle, ty, &operands))
    }
}
