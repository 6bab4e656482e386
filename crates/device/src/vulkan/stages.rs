//! The stages that run on Vulkan.

use ash::vk::ShaderStageFlags as Flags;
use spirel_core::grammar::ExecutionModel as Model;
use spirel_run::Stage;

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

pub(super) fn model(stage: Stage) -> Option<Model> {
    STAGES.iter().find(|row| row.0 == stage).map(|row| row.1)
}

pub(super) fn flag(model: Model) -> Option<Flags> {
    STAGES.iter().find(|row| row.1 == model).map(|row| row.2)
}
