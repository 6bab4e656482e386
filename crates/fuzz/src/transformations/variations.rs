//! Replaces an instruction by a more general one that computes the same here.

use super::prelude::*;

/// Chooses the lane of an extraction or insertion by an operand, in place of a literal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MakeDynamic {
    inst: Name,
}

impl MakeDynamic {
    /// The dynamic operation, and its operands before the lane.
    fn form(p: &Program, inst: Id) -> Option<(Op, Vec<Id>)> {
        let (op, args) = match p.op(inst) {
            Op::CompositeExtract => (Op::VectorExtractDynamic, vec![p.arg(inst, 0)]),
            Op::CompositeInsert => (Op::VectorInsertDynamic, vec![p.arg(inst, 1), p.arg(inst, 0)]),
            _ => return None,
        };
        require!(
            p.op(p.ty(args[0])) == Op::TypeVector && p.is_plain(p.ty(args[0])) && !p.is_irrelevant(inst)
        );
        Some((op, args))
    }
}

impl Transform for MakeDynamic {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(MakeDynamic { inst: p.any_inst(rng, |id| Self::form(p, id).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, _) = p.find(self.inst, &[Slot::Body])?;
        let ((op, mut args), lane) = (Self::form(p, inst)?, p.literals(inst).next()?);

        args.push(p.u32_constant(lane));
        p.recompute(inst, op, &args);
        Some(())
    }
}

/// Takes a sum, difference or product from the operation that also gives its carry or its high half.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseCarry {
    inst: Name,
}

impl UseCarry {
    fn form(p: &Program, inst: Id) -> Option<Op> {
        let ty = p.ty(inst);
        require!(
            p.has_lanes_of(ty, Op::TypeInt)
                && p.is_undecorated(inst)
                && p.args(inst).all(|arg| p.ty(arg) == ty)
        );
        let is_signed = p.literal(p.lane_type(ty), 1) == Some(1);
        match (p.op(inst), is_signed) {
            (Op::IAdd, false) => Some(Op::IAddCarry),
            (Op::ISub, false) => Some(Op::ISubBorrow),
            (Op::IMul, false) => Some(Op::UMulExtended),
            (Op::IMul, true) => Some(Op::SMulExtended),
            _ => None,
        }
    }
}

impl Transform for UseCarry {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(UseCarry { inst: p.any_inst(rng, |id| Self::form(p, id).is_some())? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, mut point) = p.find(self.inst, &[Slot::Body])?;
        let (op, ty, args) = (Self::form(p, inst)?, p.ty(inst), [p.arg(inst, 0), p.arg(inst, 1)]);

        let pair_type = p.struct_type(&[ty, ty]);
        let pair = p.compute(&mut point, op, pair_type, &args);
        p.rewrite(inst, Op::CompositeExtract, &[pair.into(), 0.into()]);
        Some(())
    }
}

/// Does a bitwise operation once more on the bits from `offset` up, and inserts those into the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SplitBits {
    inst: Name,
    offset: u32,
}

const BITWISE: &[Op] = &[Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor, Op::Not];

impl Transform for SplitBits {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(SplitBits { inst: p.any_of(rng, BITWISE)?, offset: rng.between(0, 31) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, mut point) = p.find(self.inst, &[Slot::Body])?;
        let (op, ty, args) = (p.op(inst), p.ty(inst), p.args(inst).collect::<Vec<_>>());
        require!(
            p.is_structured && BITWISE.contains(&op) && p.shape(ty)?.scalar.width() == 32 && self.offset < 32
        );
        require!(p.is_undecorated(inst) && !p.is_irrelevant(inst) && args.iter().all(|&arg| p.ty(arg) == ty));

        let (offset, count) = (p.u32_constant(self.offset), p.u32_constant(32 - self.offset));
        let field = |&arg: &Id| p.compute(&mut point, Op::BitFieldUExtract, ty, &[arg, offset, count]);
        let fields: Vec<Id> = args.iter().map(field).collect();
        let [low, high] = [args, fields].map(|args| p.compute(&mut point, op, ty, &args));
        p.recompute(inst, Op::BitFieldInsert, &[low, high, offset, count]);
        Some(())
    }
}

/// Gives the coordinate of a sample one more component, which is unused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PadCoordinate {
    sample: Name,
}

const SAMPLES: &[Op] = &[Op::ImageSampleImplicitLod, Op::ImageSampleExplicitLod];

impl Transform for PadCoordinate {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(PadCoordinate { sample: p.any_of(rng, SAMPLES)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        const COORDINATE: usize = 1;
        let sample = p.id(self.sample).filter(|&id| p.is_structured && SAMPLES.contains(&p.op(id)))?;
        let mut at = p.operand_of(sample, COORDINATE)?;
        let (lane, count) = (p.lane_type(at.ty), p.lane_count(at.ty).unwrap_or(1));
        require!(count < 4);

        let (ty, padding) = (p.vector_type(lane, count + 1), p.number(lane, 1));
        let padded = p.compute(&mut at.point, Op::CompositeConstruct, ty, &[at.value, padding]);
        p.replace(at, padded);
        Some(())
    }
}
