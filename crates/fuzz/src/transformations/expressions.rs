//! Rewrites one instruction in an equivalent form.

use spirel_core::effects::swapped;
use spirel_core::scalar::Operation;

use super::prelude::*;

/// Swaps the first two operands, and mirrors a comparison.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Commute {
    inst: Name,
}

impl Transform for Commute {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(Commute { inst: p.any_inst(rng, |id| swapped(p.operation(id).0).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, _) = p.find(self.inst, &[Slot::Body])?;
        let (operation, first) = p.operation(inst);
        let op = if let Operation::Core(op) = swapped(operation)? { op } else { p.op(inst) };

        let mut operands = Operands::from_slice(p.operands(inst));
        operands.swap(first, first + 1);
        p.rewrite(inst, op, &operands);
        Some(())
    }
}

/// Computes the opposite comparison, and negates it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InvertComparison {
    inst: Name,
}

/// Floats are left out, as a shader need not tell ordered comparisons from unordered ones.
const OPPOSITES: [[Op; 2]; 6] = [
    [Op::IEqual, Op::INotEqual],
    [Op::LogicalEqual, Op::LogicalNotEqual],
    [Op::SLessThan, Op::SGreaterThanEqual],
    [Op::SGreaterThan, Op::SLessThanEqual],
    [Op::ULessThan, Op::UGreaterThanEqual],
    [Op::UGreaterThan, Op::ULessThanEqual],
];

impl Transform for InvertComparison {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(InvertComparison { inst: p.any_of(rng, OPPOSITES.as_flattened())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, mut point) = p.find(self.inst, &[Slot::Body])?;
        let pair = OPPOSITES.iter().find(|pair| pair.contains(&p.op(inst)))?;

        let opposite = pair[usize::from(pair[0] == p.op(inst))];
        let inverse = p.compute(&mut point, opposite, p.ty(inst), &[p.arg(inst, 0), p.arg(inst, 1)]);
        p.recompute(inst, Op::LogicalNot, &[inverse]);
        Some(())
    }
}

/// Negates the condition of a branch or a select, and swaps its sides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SwapBranches {
    inst: Name,
}

impl Transform for SwapBranches {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(SwapBranches { inst: p.any_of(rng, &[Op::BranchConditional, Op::Select])? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, mut point) = p.find(self.inst, &[Slot::Body, Slot::Terminator])?;
        require!(matches!(p.op(inst), Op::BranchConditional | Op::Select));

        let condition = p.arg(inst, 0);
        let negated = p.compute(&mut point, Op::LogicalNot, p.ty(condition), &[condition]);
        let operands = p.operands_mut(inst);
        operands[0] = negated.into();
        // After the targets, a branch may have a weight for each.
        operands[1..].chunks_mut(2).for_each(<[_]>::reverse);
        Some(())
    }
}

/// Writes an operation on vectors or matrices in terms of their parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ExpandLinear {
    inst: Name,
}

const LINEAR: &[Op] = &[
    Op::VectorTimesScalar,
    Op::MatrixTimesScalar,
    Op::OuterProduct,
    Op::Transpose,
    Op::VectorTimesMatrix,
    Op::MatrixTimesMatrix,
    Op::MatrixTimesVector,
    Op::Dot,
    Op::Any,
    Op::All,
];

impl ExpandLinear {
    fn parts(p: &mut Program, point: &mut Point, whole: Id) -> Vec<Id> {
        (0..p.element_count(p.ty(whole)).unwrap_or(0)).map(|index| p.extract(point, whole, index)).collect()
    }

    /// The operation that finishes the work of `inst`, and what it combines.
    fn terms(p: &mut Program, point: &mut Point, inst: Id) -> (Op, Vec<Id>) {
        let (op, ty, a, b) = (p.op(inst), p.ty(inst), p.arg(inst, 0), p.arg(inst, 1));
        let (of_a, of_b) = match op {
            Op::OuterProduct | Op::VectorTimesMatrix | Op::MatrixTimesMatrix => {
                (Vec::new(), Self::parts(p, point, b))
            }
            _ => (Self::parts(p, point, a), Self::parts(p, point, b)),
        };
        let part_type = p.element_type(ty, 0);
        let mut each = |op: Op, ty: Id, pairs: Vec<[Id; 2]>| -> Vec<Id> {
            pairs.iter().map(|pair| p.compute(point, op, ty, pair)).collect()
        };
        let scaled = || of_a.iter().map(|&part| [part, b]).collect();
        let by_column = || of_b.iter().map(|&part| [a, part]).collect();
        let paired = || of_a.iter().zip(&of_b).map(|(&a, &b)| [a, b]).collect();
        let parts = match op {
            Op::Any => return (Op::LogicalOr, of_a),
            Op::All => return (Op::LogicalAnd, of_a),
            Op::Dot => return (Op::FAdd, each(Op::FMul, ty, paired())),
            Op::MatrixTimesVector => return (Op::FAdd, each(Op::VectorTimesScalar, ty, paired())),
            Op::VectorTimesScalar => each(Op::FMul, part_type, scaled()),
            Op::MatrixTimesScalar => each(Op::VectorTimesScalar, part_type, scaled()),
            Op::OuterProduct => each(Op::VectorTimesScalar, part_type, by_column()),
            Op::VectorTimesMatrix => each(Op::Dot, part_type, by_column()),
            Op::MatrixTimesMatrix => each(Op::MatrixTimesVector, part_type, by_column()),
            _ => {
                let rows = 0..p.element_count(ty).unwrap_or(0);
                let row = |row| {
                    let lanes: Vec<Id> = of_a.iter().map(|&column| p.extract(point, column, row)).collect();
                    p.compute(point, Op::CompositeConstruct, part_type, &lanes)
                };
                rows.map(row).collect()
            }
        };
        (Op::CompositeConstruct, parts)
    }
}

