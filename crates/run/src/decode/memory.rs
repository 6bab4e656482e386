//! Variables, pointers, loads, stores and atomics.

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{FPRoundingMode, Glsl, Op, OpenCl, StorageClass};
use spirel_core::scalar::Operation;

use super::{Decoder, first, ill_typed, result_id};
use crate::Cell;
use crate::address::Addressing;
use crate::arithmetic::Arithmetic;
use crate::code::{Action, ElementCopy, Index, Numbers, Span, Update, Variable};
use crate::module::{Global, RUNTIME_DESCRIPTORS, unsupported};
use crate::types::{Kind, Leaf, Scalar, TypeId};

/// What a pointer points at.
#[derive(Clone, Copy)]
pub(super) struct Pointee {
    pub ty: TypeId,
    /// Whether that is an array of buffers, each of which is a region.
    is_descriptors: bool,
}

impl<'a> Decoder<'a> {
    pub(super) fn global(&mut self, index: usize) -> Result<()> {
        let module = self.module;
        let Global { id, class, pointee, initializer } = module.globals[index];
        let ty = &module.types[pointee];
        let resources = self.resources.iter().filter(|resource| resource.id == id);
        if matches!(
            class,
            StorageClass::Uniform
                | StorageClass::StorageBuffer
                | StorageClass::PushConstant
                | StorageClass::ShaderRecordBufferKHR
        ) {
            let key = ill_typed(resources.clone().next())?.key;
            let slot = self.slot(id)?;
            self.code.buffers.push((slot, key));
            self.pointees
                .insert(id, Pointee { ty: pointee, is_descriptors: matches!(ty.kind, Kind::Array(_)) });
            return Ok(());
        }
        if let Kind::Opaque(error) = ty.kind {
            return Err(error.into());
        }
        self.pointees.insert(id, Pointee { ty: pointee, is_descriptors: false });
        let runtime = module
            .types
            .runtime_array(pointee)
            .map_or(0, |(elements, _)| elements.stride.saturating_mul(RUNTIME_DESCRIPTORS));
        let mut initial = Vec::new();
        if let Some(initializer) = initializer {
            let cells =
                module.value(initializer).ok_or_else(|| unsupported(format!("the initializer of %{id}")))?;
            initial.extend(self.leaves(pointee)?.iter().copied().zip(cells.iter().copied()));
        }
        self.add_variable(id, index, class, pointee, ty.size.max(runtime))?.initial = initial;
        // Workgroup blocks all start at one address, so a later one is merged into the first.
        let is_block =
            |variable: &Variable| variable.class == StorageClass::Workgroup && module.is_block(variable.id);
        if let Some((last, earlier)) = self.code.variables.split_last_mut().filter(|(last, _)| is_block(last))
            && let Some(first) = earlier.iter_mut().find(|variable| is_block(variable))
        {
            first.size = first.size.max(last.size);
            first.initial.append(&mut last.initial);
            let (address, slot) = (module.addressing.start_of(first.region), self.slot(id)?);
            self.code.registers[slot as usize] = Cell::exact(address);
            self.code.variables.pop();
        }
        Ok(())
    }

    pub(super) fn pointee(&self, pointer: u32) -> Result<Pointee> {
        match (self.pointees.get(&pointer), self.kind_of(pointer)?) {
            (Some(&pointee), _) => Ok(pointee),
            (None, &Kind::Pointer { pointee: ty, .. }) => Ok(Pointee { ty, is_descriptors: false }),
            (None, &Kind::Opaque(error)) => Err(error.into()),
            _ => ill_typed(None),
        }
    }

    pub(super) fn is_untyped(&self, pointer: u32) -> bool {
        let view = &self.module.view;
        view.type_of(pointer)
            .and_then(|ty| view.definition(ty))
            .is_some_and(|(op, _)| op == Op::TypeUntypedPointerKHR)
    }

    /// The type in memory of a value of type `ty` that is accessed through `pointer`. Where an untyped pointer was made
    /// by indexing a matrix, it keeps that matrix's layout.
    fn accessed(&self, pointer: u32, ty: TypeId) -> Result<TypeId> {
        let (known, types) = (self.pointee(pointer)?.ty, &self.module.types);
        let is_laid_out = types.scalar(known).is_some() && types.name(known) == types.name(ty);
        Ok(if self.is_untyped(pointer) && !is_laid_out { ty } else { known })
    }

