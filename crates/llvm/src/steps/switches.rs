//! `switches`: switch formation. A chain of blocks that each compare one selector with constants becomes one
//! `OpSwitch`.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Block, Id, Operand, Operands};

use crate::builder::Builder;

/// A wider range is better left as a comparison.
const MAX_RANGE: u64 = 32;

/// A block that branches on whether a selector is one of `count` values from `first` on.
struct Test {
    block: Block,
    selector: Id,
    first: u64,
    count: u64,
    hit: Block,
    miss: Block,
}

pub fn run(b: &mut Builder) -> Result<()> {
    b.each_function(|b| {
        b.cfg.analyze(&b.module.arena, &b.function);
        let mut absorbed = FxHashSet::default();
        for head in b.function.block_ids() {
            if absorbed.contains(&head) {
                continue;
            }
            let Some(first) = test(b, head) else { continue };
            let mut chain = vec![first];
            while let Some(next) = following(b, &chain[chain.len() - 1]) {
                absorbed.insert(next.block);
                chain.push(next);
            }
            if chain.len() > 1 {
                merge(b, &chain);
            }
        }
        if !absorbed.is_empty() {
            b.normalize();
        }
        Ok(())
    })
}

fn test(b: &Builder, block: Block) -> Option<Test> {
    let terminator = b.function[block].terminator;
    let &[_, Operand::Block(yes), Operand::Block(no)] = b.operands(terminator) else { return None };
    let condition = b.arg(terminator, 0);
    let compared = b.arg(condition, 0);
    let bound = b.constant_bits(b.arg(condition, 1))?;
    let (first, count, hit, miss) = match b.op(condition) {
        Op::IEqual => (bound, 1, yes, no),
        Op::INotEqual => (bound, 1, no, yes),
        Op::ULessThan => (0, bound, yes, no),
        Op::ULessThanEqual => (0, bound.checked_add(1)?, yes, no),
        Op::UGreaterThanEqual => (0, bound, no, yes),
        Op::UGreaterThan => (0, bound.checked_add(1)?, no, yes),
        _ => return None,
    };
    let (selector, first) = match (b.op(compared), b.constant_bits(b.arg(compared, 1))) {
        (Op::IAdd, Some(offset)) => (b.arg(compared, 0), first.wrapping_sub(offset)),
        (Op::ISub, Some(offset)) => (b.arg(compared, 0), first.wrapping_add(offset)),
        _ => (compared, first),
    };
    let is_usable = b.op(terminator) == Op::BranchConditional && b.op(b.ty(selector)) == Op::TypeInt;
    if !is_usable || hit == miss || !(1..=MAX_RANGE).contains(&count) {
        return None;
    }
    Some(Test { block, selector, first, count, hit, miss })
}

/// The test that `last` falls through to, if its block does nothing else and nothing else leads there.
fn following(b: &Builder, last: &Test) -> Option<Test> {
    let next = test(b, last.miss).filter(|next| next.selector == last.selector)?;
    let block = &b.function[next.block];
    let condition = b.arg(block.terminator, 0);
    let only_tests = block.phis.is_empty()
        && block
            .body
            .iter()
            .all(|&id| id == condition || id == b.arg(condition, 0) || b.debug_op(id).is_some());
    (only_tests && b.cfg.predecessors(next.block) == [last.block]).then_some(next)
}

fn merge(b: &mut Builder, chain: &[Test]) {
    let head = chain[0].block;
    let last = &chain[chain.len() - 1];
    let width = b.width(b.ty(last.selector));
    let mask = u64::MAX >> (64 - width);
    // Two tests may lead to one block with different values for its phis.
    let edge = |b: &mut Builder, from: Block, to: Block| {
        if b.function[to].phis.is_empty() { to } else { b.split_edge(from, to) }
    };
    let mut operands: Operands = [last.selector.into(), edge(b, last.block, last.miss).into()][..].into();
    let mut taken = FxHashSet::default();
    for test in chain {
        let target = edge(b, test.block, test.hit);
        for step in 0..test.count {
            let case = test.first.wrapping_add(step) & mask;
            if taken.insert(case) {
                operands.extend((0..width).step_by(32).map(|low| Operand::Literal((case >> low) as u32)));
                operands.push(target.into());
            }
        }
        // Later code may use a comparison's result.
        let mut body = std::mem::take(&mut b.function[test.block].body);
        body.retain(|&id| test.block == head || b.debug_op(id).is_none());
        b.function[head].body.extend(body);
    }
    let terminator = b.function[head].terminator;
    b.rewrite(terminator, Op::Switch, &operands);
}
