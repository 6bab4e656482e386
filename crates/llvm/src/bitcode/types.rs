//! Reads the table of types.

use spirel_core::Result;

use super::stream::Block;
use super::{Reader, damaged};
use crate::model::{Type, TypeData, typed_pointers, unsupported};

mod code {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const INTEGER: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const METADATA: u64 = 16;
    pub const STRUCT: u64 = 18;
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
}

#[rustfmt::skip]
const OTHER_TYPES: &[(u64, &str)] = &[
    (5, "label"), (6, "opaque"), (13, "x86_fp80"), (14, "fp128"), (15, "ppc_fp128"), (17, "x86_mmx"),
    (22, "token"), (23, "bfloat"), (24, "x86_amx"),
];

impl Reader<'_> {
    pub(super) fn type_block(&mut self, mut block: Block) -> Result<()> {
        let mut name = String::new();
        while self.next_record(&mut block)? {
            match self.record.code {
                code::COUNT => {}
                code::NAME => name = self.record.text(),
                _ => {
                    let data = self.type_record(&name)?;
                    self.types.push(self.module.types.intern(data)?);
                }
            }
        }
        Ok(())
    }

    fn type_record(&mut self, name: &str) -> Result<TypeData> {
        let small = |field: u64| u32::try_from(field).unwrap_or(u32::MAX);
        Ok(match self.record.code {
            code::VOID => TypeData::Void,
            code::HALF => TypeData::Float(16),
            code::FLOAT => TypeData::Float(32),
            code::DOUBLE => TypeData::Float(64),
            code::METADATA => TypeData::Metadata,
            code::INTEGER => TypeData::Int(small(self.record.take()?)),
            code::POINTER => TypeData::Pointer(small(self.record.take()?)),
            code::TYPED_POINTER => return Err(typed_pointers()),
            code::ARRAY => {
                let length = self.record.take()?;
                TypeData::Array(self.ty()?, length)
            }
            code::VECTOR => {
                let lanes = self.record.take()?;
                let element = self.ty()?;
                if self.record.optional().is_some_and(|scalable| scalable != 0) {
                    return Err(unsupported("a scalable vector"));
                }
                TypeData::Vector(element, small(lanes))
            }
            code::STRUCT | code::NAMED_STRUCT => {
                let packed = self.record.take()? != 0;
                TypeData::Struct { members: self.remaining_types()?, packed }
            }
            code::FUNCTION => {
                let variadic = self.record.take()? != 0;
                let result = self.ty()?;
                TypeData::Function { result, params: self.remaining_types()?, variadic }
            }
            code::TARGET => {
                let types = (0..self.record.take()?).map(|_| self.ty()).collect::<Result<_>>()?;
                let numbers = self.record.rest().iter().copied().map(small).collect();
                TypeData::Target { name: name.to_owned(), types, numbers }
            }
            other => match OTHER_TYPES.iter().find(|row| row.0 == other) {
                Some(row) => TypeData::Other(row.1),
                None => return Err(damaged("a type is of an unknown kind")),
            },
        })
    }

    fn remaining_types(&mut self) -> Result<Vec<Type>> {
        (0..self.record.rest().len()).map(|_| self.ty()).collect()
    }
}
