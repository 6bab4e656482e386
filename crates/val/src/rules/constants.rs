//! Constants, specialisation constants and undefined values (specification, section 3.3.7).

use spirel_core::grammar::Extension;

use super::operation::Operation;
use super::{arithmetic, composites, cooperative, tensors};
use crate::prelude::*;
use crate::signature;

const CODE: &str = "bad-constant";

pub fn check(inst: Node<'_>) -> Check {
    let (op, ty) = (inst.op, inst.ty());
    match op {
        op!(Constant | SpecConstant) => literal(inst)?,
        op!(ConstantComposite
            | SpecConstantComposite
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT) => {
            for part in inst.args_from(0) {
                ensure!(
                    part.is_constant() || matches!(part.op, op!(Undef | PoisonKHR)),
                    "{part} is not a constant"
                );
                ensure!(
                    inst.is_spec_constant() || !part.is_spec_constant(),
                    "{op} cannot take the specialisation constant {part}"
                );
            }
            match op {
                op!(ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT) => {
                    composites::replicate(inst)?
                }
                _ if ty.op == Op::TypeTensorARM => tensors::constant(inst)?,
                _ => composites::part_by_part(inst)?,
            }
        }
        Op::ConstantNull => ensure!(!ty.holds(TypeFlags::NO_NULL), "{ty} has no null value"),
        Op::SpecConstantOp => operation(inst)?,
        op!(Undef | PoisonKHR) => ensure!(ty.op != Op::TypeVoid, "{op} cannot be void"),
        Op::ConstantSizeOfEXT => {
            let sized = inst.arg(0);
            ensure!(
                sized.holds(TypeFlags::DESCRIPTOR) && !sized.is_array() && sized.op != Op::TypeStruct,
                "{sized} is not a descriptor type"
            );
        }
        op!(ConstantDataKHR | SpecConstantDataKHR) => {
            let element = ty.element();
            ensure!(
                ty.op == Op::TypeArray && element.is_int(),
                "constant data is an array of integers, not {ty}"
            );
            ensure!(!inst.args.is_empty(), "constant data has at least one word");
            if let Some(count) = ty.count() {
                let words = count.saturating_mul(element.shape().width.into()).div_ceil(32);
                ensure!(
                    words == inst.args.len() as u64,
                    "{ty} takes {words} words of data, not {}",
                    inst.args.len()
                );
            }
        }
        _ => {}
    }
    ensure!(
        !ty.holds(TypeFlags::STORAGE_ONLY),
        "there can be no {op} of {ty} without the Int8, Int16 or Float16 capability"
    );
    Ok(())
}

fn literal(inst: Node<'_>) -> Check {
    let (ty, top) = (inst.ty(), inst.args.last().copied().unwrap_or(0));
    let spare = (32 - ty.shape().width % 32) % 32;
    let is_signed = ty.is_int() && ty.word(1) == 1;
    let extended = if is_signed { ((top << spare) as i32 >> spare) as u32 } else { top << spare >> spare };
    ensure!(
        top == extended || inst.op == Op::SpecConstant && !inst.module.options.strict,
        "the unused bits of the literal must be {}",
        if is_signed { "copies of its sign" } else { "0" }
    );
    Ok(())
}

fn operation(inst: Node<'_>) -> Check {
    let (module, op) = (inst.module, Op(inst.word(0) as u16));
    let is_kernel = module.has(Capability::Kernel);
    let is_allowed = match op {
        op!(SConvert
            | FConvert
            | SNegate
            | Not
            | IAdd
            | ISub
            | IMul
            | UDiv
            | SDiv
            | UMod
            | SRem
            | SMod
            | Select)
        | op!(ShiftRightLogical
            | ShiftRightArithmetic
            | ShiftLeftLogical
            | BitwiseOr
            | BitwiseXor
            | BitwiseAnd)
        | op!(VectorShuffle | CompositeExtract | CompositeInsert | LogicalOr | LogicalAnd | LogicalNot)
        | op!(LogicalEqual | LogicalNotEqual | IEqual | INotEqual | ULessThan | SLessThan | UGreaterThan)
        | op!(SGreaterThan | ULessThanEqual | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual) => true,
        op!(CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV) => {
            return cooperative::length(op, inst.arg(1));
        }
        Op::QuantizeToF16 => module.is_shader,
        Op::UConvert => {
            is_kernel
                || module.version >= Version::V1_4
                || module.has_extension(Extension::SPV_AMD_gpu_shader_int16)
        }
        op!(ConvertFToS
            | ConvertSToF
            | ConvertFToU
            | ConvertUToF
            | ConvertPtrToU
            | ConvertUToPtr
            | Bitcast)
        | op!(GenericCastToPtr | PtrCastToGeneric | FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod)
        | op!(AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR)
        | op!(UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR) => {
            is_kernel
        }
        _ => false,
    };
    ensure!(
        is_allowed,
        "this module's version and capabilities do not allow {op} in a specialisation constant"
    );
    signature::check_operation(inst)?;
    let operation = Operation::inside(inst);
    composites::select_parts(operation).and_then(|()| arithmetic::operation(operation))
}
