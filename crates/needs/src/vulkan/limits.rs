//! The workgroup size and shared memory of compute, task and mesh shaders.
//!
//! Specialisation constants count with their defaults. A size that is computed from them is folded where the
//! computation is on 32-bit integers.

use std::collections::BTreeMap;

use spirel_core::Version;
use spirel_core::binary::Inst;
use spirel_core::grammar::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spirel_core::scalar::{Operation, ScalarType, Shape, Value, evaluate};
use spirel_core::view::layout::{Layout, LayoutRules};
use spirel_core::view::{EntryPoint, Pointer, View};

use super::{Demand, Provider, Setting, Way};

#[derive(Default)]
struct Sizes<'a> {
    values: BTreeMap<u32, Value>,
    layouts: BTreeMap<u32, Layout>,
    /// The `WorkgroupSize` constant, which overrides the execution modes.
    built_in: Option<Inst<'a>>,
}

pub(super) fn demands(view: &View<'_, '_>) -> Vec<Demand> {
    let mut sizes = Sizes::default();
    view.binary.preamble().for_each(|inst| sizes.read(view, inst));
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
        if let Some((extent, inst)) = sizes.workgroup(view, entry) {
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
        let Some(id) = inst.result() else { return };
        if view.is_decorated_with(id, Decoration::BuiltIn, BuiltIn::WorkgroupSize.0) && view.is_constant(id) {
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

    /// Workgroup memory is measured by the standard layout of storage buffers.
    fn layout(&self, view: &View<'_, '_>, inst: Inst<'_>) -> Option<Layout> {
        let (id, rules, of) = (inst.result()?, LayoutRules::Std430, |ty| self.layouts.get(&ty).copied());
        Some(match (inst.op(), inst.operands()) {
            (Op::TypeBool, _) => Layout::BOOL,
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => Layout::POINTER,
            (Op::TypeInt | Op::TypeFloat, &[width, ..]) => Layout::scalar(width.div_ceil(8).into()),
            (Op::TypeVector, &[component, count]) => rules.vector(of(component)?.size, count),
            (Op::TypeMatrix, &[column, count]) => rules.array(of(column)?, count, None),
            (Op::TypeArray, &[element, length]) => {
                let stride = view.decoration(id, Decoration::ArrayStride).map(u64::from);
                rules.array(of(element)?, self.number(length)?, stride)
            }
            (Op::TypeStruct, members) => {
                let mut whole = Layout::EMPTY;
                for (index, &member) in (0..).zip(members) {
                    let offset = view.member_decoration(id, index, Decoration::Offset);
                    whole.add_member(of(member)?, offset.map(u64::from));
                }
                rules.structure(whole)
            }
            _ => return None,
        })
    }

    fn workgroup(&self, view: &View<'a, '_>, entry: &EntryPoint<'_>) -> Option<([u64; 3], Inst<'a>)> {
        let modes = [ExecutionMode::LocalSize, ExecutionMode::LocalSizeId];
        let modes = modes.into_iter().filter_map(|kind| view.mode(entry.function, kind).last());
        let inst = self.built_in.or(modes.map(|mode| mode.inst).max_by_key(|inst| inst.index))?;
        let &[x, y, z] = inst.operands().last_chunk()?;
        let of = |word: u32| if inst.op() == Op::ExecutionMode { Some(word) } else { self.number(word) };
        Some(([of(x)?, of(y)?, of(z)?].map(u64::from), inst))
    }

    /// The total workgroup memory, and its largest variable. Variables are consecutive, but blocks all alias at
    /// offset 0.
    fn shared_memory(&self, view: &View<'a, '_>, variables: &[u32]) -> Option<(u64, Inst<'a>)> {
        let (mut total, mut parts) = (Layout::EMPTY, Vec::new());
        let mut variables: Vec<_> = variables.iter().filter_map(|&id| view.binary.definition(id)).collect();
        variables.sort_by_key(|inst| inst.index);
        for inst in variables {
            if let Some(Pointer { class: StorageClass::Workgroup, pointee: Some(ty) }) = view.variable(inst)
                && let Some(&layout) = self.layouts.get(&ty)
            {
                total.add_member(layout, view.is_decorated(ty, Decoration::Block).then_some(0));
                parts.push((layout.size, inst));
            }
        }
        parts.into_iter().max_by_key(|&(size, _)| size).map(|(_, largest)| (total.size, largest))
    }
}
