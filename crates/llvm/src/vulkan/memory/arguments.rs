//! Receives a kernel's arguments, and describes how the host passes each.
//!
//! Values and addresses are push constants if they all fit, and otherwise lie in one uniform buffer, after the bindings
//! of the arguments. The length of a `local` array is a specialisation constant.

use spirel_core::Result;
use spirel_core::grammar::{
    ClspvReflection as Reflect, Decoration, FunctionParameterAttribute as Attribute, Op, StorageClass,
};
use spirel_ir::{Block, Id};

use super::regions::{Kind, Regions};
use super::values::{concatenate, field, join, scalars};
use crate::builder::{Builder, Memory};
use crate::vulkan::bindings::{PUSH_CONSTANT_BYTES, WordBlock};
use crate::vulkan::images::argument_kind;
use crate::vulkan::reflection::{ArgumentInfo, Record, has_attribute};
use crate::vulkan::shader::Scope;

/// The size of a uniform buffer that every device has.
const MAX_BYTES: u64 = 16384;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    /// A value of this type.
    Value(Id),
    /// A pointer to a copy of a value of this type.
    Copy(Id),
    Address,
    Buffer,
    Local,
    Handle(Reflect),
}

fn passing(b: &Builder, scope: &Scope<'_>, param: Id) -> Result<Passing> {
    let ty = b.ty(param);
    Ok(match b.storage_class(param) {
        Some(_) if has_attribute(b, param, Attribute::ByVal) => Passing::Copy(b.pointee(param)),
        Some(StorageClass::Workgroup) => Passing::Local,
        Some(StorageClass::Function) => {
            return Err(scope.origins.refuse(b, "an argument that points into private memory"));
        }
        Some(_) if scope.device.has_addresses => Passing::Address,
        Some(_) => Passing::Buffer,
        None if b.is_aggregate(ty) || b.width(ty) > 1 => Passing::Value(ty),
        None if b.op(ty) == Op::TypePipe => return Err(scope.origins.refuse(b, "a pipe")),
        None => Passing::Handle(
            argument_kind(b, ty)
                .ok_or_else(|| scope.origins.refuse(b, format!("an argument of {}", b.op(ty))))?,
        ),
    })
}

