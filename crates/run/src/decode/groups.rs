//! Instructions that see other invocations of the subgroup or the quad.

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{CooperativeMatrixUse, Glsl, GroupOperation, Op};
use spirel_core::scalar::Operation;
use spirel_core::scalar::number::{sign_bit, truncate};

use super::{Decoder, first, ill_typed, result_id};
use crate::arithmetic::Arithmetic;
use crate::code::{Action, Collective, Cooperative, Index, Numbers, Partner, Span};
use crate::module::unsupported;
use crate::types::{Scalar, Tile};

/// A cluster size that covers any subgroup.
const EVERYONE: usize = 64;

impl<'a> Decoder<'a> {
    pub(super) fn group(&mut self, inst: Inst<'a>) -> Result<()> {
        match (inst.op(), inst.operands()) {
            (Op::SubgroupBlockReadINTEL, &[pointer]) => {
                return self.block_access(pointer, result_id(inst)?, false);
            }
            (Op::SubgroupBlockWriteINTEL, &[pointer, data]) => return self.block_access(pointer, data, true),
            _ => {}
        }
        let (op, result) = (inst.op(), self.result(inst)?);
        let mut operands = inst.operands();
        let has_scope = !matches!(
            op,
            Op::SubgroupBallotKHR
                | Op::SubgroupFirstInvocationKHR
                | Op::SubgroupReadInvocationKHR
                | Op::SubgroupAllKHR
                | Op::SubgroupAnyKHR
                | Op::SubgroupAllEqualKHR
                | Op::GroupNonUniformQuadAllKHR
                | Op::GroupNonUniformQuadAnyKHR
                | Op::GroupNonUniformPartitionEXT
                | Op::SubgroupShuffleINTEL
                | Op::SubgroupShuffleXorINTEL
                | Op::SubgroupShuffleUpINTEL
                | Op::SubgroupShuffleDownINTEL
        );
        let mut scope = None;
        if has_scope {
            (scope, operands) = (Some(first::<1>(operands)?[0]), &operands[1..]);
        }
        let reduce =
            |operation, cluster| fold(operation, Scalar::Bool, GroupOperation::Reduce, cluster, None);
        let [and, or] = [Op::LogicalAnd, Op::LogicalOr].map(Operation::Core);
        let (kind, value) = match (op, operands) {
            (Op::GroupNonUniformElect, _) => {
                self.emit(Action::Group { kind: Collective::Elect, result, value: Span::default() });
                return Ok(());
            }
            (Op::GroupNonUniformAll | Op::SubgroupAllKHR | Op::GroupAll, &[value]) => {
                (reduce(and, EVERYONE)?, value)
            }
            (Op::GroupNonUniformAny | Op::SubgroupAnyKHR | Op::GroupAny, &[value]) => {
                (reduce(or, EVERYONE)?, value)
            }
            (Op::GroupNonUniformQuadAllKHR, &[value]) => (reduce(and, 4)?, value),
            (Op::GroupNonUniformQuadAnyKHR, &[value]) => (reduce(or, 4)?, value),
            (
                Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR | Op::GroupNonUniformPartitionEXT,
                &[value],
            ) => {
                let scalar = self.numbers(value)?.scalar;
                let equal = match scalar {
                    Scalar::Bool => Op::LogicalEqual,
                    Scalar::Float(_) => Op::FOrdEqual,
                    _ => Op::IEqual,
                };
                let equal = ill_typed(Arithmetic::new(Operation::Core(equal), Scalar::Bool, &[scalar; 2]))?;
                let kind = if op == Op::GroupNonUniformPartitionEXT {
                    Collective::Partition
                } else {
                    Collective::AllEqual
                };
                (kind(equal), value)
            }
            (Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR, &[value]) => {
                (Collective::Take(Partner::First, 0), value)
            }
            (Op::GroupNonUniformRotateKHR, &[value, delta, ref cluster @ ..]) => (
                Collective::Take(Partner::Rotated { cluster: self.cluster(cluster)? }, self.slot(delta)?),
                value,
            ),
            (Op::SubgroupShuffleUpINTEL | Op::SubgroupShuffleDownINTEL, &[first, second, delta]) => {
                let (second, delta) = (self.span(second)?, self.slot(delta)?);
                (Collective::TakeFromRow { second, delta, is_up: op == Op::SubgroupShuffleUpINTEL }, first)
            }
            (_, &[value, selector]) if partner(op).is_some() => {
                (Collective::Take(ill_typed(partner(op))?, self.slot(selector)?), value)
            }
            (Op::GroupNonUniformBallot | Op::SubgroupBallotKHR, &[value]) => (Collective::Ballot, value),
            (Op::GroupNonUniformInverseBallot, &[value]) => (Collective::BallotBit(None), value),
            (Op::GroupNonUniformBallotBitExtract, &[value, index]) => {
                (Collective::BallotBit(Some(self.slot(index)?)), value)
            }
            (Op::GroupNonUniformBallotBitCount, &[operation, value]) => {
                (Collective::BallotCount(GroupOperation(operation)), value)
            }
            (Op::GroupNonUniformBallotFindLSB, &[value]) => (Collective::BallotLowest, value),
            (Op::GroupNonUniformBallotFindMSB, &[value]) => (Collective::BallotHighest, value),
            (_, &[operation, value, ref rest @ ..]) => {
                let (folded, scalar) =
                    (folded_by(op).ok_or_else(|| unsupported(op))?, self.numbers(value)?.scalar);
                let kind = match (operation.checked_sub(GroupOperation::PartitionedReduceEXT.0), rest) {
                    (Some(plain), &[ballot]) => {
                        fold(folded, scalar, GroupOperation(plain), EVERYONE, Some(self.span(ballot)?))
                    }
                    _ => fold(folded, scalar, GroupOperation(operation), self.cluster(rest)?, None),
                };
                (kind?, value)
            }
            _ => return Err(unsupported(op)),
        };
        let value = self.span(value)?;
        if scope.map_or(Ok(false), |scope| self.is_workgroup_scope(scope))? {
            let work = match (kind, op, operands) {
                (_, Op::GroupBroadcast, &[_, id]) => Cooperative::Broadcast { result, id: self.span(id)? },
                (
                    Collective::Fold { arithmetic, identity, operation, cluster: EVERYONE, partition: None },
                    ..,
                ) => Cooperative::Fold { result, arithmetic, identity, operation },
                _ => return Err(unsupported(format!("{op} beyond a subgroup"))),
            };
            // The number of invocations is a kernel's job's to choose.
            let row =
                Tile { rows: 1, columns: 1, holders: 0, is_workgroup: true, usage: CooperativeMatrixUse(0) };
            self.exchange(row, &[(row, value)], work);
        } else {
            self.emit(Action::Group { kind, result, value });
        }
        Ok(())
    }

