//! `getelementptr`, `alloca`, and the instructions that access memory.

use smallvec::SmallVec;
use spirel_core::Result;
use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::Id;

use super::Importer;
use crate::builder::{Atomic, Builder, Ids, Memory, semantics};
use crate::model::{Flags, Node, Opcode, Ordering, Type, invalid, unsupported};

/// An aggregate that is not plain is loaded and stored piece by piece, so its size bounds the code.
const MAX_SPLIT_BYTES: u64 = 1 << 16;

impl Importer<'_, '_> {
    pub(super) fn element(&mut self, node: &Node, stepped: Id, args: &[Id], in_bounds: bool) -> Result<Id> {
        let types = &self.source.types;
        let Some(count) = types.lanes(node.ty) else {
            return element(self.b, stepped, args[0], &args[1..], in_bounds);
        };
        let ty = self.ty(node.ty)?;
        let pointer = self.ty(types.scalar(node.ty))?;
        let mut lanes = Ids::new();
        for lane in 0..count {
            let of_lane = |&arg: &Id| {
                if self.b.lane_count(self.b.ty(arg)).is_some() { self.b.extract(arg, lane) } else { arg }
            };
            let args: Ids = args.iter().map(of_lane).collect();
            let base = self.as_pointer(args[0], pointer);
            let result = element(self.b, stepped, base, &args[1..], in_bounds)?;
            lanes.push(self.b.address(result));
        }
        Ok(self.b.construct(ty, &lanes))
    }

    pub(super) fn access(&mut self, node: &Node, opcode: Opcode, args: &[Id], ty: Id) -> Result<Id> {
        if !matches!(opcode, Opcode::Alloca(_)) {
            self.check_pointer_width(node.operands.get(1).map_or(node.ty, |&value| self.source[value].ty))?;
        }
        match (opcode, node.access.ordering) {
            (Opcode::Alloca(content), _) => self.alloca(content, args[0], node.access.align, ty),
            (Opcode::Load | Opcode::Store, None) => plain_access(self.b, node, args, ty),
            (_, None) => Err(invalid("an atomic instruction has no ordering")),
            (Opcode::Fence, Some(ordering)) => {
                Ok(self.b.fence(node.access.scope, semantics(ordering, Builder::SHARED_MEMORY)))
            }
            (_, Some(ordering)) => {
                // It may become a loop around an addition.
                self.forbids_contraction |= matches!(opcode, Opcode::Modify(_)) && self.b.is_float(ty);
                atomic_access(self.b, node, ordering, args, ty)
            }
        }
    }

    fn alloca(&mut self, content: Type, count: Id, align: u32, ty: Id) -> Result<Id> {
        // Refuses what has no size.
        self.member_type(content)?;
        let content = self.ty(content)?;
        if self.b.class(ty) != StorageClass::Function
            && !(self.origins.is_flat && self.b.class(ty) == StorageClass::Generic)
        {
            return Err(unsupported("an `alloca` outside private memory"));
        }
        let storage = match self.b.uniform_bits(count) {
            // What a lone pointer points to is deduced from what is stored and loaded.
            Some(1) if self.b.is_opaque(content) => content,
            Some(0 | 1) => self.b.storage_type(content),
            Some(count) => {
                let element = self.b.storage_type(content);
                self.b.array_type(element, count)
            }
            None => return Err(unsupported("an `alloca` whose size is not a constant")),
        };
        let local = self.b.local(storage);
        let natural = self.b.layout(content).align as u32;
        self.align(local, if align == 0 { natural } else { align });
        Ok(self.widen(local, ty))
    }
}

pub(super) fn check_access_size(b: &mut Builder, ty: Id) -> Result<()> {
    let layout = b.layout(ty);
    if !layout.is_plain && layout.size.max(layout.pieces / 4) > MAX_SPLIT_BYTES {
        return Err(unsupported("an access to so large a value"));
    }
    Ok(())
}

/// A `load` of a `ty`, or a `store`.
fn plain_access(b: &mut Builder, node: &Node, args: &[Id], ty: Id) -> Result<Id> {
    let stored = args.get(1).copied();
    let accessed = stored.map_or(ty, |value| b.ty(value));
    check_access_size(b, accessed)?;
    let layout = b.layout(accessed);
    let align = if node.access.align == 0 { layout.align as u32 } else { node.access.align };
    let memory = Memory { align, is_volatile: node.flags.contains(Flags::VOLATILE) };
    let Some(value) = stored else { return Ok(b.load(ty, args[0], memory)) };
    b.store(args[0], value, memory);
    Ok(Id::NONE)
}

