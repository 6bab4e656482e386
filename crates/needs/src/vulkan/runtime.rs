//! The features and properties that Vulkan ties to what a module does, and not to a capability alone.

use std::collections::BTreeSet;

use spirel_core::Version;
use spirel_core::binary::{Inst, NumberType};
use spirel_core::grammar::{
    Capability, Class, Decoration, ExecutionMode, ExecutionModel, ImageOperands, Kind, Op, Scope,
    StorageClass,
};

use super::registry::REGISTRY;
use super::{Demand, Provider, Setting, Way};
use crate::scan::Image;
use crate::view::{EntryPoint, Pointer, View};

struct Runtime<'a, 'b> {
    view: &'b View<'a, 'b>,
    demands: Vec<Demand>,
    seen: BTreeSet<String>,
}

pub(super) fn demands(view: &View<'_, '_>) -> Vec<Demand> {
    let mut runtime = Runtime { view, demands: Vec::new(), seen: BTreeSet::new() };
    for inst in view.binary.insts() {
        runtime.instruction(inst);
        runtime.atomic(inst);
        runtime.subgroup(inst);
    }
    view.entry_points.iter().for_each(|entry| runtime.entry_point(entry));
    runtime.demands
}

impl Runtime<'_, '_> {
    fn add(&mut self, key: &str, ways: impl FnOnce() -> Vec<Way>, cause: &str, inst: Inst<'_>) {
        if !self.seen.contains(key) {
            self.seen.insert(key.into());
            self.demands.push(Demand { ways: ways(), cause: cause.into(), site: Some(inst.into()) });
        }
    }

    fn feature(&mut self, name: &str, cause: &str, inst: Inst<'_>) {
        self.add(name, || REGISTRY.feature(name), cause, inst);
    }

    fn instruction(&mut self, inst: Inst<'_>) {
        let (name, cause) = match (inst.op(), inst.operands()) {
            (Op::ExecutionMode | Op::ExecutionModeId, [_, mode, operands @ ..]) => {
                return self.mode(ExecutionMode(*mode), operands, inst);
            }
            (Op::Capability, &[capability]) if Capability(capability) == Capability::VariablePointers => {
                ("variablePointersStorageBuffer", "VariablePointers, which implies it")
            }
            (Op::Variable, &[class, _initializer]) if StorageClass(class) == StorageClass::Workgroup => {
                ("shaderZeroInitializeWorkgroupMemory", "initialised workgroup memory")
            }
            (Op::ReadClockKHR, &[scope]) if self.view.constant(scope) == Some(Scope::Device.0) => {
                ("shaderDeviceClock", "reading the device's clock")
            }
            (Op::ReadClockKHR, _) => ("shaderSubgroupClock", "reading the subgroup's clock"),
            (Op::TerminateInvocation, _) => ("shaderTerminateInvocation", "OpTerminateInvocation"),
            (Op::ExtInstWithForwardRefsKHR, _) => ("shaderRelaxedExtendedInstruction", "a forward reference"),
            (Op::GroupNonUniformBroadcast, &[_, _, id]) if !self.view.is_constant(id) => {
                ("subgroupBroadcastDynamicId", "a broadcast from an invocation that is not a constant")
            }
            (Op::GroupNonUniformRotateKHR, &[_, _, _, _cluster_size]) => {
                ("shaderSubgroupRotateClustered", "a clustered rotation")
            }
            _ if self.has_free_offset(inst) => ("maintenance8", "a variable offset, other than in a gather"),
            _ => return,
        };
        self.feature(name, cause, inst);
    }

    fn has_free_offset(&self, inst: Inst<'_>) -> bool {
        let is_gather = || inst.op().entry().is_some_and(|entry| entry.name().contains("Gather"));
        let mut has_offset = false;
        if inst.op().class() == Some(Class::Image) && !is_gather() {
            // The analysis has refused any operands that do not fit the grammar.
            _ = self.view.binary.walk(inst, |operand| {
                has_offset |=
                    operand.kind == Kind::ImageOperands && operand.words[0] & ImageOperands::Offset.0 != 0;
            });
        }
        has_offset
    }

