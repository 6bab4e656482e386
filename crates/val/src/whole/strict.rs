//! Rules of the specifications that spirv-val does not check, and that so apply only under `--strict`.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{BuiltIn, MemoryAccess};
use spirel_needs::{Needs, Rule, Subject};

use super::Shader;
use super::locations::is_arrayed;
use crate::message::fault;
use crate::module::NONE;
use crate::prelude::*;

const CODE: &str = "bad-interface";

table! {
    fn vuid_of(Rule) -> &'static str {
        DynamicUniformBuffer => "UniformBufferArrayDynamicIndexing-10127";
        DynamicSampledImage => "SampledImageArrayDynamicIndexing-10128";
        DynamicStorageBuffer => "StorageBufferArrayDynamicIndexing-10129";
        DynamicStorageImage => "StorageImageArrayDynamicIndexing-10130";
        DynamicAttachment => "InputAttachmentArrayDynamicIndexing-10131";
        DynamicUniformTexels => "UniformTexelBufferArrayDynamicIndexing-10132";
        DynamicStorageTexels => "StorageTexelBufferArrayDynamicIndexing-10133";
    }
}

pub fn module(module: &Module<'_>, report: &mut Report) {
    // Other rules find the lack of most capabilities, and would say it twice.
    if report.is_empty() {
        declarations(module, report);
    }
    for inst in module.nodes_from(0).filter(|inst| inst.block != NONE) {
        report.record(inst, handles_in_block(inst));
    }
    if !module.is_vulkan {
        return;
    }
    for inst in module.nodes_from(0) {
        let outcome = match inst.op {
            op!(Variable | UntypedVariableKHR) => specialized_array(inst),
            Op::Load => volatile_load(inst),
            op!(ImageQuerySizeLod
                | ImageQuerySize
                | ImageQueryLod
                | ImageQueryLevels
                | ImageQuerySamples) => tile_query(inst),
            _ => continue,
        };
        report.record(inst, outcome);
    }
}

/// Reports every capability and extension that the analysis of needs finds missing.
fn declarations(module: &Module<'_>, report: &mut Report) {
    let Ok(needs) = Needs::of(module.binary) else { return };
    for (need, error) in needs.unmet(&module.declared) {
        let vuid = if let Subject::Rule(rule) = need.subject { vuid_of(rule).copied() } else { None };
        report.add(
            fault(error.code(), vuid.unwrap_or(""), format_args!("{}", error.message()))
                .at(need.site.location()),
        );
    }
}

/// An image, a sampler or a sampled image is used in the block that loads it (specification, section 2.16.1).
/// spirv-val checks that only of `OpSampledImage`.
fn handles_in_block(inst: Node<'_>) -> Check {
    const CODE: &str = "bad-use";
    let module = inst.module;
    if module.options.before_hlsl_legalization
        || module.has(Capability::BindlessTextureNV)
        || inst.is_metadata()
    {
        return Ok(());
    }
    let (raw, mut stray) = (module.binary.inst(inst.index), None);
    // Any fault in the operands is reported already.
    _ = module.binary.id_positions(raw, |at| {
        let used = module.node(raw.words[at]);
        let is_handle = matches!(used.ty().op, op!(TypeImage | TypeSampler | TypeSampledImage));
        let is_made_here =
            !matches!(used.op, op!(Function | FunctionParameter | Undef)) && used.block != NONE;
        if is_handle && is_made_here && used.block != inst.block {
            stray.get_or_insert(used);
        }
    });
    match stray.filter(|used| used.op != Op::SampledImage) {
        Some(used) => {
            fail!("{used} is an image or a sampler, so it must be used in the block that defines it")
        }
        None => Ok(()),
    }
}

fn specialized_array(variable: Node<'_>) -> Check {
    const CODE: &str = "bad-variable";
    let data = variable.data_type();
    let inner = match variable.class() {
        class!(Function | Private) => return Ok(()),
        StorageClass::Workgroup if !data.is_block() => return Ok(()),
        // An interface may have a further level, for its vertices.
        class!(Input | Output) => data.without_array().without_array(),
        _ => data.without_array(),
    };
    ensure!(!inner.holds(TypeFlags::SPECIALIZED_ARRAY), vuid "Function-04681", "in {}, an array of specialised length cannot be part of {data}", variable.class());
    Ok(())
}

