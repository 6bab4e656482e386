//! Group, subgroup and pipe instructions.

use spirel_core::grammar::GroupOperation;

use super::arithmetic::ordinary_floats;
use crate::prelude::*;
use crate::signature::want::{U32, UINT, Want};

const CODE: &str = "bad-group-operation";

pub fn check(inst: Node<'_>) -> Check {
    let op = inst.op;
    let operation = GroupOperation(inst.word(1));
    let access = |at: usize, expected: u32| -> Check {
        ensure!(
            inst.arg(at).ty().word(0) == expected,
            "{op} needs a pipe that is {}",
            if expected == 0 { "ReadOnly" } else { "WriteOnly" }
        );
        Ok(())
    };
    match op {
        op!(GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast)
            if inst.module.version < Version::V1_5 =>
        {
            Want::Constant(&UINT).require(inst, inst.arg(2), "before SPIR-V 1.5, the index")?;
        }
        Op::GroupNonUniformQuadSwap => Want::Constant(&UINT).require(inst, inst.arg(2), "the direction")?,
        Op::GroupNonUniformBallotBitCount => {
            vulkan!(
                inst,
                "OpGroupNonUniformBallotBitCount-04685",
                operation <= GroupOperation::ExclusiveScan,
                "{op} cannot do {operation}"
            );
        }
        _ if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op) => match operation {
            GroupOperation::ClusteredReduce => {
                Want::Constant(&UINT).require(inst, inst.arg(3), "the cluster size")?
            }
            _ if operation > GroupOperation::ClusteredReduce => {
                const { U32.times(&[4]) }.require(inst, inst.arg(3), "the ballot")?
            }
            _ if inst.arg(3).exists() => {
                Want::Constant(&UINT).require(inst, inst.arg(3), "the cluster size")?
            }
            _ => {}
        },
        op!(ReadPipe | ReservedReadPipe | ReserveReadPipePackets | CommitReadPipe) => access(0, 0)?,
        op!(WritePipe | ReservedWritePipe | ReserveWritePipePackets | CommitWritePipe) => access(0, 1)?,
        op!(GroupReserveReadPipePackets | GroupCommitReadPipe) => access(1, 0)?,
        op!(GroupReserveWritePipePackets | GroupCommitWritePipe) => access(1, 1)?,
        op!(GetNumPipePackets | GetMaxPipePackets) => access(0, 0).or_else(|_| access(0, 1))?,
        _ => {}
    }
    ordinary_floats(inst, inst.ty())
}
