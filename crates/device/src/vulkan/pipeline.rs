//! Compiles a program, on a logical device of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::rc::Rc;

use ash::vk;
use spirel_core::binary::Binary;
use spirel_core::grammar::{Dim, Op};
use spirel_run::{Interface, Key, Program, Role, RunError, Stage};

use super::companions::Companions;
use super::features::Enabled;
use super::frame::{self, Assembly, Drawing};
use super::gpu::{Gpu, Objects};
use super::instance::Adapter;
use super::instrument::Instrumented;
use super::rays::{self, Handles};
use super::sampling::{self, Reading};
use super::{matrices, scene, stages};
use crate::{lacks, unsupported};

/// The type and the number of the descriptors at each set and binding.
pub(super) type Slots = BTreeMap<(u32, u32), (vk::DescriptorType, u32)>;

/// The types by which a shader traverses a scene itself.
const TRAVERSALS: [Op; 3] = [Op::TypeRayQueryKHR, Op::TypeHitObjectEXT, Op::TypeHitObjectNV];

/// The first binding of set 0 that has no slot.
fn free_binding(slots: &Slots) -> u32 {
    (0..).find(|&binding| !slots.contains_key(&(0, binding))).unwrap_or(0)
}

pub(super) struct Pipeline {
    pub handle: vk::Pipeline,
    pub bind_point: vk::PipelineBindPoint,
    pub layout: vk::PipelineLayout,
    pub set_layouts: Vec<vk::DescriptorSetLayout>,
    pub slots: Slots,
    /// In bytes.
    pub push_size: u32,
    pub readings: BTreeSet<(u32, Reading)>,
    /// For a fragment shader.
    pub drawing: Option<Drawing>,
    /// For a ray-tracing pipeline.
    pub handles: Option<Handles>,
    pub companions: Companions,
    pub instrumented: Option<Instrumented>,
    objects: Objects,
}

pub(super) fn parse(words: &[u32]) -> Result<Binary<'_>, RunError> {
    Binary::parse_with_max_id_bound(words, u32::MAX).map_err(|error| unsupported(error.message()))
}

pub(super) fn push_size(interface: &Interface) -> u32 {
    interface.resource(Key::PushConstants).map_or(0, |block| interface.types[block.ty].size)
}

impl Pipeline {
    pub fn new(adapter: &Rc<Adapter>, program: &Program, patch_vertices: u32) -> Result<Pipeline, RunError> {
        let (interface, given) = (program.interface(), parse(program.words())?);
        let mut slots = slots(interface)?;
        let has_scene =
            interface.resources.iter().any(|resource| resource.role == Role::AccelerationStructure);
        let (is_ray_stage, audit) = (interface.stage.is_ray_tracing(), adapter.instance.audit.as_ref());
        if (has_scene || is_ray_stage || interface.meets_hits)
            && given.preamble().any(|inst| TRAVERSALS.contains(&inst.op()))
            && !audit.is_some_and(|audit| audit.builds_scenes)
        {
            return Err(unsupported(
                "a device cannot answer a ray query or a hit object from a job's scripted hits",
            ));
        }
        let instrumented = Instrumented::new(&given, interface, free_binding(&slots))?;
        slots.extend(
            instrumented.as_ref().map(|it| ((0, it.binding), (vk::DescriptorType::STORAGE_BUFFER, 1))),
        );
        let binary = parse(instrumented.as_ref().map_or(program.words(), |it| &it.words))?;
        let binding = free_binding(&slots);
        let companions = Companions::new(adapter, &given, interface, patch_vertices, binding)?;
        slots.extend(companions.descriptor().map(|ty| ((0, binding), (ty, 1))));

        let others: Vec<_> = companions.modules().iter().map(|it| parse(it.1)).collect::<Result<_, _>>()?;
        let for_rays: &[_] = match (is_ray_stage, has_scene) {
            (true, _) => &rays::FEATURES,
            (false, true) => &scene::FEATURES,
            (false, false) => &[],
        };
        // With this feature, a stage that makes points need not give their size.
        let wanted = matches!(companions, Companions::Surroundings(_)).then_some("maintenance5");
        let modules = Vec::from_iter([&binary].into_iter().chain(&others));
        let mut enabled = Enabled::choose(adapter, &modules, for_rays, wanted.as_slice())?;
        matrices::check(adapter, &enabled, program)?;
        if interface.stage == Stage::Fragment {
            enabled.extensions.extend(frame::extension(adapter, interface));
        }
        let mut pipeline = Pipeline::laid_out(adapter, enabled, slots, push_size(interface))?;
        pipeline.readings = sampling::readings(&binary);
        pipeline.compile(program, &binary, companions)?;
        pipeline.instrumented = instrumented;
        Ok(pipeline)
    }

