//! Declarations of types (specification, sections 2.8 and 3.3.6).

use spirel_core::grammar::{Extension, FPEncoding, Scope};
use spirel_core::section::type_may_repeat;

use super::{State, cooperative, images, tensors};
use crate::module::{Form, Mark, Scalar};
use crate::prelude::*;
use crate::signature::want::{INT, Want};

const CODE: &str = "bad-type";

pub fn check<'m>(ty: Node<'m>, state: &mut State<'m>) -> Check {
    let (module, op) = (ty.module, ty.op);
    ensure!(
        type_may_repeat(op)
            || state.types.insert((op, ty.args))
            || module.names_extension("SPV_VALIDATOR_ignore_type_decl_unique"),
        "{ty} is declared twice, as only aggregates and pointers may be"
    );
    match op {
        Op::TypeInt => integer(ty)?,
        Op::TypeFloat => float(ty)?,
        op!(TypeVector | TypeVectorIdEXT) => vector(ty)?,
        Op::TypeMatrix => {
            let column = ty.arg(0);
            ensure!(
                column.op == Op::TypeVector && column.shape().scalar == Scalar::FLOAT,
                "a column must be a vector of floats, not {column}"
            );
            ensure!((2..=4).contains(&ty.word(1)), "a matrix has 2, 3 or 4 columns, not {}", ty.word(1));
        }
        op!(TypeArray | TypeRuntimeArray) => array(ty)?,
        Op::TypeStruct => structure(ty)?,
        op!(TypePointer | TypeUntypedPointerKHR) => pointer(ty)?,
        Op::TypeFunction => {
            ensure!(ty.arg(0).is_type(), "the return type {} is not a type", ty.arg(0));
            ty.args_from(1).try_for_each(|parameter| part(parameter, "parameter"))?;
            let limit = module.options.limits.function_args;
            ensure!(ty.args.len() - 1 <= limit as usize, "a function has at most {limit} parameters");
        }
        Op::TypeForwardPointer => {
            let (pointer, class) = (ty.arg(0), StorageClass(ty.word(1)));
            pointer.mark(Mark::Announced);
            ensure!(pointer.is_pointer(), "{pointer} is not a pointer type");
            ensure!(pointer.class() == class, "{pointer} is announced as a {class} pointer");
            ensure!(
                pointer.op != Op::TypePointer || pointer.pointee().op == Op::TypeStruct,
                "a forward pointer must point to a structure"
            );
            vulkan!(
                ty,
                "OpTypeForwardPointer-04711",
                class == StorageClass::PhysicalStorageBuffer,
                "a forward pointer must be to PhysicalStorageBuffer"
            );
        }
        op!(TypeImage | TypeSampledImage) => images::declaration(ty)?,
        op!(TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV) => {
            ensure!(
                ty.arg(0).is_number(),
                "the component type must be an integer or float, not {}",
                ty.arg(0)
            );
            ty.args_from(1)
                .try_for_each(|size| Want::Constant(&INT).require(ty, size, "a scope, size or use"))?;
            let scope = ty.arg(1).value().map(|scope| Scope(scope as u32));
            let is_known = matches!(scope, None | Some(Scope::Workgroup | Scope::Subgroup));
            ensure!(is_known, vuid "Scope-12243", "the scope must be Workgroup or Subgroup");
            if scope == Some(Scope::Workgroup) {
                cooperative::workgroup_size_is_known(ty)?;
            }
        }
        op!(TypeTensorLayoutNV | TypeTensorViewNV) => cooperative::tensor_addressing(ty)?,
        op!(TypeTensorARM | TypeGraphARM) => tensors::declaration(ty)?,
        Op::TypeBufferEXT => {
            ensure!(
                matches!(StorageClass(ty.word(0)), class!(StorageBuffer | Uniform)),
                "a buffer is in StorageBuffer or Uniform"
            );
        }
        _ => {}
    }
    Ok(())
}

fn part(ty: Node<'_>, role: &str) -> Check {
    ensure!(ty.is_type(), "the {role} type {ty} is not a type");
    ensure!(ty.op != Op::TypeVoid, "no {role} can be void");
    Ok(())
}

