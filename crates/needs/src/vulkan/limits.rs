//! The workgroup size and shared memory of compute, task and mesh shaders.
//!
//! Specialisation constants count with their defaults. A size that is computed from them is folded where the
//! computation is on 32-bit integers.

use std::collections::BTreeMap;

use spirel_core::Version;
use spirel_core::binary::Inst;
use spirel_core::grammar::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spirel_core::scalar::{Operation, ScalarType, Shape, Value, evaluate};

use super::{Demand, Provider, Setting, Way};
use crate::view::{EntryPoint, Pointer, View};

/// A type's size and alignment in bytes, under the standard layout of storage buffers.
#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

#[derive(Default)]
struct Sizes<'a> {
    values: BTreeMap<u32, Value>,
    layouts: BTreeMap<u32, Layout>,
    /// For an entry point's function, its workgroup size as literals or ids.
    modes: BTreeMap<u32, Inst<'a>>,
    /// The constant that overrides those.
    built_in: Option<Inst<'a>>,
}

pub(super) fn demands(view: &View<'_, '_>) -> Vec<Demand> {
    let mut sizes = Sizes::default();
    view.binary.insts().take_while(|inst| inst.op() != Op::Function).for_each(|inst| sizes.read(view, inst));
    let (mut demands, usage) = (Vec::new(), view.usage(|class| class == StorageClass::Workgroup));
    for entry in &view.entry_points {
        let [size, invocations, memory] = match entry.model {
            ExecutionModel::GLCompute => {
                ["maxComputeWorkGroupSize", "maxComputeWorkGroupInvocations", "maxComputeSharedMemorySize"]
            }
            ExecutionModel::TaskEXT => {
                ["maxTaskWorkGroupSize", "maxTaskWorkGroupInvocations", "maxTaskSharedMemorySize"]
            }
            ExecutionModel::MeshEXT => {
                ["maxMeshWorkGroupSize", "maxMeshWorkGroupInvocations", "maxMeshSharedMemorySize"]
            }
            _ => continue,
        };
        let mut add = |name, element, least, cause: &str, inst: Inst<'_>| {
            let way = Way {
                provider: Provider::Core(Version::V1_0),
                setting: Some(Setting::Limit { name, element, least }),
            };
            demands.push(Demand { ways: vec![way], cause: cause.into(), site: Some(inst.into()) });
        };
        if let Some((extent, inst)) = sizes.workgroup(entry) {
            for (axis, length) in extent.into_iter().enumerate().filter(|&(_, length)| length > 1) {
                add(size, Some(axis), length, "the workgroup size", inst);
            }
            let total = extent.into_iter().fold(1, u64::saturating_mul);
            if total > 1 {
                add(invocations, None, total, "the workgroup size", inst);
            }
        }
        if let Some((bytes, largest)) = sizes.shared_memory(view, &usage.of(entry.function)) {
            add(memory, None, bytes, "workgroup memory, of which this is the largest part", largest);
        }
    }
    demands
}

impl<'a> Sizes<'a> {
    fn read(&mut self, view: &View<'a, '_>, inst: Inst<'a>) {
        if let (Op::ExecutionMode | Op::ExecutionModeId, &[function, mode, ..]) = (inst.op(), inst.operands())
            && matches!(ExecutionMode(mode), ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)
        {
            self.modes.insert(function, inst);
        }
        let Some(id) = inst.result() else { return };
        if view.annotations(id).iter().any(|annotation| annotation.built_in() == Some(BuiltIn::WorkgroupSize))
            && view.is_constant(id)
        {
            self.built_in = Some(inst);
        }
        self.values.extend(self.value(view, inst).map(|value| (id, value)));
        self.layouts.extend(self.layout(view, inst).map(|layout| (id, layout)));
    }

