//! Removes the instructions that an entry point's stage does not have.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use spirel_core::grammar::{ExecutionMode, ExecutionModel as Model, Op};
use spirel_core::{Diagnostic, Result, Version};
use spirel_ir::{Arena, Id};

use crate::edit;
use crate::pass_context::PassContext;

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

/// What only some stages have.
#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Derivatives,
    Barriers,
}

impl Feature {
    fn of(op: Op) -> Option<Feature> {
        match op {
            Op::ControlBarrier => Some(Feature::Barriers),
            _ => DERIVATIVES.contains(&op).then_some(Feature::Derivatives),
        }
    }
}

/// Removes each such instruction with a warning, and replaces its result by zero. It is an error if another user of the
/// function may have the instruction, since no one version of the function then suits both.
pub(crate) fn replace_invalid(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (module, mut changed) = (&mut *pcx.module, false);
    let is_grouping = |&id: &Id| {
        let mode = module.arena.literal(id, 1).map(ExecutionMode);
        matches!(mode, Some(ExecutionMode::DerivativeGroupQuadsKHR | ExecutionMode::DerivativeGroupLinearKHR))
    };
    let grouped: FxHashSet<Id> =
        module.preamble_of(Op::ExecutionMode).filter(is_grouping).map(|id| module.arena.arg(id, 0)).collect();
    for feature in [Feature::Derivatives, Feature::Barriers] {
        let (having, lacking): (Vec<_>, Vec<_>) =
            edit::entry_points(module).into_iter().partition(|entry| match feature {
                _ if entry.model == Model::Kernel => true,
                Feature::Derivatives => entry.model == Model::Fragment || grouped.contains(&entry.function),
                Feature::Barriers => {
                    module.header.version >= Version::V1_3
                        || matches!(
                            entry.model,
                            Model::TessellationControl | Model::GLCompute | Model::TaskNV | Model::MeshNV
                        )
                }
            });
        let exported =
            module.functions.iter().map(|it| it.id).filter(|&id| module.arena.linkage(id).is_some());
        let needing = module.reached_from(having.iter().map(|entry| entry.function).chain(exported));
        for model in lacking.iter().map(|entry| entry.model).collect::<BTreeSet<_>>() {
            let reached =
                module.reached_from(lacking.iter().filter(|it| it.model == model).map(|it| it.function));
            let is_invalid = |arena: &Arena, id: Id| Feature::of(arena.op(id)) == Some(feature);
            for function in
                module.functions.iter().filter(|it| reached.contains(&it.id) && needing.contains(&it.id))
            {
                if let Some(id) = function.insts().find(|&id| is_invalid(&module.arena, id)) {
                    let (op, name) = (module.arena.op(id), module.describe(function.id));
                    let message =
                        format!("a {model} shader cannot have the {op} in {name}, but other callers can");
                    return Err(Diagnostic::new("shared-function", message).with_help("inline it first"));
                }
            }
            for function in module.functions.iter_mut().filter(|function| reached.contains(&function.id)) {
                edit::rewrite_body(&mut module.arena, function, |code, id| {
                    if !is_invalid(code.arena, id) {
                        return true;
                    }
                    let op = code.arena.op(id);
                    pcx.stats
                        .warnings
                        .push(format!("an {op} is removed, as a {model} shader cannot have it"));
                    if feature == Feature::Derivatives {
                        let zero = code.arena.zero(code.arena.ty(id));
                        code.arena.replace_all_uses(id, zero);
                    }
                    changed = true;
                    false
                });
            }
        }
    }
    Ok(changed)
}
