//! The optional masks of memory and image operands, whose flags bring operands of their own.

use spirel_core::grammar::{Kind, MemoryAccess};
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
