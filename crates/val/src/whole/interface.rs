//! The variables that an entry point lists and uses.

use rustc_hash::FxHashSet;

use super::Shader;
use crate::module::NONE;
use crate::prelude::*;
use crate::rules::stages;
use crate::structure::Usage;

const CODE: &str = "bad-interface";

/// Storage classes of which an entry point has at most one variable, and whether only Vulkan says so.
const SINGLE: &[(StorageClass, bool, &str)] = &[
    (StorageClass::PushConstant, true, "OpVariable-06673"),
    (StorageClass::IncomingRayPayloadKHR, true, "IncomingRayPayloadKHR-04700"),
    (StorageClass::HitAttributeKHR, true, "HitAttributeKHR-04702"),
    (StorageClass::IncomingCallableDataKHR, true, "IncomingCallableDataKHR-04706"),
    (StorageClass::TaskPayloadWorkgroupEXT, false, ""),
];

pub fn check(shader: &Shader<'_>, report: &mut Report) {
    let mut listed = FxHashSet::default();
    for variable in shader.entry.interface(shader.module) {
        let is_new = listed.insert(variable.index);
        if report.record(shader.inst, listing(variable, is_new)) {
            report.record(variable, qualifiers(shader, variable));
        }
    }
    for &variable in &shader.used {
        if must_be_listed(variable) && !listed.contains(&variable.index) {
            let name = shader.entry.point.name();
            report.record(
                variable,
                Err(fault!("the entry point `{name}` uses {variable}, but does not list it")),
            );
        }
    }
    for rule in [counts, workgroup_blocks] {
        report.record(shader.inst, rule(shader));
    }
}

fn lists_all(module: &Module<'_>) -> bool {
    module.version >= Version::V1_4
}

fn listing(variable: Node<'_>, is_new: bool) -> Check {
    ensure!(variable.is_variable() && variable.function == NONE, "{variable} is not a global variable");
    if lists_all(variable.module) {
        ensure!(is_new, "{variable} is listed twice");
    } else {
        ensure!(
            matches!(variable.class(), class!(Input | Output)),
            "before SPIR-V 1.4 only inputs and outputs are listed, but {variable} is {}",
            variable.class()
        );
    }
    Ok(())
}

fn must_be_listed(variable: Node<'_>) -> bool {
    lists_all(variable.module) || matches!(variable.class(), class!(Input | Output))
}

/// Whether some rule needs to know which entry points use the variable. With few exceptions a valid entry point lists
/// every such variable that it uses, so these sets are no larger than the module. For other variables it is enough to
/// know the stages.
pub fn is_tracked(variable: Node<'_>) -> bool {
    must_be_listed(variable)
        || variable.class() == StorageClass::PushConstant
            && !variable.module.has(Capability::PushConstantBanksNV)
        || variable.has(Decoration::BuiltIn)
        || variable.data_type().without_arrays().has_anywhere(Decoration::BuiltIn)
}

/// Checks each variable against the stages that use it.
pub fn check_stages(module: &Module<'_>, usage: &Usage, report: &mut Report) {
    for &(function, index) in usage.pairs() {
        let (variable, users) = (module.at(index), module.functions[function as usize].reach.stages);
        if users.intersects(Stages::ALL) {
            report.record(variable, suits_stages(variable, users));
        }
    }
}

fn suits_stages(variable: Node<'_>, users: Stages) -> Check {
    let (module, class) = (variable.module, variable.class());
    if let Some(&(stages, is_vulkans, vuid)) = stages::of_class(class) {
        const CODE: &str = "wrong-stage";
        let wrong = users.without(stages);
        ensure!(!wrong.intersects(Stages::ALL) || is_vulkans && !module.is_vulkan, vuid vuid, "a {wrong} entry point cannot use a {class} variable");
    }
    let is_opengl = module.options.target_env.api == spirel_core::target::Api::OpenGl;
    if is_opengl && matches!(class, class!(Uniform | StorageBuffer)) && variable.data_type().is_block() {
        ensure!(variable.has(Decoration::Binding), "{variable} needs a Binding");
    }
    Ok(())
}

