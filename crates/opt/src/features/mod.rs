//! Passes that move a module to another feature of SPIR-V, or give it a guarantee.

pub(crate) mod amd;
pub(crate) mod memory_model;
mod qualifiers;
pub(crate) mod robust;
pub(crate) mod untyped;
pub(crate) mod volatile;

use spirel_core::grammar::{Capability, ExecutionMode, Extension, Glsl, Op};
use spirel_core::scalar::Operation;
use spirel_core::{Diagnostic, Result, TargetEnv, Version};
use spirel_ir::{Arena, Id, Module};

use crate::edit;
use crate::pass_context::PassContext;
use crate::passes::Reconvergence;

pub(crate) fn modify_maximal_reconvergence(pcx: &mut PassContext<'_>, change: Reconvergence) -> Result<bool> {
    let (module, mode) = (&mut *pcx.module, ExecutionMode::MaximallyReconvergesKHR.0);
    let is_mode =
        |arena: &Arena, id: Id| arena.op(id) == Op::ExecutionMode && arena.literal(id, 1) == Some(mode);
    let before = module.preamble.len();
    if change == Reconvergence::Remove {
        module.preamble.retain(|&id| !is_mode(&module.arena, id));
        edit::remove_extension(module, Extension::SPV_KHR_maximal_reconvergence);
        return Ok(module.preamble.len() < before);
    }
    for entry in edit::entry_points(module) {
        if module
            .preamble
            .iter()
            .any(|&id| is_mode(&module.arena, id) && module.arena.arg(id, 0) == entry.function)
        {
            continue;
        }
        let last = module.preamble.iter().rposition(|&id| {
            matches!(module.arena.op(id), Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId)
        });
        let id = module.arena.create(Op::ExecutionMode, Id::NONE, &[entry.function.into(), mode.into()]);
        module.preamble.insert(last.map_or(0, |last| last + 1), id);
        module.require(Capability::Shader);
        edit::add_extension(module, Extension::SPV_KHR_maximal_reconvergence);
    }
    Ok(module.preamble.len() > before)
}

/// Raises the module's version, which loses nothing between 1.0 and 1.3.
fn require_1_3(module: &mut Module, env: TargetEnv, feature: &str) -> Result<()> {
    let too_old =
        |_| Diagnostic::new("bad-target", format!("{feature} needs SPIR-V 1.3, which {env} does not take"));
    env.check_version(Version::V1_3).map_err(too_old)?;
    module.header.version = module.header.version.max(Version::V1_3);
    Ok(())
}

/// Makes `Modf` and `Frexp` give their second result as a value, which a plain store then writes.
fn store_second_results(module: &mut Module, wanted: impl Fn(&Arena, Id) -> bool) {
    edit::rewrite_code(module, |code, id| {
        let (value, pointer) = (code.arena.arg(id, 2), code.arena.arg(id, 3));
        let inst = match code.arena.operation(id).0 {
            Operation::Glsl(Glsl::Modf) => Glsl::ModfStruct,
            Operation::Glsl(Glsl::Frexp) => Glsl::FrexpStruct,
            _ => return true,
        };
        if code.arena.pointee(pointer).is_some() && wanted(code.arena, pointer) {
            let ty = code.arena.create(
                Op::TypeStruct,
                Id::NONE,
                &[code.arena.ty(id).into(), code.arena.pointee(pointer).into()],
            );
            code.arena.push_global(ty);
            let pair = code.glsl(inst, ty, &[value]);
            let second = code.extract(pair, 1);
            code.store(pointer, second);
            code.extract(pair, 0);
            code.adopt_last();
        }
        true
    });
}
