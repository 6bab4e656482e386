//! Host-visible buffers, and textures that are uploaded from one and read back to it.

use std::ptr;

use ash::vk;
use spirel_core::grammar::ImageFormat;
use spirel_run::RunError;
use spirel_run::job::{Format, Image, Numeric};

use super::gpu::{Commands, Objects};
use super::whole_image;
use crate::{Attempt, lacks};

/// A host-visible buffer. It must not be used once its [`Objects`] is gone.
pub(super) struct Buffer {
    pub handle: vk::Buffer,
    /// The device address, or 0 without physical pointers.
    pub address: u64,
    mapped: *mut u8,
    length: usize,
}

fn allocate(
    objects: &mut Objects,
    needs: vk::MemoryRequirements,
    properties: vk::MemoryPropertyFlags,
    flags: vk::MemoryAllocateFlags,
) -> Result<vk::DeviceMemory, RunError> {
    let mut types = (0..).zip(objects.gpu.adapter.memory.memory_types_as_slice());
    let (index, _) = types
        .find(|(index, ty)| {
            needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(properties)
        })
        .ok_or_else(|| lacks("a suitable kind of memory"))?;
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(needs.size)
        .memory_type_index(index)
        .push_next(&mut flags);
    // SAFETY: The type is one of the device's.
    let memory = unsafe { objects.gpu.device.allocate_memory(&info, None) };
    objects.keep(memory, ash::Device::free_memory, "memory")
}

impl Buffer {
    pub fn new(
        objects: &mut Objects,
        bytes: &[u8],
        mut usage: vk::BufferUsageFlags,
    ) -> Result<Buffer, RunError> {
        let gpu = objects.gpu.clone();
        let (device, has_address) = (&gpu.device, gpu.enabled.has("bufferDeviceAddress"));
        let mut flags = vk::MemoryAllocateFlags::empty();
        if has_address {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
            flags |= vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::BufferCreateInfo::default().size(bytes.len().max(1) as u64).usage(usage);
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: The memory meets the buffer's requirements, is bound and mapped once, and has the flag for
        // addresses if one is asked for.
        let mut buffer = unsafe {
            let handle =
                objects.keep(device.create_buffer(&info, None), ash::Device::destroy_buffer, "a buffer")?;
            let memory = allocate(objects, device.get_buffer_memory_requirements(handle), visible, flags)?;
            device.bind_buffer_memory(handle, memory, 0).to("bind memory")?;
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).to("map memory")?;
            let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
            let address = if has_address { device.get_buffer_device_address(&info) } else { 0 };
            Buffer { handle, address, mapped: mapped.cast(), length: bytes.len() }
        };
        buffer.write(0, bytes);
        Ok(buffer)
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.length);
        // SAFETY: The mapping has `length` bytes, and no work is pending.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.mapped.add(offset), bytes.len()) };
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: As for `write`.
        unsafe { std::slice::from_raw_parts(self.mapped, self.length) }
    }
}

/// How a texture is seen and used.
#[derive(Clone, Copy)]
pub(super) struct Purpose {
    pub format: vk::Format,
    pub view: vk::ImageViewType,
    pub usage: vk::ImageUsageFlags,
    /// Whether the job may change it.
    pub is_written: bool,
}

/// An image, which is always in the general layout.
pub(super) struct Texture {
    pub view: vk::ImageView,
    pub is_written: bool,
    /// The texels, as the job lays them out. Stencil values follow, one byte each.
    pub staging: Buffer,
    image: vk::Image,
    aspects: vk::ImageAspectFlags,
    regions: Vec<vk::BufferImageCopy>,
}