    pub(super) fn inherit_pointee(&mut self, pointer: u32, from: u32) {
        if let Some(&pointee) = self.pointees.get(&from) {
            self.pointees.insert(pointer, pointee);
        }
    }

    /// Gives a function's variable its region, and returns the address.
    fn local(&mut self, id: u32) -> Result<u64> {
        let pointee = self.pointee(id)?.ty;
        let ty = &self.module.types[pointee];
        if let Kind::Opaque(error) = ty.kind {
            return Err(error.into());
        }
        let region =
            self.add_variable(id, self.variable_count, StorageClass::Function, pointee, ty.size)?.region;
        self.variable_count += 1;
        self.emit(Action::Forget { region });
        Ok(self.module.addressing.start_of(region))
    }

    /// Makes each parameter that is passed by value point at a copy.
    pub(super) fn copy_arguments(&mut self, function: u32) -> Result<()> {
        let module = self.module;
        for parameter in self.parameters(function)?.into_iter().filter(|&id| module.is_by_value(id)) {
            let (address, source) = (self.local(parameter)?, self.span(parameter)?);
            let size = self.constant(module.types[self.pointee(parameter)?.ty].size.into());
            let target = self.constant(address);
            self.emit(Action::CopyBytes { target, source: source.slot, size });
            self.copy(source, [target])?;
        }
        Ok(())
    }

    pub(super) fn memory(&mut self, inst: Inst<'a>) -> Result<()> {
        match (inst.op(), inst.operands()) {
            (op @ Op::Variable, [_, initializer @ ..])
            | (op @ Op::UntypedVariableKHR, [_, _, initializer @ ..]) => {
                let id = result_id(inst)?;
                if op == Op::UntypedVariableKHR {
                    self.pointees.insert(
                        id,
                        Pointee { ty: self.module.ty(inst.operands()[1])?, is_descriptors: false },
                    );
                }
                let (address, slot) = (self.local(id)?, self.slot(id)?);
                self.code.registers[slot as usize] = Cell::exact(address);
                for &value in initializer {
                    self.store_value(id, value)?;
                }
            }
            (Op::UntypedVariableKHR, _) => {
                return Err(unsupported("an untyped variable without a data type"));
            }
            (Op::Load, &[pointer, ..]) => self.load(result_id(inst)?, pointer)?,
            (Op::Store, &[pointer, value, ..]) => self.store_value(pointer, value)?,
            (Op::CopyMemory, &[target, source, ..]) => {
                let ty = self.pointee(if self.is_untyped(source) { target } else { source })?.ty;
                let leaves = self.leaves(self.accessed(source, ty)?)?;
                let (value, pointer) = (self.temporary(leaves.len() as u32)?, self.slot(source)?);
                self.emit(Action::Load { result: value.slot, pointer, leaves });
                self.store(target, value, ty)?;
            }
            (Op::CopyMemorySized, &[target, source, size, ..]) => {
                let (target, source, size) = (self.slot(target)?, self.slot(source)?, self.slot(size)?);
                self.emit(Action::CopyBytes { target, source, size });
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[base, ref indexes @ ..]) => {
                self.chain(result_id(inst)?, base, self.pointee(base)?, None, indexes)?;
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[base, element, ref indexes @ ..]) => {
                let element =
                    self.index(element, self.pointer_stride(base, self.pointee(base)?.ty)?.into())?;
                self.chain(result_id(inst)?, base, self.pointee(base)?, Some(element), indexes)?;
            }
            (
                Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR,
                &[ty, base, ref indexes @ ..],
            ) => {
                self.chain(result_id(inst)?, base, self.viewed(base, ty)?, None, indexes)?;
            }
            (
                Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR,
                &[ty, base, element, ref indexes @ ..],
            ) => {
                let pointee = self.viewed(base, ty)?;
                let element = self.index(element, self.pointer_stride(base, pointee.ty)?.into())?;
                self.chain(result_id(inst)?, base, pointee, Some(element), indexes)?;
            }
            (Op::SizeOf, &[pointer]) => {
                let size = self.constant(self.module.types[self.pointee(pointer)?.ty].size.into());
                let result = self.result(inst)?;
                self.copy(result, [size])?;
            }
            (op @ Op::ArrayLength, &[block, _]) | (op @ Op::UntypedArrayLengthKHR, &[_, block, _]) => {
                let ty = if op == Op::ArrayLength {
                    self.pointee(block)?.ty
                } else {
                    self.module.ty(inst.operands()[0])?
                };
                let (elements, offset) = ill_typed(self.module.types.runtime_array(ty))?;
                let (result, pointer) = (self.result(inst)?.slot, self.slot(block)?);
                self.emit(Action::ArrayLength { result, pointer, offset, stride: elements.stride.max(1) });
            }
            (Op::GenericCastToPtrExplicit, &[pointer, class]) => {
                let (result, pointer) = (self.result(inst)?.slot, self.slot(pointer)?);
                self.emit(Action::Narrow { result, pointer, class: StorageClass(class) });
            }
            (op @ (Op::PtrEqual | Op::PtrNotEqual), &[a, b]) => {
                let (result, operands) =
                    (self.numbers(result_id(inst)?)?, [self.numbers(a)?, self.numbers(b)?]);
                self.lanewise(
                    if op == Op::PtrEqual { Op::IEqual } else { Op::INotEqual },
                    result,
                    &operands,
                )?;
            }
            (Op::PtrDiff, &[a, b]) => {
                let stride =
                    if self.is_untyped(a) { 1 } else { self.pointer_stride(a, self.pointee(a)?.ty)? };
                let (result, a, b) = (self.numbers(result_id(inst)?)?, self.numbers(a)?, self.numbers(b)?);
                let (gap, stride) =
                    (Numbers { span: self.temporary(1)?, ..a }, Span::one(self.constant(stride.into())));
                self.lanewise(Op::ISub, gap, &[a, b])?;
                self.lanewise(Op::SDiv, gap, &[gap, Numbers { span: stride, ..a }])?;
                self.lanewise(Op::SConvert, result, &[gap])?;
            }
            (op, _) => return Err(unsupported(op)),
        }
        Ok(())
    }

