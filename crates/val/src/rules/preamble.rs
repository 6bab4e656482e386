//! Capabilities, extensions, imports, the memory model, debug instructions and the form of decorations.

use spirel_core::binary::decode_string;
use spirel_core::grammar::{AddressingModel, Category, ExtSet, Extension, Import, MemoryModel};
use spirel_needs::{Offer, offer, oldest_version};

use crate::prelude::*;

const CODE: &str = "bad-declaration";

pub fn check(inst: Node<'_>) -> Check {
    let (module, op) = (inst.module, inst.op);
    match op {
        Op::Capability => {
            let (capability, env) = (Capability(inst.word(0)), module.options.target_env);
            ensure!(
                module.declared.may_declare(capability, env)
                    || module.options.allow_api_extensions
                        && offer(env, capability) == Offer::WithApiExtension,
                "{env} does not allow the capability {capability}"
            );
            ensure!(
                capability != Capability::CooperativeMatrixKHR
                    || !module.is_shader
                    || module.has(Capability::VulkanMemoryModel),
                "cooperative matrices in a shader need the Vulkan memory model"
            );
            let needed = match capability {
                Capability::BindlessTextureNV => Op::SamplerImageAddressingModeNV,
                Capability::GraphARM => Op::GraphEntryPointARM,
                _ => return Ok(()),
            };
            ensure!(
                module.nodes_from(0).any(|it| it.op == needed),
                "the capability {capability} needs an {needed}"
            );
        }
        Op::Extension => {
            let name = decode_string(inst.args);
            if let Some((first, is_enforced)) = Extension::named(&name).map(oldest_version)
                && (is_enforced || module.options.strict)
            {
                ensure!(module.version >= first, "{name} needs SPIR-V {first}");
            }
        }
        Op::ExtInstImport => import(inst)?,
        Op::MemoryModel => memory_model(module)?,
        Op::SamplerImageAddressingModeNV => {
            ensure!(matches!(inst.word(0), 32 | 64), "a handle has 32 or 64 bits")
        }
        Op::SourceContinued => ensure!(
            matches!(inst.previous().op, op!(Source | SourceContinued)),
            "{op} must follow OpSource or another {op}"
        ),
        Op::Line => ensure!(inst.arg(0).op == Op::String, "the file {} is not an OpString", inst.arg(0)),
        Op::MemberDecorateString if module.options.strict => member(inst.arg(0), inst.word(1))?,
        op!(MemberName | MemberDecorate | MemberDecorateIdEXT) => member(inst.arg(0), inst.word(1))?,
        op!(Decorate | DecorateId) => {
            let (target, kind) = (inst.arg(0), Decoration(inst.word(1)));
            let operands = kind.entry().map_or(&[][..], |entry| entry.operands());
            // Its producers write `ConditionalINTEL` with `OpDecorate`, and spirv-val demands that.
            let takes_ids = kind != Decoration::ConditionalINTEL
                && operands.iter().any(|operand| operand.kind.category() == Category::Id);
            ensure!(
                takes_ids == (op == Op::DecorateId),
                "OpDecorateId is for those decorations, and only those, that take ids"
            );
            if takes_ids {
                ensure!(target.op != Op::DecorationGroup, "{op} cannot decorate a group");
                let late = inst.args_from(2).find(|operand| operand.index >= target.index);
                ensure!(late.is_none(), "the operands of {kind} must be defined before {target}");
            }
        }
        op!(GroupDecorate | GroupMemberDecorate) => {
            ensure!(inst.arg(0).op == Op::DecorationGroup, "{} is not a decoration group", inst.arg(0));
            if op == Op::GroupMemberDecorate {
                return inst
                    .words_from(1)
                    .chunks_exact(2)
                    .try_for_each(|pair| member(module.node(pair[0]), pair[1]));
            }
            let mut targets = inst.words_from(1).to_vec();
            targets.sort_unstable();
            ensure!(targets.windows(2).all(|pair| pair[0] != pair[1]), "{op} names a target twice");
            ensure!(
                inst.args_from(1).all(|target| target.op != Op::DecorationGroup),
                "{op} cannot decorate a group"
            );
        }
        _ => {}
    }
    Ok(())
}

fn member(ty: Node<'_>, member: u32) -> Check {
    ensure!(ty.op == Op::TypeStruct, "{ty} is not a structure");
    ensure!(
        (member as usize) < ty.args.len(),
        "{ty} has {} members, so none is number {member}",
        ty.args.len()
    );
    Ok(())
}

/// The number at the end of an import's name.
pub fn import_version(import: Node<'_>) -> Option<u32> {
    decode_string(import.args).rsplit('.').next()?.parse().ok()
}

fn import(inst: Node<'_>) -> Check {
    let (module, name) = (inst.module, decode_string(inst.args));
    let Import { set, non_semantic } = Import::named(&name);
    ensure!(set.is_some() || non_semantic, "the instruction set `{name}` is unknown");
    ensure!(
        !non_semantic
            || module.version >= Version::V1_6
            || module.has_extension(Extension::SPV_KHR_non_semantic_info),
        "{name} needs SPIR-V 1.6 or SPV_KHR_non_semantic_info"
    );
    let versions = match set {
        Some(ExtSet::ShaderDebugInfo) => 100..=u32::MAX,
        Some(ExtSet::ClspvReflection) => 1..=7,
        Some(ExtSet::GraphDebugInfo | ExtSet::ArmExperimentalMl) => 1..=1,
        _ => return Ok(()),
    };
    ensure!(
        import_version(inst).is_some_and(|it| versions.contains(&it)),
        "`{name}` does not end in a known version"
    );
    Ok(())
}

fn memory_model(module: &Module<'_>) -> Check {
    ensure!(
        module.memory_model == MemoryModel::Vulkan || !module.has(Capability::VulkanMemoryModel),
        "the capability VulkanMemoryModel is only for the Vulkan memory model"
    );
    ensure!(!module.is_vulkan || module.is_logical(), vuid "None-04635", "Vulkan has no {} addressing", module.addressing);
    if module.is_opencl {
        let is_physical =
            matches!(module.addressing, AddressingModel::Physical32 | AddressingModel::Physical64);
        ensure!(is_physical, "OpenCL needs Physical32 or Physical64 addressing");
        ensure!(module.memory_model == MemoryModel::OpenCL, "OpenCL needs the OpenCL memory model");
    }
    Ok(())
}
