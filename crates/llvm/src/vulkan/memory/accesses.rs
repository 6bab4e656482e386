//! Replaces every instruction that takes or gives a pointer, and sends each access to its regions.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Class, MemoryAccess, MemorySemantics, Op, StorageClass};
use spirel_ir::{Id, Operands};

use super::addresses::{Chain, Offset, Pointer};
use super::data::Data;
use super::points_to::Targets;
use super::regions::{RegionId, Regions};
use super::units::{Place, Units, access};
use super::values::{Scalar, concatenate, field, join, scalars, split};
use crate::builder::{Builder, Ids, Memory};
use crate::vulkan::shader::Scope;

pub const FULL_FENCE: u32 =
    MemorySemantics::AcquireRelease.0 | MemorySemantics::WorkgroupMemory.0 | MemorySemantics::UniformMemory.0;

/// A longer copy is a loop.
const MAX_UNROLLED_PIECES: u64 = 64;
/// The most numbers that one load or store may move.
const MAX_SCALARS: u64 = 1 << 16;

pub fn is_volatile(b: &Builder, id: Id) -> bool {
    MemoryAccess(b.literals(id).next().unwrap_or(0)).intersects(MemoryAccess::Volatile)
}

/// The alignment of the access `id` to a `ty`.
pub fn alignment(b: &mut Builder, id: Id, ty: Id) -> u32 {
    let stated = b.literals(id).nth(1);
    stated.unwrap_or_else(|| b.layout(ty).align as u32)
}

/// One integer that is accessed: a number, or the narrow numbers that fill an aligned word.
pub struct Piece {
    offset: u32,
    pub size: u32,
    pub align: u32,
    /// The positions of the numbers in it, and their sizes.
    scalars: Range<usize>,
    sizes: [u32; 4],
}

pub fn pieces(b: &mut Builder, ty: Id, align: u32) -> Vec<Piece> {
    let all = if b.layout(ty).pieces > MAX_SCALARS { Vec::new() } else { scalars(b, ty) };
    let (mut pieces, mut next) = (Vec::new(), 0);
    while let Some(&Scalar { offset, size, .. }) = all.get(next) {
        let align = Memory::aligned(align).at(offset.into()).align;
        let in_word = all[next..].iter().take_while(|it| it.offset + it.size <= offset + 4);
        let fills_word = align >= 4 && in_word.clone().map(|it| it.size).sum::<u32>() == 4;
        let (count, size) = if fills_word { (in_word.count(), 4) } else { (1, size) };
        let sizes = std::array::from_fn(|index| all.get(next + index).map_or(0, |it| it.size));
        pieces.push(Piece { offset, size, align, scalars: next..next + count, sizes });
        next += count;
    }
    pieces
}

/// Turns each `OpCopyMemorySized` into loads and stores of the widest integers that its alignment allows.
pub fn expand_copies(b: &mut Builder) -> Result<()> {
    b.replace_in_function(|b, id| {
        if b.op(id) != Op::CopyMemorySized {
            return Ok(None);
        }
        let [to, from, size] = [0, 1, 2].map(|position| b.arg(id, position));
        let memory = Memory { align: b.literals(id).nth(1).unwrap_or(1), is_volatile: is_volatile(b, id) };
        let copy = |b: &mut Builder, offset: Id, step: u32| {
            let [to, from] = [to, from].map(|base| b.advance(base, offset, true));
            let (ty, memory) = (b.int_type(8 * step), Memory { align: step, ..memory });
            let value = b.load(ty, from, memory);
            b.store(to, value, memory);
        };
        let (ty, known, mut done) = (b.ty(size), b.constant_bits(size), 0);
        let mut step = memory.align.min(4);
        match known {
            Some(bytes) if bytes / u64::from(step) <= MAX_UNROLLED_PIECES => {}
            _ => {
                let count = b.lshr(size, step.ilog2());
                b.for_each_index(count, |b, index| {
                    let offset = b.shl(index, step.ilog2());
                    copy(b, offset, step);
                });
                done = known.map_or(0, |bytes| bytes - bytes % u64::from(step));
            }
        }
        if known.is_none() && step > 1 {
            let rest = b.and(size, step - 1);
            let start = b.sub(size, rest);
            b.for_each_index(rest, |b, index| {
                let offset = b.add(start, index);
                copy(b, offset, 1);
            });
        }
        while let Some(left @ 1..) = known.map(|bytes| bytes - done) {
            step = step.min(1 << left.min(4).ilog2());
            let offset = b.int(ty, done);
            copy(b, offset, step);
            done += u64::from(step);
        }
        Ok(Some(Id::NONE))
    })
}

