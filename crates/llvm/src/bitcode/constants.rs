//! Reads constants and constant expressions, which name values by absolute position.

use spirel_core::Result;

use super::function::{binary_op, cast_op, predicate};
use super::stream::Block;
use super::{Reader, damaged, signed};
use crate::model::{Flags, Node, Opcode, Type, Value, ValueKind};

mod code {
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_ELEMENT: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const COMPARE: u64 = 17;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const IN_BOUNDS_ELEMENT: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const DATA: u64 = 22;
    pub const ELEMENT_WITH_INDEX: u64 = 24;
    pub const NEGATE: u64 = 25;
    pub const POISON: u64 = 26;
    pub const ASSEMBLY: u64 = 30;
    pub const ELEMENT_WITH_RANGE: u64 = 31;
    pub const ELEMENT: u64 = 32;
}

impl Reader<'_> {
    pub(super) fn constant_block(&mut self, mut block: Block) -> Result<()> {
        let mut ty = Type::VOID;
        while self.next_record(&mut block)? {
            if self.record.code == code::SET_TYPE {
                ty = self.ty()?;
            } else {
                let node = self.constant(ty)?;
                self.define(node)?;
            }
        }
        Ok(())
    }

    fn constant(&mut self, ty: Type) -> Result<Node> {
        let plain = |kind: ValueKind| Node::new(kind, ty, &[]);
        Ok(match self.record.code {
            code::NULL => plain(ValueKind::Null),
            code::UNDEF | code::POISON => plain(ValueKind::Undef),
            code::ASSEMBLY => plain(ValueKind::Unsupported("inline assembly")),
            code::BLOCK_ADDRESS => plain(ValueKind::Unsupported("`blockaddress`")),
            code::INTEGER | code::WIDE_INTEGER | code::FLOAT => {
                let decode = if self.record.code == code::FLOAT { std::convert::identity } else { signed };
                let limbs = self.record.rest().iter().copied().map(decode);
                // A number with a vector type is a splat.
                let scalar = self.module.scalar(self.module.types.scalar(ty), limbs);
                match self.module.types.lanes(ty) {
                    Some(lanes) => {
                        Node::new(ValueKind::Aggregate, ty, &vec![self.module.add(scalar); lanes as usize])
                    }
                    None => scalar,
                }
            }
            code::STRING | code::C_STRING | code::DATA => {
                let element =
                    self.module.types.part(ty, 0).ok_or_else(|| damaged("data has a scalar type"))?;
                let end = (self.record.code == code::C_STRING).then_some(0);
                let elements = self.record.rest().iter().copied().chain(end);
                let operands =
                    elements.map(|bits| self.module.add(self.module.scalar(element, [bits]))).collect();
                Node { operands, ..plain(ValueKind::Aggregate) }
            }
            code::AGGREGATE => {
                let operands =
                    (0..self.record.rest().len()).map(|_| self.absolute()).collect::<Result<_>>()?;
                Node { operands, ..plain(ValueKind::Aggregate) }
            }
            _ => self.expression(ty)?,
        })
    }

    fn expression(&mut self, ty: Type) -> Result<Node> {
        let (opcode, operands) = match self.record.code {
            code::BINARY => {
                let op = binary_op(&self.module.types, ty, self.record.take()?)?;
                (Opcode::Binary(op), vec![self.absolute()?, self.absolute()?])
            }
            code::NEGATE => {
                self.record.take()?;
                (Opcode::Negate, vec![self.absolute()?])
            }
            code::CAST => (Opcode::Cast(cast_op(self.record.take()?)?), vec![self.typed_absolute()?]),
            code::COMPARE => {
                let operands = vec![self.typed_absolute()?, self.absolute()?];
                (Opcode::Compare(predicate(self.record.take()?)?), operands)
            }
            code::SELECT => (Opcode::Select, vec![self.absolute()?, self.absolute()?, self.absolute()?]),
            code::EXTRACT_ELEMENT => {
                (Opcode::ExtractElement, vec![self.typed_absolute()?, self.typed_absolute()?])
            }
            code::INSERT_ELEMENT => {
                (Opcode::InsertElement, vec![self.absolute()?, self.absolute()?, self.typed_absolute()?])
            }
            code::SHUFFLE => (Opcode::Shuffle, vec![self.absolute()?, self.absolute()?, self.absolute()?]),
            code::RESIZING_SHUFFLE => {
                (Opcode::Shuffle, vec![self.typed_absolute()?, self.absolute()?, self.absolute()?])
            }
            code::PLAIN_ELEMENT
            | code::IN_BOUNDS_ELEMENT
            | code::ELEMENT_WITH_INDEX
            | code::ELEMENT_WITH_RANGE
            | code::ELEMENT => return self.element_expression(ty),
            _ => return Ok(Node::new(ValueKind::Unsupported("a constant of an unknown kind"), ty, &[])),
        };
        Ok(Node::new(ValueKind::Expression(opcode), ty, &operands))
    }

    fn element_expression(&mut self, ty: Type) -> Result<Node> {
        let mut node = Node::new(ValueKind::Expression(Opcode::Element(self.ty()?)), ty, &[]);
        let in_bounds = match self.record.code {
            code::PLAIN_ELEMENT => false,
            code::IN_BOUNDS_ELEMENT => true,
            _ => self.record.take()? & 1 == 1,
        };
        node.flags = Flags::IN_BOUNDS.only_if(in_bounds);
        if self.record.code == code::ELEMENT_WITH_RANGE {
            let width = self.record.take()?;
            self.skip_range(width)?;
        }
        while !self.record.is_empty() {
            node.operands.push(self.typed_absolute()?);
        }
        Ok(node)
    }

    pub(super) fn absolute(&mut self) -> Result<Value> {
        let position = self.record.take()?;
        Ok(self.value_at(position, None))
    }

    pub(super) fn typed_absolute(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let position = self.record.take()?;
        Ok(self.value_at(position, Some(ty)))
    }
}
