//! LLVM's typing rules: the type that each operation gives, and whether its operands suit it.
//!
//! After [`Module::check`], the importer may index operands and trust their types.

use spirel_core::Result;
use spirel_core::grammar::Op;

use super::{ADDRESS_SPACE_CAST, FLOAT_OPS, INTEGER_PREDICATES};
use super::{Function, Module, Node, Opcode, Type, TypeData, ValueKind, invalid};

impl Module {
    /// Sets the result type of an operation, unless the IR states that type.
    pub fn infer_type(&mut self, node: &mut Node) -> Result<()> {
        let wrong = || invalid("an instruction's operands have the wrong types");
        let operand = |at: usize| node.operands.get(at).map_or(Type::VOID, |&value| self[value].ty);
        let first = operand(0);
        let second = operand(1);
        let third = operand(2);
        let Some(opcode) = node.opcode() else { return Ok(()) };
        node.ty = match opcode {
            Opcode::Binary(_) | Opcode::Negate | Opcode::Freeze => first,
            Opcode::InsertElement | Opcode::InsertValue => first,
            Opcode::Select | Opcode::Modify(_) => second,
            Opcode::Compare(_) => self.types.with_lanes(Type::BOOL, self.types.lanes(first))?,
            Opcode::Element(_) => {
                let lanes = node.operands.iter().find_map(|&value| self.types.lanes(self[value].ty));
                self.types.with_lanes(self.types.scalar(first), lanes)?
            }
            Opcode::ExtractElement => self.types.scalar(first),
            Opcode::Shuffle => self.types.with_lanes(self.types.scalar(first), self.types.lanes(third))?,
            Opcode::ExtractValue => self.types.nested_part(first, &node.numbers).ok_or_else(wrong)?,
            Opcode::CompareExchange => {
                self.types.intern(TypeData::Struct { members: vec![second, Type::BOOL], packed: false })?
            }
            Opcode::Call(signature) => self.types.signature(signature)?.0,
            _ => node.ty,
        };
        Ok(())
    }

    /// Checks every operation, constant and block.
    pub fn check(&mut self) -> Result<()> {
        for value in self.values() {
            if let ValueKind::Expression(_) = self[value].kind {
                // Its operands may not have been known when it was read.
                let mut node = self[value].clone();
                self.infer_type(&mut node)?;
                if node.ty != self[value].ty {
                    return Err(self.locate(value, invalid("a constant expression has the wrong type")));
                }
            }
            if !self.is_well_typed(&self[value]) {
                return Err(self.locate(value, invalid("the operands have the wrong types")));
            }
        }
        for variable in &self.variables {
            if variable.initializer.is_some_and(|value| self[value].ty != variable.content) {
                return Err(self.locate(variable.value, invalid("the initialiser has the wrong type")));
            }
        }
        self.functions.iter().try_for_each(|function| self.check_blocks(function))
    }

    fn check_blocks(&self, function: &Function) -> Result<()> {
        let result = self.types.signature(function.signature)?.0;
        for block in &function.blocks {
            if !block.last().is_some_and(|&last| self[last].is_terminator()) {
                return Err(self.locate(function.value, invalid("a block has no terminator")));
            }
            for &value in block {
                let node = &self[value];
                let is_phi = node.opcode() == Some(Opcode::Phi);
                let names = |test: &dyn Fn(usize) -> bool| node.numbers.iter().any(|&to| test(to as usize));
                let returned = || node.operands.first().map_or(Type::VOID, |&value| self[value].ty);
                let problem = if (is_phi || node.is_terminator()) && names(&|to| to >= function.blocks.len())
                {
                    "the block does not exist"
                } else if node.is_terminator() && names(&|to| to == 0) {
                    "the entry block cannot be branched to"
                } else if node.opcode() == Some(Opcode::Return) && returned() != result {
                    "the returned value has the wrong type"
                } else {
                    continue;
                };
                return Err(self.locate(value, invalid(problem)));
            }
        }
        Ok(())
    }

