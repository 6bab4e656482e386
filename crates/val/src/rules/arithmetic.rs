//! Arithmetic, bits, comparisons and conversions: how the sizes of operands relate.

use spirel_core::grammar::{AddressingModel, Class, Extension};

use super::cooperative;
use super::operation::Operation;
use crate::module::{Form, Scalar};
use crate::prelude::*;

const CODE: &str = "wrong-type";

#[inline]
pub fn check(inst: Node<'_>) -> Check {
    operation(Operation::of(inst))
}

/// Rejects floats with an encoding, such as bfloat16 and FP8. Most instructions can only convert and move them.
pub fn ordinary_floats(inst: Node<'_>, ty: Node<'_>) -> Check {
    ensure!(
        !ty.holds(TypeFlags::BFLOAT | TypeFlags::FLOAT8 | TypeFlags::MICROSCALING),
        "{} cannot take the encoding of {ty}",
        inst.name()
    );
    Ok(())
}

pub fn operation(operation: Operation<'_>) -> Check {
    let (inst, op) = (operation.inst, operation.op);
    let (module, ty, first) = (inst.module, inst.ty(), operation.type_of(0));
    let lanes = |ty: Node<'_>| ty.shape().lanes;
    match op {
        _ if op.class() == Some(Class::Conversion) => return conversion(operation),
        _ if op.class() == Some(Class::Derivative) => ensure!(
            ty.shape().width == 32 || module.has_extension(Extension::SPV_AMD_gpu_shader_half_float),
            "{op} gives 32-bit floats, not {ty}"
        ),
        Op::Select => return select(inst, first),
        op!(VectorShuffle | CompositeExtract | CompositeInsert) => return Ok(()),
        op!(FDot2MixAcc32VALVE | FDot2MixAcc16VALVE | FDot4MixAcc32VALVE) => {
            let needed = match op {
                Op::FDot4MixAcc32VALVE => Capability::DotProductFloat8AccFloat32VALVE,
                _ if first.holds(TypeFlags::BFLOAT) => Capability::DotProductBFloat16AccVALVE,
                Op::FDot2MixAcc16VALVE => Capability::DotProductFloat16AccFloat16VALVE,
                _ => Capability::DotProductFloat16AccFloat32VALVE,
            };
            ensure!(module.has(needed), "{op} on {first} needs the capability {needed}");
            return Ok(());
        }
        Op::Dot if ty.holds(TypeFlags::BFLOAT) => {
            ensure!(
                module.has(Capability::BFloat16DotProductKHR),
                "{op} on {first} needs the capability BFloat16DotProductKHR"
            );
            return Ok(());
        }
        Op::BFloat16MulAddQCOM => return Ok(()),
        op!(VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix | OuterProduct) => {
            let second = operation.type_of(1);
            let fits = match op {
                Op::VectorTimesMatrix => first == second.element() && lanes(ty) == lanes(second),
                Op::MatrixTimesVector => ty == first.element() && lanes(first) == lanes(second),
                Op::OuterProduct => ty.element() == first && lanes(ty) == lanes(second),
                _ => {
                    ty.element() == first.element()
                        && lanes(ty) == lanes(second)
                        && lanes(first) == lanes(second.element())
                }
            };
            ensure!(
                fits && ty.scalar_type() == second.scalar_type(),
                "the product of {first} and {second} is not {ty}"
            );
        }
        op!(SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat) => integer_dot(inst)?,
        op!(BitFieldInsert | BitFieldSExtract | BitFieldUExtract | BitReverse | BitCount) => {
            let is_allowed = first.shape().width == 32 || module.options.allow_vulkan_32_bit_bitwise;
            vulkan!(
                inst,
                "RuntimeSpirv-None-10824",
                is_allowed,
                "the base of {op} must have 32 bits, but is {first}"
            );
        }
        _ if ty.is_cooperative() && op != Op::MatrixTimesScalar => {
            inst.args_from(0).try_for_each(|operand| cooperative::same_shape(ty, operand.ty()))?;
        }
        _ => {}
    }
    ordinary_floats(inst, first)
}

fn select(inst: Node<'_>, condition: Node<'_>) -> Check {
    let (module, ty) = (inst.module, inst.ty());
    let is_allowed = match ty.op {
        op!(TypeBool | TypeInt | TypeFloat | TypeVector | TypeVectorIdEXT) => true,
        op!(TypePointer | TypeUntypedPointerKHR) => {
            module.addressing != AddressingModel::Logical
                || module.has(Capability::VariablePointersStorageBuffer)
        }
        op!(TypeImage | TypeSampler | TypeSampledImage) => module.has(Capability::BindlessTextureNV),
        op!(TypeArray | TypeMatrix | TypeStruct) => module.version >= Version::V1_4,
        _ => false,
    };
    ensure!(is_allowed, "this module's version and capabilities do not allow selecting {ty}");
    let fits = if condition.is_vector() {
        condition.has_lanes_of(ty)
    } else {
        !ty.is_vector() || module.version >= Version::V1_4
    };
    ensure!(fits, "a condition of {condition} does not suit a result of {ty}");
    Ok(())
}

