//! Functions, calls, and the instructions that end or head a block.

use spirel_core::grammar::{AddressingModel, LinkageType, LoopControl};

use super::State;
use super::logical_match::match_logically;
use crate::module::Mark;
use crate::prelude::*;

const CODE: &str = "control-flow";

pub fn check(inst: Node<'_>) -> Check {
    let (module, op) = (inst.module, inst.op);
    match op {
        Op::Phi => {
            let ty = inst.ty();
            ensure!(ty.op != Op::TypeVoid, "a phi cannot be void");
            let is_handle = matches!(ty.op, op!(TypeImage | TypeSampler | TypeSampledImage));
            let has_handles =
                module.options.before_hlsl_legalization || module.has(Capability::BindlessTextureNV);
            ensure!(!is_handle || has_handles, "a phi cannot have the type {ty}");
            let has_pointers = module.addressing != AddressingModel::Logical
                || module.has(Capability::VariablePointersStorageBuffer);
            ensure!(
                !ty.is_pointer() || has_pointers,
                "a phi of pointers needs a variable-pointers capability"
            );
        }
        op!(SelectionMerge | LoopMerge) => merge(inst)?,
        Op::BranchConditional => {
            ensure!(matches!(inst.args.len(), 3 | 5), "a branch has two weights or none");
            let must_differ =
                module.version >= Version::V1_6 || inst.reach().with_reconvergence.intersects(Stages::ALL);
            ensure!(
                !must_differ || inst.word(1) != inst.word(2),
                "from SPIR-V 1.6, and under maximal reconvergence, the two targets must differ"
            );
        }
        Op::Switch => {
            let (limit, step) = (
                module.options.limits.switch_branches,
                1 + inst.arg(0).ty().shape().width.div_ceil(32) as usize,
            );
            ensure!(inst.words_from(2).len() / step <= limit as usize, "a switch has at most {limit} cases");
        }
        Op::Return => {
            ensure!(inst.owner().ty().op == Op::TypeVoid, "the function must return {}", inst.owner().ty())
        }
        Op::ReturnValue => {
            let (found, expected) = (inst.arg(0).ty(), inst.owner().ty());
            ensure!(found.op != Op::TypeVoid, "a void value cannot be returned");
            ensure!(found == expected, "the function must return {expected}, not {found}");
        }
        _ => {}
    }
    Ok(())
}

fn merge(inst: Node<'_>) -> Check {
    let (op, target, next) = (inst.op, inst.arg(0), inst.next().op);
    let is_block = |label: Node<'_>| label.op == Op::Label && label.function == inst.function;
    ensure!(is_block(target), "the merge block {target} is not a block of this function");
    ensure!(!target.is(Mark::Merge), "{target} is already the merge block of another header");
    target.mark(Mark::Merge);
    if op == Op::SelectionMerge {
        ensure!(
            matches!(next, op!(BranchConditional | Switch)),
            "{op} must directly precede OpBranchConditional or OpSwitch"
        );
        return Ok(());
    }
    ensure!(
        matches!(next, op!(Branch | BranchConditional)),
        "{op} must directly precede OpBranch or OpBranchConditional"
    );
    ensure!(is_block(inst.arg(1)), "the continue target {} is not a block of this function", inst.arg(1));
    ensure!(
        target != inst.arg(1) && target.block != inst.block,
        "the merge block must differ from the header and the continue target"
    );
    let control = LoopControl(inst.word(2));
    let unrolling = LoopControl::Unroll | LoopControl::PeelCount | LoopControl::PartialCount;
    ensure!(
        !control.intersects(LoopControl::DontUnroll) || !control.intersects(unrolling),
        "{control} contradicts itself"
    );
    if control.intersects(LoopControl::IterationMultiple) {
        let earlier = LoopControl::DependencyLength | LoopControl::MinIterations | LoopControl::MaxIterations;
        ensure!(
            inst.word(3 + (control.0 & earlier.0).count_ones() as usize) > 0,
            "IterationMultiple must be above 0"
        );
    }
    Ok(())
}

pub fn function(inst: Node<'_>, state: &mut State<'_>) -> Check {
    const CODE: &str = "bad-function";
    let (module, ty) = (inst.module, inst.ty());
    match inst.op {
        Op::Function => {
            state.local_variables = 0;
            let signature = inst.arg(1);
            ensure!(signature.op == Op::TypeFunction, "{signature} is not a function type");
            ensure!(
                signature.arg(0) == ty,
                "the result type is {ty}, but {signature} returns {}",
                signature.arg(0)
            );
            let head =
                module.nodes_from(inst.index + 1).take_while(|it| !matches!(it.op, op!(Label | FunctionEnd)));
            let mut expected = signature.args_from(1);
            for parameter in head.filter(|it| it.op == Op::FunctionParameter) {
                let Some(expected) = expected.next() else {
                    fail!("the function has more parameters than {signature}")
                };
                ensure!(
                    parameter.ty() == expected,
                    "the parameter {parameter} must have the type {expected}, not {}",
                    parameter.ty()
                );
            }
            ensure!(
                expected.len() == 0 || !module.options.strict,
                "the function has fewer parameters than {signature}"
            );
            let has_body = !module.functions[inst.function as usize].blocks.is_empty();
            ensure!(has_body != is_imported(inst), "a function has either a body or Import linkage");
        }
        Op::FunctionCall => {
            let (callee, signature) = (inst.arg(0), inst.arg(0).arg(1));
            ensure!(callee.op == Op::Function, "{callee} is not a function");
            ensure!(callee.ty() == ty, "the result type is {ty}, but {callee} returns {}", callee.ty());
            ensure!(
                signature.args.len() == inst.args.len(),
                "{callee} takes {} arguments, not {}",
                signature.words_from(1).len(),
                inst.args.len() - 1
            );
            for (argument, expected) in inst.args_from(1).zip(signature.args_from(1)) {
                let found = argument.ty();
                let is_tolerated = || {
                    module.options.before_hlsl_legalization
                        && found.op == Op::TypePointer
                        && match_logically(found.pointee(), expected.pointee())
                };
                ensure!(
                    found == expected || is_tolerated(),
                    "the argument {argument} must have the type {expected}, not {found}"
                );
                if found.is_logical_pointer() && !module.relaxes_pointers() {
                    super::pointers::argument(argument)?;
                }
            }
        }
        Op::AbortKHR => {
            ensure!(
                match_logically(inst.arg(0), inst.arg(1).ty()),
                "the message must logically match {}",
                inst.arg(0)
            );
        }
        _ => {}
    }
    Ok(())
}

/// Whether a function or variable is defined in another module.
pub fn is_imported(inst: Node<'_>) -> bool {
    let linkage = inst.decorations().iter().find(|applied| applied.kind == Decoration::LinkageAttributes);
    linkage.is_some_and(|applied| applied.args.last() == Some(&LinkageType::Import.0))
}