struct Lowering<'a, 'b> {
    units: Units<'a, 'b>,
    targets: &'a Targets,
    /// What each of the kernel's pointers has become. A shader's own pointers are not among them.
    pointers: FxHashMap<Id, Pointer>,
}

/// `addresses` are the arguments that are buffer device addresses, with their values.
pub fn lower(
    b: &mut Builder,
    scope: &mut Scope<'_>,
    data: &mut Data,
    regions: &mut Regions,
    targets: &Targets,
    addresses: &[(Id, Id)],
) -> Result<()> {
    let start = |(&root, &(region, offset)): (&Id, &(RegionId, u32))| {
        (root, Pointer::at(b, regions[region].base + u64::from(offset)))
    };
    let mut pointers: FxHashMap<Id, Pointer> = regions.roots.iter().map(start).collect();
    pointers.extend(addresses.iter().map(|&(param, address)| (param, Pointer::of(address))));
    b.function.locals.clear();
    let units = Units { scope, data, regions, coherent_blocks: FxHashMap::default() };
    let mut lowering = Lowering { units, targets, pointers };
    let phis = lowering.replace_phis(b);
    b.replace_in_function(|b, id| lowering.instruction(b, id))?;
    lowering.feed_phis(b, &phis);
    lowering.units.decorate_buffers(b);
    Ok(())
}

impl Lowering<'_, '_> {
    /// The pointer `value`, unless it is something else or a shader's own. Null and undefined ones are zero.
    fn pointer(&self, b: &Builder, value: Id) -> Option<Pointer> {
        b.is_pointer(b.ty(value)).then_some(())?;
        let null = || (b.is_constant(value) || b.is_undef(value)).then(|| Pointer::at(b, 0));
        self.pointers.get(&value).copied().or_else(null)
    }

    /// Any value, as an integer if it is a pointer.
    fn plain(&self, b: &mut Builder, value: Id) -> Id {
        self.pointer(b, value).map_or(value, |pointer| pointer.address(b))
    }

    fn has_low_word(&self, b: &Builder, pointer: Id) -> bool {
        b.target.pointer_width == 64 && self.targets.of(pointer).iter().any(|&it| it != Regions::PHYSICAL)
    }

    /// Gives the new phis, each with whether it is of low words. Their operands are still pointers.
    fn replace_phis(&mut self, b: &mut Builder) -> Vec<(Id, bool)> {
        let mut added = Vec::new();
        for block in b.function.block_ids() {
            for phi in std::mem::take(&mut b.function[block].phis) {
                if !b.is_pointer(b.ty(phi)) {
                    b.function[block].phis.push(phi);
                    continue;
                }
                let has_low_word = self.has_low_word(b, phi);
                let mut add = |is_low: bool| {
                    let (copy, ty) = (b.duplicate(phi), if is_low { b.int_type(32) } else { b.size_type() });
                    b.set_ty(copy, ty);
                    b.function[block].phis.push(copy);
                    added.push((copy, is_low));
                    copy
                };
                let pointer = Pointer {
                    value: add(false),
                    constant: 0,
                    low: has_low_word.then(|| Offset::of(add(true))),
                };
                self.pointers.insert(phi, pointer);
            }
        }
        added
    }

    fn feed_phis(&self, b: &mut Builder, phis: &[(Id, bool)]) {
        for &(phi, is_low) in phis {
            for (edge, (value, from)) in b.incoming(phi).collect::<Vec<_>>().into_iter().enumerate() {
                (b.block, b.debug_loc) = (from, b.debug_loc(b.function[from].terminator));
                let pointer = self.pointer(b, value).unwrap_or_default();
                let value = if is_low { pointer.offset(b, 0).index(b, 1) } else { pointer.address(b) };
                b.operands_mut(phi)[2 * edge] = value.into();
            }
        }
    }

