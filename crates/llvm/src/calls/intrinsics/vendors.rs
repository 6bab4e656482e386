//! The intrinsics by which kernels for NVIDIA's and AMD's GPUs find their place in the grid, and wait for each other.

use spirel_core::grammar::{BuiltIn, Decoration, Op, Scope};
use spirel_ir::Id;

use crate::builder::{Builder, Memory, semantics};
use crate::calls::Call;
use crate::model::Ordering;

/// The built-in that each name reads. A vector's name is followed by `.x`, `.y` or `.z`.
#[rustfmt::skip]
const REGISTERS: &[(&str, BuiltIn)] = &[
    ("nvvm.read.ptx.sreg.tid", BuiltIn::LocalInvocationId), ("nvvm.read.ptx.sreg.ntid", BuiltIn::WorkgroupSize),
    ("nvvm.read.ptx.sreg.ctaid", BuiltIn::WorkgroupId), ("nvvm.read.ptx.sreg.nctaid", BuiltIn::NumWorkgroups),
    ("nvvm.read.ptx.sreg.laneid", BuiltIn::SubgroupLocalInvocationId),
    ("nvvm.read.ptx.sreg.warpsize", BuiltIn::SubgroupMaxSize),
    ("amdgcn.workitem.id", BuiltIn::LocalInvocationId), ("amdgcn.workgroup.id", BuiltIn::WorkgroupId),
    ("amdgcn.wavefrontsize", BuiltIn::SubgroupMaxSize),
];

const BARRIERS: [&str; 5] = [
    "nvvm.barrier0",
    "nvvm.bar.sync",
    "nvvm.barrier.sync",
    "nvvm.barrier.cta.sync.aligned.all",
    "amdgcn.s.barrier",
];

const FENCES: [(&str, Scope); 3] = [
    ("nvvm.membar.cta", Scope::Workgroup),
    ("nvvm.membar.gl", Scope::Device),
    ("nvvm.membar.sys", Scope::CrossDevice),
];

/// A field of a structure that AMD's runtime fills: its offset, the bits of each lane, and its value.
type Field = (u64, u32, BuiltIn);

/// The fields of an HSA dispatch packet, and of the implicit arguments, that OpenCL has. The others are zero.
const DISPATCH_PACKET: &[Field] =
    &[(2, 16, BuiltIn::WorkDim), (4, 16, BuiltIn::WorkgroupSize), (12, 32, BuiltIn::GlobalSize)];
#[rustfmt::skip]
const IMPLICIT_ARGUMENTS: &[Field] = &[
    (0, 32, BuiltIn::NumWorkgroups), (12, 16, BuiltIn::WorkgroupSize), (40, 64, BuiltIn::GlobalOffset),
    (64, 16, BuiltIn::WorkDim),
];

pub fn expand(b: &mut Builder, name: &str, call: &Call<'_>) -> Option<Id> {
    let sequential = semantics(Ordering::Sequential, Builder::SHARED_MEMORY);
    if BARRIERS.contains(&name) {
        let args = [Scope::Workgroup.0, Scope::Workgroup.0, sequential].map(|number| b.u32_constant(number));
        return Some(b.apply(Op::ControlBarrier, Id::NONE, &args));
    }
    if let Some(&(_, scope)) = FENCES.iter().find(|row| row.0 == name) {
        return Some(b.fence(scope, sequential));
    }
    match name {
        "amdgcn.dispatch.ptr" => structure(b, DISPATCH_PACKET, 64, call.ty),
        "amdgcn.implicitarg.ptr" => structure(b, IMPLICIT_ARGUMENTS, 256, call.ty),
        _ => register(b, name, call.ty),
    }
}

fn register(b: &mut Builder, name: &str, ty: Id) -> Option<Id> {
    let axis = [".x", ".y", ".z"].iter().position(|axis| name.ends_with(axis));
    let name = if axis.is_some() { &name[..name.len() - 2] } else { name };
    let value = b.built_in(REGISTERS.iter().find(|row| row.0 == name)?.1);
    let lane = *b.lanes(value).get(axis.unwrap_or(0))?;
    (b.op(ty) == Op::TypeInt).then(|| b.resize(lane, ty))
}

/// A pointer of type `ty` to a private copy of a structure of `size` bytes.
fn structure(b: &mut Builder, fields: &[Field], size: u64, ty: Id) -> Option<Id> {
    let class = b.is_pointer(ty).then(|| b.class(ty))?;
    let content = b.bytes_type(size);
    let (copy, zero) = (b.local(content), b.zero(content));
    b.decorate(copy, Decoration::Alignment, [8.into()]);
    b.store(copy, zero, Memory::aligned(8));
    for &(offset, width, built_in) in fields {
        let (value, lane_type) = (b.built_in(built_in), b.int_type(width));
        for (lane, index) in b.lanes(value).into_iter().zip(0..) {
            let lane = b.resize(lane, lane_type);
            b.store_at(copy, offset + index * u64::from(width / 8), lane, Memory::aligned(8));
        }
    }
    b.change_class(copy, class)
}
