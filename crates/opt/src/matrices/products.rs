//! Finds the products of a function that may be reassociated, and how they use each other.

use rustc_hash::FxHashMap;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Block, Function, Id};

use crate::context::Context;

/// The decorations that a product may have. Those of one chain must agree.
pub(super) const MODES: [Decoration; 2] = [Decoration::RelaxedPrecision, Decoration::FPFastMathMode];

/// The most factors in one chain. Ordering it takes cubic time.
const MAX_FACTORS: usize = 16;

/// Whether a product is relaxed, and its fast-math mode.
pub(super) type Mode = (bool, Option<u32>);

pub(super) struct Product {
    pub id: Id,
    pub block: Block,
    pub mode: Mode,
    /// Whether its own value is needed, so that it must end a chain.
    pub is_root: bool,
    /// How many operands of other products it is.
    pub users: u32,
    /// How many factors its chain can have.
    factors: usize,
}

pub(super) struct Products {
    /// In the order of the function.
    pub all: Vec<Product>,
    positions: FxHashMap<Id, usize>,
}

impl Products {
    pub fn of(cx: &mut Context<'_>, function: &Function) -> Products {
        cx.analyses.demands.invalidate();
        let (arena, mut products) =
            (&*cx.arena, Products { all: Vec::new(), positions: FxHashMap::default() });
        for block in function.block_ids().filter(|&block| cx.cfg.is_reachable(block)) {
            for &id in function[block].body.iter().filter(|&&id| is_product(cx, function, id)) {
                products.add(cx, id, block);
            }
        }
        for user in function.insts() {
            if products.position(user).is_none()
                && arena.effect(user) != Effect::Debug
                && !is_transpose(arena, user)
            {
                for at in
                    arena.args(user).filter_map(|arg| products.positions.get(&untransposed(arena, arg).0))
                {
                    products.all[*at].is_root = true;
                }
            }
        }
        products
    }

    pub fn position(&self, id: Id) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    fn add(&mut self, cx: &Context<'_>, id: Id, block: Block) {
        let arena = &*cx.arena;
        let mode = (arena.has_decoration(id, MODES[0]), arena.decoration_value(id, MODES[1]));
        // A dot product is a scalar to its users.
        let mut new = Product { id, block, mode, is_root: arena.op(id) == Op::Dot, users: 0, factors: 0 };
        for (arg, room) in arena.args(id).zip([MAX_FACTORS - 1, MAX_FACTORS]) {
            let Some(at) = self.position(untransposed(arena, arg).0) else {
                new.factors += 1;
                continue;
            };
            let operand = &mut self.all[at];
            operand.users += 1;
            // A product must not move into a loop.
            operand.is_root |= operand.mode != mode
                || cx.cfg.loop_around(operand.block) != cx.cfg.loop_around(block)
                || new.factors + operand.factors > room;
            new.factors += if operand.is_root { 1 } else { operand.factors };
        }
        self.positions.insert(id, self.all.len());
        self.all.push(new);
    }
}

fn is_product(cx: &Context<'_>, function: &Function, id: Id) -> bool {
    let arena = &*cx.arena;
    matches!(
        arena.op(id),
        Op::MatrixTimesMatrix
            | Op::MatrixTimesVector
            | Op::VectorTimesMatrix
            | Op::MatrixTimesScalar
            | Op::OuterProduct
            | Op::Dot
    ) && is_plain(arena, id)
        && arena.args(id).chain([id]).all(|value| arena.shape(arena.ty(value)).is_some())
        && cx.analyses.demands.may_reassociate(arena, &cx.info.floats, function, id)
}

fn is_plain(arena: &Arena, id: Id) -> bool {
    !arena.is_pinned(id) && arena.decorations(id).all(|(decoration, _)| MODES.contains(&decoration))
}

fn is_transpose(arena: &Arena, id: Id) -> bool {
    arena.op(id) == Op::Transpose && is_plain(arena, id)
}

/// The matrix that `value` transposes and true, or else `value` and false.
pub(super) fn untransposed(arena: &Arena, value: Id) -> (Id, bool) {
    if is_transpose(arena, value) { (arena.arg(value, 0), true) } else { (value, false) }
}