    fn mode(&mut self, mode: ExecutionMode, operands: &[u32], inst: Inst<'_>) {
        let cause = format!("the execution mode {mode}");
        let name = match mode {
            ExecutionMode::LocalSizeId => "maintenance4",
            ExecutionMode::MaximallyReconvergesKHR => "shaderMaximalReconvergence",
            ExecutionMode::SubgroupUniformControlFlowKHR => "shaderSubgroupUniformControlFlow",
            ExecutionMode::EarlyAndLateFragmentTestsAMD => "shaderEarlyAndLateFragmentTests",
            ExecutionMode::DenormPreserve
            | ExecutionMode::DenormFlushToZero
            | ExecutionMode::SignedZeroInfNanPreserve
            | ExecutionMode::RoundingModeRTE
            | ExecutionMode::RoundingModeRTZ => {
                // The capability of the same name asks for the property of any width, and this for one.
                let Some(width) = operands.first() else { return };
                let name = format!("shader{mode}Float{width}");
                let capabilities = mode.entry().map_or(&[][..], |entry| entry.capabilities());
                let mut ways: Vec<Way> =
                    capabilities.iter().flat_map(|&one| REGISTRY.capability(one)).collect();
                ways.retain(|way| way.setting.is_some_and(|setting| setting.to_string() == name));
                return self.add(&name, || ways, &cause, inst);
            }
            _ => return,
        };
        self.feature(name, &cause, inst);
    }

    /// The features of atomics are named by memory, type and operation.
    fn atomic(&mut self, inst: Inst<'_>) {
        let Some((ty, class)) = self.view.atomic(inst) else { return };
        let memory = match class {
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => "Shared",
            StorageClass::Image => "Image",
            _ => "Buffer",
        };
        let operation = match inst.op() {
            Op::AtomicFAddEXT => "AtomicAdd",
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        let name = match self.view.binary.number_type(ty) {
            Some(NumberType::Int { width: 64, .. }) => format!("shader{memory}Int64Atomics"),
            Some(NumberType::Float { width, .. }) => format!("shader{memory}Float{width}{operation}"),
            _ => return,
        };
        self.feature(&name, &format!("an atomic of this type in {class} memory"), inst);
    }

    fn subgroup(&mut self, inst: Inst<'_>) {
        if inst.op().class() != Some(Class::NonUniform) {
            return;
        }
        let compared = inst.operands().get(1).filter(|_| inst.op() == Op::GroupNonUniformAllEqual);
        let ty = compared.map_or(inst.result_type(), |&value| self.view.type_of(value));
        let is_extended = match ty.and_then(|ty| self.view.component(ty)) {
            Some(NumberType::Int { width, .. }) => width != 32,
            Some(NumberType::Float { width, .. }) => width == 16,
            None => false,
        };
        if is_extended {
            self.feature(
                "shaderSubgroupExtendedTypes",
                "a subgroup operation on a number of this width",
                inst,
            );
        }
    }

    fn entry_point(&mut self, entry: &EntryPoint<'_>) {
        use ExecutionModel as M;
        const GRAPHICS: Option<&str> = Some("vertexPipelineStoresAndAtomics");
        let (stage, stores) = match entry.model {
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
        self.mesh_stage(entry);
        let (view, cause) = (self.view, format!("the {} stage", entry.model));
        let reach = view.reach(entry.function);
        if let Some(&inst) = reach.insts.iter().find(|inst| inst.op().class() == Some(Class::NonUniform)) {
            let setting = Some(Setting::Property { name: "subgroupSupportedStages", value: stage });
            let ways = || vec![Way { provider: Provider::Core(Version::V1_1), setting }];
            self.add(stage, ways, &format!("a subgroup operation in {cause}"), inst);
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
                view.notes(ty).iter().filter(|note| note.decoration == Decoration::NonWritable).count()
                    < members.len()
            }
            _ => Image::of(view, ty).is_some_and(|image| image.is_storage),
        }
    }
}
