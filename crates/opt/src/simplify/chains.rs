//! Canonicalises access chains, so that GVN gives equal addresses equal ids.

use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Id, Operands};

use super::simpler::Simpler;

/// SPIR-V's limit on the indices of one access chain.
const MAX_CHAIN_INDICES: usize = 255;

/// Turns an `OpPtrAccessChain` whose element is 0 into a plain access chain.
pub(super) fn without_element(arena: &Arena, chain: Id) -> Option<Simpler> {
    let op = if arena.op(chain) == Op::PtrAccessChain { Op::AccessChain } else { Op::InBoundsAccessChain };
    let mut operands = Operands::from_slice(arena.operands(chain));
    (arena.constant_bits(operands.remove(1).id()?) == Some(0)).then_some(Simpler::Inst(op, operands))
}

/// Joins an access chain with the chain that is its base.
pub(super) fn join_chains(arena: &Arena, chain: Id) -> Option<Simpler> {
    let base = arena.arg(chain, 0);
    if arena.operands(chain).len() == 1 {
        return (arena.ty(base) == arena.ty(chain)).then_some(Simpler::Value(base));
    }
    let is_joinable = matches!(arena.op(base), Op::AccessChain | Op::InBoundsAccessChain)
        && arena.operands(base).len() + arena.operands(chain).len() - 2 <= MAX_CHAIN_INDICES
        && arena.decorations(base).all(|(decoration, _)| {
            decoration == Decoration::RelaxedPrecision
                || decoration == Decoration::NonUniform && arena.has_decoration(chain, decoration)
        });
    is_joinable.then(|| {
        let op = if arena.op(base) == arena.op(chain) { arena.op(chain) } else { Op::AccessChain };
        Simpler::Inst(op, arena.args(base).chain(arena.args(chain).skip(1)).map(Into::into).collect())
    })
}
