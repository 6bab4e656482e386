//! The stages that run on Vulkan, and the writing of those that only complete a pipeline.

use std::ffi::CString;

use ash::vk::ShaderStageFlags as Flags;
use spirel_core::binary::Binary;
use spirel_core::grammar::ExecutionModel as Model;
use spirel_core::text::{AssembleOptions, assemble};
use spirel_core::view::{EntryPoint, View};
use spirel_run::{Interface, RunError, Stage};

use crate::unsupported;

const STAGES: [(Stage, Model, Flags); 14] = [
    (Stage::Compute, Model::GLCompute, Flags::COMPUTE),
    (Stage::Vertex, Model::Vertex, Flags::VERTEX),
    (Stage::TessellationControl, Model::TessellationControl, Flags::TESSELLATION_CONTROL),
    (Stage::TessellationEvaluation, Model::TessellationEvaluation, Flags::TESSELLATION_EVALUATION),
    (Stage::Geometry, Model::Geometry, Flags::GEOMETRY),
    (Stage::Task, Model::TaskEXT, Flags::TASK_EXT),
    (Stage::Mesh, Model::MeshEXT, Flags::MESH_EXT),
    (Stage::Fragment, Model::Fragment, Flags::FRAGMENT),
    (Stage::RayGeneration, Model::RayGenerationKHR, Flags::RAYGEN_KHR),
    (Stage::Intersection, Model::IntersectionKHR, Flags::INTERSECTION_KHR),
    (Stage::AnyHit, Model::AnyHitKHR, Flags::ANY_HIT_KHR),
    (Stage::ClosestHit, Model::ClosestHitKHR, Flags::CLOSEST_HIT_KHR),
    (Stage::Miss, Model::MissKHR, Flags::MISS_KHR),
    (Stage::Callable, Model::CallableKHR, Flags::CALLABLE_KHR),
];

/// Whether it is a ray stage or one before the rasteriser, which a job runs without the rest of its pipeline.
pub(super) fn runs_alone(stage: Stage) -> bool {
    !matches!(stage, Stage::Compute | Stage::Fragment | Stage::Kernel)
}

/// The entry point that `interface` describes.
pub(super) fn entry_point<'a, 'v>(
    view: &'v View<'a, '_>,
    interface: &Interface,
) -> Result<&'v EntryPoint<'a>, RunError> {
    let has_stage = |model| STAGES.iter().any(|row| (row.0, row.1) == (interface.stage, model));
    let found =
        view.entry_points.iter().find(|entry| has_stage(entry.model) && entry.name() == interface.name);
    found.ok_or_else(|| unsupported("Spirel runs no vendor's stage on a device"))
}

/// The stage and the name of the entry point of one module of a whole pipeline, which has only the `allowed` stages.
pub(super) fn only_entry_point(binary: &Binary<'_>, allowed: Flags) -> Result<(Flags, CString), RunError> {
    let [entry] = &spirel_run::EntryPoint::all(binary)[..] else {
        return Err(unsupported("each module of a pipeline must have one entry point"));
    };
    let row = STAGES.iter().find(|row| row.1 == entry.model && allowed.contains(row.2));
    let row =
        row.ok_or_else(|| unsupported(format!("this pipeline cannot take the {} stage", entry.model)))?;
    Ok((row.2, CString::new(entry.name.as_str()).unwrap_or_default()))
}

/// The flag of a stage that is not a kernel.
pub(super) fn flag_of(stage: Stage) -> Flags {
    STAGES.iter().find(|row| row.0 == stage).map_or(Flags::empty(), |row| row.2)
}

/// A module whose entry point is `main`. `head` has its capabilities, and `entry` that with its modes.
pub(super) fn generate(
    env: &str,
    head: &str,
    entry: &str,
    [decorations, declarations, body]: [&str; 3],
) -> Vec<u32> {
    let text = format!(
        "{head} OpMemoryModel Logical GLSL450 OpEntryPoint {entry} {decorations}
         %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 {declarations}
         %main = OpFunction %void None %signature %start = OpLabel {body} OpReturn OpFunctionEnd"
    );
    let target_env = env.parse().expect("this environment is known");
    assemble(&text, &AssembleOptions { target_env, ..Default::default() }).expect("this text is well formed")
}