    pub(super) fn load(&mut self, id: u32, pointer: u32) -> Result<()> {
        let (result, leaves) =
            (self.span(id)?, self.leaves(self.accessed(pointer, self.module.type_of(id)?)?)?);
        let pointer = self.slot(pointer)?;
        let leaves = ill_typed(Some(leaves).filter(|leaves| leaves.len() == result.len as usize))?;
        self.emit(Action::Load { result: result.slot, pointer, leaves });
        Ok(())
    }

    fn store_value(&mut self, pointer: u32, value: u32) -> Result<()> {
        let span = self.span(value)?;
        self.store(pointer, span, self.module.type_of(value)?)
    }

    pub(super) fn store(&mut self, pointer: u32, value: Span, ty: TypeId) -> Result<()> {
        let (leaves, pointer) = (self.leaves(self.accessed(pointer, ty)?)?, self.slot(pointer)?);
        let leaves = ill_typed(Some(leaves).filter(|leaves| leaves.len() == value.len as usize))?;
        self.emit(Action::Store { value: value.slot, pointer, leaves });
        Ok(())
    }

    /// What an untyped access chain takes `base` to point at.
    fn viewed(&self, base: u32, ty: u32) -> Result<Pointee> {
        let ty = self.module.ty(ty)?;
        let is_descriptors =
            self.pointee(base)?.is_descriptors && matches!(self.module.types[ty].kind, Kind::Array(_));
        Ok(Pointee { ty, is_descriptors })
    }

    fn pointer_stride(&self, pointer: u32, pointee: TypeId) -> Result<u32> {
        match self.kind_of(pointer)? {
            &Kind::Pointer { stride: Some(stride), .. } => Ok(stride),
            _ => Ok(self.module.types[pointee].size),
        }
    }

    fn index(&mut self, id: u32, stride: i64) -> Result<Index> {
        let Numbers { span, scalar } = self.numbers(id)?;
        Ok(Index { slot: span.slot, width: scalar.lane().width(), stride, limit: None, is_descriptor: false })
    }

