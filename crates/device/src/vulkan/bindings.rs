//! Puts a job's resources on the device, binds them, and reads back those that may have changed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ash::vk;
use spirel_core::grammar::{Dim, ImageFormat};
use spirel_run::job::{Comparison, Format, Image, Sampler, Wrap};
use spirel_run::types::{ImageType, Scalar};
use spirel_run::{Binding, Contents, Data, Interface, Job, Key, Role, RunError};

use super::companions::Companions;
use super::gpu::{Commands, Objects};
use super::memory::{Buffer, Purpose, Texture, format_of};
use super::pipeline::Pipeline;
use super::rays::Table;
use super::sampling::Reading;
use super::scene;
use crate::{Attempt, lacks, unsupported};

/// The most bytes of a buffer that Spirel adds. Some devices would take 4 GiB, which the host must then hold twice.
const MAX_OWN_SIZE: usize = 1 << 30;

/// What one descriptor refers to. Its type decides which parts count.
#[derive(Default)]
struct Descriptor {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
    texels: vk::BufferView,
    scene: Option<vk::AccelerationStructureKHR>,
}

#[derive(Default)]
pub(super) struct Bound {
    /// Each with whether it may be written.
    buffers: BTreeMap<Key, (Buffer, bool)>,
    textures: BTreeMap<Key, Texture>,
    push_constants: Vec<u8>,
    descriptors: BTreeMap<Binding, Descriptor>,
    sets: Vec<vk::DescriptorSet>,
    /// The buffer of a shader that was instrumented.
    pub log: Option<Buffer>,
    /// For a ray-tracing pipeline.
    pub table: Option<Table>,
}

impl Bound {
    /// `job` must have passed its check.
    pub fn new(
        objects: &mut Objects,
        pipeline: &Pipeline,
        interface: &Interface,
        job: &Job,
    ) -> Result<Bound, RunError> {
        let (mut bound, mut scenes) = (Bound::default(), Vec::new());
        for aliases in interface.resources.chunk_by(|a, b| a.key == b.key) {
            let (key, role) = (aliases[0].key, aliases[0].role);
            let is_read = |how| aliases.iter().any(|alias| pipeline.readings.contains(&(alias.id, how)));
            match (key, role, job.resources.get(&key)) {
                (Key::PushConstants, _, Some(data)) => {
                    bound.push_constants = data.bytes().to_vec();
                    bound.push_constants.resize(pipeline.push_size as usize, 0);
                }
                (Key::Buffer(at), _, Some(data)) => bound.add_buffer(objects, at, role, data.bytes())?,
                (Key::Image(at), Role::Image { ty, .. }, Some(Data::Image(image)))
                    if ty.dim == Dim::Buffer =>
                {
                    bound.add_texel_buffer(objects, at, ty, image)?;
                }
                (Key::Image(at), Role::Image { ty, .. }, Some(Data::Image(image))) => {
                    let is_compared = is_read(Reading::Compared);
                    if is_compared && !matches!(image.format.scalar(), Scalar::Float(_)) {
                        return Err(lacks("comparisons of integer texels"));
                    }
                    if is_compared && is_read(Reading::Floats) && image.format.channels() > 1 {
                        return Err(two_ways(&aliases[0].label()));
                    }
                    bound.add_texture(objects, at, ty, image, is_compared)?;
                }
                (Key::Sampler(at), _, Some(&Data::Sampler(given))) => {
                    let [floats, integers, compares] =
                        [Reading::Floats, Reading::Integers, Reading::Compared].map(is_read);
                    if compares && (floats || integers) || given.linear && floats && integers {
                        return Err(two_ways(&aliases[0].label()));
                    }
                    // A sampler whose image is only fetched from may still be paired with an integer image, which
                    // cannot be filtered.
                    let given = Sampler {
                        linear: given.linear && !integers && (floats || compares || is_read(Reading::Level)),
                        ..given
                    };
                    bound.descriptors.entry(at).or_default().image.sampler =
                        sampler(objects, given, compares)?;
                }
                (Key::AccelerationStructure(at), ..) => scenes.push(at),
                (Key::ShaderRecord, _, Some(data)) => {
                    let record = Buffer::new(objects, data.bytes(), vk::BufferUsageFlags::TRANSFER_SRC)?;
                    bound.buffers.insert(key, (record, false));
                }
                _ => {}
            }
        }
        let mut hits = &job.hits[..];
        match &pipeline.companions {
            Companions::Feed(feed) => _ = bound.add_own_buffer(objects, feed.binding, &feed.values(job))?,
            // The stage traces nothing, so any scene will do for it.
            Companions::Launcher(launcher) => {
                scenes.push(Binding { set: 0, binding: launcher.binding, element: 0 });
                hits = std::slice::from_ref(&launcher.target);
            }
            Companions::None | Companions::Surroundings(_) => {}
        }
        let scene = (!scenes.is_empty()).then(|| scene::build(objects, hits)).transpose()?;
        scenes.into_iter().for_each(|at| bound.descriptors.entry(at).or_default().scene = scene);
        if let Some(shader) = &pipeline.instrumented {
            // Each vertex or ray has its own copy of the inputs, which a small job can make huge.
            check_own_size(objects, shader.least_size(interface, job))?;
            let words = shader.contents(interface, job);
            bound.log = Some(bound.add_own_buffer(objects, shader.binding, bytemuck::cast_slice(&words))?);
        }
        bound.link(objects, job)?;
        if let Some(handles) = &pipeline.handles {
            let record = bound.buffers.get(&Key::ShaderRecord).map_or(&[][..], |(buffer, _)| buffer.bytes());
            bound.table = Some(Table::new(objects, handles, record)?);
        }
        bound.fill_sets(objects, pipeline)?;
        Ok(bound)
    }