fn has_any(module: &Module<'_>, capabilities: &[Capability]) -> bool {
    module.declared.capabilities.contains_any(capabilities)
}

const STORAGE_8: &[Capability] = &[
    Capability::StorageBuffer8BitAccess,
    Capability::StoragePushConstant8,
    Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
];
const STORAGE_16: &[Capability] = &[
    Capability::StorageBuffer16BitAccess,
    Capability::StoragePushConstant16,
    Capability::StorageInputOutput16,
    Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];

fn integer(ty: Node<'_>) -> Check {
    let (module, width) = (ty.module, ty.word(0));
    let is_enabled = match width {
        32 => true,
        8 => module.has(Capability::Int8) || has_any(module, STORAGE_8),
        16 => {
            module.has(Capability::Int16)
                || has_any(module, STORAGE_16)
                || module.has_extension(Extension::SPV_AMD_gpu_shader_int16)
        }
        64 => module.has(Capability::Int64),
        4 => module.has(Capability::Int4TypeINTEL),
        _ => false,
    };
    let is_arbitrary = module.has(Capability::ArbitraryPrecisionIntegersINTEL) && width > 0;
    ensure!(is_enabled || is_arbitrary, "no declared capability allows integers of {width} bits");
    // spirv-val looks at the signedness only of 32-bit integers.
    if width == 32 || module.options.strict {
        ensure!(ty.word(1) <= 1, "signedness is 0 or 1, not {}", ty.word(1));
        ensure!(
            ty.word(1) == 0 || !module.has(Capability::Kernel),
            "a kernel's integers have a signedness of 0"
        );
    }
    Ok(())
}

fn float(ty: Node<'_>) -> Check {
    let (module, width) = (ty.module, ty.word(0));
    if let Some(encoding) = ty.args.get(1).map(|&word| FPEncoding(word)) {
        let own = match encoding {
            FPEncoding::BFloat16KHR => 16,
            FPEncoding::Float6E2M3EXT | FPEncoding::Float6E3M2EXT => 6,
            FPEncoding::Float4E2M1EXT => 4,
            _ => 8,
        };
        ensure!(width == own, "{encoding} has {own} bits, not {width}");
        return Ok(());
    }
    let is_enabled = match width {
        32 => true,
        16 => {
            has_any(module, &[Capability::Float16, Capability::Float16Buffer])
                || has_any(module, STORAGE_16)
                || module.has_extension(Extension::SPV_AMD_gpu_shader_half_float)
                || module.has_extension(Extension::SPV_AMD_gpu_shader_half_float_fetch)
        }
        64 => module.has(Capability::Float64),
        _ => false,
    };
    ensure!(is_enabled, "no declared capability allows floats of {width} bits without an encoding");
    Ok(())
}

fn vector(ty: Node<'_>) -> Check {
    let (module, component, lanes) = (ty.module, ty.arg(0), ty.shape().lanes);
    ensure!(
        component.shape().form == Form::SCALAR
            || component.is_pointer() && module.has(Capability::MaskedGatherScatterINTEL),
        "the component type must be a scalar, not {component}"
    );
    if ty.op == Op::TypeVectorIdEXT {
        Want::Constant(&const { INT.bits(&[32]) }).require(ty, ty.arg(1), "the number of components")?;
        ensure!(is_positive(ty.arg(1)), "a vector has at least one component");
        return Ok(());
    }
    let is_enabled = match lanes {
        0 => false,
        2..=4 => true,
        8 | 16 if module.has(Capability::Vector16) => true,
        _ => has_any(module, &[Capability::LongVectorEXT, Capability::VectorAnyINTEL]),
    };
    ensure!(is_enabled, vuid "None-12295", "no declared capability allows vectors of {lanes} components");
    Ok(())
}

fn array(ty: Node<'_>) -> Check {
    let element = ty.arg(0);
    part(element, "element")?;
    vulkan!(
        ty,
        "OpTypeRuntimeArray-04680",
        element.op != Op::TypeRuntimeArray,
        "an element cannot be a runtime array"
    );
    ensure!(
        !ty.module.is_shader
            || !element.is_block()
            || !(ty.has(Decoration::ArrayStride) || ty.has(Decoration::ArrayStrideIdEXT)),
        "an array of blocks cannot have a stride"
    );
    if ty.op == Op::TypeArray {
        let length = ty.arg(1);
        Want::Constant(&INT).require(ty, length, "the length")?;
        ensure!(is_positive(length), "the length {length} must be at least 1");
    }
    Ok(())
}

