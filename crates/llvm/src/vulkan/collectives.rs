//! `collectives`: barriers, the orders and scopes of atomics, and the functions of subgroups and workgroups.
//!
//! Vulkan has no sequential consistency, so that order becomes the strongest that it has. A function of a subgroup is its
//! non-uniform instruction. One of a workgroup goes through workgroup memory, where a scan takes logarithmic steps
//! (Hillis and Steele). An asynchronous copy is done at once, and waiting for it is a barrier.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{
    BuiltIn, Class, GroupOperation, MemorySemantics as Semantics, Op, OpenCl, Scope as Reach, StorageClass,
};
use spirel_ir::{Id, Operands};

use super::bindings::{declare, element};
use super::built_ins::workgroup_size;
use super::shader::{Scope, Shader};
use crate::builder::{Builder, Memory, fraction_bits};

/// How two values are combined.
#[derive(Clone, Copy)]
enum Combiner {
    Core(Op),
    Library(OpenCl),
}

/// Each uniform instruction, its non-uniform form, and what combines its values.
#[rustfmt::skip]
const COMBINATIONS: [(Op, Op, Combiner); 10] = [
    (Op::GroupAll, Op::GroupNonUniformAll, Combiner::Core(Op::BitwiseAnd)),
    (Op::GroupAny, Op::GroupNonUniformAny, Combiner::Core(Op::BitwiseOr)),
    (Op::GroupIAdd, Op::GroupNonUniformIAdd, Combiner::Core(Op::IAdd)),
    (Op::GroupFAdd, Op::GroupNonUniformFAdd, Combiner::Core(Op::FAdd)),
    (Op::GroupFMin, Op::GroupNonUniformFMin, Combiner::Library(OpenCl::fmin)),
    (Op::GroupUMin, Op::GroupNonUniformUMin, Combiner::Library(OpenCl::u_min)),
    (Op::GroupSMin, Op::GroupNonUniformSMin, Combiner::Library(OpenCl::s_min)),
    (Op::GroupFMax, Op::GroupNonUniformFMax, Combiner::Library(OpenCl::fmax)),
    (Op::GroupUMax, Op::GroupNonUniformUMax, Combiner::Library(OpenCl::u_max)),
    (Op::GroupSMax, Op::GroupNonUniformSMax, Combiner::Library(OpenCl::s_max)),
];

const SHARED: u32 = Semantics::WorkgroupMemory.0;
const GLOBAL: u32 = Semantics::UniformMemory.0;

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    shader.each_kernel(b, |b, scope| {
        let mut scratch = FxHashMap::default();
        b.replace_in_function(|b, id| {
            Ok(match (b.op(id), b.op(id).class()) {
                (Op::ControlBarrier, _) => translate_order(b, scope, id, 1, 1),
                (Op::MemoryBarrier, _) => translate_order(b, scope, id, 0, 1),
                (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, _) => {
                    translate_order(b, scope, id, 1, 2)
                }
                (_, Some(Class::Atomic)) => translate_order(b, scope, id, 1, 1),
                (Op::GroupAsyncCopy, _) => Some(copy(b, id)),
                (Op::GroupWaitEvents, _) => {
                    scope.kernel.is_coherent = true;
                    Some(barrier(b, SHARED | GLOBAL))
                }
                (_, Some(Class::Group)) if b.constant_index(b.arg(id, 0)) == Some(Reach::Workgroup.0) => {
                    of_workgroup(b, scope, &mut scratch, id)
                }
                (_, Some(Class::Group | Class::NonUniform)) => Some(of_subgroup(b, id)),
                _ => None,
            })
        })
    })
}