    /// A logical device and a layout, with nothing compiled yet.
    pub fn laid_out(
        adapter: &Rc<Adapter>,
        enabled: Enabled,
        slots: Slots,
        push_size: u32,
    ) -> Result<Pipeline, RunError> {
        check_limits(&adapter.properties.limits, &slots, push_size)?;
        let mut pipeline = Pipeline {
            handle: vk::Pipeline::null(),
            bind_point: Default::default(),
            layout: vk::PipelineLayout::null(),
            set_layouts: Vec::new(),
            slots,
            push_size: push_size.next_multiple_of(4),
            readings: BTreeSet::new(),
            drawing: None,
            handles: None,
            companions: Companions::None,
            instrumented: None,
            objects: Objects::new(&Gpu::new(adapter, enabled)?),
        };
        pipeline.lay_out()?;
        Ok(pipeline)
    }

    pub fn gpu(&self) -> &Rc<Gpu> {
        &self.objects.gpu
    }

    fn lay_out(&mut self) -> Result<(), RunError> {
        let (gpu, stages) = (self.gpu().clone(), vk::ShaderStageFlags::ALL);
        for set in 0..self.slots.keys().last().map_or(0, |&(set, _)| set + 1) {
            let describe = |(&(_, binding), &(ty, count))| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(stages);
                binding.descriptor_type(ty).descriptor_count(count)
            };
            let bindings: Vec<_> = self.slots.range((set, 0)..=(set, u32::MAX)).map(describe).collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: The bindings are distinct, and within the device's limits.
            let layout = unsafe { gpu.device.create_descriptor_set_layout(&info, None) };
            self.set_layouts.push(self.objects.keep(
                layout,
                ash::Device::destroy_descriptor_set_layout,
                "a layout",
            )?);
        }
        let range = vk::PushConstantRange { stage_flags: stages, offset: 0, size: self.push_size };
        let ranges = Vec::from_iter((range.size > 0).then_some(range));
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&self.set_layouts)
            .push_constant_ranges(&ranges);
        // SAFETY: The sets and the range are within the device's limits.
        let layout = unsafe { gpu.device.create_pipeline_layout(&info, None) };
        self.layout = self.objects.keep(layout, ash::Device::destroy_pipeline_layout, "a layout")?;
        Ok(())
    }

    /// Gives a module to the device, as a stage whose entry point is `main`.
    pub fn stage<'a>(
        &mut self,
        flag: vk::ShaderStageFlags,
        words: &[u32],
    ) -> Result<vk::PipelineShaderStageCreateInfo<'a>, RunError> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: The device has all that the module needs. The crate's caller answers for its validity.
        let module = unsafe { self.gpu().device.create_shader_module(&info, None) };
        let module = self.objects.keep(module, ash::Device::destroy_shader_module, "the module")?;
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(flag).module(module).name(c"main"))
    }

    fn compile(
        &mut self,
        program: &Program,
        binary: &Binary<'_>,
        mut companions: Companions,
    ) -> Result<(), RunError> {
        let interface = program.interface();
        let (mut entries, mut data) = (Vec::<vk::SpecializationMapEntry>::new(), Vec::new());
        for constant in
            interface.constants.iter().filter(|one| program.setup().constants.contains_key(&one.id))
        {
            if entries.iter().all(|entry| entry.constant_id != constant.id) {
                let (offset, size) = (data.len() as u32, constant.scalar.size() as usize);
                entries.push(vk::SpecializationMapEntry { constant_id: constant.id, offset, size });
                data.extend(constant.bits.to_le_bytes());
            }
        }
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let name = CString::new(interface.name.as_str()).unwrap_or_default();
        let own = self.stage(stages::flag_of(interface.stage), binary.words())?;
        let mut stages = vec![own.name(&name).specialization_info(&constants)];
        for (flag, words) in companions.modules() {
            stages.push(self.stage(flag, words)?);
        }
        match &mut companions {
            Companions::None => {
                let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(self.layout);
                // SAFETY: The layout has all that the entry point uses.
                let created = unsafe {
                    self.gpu().device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                };
                self.keep(created, vk::PipelineBindPoint::COMPUTE)?;
            }
            Companions::Feed(_) => self.compile_graphics(&stages, &Assembly::default(), binary, interface)?,
            Companions::Surroundings(surroundings) => {
                surroundings.prepare(&mut self.objects)?;
                let created = surroundings.compile(&self.gpu().device, &stages, self.layout);
                self.keep(created, vk::PipelineBindPoint::GRAPHICS)?;
            }
            Companions::Launcher(_) => self.handles = Some(rays::compile(self, &stages)?),
        }
        self.companions = companions;
        Ok(())
    }

    /// `binary` and `interface` are those of the fragment shader.
    pub fn compile_graphics(
        &mut self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        assembly: &Assembly,
        binary: &Binary<'_>,
        interface: &Interface,
    ) -> Result<(), RunError> {
        let drawing = self.drawing.insert(Drawing::new(&mut self.objects, binary, interface)?);
        let created = drawing.compile(&self.objects.gpu.device, stages, self.layout, assembly);
        self.keep(created, vk::PipelineBindPoint::GRAPHICS)
    }

    /// Takes the one pipeline that was `created`.
    pub fn keep(
        &mut self,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
        bind_point: vk::PipelineBindPoint,
    ) -> Result<(), RunError> {
        self.bind_point = bind_point;
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, error)| error);
        self.handle = self.objects.keep(created, ash::Device::destroy_pipeline, "the pipeline")?;
        Ok(())
    }
}