impl Transform for ExpandLinear {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ExpandLinear { inst: p.any_of(rng, LINEAR)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, mut point) = p.find(self.inst, &[Slot::Body])?;
        require!(
            LINEAR.contains(&p.op(inst))
                && p.is_undecorated(inst)
                && p.args(inst).all(|arg| p.is_plain(p.ty(arg)))
        );
        // A kernel's sums may not be reassociated.
        require!(p.is_structured || p.op(inst) != Op::Dot);

        let (op, mut terms) = Self::terms(p, &mut point, inst);
        while op != Op::CompositeConstruct && terms.len() > 2 {
            let joined = p.compute(&mut point, op, p.ty(inst), &terms[..2]);
            terms.splice(..2, [joined]);
        }
        p.recompute(inst, op, &terms);
        Some(())
    }
}

/// Does scalar arithmetic in one lane of a vector.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Widen {
    inst: Name,
    lanes: u32,
    lane: u32,
}

const WIDENED: &[Op] = &[
    Op::IAdd,
    Op::ISub,
    Op::IMul,
    Op::FAdd,
    Op::FSub,
    Op::FMul,
    Op::BitwiseAnd,
    Op::BitwiseOr,
    Op::BitwiseXor,
];

impl Transform for Widen {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let inst = p.any_inst(rng, |id| WIDENED.contains(&p.op(id)) && p.is_scalar(p.ty(id)))?;
        let lanes = rng.between(2, 4);
        Some(Widen { inst, lanes, lane: rng.between(0, lanes - 1) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, mut point) = p.find(self.inst, &[Slot::Body])?;
        let (op, ty) = (p.op(inst), p.ty(inst));
        require!(WIDENED.contains(&op) && p.is_scalar(ty) && p.is_undecorated(inst));
        require!(
            p.args(inst).all(|arg| p.ty(arg) == ty)
                && (2..=4).contains(&self.lanes)
                && self.lane < self.lanes
        );

        let (vector, one) = (p.vector_type(ty, self.lanes), p.number(ty, 1));
        let args = [0, 1].map(|position| {
            let arg = p.arg(inst, position);
            let lanes: Vec<Id> =
                (0..self.lanes).map(|lane| if lane == self.lane { arg } else { one }).collect();
            p.compute(&mut point, Op::CompositeConstruct, vector, &lanes)
        });
        let result = p.compute(&mut point, op, vector, &args);
        p.rewrite(inst, Op::CompositeExtract, &[result.into(), self.lane.into()]);
        Some(())
    }
}

/// Drops an access chain's promise to be in bounds, or makes it where every index is constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ToggleInBounds {
    chain: Name,
}

impl Transform for ToggleInBounds {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let chain = p.any_of(rng, &[Op::AccessChain, Op::InBoundsAccessChain, Op::InBoundsPtrAccessChain])?;
        Some(ToggleInBounds { chain })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (chain, _) = p.find(self.chain, &[Slot::Body])?;
        let pass = |ty, index| {
            let index = p.constant_index(index).filter(|&index| Some(index) < p.element_count(ty))?;
            Some(p.element_type(ty, index))
        };
        let op = match p.op(chain) {
            Op::InBoundsAccessChain => Op::AccessChain,
            Op::InBoundsPtrAccessChain => Op::PtrAccessChain,
            Op::AccessChain => {
                p.args(chain).skip(1).try_fold(p.pointee(p.arg(chain, 0)), pass)?;
                Op::InBoundsAccessChain
            }
            _ => return None,
        };

        let args: Vec<Id> = p.args(chain).collect();
        p.recompute(chain, op, &args);
        Some(())
    }
}
