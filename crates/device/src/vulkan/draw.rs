//! Draws with a whole graphics or mesh pipeline.
//!
//! Jobs describe the resources of vertex and fragment shaders only, so the other stages must have none. Each vertex input
//! gets a buffer of its own.

use std::ffi::CString;
use std::rc::Rc;

use ash::vk::{self, ShaderStageFlags as Flags};
use spirel_core::binary::Binary;
use spirel_core::grammar::{Op, StorageClass};
use spirel_run::job::Format;
use spirel_run::{Interface, Job, Key, Outcome, Program, Resource, RunError, Setup};

use super::features::Enabled;
use super::frame::{self, Assembly};
use super::gpu::{Commands, Objects};
use super::instance::Adapter;
use super::memory::{Buffer, format_of};
use super::pipeline::{Pipeline, parse, push_size, slots};
use super::{sampling, stages};
use crate::{lacks, unsupported};

/// Every device takes this many task or mesh workgroups along one axis.
pub(super) const MAX_COUNT: u32 = 65_535;

struct Shader<'a> {
    binary: Binary<'a>,
    name: CString,
    stage: Flags,
    /// For a vertex or fragment shader.
    program: Option<Program>,
}

impl<'a> Shader<'a> {
    fn new(words: &'a [u32]) -> Result<Shader<'a>, RunError> {
        let binary = parse(words)?;
        let (stage, name) =
            stages::only_entry_point(&binary, Flags::ALL_GRAPHICS | Flags::TASK_EXT | Flags::MESH_EXT)?;
        let program = (Flags::VERTEX | Flags::FRAGMENT)
            .contains(stage)
            .then(|| Program::new(&binary, &Setup::default()))
            .transpose();
        let program = program.map_err(|error| unsupported(error.message()))?;
        let is_bound = |class: u32| {
            use StorageClass as Class;
            matches!(
                Class(class),
                Class::Uniform | Class::UniformConstant | Class::StorageBuffer | Class::PushConstant
            )
        };
        let variables =
            binary.insts().filter(|inst| matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR));
        let has_resources = variables.filter_map(|inst| inst.operands().first().copied()).any(is_bound);
        if has_resources && program.is_none() {
            return Err(unsupported(
                "a job gives resources only to the vertex and fragment stages of a draw",
            ));
        }
        Ok(Shader { name, binary, stage, program })
    }
}

/// Describes the attributes of a vertex shader, and returns the bytes of each of their buffers.
fn attributes(
    vertex: &Interface,
    job: &Job,
    count: u32,
    assembly: &mut Assembly,
) -> Result<Vec<Vec<u8>>, RunError> {
    let mut buffers = Vec::new();
    for input in vertex.resources.iter().chain(&vertex.idle_inputs) {
        let Key::Input(port) = input.key else { continue };
        let components = vertex.components(input.ty, port);
        let size = vertex.types[input.ty].size as usize;
        let given = job.resources.get(&input.key).map_or(&[][..], |data| data.bytes());
        for lanes in components.chunk_by(|a, b| a.location == b.location) {
            let (binding, location) = (buffers.len() as u32, lanes[0].location);
            if lanes[0].scalar.size() != 4
                || assembly.attributes.iter().any(|other| other.location == location)
            {
                return Err(lacks(format!("an attribute for {}", input.label())));
            }
            let mut bytes = vec![0; 16 * count as usize];
            for (slot, value) in bytes.chunks_mut(16).zip(given.chunks_exact(size).cycle()) {
                for lane in lanes {
                    slot[4 * lane.component as usize..][..4].copy_from_slice(&value[lane.offset..][..4]);
                }
            }
            let (format, input_rate) =
                (format_of(Format::widest(lanes[0].scalar)), vk::VertexInputRate::VERTEX);
            assembly.bindings.push(vk::VertexInputBindingDescription { binding, stride: 16, input_rate });
            assembly.attributes.push(vk::VertexInputAttributeDescription {
                location,
                binding,
                format,
                offset: 0,
            });
            buffers.push(bytes);
        }
    }
    Ok(buffers)
}