fn tile_query(inst: Node<'_>) -> Check {
    const CODE: &str = "bad-image";
    let mut image = inst.arg(0);
    for wrapper in [Op::Image, Op::SampledImage] {
        if image.op == wrapper {
            image = image.arg(0);
        }
    }
    let is_tile = image.op == Op::Load && image.arg(0).ty().class() == StorageClass::TileAttachmentQCOM;
    ensure!(!is_tile, vuid "TileAttachmentQCOM-10697", "{} cannot take a tile attachment", inst.op);
    Ok(())
}

pub fn shader(shader: &Shader<'_>, report: &mut Report) {
    let mut interpolations = FxHashMap::default();
    for variable in shader.interface() {
        for rule in [components, relative_viewport] {
            report.record(variable, rule(shader, variable));
        }
        if shader.is(Stages::FRAGMENT) && variable.class() == StorageClass::Input {
            report.record(variable, interpolation(variable, &mut interpolations));
        }
    }
    for &variable in &shader.used {
        report.record(variable, volatile_variable(shader, variable));
    }
}

fn built_in(variable: Node<'_>) -> Option<BuiltIn> {
    variable.decoration(Decoration::BuiltIn).map(BuiltIn)
}

fn components(shader: &Shader<'_>, variable: Node<'_>) -> Check {
    let is_nested = variable.has(Decoration::Component) && variable.data_type().element().is_array();
    let vuid = if variable.class() == StorageClass::Input { "Execution-10584" } else { "Execution-10585" };
    ensure!(!is_nested || is_arrayed(shader, variable), vuid vuid, "an array of arrays cannot have a Component");
    Ok(())
}

fn relative_viewport(shader: &Shader<'_>, variable: Node<'_>) -> Check {
    if !variable.has(Decoration::ViewportRelativeNV) {
        return Ok(());
    }
    let is_layer = built_in(variable) == Some(BuiltIn::Layer)
        && shader.is(stages!(Vertex | TessellationEvaluation | Geometry));
    ensure!(is_layer, vuid "ViewportRelativeNV-04672", "ViewportRelativeNV is only for the Layer of a vertex, evaluation or geometry shader");
    let is_viewport =
        |&other| matches!(built_in(other), Some(BuiltIn::ViewportIndex | BuiltIn::ViewportMaskNV));
    ensure!(shader.used.iter().any(is_viewport), vuid "ViewportRelativeNV-04673", "ViewportRelativeNV needs a use of ViewportIndex or ViewportMaskNV");
    Ok(())
}

/// `seen` holds how the inputs that start at each location are interpolated.
fn interpolation(input: Node<'_>, seen: &mut FxHashMap<u32, [bool; 5]>) -> Check {
    let Some(location) = input.decoration(Decoration::Location) else { return Ok(()) };
    let own = [
        Decoration::PerVertexKHR,
        Decoration::Flat,
        Decoration::NoPerspective,
        Decoration::Sample,
        Decoration::Centroid,
    ]
    .map(|kind| input.has(kind));
    ensure!(*seen.entry(location).or_insert(own) == own, vuid "Input-10604", "the inputs at location {location} must be interpolated alike");
    Ok(())
}

/// Whether `variable` can change while one of `stages` runs. A ray-tracing invocation may move to another subgroup.
fn can_change(variable: Node<'_>, stages: Stages) -> bool {
    let is_subgroups = match built_in(variable) {
        Some(BuiltIn::RayTmaxKHR) => return stages.intersects(stages!(IntersectionKHR)),
        Some(
            BuiltIn::SMIDNV | BuiltIn::WarpIDNV | BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId,
        ) => true,
        other => other.is_some_and(|it| (BuiltIn::SubgroupEqMask..=BuiltIn::SubgroupLtMask).contains(&it)),
    };
    is_subgroups && stages.intersects(Stages::RAY.without(stages!(AnyHitKHR)))
}

fn volatile_variable(shader: &Shader<'_>, variable: Node<'_>) -> Check {
    let needs_it =
        !shader.module.has(Capability::VulkanMemoryModel) && can_change(variable, shader.entry.stage);
    ensure!(!needs_it || variable.has(Decoration::Volatile), vuid "VulkanMemoryModel-04678", "in a {} entry point, {variable} must be Volatile", shader.entry.stage);
    Ok(())
}

fn volatile_load(load: Node<'_>) -> Check {
    let variable = load.arg(0).root();
    let needs_it =
        load.module.has(Capability::VulkanMemoryModel) && can_change(variable, load.reach().stages);
    ensure!(!needs_it || MemoryAccess(load.word(1)).intersects(MemoryAccess::Volatile), vuid "VulkanMemoryModel-04679", "a load of {variable} must be Volatile");
    Ok(())
}