    fn is_well_typed(&self, node: &Node) -> bool {
        let types = &self.types;
        let operands: smallvec::SmallVec<[Type; 8]> =
            node.operands.iter().map(|&value| self[value].ty).collect();
        let is_int = |ty: Type| matches!(types[types.scalar(ty)], TypeData::Int(_));
        let is_float = |ty: Type| matches!(types[types.scalar(ty)], TypeData::Float(_) | TypeData::Other(_));
        let is_index = |ty: Type| matches!(types[ty], TypeData::Int(_));
        let is_pointer = |ty: Type| matches!(types[ty], TypeData::Pointer(_));
        let is_vector = |ty: Type| types.lanes(ty).is_some();
        let is_data = |ty: Type| !matches!(types[ty], TypeData::Void | TypeData::Function { .. });
        let Some(opcode) = node.opcode() else {
            return match node.kind {
                ValueKind::Aggregate => {
                    types.count(node.ty) == Some(operands.len() as u64)
                        && operands.iter().zip(0..).all(|(&ty, index)| types.part(node.ty, index) == Some(ty))
                }
                ValueKind::Alias => operands[0] == node.ty,
                _ => true,
            };
        };
        match (opcode, &operands[..]) {
            (Opcode::Binary(op), &[a, b]) if FLOAT_OPS.iter().any(|row| row.2 == op) => a == b && is_float(a),
            (Opcode::Binary(_), &[a, b]) => a == b && is_int(a),
            (Opcode::Negate, &[a]) => is_float(a),
            (Opcode::Freeze, &[a]) => is_data(a),
            (Opcode::Compare(op), &[a, b]) if INTEGER_PREDICATES.iter().any(|row| row.2 == op) => {
                a == b && (is_int(a) || types.address_space(a).is_some())
            }
            (Opcode::Compare(_), &[a, b]) => a == b && is_float(a),
            (Opcode::Cast(op), &[from]) => {
                let to = node.ty;
                let points = |ty: Type| types.address_space(ty).is_some();
                let suits = match op {
                    Op::Bitcast => {
                        return from == to
                            || self.bit_size(from).is_some_and(|bits| self.bit_size(to) == Some(bits));
                    }
                    Op::UConvert | Op::SConvert => is_int(from) && is_int(to),
                    Op::FConvert => is_float(from) && is_float(to),
                    Op::ConvertFToU | Op::ConvertFToS => is_float(from) && is_int(to),
                    Op::ConvertPtrToU => points(from) && is_int(to),
                    Op::ConvertUToPtr => is_int(from) && points(to),
                    ADDRESS_SPACE_CAST => points(from) && points(to),
                    _ => is_int(from) && is_float(to),
                };
                suits && types.lanes(from) == types.lanes(to)
            }
            (Opcode::Select, &[test, a, b]) => {
                let shaped = !is_vector(test) || types.lanes(test) == types.lanes(a);
                types.scalar(test) == Type::BOOL && a == b && shaped && is_data(a)
            }
            (Opcode::Element(_), &[base, ref indices @ ..]) => {
                let shaped = |&ty: &Type| !is_vector(ty) || types.lanes(ty) == types.lanes(node.ty);
                types.address_space(base).is_some()
                    && indices.iter().all(|&index| is_int(index))
                    && operands.iter().all(shaped)
            }
            (Opcode::ExtractElement, &[vector, index]) => is_vector(vector) && is_index(index),
            (Opcode::InsertElement, &[vector, element, index]) => {
                is_vector(vector) && types.scalar(vector) == element && is_index(index)
            }
            (Opcode::Shuffle, &[a, b, mask]) => a == b && is_vector(a) && is_vector(mask) && is_int(mask),
            (Opcode::ExtractValue, &[_]) => !node.numbers.is_empty(),
            (Opcode::InsertValue, &[whole, part]) => {
                !node.numbers.is_empty() && types.nested_part(whole, &node.numbers) == Some(part)
            }
            (Opcode::Alloca(_), &[count]) => is_index(count),
            (Opcode::Load, &[pointer]) => is_pointer(pointer) && is_data(node.ty),
            (Opcode::Store | Opcode::Modify(_), &[pointer, value]) => is_pointer(pointer) && is_data(value),
            (Opcode::CompareExchange, &[pointer, old, new]) => {
                is_pointer(pointer) && old == new && (is_index(old) || is_pointer(old))
            }
            (Opcode::Call(signature), &[_, ref args @ ..]) => {
                types.signature(signature).is_ok_and(|(_, params, variadic)| {
                    args.starts_with(params) && (variadic || args.len() == params.len())
                })
            }
            (Opcode::Phi, values) => is_data(node.ty) && values.iter().all(|&ty| ty == node.ty),
            (Opcode::Switch, &[selector, ref cases @ ..]) => {
                is_index(selector)
                    && cases.iter().all(|&ty| ty == selector)
                    && node.operands[1..].iter().all(|&case| self[case].bits().is_some())
            }
            (Opcode::Branch, &[] | &[Type::BOOL]) => true,
            (Opcode::Return | Opcode::Fence | Opcode::Unreachable, _) => true,
            _ => false,
        }
    }

    /// The size of a number or a vector of numbers.
    fn bit_size(&self, ty: Type) -> Option<u32> {
        match self.types[self.types.scalar(ty)] {
            TypeData::Int(bits) | TypeData::Float(bits) => Some(bits * self.types.lanes(ty).unwrap_or(1)),
            _ => None,
        }
    }
}
