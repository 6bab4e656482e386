//! Builds ray-tracing pipelines, and launches their rays.
//!
//! A pipeline has at most one shader of each stage, so its shader binding table has one record of each kind. A stage that
//! runs alone is instrumented to take its inputs from a buffer and to trace nothing. All that it needs from the rest of the
//! pipeline is to be invoked once for each ray, which a [`Launcher`] sees to.

use std::ops::BitOr;
use std::rc::Rc;

use ash::khr::ray_tracing_pipeline::Device as Api;
use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType, ShaderStageFlags as Flags};
use spirel_run::job::Hit;
use spirel_run::{Job, Outcome, Program, RunError, Setup, Stage};

use super::features::Enabled;
use super::gpu::{Commands, Gpu, Objects};
use super::instance::Adapter;
use super::memory::Buffer;
use super::pipeline::{Pipeline, parse, push_size, slots};
use super::{sampling, scene, stages};
use crate::{Attempt, lacks, unsupported};

/// The features that a pipeline takes, with its table and its scene.
pub(super) const FEATURES: [&str; 3] = ["rayTracingPipeline", scene::FEATURES[0], scene::FEATURES[1]];

/// The stages of each record of a table, in the order of `vkCmdTraceRaysKHR`.
const RECORDS: [&[Flags]; 4] = [
    &[Flags::RAYGEN_KHR],
    &[Flags::MISS_KHR],
    &[Flags::CLOSEST_HIT_KHR, Flags::ANY_HIT_KHR, Flags::INTERSECTION_KHR],
    &[Flags::CALLABLE_KHR],
];

/// A ray-generation shader that invokes one other stage, and the scene through which it does that.
pub(super) struct Launcher {
    /// There is no shader if the stage itself generates rays.
    pub words: Option<Vec<u32>>,
    /// The binding of the scene, in set 0.
    pub binding: u32,
    /// The scene's only primitive.
    pub target: Hit,
}

impl Launcher {
    pub fn new(stage: Stage, binding: u32) -> Launcher {
        // The ray goes through the middle of the default triangle, and of the box around it.
        let target = Hit { procedural: stage == Stage::Intersection, opaque: false, ..Hit::default() };
        let mask = if stage == Stage::Miss { 0 } else { target.mask };
        let (class, body) = match stage {
            Stage::RayGeneration => return Launcher { words: None, binding, target },
            Stage::Callable => ("CallableDataKHR", "OpExecuteCallableKHR %zero %data"),
            _ => (
                "RayPayloadKHR",
                "%all = OpLoad %Scene %scene
                 OpTraceRayKHR %all %zero %mask %zero %zero %zero %origin %near %direction %far %data",
            ),
        };
        let decorations = format!("OpDecorate %scene DescriptorSet 0 OpDecorate %scene Binding {binding}");
        let declarations = format!(
            "%zero = OpConstant %uint 0 %mask = OpConstant %uint {mask}
             %float = OpTypeFloat 32 %near = OpConstant %float 0 %far = OpConstant %float 4
             %vector = OpTypeVector %float 3 %back = OpConstant %float -1 %on = OpConstant %float 1
             %origin = OpConstantComposite %vector %back %back %back
             %direction = OpConstantComposite %vector %on %on %on
             %Scene = OpTypeAccelerationStructureKHR %to_Scene = OpTypePointer UniformConstant %Scene
             %scene = OpVariable %to_Scene UniformConstant
             %to_data = OpTypePointer {class} %uint %data = OpVariable %to_data {class}"
        );
        let words = stages::generate(
            "vulkan1.2",
            "OpCapability RayTracingKHR OpExtension \"SPV_KHR_ray_tracing\"",
            "RayGenerationKHR %main \"main\" %scene %data",
            [&decorations, &declarations, body],
        );
        Launcher { words: Some(words), binding, target }
    }
}

/// The most rays along each axis. It fails if `job` has too many in all.
pub(super) fn greatest_size(adapter: &Adapter, job: &Job) -> Result<[u32; 3], RunError> {
    let (limits, most) = (&adapter.properties.limits, adapter.rays.max_ray_dispatch_invocation_count);
    // Without ray tracing the limit is 0, and the features give the better message.
    if most != 0 && job.units() > most as usize {
        return Err(lacks(format!("room for {} rays: it takes {most} at most", job.units())));
    }
    Ok([0, 1, 2].map(|axis| {
        limits.max_compute_work_group_count[axis].saturating_mul(limits.max_compute_work_group_size[axis])
    }))
}

fn api(gpu: &Gpu) -> Api {
    Api::new(&gpu.adapter.instance.handle, &gpu.device)
}

/// The handle of the shaders of each record. That of a record with none is all zeros, which runs nothing.
pub(super) struct Handles(Vec<Vec<u8>>);

