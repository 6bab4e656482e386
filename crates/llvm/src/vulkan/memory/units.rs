//! Accesses to the integers that a region is made of.
//!
//! A wider access is split, and so is one that is not aligned. A narrower load shifts its bits out of a unit. A narrower
//! store to shared memory clears and sets its bits with two atomics, so that it does not race with stores to the other
//! bytes of the unit, which are then loaded atomically too.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, MemoryAccess, Op, Scope as Reach, StorageClass};
use spirel_ir::{Id, Operands};

use super::addresses::Pointer;
use super::data::Data;
use super::regions::{Kind, RegionId, Regions};
use super::values::{concatenate, field};
use crate::builder::{Builder, Memory, operands};
use crate::model::Modify;
use crate::vulkan::bindings::{block_of, declare, decorate_member, element, storage_buffer};
use crate::vulkan::shader::Scope;

/// Where an access goes.
#[derive(Clone, Copy)]
pub struct Place {
    pub region: RegionId,
    pub pointer: Pointer,
    pub memory: Memory,
}

impl Place {
    pub fn plus(self, bytes: u32) -> Place {
        Place { pointer: self.pointer.plus(bytes.into()), memory: self.memory.at(bytes.into()), ..self }
    }
}

/// The unit that holds an access.
#[derive(Clone, Copy)]
struct Unit {
    pointer: Id,
    ty: Id,
    /// How many of its bits lie before the access, as a `ty`.
    shift: Id,
    memory: Memory,
}

pub struct Units<'a, 'b> {
    pub scope: &'a mut Scope<'b>,
    pub data: &'a mut Data,
    pub regions: &'a mut Regions,
    /// For each type, a block with a coherent member of it, as only a member can be that behind an address.
    pub coherent_blocks: FxHashMap<Id, Id>,
}

impl Units<'_, '_> {
    /// The size of the pieces in which `size` bytes are accessed, and that of the unit that holds each.
    fn sizes(&self, b: &mut Builder, place: Place, size: u32) -> [u32; 2] {
        let region = &self.regions[place.region];
        let known = match place.pointer.low {
            _ if region.kind == Kind::Physical => 1,
            None if place.pointer.value.is_some() => 1,
            _ => place.pointer.offset(b, region.base).alignment(),
        };
        let piece = size.min(place.memory.align.max(known));
        let is_native = region.is_buffer() && self.scope.device.access_sizes & piece != 0;
        let unit = if is_native { piece } else { region.unit };
        [piece.min(unit), unit]
    }

    /// A pointer to a `ty` at a buffer device address.
    pub fn physical(&mut self, b: &mut Builder, address: Id, ty: Id) -> Id {
        if !self.scope.kernel.is_coherent {
            let pointer = b.pointer_type(StorageClass::PhysicalStorageBuffer, ty);
            return b.apply(Op::ConvertUToPtr, pointer, &[address]);
        }
        let block = *self.coherent_blocks.entry(ty).or_insert_with(|| {
            let block = block_of(b, ty);
            decorate_member(b, block, 0, Decoration::Coherent, &[]);
            block
        });
        let (pointer, zero) = (b.pointer_type(StorageClass::PhysicalStorageBuffer, block), b.u32_constant(0));
        let whole = b.apply(Op::ConvertUToPtr, pointer, &[address]);
        element(b, whole, ty, &[zero])
    }

    /// The unit of `size` bytes that holds the `piece` bytes at `place`.
    fn unit(&mut self, b: &mut Builder, place: Place, [piece, size]: [u32; 2]) -> Unit {
        let (ty, region) = (b.int_type(8 * size), &self.regions[place.region]);
        let (is_inside, is_buffer) = (piece < size && place.memory.align < size, region.is_buffer());
        let offset =
            (is_inside || region.kind != Kind::Physical).then(|| place.pointer.offset(b, region.base));
        let shift = match offset.filter(|_| is_inside) {
            Some(offset) => offset.bits_before(b, size),
            None => b.u32_constant(0),
        };
        let pointer = match offset.filter(|_| region.kind != Kind::Physical) {
            Some(offset) => {
                let indices = [b.u32_constant(0), offset.index(b, size)];
                let variable = self.view(b, place.region, size);
                element(b, variable, ty, &indices[usize::from(!is_buffer)..])
            }
            None => {
                let address = place.pointer.address(b);
                let mask = b.ty(address);
                let mask = b.bit_range(mask, size.ilog2()..64);
                let address = if is_inside { b.and(address, mask) } else { address };
                self.physical(b, address, ty)
            }
        };
        let memory = Memory { align: place.memory.align.max(size), ..place.memory };
        Unit { pointer, ty, shift: b.resize(shift, ty), memory }
    }