/// Translates the memory scope at `position`, and the `count` semantics after it. A fence of no memory is removed.
fn translate_order(
    b: &mut Builder,
    scope: &mut Scope<'_>,
    id: Id,
    position: usize,
    count: usize,
) -> Option<Id> {
    let reach = match b.constant_index(b.arg(id, position)).map(Reach) {
        Some(Reach::Subgroup) => Reach::Subgroup,
        Some(Reach::Workgroup | Reach::Invocation) => Reach::Workgroup,
        _ => Reach::Device,
    };
    b.operands_mut(id)[position] = b.u32_constant(reach.0).into();
    for at in position + 1..=position + count {
        let given = Semantics(b.constant_index(b.arg(id, at)).unwrap_or(u32::MAX));
        let has = |order: Semantics| {
            given.intersects(Semantics(
                order.0 | Semantics::AcquireRelease.0 | Semantics::SequentiallyConsistent.0,
            ))
        };
        let acquires =
            has(Semantics::Acquire) && b.op(id) != Op::AtomicStore && b.op(id) != Op::AtomicFlagClear;
        let releases = has(Semantics::Release) && b.op(id) != Op::AtomicLoad && at == position + 1;
        let global = if given.intersects(Semantics::CrossWorkgroupMemory) { GLOBAL } else { 0 };
        let memory = given.0 & (SHARED | Semantics::ImageMemory.0) | global;
        let semantics = match (acquires, releases) {
            _ if memory == 0 => 0,
            (true, true) => Semantics::AcquireRelease.0 | memory,
            (true, false) => Semantics::Acquire.0 | memory,
            (false, true) => Semantics::Release.0 | memory,
            (false, false) => 0,
        };
        if semantics == 0 && b.op(id) == Op::MemoryBarrier {
            return Some(Id::NONE);
        }
        scope.kernel.is_coherent |= semantics & (GLOBAL | Semantics::ImageMemory.0) != 0;
        b.operands_mut(id)[at] = b.u32_constant(semantics).into();
    }
    None
}

fn barrier(b: &mut Builder, memory: u32) -> Id {
    let args = [Reach::Workgroup.0, Reach::Workgroup.0, Semantics::AcquireRelease.0 | memory];
    let args = args.map(|number| b.u32_constant(number));
    b.apply(Op::ControlBarrier, Id::NONE, &args);
    Id::NONE
}

/// This invocation's index in its workgroup, and the size of that, as values of `ty`.
fn position_and_count(b: &mut Builder, ty: Id) -> [Id; 2] {
    let (position, size) = (b.built_in(BuiltIn::LocalInvocationIndex), b.built_in(BuiltIn::WorkgroupSize));
    let size = b.lanes(size);
    [position, b.fold(&size, |b, x, y| b.mul(x, y))].map(|value| b.resize(value, ty))
}

fn copy(b: &mut Builder, id: Id) -> Id {
    let [to, from, count, stride] = [1, 2, 3, 4].map(|position| b.arg(id, position));
    let ty = b.pointee(to);
    let memory = Memory::aligned(b.layout(ty).align as u32);
    let [first, step] = position_and_count(b, b.ty(count));
    let has_work = b.compare(Op::ULessThan, first, count);
    b.when(has_work, Id::NONE, |b| {
        b.repeat([first], |b, [index]| {
            let strided = b.mul(index, stride);
            let [to, from] = [to, from].map(|base| {
                let index = if b.class_of(base) == StorageClass::Workgroup { index } else { strided };
                b.chain(base, ty, &[index], false)
            });
            let value = b.load(ty, from, memory);
            b.store(to, value, memory);
            let next = b.add(index, step);
            (b.compare(Op::ULessThan, next, count), [next])
        });
        Id::NONE
    });
    let event = b.ty(id);
    b.undef(event)
}

/// Narrow integers are widened, as subgroups of those are an optional feature. In the high bits of a word they keep their
/// order and their identities.
fn of_subgroup(b: &mut Builder, id: Id) -> Id {
    let uniform = COMBINATIONS.iter().find(|row| row.0 == b.op(id)).map(|row| row.1);
    let op =
        if b.op(id) == Op::GroupBroadcast { Op::GroupNonUniformShuffle } else { uniform.unwrap_or(b.op(id)) };
    let mut operands = Operands::from(b.operands(id));
    let position = if b.literal(id, 1).is_some() { 2 } else { 1 };
    let (value, ty) = (b.arg(id, position), b.ty(id));
    let from = b.ty(value);
    if b.op(b.scalar_of(from)) != Op::TypeInt || b.width(from) >= 32 {
        return b.emit(op, ty, &operands);
    }
    let spare = if op == Op::GroupNonUniformIMul { 0 } else { 32 - b.width(from) };
    let words = b.ints_like(32, from);
    let wide = b.resize(value, words);
    operands[position] = b.shl(wide, spare).into();
    if ty != from {
        return b.emit(op, ty, &operands);
    }
    let result = b.emit(op, words, &operands);
    let result = b.lshr(result, spare);
    b.resize(result, ty)
}

/// An array in workgroup memory, with an element for each invocation.
#[derive(Clone, Copy)]
struct Scratch {
    variable: Id,
    ty: Id,
}

