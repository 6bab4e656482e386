//! Matrix-chain ordering: computes each chain of matrix and vector products in the order with the fewest operations.
//!
//! `projection * view * model * position` takes 144 multiplications from the left, and 48 from the right. Drivers do not
//! see that, as they split matrices into scalars first. `products` finds the chains, `order` solves each by the classic
//! dynamic program, and this file chooses which shared products to keep and writes the result.
//!
//! The new order rounds differently, so it needs `--fast-math`. Each product that stays keeps its value, and the others
//! are left for DCE. So a wrong count of uses could cost speed, but not correctness.

mod order;
mod products;

use spirel_core::grammar::Op;
use spirel_ir::{Function, Id};

use self::order::{Factor, Plan, Source, Step};
use self::products::Products;
use crate::analysis::cost::multiplications;
use crate::context::Context;
use crate::edit::{self, Builder};
use crate::passes::Level;
use crate::runner::Runner;
use crate::stats::Change;

/// For how many shared products both choices are tried. Each trial plans the whole function.
const MAX_TRIALS: usize = 16;

/// Reorders the products of a function, and returns whether it did. Without `--fast-math` it only remarks on the gain.
pub(crate) fn order_products(runner: &mut Runner<'_>, index: usize) -> bool {
    if !runner.info.floats.has_matrix_products() {
        return false;
    }
    let mut forgone = None;
    let changed = runner.pass("order-matrices", index, |cx, function, _| {
        let products = Products::of(cx, function);
        let before: u32 = products.all.iter().map(|product| multiplications(cx.arena, product.id)).sum();
        let plan = best_plan(cx, &products);
        if plan.multiplications >= before || cx.level == Level::Size && plan.steps.len() > products.all.len()
        {
            return false;
        } else if !cx.info.floats.is_fast_math() {
            forgone = Some(before - plan.multiplications);
            return false;
        }
        write(cx, function, &plan);
        cx.stats.count(Change::MultiplicationSaved, (before - plan.multiplications) as usize);
        true
    });
    if let Some(saving) = forgone {
        runner.remark(
            index,
            &format!(
                "keeps the order of its matrix products: --fast-math would save {saving} multiplications"
            ),
        );
    }
    changed
}

/// A shared product is either computed once, or becomes part of each chain that uses it. This is a local search over
/// those choices, from the guess that keeping a matrix pays once it has as many users as it has columns.
fn best_plan(cx: &Context<'_>, products: &Products) -> Plan {
    let columns = |id: Id| cx.arena.shape(cx.arena.ty(id)).map_or(1, |shape| u32::from(shape.columns));
    let mut is_kept: Vec<bool> = products
        .all
        .iter()
        .map(|product| product.is_root || product.users > 1 && product.users >= columns(product.id))
        .collect();
    let mut best = Plan::of(cx, products, &is_kept);
    let shared = products.all.iter().enumerate().filter(|(_, product)| !product.is_root && product.users > 1);
    for (at, _) in shared.take(MAX_TRIALS) {
        is_kept[at] ^= true;
        let other = Plan::of(cx, products, &is_kept);
        if other.multiplications < best.multiplications {
            best = other;
        } else {
            is_kept[at] ^= true;
        }
    }
    best
}

fn write(cx: &mut Context<'_>, function: &mut Function, plan: &Plan) {
    let mut roots = plan.roots.iter().peekable();
    let mut writer = Writer { made: Vec::new(), root: Id::NONE };
    edit::rewrite_body(cx.arena, function, |code, id| {
        let Some(root) = roots.next_if(|root| root.id == id) else { return true };
        writer.root = id;
        for step in &plan.steps[writer.made.len()..root.steps_end] {
            let value = writer.step(code, step);
            writer.made.push(value);
        }
        let result = writer.value(code, root.result);
        code.arena.rewrite(id, Op::CopyObject, &[result.into()]);
        true
    });
}

struct Writer {
    /// The result of each step so far.
    made: Vec<Id>,
    /// The product that is being replaced.
    root: Id,
}

impl Writer {
    fn step(&self, code: &mut Builder<'_>, step: &Step) -> Id {
        let (left, right) = (step.left, step.right);
        let (op, first, second) = match (left.size, right.size) {
            ([1, 1], [1, 1]) => (Op::FMul, left, right),
            ([1, _] | [_, 1], [1, 1]) => (Op::VectorTimesScalar, left, right),
            (_, [1, 1]) => (Op::MatrixTimesScalar, left, right),
            ([_, 1], _) => (Op::OuterProduct, left, right),
            ([1, _], [_, 1]) => (Op::Dot, left, right),
            ([1, _], _) if right.is_transposed => (Op::MatrixTimesVector, right.transposed(), left),
            ([1, _], _) => (Op::VectorTimesMatrix, left, right),
            (_, [_, 1]) if left.is_transposed => (Op::VectorTimesMatrix, right, left.transposed()),
            (_, [_, 1]) => (Op::MatrixTimesVector, left, right),
            _ => (Op::MatrixTimesMatrix, left, right),
        };
        let args = [self.value(code, first), self.value(code, second)];
        self.emit(code, op, step.size(), &args)
    }

    fn value(&self, code: &mut Builder<'_>, factor: Factor) -> Id {
        let id = match factor.source {
            Source::Value(id) => id,
            Source::Step(step) => self.made[step],
        };
        if factor.is_transposed { self.emit(code, Op::Transpose, factor.size, &[id]) } else { id }
    }

    fn emit(&self, code: &mut Builder<'_>, op: Op, size: [u8; 2], args: &[Id]) -> Id {
        let lane = code.arena.lane_type(code.arena.ty(self.root));
        let ty = match size.map(u32::from) {
            [1, 1] => lane,
            // SPIR-V has one type for a row and a column.
            [1, count] | [count, 1] => code.arena.vector_type(lane, count),
            [rows, columns] => {
                let column = code.arena.vector_type(lane, rows);
                code.arena.intern(Op::TypeMatrix, Id::NONE, &[column.into(), columns.into()])
            }
        };
        let id = code.op(op, ty, args);
        code.arena.inherit(self.root, id, &products::MODES);
        id
    }
}