    fn chain(
        &mut self,
        id: u32,
        base: u32,
        pointee: Pointee,
        element: Option<Index>,
        path: &[u32],
    ) -> Result<()> {
        let module = self.module;
        let Pointee { mut ty, mut is_descriptors } = pointee;
        // From an address, an index may run past its array into the rest of the buffer.
        let class = module.view.pointer_of(base).map(|pointer| pointer.class);
        let is_physical = module.is_physical || class == Some(StorageClass::PhysicalStorageBuffer);
        let (mut offset, mut indexes) = (0i64, Vec::from_iter(element));
        for &index in path {
            let known = module.index(index).and_then(|index| u32::try_from(index).ok());
            if let Some((part, step)) =
                known.and_then(|index| module.types.part(ty, index)).filter(|_| !is_descriptors)
            {
                (ty, offset) = (part, offset + i64::from(step));
                continue;
            }
            let elements = match module.types[ty].kind {
                Kind::Opaque(error) => return Err(error.into()),
                _ => ill_typed(module.types[ty].elements())?,
            };
            let mut index = self.index(index, elements.stride.into())?;
            ty = elements.ty;
            if is_descriptors {
                let addressing = module.addressing;
                let apart = addressing.start_of(Addressing::resource_region(self.descriptors_in(ty)))
                    - addressing.start_of(Addressing::resource_region(0));
                let limit = elements.count.or(Some(RUNTIME_DESCRIPTORS));
                index = Index { stride: apart as i64, limit, is_descriptor: true, ..index };
                is_descriptors = matches!(module.types[ty].kind, Kind::Array(_));
            } else if !is_physical {
                index.limit = elements.count.or(Some(u32::MAX));
            }
            indexes.push(index);
        }
        self.pointees.insert(id, Pointee { ty, is_descriptors });
        let (result, base) = (self.slot(id)?, self.slot(base)?);
        self.emit(Action::Chain { result, base, offset, indexes: indexes.into() });
        Ok(())
    }

    fn descriptors_in(&self, mut ty: TypeId) -> usize {
        let mut count = 1;
        while let Kind::Array(elements) = self.module.types[ty].kind {
            (ty, count) = (elements.ty, count * elements.count.unwrap_or(RUNTIME_DESCRIPTORS) as usize);
        }
        count
    }

    /// OpenCL.std's `vload` and `vstore` families. The `half` ones convert.
    pub(super) fn vector_access(&mut self, id: u32, inst: OpenCl, operands: &[u32]) -> Result<()> {
        let is_load =
            matches!(inst, OpenCl::vloadn | OpenCl::vload_half | OpenCl::vload_halfn | OpenCl::vloada_halfn);
        let is_aligned =
            matches!(inst, OpenCl::vloada_halfn | OpenCl::vstorea_halfn | OpenCl::vstorea_halfn_r);
        let (value, rest) = if is_load { (id, operands) } else { (first::<1>(operands)?[0], &operands[1..]) };
        let ([position, base], value) = (first(rest)?, self.numbers(value)?);
        let rounding = rest.get(2).filter(|_| !is_load).map(|&mode| FPRoundingMode(mode));

        let (ty, count) = (self.pointee(base)?.ty, value.span.len);
        let converts = !matches!(inst, OpenCl::vloadn | OpenCl::vstoren);
        let stored = if converts {
            Numbers { span: self.temporary(count)?, scalar: Scalar::Float(16) }
        } else {
            value
        };
        let size = stored.scalar.size();
        let stride = size * if is_aligned { count.next_power_of_two() } else { count };
        let (pointer, base, index) =
            (self.temporary(1)?.slot, self.slot(base)?, self.index(position, stride.into())?);
        self.emit(Action::Chain { result: pointer, base, offset: 0, indexes: [index].into() });
        let leaves = (0..count).map(|lane| Leaf { offset: lane * size, size, ty }).collect();
        if is_load {
            self.emit(Action::Load { result: stored.span.slot, pointer, leaves });
            return if converts { self.lanewise(Op::FConvert, value, &[stored]) } else { Ok(()) };
        }
        if converts {
            self.apply(
                Arithmetic::conversion(Op::FConvert, stored.scalar, value.scalar, rounding, false),
                stored,
                &[value],
            )?;
        }
        self.emit(Action::Store { value: stored.span.slot, pointer, leaves });
        Ok(())
    }