pub(super) fn slots(interface: &Interface) -> Result<Slots, RunError> {
    use vk::DescriptorType as Type;
    let mut slots = Slots::new();
    for resource in &interface.resources {
        let (Key::Buffer(at) | Key::Image(at) | Key::Sampler(at) | Key::AccelerationStructure(at)) =
            resource.key
        else {
            continue;
        };
        let ty = match resource.role {
            Role::Image { ty, .. } if ty.multisampled || ty.dim == Dim::SubpassData => {
                let problem =
                    format!("{} has samples or is an attachment, so it cannot be filled", resource.label());
                return Err(unsupported(problem));
            }
            Role::Image { ty, .. } if ty.dim == Dim::Buffer && ty.storage => Type::STORAGE_TEXEL_BUFFER,
            Role::Image { ty, .. } if ty.dim == Dim::Buffer => Type::UNIFORM_TEXEL_BUFFER,
            Role::Image { ty, .. } if ty.storage => Type::STORAGE_IMAGE,
            Role::Sampler { .. }
                if slots
                    .get(&(at.set, at.binding))
                    .is_some_and(|slot| slot.0 == Type::UNIFORM_TEXEL_BUFFER) =>
            {
                continue;
            }
            Role::Image { .. } => Type::SAMPLED_IMAGE,
            Role::Sampler { .. } => Type::SAMPLER,
            Role::AccelerationStructure => Type::ACCELERATION_STRUCTURE_KHR,
            Role::Uniform => Type::UNIFORM_BUFFER,
            _ => Type::STORAGE_BUFFER,
        };
        let (known, count) = slots.entry((at.set, at.binding)).or_insert((ty, 0));
        *count = (*count).max(at.element + 1);
        *known = match (*known, ty) {
            _ if *known == ty => ty,
            (Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER, Type::SAMPLER) => {
                Type::COMBINED_IMAGE_SAMPLER
            }
            _ => {
                let problem =
                    format!("{} shares its binding with a descriptor of another type", resource.label());
                return Err(unsupported(problem));
            }
        };
    }
    Ok(slots)
}

fn check_limits(limits: &vk::PhysicalDeviceLimits, slots: &Slots, push_size: u32) -> Result<(), RunError> {
    use vk::DescriptorType as Type;
    let count =
        |types: &[Type]| slots.values().filter(|(ty, _)| types.contains(ty)).map(|(_, count)| count).sum();
    let sampled = [Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER, Type::UNIFORM_TEXEL_BUFFER];
    let sets = slots.keys().last().map_or(0, |&(set, _)| set.saturating_add(1));
    let rows = [
        ("descriptor sets", sets, limits.max_bound_descriptor_sets),
        ("bytes of push constants", push_size, limits.max_push_constants_size),
        ("uniform buffers", count(&[Type::UNIFORM_BUFFER]), limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", count(&[Type::STORAGE_BUFFER]), limits.max_per_stage_descriptor_storage_buffers),
        (
            "samplers",
            count(&[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER]),
            limits.max_per_stage_descriptor_samplers,
        ),
        ("sampled images", count(&sampled), limits.max_per_stage_descriptor_sampled_images),
        (
            "storage images",
            count(&[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER]),
            limits.max_per_stage_descriptor_storage_images,
        ),
    ];
    match rows.into_iter().find(|(_, needed, limit)| needed > limit) {
        Some((what, needed, limit)) => Err(lacks(format!("room for {needed} {what}: it has {limit}"))),
        None => Ok(()),
    }
}
