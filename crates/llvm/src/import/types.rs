//! Imports types.

use spirel_core::Result;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::text::one_line;
use spirel_ir::{Id, Operand, Operands};

use super::Importer;
use crate::model::{Type, TypeData, invalid, unsupported};

impl Importer<'_, '_> {
    pub(super) fn storage_class(&self, space: u32) -> Result<StorageClass> {
        self.origins.storage_class(self.b, space)
    }

    /// Refuses to look at the bits of a pointer that is not as wide here as the module takes it to be.
    pub(super) fn check_pointer_width(&self, ty: Type) -> Result<()> {
        match self.source.types.address_space(ty) {
            Some(space @ ..32) if self.b.target.odd_spaces >> space & 1 == 1 => Err(unsupported(format!(
                "a pointer into address space {space}, which has another width there, in memory or made from an integer"
            ))),
            _ => Ok(()),
        }
    }

    /// Casts a pointer to the generic address space if `ty` is there.
    pub(super) fn widen(&mut self, pointer: Id, ty: Id) -> Id {
        let class = self.b.class(ty);
        if class == StorageClass::Generic {
            self.b.change_class(pointer, class).unwrap_or(pointer)
        } else {
            pointer
        }
    }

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
            TypeData::Pointer(space) => {
                let class = self.storage_class(*space)?;
                return Ok(self.b.opaque_pointer(class));
            }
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
        self.check_pointer_width(ty)?;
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
