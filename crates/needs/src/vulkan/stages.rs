//! The features and properties that Vulkan ties to what a module does in a given stage.

use spirel_core::Version;
use spirel_core::binary::Inst;
use spirel_core::grammar::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spirel_core::view::{EntryPoint, Pointer};

use super::registry::REGISTRY;
use super::runtime::{Runtime, is_subgroup_operation};
use super::{Provider, Setting, Way};
use crate::scan::Image;

const SUBGROUPS: Provider = Provider::Core(Version::V1_1);

impl<'a> Runtime<'a, '_> {
    /// Takes all the entry points of one stage together, so that the functions which they share are read once.
    pub(super) fn stage(&mut self, model: ExecutionModel) {
        use ExecutionModel as M;
        const GRAPHICS: Option<&str> = Some("vertexPipelineStoresAndAtomics");
        let (stage, stores) = match model {
            M::Vertex => ("VK_SHADER_STAGE_VERTEX_BIT", GRAPHICS),
            M::TessellationControl => ("VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT", GRAPHICS),
            M::TessellationEvaluation => ("VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT", GRAPHICS),
            M::Geometry => ("VK_SHADER_STAGE_GEOMETRY_BIT", GRAPHICS),
            M::Fragment => ("VK_SHADER_STAGE_FRAGMENT_BIT", Some("fragmentStoresAndAtomics")),
            M::TaskEXT | M::TaskNV => ("VK_SHADER_STAGE_TASK_BIT_EXT", None),
            M::MeshEXT | M::MeshNV => ("VK_SHADER_STAGE_MESH_BIT_EXT", None),
            M::RayGenerationKHR => ("VK_SHADER_STAGE_RAYGEN_BIT_KHR", None),
            M::AnyHitKHR => ("VK_SHADER_STAGE_ANY_HIT_BIT_KHR", None),
            M::ClosestHitKHR => ("VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR", None),
            M::MissKHR => ("VK_SHADER_STAGE_MISS_BIT_KHR", None),
            M::IntersectionKHR => ("VK_SHADER_STAGE_INTERSECTION_BIT_KHR", None),
            M::CallableKHR => ("VK_SHADER_STAGE_CALLABLE_BIT_KHR", None),
            // Every device has subgroup operations and stores in compute shaders.
            _ => return,
        };
        let (view, cause) = (self.view, format!("the {model} stage"));
        let mut entries = view.entry_points.iter().filter(|entry| entry.model == model);
        entries.clone().for_each(|entry| self.mesh_stage(entry));
        let reach = view.reach(entries.clone().map(|entry| entry.function));
        let uniform =
            entries.find_map(|entry| self.mode_of(entry, &[ExecutionMode::SubgroupUniformControlFlowKHR]));
        let subgroup = reach.insts.iter().copied().find(|inst| is_subgroup_operation(inst.op()));
        if let Some(inst) = subgroup.or(uniform) {
            let cause = format!("a subgroup operation in {cause}");
            self.property(SUBGROUPS, "subgroupSupportedStages", stage, &cause, inst);
        }
        let is_quad = |inst: &&Inst<'_>| {
            matches!(inst.op(), Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap)
        };
        if model != M::Fragment
            && let Some(&inst) = reach.insts.iter().find(is_quad)
        {
            let cause = format!("a quad operation in {cause}");
            self.property(SUBGROUPS, "subgroupQuadOperationsInAllStages", "VK_TRUE", &cause, inst);
        }
        if model == M::Fragment
            && let Some(inst) = self.tile_shading
        {
            self.feature("tileShadingFragmentStage", &format!("tile shading in {cause}"), inst);
        }
        let writable = reach
            .variables
            .iter()
            .filter_map(|&id| view.binary.definition(id))
            .find(|&inst| self.is_writable(inst));
        if let Some((name, inst)) = stores.zip(writable) {
            self.feature(name, &format!("a storage resource without NonWritable in {cause}"), inst);
        }
    }

    /// Two extensions have features of these names.
    fn mesh_stage(&mut self, entry: &EntryPoint<'_>) {
        let (name, structure) = match entry.model {
            ExecutionModel::TaskEXT => ("taskShader", "VkPhysicalDeviceMeshShaderFeaturesEXT"),
            ExecutionModel::MeshEXT => ("meshShader", "VkPhysicalDeviceMeshShaderFeaturesEXT"),
            ExecutionModel::TaskNV => ("taskShader", "VkPhysicalDeviceMeshShaderFeaturesNV"),
            ExecutionModel::MeshNV => ("meshShader", "VkPhysicalDeviceMeshShaderFeaturesNV"),
            _ => return,
        };
        let cause = format!("the {} stage", entry.model);
        self.add(&cause, || REGISTRY.feature_in(structure, name), &cause, entry.inst);

        let derivatives = [ExecutionMode::DerivativeGroupLinearKHR, ExecutionMode::DerivativeGroupQuadsKHR];
        if let Some(inst) = self.mode_of(entry, &derivatives) {
            let provider = Provider::Extension("VK_KHR_compute_shader_derivatives");
            let cause = format!("derivatives in {cause}");
            self.property(provider, "meshAndTaskShaderDerivatives", "VK_TRUE", &cause, inst);
        }
        if entry.model == ExecutionModel::MeshEXT
            && self.has_built_in(entry, BuiltIn::PrimitiveShadingRateKHR)
        {
            let cause = format!("a shading rate in {cause}");
            // The first may be enabled only with the second.
            for name in ["primitiveFragmentShadingRateMeshShader", "primitiveFragmentShadingRate"] {
                self.feature(name, &cause, entry.inst);
            }
        }
    }

    fn property(
        &mut self,
        provider: Provider,
        name: &'static str,
        value: &'static str,
        cause: &str,
        inst: Inst<'_>,
    ) {
        let setting = Setting::Property { name, value };
        self.add(&setting.to_string(), || vec![Way { provider, setting: Some(setting) }], cause, inst);
    }

    /// The instruction that gives `entry` one of `modes`.
    fn mode_of(&self, entry: &EntryPoint<'_>, modes: &[ExecutionMode]) -> Option<Inst<'a>> {
        modes.iter().find_map(|&mode| self.view.mode(entry.function, mode).last().map(|mode| mode.inst))
    }

    fn has_built_in(&self, entry: &EntryPoint<'_>, built_in: BuiltIn) -> bool {
        let view = self.view;
        let pointees = entry.interface.iter().filter_map(|&variable| view.pointer_of(variable)?.pointee);
        let mut decorated = pointees.map(|ty| view.without_arrays(ty)).chain(entry.interface.iter().copied());
        decorated.any(|id| view.built_ins(id).any(|other| other == built_in))
    }

    /// Whether `variable` is a storage buffer or image that is not marked as only read.
    fn is_writable(&self, variable: Inst<'_>) -> bool {
        let view = self.view;
        let Some(Pointer { class, pointee: Some(ty) }) = view.variable(variable) else { return false };
        if view.is_decorated(variable.words[2], Decoration::NonWritable) {
            return false;
        }
        let ty = view.without_arrays(ty);
        let is_buffer =
            class == StorageClass::StorageBuffer || view.is_decorated(ty, Decoration::BufferBlock);
        match view.definition(ty) {
            Some((Op::TypeStruct, members)) if is_buffer => {
                let by_member = view.decorations(ty).chunk_by(|a, b| a.member == b.member);
                let read_only =
                    by_member.filter(|all| all.iter().any(|it| it.kind == Decoration::NonWritable));
                read_only.count() < members.len()
            }
            _ => Image::of(view, ty).is_some_and(|image| image.is_storage),
        }
    }
}