    /// Adds a storage buffer to set 0, which is no part of the job.
    fn add_own_buffer(
        &mut self,
        objects: &mut Objects,
        binding: u32,
        bytes: &[u8],
    ) -> Result<Buffer, RunError> {
        check_own_size(objects, bytes.len())?;
        let buffer = Buffer::new(objects, bytes, vk::BufferUsageFlags::STORAGE_BUFFER)?;
        self.descriptors.entry(Binding { set: 0, binding, element: 0 }).or_default().buffer = whole(&buffer);
        Ok(buffer)
    }

    fn add_buffer(
        &mut self,
        objects: &mut Objects,
        at: Binding,
        role: Role,
        bytes: &[u8],
    ) -> Result<(), RunError> {
        let limits = &objects.gpu.adapter.properties.limits;
        let (usage, limit) = match role {
            Role::Uniform => (vk::BufferUsageFlags::UNIFORM_BUFFER, limits.max_uniform_buffer_range),
            _ => (vk::BufferUsageFlags::STORAGE_BUFFER, limits.max_storage_buffer_range),
        };
        if bytes.len() > limit as usize {
            return Err(lacks(format!(
                "room for {} bytes in {}: it has {limit}",
                bytes.len(),
                Key::Buffer(at)
            )));
        }
        // A driver may check a uniform buffer's bounds in whole vectors. A storage buffer's length can be seen.
        let mut bytes = Cow::Borrowed(bytes);
        if role == Role::Uniform {
            let padded = bytes.len().next_multiple_of(16);
            bytes.to_mut().resize(padded, 0);
        }
        let buffer = Buffer::new(objects, &bytes, usage)?;
        self.descriptors.entry(at).or_default().buffer = whole(&buffer);
        self.buffers.insert(Key::Buffer(at), (buffer, role == Role::Storage));
        Ok(())
    }

    fn add_texel_buffer(
        &mut self,
        objects: &mut Objects,
        at: Binding,
        ty: ImageType,
        image: &Image,
    ) -> Result<(), RunError> {
        let (gpu, format) = (objects.gpu.clone(), format_of(image.format));
        let (usage, feature) = match ty.storage {
            true => {
                (vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER, vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER)
            }
            false => {
                (vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER, vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER)
            }
        };
        let (length, limit) = (image.size[0], gpu.adapter.properties.limits.max_texel_buffer_elements);
        if !gpu.adapter.format(format).buffer_features.contains(feature) || length > limit {
            return Err(lacks(format!("buffers of {length} {format:?} texels")));
        }
        let buffer = Buffer::new(objects, &image.texels[..image.level_offset(1)], usage)?;
        let info =
            vk::BufferViewCreateInfo::default().buffer(buffer.handle).format(format).range(vk::WHOLE_SIZE);
        // SAFETY: The device takes this format and length.
        let view = unsafe { gpu.device.create_buffer_view(&info, None) };
        self.descriptors.entry(at).or_default().texels =
            objects.keep(view, ash::Device::destroy_buffer_view, "a view")?;
        self.buffers.insert(Key::Image(at), (buffer, ty.storage));
        Ok(())
    }

