//! Orders each chain by dynamic programming over its subchains. A product that an earlier chain made is free.
//!
//! Every value is a matrix here: a vector is a column or a row, and a scalar is 1 × 1. Transposing is free, as it only
//! renames registers, and `(a * b)ᵀ` is `bᵀ * aᵀ`.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Cfg, Id};

use super::products::{Mode, Product, Products, untransposed};
use crate::context::Context;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Value(Id),
    /// The result of the plan's step at this position.
    Step(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Factor {
    pub source: Source,
    /// The rows and the columns, after any transposition.
    pub size: [u8; 2],
    /// Whether the source must be transposed. That is never so for a vector, whose size tells all.
    pub is_transposed: bool,
}

impl Factor {
    pub fn transposed(self) -> Factor {
        let [rows, columns] = self.size;
        Factor {
            size: [columns, rows],
            is_transposed: rows > 1 && columns > 1 && !self.is_transposed,
            ..self
        }
    }

    fn transposed_if(self, condition: bool) -> Factor {
        if condition { self.transposed() } else { self }
    }

    fn is_scalar(self) -> bool {
        self.size == [1, 1]
    }
}

/// One product. A scalar is always on the right.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub left: Factor,
    pub right: Factor,
}

impl Step {
    fn new(left: Factor, right: Factor) -> Step {
        if left.is_scalar() && !right.is_scalar() {
            Step { left: right, right: left }
        } else {
            Step { left, right }
        }
    }

    fn transposed(self) -> Step {
        Step::new(self.right.transposed(), self.left.transposed())
    }

    pub fn size(self) -> [u8; 2] {
        if self.right.is_scalar() { self.left.size } else { [self.left.size[0], self.right.size[1]] }
    }

    fn multiplications(self) -> u32 {
        [self.left.size[0], self.left.size[1], self.right.size[1]].map(u32::from).iter().product()
    }
}

/// A product that stays, and how it is computed.
pub(super) struct Root {
    pub id: Id,
    pub result: Factor,
    /// How many steps come before it.
    pub steps_end: usize,
}

#[derive(Default)]
pub(super) struct Plan {
    pub steps: Vec<Step>,
    /// In the order of the function.
    pub roots: Vec<Root>,
    pub multiplications: u32,
}

impl Plan {
    /// Computes the products for which `is_kept` holds, and no others.
    pub fn of(cx: &Context<'_>, products: &Products, is_kept: &[bool]) -> Plan {
        let mut planner = Planner {
            arena: cx.arena,
            cfg: cx.cfg,
            products,
            results: vec![None; is_kept.len()],
            known: FxHashMap::default(),
            plan: Plan::default(),
        };
        for (at, root) in products.all.iter().enumerate().filter(|&(at, _)| is_kept[at]) {
            let result = planner.chain(root);
            planner.results[at] = Some(result);
            planner.plan.roots.push(Root { id: root.id, result, steps_end: planner.plan.steps.len() });
        }
        planner.plan
    }
}

type Factors = SmallVec<[Factor; 6]>;

/// The best way to compute a subchain.
#[derive(Clone, Copy, Default)]
struct Best {
    multiplications: u32,
    /// The first factor of the right half.
    split: usize,
    /// Its value, if that exists already.
    value: Option<Factor>,
}

struct Planner<'a> {
    arena: &'a Arena,
    cfg: &'a Cfg,
    products: &'a Products,
    /// The value of each product that was kept.
    results: Vec<Option<Factor>>,
    /// The value of each step so far, and where it is computed.
    known: FxHashMap<(Step, Mode), (Factor, Block)>,
    plan: Plan,
}

