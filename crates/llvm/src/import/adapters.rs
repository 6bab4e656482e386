//! The entry points of kernels whose pointers are flat.
//!
//! Such a kernel takes arguments that OpenCL's host cannot pass. So it is imported as an ordinary function, and an
//! *adapter* becomes the entry point, which converts each argument and calls it.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, FunctionParameterAttribute, Op, StorageClass};
use spirel_ir::Id;

use super::Importer;
use super::memory::check_access_size;
use crate::builder::{Builder, Ids, Memory};
use crate::model::{Attribute, Attributes, Function, Opcode, Type, TypeData, Value, unsupported};
use crate::target::Dialect;

/// An aggregate with more members is not split.
const MAX_MEMBERS: u64 = 64;

/// How the host passes one parameter, of which `Id`s are the adapter's own.
enum Passing {
    Direct(Id),
    /// The address of a copy.
    InMemory(Id),
    /// One argument for each member.
    Split(Vec<Id>),
}

impl Importer<'_, '_> {
    pub(super) fn is_adapted(&self, function: &Function) -> bool {
        self.origins.is_flat && function.is_kernel
    }

    pub(super) fn adapter(&mut self, kernel: &Function) -> Result<Id> {
        let mut params = Vec::new();
        let mut passings = Vec::new();
        for (position, &(param, attributes)) in kernel.params.iter().enumerate() {
            let passing = self.passing(kernel, param, attributes)?;
            match &passing {
                &(Passing::Direct(own) | Passing::InMemory(own)) => {
                    self.describe_parameter(kernel, position, own);
                    params.push(own);
                }
                Passing::Split(members) => params.extend(members),
            }
            passings.push((passing, self.ty(self.source[param].ty)?));
        }
        let (callee, void) = (self.values[kernel.value.index()], self.b.void());
        Ok(self.root(void, params, |b| {
            let args = passings.iter().map(|(passing, ty)| argument(b, passing, *ty));
            let args: Ids = [callee].into_iter().chain(args).collect();
            b.apply(Op::FunctionCall, void, &args)
        }))
    }

    fn passing(&mut self, kernel: &Function, param: Value, attributes: Attributes) -> Result<Passing> {
        let (types, ty) = (&self.source.types, self.source[param].ty);
        if attributes.has(Attribute::BY_VALUE) || attributes.has(Attribute::BY_REFERENCE) {
            return self.by_value(attributes.pointee).map(Passing::Direct);
        }
        if !matches!(types[ty], TypeData::Array(..) | TypeData::Struct { .. }) {
            return self.scalar(ty, false).map(Passing::Direct);
        }
        let Some(addresses) = self.addresses_in(kernel, param)? else {
            return self.by_value(ty).map(Passing::InMemory);
        };
        let members = (0..)
            .zip(addresses)
            .map(|(index, is_address)| self.scalar(types.part(ty, index).unwrap_or_default(), is_address));
        members.collect::<Result<_>>().map(Passing::Split)
    }

    /// For each member of an aggregate, whether it is an integer that holds an address. Gives nothing if the aggregate
    /// has no pointer, and so can be passed whole. rustc passes a slice as `[2 x i64]`.
    fn addresses_in(&self, kernel: &Function, param: Value) -> Result<Option<Vec<bool>>> {
        let (source, ty) = (self.source, self.source[param].ty);
        let count = source.types.count(ty).filter(|&count| count <= MAX_MEMBERS).unwrap_or(0);
        let body = || kernel.blocks.iter().flatten().map(|&value| (value, &source[value]));
        let mut addresses = vec![false; count as usize];
        let mut pending: Vec<Value> = body()
            .filter(|(_, node)| node.opcode() == Some(Opcode::Cast(Op::ConvertUToPtr)))
            .map(|(_, node)| node.operands[0])
            .collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            let node = &source[value];
            match (node.opcode(), &node.numbers[..]) {
                (Some(Opcode::Phi | Opcode::Select | Opcode::Freeze), _) if seen.insert(value) => {
                    pending.extend(&node.operands);
                }
                (Some(Opcode::ExtractValue), &[index]) if node.operands[0] == param && count > 0 => {
                    addresses[index as usize] = true;
                }
                _ => {}
            }
        }
        let word = TypeData::Int(self.b.target.pointer_width);
        let may_be_slice = self.b.target.dialect != Dialect::Spir
            && matches!(source.types[ty], TypeData::Array(element, 2) if source.types[element] == word);
        if may_be_slice
            && body().any(|(_, node)| {
                node.operands.contains(&param) && node.opcode() != Some(Opcode::ExtractValue)
            })
        {
            let error = unsupported("an argument that may be a slice, and whose parts cannot be told apart,");
            return Err(
                error.with_help("compile the kernel with optimisation, or pass a pointer and a length")
            );
        }
        let is_split = may_be_slice || addresses.contains(&true) || count > 0 && source.types.has_pointer(ty);
        Ok(is_split.then_some(addresses))
    }

    /// A parameter for a number or a pointer. The host passes whole bytes, and its pointers are to global memory.
    fn scalar(&mut self, ty: Type, is_address: bool) -> Result<Id> {
        let ty = self.ty(ty)?;
        let passed = match self.b.op(ty) {
            _ if is_address || self.b.is_pointer(ty) && self.b.class(ty) == StorageClass::Generic => {
                self.b.opaque_pointer(StorageClass::CrossWorkgroup)
            }
            Op::TypeBool | Op::TypeInt if self.b.width(ty) < 64 => self.b.storage_type(ty),
            _ => ty,
        };
        Ok(self.b.create(Op::FunctionParameter, passed, &[]))
    }

    fn by_value(&mut self, content: Type) -> Result<Id> {
        let content = self.member_type(content)?;
        check_access_size(self.b, content)?;
        let align = self.b.layout(content).align as u32;
        let mut storage = self.b.storage_type(content);
        if self.b.op(storage) != Op::TypeStruct {
            storage = self.b.struct_type(&[storage], false);
        }
        let ty = self.b.pointer_type(StorageClass::Function, storage);
        let param = self.b.create(Op::FunctionParameter, ty, &[]);
        self.b.decorate(param, Decoration::FuncParamAttr, [FunctionParameterAttribute::ByVal.0.into()]);
        self.align(param, align);
        Ok(param)
    }
}

/// The value of type `ty` that the kernel is given.
fn argument(b: &mut Builder, passing: &Passing, ty: Id) -> Id {
    match *passing {
        Passing::Direct(param) => convert(b, param, ty),
        Passing::InMemory(param) => b.load(ty, param, Memory::aligned(1)),
        Passing::Split(ref params) => {
            let member = |(&param, index)| {
                let ty = b.element_type(ty, index);
                let value = convert(b, param, ty);
                b.fit(value, ty)
            };
            let members: Ids = params.iter().zip(0..).map(member).collect();
            b.construct(ty, &members)
        }
    }
}

fn convert(b: &mut Builder, param: Id, ty: Id) -> Id {
    if !b.is_pointer(b.ty(param)) {
        return b.resize(param, ty);
    }
    let class = if b.is_pointer(ty) { b.class(ty) } else { StorageClass::Generic };
    let pointer = b.change_class(param, class).unwrap_or(param);
    if b.is_pointer(ty) {
        return pointer;
    }
    let address = b.address(pointer);
    b.resize(address, ty)
}