    fn instruction(&mut self, b: &mut Builder, id: Id) -> Result<Option<Id>> {
        let (op, ty) = (b.op(id), b.ty(id));
        let takes_pointer = b.args(id).any(|arg| self.pointer(b, arg).is_some());
        if !takes_pointer && (!b.is_pointer(ty) || op == Op::AccessChain) {
            return Ok(None);
        }
        let args = b.arg_list(id);
        if args.iter().any(|&arg| b.is_pointer(b.ty(arg)) && self.pointer(b, arg).is_none()) {
            return Err(self.units.scope.origins.refuse(b, format!("{op} of such a pointer")));
        }
        let first = self.pointer(b, args[0]).unwrap_or_default();
        let result = match op {
            Op::Load | Op::Store => self.load_or_store(b, id)?,
            _ if op.class() == Some(Class::Atomic) => self.atomic(b, id, &args)?,
            Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric | Op::GenericCastToPtr
                if takes_pointer && b.is_pointer(ty) =>
            {
                return Ok(self.define(id, first));
            }
            Op::ConvertPtrToU | Op::ConvertUToPtr | Op::Bitcast => {
                let (value, ty) = (self.plain(b, args[0]), if b.is_pointer(ty) { b.size_type() } else { ty });
                b.resize(value, ty)
            }
            Op::Select => {
                let [yes, no] = [1, 2].map(|position| self.pointer(b, args[position]).unwrap_or_default());
                let low = self.has_low_word(b, id).then(|| {
                    let [yes, no] = [yes, no].map(|pointer| pointer.offset(b, 0).index(b, 1));
                    Offset::of(b.select(args[0], yes, no))
                });
                let [yes, no] = [yes, no].map(|pointer| pointer.address(b));
                return Ok(self.define(id, Pointer { low, ..Pointer::of(b.select(args[0], yes, no)) }));
            }
            Op::GenericCastToPtrExplicit => {
                let (is_inside, address) = (self.is_in_class(b, args[0], b.class(ty)), first.address(b));
                b.select(is_inside, address, 0)
            }
            Op::GenericPtrMemSemantics => {
                let is_local = self.is_in_class(b, args[0], StorageClass::Workgroup);
                let local = b.int(ty, MemorySemantics::WorkgroupMemory.0.into());
                b.select(is_local, local, MemorySemantics::CrossWorkgroupMemory.0)
            }
            Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract => {
                let mut operands = Operands::from(b.operands(id));
                operands
                    .iter_mut()
                    .zip(&args)
                    .for_each(|(operand, &arg)| *operand = self.plain(b, arg).into());
                let ty = if b.is_pointer(ty) { b.size_type() } else { ty };
                b.emit(op, ty, &operands)
            }
            _ => {
                let chain = Chain::of(b, op, &args).ok_or_else(|| self.units.scope.origins.refuse(b, op))?;
                let moved = self.pointer(b, chain.base).unwrap_or_default().follow(b, &chain);
                return Ok(self.define(id, moved));
            }
        };
        Ok(if b.is_pointer(ty) { self.define(id, Pointer::of(result)) } else { Some(result) })
    }

    /// The instruction `id` is removed, but its users still find its type and its targets.
    fn define(&mut self, id: Id, pointer: Pointer) -> Option<Id> {
        self.pointers.insert(id, pointer);
        Some(Id::NONE)
    }

    fn is_in_region(&self, b: &mut Builder, pointer: Pointer, region: RegionId) -> Id {
        let region = &self.units.regions[region];
        let (offset, ty) = (pointer.plus((region.base as i64).wrapping_neg()).address(b), b.size_type());
        let extent = b.int(ty, region.extent);
        b.compare(Op::ULessThanEqual, offset, extent)
    }

    fn is_in_class(&self, b: &mut Builder, value: Id, class: StorageClass) -> Id {
        let pointer = self.pointer(b, value).unwrap_or_default();
        let mut answer = b.bool_constant(false);
        for (position, &region) in self.targets.of(value).iter().rev().enumerate() {
            let own = b.bool_constant(self.units.regions[region].class == class);
            answer = match position {
                0 => own,
                _ => {
                    let is_here = self.is_in_region(b, pointer, region);
                    b.select(is_here, own, answer)
                }
            };
        }
        answer
    }

    /// Runs `access` on the region that the pointer `value` leads into. `ty` is that of its result, if it has one.
    fn dispatch(
        &mut self,
        b: &mut Builder,
        value: Id,
        memory: Memory,
        ty: Id,
        mut access: impl FnMut(&mut Builder, &mut Units<'_, '_>, Place) -> Id,
    ) -> Result<Id> {
        let (pointer, targets) = (self.pointer(b, value).unwrap_or_default(), self.targets.of(value));
        if targets.contains(&Regions::PHYSICAL) && !self.units.scope.device.has_addresses {
            let error = self.units.scope.origins.refuse(b, "a pointer that cannot be traced to an argument");
            return Err(error.with_help(
                "it needs buffer device addresses: Vulkan 1.2, a 64-bit triple, Int64 and PhysicalStorageBufferAddresses",
            ));
        }
        // With no target the pointer is null or undefined, so the access never runs.
        let mut result = if ty.is_some() { b.undef(ty) } else { Id::NONE };
        let mut is_elsewhere = b.bool_constant(true);
        for (&region, remaining) in targets.iter().zip((0..targets.len()).rev()) {
            let is_here = if remaining == 0 { is_elsewhere } else { self.is_in_region(b, pointer, region) };
            result =
                b.when(is_here, result, |b| access(b, &mut self.units, Place { region, pointer, memory }));
            if remaining > 0 {
                is_elsewhere = b.xor(is_elsewhere, is_here);
            }
        }
        Ok(result)
    }

