//! Removes the instructions that the module's stage does not have.

use spirel_core::grammar::{ExecutionMode, ExecutionModel as Model, Op};
use spirel_core::{Result, Version};

use crate::edit;
use crate::steps::Job;

const DERIVATIVES: [Op; 16] = [
    Op::DPdx,
    Op::DPdy,
    Op::Fwidth,
    Op::DPdxFine,
    Op::DPdyFine,
    Op::FwidthFine,
    Op::DPdxCoarse,
    Op::DPdyCoarse,
    Op::FwidthCoarse,
    Op::ImageQueryLod,
    Op::ImageSampleImplicitLod,
    Op::ImageSampleDrefImplicitLod,
    Op::ImageSampleProjImplicitLod,
    Op::ImageSampleProjDrefImplicitLod,
    Op::ImageSparseSampleImplicitLod,
    Op::ImageSparseSampleDrefImplicitLod,
];

/// A result becomes zero, and each removal is a warning. All entry points must be of one stage.
pub(crate) fn replace_invalid(job: &mut Job<'_>) -> Result<bool> {
    let (entries, arena) = (edit::entry_points(job.module), &job.module.arena);
    let Some(model) = entries.first().map(|entry| entry.model) else { return Ok(false) };
    let is_library = job.module.functions.iter().any(|function| arena.linkage(function.id).is_some());
    if model == Model::Kernel || is_library || entries.iter().any(|entry| entry.model != model) {
        return Ok(false);
    }
    let modes =
        || job.module.preamble_of(Op::ExecutionMode).filter_map(|id| arena.literal(id, 1)).map(ExecutionMode);
    let has_derivatives = model == Model::Fragment
        || modes().any(|mode| {
            matches!(mode, ExecutionMode::DerivativeGroupQuadsKHR | ExecutionMode::DerivativeGroupLinearKHR)
        });
    let has_barriers = job.module.header.version >= Version::V1_3
        || matches!(model, Model::TessellationControl | Model::GLCompute | Model::TaskNV | Model::MeshNV);

    let mut removed = Vec::new();
    edit::rewrite_code(job.module, |code, id| {
        let op = code.arena.op(id);
        if DERIVATIVES.contains(&op) && !has_derivatives {
            let zero = code.arena.zero(code.arena.ty(id));
            code.arena.forward(id, zero);
        } else if op != Op::ControlBarrier || has_barriers {
            return true;
        }
        removed.push(op);
        false
    });
    job.stats
        .warnings
        .extend(removed.iter().map(|op| format!("an {op} is removed, as a {model} shader cannot have it")));
    Ok(!removed.is_empty())
}
