//! Memoises verdicts. Most instructions are valid if one with the same opcode, literals and types was, and a large
//! module has only a few hundred such combinations.
//!
//! The hazard is a rule that reads more than the key holds. So debug builds check every hit against the rules.

use super::operands::Operands;
use super::plan::{Plan, Takes};
use crate::module::{Mark, NONE};
use crate::prelude::*;
use crate::rules::memory;

/// The opcode, and then 16 bits for the result type and for each operand. It is the combination itself, and no hash.
pub type Key = u128;

const MAX_OPERANDS: usize = 6;

/// Whether the rules of `op` read only types and literals, apart from the cases that [`Memo::insert`] leaves out.
pub fn covers(op: Op) -> bool {
    matches!(op, op!(Load | Store | AccessChain))
        || (Op::VectorExtractDynamic..=Op::Transpose).contains(&op)
        || (Op::ConvertFToU..=Op::BitCount).contains(&op)
}

/// The key of an instruction whose opcode is covered, if its result and its ids are beyond doubt.
#[inline(always)]
pub fn key(inst: Node<'_>, plan: &Plan, operands: &mut Operands<'_>) -> Option<Key> {
    let count = inst.op.plain_ids(inst.args.len()).filter(|_| inst.args.len() <= MAX_OPERANDS)?;
    if inst.op != Op::Store && !operands.has_plain_result(inst) {
        return None;
    }
    let ty = inst.type_index().wrapping_add(1);
    let (mut key, mut all) = (Key::from(u32::from(inst.op.0) << 16 | ty), ty);
    let (ids, literals) = inst.args.split_at(count);
    for &id in ids {
        let used = inst.module.node(id);
        let is_plain = match plan.takes {
            Takes::Addresses => used.is_only(Mark::Accessible, [Mark::Faulty, Mark::VariablePointer]),
            _ => used.is_only(Mark::Value, [Mark::Faulty, Mark::Restricted]),
        };
        if !is_plain || !operands.is_available(used, inst) {
            return None;
        }
        let mut part = used.type_index();
        if used.function == NONE {
            operands.record_global(inst, used);
            // An access chain's rules read the values of constant indices.
            if inst.op == Op::AccessChain {
                part = used.index;
            }
        }
        (key, all) = (key << 16 | Key::from(part), all | part);
    }
    for &word in literals {
        (key, all) = (key << 16 | Key::from(word), all | word);
    }
    (all <= u16::MAX.into()).then_some(key)
}

/// A direct-mapped cache of the keys of valid instructions.
pub struct Memo(Vec<Key>);

impl Memo {
    pub fn for_module(module: &Module<'_>) -> Memo {
        Memo(vec![0; (module.binary.insts().len() / 4).clamp(16, 1024).next_power_of_two()])
    }

    #[inline]
    fn slot(&self, key: Key) -> usize {
        const MIX: u64 = 0x9E37_79B9_7F4A_7C15;
        ((key as u64 ^ ((key >> 64) as u64).rotate_left(7)).wrapping_mul(MIX) >> 48) as usize
            & (self.0.len() - 1)
    }

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.0[self.slot(key)] == key
    }

    /// Records that `inst` is valid, unless its verdict rests on more than its key.
    pub fn insert(&mut self, inst: Node<'_>, key: Key) {
        let is_general = match inst.op {
            Op::AccessChain => true,
            // Such a result is marked as a variable pointer.
            _ if inst.ty().is_pointer() => false,
            op!(Load | Store) => memory::depends_only_on_types(inst),
            _ => true,
        };
        if is_general {
            let slot = self.slot(key);
            self.0[slot] = key;
        }
    }
}
