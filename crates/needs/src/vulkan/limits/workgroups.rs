//! The workgroup size and the memory of compute, task and mesh shaders.

use spirel_core::grammar::{BuiltIn, ExecutionMode, ExecutionModel as M, StorageClass};
use spirel_core::view::layout::align_up;
use spirel_reflect::InterfaceVariable;

use super::interfaces::locations;
use super::{Limit as L, Limits, Shader, product, sum};

/// A device rounds the numbers of a mesh's vertices and primitives up to a multiple of at most this.
const MESH_GRANULARITY: u64 = 32;
const LOCATION_SIZE: u64 = 16;

impl Limits<'_, '_> {
    pub(super) fn workgroups(&mut self, shader: Shader<'_>) {
        let [size, invocations] = match shader.entry.model {
            M::GLCompute => [L::maxComputeWorkGroupSize, L::maxComputeWorkGroupInvocations],
            M::TaskEXT => [L::maxTaskWorkGroupSize, L::maxTaskWorkGroupInvocations],
            M::MeshEXT => [L::maxMeshWorkGroupSize, L::maxMeshWorkGroupInvocations],
            M::TaskNV => [L::maxTaskWorkGroupSizeNV, L::maxTaskWorkGroupInvocationsNV],
            M::MeshNV => [L::maxMeshWorkGroupSizeNV, L::maxMeshWorkGroupInvocationsNV],
            _ => return,
        };
        if let Some(axes) =
            shader.entry.workgroup_size.map(|it| it.size.map(u64::from)).filter(|&it| it != [1; 3])
        {
            const CAUSE: &str = "the workgroup size";
            self.ask_each(size, axes, CAUSE, shader.site);
            self.ask(invocations, product(axes), CAUSE, shader.site);
            if self.has_workgroup_matrix {
                self.ask(
                    L::cooperativeMatrixWorkgroupScopeMaxWorkgroupSize,
                    product(axes),
                    CAUSE,
                    shader.site,
                );
            }
        }
        if let Some((&[x, y, _], inst)) = self.mode(shader, ExecutionMode::TileShadingRateQCOM) {
            self.ask_each(
                L::maxTileShadingRate,
                [x, y].map(u64::from),
                "the shading rate of a tile",
                inst.into(),
            );
        }
        self.memory(shader);
    }

    fn memory(&mut self, shader: Shader<'_>) {
        let (entry, shared) = (shader.entry, shader.entry.shared_memory);
        let payloads = entry.memory.iter().filter(|it| it.class == StorageClass::TaskPayloadWorkgroupEXT);
        let payload = sum(payloads.map(|it| it.size));
        let amounts: &[(L, u64)] = match entry.model {
            M::TaskEXT => &[
                (L::maxTaskSharedMemorySize, shared),
                (L::maxTaskPayloadSize, payload),
                (L::maxTaskPayloadAndSharedMemorySize, sum([payload, shared])),
            ],
            M::MeshEXT => {
                let outputs = self.mesh_output_size(shader);
                &[
                    (L::maxMeshSharedMemorySize, shared),
                    (L::maxMeshPayloadAndSharedMemorySize, sum([payload, shared])),
                    (L::maxMeshOutputMemorySize, outputs),
                    (L::maxMeshPayloadAndOutputMemorySize, sum([payload, outputs])),
                ]
            }
            M::TaskNV => {
                let outputs = sum(entry.outputs.iter().map(|it| 4 * u64::from(it.components)));
                &[(L::maxTaskTotalMemorySizeNV, sum([shared, outputs]))]
            }
            M::MeshNV => {
                // NV's extension gives no formula, so this is the least that the outputs can take.
                let size = |it: &InterfaceVariable| {
                    let mode = if it.per_primitive {
                        ExecutionMode::OutputPrimitivesEXT
                    } else {
                        ExecutionMode::OutputVertices
                    };
                    product([
                        4,
                        it.components.into(),
                        if it.arrayed { self.mode_value(shader, mode) } else { 1 },
                    ])
                };
                let outputs = sum(shader.outputs().own().chain(shader.outputs().built_ins()).map(size));
                &[(L::maxMeshTotalMemorySizeNV, sum([shared, outputs]))]
            }
            _ => &[(L::maxComputeSharedMemorySize, shared)],
        };
        let largest = entry.memory.iter().max_by_key(|it| it.size).filter(|_| entry.model == M::GLCompute);
        let (cause, site) = match largest {
            Some(it) => {
                ("workgroup memory, of which this is the largest part", self.site(shader, it.variable))
            }
            None => ("the memory of a workgroup", shader.site),
        };
        amounts.iter().for_each(|&(limit, amount)| self.ask(limit, amount, cause, site));
    }

    /// The bytes of a mesh shader's outputs by Vulkan's formula, for one view. The indices of primitives do not count.
    fn mesh_output_size(&self, shader: Shader<'_>) -> u64 {
        let outputs = shader.outputs();
        let size = |per_primitive: bool, mode| {
            let built_ins = outputs.built_ins().filter(|it| {
                let is_indices = matches!(
                    it.built_in,
                    Some(
                        BuiltIn::PrimitivePointIndicesEXT
                            | BuiltIn::PrimitiveLineIndicesEXT
                            | BuiltIn::PrimitiveTriangleIndicesEXT
                    )
                );
                it.arrayed && it.per_primitive == per_primitive && !is_indices
            });
            let own = locations(outputs.own().filter(|it| it.per_primitive == per_primitive));
            let count = sum(built_ins.map(|it| it.components.div_ceil(4).into()).chain([own]));
            product([count, LOCATION_SIZE, align_up(self.mode_value(shader, mode), MESH_GRANULARITY)])
        };
        sum([size(false, ExecutionMode::OutputVertices), size(true, ExecutionMode::OutputPrimitivesEXT)])
    }
}