    /// A Boolean, or an integer of 32 bits.
    fn value(&self, view: &View<'_, '_>, inst: Inst<'_>) -> Option<Value> {
        let of = |id| self.values.get(&id).copied();
        let shape = match view.definition(inst.result_type()?)? {
            (Op::TypeBool, _) => Shape::vector(ScalarType::Bool, 1),
            (Op::TypeInt, [32, _]) => Shape::vector(ScalarType::Int(32), 1),
            _ => return None,
        };
        let bits = match (inst.op(), inst.operands()) {
            (Op::Constant | Op::SpecConstant, &[bits]) => bits,
            (Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse, _) => 0,
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
            (Op::SpecConstantOp, &[op, composite, index]) if Op(op as u16) == Op::CompositeExtract => {
                let (Op::ConstantComposite | Op::SpecConstantComposite, parts) =
                    view.definition(composite)?
                else {
                    return None;
                };
                return of(*parts.get(index as usize)?);
            }
            (Op::SpecConstantOp, [op, operands @ ..]) => {
                let operands: Vec<Value> = operands.iter().map(|&id| of(id)).collect::<Option<_>>()?;
                return evaluate(Operation::Core(Op(*op as u16)), shape, &operands).ok();
            }
            _ => return None,
        };
        Some(Value::from_fn(shape, |_| bits.into()))
    }

    fn number(&self, id: u32) -> Option<u32> {
        self.values.get(&id).map(|value| value.lanes[0] as u32)
    }

    fn layout(&self, view: &View<'_, '_>, inst: Inst<'_>) -> Option<Layout> {
        let of = |ty| self.layouts.get(&ty).copied();
        let scalar = |size: u64| Layout { size, alignment: size.max(1) };
        let annotations = view.annotations(inst.result()?);
        let stated = |member, decoration| {
            annotations
                .iter()
                .find(|annotation| (annotation.member, annotation.decoration) == (member, decoration))
                .map(|annotation| u64::from(annotation.value))
        };
        let repeated = |element: Layout, count: u32| {
            let stride =
                stated(None, Decoration::ArrayStride).unwrap_or(align(element.size, element.alignment));
            Layout { size: stride.saturating_mul(count.into()), ..element }
        };
        Some(match (inst.op(), inst.operands()) {
            (Op::TypeBool, _) => scalar(4),
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => scalar(8),
            (Op::TypeInt | Op::TypeFloat, &[width, ..]) => scalar(width.div_ceil(8).into()),
            (Op::TypeVector, &[component, count]) => {
                let component = of(component)?;
                let alignment = component.alignment.saturating_mul(if count == 2 { 2 } else { 4 });
                Layout { alignment, ..repeated(component, count) }
            }
            (Op::TypeMatrix, &[column, count]) => repeated(of(column)?, count),
            (Op::TypeArray, &[element, length]) => repeated(of(element)?, self.number(length)?),
            (Op::TypeStruct, members) => {
                let mut whole = Layout { size: 0, alignment: 1 };
                for (index, &member) in (0..).zip(members) {
                    whole = whole.with(of(member)?, stated(Some(index), Decoration::Offset));
                }
                Layout { size: align(whole.size, whole.alignment), ..whole }
            }
            _ => return None,
        })
    }

    fn workgroup(&self, entry: &EntryPoint<'_>) -> Option<([u64; 3], Inst<'a>)> {
        let inst = self.built_in.or(self.modes.get(&entry.function).copied())?;
        let &[x, y, z] = inst.operands().last_chunk()?;
        let of = |word: u32| if inst.op() == Op::ExecutionMode { Some(word) } else { self.number(word) };
        Some(([of(x)?, of(y)?, of(z)?].map(u64::from), inst))
    }

    /// Variables lie one after another, except that blocks all begin at the same place.
    fn shared_memory(&self, view: &View<'a, '_>, variables: &[u32]) -> Option<(u64, Inst<'a>)> {
        let (mut total, mut parts) = (Layout { size: 0, alignment: 1 }, Vec::new());
        let mut variables: Vec<_> = variables.iter().filter_map(|&id| view.binary.definition(id)).collect();
        variables.sort_by_key(|inst| inst.index);
        for inst in variables {
            if let Some(Pointer { class: StorageClass::Workgroup, pointee: Some(ty) }) = view.variable(inst)
                && let Some(&layout) = self.layouts.get(&ty)
            {
                total = total.with(layout, view.is_decorated(ty, Decoration::Block).then_some(0));
                parts.push((layout.size, inst));
            }
        }
        parts.into_iter().max_by_key(|&(size, _)| size).map(|(_, largest)| (total.size, largest))
    }
}

impl Layout {
    /// With `member` added at `offset`, or else at the end.
    fn with(self, member: Layout, offset: Option<u64>) -> Layout {
        let end = offset.unwrap_or(align(self.size, member.alignment)).saturating_add(member.size);
        Layout { size: self.size.max(end), alignment: self.alignment.max(member.alignment) }
    }
}

fn align(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}
