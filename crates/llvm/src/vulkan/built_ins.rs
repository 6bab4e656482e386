//! `work-items`: computes a kernel's built-in variables from a shader's, which have 32 bits and no global offset.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{BuiltIn, ClspvReflection, Decoration, ExecutionMode, Op, StorageClass};
use spirel_ir::Id;

use super::bindings::{GLOBAL_OFFSET_BYTES, ModuleBindings, Specialization, declare};
use super::shader::{Kernel, Scope, Shader};
use crate::builder::{Builder, Ids, operands};

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    let mut inputs = Inputs::default();
    shader.each_kernel(b, |b, scope| {
        b.replace_in_function(|b, id| {
            let (first, ty) = (b.arg(id, 0), b.ty(id));
            Ok(match b.op(id) {
                Op::Load => b.decoration_value(first, Decoration::BuiltIn).map(|built_in| {
                    let mut lanes = inputs.value(b, scope, BuiltIn(built_in));
                    lanes.iter_mut().for_each(|lane| *lane = b.resize(*lane, b.scalar_of(ty)));
                    b.join_lanes(ty, &lanes)
                }),
                // With these two folded, a kernel that computes in `int` needs no 64-bit arithmetic.
                Op::CompositeExtract
                    if b.op(first) == Op::CompositeConstruct && b.operands(id).len() == 2 =>
                {
                    b.literal(id, 1).map(|index| b.extract(first, index))
                }
                Op::UConvert if b.op(first) == Op::UConvert && b.width(b.ty(first)) > b.width(ty) => {
                    Some(b.arg(first, 0)).filter(|&narrow| b.ty(narrow) == ty)
                }
                _ => None,
            })
        })
    })
}

/// The size of the kernel's workgroups, as constants or specialisation constants.
pub fn workgroup_size(b: &mut Builder, kernel: &Kernel, module: &mut ModuleBindings) -> [Id; 3] {
    match kernel.required_size {
        Some(size) => size.map(|count| b.u32_constant(count)),
        None => [0, 1, 2].map(|axis| module.spec_constant(b, Specialization::WorkgroupSize(axis))),
    }
}

/// Gives each kernel its `LocalSize`, if all have one. Otherwise one built-in constant sizes them all, and is returned.
pub fn declare_workgroup_size(b: &mut Builder, shader: &mut Shader) -> Option<Id> {
    let Some(free) = shader.kernels.iter().find(|kernel| kernel.required_size.is_none()) else {
        for kernel in &mut shader.kernels {
            kernel.modes.extend(kernel.required_size.map(|size| (ExecutionMode::LocalSize, size.to_vec())));
        }
        return None;
    };
    let size = workgroup_size(b, free, &mut shader.bindings);
    let word = b.int_type(32);
    let ty = b.vector_type(word, 3);
    let constant = declare(b, Op::SpecConstantComposite, ty, &operands(&size));
    b.decorate(constant, Decoration::BuiltIn, [BuiltIn::WorkgroupSize.0.into()]);
    let ids = [0, 1, 2].map(|axis| shader.bindings.spec_id(Specialization::WorkgroupSize(axis)));
    shader.bindings.describe_once(ClspvReflection::SpecConstantWorkgroupSize, &ids);
    Some(constant)
}

/// The shader's built-in variables.
#[derive(Default)]
struct Inputs(FxHashMap<BuiltIn, Id>);

impl Inputs {
    fn load(&mut self, b: &mut Builder, built_in: BuiltIn) -> Ids {
        use BuiltIn as B;
        let word = b.int_type(32);
        let ty = match built_in {
            B::GlobalInvocationId | B::LocalInvocationId | B::WorkgroupId | B::NumWorkgroups => {
                b.vector_type(word, 3)
            }
            _ if (B::SubgroupEqMask.0..=B::SubgroupLtMask.0).contains(&built_in.0) => b.vector_type(word, 4),
            _ => word,
        };
        let variable = *self.0.entry(built_in).or_insert_with(|| {
            let variable = b.global(StorageClass::Input, ty, None);
            b.decorate(variable, Decoration::BuiltIn, [built_in.0.into()]);
            variable
        });
        let value = b.apply(Op::Load, ty, &[variable]);
        b.lanes(value)
    }

    /// The lanes of a kernel's built-in variable, in 32 bits each.
    fn value(&mut self, b: &mut Builder, scope: &mut Scope<'_>, built_in: BuiltIn) -> Ids {
        use BuiltIn as B;
        let mut combine = |b: &mut Builder, op: Op, native: BuiltIn, derived: BuiltIn| -> Ids {
            let pairs = self.load(b, native).into_iter().zip(self.value(b, scope, derived));
            pairs.map(|(x, y)| b.binary(op, x, y)).collect()
        };
        let one = match built_in {
            B::GlobalInvocationId => return combine(b, Op::IAdd, built_in, B::GlobalOffset),
            B::GlobalSize => return combine(b, Op::IMul, B::NumWorkgroups, B::WorkgroupSize),
            B::WorkgroupSize | B::EnqueuedWorkgroupSize => {
                return workgroup_size(b, scope.kernel, scope.module).into_iter().collect();
            }
            B::GlobalOffset => {
                scope
                    .module
                    .describe_once(ClspvReflection::PushConstantGlobalOffset, &[0, GLOBAL_OFFSET_BYTES]);
                return (0..3).map(|axis| scope.kernel.bindings.push_constants.word(b, 4 * axis)).collect();
            }
            B::SubgroupMaxSize => return self.load(b, B::SubgroupSize),
            B::NumEnqueuedSubgroups => return self.load(b, B::NumSubgroups),
            B::WorkDim => {
                let id = scope.module.spec_id(Specialization::Dimensions);
                scope.module.describe_once(ClspvReflection::SpecConstantWorkDim, &[id]);
                scope.module.spec_constant(b, Specialization::Dimensions)
            }
            B::GlobalLinearId => {
                let (position, size) =
                    (self.load(b, B::GlobalInvocationId), self.value(b, scope, B::GlobalSize));
                [1, 0].into_iter().fold(position[2], |outer, axis| {
                    let scaled = b.mul(outer, size[axis]);
                    b.add(scaled, position[axis])
                })
            }
            // The last subgroup of a workgroup may be smaller than the others.
            B::SubgroupSize => {
                let size = workgroup_size(b, scope.kernel, scope.module);
                let total = b.fold(&size, |b, x, y| b.mul(x, y));
                let (full, own) = (self.load(b, B::SubgroupSize)[0], self.load(b, B::SubgroupId)[0]);
                let before = b.mul(own, full);
                let rest = b.sub(total, before);
                let is_last = b.compare(Op::ULessThan, rest, full);
                b.select(is_last, rest, full)
            }
            _ => return self.load(b, built_in),
        };
        [one].into_iter().collect()
    }
}