/// Compiles `stages` into `pipeline`.
pub(super) fn compile(
    pipeline: &mut Pipeline,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
) -> Result<Handles, RunError> {
    let position = |&flag: &Flags| stages.iter().position(|info| info.stage == flag).map(|at| at as u32);
    let groups = RECORDS.map(|flags| {
        let shaders = Vec::from_iter(flags.iter().map(position));
        let (ty, shaders) = match shaders[..] {
            _ if shaders.iter().all(Option::is_none) => return None,
            [closest, any, None] => (GroupType::TRIANGLES_HIT_GROUP, [None, closest, any, None]),
            [closest, any, intersection] => {
                (GroupType::PROCEDURAL_HIT_GROUP, [None, closest, any, intersection])
            }
            _ => (GroupType::GENERAL, [shaders[0], None, None, None]),
        };
        let [general_shader, closest_hit_shader, any_hit_shader, intersection_shader] =
            shaders.map(|shader| shader.unwrap_or(vk::SHADER_UNUSED_KHR));
        Some(vk::RayTracingShaderGroupCreateInfoKHR {
            ty,
            general_shader,
            closest_hit_shader,
            any_hit_shader,
            intersection_shader,
            ..Default::default()
        })
    });
    let (api, present) = (api(pipeline.gpu()), Vec::from_iter(groups.into_iter().flatten()));
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(stages)
        .groups(&present)
        .max_pipeline_ray_recursion_depth(1)
        .layout(pipeline.layout);
    // SAFETY: The device has the feature, and the layout has all that the stages use.
    let created =
        unsafe { api.create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None) };
    pipeline.keep(created, vk::PipelineBindPoint::RAY_TRACING_KHR)?;

    let (size, count) = (pipeline.gpu().adapter.rays.shader_group_handle_size as usize, present.len());
    // SAFETY: The pipeline has so many groups.
    let bytes =
        unsafe { api.get_ray_tracing_shader_group_handles(pipeline.handle, 0, count as u32, count * size) };
    let bytes = bytes.to("give the handles of the shaders")?;
    let mut handles = bytes.chunks(size);
    let handle = |group: &Option<_>| group.and_then(|_| handles.next()).map_or(vec![0; size], Vec::from);
    Ok(Handles(groups.iter().map(handle).collect()))
}

/// The shader binding table of one job.
pub(super) struct Table {
    api: Api,
    regions: [vk::StridedDeviceAddressRegionKHR; 4],
}

impl Table {
    /// Every record has the same `data`.
    pub fn new(objects: &mut Objects, Handles(handles): &Handles, data: &[u8]) -> Result<Table, RunError> {
        let limits = objects.gpu.adapter.rays;
        let (length, alignment) = (handles[0].len(), limits.shader_group_base_alignment as usize);
        let stride = (length + data.len()).next_multiple_of(alignment);
        if stride > limits.max_shader_group_stride as usize {
            return Err(lacks(format!("room for a shader record of {} bytes", data.len())));
        }
        let room = vec![0; alignment + RECORDS.len() * stride];
        let mut buffer = Buffer::new(objects, &room, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR)?;
        let padding = (buffer.address.next_multiple_of(alignment as u64) - buffer.address) as usize;
        let regions = std::array::from_fn(|record| {
            let (start, size) = (padding + record * stride, stride as u64);
            buffer.write(start, &[&handles[record][..], data].concat());
            vk::StridedDeviceAddressRegionKHR {
                device_address: buffer.address + start as u64,
                stride: size,
                size,
            }
        });
        Ok(Table { api: api(&objects.gpu), regions })
    }

    /// Records the launch of a job of this size.
    pub fn launch(&self, commands: Commands<'_>, [x, y, z]: [u32; 3]) {
        let [generation, miss, hit, callable] = &self.regions;
        // SAFETY: The pipeline of these handles and its descriptors are bound, and the size is within the device's limits.
        unsafe { self.api.cmd_trace_rays(commands.buffer, generation, miss, hit, callable, x, y, z) }
    }
}

/// Runs a whole pipeline as it is, on real geometry.
pub(super) fn trace(adapter: &Rc<Adapter>, modules: &[&[u32]], job: &Job) -> Result<Outcome, RunError> {
    let binaries: Vec<_> = modules.iter().map(|words| parse(words)).collect::<Result<_, _>>()?;
    let first = binaries.first().ok_or_else(|| unsupported("a pipeline needs a ray-generation shader"))?;
    let mut entries = vec![stages::only_entry_point(first, Flags::RAYGEN_KHR)?];
    let mut unused = RECORDS[1..].concat().into_iter().fold(Flags::empty(), BitOr::bitor);
    for binary in &binaries[1..] {
        let (flag, name) = stages::only_entry_point(binary, unused)?;
        unused ^= flag;
        entries.push((flag, name));
    }
    let program = Program::new(first, &Setup::default()).map_err(|error| unsupported(error.message()))?;
    let interface = program.interface();
    job.check(interface)?;
    let enabled = Enabled::choose(adapter, &Vec::from_iter(&binaries), &FEATURES, &[])?;
    let mut pipeline = Pipeline::laid_out(adapter, enabled, slots(interface)?, push_size(interface))?;
    pipeline.readings = sampling::readings(first);
    let mut infos = Vec::new();
    for (words, (flag, name)) in modules.iter().zip(&entries) {
        infos.push(pipeline.stage(*flag, words)?.name(name));
    }
    pipeline.handles = Some(compile(&mut pipeline, &infos)?);
    super::run(&mut Objects::new(pipeline.gpu()), &pipeline, interface, job, |_, _| {})
}