fn atomic_access(b: &mut Builder, node: &Node, ordering: Ordering, args: &[Id], ty: Id) -> Result<Id> {
    let accessed = args.get(1).map_or(ty, |&value| b.ty(value));
    let size = b.layout(accessed).size;
    let fills_its_bytes = b.is_pointer(accessed) || u64::from(b.total_width(accessed)) == 8 * size;
    if !matches!(size, 1 | 2 | 4 | 8) || !fills_its_bytes {
        return Err(unsupported("an atomic access of this size"));
    }
    let atomic = Atomic { pointer: args[0], scope: node.access.scope, ordering };
    Ok(match (node.opcode(), &args[1..]) {
        (Some(Opcode::Modify(modify)), &[value]) => b.atomic_modify(atomic, modify, value),
        (Some(Opcode::CompareExchange), &[expected, new]) => {
            let failure = node.access.failure.unwrap_or(ordering);
            let [old, matched] = b.compare_exchange(atomic, failure, expected, new);
            let old = b.fit(old, b.element_type(ty, 0));
            b.construct(ty, &[old, matched])
        }
        (Some(Opcode::Store), &[value]) => {
            b.atomic_store(atomic, value);
            Id::NONE
        }
        _ => b.atomic_load(atomic, ty),
    })
}

/// What one index of a `getelementptr` selects.
#[derive(Clone, Copy)]
enum GepIndex {
    Element { index: Id, stride: u64 },
    Member { index: Id, offset: u64 },
}

impl GepIndex {
    fn index(self) -> Id {
        match self {
            GepIndex::Element { index, .. } | GepIndex::Member { index, .. } => index,
        }
    }
}

/// A typed access chain where SPIR-V can lay `stepped` out, and otherwise a sum of bytes.
fn element(b: &mut Builder, stepped: Id, base: Id, indices: &[Id], in_bounds: bool) -> Result<Id> {
    let size_type = b.size_type();
    let mut ty = stepped;
    let mut steps = SmallVec::<[GepIndex; 4]>::new();
    let mut is_typed = b.layout(stepped).is_plain && stepped != b.int_type(8);
    for (position, &index) in indices.iter().enumerate() {
        // The first index steps over whole values, and each later one leads into a value.
        let leads_in = position > 0;
        if leads_in && b.op(ty) == Op::TypeStruct {
            let no_member = || invalid("a struct has no such member");
            let number = b.uniform_bits(index).ok_or_else(no_member)?;
            let &(member, offset) = b.members(ty).get(number as usize).ok_or_else(no_member)?;
            steps.push(GepIndex::Member { index: b.u32_constant(number as u32), offset });
            ty = member;
            continue;
        }
        if leads_in {
            is_typed &= b.op(ty) == Op::TypeArray;
            ty = b.element_type(ty, 0);
            if !ty.is_some() {
                return Err(invalid("an index leads into a scalar"));
            }
        }
        steps
            .push(GepIndex::Element { index: sign_extended(b, index, size_type), stride: b.layout(ty).size });
    }
    if is_typed && !steps.is_empty() {
        let base = b.point_to(base, stepped);
        let indices: Ids = steps.into_iter().map(GepIndex::index).collect();
        return Ok(b.chain(base, ty, &indices, in_bounds));
    }
    let bytes = byte_offset(b, &steps);
    Ok(b.advance(base, bytes, in_bounds))
}

fn byte_offset(b: &mut Builder, steps: &[GepIndex]) -> Id {
    let size_type = b.size_type();
    let mut fixed = 0u64;
    let mut varying = b.int(size_type, 0);
    for &step in steps {
        match (step, b.constant_bits(step.index())) {
            (GepIndex::Member { offset, .. }, _) => fixed = fixed.wrapping_add(offset),
            (GepIndex::Element { stride, .. }, Some(bits)) => {
                fixed = fixed.wrapping_add(bits.wrapping_mul(stride))
            }
            (GepIndex::Element { index, stride: 1 }, None) => varying = b.add(varying, index),
            (GepIndex::Element { index, stride }, None) => {
                let stride = b.int(size_type, stride);
                let bytes = b.mul(index, stride);
                varying = b.add(varying, bytes);
            }
        }
    }
    let fixed = b.int(size_type, fixed);
    b.add(varying, fixed)
}

fn sign_extended(b: &mut Builder, index: Id, ty: Id) -> Id {
    match b.signed_constant(index) {
        Some(number) => b.int(ty, number as u64),
        None => b.resize_signed(index, ty),
    }
}
