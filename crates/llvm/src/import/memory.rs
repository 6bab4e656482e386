//! `getelementptr`, `alloca`, and the instructions that access memory.

use spirel_core::Result;
use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::Id;

use super::Importer;
use crate::build::{Atomic, Builder, Ids, Memory, semantics};
use crate::model::{Flags, Node, Opcode, invalid, unsupported};

/// An aggregate that is not plain is loaded and stored piece by piece, so its size bounds the code.
const MAX_SPLIT_BYTES: u64 = 1 << 16;

impl Importer<'_, '_> {
    pub(super) fn element(&mut self, node: &Node, stepped: Id, args: &[Id], in_bounds: bool) -> Result<Id> {
        let types = &self.source.types;
        let Some(count) = types.lanes(node.ty) else {
            return element(self.b, stepped, args[0], &args[1..], in_bounds);
        };
        let (ty, pointer) = (self.ty(node.ty)?, self.ty(types.scalar(node.ty))?);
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
        if let Opcode::Alloca(content) = opcode {
            self.member_type(content)?;
            let content = self.ty(content)?;
            return self.alloca(content, args[0], node.access.align, ty);
        }
        let (b, access) = (&mut *self.b, node.access);
        let accessed = args.get(1).map_or(ty, |&value| b.ty(value));
        let layout = b.layout(accessed);
        let Some(ordering) = access.ordering else {
            if !layout.is_plain && layout.size > MAX_SPLIT_BYTES {
                return Err(unsupported("an access to so large a value"));
            }
            let align = if access.align == 0 { layout.align as u32 } else { access.align };
            let memory = Memory { align, is_volatile: node.flags.has(Flags::VOLATILE) };
            match opcode {
                Opcode::Load => return Ok(b.load(ty, args[0], memory)),
                Opcode::Store => b.store(args[0], args[1], memory),
                _ => return Err(invalid("an atomic instruction has no ordering")),
            }
            return Ok(Id::NONE);
        };
        if opcode == Opcode::Fence {
            return Ok(b.fence(access.scope, semantics(ordering, Builder::SHARED_MEMORY)));
        }
        let fills_its_bytes = b.is_pointer(accessed) || u64::from(b.total_width(accessed)) == 8 * layout.size;
        if !matches!(layout.size, 1 | 2 | 4 | 8) || !fills_its_bytes {
            return Err(unsupported("an atomic access of this size"));
        }
        let atomic = Atomic { pointer: args[0], scope: access.scope, ordering };
        Ok(match opcode {
            Opcode::Load => b.atomic_load(atomic, ty),
            Opcode::Modify(modify) => b.atomic_modify(atomic, modify, args[1]),
            Opcode::CompareExchange => {
                let [old, matched] =
                    b.compare_exchange(atomic, access.failure.unwrap_or(ordering), args[1], args[2]);
                let old = b.fit(old, b.element_type(ty, 0));
                b.construct(ty, &[old, matched])
            }
            _ => {
                b.atomic_store(atomic, args[1]);
                Id::NONE
            }
        })
    }

    fn alloca(&mut self, content: Id, count: Id, align: u32, ty: Id) -> Result<Id> {
        if self.b.class(ty) != StorageClass::Function {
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
        let (local, natural) = (self.b.local(storage), self.b.layout(content).align as u32);
        self.align(local, if align == 0 { natural } else { align });
        Ok(local)
    }
}

/// A typed access chain where SPIR-V can lay `stepped` out, and otherwise a sum of bytes.
fn element(b: &mut Builder, stepped: Id, base: Id, indices: &[Id], in_bounds: bool) -> Result<Id> {
    let (size_type, mut ty) = (b.size_type(), stepped);
    // Each index, with its stride in bytes. The index of a member has its offset instead.
    let mut steps: smallvec::SmallVec<[(Id, Result<u64, u64>); 4]> = Default::default();
    let mut is_typed = b.layout(stepped).is_plain && stepped != b.int_type(8);
    for (position, &index) in indices.iter().enumerate() {
        if position > 0 && b.op(ty) == Op::TypeStruct {
            let member = b.uniform_bits(index).and_then(|at| Some((at, *b.members(ty).get(at as usize)?)));
            let (at, (member, offset)) = member.ok_or_else(|| invalid("a struct has no such member"))?;
            steps.push((b.u32_constant(at as u32), Err(offset)));
            ty = member;
            continue;
        } else if position > 0 {
            is_typed &= b.op(ty) == Op::TypeArray;
            ty = b.element_type(ty, 0);
            if !ty.is_some() {
                return Err(invalid("an index leads into a scalar"));
            }
        }
        steps.push((sign_extended(b, index, size_type), Ok(b.layout(ty).size)));
    }
    if is_typed && !steps.is_empty() {
        let base = b.point_to(base, stepped);
        return Ok(b.chain(base, ty, &steps.iter().map(|step| step.0).collect::<Ids>(), in_bounds));
    }
    let (mut fixed, mut varying) = (0u64, b.int(size_type, 0));
    for (index, step) in steps {
        match (step, b.constant_bits(index)) {
            (Err(offset), _) => fixed = fixed.wrapping_add(offset),
            (Ok(stride), Some(bits)) => fixed = fixed.wrapping_add(bits.wrapping_mul(stride)),
            (Ok(1), None) => varying = b.add(varying, index),
            (Ok(stride), None) => {
                let stride = b.int(size_type, stride);
                let bytes = b.mul(index, stride);
                varying = b.add(varying, bytes);
            }
        }
    }
    let fixed = b.int(size_type, fixed);
    let bytes = b.add(varying, fixed);
    Ok(b.advance(base, bytes, in_bounds))
}

fn sign_extended(b: &mut Builder, index: Id, ty: Id) -> Id {
    let spare = 64u32.saturating_sub(b.width(b.ty(index)));
    match b.constant_bits(index) {
        Some(bits) => b.int(ty, ((bits << spare) as i64 >> spare) as u64),
        None => b.resize_signed(index, ty),
    }
}
