//! Extended instructions: what the signatures of GLSL.std.450 and OpenCL.std leave out.

use spirel_core::grammar::{ExtSet, Extension, Glsl, OpenCl};

use super::arithmetic::ordinary_floats;
use super::{State, debug};
use crate::prelude::*;

const CODE: &str = "wrong-type";

pub fn check(inst: Node<'_>, state: &mut State<'_>) -> Check {
    let (module, number) = (inst.module, inst.word(1));
    let Some(import) = inst.import() else { return Ok(()) };
    if inst.op == Op::ExtInstWithForwardRefsKHR {
        const CODE: &str = "bad-id";
        ensure!(import.non_semantic, "{} is only for non-semantic sets", inst.op);
        ensure!(
            inst.args_from(2).any(|operand| operand.index >= inst.index),
            "{} must name an id that is defined later",
            inst.op
        );
    }
    let Some(set) = import.set else { return Ok(()) };
    if let Err(unmet) = module.declared.check_extended(set, number)
        && (module.options.strict || !unmet.is_strict_only)
    {
        return Err(unmet.into());
    }
    match set {
        ExtSet::Glsl => glsl(inst, Glsl(number)),
        ExtSet::OpenCl => opencl(inst, OpenCl(number)),
        _ => debug::check(inst, set, state),
    }
}

fn glsl(inst: Node<'_>, function: Glsl) -> Check {
    let (module, ty, first) = (inst.module, inst.ty(), inst.arg(2).ty());
    match function {
        Glsl::Determinant | Glsl::MatrixInverse => ensure!(
            first.shape().lanes == first.element().shape().lanes,
            "{function} needs a square matrix, not {first}"
        ),
        Glsl::IMix => fail!("{function} is reserved"),
        Glsl::Frexp | Glsl::FrexpStruct => {
            let exponent = if function == Glsl::Frexp { inst.arg(3).ty().pointee() } else { ty.member(1) };
            ensure!(
                exponent.shape().width != 16 || module.has_extension(Extension::SPV_AMD_gpu_shader_int16),
                "the exponent must have 32 bits"
            );
        }
        Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
            // HLSL front ends pass the loaded value, and leave the pointer to legalisation.
            let is_load = module.options.before_hlsl_legalization && inst.arg(2).op == Op::Load;
            let pointer = if is_load { inst.arg(2).arg(0).ty() } else { first };
            ensure!(
                pointer.class() == StorageClass::Input,
                "{function} needs an Input pointer, not {pointer}"
            );
            let has_half = module.has_extension(Extension::SPV_AMD_gpu_shader_half_float);
            ensure!(ty.shape().width == 32 || has_half, "{function} gives 32-bit floats, not {ty}");
            ensure!(
                function != Glsl::InterpolateAtOffset || inst.arg(3).ty().shape().width == 32 || has_half,
                "the offset must have 32 bits"
            );
            inst.only_in(Stages::FRAGMENT, "", function)?;
        }
        _ => {}
    }
    ordinary_floats(inst, first)
}

fn opencl(inst: Node<'_>, function: OpenCl) -> Check {
    let (ty, first) = (inst.ty(), inst.arg(2).ty());
    match function {
        OpenCl::vloadn | OpenCl::vload_halfn | OpenCl::vloada_halfn => {
            ensure!(inst.word(4) == ty.shape().lanes, "{} components are loaded for {ty}", inst.word(4));
        }
        OpenCl::shuffle | OpenCl::shuffle2 => {
            ensure!(first.element() == ty.element(), "{first} and {ty} differ in component type")
        }
        OpenCl::printf => ensure!(
            first.class() == StorageClass::UniformConstant
                || inst.module.names_extension("SPV_EXT_relaxed_printf_string_address_space"),
            "the format must be in UniformConstant"
        ),
        _ => {}
    }
    Ok(())
}