    /// The stride applies to the side that is not in workgroup memory.
    pub(super) fn async_copy(&mut self, inst: Inst<'a>) -> Result<()> {
        let ([scope, target, source], rest) = (first(inst.operands())?, &inst.operands()[3..]);
        let (size, [count, stride, event]) = match inst.op() {
            Op::GroupAsyncCopy => {
                (self.constant(self.module.types[self.pointee(target)?.ty].size.into()), first(rest)?)
            }
            _ => (self.slot(first::<1>(rest)?[0])?, first(&rest[1..])?),
        };
        let mut strides = [self.slot(stride)?, self.constant(1)];
        if matches!(self.kind_of(target)?, Kind::Pointer { class: StorageClass::Workgroup, .. }) {
            strides.reverse();
        }
        let (pointers, count) = ([self.slot(target)?, self.slot(source)?], self.slot(count)?);
        let is_workgroup = self.is_workgroup_scope(scope)?;
        self.emit(Action::CopyElements(Box::new(ElementCopy {
            pointers,
            strides,
            size,
            count,
            is_workgroup,
        })));
        let (result, event) = (self.result(inst)?, self.span(event)?);
        self.copy(result, event.slots())
    }

    pub(super) fn atomic(&mut self, inst: Inst<'a>) -> Result<()> {
        use Operation::{Core, Glsl as G};

        let (op, [pointer, _scope, _semantics]) = (inst.op(), first(inst.operands())?);
        // A flag is an integer of 32 bits. Any other operation has a result or a value of the type in memory.
        let scalar = match inst.result().or(inst.operands().last().copied()) {
            Some(id) if !matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFlagClear) => {
                match self.kind_of(id)? {
                    &Kind::Scalar(scalar) => scalar,
                    _ => return Err(unsupported("an atomic operation on anything but a number")),
                }
            }
            _ => Scalar::Unsigned(32),
        };
        let combine = |operation, value| {
            ill_typed(Arithmetic::new(operation, scalar, &[scalar; 2]))
                .map(|arithmetic| Update::Combine(arithmetic, value))
        };
        let update = match (op, &inst.operands()[3..]) {
            (Op::AtomicLoad, _) => Update::Keep,
            (Op::AtomicStore | Op::AtomicExchange, &[value]) => Update::Replace(self.slot(value)?),
            (Op::AtomicFlagTestAndSet, _) => Update::Replace(self.constant(1)),
            (Op::AtomicFlagClear, _) => Update::Replace(self.constant(0)),
            (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, &[_, value, expected]) => {
                Update::ReplaceIf { expected: self.slot(expected)?, value: self.slot(value)? }
            }
            (Op::AtomicIIncrement, _) => combine(Core(Op::IAdd), self.constant(1))?,
            (Op::AtomicIDecrement, _) => combine(Core(Op::ISub), self.constant(1))?,
            (_, &[value]) => {
                let operation = match op {
                    Op::AtomicIAdd => Core(Op::IAdd),
                    Op::AtomicISub => Core(Op::ISub),
                    Op::AtomicAnd => Core(Op::BitwiseAnd),
                    Op::AtomicOr => Core(Op::BitwiseOr),
                    Op::AtomicXor => Core(Op::BitwiseXor),
                    Op::AtomicFAddEXT => Core(Op::FAdd),
                    Op::AtomicSMin => G(Glsl::SMin),
                    Op::AtomicUMin => G(Glsl::UMin),
                    Op::AtomicSMax => G(Glsl::SMax),
                    Op::AtomicUMax => G(Glsl::UMax),
                    Op::AtomicFMinEXT => G(Glsl::NMin),
                    Op::AtomicFMaxEXT => G(Glsl::NMax),
                    _ => return Err(unsupported(op)),
                };
                combine(operation, self.slot(value)?)?
            }
            _ => return Err(unsupported(op)),
        };
        let (result, pointer) = (inst.result().map(|id| self.slot(id)).transpose()?, self.slot(pointer)?);
        self.emit(Action::Atomic { result, pointer, size: scalar.size(), update });
        Ok(())
    }
}