    fn load_or_store(&mut self, b: &mut Builder, id: Id) -> Result<Id> {
        let stored = (b.op(id) == Op::Store).then(|| self.plain(b, b.arg(id, 1)));
        let ty = b.ty(stored.unwrap_or(id));
        let ty = if b.is_pointer(ty) { b.size_type() } else { ty };
        let memory = Memory { align: alignment(b, id, ty), is_volatile: is_volatile(b, id) };
        if b.layout(ty).pieces > MAX_SCALARS {
            return Err(self.units.scope.origins.refuse(b, "an access to so large a value"));
        }
        match scalars(b, ty)
            .iter()
            .map(|scalar| b.op(scalar.ty))
            .find(|&op| op != Op::TypeInt && op != Op::TypeFloat)
        {
            // An event says nothing, as every copy is complete at once.
            Some(Op::TypeEvent) => return Ok(if stored.is_some() { Id::NONE } else { b.undef(ty) }),
            Some(_) => return Err(self.units.scope.origins.refuse(b, "an image or a sampler in memory")),
            None => {}
        }
        let is_native = !b.is_aggregate(ty)
            && b.lane_count(ty).unwrap_or(1) <= 4
            && b.width(ty) >= 32
            && 8 * memory.align >= b.width(ty);
        let result = if stored.is_some() { Id::NONE } else { ty };
        self.dispatch(b, b.arg(id, 0), memory, result, |b, units, place| match stored {
            _ if is_native && place.region == Regions::PHYSICAL => {
                let address = place.pointer.address(b);
                let args: Ids = [units.physical(b, address, ty)].into_iter().chain(stored).collect();
                let done = access(b, b.op(id), result, &args, memory);
                if stored.is_some() { Id::NONE } else { done }
            }
            Some(value) => store(b, units, place, value),
            None => load(b, units, place, ty),
        })
    }

    fn atomic(&mut self, b: &mut Builder, id: Id, args: &[Id]) -> Result<Id> {
        let (given, held) = (b.op(id), b.pointee(args[0]));
        let ty = b.int_type(b.width(held));
        let mut rest: Ids = args[1..].iter().map(|&arg| b.bits_of(arg)).collect();
        let op = match given {
            Op::AtomicFlagTestAndSet => Op::AtomicExchange,
            Op::AtomicFlagClear => Op::AtomicStore,
            Op::AtomicCompareExchangeWeak => Op::AtomicCompareExchange,
            op => op,
        };
        if op != given && op != Op::AtomicCompareExchange {
            rest.push(b.int(ty, (op == Op::AtomicExchange).into()));
        }
        let (memory, result) =
            (Memory::aligned(b.width(ty) / 8), if op == Op::AtomicStore { Id::NONE } else { ty });
        let old = self
            .dispatch(b, args[0], memory, result, |b, units, place| units.atomic(b, place, op, ty, &rest))?;
        Ok(match given {
            Op::AtomicStore | Op::AtomicFlagClear => Id::NONE,
            Op::AtomicFlagTestAndSet => b.compare(Op::INotEqual, old, 0),
            _ => b.convert(Op::Bitcast, old, held),
        })
    }
}

fn load(b: &mut Builder, units: &mut Units<'_, '_>, place: Place, ty: Id) -> Id {
    let mut bits = Vec::new();
    for piece in pieces(b, ty, place.memory.align) {
        let (whole, mut offset) = (units.read(b, place.plus(piece.offset), piece.size), 0);
        for &size in &piece.sizes[..piece.scalars.len()] {
            bits.push(field(b, whole, offset, size));
            offset += size;
        }
    }
    join(b, ty, &mut bits.into_iter())
}

fn store(b: &mut Builder, units: &mut Units<'_, '_>, place: Place, value: Id) -> Id {
    let (bits, ty) = (split(b, value), b.ty(value));
    for piece in pieces(b, ty, place.memory.align) {
        let whole = concatenate(b, &bits[piece.scalars]);
        units.write(b, place.plus(piece.offset), whole);
    }
    Id::NONE
}