/// Whether a length is at least 1. Shaders give a specialisation constant the default 0 when they always set it.
fn is_positive(length: Node<'_>) -> bool {
    length.op == Op::SpecConstant && !length.module.options.strict
        || length.default_value() != Some(0) && !length.is_negative()
}

fn structure(ty: Node<'_>) -> Check {
    let (module, limits) = (ty.module, ty.module.options.limits);
    ensure!(
        ty.args.len() <= limits.struct_members as usize,
        "a structure has at most {} members",
        limits.struct_members
    );
    ensure!(
        ty.shape().depth <= limits.struct_depth,
        "structures are nested more than {} deep",
        limits.struct_depth
    );
    for (at, member) in ty.args_from(0).enumerate() {
        part(member, "member")?;
        ensure!(
            member.op != Op::TypeStruct || !member.has_anywhere(Decoration::BuiltIn),
            "{member} has built-in members, so it cannot be a member itself"
        );
        ensure!(
            !ty.is_block() || !member.holds(TypeFlags::BLOCK),
            "a block cannot contain another, as {member} is or does"
        );
        if member.op == Op::TypeRuntimeArray {
            vulkan!(
                ty,
                "OpTypeRuntimeArray-04680",
                at + 1 == ty.args.len(),
                "only the last member can be a runtime array"
            );
            vulkan!(ty, "OpTypeRuntimeArray-04680", ty.is_block(), "only a block can end in a runtime array");
        }
    }
    let built_ins = ty
        .decorations()
        .iter()
        .filter(|applied| applied.kind == Decoration::BuiltIn && applied.is_on_member());
    let built_ins = built_ins.map(|applied| applied.member).collect::<rustc_hash::FxHashSet<_>>().len();
    ensure!(
        built_ins == 0 || built_ins >= ty.args.len(),
        "either all members of a structure are built-ins, or none"
    );
    if !module.options.before_hlsl_legalization {
        if module.has(Capability::DescriptorHeapEXT) {
            vulkan!(
                ty,
                "DescriptorHeapEXT-11482",
                !ty.holds(TypeFlags::OTHER_OPAQUE)
                    && (!ty.holds(TypeFlags::SAMPLED_IMAGE) || module.has(Capability::BindlessTextureNV)),
                "the only opaque members allowed are descriptors"
            );
        } else {
            // spirv-val overlooks the opaque types of extensions.
            let is_opaque = match ty.holds(TypeFlags::IMAGE_OR_SAMPLER) {
                true => !module.has(Capability::BindlessTextureNV),
                false => module.options.strict && ty.holds(TypeFlags::DESCRIPTOR | TypeFlags::OTHER_OPAQUE),
            };
            vulkan!(ty, "None-04667", !is_opaque, "a structure cannot contain an opaque type");
        }
    }
    Ok(())
}

fn pointer(ty: Node<'_>) -> Check {
    let class = ty.class();
    ensure!(ty.op != Op::TypePointer || ty.arg(1).is_type(), "the pointee {} is not a type", ty.arg(1));
    let is_foreign = matches!(
        class,
        class!(
            CrossWorkgroup | Generic | AtomicCounter | CodeSectionINTEL | DeviceOnlyALTERA | HostOnlyALTERA
        )
    );
    vulkan!(ty, "None-04643", !is_foreign, "Vulkan has no {class} storage class");
    if ty.op == Op::TypeUntypedPointerKHR {
        let is_laid_out = match class {
            StorageClass::Workgroup => ty.module.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            class!(Image | UniformConstant) => ty.module.has(Capability::DescriptorHeapEXT),
            _ => matches!(class, class!(StorageBuffer | Uniform | PushConstant | PhysicalStorageBuffer)),
        };
        vulkan!(
            ty,
            "OpTypeUntypedPointerKHR-11417",
            is_laid_out,
            "an untyped pointer needs a storage class with an explicit layout, which {class} lacks"
        );
    }
    Ok(())
}