pub(super) fn draw(
    adapter: &Rc<Adapter>,
    stages: &[&[u32]],
    count: u32,
    job: &Job,
) -> Result<Outcome, RunError> {
    let shaders: Vec<Shader<'_>> = stages.iter().map(|words| Shader::new(words)).collect::<Result<_, _>>()?;
    let find = |stage| shaders.iter().find(|shader| shader.stage == stage);
    let interface_of =
        |stage| find(stage).and_then(|it| Some((&it.binary, it.program.as_ref()?.interface())));
    let (binary, fragment) =
        interface_of(Flags::FRAGMENT).ok_or_else(|| unsupported("a draw needs a fragment shader"))?;
    let vertex = interface_of(Flags::VERTEX);
    if vertex.is_some() == find(Flags::MESH_EXT).is_some() {
        return Err(unsupported("a draw needs either a vertex shader or a mesh shader"));
    }

    // The resources of both stages, with the ids of the vertex shader after those of the fragment shader.
    let is_bound = |resource: &Resource| !matches!(resource.key, Key::Input(_) | Key::Output(_));
    let (mut both, mut readings, shift) =
        (fragment.clone(), sampling::readings(binary), binary.header().bound);
    both.resources.retain(is_bound);
    job.check(&both)?;
    let has_patches = find(Flags::TESSELLATION_CONTROL).is_some();
    let (mut assembly, mut contents) = (Assembly { has_patches, ..Assembly::default() }, Vec::new());
    if let Some((binary, vertex)) = vertex {
        Job { size: [count, 1, 1], ..job.clone() }.check(vertex)?;
        let resources = vertex.resources.iter().filter(|resource| is_bound(resource));
        both.resources.extend(resources.cloned().map(|mut resource| {
            resource.id += shift;
            resource
        }));
        both.resources.sort_by_key(|resource| resource.key);
        readings.extend(sampling::readings(binary).into_iter().map(|(id, reading)| (id + shift, reading)));
        contents = attributes(vertex, job, count, &mut assembly)?;
    }
    let limits = &adapter.properties.limits;
    let limit = limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings);
    if count > MAX_COUNT || assembly.attributes.iter().any(|attribute| attribute.location >= limit) {
        return Err(lacks("room for the vertices"));
    }

    let mut enabled =
        Enabled::choose(adapter, &shaders.iter().map(|shader| &shader.binary).collect::<Vec<_>>(), &[], &[])?;
    enabled.extensions.extend(frame::extension(adapter, fragment));
    let interfaces = [fragment].into_iter().chain(vertex.map(|vertex| vertex.1));
    let push_sizes = interfaces.map(push_size);
    let mut pipeline = Pipeline::laid_out(adapter, enabled, slots(&both)?, push_sizes.max().unwrap_or(0))?;
    pipeline.readings = readings;
    let mut infos = Vec::new();
    for shader in &shaders {
        infos.push(pipeline.stage(shader.stage, shader.binary.words())?.name(&shader.name));
    }
    pipeline.compile_graphics(&infos, &assembly, binary, fragment)?;

    let mut objects = Objects::new(pipeline.gpu());
    let buffer = |bytes: &Vec<u8>| {
        Buffer::new(&mut objects, bytes, vk::BufferUsageFlags::VERTEX_BUFFER).map(|it| it.handle)
    };
    let buffers: Vec<vk::Buffer> = contents.iter().map(buffer).collect::<Result<_, _>>()?;
    let mesh = ash::ext::mesh_shader::Device::new(&adapter.instance.handle, &pipeline.gpu().device);
    super::run(&mut objects, &pipeline, &both, job, |commands, frame| {
        let Commands { device, buffer } = commands;
        // SAFETY: Each buffer has `count` vertices. Without a vertex shader there is a mesh shader, for which the
        // extension is enabled.
        let launch = || unsafe {
            if vertex.is_none() {
                return mesh.cmd_draw_mesh_tasks(buffer, count, 1, 1);
            } else if !buffers.is_empty() {
                device.cmd_bind_vertex_buffers(buffer, 0, &buffers, &vec![0; buffers.len()]);
            }
            device.cmd_draw(buffer, count, 1, 0, 0);
        };
        frame.expect("the pipeline draws").draw(commands, 1.0, launch);
    })
}
