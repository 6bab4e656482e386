//! The optional masks of memory and image operands, whose flags bring operands of their own.

use spirel_core::Version;
use spirel_core::grammar::{Kind, MemoryAccess, Op};
use spirel_ir::{Arena, Id, Operand, Operands};

/// Where the first mask of this kind stands among the operands of `id`, or would stand.
pub(crate) fn mask_position(arena: &Arena, id: Id, kind: Kind) -> Option<usize> {
    let operands = arena.op(id).entry()?.operands().iter();
    operands
        .filter(|operand| !matches!(operand.kind, Kind::IdResult | Kind::IdResultType))
        .position(|operand| operand.kind == kind)
}

/// How many operands the flags of `mask` that are lower than `flag` bring. For 0, all flags count.
pub(crate) fn words_below(kind: Kind, mask: u32, flag: u32) -> usize {
    kind.flags(mask & flag.wrapping_sub(1)).flatten().map(|entry| entry.operands().len()).sum()
}

/// Sets a flag in the mask at `position`, which is added if the operands end there.
pub(crate) fn set_flag(
    operands: &mut Operands,
    position: usize,
    kind: Kind,
    flag: u32,
    parameter: Option<Id>,
) {
    if operands.len() == position {
        operands.push(0.into());
    }
    let mask = operands[position].literal().unwrap_or(0);
    if mask & flag == 0 {
        operands[position] = (mask | flag).into();
        operands.insert_many(position + 1 + words_below(kind, mask, flag), parameter.map(Into::into));
    }
}

/// The memory operands of a copy's target and of its source. One mask speaks for both, as far as it can.
pub(crate) fn copy_masks(operands: &[Operand]) -> [Operands; 2] {
    let Some(mask) = operands.first().and_then(|mask| mask.literal()) else { return Default::default() };
    let (target, source) =
        operands.split_at(operands.len().min(1 + words_below(Kind::MemoryAccess, mask, 0)));
    if !source.is_empty() {
        return [target, source].map(Operands::from_slice);
    }
    [MemoryAccess::MakePointerVisible, MemoryAccess::MakePointerAvailable].map(|of_other_side| {
        let mut side = Operands::from_slice(target);
        if mask & of_other_side.0 != 0 {
            side[0] = (mask & !of_other_side.0).into();
            side.remove(1 + words_below(Kind::MemoryAccess, mask, of_other_side.0));
        }
        side
    })
}

/// One side of a load, a store or a copy.
pub(crate) struct Access<'a> {
    pub pointer: Id,
    pub is_write: bool,
    operands: &'a mut Operands,
    /// Where its mask stands among the operands.
    position: usize,
}

impl Access<'_> {
    pub fn set(&mut self, flag: MemoryAccess, scope: Option<Id>) {
        set_flag(self.operands, self.position, Kind::MemoryAccess, flag.0, scope);
    }
}

/// Lets `qualify` add memory operands to each access that `id` makes, and returns whether it did.
pub(crate) fn edit_accesses(
    arena: &mut Arena,
    version: Version,
    id: Id,
    mut qualify: impl FnMut(&mut Arena, Access<'_>),
) -> bool {
    let (op, first, second) = (arena.op(id), arena.arg(id, 0), arena.arg(id, 1));
    let position = mask_position(arena, id, Kind::MemoryAccess);
    let Some(position) = position.filter(|&position| position <= arena.operands(id).len()) else {
        return false;
    };
    let (mut operands, is_write) = (Operands::from_slice(arena.operands(id)), !arena.ty(id).is_some());
    let mut side = |operands: &mut Operands, position, pointer, is_write| {
        qualify(arena, Access { pointer, is_write, operands, position })
    };
    match op {
        Op::CopyMemory | Op::CopyMemorySized if version >= Version::V1_4 => {
            let before = copy_masks(&operands[position..]);
            let mut masks = before.clone();
            side(&mut masks[0], 0, first, true);
            side(&mut masks[1], 0, second, false);
            if masks != before {
                operands.truncate(position);
                for mask in &masks {
                    operands.extend_from_slice(if mask.is_empty() { &[Operand::Literal(0)] } else { mask });
                }
            }
        }
        Op::CopyMemory | Op::CopyMemorySized => {
            side(&mut operands, position, first, true);
            side(&mut operands, position, second, false);
        }
        _ => side(&mut operands, position, first, is_write),
    }
    let changed = *operands != *arena.operands(id);
    if changed {
        arena.rewrite(id, op, &operands);
    }
    changed
}