/// Takes the parameters from the current function. Gives those that are buffer device addresses, each with its value.
pub fn receive(b: &mut Builder, scope: &mut Scope<'_>, regions: &mut Regions) -> Result<Vec<(Id, Id)>> {
    let params = std::mem::take(&mut b.function.params);
    let body = std::mem::take(&mut b.function[Block::ENTRY].body);
    (b.block, b.debug_loc) = (Block::ENTRY, b.debug_loc(b.function[Block::ENTRY].terminator));
    let passings = params.iter().map(|&param| passing(b, scope, param)).collect::<Result<Vec<_>>>()?;
    let (set, count) = (scope.module.argument_set, params.len() as u32);
    scope.kernel.bindings.argument_count = count;

    let (mut places, end) = pack(b, &passings, scope.kernel.bindings.push_end(scope.module));
    let mut uniform = None;
    if end > PUSH_CONSTANT_BYTES.into() {
        let (moved, end) = pack(b, &passings, 0);
        if end > MAX_BYTES {
            return Err(scope
                .origins
                .refuse(b, format!("a kernel with more than {MAX_BYTES} bytes of arguments")));
        }
        (places, uniform) = (moved, Some(WordBlock::uniform([set, count])));
    }
    let mut addresses = Vec::new();
    for (((param, passing), [offset, size]), ordinal) in params.into_iter().zip(passings).zip(places).zip(0..)
    {
        let content = Some(b.pointee(param)).filter(|ty| ty.is_some()).unwrap_or(b.ty(param));
        let is_pointer = matches!(passing, Passing::Address | Passing::Buffer | Passing::Local);
        let info = Some(ArgumentInfo::new(b, param, content, is_pointer));
        let record = match (passing, uniform.is_some()) {
            (Passing::Handle(inst), _) => Record::new(inst, &[ordinal, set, ordinal]),
            (Passing::Buffer, _) => Record::new(Reflect::ArgumentStorageBuffer, &[ordinal, set, ordinal]),
            // The regions complete it, once they know the size of its elements.
            (Passing::Local, _) => Record::new(Reflect::ArgumentWorkgroup, &[ordinal]),
            (Passing::Address, false) => {
                Record::new(Reflect::ArgumentPointerPushConstant, &[ordinal, offset, size])
            }
            (Passing::Address, true) => {
                Record::new(Reflect::ArgumentPointerUniform, &[ordinal, set, count, offset, size])
            }
            (_, false) => Record::new(Reflect::ArgumentPodPushConstant, &[ordinal, offset, size]),
            (_, true) => Record::new(Reflect::ArgumentPodUniform, &[ordinal, set, count, offset, size]),
        };
        let records = &mut scope.kernel.bindings.records;
        let position = records.len();
        records.push(Record { info, ..record });
        let block = uniform.as_mut().unwrap_or(&mut scope.kernel.bindings.push_constants);
        match passing {
            Passing::Value(ty) => {
                let value = read(b, block, offset, ty);
                b.replace_all_uses(param, value);
            }
            Passing::Copy(ty) => {
                let variable = copy(b, block, [offset, size], ty);
                b.inherit(param, variable, &[Decoration::Alignment]);
                b.replace_all_uses(param, variable);
                regions.add_root(b, variable, Kind::Array);
            }
            Passing::Address => {
                let ty = b.size_type();
                addresses.push((param, read(b, block, offset, ty)));
                regions.roots.insert(param, (Regions::PHYSICAL, 0));
            }
            Passing::Buffer => {
                let is_restricted = has_attribute(b, param, Attribute::NoAlias);
                regions.add_root(b, param, Kind::Buffer { slot: [set, ordinal], is_restricted });
            }
            Passing::Local => regions.add_root(b, param, Kind::LocalArgument { record: position }),
            Passing::Handle(_) => {}
        }
    }
    b.function[Block::ENTRY].body.extend(body);
    Ok(addresses)
}

/// The offset and size of each argument that is passed as bytes, and the end of the last. Each starts a word.
fn pack(b: &mut Builder, passings: &[Passing], start: u32) -> (Vec<[u32; 2]>, u64) {
    let mut end = u64::from(start);
    let mut place = |passing: &Passing| {
        let ty = match *passing {
            Passing::Value(ty) | Passing::Copy(ty) => ty,
            Passing::Address => b.size_type(),
            _ => return [0; 2],
        };
        let layout = b.layout(ty);
        let offset = end.next_multiple_of(layout.align.clamp(4, 16));
        end = offset + layout.size.min(u32::MAX.into());
        [offset as u32, layout.size as u32]
    };
    (passings.iter().map(&mut place).collect(), end)
}

fn read(b: &mut Builder, block: &mut WordBlock, start: u32, ty: Id) -> Id {
    let mut bits = Vec::new();
    for scalar in scalars(b, ty) {
        let first = start + scalar.offset;
        let step = scalar.size.min(1 << (first | 4).trailing_zeros());
        let piece = |at: u32| {
            let word = block.word(b, at & !3);
            field(b, word, at & 3, step)
        };
        let pieces: Vec<Id> = (first..first + scalar.size).step_by(step as usize).map(piece).collect();
        bits.push(concatenate(b, &pieces));
    }
    join(b, ty, &mut bits.into_iter())
}

/// A private variable that holds the argument. Its size is padded to whole words, like that of every variable.
fn copy(b: &mut Builder, block: &mut WordBlock, [start, size]: [u32; 2], ty: Id) -> Id {
    let variable = b.local(ty);
    for offset in (0..size).step_by(4) {
        let word = block.word(b, start + offset);
        b.store_at(variable, offset.into(), word, Memory::aligned(4));
    }
    variable
}