    /// The variable through which a region is an array of integers of `size` bytes.
    fn view(&mut self, b: &mut Builder, region: RegionId, size: u32) -> Id {
        let region = &mut self.regions[region];
        if let Some(view) = region.views.iter().find(|view| view.0 == size) {
            return view.1;
        }
        let unit = b.int_type(8 * size);
        let variable = match region.kind {
            Kind::LocalArgument { .. } => {
                let ty = declare(b, Op::TypeArray, Id::NONE, &[unit.into(), region.length.into()]);
                b.global(region.class, ty, None)
            }
            Kind::Array => {
                let ty = b.array_type(unit, region.extent.div_ceil(size.into()));
                let variable = if region.class == StorageClass::Function {
                    b.local(ty)
                } else {
                    b.global(region.class, ty, None)
                };
                initialize(b, self.data, variable, &region.variables);
                variable
            }
            Kind::Buffer { slot, .. } => storage_buffer(b, slot, size),
            kind => storage_buffer(b, self.data.describe(self.scope, kind), size),
        };
        region.views.push((size, variable));
        variable
    }

    /// Says of each buffer whether it is written, whether others may see that, and whether it may overlap another.
    pub fn decorate_buffers(&self, b: &mut Builder) {
        for region in
            (0..self.regions.count() as RegionId).map(|it| &self.regions[it]).filter(|it| it.is_buffer())
        {
            let is_constant = region.class == StorageClass::UniformConstant && region.stored_sizes == 0;
            let is_shared =
                matches!(region.kind, Kind::Buffer { is_restricted: false, .. }) || region.views.len() > 1;
            let decorations = [
                (Decoration::NonWritable, is_constant),
                (Decoration::Coherent, !is_constant && self.scope.kernel.is_coherent),
                (Decoration::Aliased, !is_constant && is_shared),
            ];
            for (decoration, _) in decorations.into_iter().filter(|it| it.1) {
                region.views.iter().for_each(|view| b.decorate(view.1, decoration, []));
            }
        }
    }

    fn relaxed(&self, b: &mut Builder, region: RegionId, op: Op, unit: Unit, values: &[Id]) -> Id {
        let reach = if self.regions[region].is_buffer() { Reach::Device } else { Reach::Workgroup };
        let head = [unit.pointer, b.u32_constant(reach.0), b.u32_constant(0)];
        b.apply(op, unit.ty, &[&head[..], values].concat())
    }

    fn is_shared(&self, region: RegionId) -> bool {
        self.regions[region].class != StorageClass::Function
    }

    /// Loads an integer of `size` bytes.
    pub fn read(&mut self, b: &mut Builder, place: Place, size: u32) -> Id {
        if let Some(bits) = self.known(b, place, size) {
            let ty = b.int_type(8 * size);
            return b.int(ty, bits);
        }
        let sizes @ [piece, whole] = self.sizes(b, place, size);
        let has_narrow_stores = self.regions[place.region].stored_sizes & (whole - 1) != 0;
        let is_contended = piece < whole && has_narrow_stores && self.is_shared(place.region);
        let read_piece = |offset: u32| {
            let unit = self.unit(b, place.plus(offset), sizes);
            let bits = match is_contended {
                true => self.relaxed(b, place.region, Op::AtomicLoad, unit, &[]),
                false => access(b, Op::Load, unit.ty, &[unit.pointer], unit.memory),
            };
            let bits = b.lshr(bits, unit.shift);
            field(b, bits, 0, piece)
        };
        let pieces: Vec<Id> = (0..size).step_by(piece as usize).map(read_piece).collect();
        concatenate(b, &pieces)
    }

