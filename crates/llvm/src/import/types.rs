//! Types and address spaces.

use spirel_core::Result;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::text::one_line;
use spirel_ir::{Id, Operand, Operands};

use super::Importer;
use crate::model::{Type, TypeData, invalid, unsupported};

pub fn storage_class(space: u32) -> Result<StorageClass> {
    Ok(match space {
        0 => StorageClass::Function,
        // SYCL's device and host memory are parts of the global memory.
        1 | 5 | 6 => StorageClass::CrossWorkgroup,
        2 => StorageClass::UniformConstant,
        3 => StorageClass::Workgroup,
        4 => StorageClass::Generic,
        // Built-in variables lie here, and are read through private copies.
        7 => StorageClass::Function,
        _ => return Err(unsupported(format!("address space {space}"))),
    })
}

impl Importer<'_, '_> {
    /// The type of a value. SPIR-V has no vectors of pointers, so theirs hold addresses.
    pub(super) fn ty(&mut self, ty: Type) -> Result<Id> {
        if self.types[ty.index()].is_some() {
            return Ok(self.types[ty.index()]);
        }
        let types = &self.source.types;
        let id = match &types[ty] {
            TypeData::Void => self.b.void(),
            TypeData::Int(width) => self.b.int_type(*width),
            TypeData::Float(width) => self.b.float_type(*width),
            TypeData::Pointer(space) => return Ok(self.b.opaque_pointer(storage_class(*space)?)),
            TypeData::Vector(element, lanes) => {
                let element = if types.address_space(*element).is_some() {
                    self.b.size_type()
                } else {
                    self.ty(*element)?
                };
                self.b.vector_type(element, *lanes)
            }
            TypeData::Array(element, length) => {
                let element = self.member_type(*element)?;
                self.b.array_type(element, *length)
            }
            TypeData::Struct { members, packed } => {
                let members =
                    members.iter().map(|&member| self.member_type(member)).collect::<Result<Vec<Id>>>()?;
                self.b.struct_type(&members, *packed)
            }
            TypeData::Target { name, types, numbers } => self.handle_type(name, types, numbers)?,
            TypeData::Other(name) => return Err(unsupported(format!("a value of the type `{name}`"))),
            TypeData::Function { .. } | TypeData::Metadata => {
                return Err(invalid("a value cannot have this type"));
            }
        };
        self.types[ty.index()] = id;
        Ok(id)
    }

    /// The type of an aggregate's member or a variable's content.
    pub(super) fn member_type(&mut self, ty: Type) -> Result<Id> {
        if ty == Type::VOID {
            return Err(invalid("`void` has no size"));
        }
        let ty = self.ty(ty)?;
        Ok(self.b.member_type(ty))
    }

    /// `target("spirv.X", …)` is `OpTypeX` with those operands.
    fn handle_type(&mut self, name: &str, types: &[Type], numbers: &[u32]) -> Result<Id> {
        let mut operands = Operands::new();
        for &ty in types {
            operands.push(self.ty(ty)?.into());
        }
        operands.extend(numbers.iter().copied().map(Operand::Literal));
        let op = match (name, types.len(), numbers.len()) {
            ("spirv.Image", 1, 6 | 7) => Op::TypeImage,
            ("spirv.SampledImage", 1, 6 | 7) => {
                let image = self.b.handle_type(Op::TypeImage, &operands);
                return Ok(self.b.handle_type(Op::TypeSampledImage, &[image.into()]));
            }
            ("spirv.Sampler", 0, 0) => Op::TypeSampler,
            ("spirv.Event", 0, 0) => Op::TypeEvent,
            ("spirv.DeviceEvent", 0, 0) => Op::TypeDeviceEvent,
            ("spirv.Queue", 0, 0) => Op::TypeQueue,
            ("spirv.ReserveId", 0, 0) => Op::TypeReserveId,
            ("spirv.Pipe", 0, 1) => Op::TypePipe,
            _ => return Err(unsupported(format!("the target type `{}`", one_line(name)))),
        };
        Ok(self.b.handle_type(op, &operands))
    }
}
