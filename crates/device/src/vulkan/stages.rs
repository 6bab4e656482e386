//! The stages that run on Vulkan.

use ash::vk::ShaderStageFlags as Flags;
use spirel_core::grammar::ExecutionModel as Model;
use spirel_core::view::{EntryPoint, View};
use spirel_run::{Cause, Interface, RunError, Stage};

const STAGES: [(Stage, Model, Flags); 8] = [
    (Stage::Compute, Model::GLCompute, Flags::COMPUTE),
    (Stage::Vertex, Model::Vertex, Flags::VERTEX),
    (Stage::TessellationControl, Model::TessellationControl, Flags::TESSELLATION_CONTROL),
    (Stage::TessellationEvaluation, Model::TessellationEvaluation, Flags::TESSELLATION_EVALUATION),
    (Stage::Geometry, Model::Geometry, Flags::GEOMETRY),
    (Stage::Task, Model::TaskEXT, Flags::TASK_EXT),
    (Stage::Mesh, Model::MeshEXT, Flags::MESH_EXT),
    (Stage::Fragment, Model::Fragment, Flags::FRAGMENT),
];

/// Whether it is a stage before the rasteriser, which a job runs without the rest of its pipeline.
pub(super) fn runs_alone(stage: Stage) -> bool {
    !matches!(stage, Stage::Compute | Stage::Fragment) && STAGES.iter().any(|row| row.0 == stage)
}

/// The entry point that `interface` describes.
pub(super) fn entry_point<'a, 'v>(
    view: &'v View<'a, '_>,
    interface: &Interface,
) -> Result<&'v EntryPoint<'a>, RunError> {
    let has_stage = |model| STAGES.iter().any(|row| (row.0, row.1) == (interface.stage, model));
    let found =
        view.entry_points.iter().find(|entry| has_stage(entry.model) && entry.name() == interface.name);
    found.ok_or_else(|| RunError::new(Cause::Unsupported, "Spirel runs no vendor's stage on a device"))
}

pub(super) fn flag(model: Model) -> Option<Flags> {
    STAGES.iter().find(|row| row.1 == model).map(|row| row.2)
}
