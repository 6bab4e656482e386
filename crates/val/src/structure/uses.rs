//! Rules about who may use an id, for the few kinds of id that have such rules.

use spirel_core::grammar::Class;

use crate::module::Mark;
use crate::prelude::*;
use crate::rules::pointers;

const CODE: &str = "bad-use";

/// Checks that `inst` may have `used` as its operand at `at`.
pub fn check(inst: Node<'_>, at: usize, used: Node<'_>) -> Check {
    let (op, ty) = (inst.op, used.ty());
    match used.op {
        Op::DecorationGroup => ensure!(
            matches!(op, op!(Name | Decorate | DecorateId | GroupDecorate | GroupMemberDecorate))
                || inst.import().is_some_and(|import| import.non_semantic),
            "{op} cannot take the decoration group {used}"
        ),
        Op::TypeFunction => ensure!(
            matches!(op, op!(Function | AsmINTEL))
                || inst.is_metadata()
                || op == Op::TypePointer && inst.module.has(Capability::FunctionPointersINTEL),
            "{op} cannot take the function type {used}"
        ),
        Op::Function => ensure!(takes_functions(inst, at), "{op} cannot take the function {used}"),
        _ if matches!(op.class(), Some(Class::Debug | Class::Annotation)) => {}
        _ if used.import().is_some_and(|import| import.non_semantic) => ensure!(
            inst.import().is_some_and(|import| import.non_semantic),
            "{op} has meaning, so it cannot take the non-semantic {used}"
        ),
        _ if ty.is_pointer() => pointers::operand(inst, used)?,
        _ if inst.is_metadata() => {}
        _ if used.has(Decoration::BuiltIn) => crate::whole::built_ins::workgroup_size_use(inst)?,
        Op::SpecConstantOp if used.has(Decoration::NoContraction) => {
            ensure!(
                !inst.reach().with_float_defaults.intersects(Stages::ALL),
                "FPFastMathDefault excludes the NoContraction of {used}"
            );
        }
        _ if ty.op == Op::TypeSampledImage => sampled_image(inst, used)?,
        _ => {
            if ty.holds(TypeFlags::STORAGE_ONLY) {
                ensure!(
                    matches!(op, op!(CopyObject | Store | FConvert | UConvert | SConvert)),
                    "{used} can only be stored or converted, as {ty} lacks the Int8, Int16 or Float16 capability"
                );
            }
            if inst.module.is_shader && used.op == Op::FConvert && used.has(Decoration::FPRoundingMode) {
                rounded(inst, at, used)?;
            }
        }
    }
    Ok(())
}

fn takes_functions(inst: Node<'_>, at: usize) -> bool {
    match inst.op {
        Op::FunctionCall => at == 0,
        op!(EntryPoint
            | ExecutionMode
            | ExecutionModeId
            | ConditionalEntryPointINTEL
            | ConstantFunctionPointerINTEL)
        | op!(CooperativeMatrixPerElementOpEXT
            | CooperativeMatrixReduceEXT
            | CooperativeMatrixLoadTensorNV)
        | op!(TaskSequenceCreateALTERA) => true,
        op => op.class() == Some(Class::DeviceSideEnqueue) || inst.is_metadata(),
    }
}

fn sampled_image(inst: Node<'_>, used: Node<'_>) -> Check {
    let op = inst.op;
    if used.is(Mark::ImageProcessing) && op.class() == Some(Class::Image) {
        let is_processing = op.entry().is_some_and(|entry| entry.name().ends_with("QCOM"));
        ensure!(is_processing, "{used} is decorated for image processing, so {op} cannot take it");
    }
    if used.op == Op::SampledImage {
        ensure!(used.block == inst.block, "the OpSampledImage {used} must be in the block that uses it");
        ensure!(
            !matches!(
                op,
                op!(Phi | Select | ReturnValue | FunctionCall | CompositeConstruct | CompositeInsert)
            ) || inst.module.options.before_hlsl_legalization && !matches!(op, op!(Phi | Select)),
            "{op} cannot take the OpSampledImage {used}"
        );
        ensure!(
            op != Op::Store
                || inst.module.has(Capability::BindlessTextureNV)
                || inst.module.options.before_hlsl_legalization,
            "{op} cannot take the OpSampledImage {used}"
        );
    }
    Ok(())
}

/// In a shader, a rounding mode applies only to what is stored to 16 bits.
fn rounded(inst: Node<'_>, at: usize, used: Node<'_>) -> Check {
    if inst.op == Op::FConvert {
        return Ok(());
    }
    let pointer = inst.arg(0).ty();
    ensure!(inst.op == Op::Store && at == 1, "{used} has a rounding mode, so it can only be stored");
    ensure!(
        pointer.pointee().shape().width == 16
            && matches!(
                pointer.class(),
                class!(StorageBuffer | Uniform | PushConstant | Input | Output | PhysicalStorageBuffer)
            ),
        "{used} has a rounding mode, so it can only be stored as 16-bit floats to a buffer or an interface"
    );
    Ok(())
}
