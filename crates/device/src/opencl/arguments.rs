//! Gives a kernel its arguments, and reads back those that it may have changed.

use std::ffi::c_void;
use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{self as cl, ClMem};
use opencl3::types::CL_BLOCKING;
use spirel_core::grammar::Dim;
use spirel_run::job::{Format, Image, Sampler, Wrap};
use spirel_run::types::ImageType;
use spirel_run::{Data, Interface, Job, Key, Resource, Role, RunError};

use crate::{Attempt, lacks};

const COPIED: cl::cl_mem_flags = cl::CL_MEM_READ_WRITE | cl::CL_MEM_COPY_HOST_PTR;

/// What must live while the kernel runs.
pub(super) enum Argument {
    Value,
    Buffer { buffer: cl::Buffer<u8>, is_writable: bool },
    Image { image: cl::Image, region: [usize; 3] },
    Sampler { _sampler: cl::Sampler },
}

impl Argument {
    /// `job` must have passed its check.
    pub fn bind(
        context: &Context,
        kernel: &Kernel,
        interface: &Interface,
        resource: &Resource,
        job: &Job,
    ) -> Result<Argument, RunError> {
        let Key::Argument(position) = resource.key else { return Err(lacks(resource.label())) };
        let set = |size: usize, value: *const c_void| {
            // SAFETY: Each caller gives `size` bytes, or null for local memory and for a null buffer.
            let result = unsafe { set_kernel_arg(kernel.get(), position, size, value) };
            result.map_err(ClError).to(&format!("take {}", resource.label()))
        };
        let set_handle = |handle: *mut c_void| set(size_of_val(&handle), (&raw const handle).cast());
        let data = &job.resources[&resource.key];
        let bytes = data.bytes();
        match (resource.role, data) {
            (Role::Image { ty, .. }, Data::Image(given)) => {
                let (image, region) = image(context, ty, given)?;
                set_handle(image.get())?;
                return Ok(Argument::Image { image, region });
            }
            (_, &Data::Sampler(given)) => {
                let sampler = sampler(context, given)?;
                set_handle(sampler.get())?;
                return Ok(Argument::Sampler { _sampler: sampler });
            }
            (Role::Value, _) => set(interface.types[resource.ty].size as usize, bytes.as_ptr().cast())?,
            (Role::Local, _) => set(bytes.len().max(1), ptr::null())?,
            _ if bytes.is_empty() => set_handle(ptr::null_mut())?,
            (role, _) => {
                // SAFETY: The driver only copies from the pointer, and it copies `bytes.len()` bytes.
                let buffer = unsafe {
                    cl::Buffer::create(context, COPIED, bytes.len(), bytes.as_ptr().cast_mut().cast())
                };
                let buffer = buffer.to("create a buffer")?;
                set_handle(buffer.get())?;
                return Ok(Argument::Buffer { buffer, is_writable: role == Role::Storage });
            }
        }
        Ok(Argument::Value)
    }

    /// Its contents, if they may have changed. `length` is that of the bytes from which it was made.
    pub fn read(&self, queue: &CommandQueue, length: usize) -> Result<Option<Vec<u8>>, RunError> {
        let mut bytes = vec![0; length];
        let read = match self {
            // SAFETY: The read blocks, so it ends while `bytes` is borrowed.
            Self::Buffer { buffer, is_writable: true } => unsafe {
                queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[])
            },
            // SAFETY: The read blocks, and the region is the whole image, which has `length` bytes.
            Self::Image { image, region } => unsafe {
                let (origin, to) = ([0; 3], bytes.as_mut_ptr().cast());
                queue.enqueue_read_image(image, CL_BLOCKING, origin.as_ptr(), region.as_ptr(), 0, 0, to, &[])
            },
            _ => return Ok(None),
        };
        read.to("read a result")?;
        Ok(Some(bytes))
    }
}

/// An image, and the region that covers it.
fn image(context: &Context, ty: ImageType, image: &Image) -> Result<(cl::Image, [usize; 3]), RunError> {
    let ([width, height, depth], layers) = (image.size.map(|length| length as usize), image.layers as usize);
    let (image_type, region) = match (ty.dim, ty.arrayed) {
        _ if image.levels > 1 || ty.multisampled || ty.depth => {
            return Err(lacks("images with levels, samples or depths"));
        }
        (Dim::Dim1D, false) => (cl::CL_MEM_OBJECT_IMAGE1D, [width, 1, 1]),
        (Dim::Dim1D, true) => (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, [width, layers, 1]),
        (Dim::Dim2D, false) => (cl::CL_MEM_OBJECT_IMAGE2D, [width, height, 1]),
        (Dim::Dim2D, true) => (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, [width, height, layers]),
        (Dim::Dim3D, false) => (cl::CL_MEM_OBJECT_IMAGE3D, [width, height, depth]),
        (dim, _) => return Err(lacks(format!("{dim} images"))),
    };
    let format = format(image.format).ok_or_else(|| lacks(format!("the format {}", image.format.name())))?;
    let description = cl::cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: layers,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    };
    let texels = image.texels.as_ptr().cast_mut().cast();
    // SAFETY: The driver only copies from the pointer, and the job's check held the texels to the size.
    let created = unsafe { cl::Image::create(context, COPIED, &format, &description, texels) };
    Ok((created.to("create an image")?, region))
}

/// The API numbers both parts in the order that SPIR-V does.
fn format(format: Format) -> Option<cl::cl_image_format> {
    let (order, ty) = format.in_opencl()?;
    Some(cl::cl_image_format {
        image_channel_order: cl::CL_R + order.0,
        image_channel_data_type: cl::CL_SNORM_INT8 + ty.0,
    })
}

fn sampler(context: &Context, sampler: Sampler) -> Result<cl::Sampler, RunError> {
    let addressing = match sampler.wrap {
        Wrap::Repeat => cl::CL_ADDRESS_REPEAT,
        Wrap::Mirror => cl::CL_ADDRESS_MIRRORED_REPEAT,
        Wrap::Edge => cl::CL_ADDRESS_CLAMP_TO_EDGE,
        Wrap::Border => cl::CL_ADDRESS_CLAMP,
    };
    let filter = if sampler.linear { cl::CL_FILTER_LINEAR } else { cl::CL_FILTER_NEAREST };
    cl::Sampler::create(context, (!sampler.unnormalized).into(), addressing, filter).to("create a sampler")
}