fn qualifiers(shader: &Shader<'_>, variable: Node<'_>) -> Check {
    let (class, data) = (variable.class(), variable.data_type());
    let (is_input, is_output, is_fragment) =
        (class == StorageClass::Input, class == StorageClass::Output, shader.is(Stages::FRAGMENT));
    if variable.has(Decoration::PerPrimitiveEXT) && shader.is(stages!(Fragment | MeshEXT)) {
        ensure!(if is_fragment { is_input } else { is_output }, vuid "PrimitiveId-PrimitiveId-04336", "PerPrimitiveEXT is for mesh outputs and fragment inputs");
    }
    // A task shader passes its data to a mesh shader by offsets.
    if !shader.is(stages!(TaskNV | MeshNV))
        && data.op == Op::TypeStruct
        && data.has_anywhere(Decoration::Offset)
    {
        let is_captured = shader.module.has(Capability::TransformFeedback);
        ensure!(!is_output || is_captured, vuid "Offset-04716", "only transform feedback gives the members of an output an Offset");
        ensure!(!is_input, vuid "Offset-12509", "the members of an input cannot have an Offset");
    }
    ensure!(
        variable.op == Op::Variable
            || class != StorageClass::Workgroup
            || !shader.module.is_shader
            || data.has(Decoration::Block),
        "an untyped Workgroup variable must be a Block"
    );
    if !shader.module.is_vulkan {
        return Ok(());
    }
    let has_built_ins = data.op == Op::TypeStruct && data.has_anywhere(Decoration::BuiltIn);
    ensure!(!has_built_ins || data.has(Decoration::Block), vuid "Location-04919", "a structure of built-ins must be a Block");
    ensure!(
        !is_output || !shader.is(stages!(MeshEXT)) || data.is_array(),
        "a mesh shader's outputs are arrays, unlike {data}"
    );
    ensure!(
        !variable.has(Decoration::Index) || is_fragment && is_output,
        "Index is only for fragment outputs"
    );
    for kind in [Decoration::Flat, Decoration::NoPerspective, Decoration::Sample, Decoration::Centroid]
        .into_iter()
        .filter(|&it| variable.has(it))
    {
        ensure!(!is_fragment || !is_output, vuid "Flat-06201", "a fragment output cannot be {kind}");
        ensure!(!shader.is(stages!(Vertex)) || !is_input, vuid "Flat-06202", "a vertex input cannot be {kind}");
    }
    if variable.has(Decoration::PerVertexKHR) {
        ensure!(is_fragment && is_input, vuid "PerVertexKHR-06777", "PerVertexKHR is only for fragment inputs");
        ensure!(data.is_array(), vuid "Input-06778", "a PerVertexKHR input must be an array");
    } else if is_fragment && is_input && data.is_numeric() && data.holds(TypeFlags::NOT_INTERPOLATED) {
        // spirv-val overlooks vectors of 64-bit floats.
        let is_overlooked =
            data.is_vector() && data.element().op == Op::TypeFloat && !shader.module.options.strict;
        ensure!(variable.has(Decoration::Flat) || is_overlooked, vuid "Flat-04744", "a fragment input of {data} cannot be interpolated, so it must be Flat");
    }
    Ok(())
}

fn counts(shader: &Shader<'_>) -> Check {
    let has_banks = shader.module.has(Capability::PushConstantBanksNV);
    for &(class, is_vulkans, vuid) in
        SINGLE.iter().filter(|row| row.0 != StorageClass::PushConstant || !has_banks)
    {
        let count = shader.interface().filter(|variable| variable.class() == class).count();
        ensure!(count < 2 || is_vulkans && !shader.module.is_vulkan, vuid vuid, "an entry point lists at most one {class} variable, not {count}");
    }
    let pushed = shader.used.iter().filter(|variable| variable.class() == StorageClass::PushConstant).count();
    vulkan!(
        shader.inst,
        "OpEntryPoint-06674",
        pushed < 2 || has_banks,
        "an entry point uses at most one PushConstant variable, not {pushed}"
    );
    Ok(())
}

fn workgroup_blocks(shader: &Shader<'_>) -> Check {
    let shared = shader.interface().filter(|variable| variable.class() == StorageClass::Workgroup);
    let blocks = shared.clone().filter(|variable| variable.data_type().has(Decoration::Block));
    let count = blocks.clone().count();
    if count > 0 {
        ensure!(
            shader.module.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            "a Workgroup block needs the capability WorkgroupMemoryExplicitLayoutKHR"
        );
        let is_untyped = blocks.clone().all(|variable| variable.op == Op::UntypedVariableKHR);
        ensure!(is_untyped || count == shared.count(), "either all Workgroup variables are blocks, or none");
        let mut typed = blocks.filter(|variable| variable.op == Op::Variable);
        ensure!(
            count == 1 || typed.all(|variable| variable.has(Decoration::Aliased)),
            "several Workgroup blocks overlap, so they must be Aliased"
        );
    }
    Ok(())
}