impl Planner<'_> {
    fn chain(&mut self, root: &Product) -> Factor {
        let (scalars, factors): (Factors, Factors) =
            self.factors(root.id).into_iter().partition(|factor| factor.is_scalar());
        let table = self.solve(root, &factors);
        let product = self.build(root, &table, factors.len(), [0, factors.len() - 1]);
        let scale = scalars.into_iter().reduce(|a, b| self.multiply(root, Step::new(a, b)));
        scale.map_or(product, |scale| self.multiply(root, Step::new(product, scale)))
    }

    /// The factors of `root` from left to right, through all products that are not kept.
    fn factors(&self, root: Id) -> Factors {
        let (arena, mut factors) = (self.arena, Factors::new());
        let mut pending = SmallVec::<[(Id, bool); 6]>::from_slice(&[(root, false)]);
        while let Some((value, is_flipped)) = pending.pop() {
            let (id, is_transposed) = untransposed(arena, value);
            let is_flipped = is_flipped != is_transposed;
            match self.products.position(id).map(|at| self.results[at]) {
                Some(Some(result)) => factors.push(result.transposed_if(is_flipped)),
                Some(None) => {
                    // Which operands are rows. A vector by itself is a column, so `v * m` is `mᵀ * v`.
                    let [a, b] = [0, 1].map(|position| arena.arg(id, position));
                    let mut parts = match arena.op(id) {
                        Op::VectorTimesMatrix => [(b, true), (a, false)],
                        Op::Dot => [(a, true), (b, false)],
                        Op::OuterProduct => [(a, false), (b, true)],
                        _ => [(a, false), (b, false)],
                    };
                    if !is_flipped {
                        parts.reverse();
                    }
                    pending.extend(parts.map(|(part, is_row)| (part, is_row != is_flipped)));
                }
                None => {
                    let size = arena.shape(arena.ty(id)).map_or([1, 1], |shape| [shape.rows, shape.columns]);
                    let factor = Factor { source: Source::Value(id), size, is_transposed: false };
                    factors.push(factor.transposed_if(is_flipped));
                }
            }
        }
        factors
    }

    /// The table in which the subchain from `first` to `last` is at `first * factors.len() + last`.
    fn solve(&self, root: &Product, factors: &[Factor]) -> Vec<Best> {
        let count = factors.len();
        let mut table = vec![Best::default(); count * count];
        for last in 0..count {
            table[last * count + last].value = Some(factors[last]);
            for first in (0..last).rev() {
                let ways = (first + 1..=last).map(|split| {
                    let (left, right) = (table[first * count + split - 1], table[split * count + last]);
                    let value =
                        left.value.zip(right.value).and_then(|(a, b)| self.find(root, Step::new(a, b)));
                    let sizes = [factors[first].size[0], factors[split].size[0], factors[last].size[1]];
                    let own: u32 = if value.is_some() { 0 } else { sizes.map(u32::from).iter().product() };
                    Best { multiplications: left.multiplications + right.multiplications + own, split, value }
                });
                table[first * count + last] = ways.min_by_key(|way| way.multiplications).unwrap_or_default();
            }
        }
        table
    }

    /// The recursion is no deeper than a chain is long, which is limited.
    fn build(&mut self, root: &Product, table: &[Best], count: usize, [first, last]: [usize; 2]) -> Factor {
        let best = table[first * count + last];
        best.value.unwrap_or_else(|| {
            let left = self.build(root, table, count, [first, best.split - 1]);
            let right = self.build(root, table, count, [best.split, last]);
            self.multiply(root, Step::new(left, right))
        })
    }

    fn find(&self, root: &Product, step: Step) -> Option<Factor> {
        let get = |step: Step| {
            let &(value, block) = self.known.get(&(step, root.mode))?;
            self.cfg.dominates(block, root.block).then_some(value)
        };
        get(step).or_else(|| Some(get(step.transposed())?.transposed()))
    }

    fn multiply(&mut self, root: &Product, step: Step) -> Factor {
        self.find(root, step).unwrap_or_else(|| {
            // The transposed product then needs no `OpTranspose` of its operands.
            let is_flipped = step.left.is_transposed && (step.right.is_transposed || step.right.is_scalar());
            let step = if is_flipped { step.transposed() } else { step };
            let value = Factor {
                source: Source::Step(self.plan.steps.len()),
                size: step.size(),
                is_transposed: false,
            };
            self.plan.steps.push(step);
            self.plan.multiplications += step.multiplications();
            self.known.insert((step, root.mode), (value, root.block));
            value.transposed_if(is_flipped)
        })
    }
}
