//! Adds optimisation hints, which must not change what a module computes.

use spirel_core::Version;
use spirel_core::grammar::{FunctionControl, LoopControl, MemoryAccess, SelectionControl};

use super::prelude::*;

/// Sets the control mask of a loop, a selection or a function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetControl {
    target: Name,
    /// Whether to ask for unrolling, flattening or inlining, or against it, or neither.
    wanted: Option<bool>,
}

impl Transform for SetControl {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let target = match rng.below(3) {
            0 => p.any_function(rng)?,
            1 => p.any_of(rng, &[Op::SelectionMerge])?,
            _ => p.any_of(rng, &[Op::LoopMerge])?,
        };
        Some(SetControl { target, wanted: rng.pick(&[Some(true), Some(true), Some(false), None])? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let target = p.id(self.target)?;
        let (position, [yes, no]) = match p.op(target) {
            Op::Function => (0, [FunctionControl::Inline.0, FunctionControl::DontInline.0]),
            Op::SelectionMerge => (1, [SelectionControl::Flatten.0, SelectionControl::DontFlatten.0]),
            Op::LoopMerge => (2, [LoopControl::Unroll.0, LoopControl::DontUnroll.0]),
            _ => return None,
        };
        // Other flags may contradict these.
        require!(p.literal(target, position)? & !(yes | no) == 0);

        p.operands_mut(target)[position] =
            self.wanted.map_or(0, |wanted| if wanted { yes } else { no }).into();
        Some(())
    }
}

/// Asks that some trips of a loop be peeled, and that it be unrolled in part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetLoopCounts {
    target: Name,
    peel: u8,
    partial: u8,
}

impl Transform for SetLoopCounts {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let [peel, partial] = [(); 2].map(|()| rng.below(5) as u8);
        Some(SetLoopCounts { target: p.any_of(rng, &[Op::LoopMerge])?, peel, partial })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        const CONTROL: usize = 2;
        let (target, _) = p.find(self.target, &[Slot::Merge])?;
        require!(p.op(target) == Op::LoopMerge && p.module.header.version >= Version::V1_4);
        let mut mask = p.literal(target, CONTROL).filter(|mask| mask & !LoopControl::Unroll.0 == 0)?;

        let mut operands = Operands::from_slice(p.operands(target));
        for (flag, count) in [(LoopControl::PeelCount, self.peel), (LoopControl::PartialCount, self.partial)]
        {
            if count > 0 {
                mask |= flag.0;
                operands.push(u32::from(count).into());
            }
        }
        operands[CONTROL] = mask.into();
        p.rewrite(target, Op::LoopMerge, &operands);
        Some(())
    }
}

/// Says how likely each side of a branch is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetBranchWeights {
    branch: Name,
    weights: [u16; 2],
}

impl Transform for SetBranchWeights {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let weights = [(); 2].map(|()| rng.below(100) as u16);
        Some(SetBranchWeights { branch: p.any_of(rng, &[Op::BranchConditional])?, weights })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (branch, _) = p.find(self.branch, &[Slot::Terminator])?;
        require!(p.op(branch) == Op::BranchConditional && self.weights != [0, 0]);

        let weights = self.weights.map(|weight| u32::from(weight).into());
        let operands: Operands = p.operands(branch)[..3].iter().copied().chain(weights).collect();
        p.rewrite(branch, Op::BranchConditional, &operands);
        Some(())
    }
}

/// Makes a load or store volatile, or non-temporal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetMemoryAccess {
    access: Name,
    volatile: bool,
}

impl Transform for SetMemoryAccess {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(SetMemoryAccess { access: p.any_of(rng, &[Op::Load, Op::Store])?, volatile: rng.one_in(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (access, _) = p.find(self.access, &[Slot::Body])?;
        let op = p.op(access);
        require!(matches!(op, Op::Load | Op::Store) && p.literals(access).next().is_none());
        require!(p.is_plain(p.pointee(p.arg(access, 0))));

        let flag = if self.volatile { MemoryAccess::Volatile } else { MemoryAccess::Nontemporal };
        let operands: Operands = p.operands(access).iter().copied().chain([flag.0.into()]).collect();
        p.rewrite(access, op, &operands);
        Some(())
    }
}

/// Gives float arithmetic `NoContraction`, or an irrelevant number `RelaxedPrecision`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Decorate {
    target: Name,
}

impl Decorate {
    fn decoration(p: &Program, id: Id) -> Option<Decoration> {
        require!(p.is_structured && p.decorations(id).next().is_none());
        if matches!(p.op(id), Op::FAdd | Op::FSub | Op::FMul | Op::Dot) {
            return Some(Decoration::NoContraction);
        }
        require!(p.is_irrelevant(id) && p.shape(p.ty(id))?.scalar.width() == 32);
        Some(Decoration::RelaxedPrecision)
    }
}

impl Transform for Decorate {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(Decorate { target: p.any_inst(rng, |id| Self::decoration(p, id).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (target, _) = p.find(self.target, &[Slot::Head, Slot::Body])?;
        let decoration = Self::decoration(p, target)?;

        p.decorate(target, decoration, &[]);
        Some(())
    }
}
