//! Propagates branch conditions into the blocks that an edge dominates, and canonicalises conditions.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id, MapPool, Operand, Packed, PooledMap};

use crate::context::Context;

/// The value that a condition has in a block, and in all that the block dominates.
#[derive(Clone, Copy)]
struct Known {
    block: Block,
    value: bool,
}

impl Packed for Known {
    fn pack(self) -> u32 {
        self.block.0 << 1 | u32::from(self.value)
    }

    fn unpack(word: u32) -> Known {
        Known { block: Block(word >> 1), value: word & 1 == 1 }
    }
}

/// For each condition, the latest block that only one of its values leads to.
pub(super) struct Conditions<'a>(PooledMap<'a, Known>);

impl<'a> Conditions<'a> {
    pub fn new(maps: &'a MapPool) -> Self {
        Conditions(maps.take())
    }

    /// Records what the branch into `block` implies.
    #[inline]
    pub fn enter(&mut self, cx: &Context<'_>, function: &Function, block: Block) {
        if let &[from] = cx.cfg.predecessors(block)
            && let Some((condition, [yes, _])) = choice(cx, function, from)
        {
            self.0.insert(condition, Known { block, value: yes == block });
        }
    }

    /// Makes the first operand of `id` a constant, if it is a condition whose value is known in `block`. Returns whether
    /// it did.
    #[inline]
    pub fn substitute(&self, cx: &mut Context<'_>, id: Id, block: Block) -> bool {
        let known = self.0.get(cx.arena.arg(id, 0)).filter(|known| cx.cfg.dominates(known.block, block));
        if let Some(known) = known {
            cx.arena.operands_mut(id)[0] = cx.arena.bool_constant(known.value).into();
        }
        known.is_some()
    }
}

/// Turns a phi that only records which way a branch went into a select, and returns whether it did.
#[inline]
pub(super) fn select_from_phi(cx: &mut Context<'_>, function: &Function, phi: Id, block: Block) -> bool {
    let is_truth = |value: Id| matches!(cx.arena.op(value), Op::ConstantTrue | Op::ConstantFalse);
    if cx.arena.operands(phi).len() != 4 || !cx.arena.args(phi).all(is_truth) {
        return false;
    }
    let Some(header) = cx.cfg.dominators().parent(block) else { return false };
    let Some((condition, arms)) = choice(cx, function, header) else { return false };
    let value_from = |arm: Block| {
        let is_in_arm = |from: Block| match arm == block {
            true => from == header,
            false => cx.cfg.predecessors(arm).len() == 1 && cx.cfg.dominates(arm, from),
        };
        cx.arena.incoming(phi).find(|&(_, from)| is_in_arm(from)).map(|(value, _)| value)
    };
    let [Some(yes), Some(no)] = arms.map(value_from) else { return false };
    cx.arena.rewrite(phi, Op::Select, &[condition.into(), yes.into(), no.into()]);
    true
}

/// Turns a branch on `!c` into a branch on `c` with its targets swapped, and returns whether it did.
#[inline]
pub(super) fn skip_negation(cx: &mut Context<'_>, terminator: Id) -> bool {
    let negation = cx.arena.arg(terminator, 0);
    let is_negated =
        cx.arena.op(negation) == Op::LogicalNot && cx.arena.decorations(negation).next().is_none();
    if is_negated {
        let condition = cx.arena.arg(negation, 0);
        let operands = cx.arena.operands_mut(terminator);
        operands[0] = condition.into();
        // The targets, and then their weights.
        operands[1..].chunks_mut(2).for_each(<[_]>::reverse);
    }
    is_negated
}

/// The condition and the two distinct targets of the conditional branch that ends `block`.
#[inline]
fn choice(cx: &Context<'_>, function: &Function, block: Block) -> Option<(Id, [Block; 2])> {
    let terminator = function[block].terminator;
    match (cx.arena.op(terminator), cx.arena.operands(terminator)) {
        (Op::BranchConditional, &[Operand::Id(condition), Operand::Block(yes), Operand::Block(no), ..]) => {
            (yes != no).then(|| (cx.arena.resolve(condition), [yes, no]))
        }
        _ => None,
    }
}