    /// The bits at a constant place among the constants.
    fn known(&self, b: &mut Builder, place: Place, size: u32) -> Option<u64> {
        (place.region == Regions::CONSTANTS && !place.pointer.value.is_some()).then_some(())?;
        let start = place.pointer.offset(b, self.regions[place.region].base).constant as u32;
        let bytes = self.data.constants.get(start as usize..)?.get(..size as usize)?;
        Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// Stores an integer.
    pub fn write(&mut self, b: &mut Builder, place: Place, bits: Id) {
        let size = b.width(b.ty(bits)) / 8;
        let sizes @ [piece, whole] = self.sizes(b, place, size);
        for offset in (0..size).step_by(piece as usize) {
            let (unit, mut value) = (self.unit(b, place.plus(offset), sizes), field(b, bits, offset, piece));
            if piece < whole {
                let [others, own] = position(b, unit, value);
                if self.is_shared(place.region) {
                    self.relaxed(b, place.region, Op::AtomicAnd, unit, &[others]);
                    self.relaxed(b, place.region, Op::AtomicOr, unit, &[own]);
                    continue;
                }
                let old = access(b, Op::Load, unit.ty, &[unit.pointer], unit.memory);
                let kept = b.and(old, others);
                value = b.or(kept, own);
            }
            access(b, Op::Store, Id::NONE, &[unit.pointer, value], unit.memory);
        }
    }

    /// An atomic on an integer of type `ty`. `args` are those after the pointer.
    pub fn atomic(&mut self, b: &mut Builder, place: Place, op: Op, ty: Id, args: &[Id]) -> Id {
        let (size, region) = (b.width(ty) / 8, &self.regions[place.region]);
        let result = |old: Id| if op == Op::AtomicStore { Id::NONE } else { old };
        if !self.is_shared(place.region) {
            let old = self.read(b, place, size);
            let new = updated(b, op, old, &args[2..]);
            self.write(b, place, new);
            return result(old);
        }
        let whole = if region.is_buffer() { size } else { region.unit };
        let unit = self.unit(b, place, [size, whole]);
        if whole == size {
            return b.apply(op, result(ty), &[&[unit.pointer], args].concat());
        }
        // Atomics of both widths share this array, so the narrow ones compare and swap.
        let orders = !b.is_zero(args[1]);
        let fence = |b: &mut Builder| orders.then(|| b.fence(Reach::Workgroup, super::accesses::FULL_FENCE));
        fence(b);
        let (first, mut old) = (self.relaxed(b, place.region, Op::AtomicLoad, unit, &[]), Id::NONE);
        b.repeat([first], |b, [expected]| {
            let lowered = b.lshr(expected, unit.shift);
            old = b.resize(lowered, ty);
            let new = updated(b, op, old, &args[2..]);
            let [others, own] = position(b, unit, new);
            let kept = b.and(expected, others);
            let values = [b.u32_constant(0), b.or(kept, own), expected];
            let seen = self.relaxed(b, place.region, Op::AtomicCompareExchange, unit, &values);
            (b.compare(Op::INotEqual, seen, expected), [seen])
        });
        fence(b);
        result(old)
    }
}

/// A load or a store. Only one through a buffer device address states its alignment.
pub fn access(b: &mut Builder, op: Op, ty: Id, args: &[Id], memory: Memory) -> Id {
    let mut all: Operands = operands(args);
    if b.class_of(args[0]) == StorageClass::PhysicalStorageBuffer {
        all.extend(memory.operands());
    } else if memory.is_volatile {
        all.push(MemoryAccess::Volatile.0.into());
    }
    b.emit(op, ty, &all)
}

/// The mask of the bits of `unit` that a store of `value` keeps, and the value in its place.
fn position(b: &mut Builder, unit: Unit, value: Id) -> [Id; 2] {
    let width = b.width(b.ty(value));
    let (ones, wide) = (b.bit_range(unit.ty, 0..width), b.resize(value, unit.ty));
    let mask = b.shl(ones, unit.shift);
    [b.not(mask), b.shl(wide, unit.shift)]
}

/// What an atomic leaves in place of `old`. `values` are its operands after the first semantics.
fn updated(b: &mut Builder, op: Op, old: Id, values: &[Id]) -> Id {
    let mut extremum = |keeps: Op| {
        let test = b.compare(keeps, old, values[0]);
        b.select(test, old, values[0])
    };
    match op {
        Op::AtomicSMin => extremum(Op::SLessThan),
        Op::AtomicUMin => extremum(Op::ULessThan),
        Op::AtomicSMax => extremum(Op::SGreaterThan),
        Op::AtomicUMax => extremum(Op::UGreaterThan),
        Op::AtomicLoad => old,
        Op::AtomicIIncrement => b.add(old, 1),
        Op::AtomicIDecrement => b.sub(old, 1),
        Op::AtomicCompareExchange => {
            let matches = b.compare(Op::IEqual, old, values[2]);
            b.select(matches, values[1], old)
        }
        _ => b.modified(Modify::Atomic(op), old, values[0]),
    }
}

/// Gives a private array of words the initialisers of the variables in it. Those hold no addresses.
fn initialize(b: &mut Builder, data: &mut Data, array: Id, variables: &[(Id, u32)]) {
    let (ty, mut bytes) = (b.pointee(array), Vec::new());
    for &(variable, offset) in variables {
        if b.initializer_position(variable).is_some() {
            bytes.resize(offset as usize, 0);
            bytes.extend(data.bytes(b, variable).unwrap_or_default());
        }
    }
    if !bytes.is_empty() {
        bytes.resize(4 * b.array_length(ty) as usize, 0);
        let words: Vec<Id> =
            bytes.as_chunks().0.iter().map(|&word| b.u32_constant(u32::from_le_bytes(word))).collect();
        let (class, content) = (b.class_of(array), b.construct(ty, &words));
        b.rewrite(array, Op::Variable, &[class.0.into(), content.into()]);
    }
}
