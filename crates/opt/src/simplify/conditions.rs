//! What the branches that lead to a block say of their conditions.

use spirel_core::grammar::Op;
use spirel_ir::{Block, Function, Id};

use crate::context::Context;

/// For each condition, `scratch.numbers` holds the last block that only one of its values leads to, and that value.
pub(super) fn enter(cx: &mut Context<'_>, function: &Function, block: Block) {
    if let &[from] = cx.cfg.predecessors(block)
        && let Some((condition, [yes, _])) = choice(cx, function, from)
    {
        cx.scratch.numbers.insert(condition, block.0 << 1 | u32::from(yes == block));
    }
}

/// Makes the first operand of `id` a constant, if it is a condition that has one value in `block`.
#[inline]
pub(super) fn substitute(cx: &mut Context<'_>, id: Id, block: Block) {
    if let Some(known) = cx.scratch.numbers.get(cx.arena.arg(id, 0))
        && cx.cfg.dominates(Block(known >> 1), block)
    {
        cx.arena.operands_mut(id)[0] = cx.arena.bool_constant(known & 1 == 1).into();
    }
}

/// Turns a phi that only records which way a branch went into a select, and says whether it did.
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

/// Branches on what a negation negates, and says whether it did.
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

/// The condition on which `block` goes one of two ways, and those ways.
fn choice(cx: &Context<'_>, function: &Function, block: Block) -> Option<(Id, [Block; 2])> {
    let terminator = function[block].terminator;
    let mut targets = cx.arena.targets(terminator);
    let arms = [targets.next()?, targets.next()?];
    (cx.arena.op(terminator) == Op::BranchConditional && arms[0] != arms[1])
        .then(|| (cx.arena.arg(terminator, 0), arms))
}