impl Texture {
    pub fn new(objects: &mut Objects, given: &Image, purpose: Purpose) -> Result<Texture, RunError> {
        use vk::{ImageAspectFlags as Aspect, ImageViewType as View};
        let gpu = objects.gpu.clone();
        let (device, Purpose { format, view, usage, is_written }) = (&gpu.device, purpose);
        let (ty, flags) = match view {
            View::TYPE_1D | View::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, Default::default()),
            View::TYPE_3D => (vk::ImageType::TYPE_3D, Default::default()),
            View::CUBE | View::CUBE_ARRAY => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, Default::default()),
        };
        let extent = |[width, height, depth]: [u32; 3]| vk::Extent3D { width, height, depth };
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(ty)
            .format(format)
            .extent(extent(given.size))
            .mip_levels(given.levels)
            .array_layers(given.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        if !fits(objects, &info) {
            let Image { size, layers, levels, .. } = given;
            return Err(lacks(format!(
                "{format:?} images of {size:?}, with {layers} layers and {levels} levels"
            )));
        }

        let (aspect, stencil) = match format {
            vk::Format::D32_SFLOAT => (Aspect::DEPTH, Aspect::empty()),
            vk::Format::D32_SFLOAT_S8_UINT => (Aspect::DEPTH, Aspect::STENCIL),
            _ => (Aspect::COLOR, Aspect::empty()),
        };
        let region = |aspect_mask, mip_level, offset: usize| vk::BufferImageCopy {
            buffer_offset: offset as u64,
            image_subresource: vk::ImageSubresourceLayers {
                aspect_mask,
                mip_level,
                base_array_layer: 0,
                layer_count: given.layers,
            },
            image_extent: extent(given.level_size(mip_level)),
            ..Default::default()
        };
        let mut regions: Vec<_> =
            (0..given.levels).map(|level| region(aspect, level, given.level_offset(level))).collect();
        let mut texels = given.texels.clone();
        if !stencil.is_empty() {
            regions.push(region(stencil, 0, texels.len()));
            texels.resize(texels.len() + texels.len() / given.format.size(), 0);
        }
        let copied = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let (staging, aspects) = (Buffer::new(objects, &texels, copied)?, aspect | stencil);
        // SAFETY: The device takes such an image, and the memory meets its requirements.
        unsafe {
            let image =
                objects.keep(device.create_image(&info, None), ash::Device::destroy_image, "an image")?;
            let needs = device.get_image_memory_requirements(image);
            let memory = allocate(objects, needs, Default::default(), Default::default())?;
            device.bind_image_memory(image, memory, 0).to("bind memory")?;
            let info = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(view)
                .format(format)
                .subresource_range(whole_image(aspects));
            let view = objects.keep(
                device.create_image_view(&info, None),
                ash::Device::destroy_image_view,
                "a view",
            )?;
            Ok(Texture { view, is_written, staging, image, aspects, regions })
        }
    }

    pub fn upload(&self, commands: Commands<'_>) {
        let layout = vk::ImageLayout::GENERAL;
        commands.barrier(&[vk::ImageMemoryBarrier::default()
            .image(self.image)
            .new_layout(layout)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .subresource_range(whole_image(self.aspects))]);
        let Commands { device, buffer } = commands;
        // SAFETY: The regions lie within both, since the job's check held the texels to the size.
        unsafe {
            device.cmd_copy_buffer_to_image(buffer, self.staging.handle, self.image, layout, &self.regions)
        };
    }

    pub fn download(&self, Commands { device, buffer }: Commands<'_>) {
        if self.is_written {
            let layout = vk::ImageLayout::GENERAL;
            // SAFETY: As for `upload`.
            unsafe {
                device.cmd_copy_image_to_buffer(
                    buffer,
                    self.image,
                    layout,
                    self.staging.handle,
                    &self.regions,
                )
            };
        }
    }
}

fn fits(objects: &Objects, info: &vk::ImageCreateInfo<'_>) -> bool {
    let (adapter, vk::Extent3D { width, height, depth }) = (&objects.gpu.adapter, info.extent);
    let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, .. } = *info;
    // SAFETY: The device is this instance's.
    let limits = unsafe {
        let api = &adapter.instance.handle;
        api.get_physical_device_image_format_properties(
            adapter.handle,
            format,
            image_type,
            tiling,
            usage,
            flags,
        )
    };
    limits.is_ok_and(|limits| {
        width <= limits.max_extent.width
            && height <= limits.max_extent.height
            && depth <= limits.max_extent.depth
            && info.array_layers <= limits.max_array_layers
            && info.mip_levels <= limits.max_mip_levels.min(width.max(height).max(depth).ilog2() + 1)
    })
}

/// Vulkan's name for a format.
pub(super) fn format_of(format: Format) -> vk::Format {
    use vk::Format as F;
    let unsigned = match (format.width(), format.channels()) {
        _ if format.name() == ImageFormat::R11fG11fB10f => return F::B10G11R11_UFLOAT_PACK32,
        (8, 1) => F::R8_UINT,
        (8, 2) => F::R8G8_UINT,
        (8, _) => F::R8G8B8A8_UINT,
        (10, _) => F::A2B10G10R10_UINT_PACK32,
        (16, 1) => F::R16_UINT,
        (16, 2) => F::R16G16_UINT,
        (16, _) => F::R16G16B16A16_UINT,
        (32, 1) => F::R32_UINT,
        (32, 2) => F::R32G32_UINT,
        (32, _) => F::R32G32B32A32_UINT,
        _ => F::R64_UINT,
    };
    // The formats of one size are numbered alike: UNORM, SNORM, USCALED, SSCALED, UINT, SINT, SFLOAT.
    let distance = match format.numeric() {
        Numeric::Unorm => -4,
        Numeric::Snorm => -3,
        Numeric::Unsigned => 0,
        Numeric::Signed => 1,
        Numeric::Float => 2,
    };
    F::from_raw(unsigned.as_raw() + distance)
}
