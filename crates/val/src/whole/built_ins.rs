//! Applies the table of built-ins: to each declaration, and to each entry point that has one.

use rustc_hash::FxHashSet;
use spirel_core::grammar::BuiltIn;
use spirel_core::view::Applied;

use super::Shader;
use super::built_in_table::{BuiltInInfo, Way, indices_of, per_primitive_of, row_of, strict_row_of};
use crate::module::Mark;
use crate::prelude::*;

const CODE: &str = "bad-built-in";

fn vuid(built_in: BuiltIn, number: u16) -> String {
    format!("{built_in}-{built_in}-{number:05}")
}

fn row(module: &Module<'_>, built_in: BuiltIn) -> Option<&'static BuiltInInfo> {
    row_of(built_in).or_else(|| strict_row_of(built_in).filter(|_| module.options.strict))
}

fn goes(way: Way, class: StorageClass) -> bool {
    match way {
        Way::In => class == StorageClass::Input,
        Way::Out => class == StorageClass::Output,
        Way::Either => matches!(class, class!(Input | Output)),
        Way::Heap => class == StorageClass::UniformConstant,
    }
}

/// Checks what does not depend on the stage.
pub fn declarations(module: &Module<'_>, report: &mut Report) {
    for applied in module.view.all_decorations().iter().filter(|applied| applied.kind == Decoration::BuiltIn)
    {
        let target = module.at(applied.target);
        if !target.is(Mark::Faulty)
            && (applied.is_on_member() || target.is_variable() || target.is_constant())
        {
            report.record(target, declaration(target, applied));
        }
    }
}

fn declaration(target: Node<'_>, applied: &Applied<'_>) -> Check {
    let (module, built_in) = (target.module, BuiltIn(applied.value()));
    if !applied.is_on_member() {
        let is_size = module.is_shader && built_in == BuiltIn::WorkgroupSize;
        ensure!(!is_size || target.is_constant(), vuid vuid(built_in, 4426), "{built_in} must be a constant");
        ensure!(is_size || target.is_variable(), "{built_in} must be a variable or a member");
    }
    vulkan!(
        target,
        "BuiltIn-04668",
        built_in != BuiltIn::VertexId,
        "Vulkan has VertexIndex in place of {built_in}"
    );
    if !module.is_vulkan || row(module, built_in).is_none() {
        return Ok(());
    }
    if module.options.strict || !is_typed_on_use(built_in) {
        data_type(target, applied)?;
    }
    let is_subgroups = (BuiltIn::SubgroupSize..=BuiltIn::SubgroupLtMask).contains(&built_in)
        && built_in.entry().is_some_and(|it| it.name().contains("Subgroup"));
    ensure!(!is_subgroups || !applied.is_on_member(), "{built_in} cannot be a member");
    if target.is_variable() { storage(target, built_in) } else { Ok(()) }
}

/// spirv-val checks the type of these only where an entry point uses them.
fn is_typed_on_use(built_in: BuiltIn) -> bool {
    is_per_vertex(built_in)
        || matches!(built_in, BuiltIn::PrimitiveId | BuiltIn::Layer | BuiltIn::ViewportIndex)
}

fn is_per_vertex(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
}

fn data_type(target: Node<'_>, applied: &Applied<'_>) -> Check {
    let (module, built_in) = (target.module, BuiltIn(applied.value()));
    let Some(row) = row(module, built_in) else { return Ok(()) };
    let ty = match target.op {
        Op::TypeStruct => target.member(applied.member as usize),
        _ if target.is_variable() => target.data_type(),
        _ => target.ty(),
    };
    let per_primitive = per_primitive_of(built_in).filter(|_| module.has(Capability::MeshShadingEXT));
    let may_be_arrayed = target.is_variable()
        && (is_per_vertex(built_in)
            || per_primitive.is_some()
            || module.has(Capability::MeshShadingNV) && per_primitive_of(built_in).is_some());
    ensure!(
        row.ty.fits(ty) || may_be_arrayed && row.ty.fits(ty.without_array()),
        vuid vuid(built_in, per_primitive.map_or(row.type_vuid, |it| it.ty)),
        "{built_in} must be {}, not {ty}", row.ty
    );
    Ok(())
}

/// Checks that some stage has the built-in in the storage class of `variable`.
fn storage(target: Node<'_>, built_in: BuiltIn) -> Check {
    if let Some(row) = row(target.module, built_in)
        && !row
            .ways
            .iter()
            .any(|&(stages, way, _)| stages.intersects(Stages::ALL) && goes(way, target.class()))
    {
        let widest = row.ways.iter().rfind(|way| way.2 != 0).map_or(0, |way| way.2);
        fail!(vuid vuid(built_in, widest), "{built_in} cannot be in {}", target.class());
    }
    Ok(())
}

pub fn check(shader: &Shader<'_>, report: &mut Report) {
    let mut seen = FxHashSet::default();
    let mut variables: Vec<Node<'_>> = shader.interface().chain(shader.used.iter().copied()).collect();
    variables.sort_by_key(|variable| variable.index);
    variables.dedup();
    for variable in variables.into_iter().filter(|_| shader.module.is_vulkan) {
        let block = variable.data_type().without_arrays();
        let members = if block.has_anywhere(Decoration::BuiltIn) { block.decorations() } else { &[] };
        for applied in
            variable.decorations().iter().chain(members).filter(|it| it.kind == Decoration::BuiltIn)
        {
            let (built_in, class) = (BuiltIn(applied.value()), variable.class());
            if !seen.insert((class, built_in)) {
                let vuid = match class {
                    _ if built_in == BuiltIn::CullPrimitiveEXT => &vuid(built_in, 10591),
                    StorageClass::Input => "OpEntryPoint-09658",
                    _ => "OpEntryPoint-09659",
                };
                report.record(
                    variable,
                    Err(fault!(vuid vuid, "the entry point has two {class} variables for {built_in}")),
                );
            }
            let target = shader.module.at(applied.target);
            if is_typed_on_use(built_in) && shader.uses(variable) && !target.is(Mark::Faulty) {
                report.record(target, data_type(target, applied));
            }
            if report.record(variable, storage(variable, built_in)) && shader.uses(variable) {
                report.record(variable, usage(shader, variable, built_in));
            }
            if shader.is(stages!(MeshEXT)) && (shader.uses(variable) || shader.module.options.strict) {
                report.record(variable, mesh(shader, variable, applied));
            }
        }
    }
}

fn usage(shader: &Shader<'_>, variable: Node<'_>, built_in: BuiltIn) -> Check {
    let (module, stage, class) = (shader.module, shader.entry.stage, variable.class());
    let Some(row) = row(module, built_in) else { return Ok(()) };
    let Some(&(_, way, number)) = row.ways.iter().find(|way| shader.is(way.0)) else {
        fail!(vuid vuid(built_in, row.stage_vuid), "a {stage} entry point cannot use {built_in}")
    };
    ensure!(goes(way, class), vuid vuid(built_in, number), "in a {stage} entry point, {built_in} cannot be in {class}");
    let has_any = |capabilities| module.declared.capabilities.contains_any(capabilities);
    match built_in {
        BuiltIn::FragDepth => {
            ensure!(shader.mode(ExecutionMode::DepthReplacing).is_some(), vuid vuid(built_in, 4216), "{built_in} needs the mode DepthReplacing")
        }
        BuiltIn::PrimitiveId if shader.is(Stages::FRAGMENT) => ensure!(
            has_any(&[Capability::Geometry, Capability::Tessellation, Capability::MeshShadingEXT, Capability::MeshShadingNV]),
            vuid "PrimitiveId-Fragment-04333",
            "in a fragment shader, {built_in} needs the capability Geometry, Tessellation or MeshShadingEXT"
        ),
        BuiltIn::Layer | BuiltIn::ViewportIndex if shader.is(stages!(Vertex | TessellationEvaluation)) => {
            let (own, number) = if built_in == BuiltIn::Layer {
                (Capability::ShaderLayer, 4273)
            } else {
                (Capability::ShaderViewportIndex, 4405)
            };
            ensure!(module.has(own) || module.has(Capability::ShaderViewportIndexLayerEXT), vuid vuid(built_in, number), "in a {stage} entry point, {built_in} needs the capability {own}");
        }
        BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter => {
            let is_patch =
                variable.has(Decoration::Patch) || variable.data_type().has_anywhere(Decoration::Patch);
            ensure!(is_patch, vuid "TessLevelInner-10880", "{built_in} must be decorated Patch");
        }
        _ => {}
    }
    Ok(())
}

fn mesh(shader: &Shader<'_>, variable: Node<'_>, applied: &Applied<'_>) -> Check {
    let (built_in, data) = (BuiltIn(applied.value()), variable.data_type());
    let size_vuid = if let Some(&(mode, mode_vuid, size_vuid)) = indices_of(built_in) {
        ensure!(shader.mode(mode).is_some(), vuid vuid(built_in, mode_vuid), "{built_in} needs the mode {mode}");
        size_vuid
    } else if let Some(vuids) = per_primitive_of(built_in) {
        let target = shader.module.at(applied.target);
        let is_marked = variable.has(Decoration::PerPrimitiveEXT)
            || target.member_decoration(applied.member, Decoration::PerPrimitiveEXT).is_some();
        ensure!(is_marked, vuid vuid(built_in, vuids.decoration), "in a mesh shader, {built_in} must be PerPrimitiveEXT");
        ensure!(data.is_array() && (!applied.is_on_member() || target.is_block()), vuid vuid(built_in, vuids.ty), "in a mesh shader, {built_in} is an array, or in an array of blocks");
        if applied.is_on_member() { vuids.block_size } else { vuids.array_size }
    } else {
        return Ok(());
    };
    if let (Some(size), Some(mode)) = (data.count(), shader.mode(ExecutionMode::OutputPrimitivesEXT)) {
        ensure!(size == u64::from(mode.word(2)), vuid vuid(built_in, size_vuid), "{built_in} has {size} elements, but OutputPrimitivesEXT is {}", mode.word(2));
    }
    Ok(())
}

/// Checks an instruction that takes the constant that is decorated `WorkgroupSize`.
pub fn workgroup_size_use(inst: Node<'_>) -> Check {
    if inst.module.is_vulkan {
        inst.only_in(Stages::WORKGROUP, "WorkgroupSize-WorkgroupSize-04425", "WorkgroupSize")
    } else {
        Ok(())
    }
}