    fn add_texture(
        &mut self,
        objects: &mut Objects,
        at: Binding,
        ty: ImageType,
        image: &Image,
        is_compared: bool,
    ) -> Result<(), RunError> {
        use vk::ImageViewType as View;
        let view = match (ty.dim, ty.arrayed) {
            (Dim::Dim1D, false) => View::TYPE_1D,
            (Dim::Dim1D, true) => View::TYPE_1D_ARRAY,
            (Dim::Dim3D, _) => View::TYPE_3D,
            (Dim::Cube, false) => View::CUBE,
            (Dim::Cube, true) => View::CUBE_ARRAY,
            (_, false) => View::TYPE_2D,
            (_, true) => View::TYPE_2D_ARRAY,
        };
        let (image, format) = match is_compared {
            true => (Cow::Owned(red_channel(image)), vk::Format::D32_SFLOAT),
            false => (Cow::Borrowed(image), format_of(image.format)),
        };
        let usage = if ty.storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
        let texture = Texture::new(objects, &image, Purpose { format, view, usage, is_written: ty.storage })?;
        let info = &mut self.descriptors.entry(at).or_default().image;
        (info.image_view, info.image_layout) = (texture.view, vk::ImageLayout::GENERAL);
        self.textures.insert(Key::Image(at), texture);
        Ok(())
    }

    /// Adds the buffers that have no descriptor, and writes each link's address.
    fn link(&mut self, objects: &mut Objects, job: &Job) -> Result<(), RunError> {
        for key in job.links.iter().flat_map(|link| [link.from, link.to]) {
            if matches!(key, Key::Input(_) | Key::Payload(_) | Key::CallableData(_)) {
                return Err(unsupported(format!("a device cannot be given a physical pointer in {key}")));
            }
            if key != Key::PushConstants && !self.buffers.contains_key(&key) {
                let buffer =
                    Buffer::new(objects, job.resources[&key].bytes(), vk::BufferUsageFlags::STORAGE_BUFFER)?;
                self.buffers.insert(key, (buffer, true));
            }
        }
        for link in &job.links {
            let (offset, address) = (link.offset as usize, self.address(link.to));
            match (self.buffers.get_mut(&link.from), self.push_constants.get_mut(offset..offset + 8)) {
                (Some((buffer, _)), _) => buffer.write(offset, &address),
                (None, Some(place)) => place.copy_from_slice(&address),
                (None, None) => {}
            }
        }
        Ok(())
    }

    fn address(&self, key: Key) -> [u8; 8] {
        self.buffers.get(&key).map_or(0, |(buffer, _)| buffer.address).to_le_bytes()
    }

    fn fill_sets(&mut self, objects: &mut Objects, pipeline: &Pipeline) -> Result<(), RunError> {
        if pipeline.slots.is_empty() {
            return Ok(());
        }
        let device = &pipeline.gpu().device;
        let size = |&(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count };
        let sizes: Vec<_> = pipeline.slots.values().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(pipeline.set_layouts.len() as u32)
            .pool_sizes(&sizes);
        // SAFETY: The pool has room for the layouts' descriptors, and each write has the type of its slot.
        unsafe {
            let pool = device.create_descriptor_pool(&info, None);
            let pool = objects.keep(pool, ash::Device::destroy_descriptor_pool, "a pool")?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&pipeline.set_layouts);
            self.sets = device.allocate_descriptor_sets(&info).to("allocate descriptors")?;
            for (at, Descriptor { buffer, image, texels, scene }) in &self.descriptors {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(self.sets[at.set as usize])
                    .dst_binding(at.binding)
                    .dst_array_element(at.element)
                    .descriptor_type(pipeline.slots[&(at.set, at.binding)].0)
                    .buffer_info(std::slice::from_ref(buffer))
                    .image_info(std::slice::from_ref(image))
                    .texel_buffer_view(std::slice::from_ref(texels));
                let mut scenes = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                    .acceleration_structures(scene.as_slice());
                let write = if scene.is_some() { write.push_next(&mut scenes) } else { write };
                device.update_descriptor_sets(&[write], &[]);
            }
        }
        Ok(())
    }

    pub fn textures(&self) -> impl Iterator<Item = &Texture> {
        self.textures.values()
    }

    /// Binds the pipeline, and all that it takes.
    pub fn bind(&self, Commands { device, buffer }: Commands<'_>, pipeline: &Pipeline) {
        let point = pipeline.bind_point;
        // SAFETY: The sets and the constants were made for this layout.
        unsafe {
            device.cmd_bind_pipeline(buffer, point, pipeline.handle);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(buffer, point, pipeline.layout, 0, &self.sets, &[]);
            }
            if !self.push_constants.is_empty() {
                device.cmd_push_constants(
                    buffer,
                    pipeline.layout,
                    vk::ShaderStageFlags::ALL,
                    0,
                    &self.push_constants,
                );
            }
        }
    }

    pub fn results(&self, job: &Job) -> BTreeMap<Key, Contents> {
        let buffers = self.buffers.iter().map(|(key, (buffer, is_written))| (key, buffer, *is_written));
        let textures = self.textures.iter().map(|(key, texture)| (key, &texture.staging, texture.is_written));
        let written = buffers.chain(textures).filter(|&(.., is_written)| is_written);
        let mut results: BTreeMap<_, _> =
            written.map(|(&key, buffer, _)| (key, Contents::exact(buffer.bytes().to_vec()))).collect();
        // An address differs from run to run, and is no result.
        for link in &job.links {
            let place = link.offset as usize..link.offset as usize + 8;
            if let Some(Contents { bytes, .. }) = results.get_mut(&link.from)
                && bytes[place.clone()] == self.address(link.to)
            {
                bytes[place.clone()].copy_from_slice(&job.resources[&link.from].bytes()[place]);
            }
        }
        results
    }
}