    /// Intel's block read or write, in which each component of `data` lies a whole subgroup after the last.
    fn block_access(&mut self, pointer: u32, data: u32, is_write: bool) -> Result<()> {
        let (base, data, element) = (self.slot(pointer)?, self.span(data)?, self.pointee(pointer)?.ty);
        let (leaves, stride) = (self.leaves(element)?, self.module.types[element].size.into());
        ill_typed((leaves.len() == 1).then_some(()))?;
        let (index, pointer) = (self.temporary(1)?, self.temporary(1)?.slot);
        for (slot, row) in data.slots().zip(0..) {
            self.emit(Action::Group {
                kind: Collective::BlockIndex(row),
                result: index,
                value: Span::default(),
            });
            let indexes =
                [Index { slot: index.slot, width: 32, stride, limit: None, is_descriptor: false }].into();
            self.emit(Action::Chain { result: pointer, base, offset: 0, indexes });
            let leaves = leaves.clone();
            self.emit(match is_write {
                true => Action::Store { value: slot, pointer, leaves },
                false => Action::Load { result: slot, pointer, leaves },
            });
        }
        Ok(())
    }

    fn cluster(&self, operand: &[u32]) -> Result<usize> {
        let size = operand.first().map_or(Ok(EVERYONE as u64), |&id| self.known(id))?;
        Ok(size.clamp(1, EVERYONE as u64) as usize)
    }

    pub(super) fn derivative(&mut self, inst: Inst<'a>) -> Result<()> {
        let (op, result) = (inst.op(), self.numbers(result_id(inst)?)?);
        let (value, scalar) = (self.span(first::<1>(inst.operands())?[0])?, result.scalar);
        let subtract = ill_typed(Arithmetic::new(Operation::Core(Op::FSub), scalar, &[scalar; 2]))?;
        let is_fine = matches!(op, Op::DPdxFine | Op::DPdyFine | Op::FwidthFine);
        let derivative = |result, across| Action::Derivative { result, value, subtract, across, is_fine };
        match op {
            Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => self.emit(derivative(result.span, 1)),
            Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => self.emit(derivative(result.span, 2)),
            _ => {
                let other = Numbers { span: self.temporary(result.span.len)?, scalar };
                for (part, across) in [(result, 1), (other, 2)] {
                    self.emit(derivative(part.span, across));
                    self.apply(
                        Arithmetic::new(Operation::Glsl(Glsl::FAbs), scalar, &[scalar]),
                        part,
                        &[part],
                    )?;
                }
                self.lanewise(Op::FAdd, result, &[result, other])?;
            }
        }
        Ok(())
    }
}

