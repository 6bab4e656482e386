//! Converts a value between aggregate types that differ only in their layout, as `OpCopyLogical` does.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id};

use super::builder::Builder;

/// Types can nest without limit. The conversion, which recurses over them, cannot.
const MAX_DEPTH: u32 = 32;

/// The most operands of the instruction that puts an array together again.
const MAX_ELEMENTS: u32 = 1 << 14;

/// Whether [`Builder::convert`] can take `from` to `to` with at most `limit` extractions.
pub(crate) fn is_convertible(arena: &Arena, from: Id, to: Id, limit: usize) -> bool {
    extractions(arena, [from, to], limit, MAX_DEPTH).is_some()
}

fn extractions(arena: &Arena, [from, to]: [Id; 2], limit: usize, depth: u32) -> Option<usize> {
    let op = Some(arena.op(from)).filter(|&op| op == arena.op(to))?;
    // HLSL front ends give one image several types, which legalisation later makes one.
    if from == to || op == Op::TypeImage {
        return Some(0);
    }
    let count = arena
        .element_count(from)
        .filter(|&count| count <= MAX_ELEMENTS && Some(count) == arena.element_count(to))?;
    let depth = depth.checked_sub(1)?;
    let add = |sum: usize, (from, to): (Id, Id)| {
        Some(sum + 1 + extractions(arena, [from, to], limit.checked_sub(sum + 1)?, depth)?)
    };
    let total = match op {
        Op::TypeArray => add(0, (arena.arg(from, 0), arena.arg(to, 0)))?.checked_mul(count as usize)?,
        Op::TypeStruct => arena.args(from).zip(arena.args(to)).try_fold(0, add)?,
        _ => return None,
    };
    (total <= limit).then_some(total)
}

impl Builder<'_> {
    /// Rebuilds `value` piece by piece as a `ty`, to which it must be [convertible](is_convertible).
    pub fn convert(&mut self, value: Id, ty: Id) -> Id {
        let Some(count) = self.arena.element_count(ty).filter(|_| self.arena.ty(value) != ty) else {
            return value;
        };
        let mut elements = Vec::new();
        for index in 0..count {
            let element = self.extract(value, index);
            elements.push(self.convert(element, self.arena.element_type(ty, index)));
        }
        self.op(Op::CompositeConstruct, ty, &elements)
    }
}