fn integer_dot(inst: Node<'_>) -> Check {
    let (module, op, ty) = (inst.module, inst.op, inst.ty());
    let (a, b) = (inst.arg(0).ty(), inst.arg(1).ty());
    ensure!(a.has_lanes_of(b) && a.shape().width == b.shape().width, "{a} and {b} differ in size");
    let needed = if a.is_vector() {
        let is_unsigned = |ty: Node<'_>| ty.shape().scalar == Scalar::UNSIGNED;
        ensure!(
            matches!(op, op!(SDot | SDotAccSat)) || is_unsigned(b),
            "the second vector of {op} must be unsigned"
        );
        ensure!(
            !matches!(op, op!(UDot | UDotAccSat)) || is_unsigned(a),
            "the first vector of {op} must be unsigned"
        );
        ensure!(
            ty.shape().width >= a.shape().width,
            "the result type {ty} is narrower than the components of {a}"
        );
        match (a.shape().lanes, a.shape().width) {
            (4, 8) if !module.has(Capability::DotProductInputAll) => Capability::DotProductInput4x8Bit,
            _ => Capability::DotProductInputAll,
        }
    } else {
        let format_at = if matches!(op, op!(SDot | UDot | SUDot)) { 2 } else { 3 };
        ensure!(
            a.shape().width == 32 && inst.args.len() > format_at,
            "scalar operands must have 32 bits, and a packed vector format"
        );
        Capability::DotProductInput4x8BitPacked
    };
    ensure!(module.has(needed), "{op} on {a} needs the capability {needed}");
    Ok(())
}

fn conversion(operation: Operation<'_>) -> Check {
    let (inst, op) = (operation.inst, operation.op);
    let (module, to, from) = (inst.module, inst.ty(), operation.type_of(0));
    if to.is_cooperative() || from.is_cooperative() {
        cooperative::conversion(inst, to, from)?;
    }
    match op {
        op!(UConvert | SConvert) => {
            ensure!(to.shape().width != from.shape().width, "{op} must change the width of {from}")
        }
        Op::FConvert => {
            ensure!(to.scalar_type() != from.scalar_type(), "{op} must change the component type of {from}")
        }
        op!(ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF) => {
            let is_microscaling = to.holds(TypeFlags::MICROSCALING) || from.holds(TypeFlags::MICROSCALING);
            vulkan!(
                inst,
                "OpConvertFToU-12465",
                !is_microscaling,
                "{op} cannot take or give a microscaling type"
            );
        }
        Op::ConvertPtrToU => address(inst, from, to, Scalar::UNSIGNED)?,
        Op::ConvertUToPtr => address(inst, to, from, Scalar::INT)?,
        op!(PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit) => {
            ensure!(to.pointee() == from.pointee(), "{from} and {to} must point to the same type");
            ensure!(
                op != Op::GenericCastToPtrExplicit || to.class().0 == inst.word(1),
                "{to} is not of the storage class that is asked for"
            );
        }
        Op::Bitcast => bitcast(module, to, from)?,
        Op::BitcastExtractEXT => {
            vulkan!(
                inst,
                "Result-12468",
                to.holds(TypeFlags::SUB_BYTE),
                "the result must be of 4-bit or 6-bit floats, not {to}"
            );
            vulkan!(
                inst,
                "Base-12469",
                from.shape().scalar & Scalar::INT != 0,
                "the base must be of integers, not {from}"
            );
        }
        _ => {}
    }
    ensure!(
        matches!(op, op!(UConvert | SConvert | FConvert)) || !to.holds(TypeFlags::STORAGE_ONLY),
        "without the Int8, Int16 or Float16 capability, only a change of width can give {to}"
    );
    Ok(())
}

fn address(inst: Node<'_>, pointers: Node<'_>, integers: Node<'_>, scalars: u8) -> Check {
    let (module, pointer) = (inst.module, pointers.scalar_type());
    ensure!(pointer.is_pointer(), "{pointers} is not a pointer");
    let fits = if pointers.is_vector() { integers.has_lanes_of(pointers) } else { integers.is_int() };
    ensure!(
        fits && integers.is_of(Form::SCALAR | Form::VECTOR, scalars),
        "{integers} cannot hold the address in {pointers}"
    );
    ensure!(
        module.addressing != AddressingModel::Logical && !pointer.is_logical_pointer(),
        "the logical {pointer} has no address"
    );
    vulkan!(
        inst,
        "PhysicalStorageBuffer64-04710",
        integers.shape().width == 64,
        "an address has 64 bits, unlike {integers}"
    );
    Ok(())
}

fn bitcast(module: &Module<'_>, to: Node<'_>, from: Node<'_>) -> Check {
    let has_pairs =
        module.version >= Version::V1_5 || module.has_extension(Extension::SPV_KHR_physical_storage_buffer);
    for (ty, other) in [(to, from), (from, to)] {
        ensure!(
            ty.is_pointer() || ty.is_numeric() || ty.is_cooperative(),
            "only numbers and pointers can be cast, not {ty}"
        );
        let is_pair = has_pairs && other.is_of(Form::VECTOR, Scalar::INT) && other.shape().width == 32;
        ensure!(
            !ty.is_pointer() || other.is_pointer() || other.is_int() || is_pair,
            "a pointer cannot be cast to or from {other}"
        );
    }
    let bits = |ty: Node<'_>| {
        u64::from(ty.shape().width) * u64::from(if ty.is_cooperative() { 1 } else { ty.shape().lanes })
    };
    ensure!(bits(to) == bits(from) || bits(to) == 0 || bits(from) == 0, "{from} and {to} differ in size");
    Ok(())
}