fn partner(op: Op) -> Option<Partner> {
    Some(match op {
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::SubgroupReadInvocationKHR
        | Op::SubgroupShuffleINTEL
        | Op::GroupBroadcast => Partner::Numbered,
        Op::GroupNonUniformShuffleXor | Op::SubgroupShuffleXorINTEL => Partner::Xor,
        Op::GroupNonUniformShuffleUp => Partner::Up,
        Op::GroupNonUniformShuffleDown => Partner::Down,
        Op::GroupNonUniformQuadBroadcast => Partner::InQuad,
        Op::GroupNonUniformQuadSwap => Partner::AcrossQuad,
        _ => return None,
    })
}

fn folded_by(op: Op) -> Option<Operation> {
    use Operation::{Core, Glsl as G};
    Some(match op {
        Op::GroupNonUniformIAdd | Op::GroupIAdd | Op::GroupIAddNonUniformAMD => Core(Op::IAdd),
        Op::GroupNonUniformFAdd | Op::GroupFAdd | Op::GroupFAddNonUniformAMD => Core(Op::FAdd),
        Op::GroupNonUniformIMul | Op::GroupIMulKHR => Core(Op::IMul),
        Op::GroupNonUniformFMul | Op::GroupFMulKHR => Core(Op::FMul),
        Op::GroupNonUniformSMin | Op::GroupSMin | Op::GroupSMinNonUniformAMD => G(Glsl::SMin),
        Op::GroupNonUniformUMin | Op::GroupUMin | Op::GroupUMinNonUniformAMD => G(Glsl::UMin),
        Op::GroupNonUniformFMin | Op::GroupFMin | Op::GroupFMinNonUniformAMD => G(Glsl::NMin),
        Op::GroupNonUniformSMax | Op::GroupSMax | Op::GroupSMaxNonUniformAMD => G(Glsl::SMax),
        Op::GroupNonUniformUMax | Op::GroupUMax | Op::GroupUMaxNonUniformAMD => G(Glsl::UMax),
        Op::GroupNonUniformFMax | Op::GroupFMax | Op::GroupFMaxNonUniformAMD => G(Glsl::NMax),
        Op::GroupNonUniformBitwiseAnd | Op::GroupBitwiseAndKHR => Core(Op::BitwiseAnd),
        Op::GroupNonUniformBitwiseOr | Op::GroupBitwiseOrKHR => Core(Op::BitwiseOr),
        Op::GroupNonUniformBitwiseXor | Op::GroupBitwiseXorKHR => Core(Op::BitwiseXor),
        Op::GroupNonUniformLogicalAnd | Op::GroupLogicalAndKHR => Core(Op::LogicalAnd),
        Op::GroupNonUniformLogicalOr | Op::GroupLogicalOrKHR => Core(Op::LogicalOr),
        Op::GroupNonUniformLogicalXor | Op::GroupLogicalXorKHR => Core(Op::LogicalNotEqual),
        _ => return None,
    })
}

fn fold(
    folded: Operation,
    scalar: Scalar,
    operation: GroupOperation,
    cluster: usize,
    partition: Option<Span>,
) -> Result<Collective> {
    use Operation::{Core, Glsl as G};
    let width = scalar.lane().width();
    let identity = match folded {
        Core(Op::IMul | Op::FMul | Op::LogicalAnd) => scalar.encode(1.0),
        Core(Op::BitwiseAnd) | G(Glsl::UMin) => truncate(u64::MAX, width),
        G(Glsl::SMin) => sign_bit(width) - 1,
        G(Glsl::SMax) => sign_bit(width),
        G(Glsl::NMin) => scalar.encode(f64::INFINITY),
        G(Glsl::NMax) => scalar.encode(f64::NEG_INFINITY),
        _ => 0,
    };
    let arithmetic = ill_typed(Arithmetic::new(folded, scalar, &[scalar; 2]))?;
    Ok(Collective::Fold { arithmetic, identity, operation, cluster, partition })
}