fn whole(buffer: &Buffer) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE }
}

fn check_own_size(objects: &Objects, size: usize) -> Result<(), RunError> {
    let limit = MAX_OWN_SIZE.min(objects.gpu.adapter.properties.limits.max_storage_buffer_range as usize);
    match size <= limit {
        true => Ok(()),
        false => Err(unsupported(format!(
            "the inputs of all invocations need a buffer of {size} bytes, and the limit is {limit}"
        ))),
    }
}

fn two_ways(label: &str) -> RunError {
    unsupported(format!("{label} is sampled in two ways, which no one Vulkan object allows"))
}

/// What a comparison reads of an image, as 32-bit floats.
fn red_channel(image: &Image) -> Image {
    let red = |offset| image.format.read(&image.texels, &[], offset)[0].float(64) as f32;
    let texels = (0..image.texels.len()).step_by(image.format.size()).flat_map(|at| red(at).to_le_bytes());
    let format = Format::new(ImageFormat::R32f).expect("this format is known");
    Image { format, texels: texels.collect(), ..*image }
}

fn sampler(objects: &mut Objects, given: Sampler, compares: bool) -> Result<vk::Sampler, RunError> {
    use vk::SamplerAddressMode as Mode;
    if given.unnormalized && (compares || matches!(given.wrap, Wrap::Repeat | Wrap::Mirror)) {
        return Err(lacks("unnormalised samplers that repeat or compare"));
    }
    let mode = match given.wrap {
        Wrap::Repeat => Mode::REPEAT,
        Wrap::Mirror => Mode::MIRRORED_REPEAT,
        Wrap::Edge => Mode::CLAMP_TO_EDGE,
        Wrap::Border => Mode::CLAMP_TO_BORDER,
    };
    let comparison = match given.compare {
        Comparison::Less => vk::CompareOp::LESS,
        Comparison::LessOrEqual => vk::CompareOp::LESS_OR_EQUAL,
        Comparison::Greater => vk::CompareOp::GREATER,
        Comparison::GreaterOrEqual => vk::CompareOp::GREATER_OR_EQUAL,
    };
    let filter = if given.linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    let blends_levels = given.linear && !given.unnormalized;
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(if blends_levels {
            vk::SamplerMipmapMode::LINEAR
        } else {
            vk::SamplerMipmapMode::NEAREST
        })
        .address_mode_u(mode)
        .address_mode_v(mode)
        .address_mode_w(mode)
        .compare_enable(compares)
        .compare_op(comparison)
        .max_lod(if given.unnormalized { 0.0 } else { vk::LOD_CLAMP_NONE })
        .unnormalized_coordinates(given.unnormalized);
    // SAFETY: An unnormalised sampler keeps to its restrictions, and no other has any.
    let sampler = unsafe { objects.gpu.device.create_sampler(&info, None) };
    objects.keep(sampler, ash::Device::destroy_sampler, "a sampler")
}
