//! Instructions and storage classes that only some stages have.

use spirel_core::grammar::{Class, Extension};

use crate::prelude::*;

const CODE: &str = "wrong-stage";
const TRACING: Stages = stages!(RayGenerationKHR | ClosestHitKHR | MissKHR);
const CALLING: Stages = TRACING.and(stages!(CallableKHR));
const DIFFERENTIATING: Stages = stages!(Fragment | GLCompute | MeshEXT | TaskEXT);

table! {
    /// The stages that may use an opcode.
    pub fn of_opcode(Op) -> Stages {
        Kill TerminateInvocation DemoteToHelperInvocation IsHelperInvocationEXT BeginInvocationInterlockEXT
        EndInvocationInterlockEXT ColorAttachmentReadEXT DepthAttachmentReadEXT StencilAttachmentReadEXT
            => Stages::FRAGMENT;
        DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse ImageQueryLod
        ImageSampleImplicitLod ImageSampleDrefImplicitLod ImageSampleProjImplicitLod ImageSampleProjDrefImplicitLod
        ImageSparseSampleImplicitLod ImageSparseSampleDrefImplicitLod => DIFFERENTIATING;
        EmitVertex EndPrimitive EmitStreamVertex EndStreamPrimitive => stages!(Geometry);
        EmitMeshTasksEXT => stages!(TaskEXT);
        SetMeshOutputsEXT => stages!(MeshEXT);
        IgnoreIntersectionKHR TerminateRayKHR => stages!(AnyHitKHR);
        ReportIntersectionKHR => stages!(IntersectionKHR);
        ExecuteCallableKHR => CALLING;
        ReorderThreadWithHintNV ReorderThreadWithHitObjectNV ReorderThreadWithHintEXT ReorderThreadWithHitObjectEXT
        HitObjectReorderExecuteShaderEXT HitObjectTraceReorderExecuteEXT HitObjectTraceMotionReorderExecuteEXT
            => stages!(RayGenerationKHR);
        TraceRayKHR HitObjectTraceRayNV HitObjectTraceRayEXT HitObjectTraceRayMotionNV HitObjectTraceRayMotionEXT
        HitObjectExecuteShaderNV HitObjectExecuteShaderEXT => TRACING;
    }
}

table! {
    /// The stages that may use a storage class, whether only Vulkan says so, and the VUID.
    pub fn of_class(StorageClass) -> (Stages, bool, &'static str) {
        Output => (Stages::ALL.without(Stages::RAY).without(stages!(GLCompute)), true, "None-04644");
        Workgroup => (Stages::WORKGROUP, true, "None-04645");
        TileImageEXT => (Stages::FRAGMENT, true, "None-08720");
        RayPayloadKHR => (TRACING, false, "RayPayloadKHR-04698");
        IncomingRayPayloadKHR => (stages!(AnyHitKHR | ClosestHitKHR | MissKHR), false, "IncomingRayPayloadKHR-04699");
        HitAttributeKHR => (stages!(IntersectionKHR | AnyHitKHR | ClosestHitKHR), false, "HitAttributeKHR-04701");
        CallableDataKHR => (CALLING, false, "CallableDataKHR-04704");
        IncomingCallableDataKHR => (stages!(CallableKHR), false, "IncomingCallableDataKHR-04705");
        ShaderRecordBufferKHR => (Stages::RAY, false, "ShaderRecordBufferKHR-07119");
        TaskPayloadWorkgroupEXT => (stages!(TaskEXT | MeshEXT), false, "");
        HitObjectAttributeNV HitObjectAttributeEXT => (TRACING, false, "");
    }
}

/// Checks an instruction that only the `allowed` stages have.
pub fn check(inst: Node<'_>, allowed: Stages) -> Check {
    let (op, reach) = (inst.op, inst.reach());
    inst.only_in(allowed, "", op)?;
    // Under NVIDIA's extension glslang may leave the mode out, and spirv-val asks for it only of image instructions.
    let is_excused = || {
        let module = inst.module;
        op.class() == Some(Class::Derivative)
            && !module.options.strict
            && !module.has_extension(Extension::SPV_KHR_compute_shader_derivatives)
    };
    ensure!(
        allowed != DIFFERENTIATING
            || is_excused()
            || !reach.without_derivative_groups.intersects(Stages::WORKGROUP),
        "outside fragment shaders, {op} needs the mode DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR"
    );
    ensure!(
        !matches!(op, op!(BeginInvocationInterlockEXT | EndInvocationInterlockEXT))
            || !reach.without_interlock.intersects(Stages::ALL),
        "{op} needs an interlock execution mode"
    );
    Ok(())
}

/// The counts of `OpSetMeshOutputsEXT` must be within what the entry point declares.
pub fn mesh_outputs(inst: Node<'_>) -> Check {
    const CODE: &str = "bad-execution-mode";
    let module = inst.module;
    let only = module.overview.only_mesh.filter(|_| inst.reach().stages.intersects(Stages::MESH));
    let Some(entry) = inst.entries().next().or(only.map(|at| &module.entries[at])) else { return Ok(()) };
    for (count, mode) in
        inst.args_from(0).zip([ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT])
    {
        if let (Some(count), Some(declared)) = (count.value(), entry.mode(module, mode)) {
            ensure!(
                count <= u64::from(declared.word(2)),
                "the count {count} is above the {mode} of {}",
                declared.word(2)
            );
        }
    }
    Ok(())
}