impl Scratch {
    fn new(b: &mut Builder, scope: &mut Scope<'_>, ty: Id) -> Scratch {
        let size = workgroup_size(b, scope.kernel, scope.module);
        let length = match scope.kernel.required_size {
            Some(size) => b.u32_constant(size.into_iter().fold(1, u32::saturating_mul)),
            None => b.fold(&size, |b, x, y| {
                declare(b, Op::SpecConstantOp, b.ty(x), &[u32::from(Op::IMul.0).into(), x.into(), y.into()])
            }),
        };
        let array = declare(b, Op::TypeArray, Id::NONE, &[ty.into(), length.into()]);
        let variable = b.global(StorageClass::Workgroup, array, None);
        scope.kernel.native_variables.push(variable);
        Scratch { variable, ty }
    }

    /// Publishes `value`, and gives that of the invocation `source`.
    fn exchange(self, b: &mut Builder, own: Id, value: Id, source: Id) -> Id {
        let place = element(b, self.variable, self.ty, &[own]);
        b.apply(Op::Store, Id::NONE, &[place, value]);
        barrier(b, SHARED);
        let place = element(b, self.variable, self.ty, &[source]);
        let result = b.apply(Op::Load, self.ty, &[place]);
        barrier(b, SHARED);
        result
    }
}

fn of_workgroup(
    b: &mut Builder,
    scope: &mut Scope<'_>,
    arrays: &mut FxHashMap<Id, Scratch>,
    id: Id,
) -> Option<Id> {
    let (ty, word) = (b.ty(id), b.int_type(32));
    let operation = b.literal(id, 1).map(GroupOperation);
    let value = b.arg(id, if operation.is_some() { 2 } else { 1 });
    let value = if b.is_bool(ty) { b.resize(value, word) } else { value };
    let held = b.ty(value);
    let scratch = *arrays.entry(held).or_insert_with(|| Scratch::new(b, scope, held));
    let [own, count] = position_and_count(b, word);
    if b.op(id) == Op::GroupBroadcast {
        let source = linear_index(b, b.arg(id, 2));
        return Some(scratch.exchange(b, own, value, source));
    }
    let combiner = COMBINATIONS.iter().find(|row| row.0 == b.op(id))?.2;
    let one = b.u32_constant(1);
    let earlier = |b: &mut Builder, value: Id, distance: Id| {
        let exists = b.compare(Op::UGreaterThanEqual, own, distance);
        let source = b.sub(own, distance);
        let source = b.select(exists, source, own);
        (exists, scratch.exchange(b, own, value, source))
    };
    let [scan, _] = b.repeat([value, one], |b, [value, distance]| {
        let (exists, other) = earlier(b, value, distance);
        let both = match combiner {
            Combiner::Core(op) => b.binary(op, other, value),
            Combiner::Library(inst) => b.library(inst, held, &[other, value]),
        };
        let next = b.shl(distance, 1);
        (b.compare(Op::ULessThan, next, count), [b.select(exists, both, value), next])
    });
    Some(match operation {
        Some(GroupOperation::InclusiveScan) => scan,
        Some(GroupOperation::ExclusiveScan) => {
            let (exists, other) = earlier(b, scan, one);
            let identity = identity(b, b.op(id), ty);
            b.select(exists, other, identity)
        }
        _ => {
            let last = b.sub(count, 1);
            let total = scratch.exchange(b, own, scan, last);
            b.resize(total, ty)
        }
    })
}

/// The index in its workgroup of the invocation at a position of up to three dimensions.
fn linear_index(b: &mut Builder, position: Id) -> Id {
    let (word, size) = (b.int_type(32), b.built_in(BuiltIn::WorkgroupSize));
    let axes = b.lanes(position).into_iter().zip(b.lanes(size));
    axes.rev().fold(b.u32_constant(0), |outer, (own, extent)| {
        let [own, extent] = [own, extent].map(|value| b.resize(value, word));
        let scaled = b.mul(outer, extent);
        b.add(scaled, own)
    })
}

fn identity(b: &mut Builder, op: Op, ty: Id) -> Id {
    let width = b.width(ty);
    let bits = match op {
        Op::GroupFMin => fraction_bits(width)..width - 1,
        Op::GroupFMax => fraction_bits(width)..width,
        Op::GroupUMin => 0..width,
        Op::GroupSMin => 0..width - 1,
        Op::GroupSMax => width - 1..width,
        _ => 0..0,
    };
    b.bit_range(ty, bits)
}
