//! Builds an acceleration structure with real geometry, by which a ray stage is invoked or the interpreter's rays are checked.
//!
//! Each hit becomes one instance: its triangle, or the box around that. A real ray meets only what it is
//! aimed at, and in any order, so only a test that has seen to both can use a job's hits.

use ash::khr::acceleration_structure::Device as Api;
use ash::vk::{
    self, AccelerationStructureTypeKHR as Level, BufferUsageFlags as Usage, GeometryFlagsKHR as Geometry,
};
use spirel_run::RunError;
use spirel_run::job::Hit;

use super::gpu::Objects;
use super::memory::Buffer;

/// The features that building takes.
pub(super) const FEATURES: [&str; 2] = ["accelerationStructure", "bufferDeviceAddress"];

/// No device asks for a greater alignment of scratch memory.
const SCRATCH_ALIGNMENT: u64 = 256;

pub(super) fn build(objects: &mut Objects, hits: &[Hit]) -> Result<vk::AccelerationStructureKHR, RunError> {
    let api = Api::new(&objects.gpu.adapter.instance.handle, &objects.gpu.device);
    let mut instances = Vec::new();
    for hit in hits {
        let (geometry, mut data) = (vk::AccelerationStructureGeometryKHR::default(), Default::default());
        let ty = describe(objects, hit, &mut data)?;
        let flags = if hit.opaque { Geometry::OPAQUE } else { Geometry::NO_DUPLICATE_ANY_HIT_INVOCATION };
        let geometry = geometry.geometry_type(ty).geometry(data).flags(flags);
        let bottom = structure(objects, &api, Level::BOTTOM_LEVEL, geometry, 1)?;
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(bottom);
        // SAFETY: The structure is this device's.
        let address = unsafe { api.get_acceleration_structure_device_address(&info) };
        // The words of a `VkAccelerationStructureInstanceKHR`, whose matrix goes row by row.
        instances.extend((0..12).map(|at| hit.object_to_world[at % 4][at / 4].to_bits()));
        instances.extend([hit.custom_index | u32::from(hit.mask) << 24, hit.record_offset]);
        instances.extend([address as u32, (address >> 32) as u32]);
    }
    let instances =
        vk::AccelerationStructureGeometryInstancesDataKHR::default().data(input(objects, &instances)?);
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
    structure(objects, &api, Level::TOP_LEVEL, geometry, hits.len() as u32)
}

fn input(
    objects: &mut Objects,
    words: &[impl bytemuck::Pod],
) -> Result<vk::DeviceOrHostAddressConstKHR, RunError> {
    let usage = Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
    Ok(vk::DeviceOrHostAddressConstKHR {
        device_address: Buffer::new(objects, bytemuck::cast_slice(words), usage)?.address,
    })
}

/// Puts the primitive of `hit` on the device and into `data`, and gives its kind.
fn describe(
    objects: &mut Objects,
    hit: &Hit,
    data: &mut vk::AccelerationStructureGeometryDataKHR<'_>,
) -> Result<vk::GeometryTypeKHR, RunError> {
    if hit.procedural {
        let corner = |pick: fn(f32, f32) -> f32| {
            [0, 1, 2].map(|axis| hit.vertices.iter().map(|vertex| vertex[axis]).fold(f32::NAN, pick))
        };
        let corners = input(objects, &[corner(f32::min), corner(f32::max)].concat())?;
        data.aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(corners).stride(24);
        return Ok(vk::GeometryTypeKHR::AABBS);
    }
    data.triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(input(objects, hit.vertices.as_flattened())?)
        .vertex_stride(12)
        .max_vertex(2)
        .index_type(vk::IndexType::NONE_KHR);
    Ok(vk::GeometryTypeKHR::TRIANGLES)
}

/// Creates and builds a structure of `count` primitives or instances.
fn structure(
    objects: &mut Objects,
    api: &Api,
    level: Level,
    geometry: vk::AccelerationStructureGeometryKHR<'_>,
    count: u32,
) -> Result<vk::AccelerationStructureKHR, RunError> {
    let (geometries, mut sizes) = ([geometry], vk::AccelerationStructureBuildSizesInfoKHR::default());
    let build = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(&geometries);
    // SAFETY: The device has the feature. Both buffers have the sizes that it asked for, and the geometry's data
    // lives as long as `objects`.
    unsafe {
        api.get_acceleration_structure_build_sizes(
            vk::AccelerationStructureBuildTypeKHR::DEVICE,
            &build,
            &[count],
            &mut sizes,
        );
        let size = sizes.acceleration_structure_size;
        let storage =
            Buffer::new(objects, &vec![0; size as usize], Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let scratch = vec![0; (sizes.build_scratch_size + SCRATCH_ALIGNMENT) as usize];
        let scratch = Buffer::new(objects, &scratch, Usage::STORAGE_BUFFER)?.address;
        let info =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle).size(size).ty(level);
        let owner = api.clone();
        let handle = objects.keep_with(
            api.create_acceleration_structure(&info, None),
            "a scene",
            move |_, handle| {
                owner.destroy_acceleration_structure(handle, None);
            },
        )?;
        let scratch =
            vk::DeviceOrHostAddressKHR { device_address: scratch.next_multiple_of(SCRATCH_ALIGNMENT) };
        let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
        objects.submit(|commands| {
            let build = build.dst_acceleration_structure(handle).scratch_data(scratch);
            api.cmd_build_acceleration_structures(commands.buffer, &[build], &[&[range]]);
            commands.barrier(&[]);
        })?;
        Ok(handle)
    }
}
