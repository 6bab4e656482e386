//! A logical device, the objects that are made on it, and the running of commands.
//!
//! Handles are plain copies, and are valid while the [`Objects`] that made them lives. Work is never left
//! pending, so an object can be destroyed whenever the host has control.

use std::ffi::CString;
use std::rc::Rc;

use ash::prelude::VkResult;
use ash::vk;
use spirel_run::RunError;

use super::features::{Chain, Enabled};
use super::instance::Adapter;
use crate::Attempt;

pub(super) struct Gpu {
    pub device: ash::Device,
    pub enabled: Enabled,
    pub adapter: Rc<Adapter>,
}

impl Gpu {
    pub fn new(adapter: &Rc<Adapter>, enabled: Enabled) -> Result<Rc<Gpu>, RunError> {
        let names: Vec<CString> = enabled.extensions.iter().flat_map(|&name| CString::new(name)).collect();
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut features = Chain::of(&enabled.features);
        let mut info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        info.p_next = features.link();
        // SAFETY: The chain and the names outlive the call.
        let device = unsafe { adapter.instance.handle.create_device(adapter.handle, &info, None) };
        Ok(Rc::new(Gpu { device: device.to("create a device")?, enabled, adapter: adapter.clone() }))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: Whatever owns an object holds the device, so none is left.
        unsafe { self.device.destroy_device(None) };
    }
}

type Allocator<'a> = Option<&'a vk::AllocationCallbacks<'a>>;
type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// Owns objects, and destroys the newest first.
pub(super) struct Objects {
    pub gpu: Rc<Gpu>,
    destructors: Vec<Destructor>,
}

impl Objects {
    pub fn new(gpu: &Rc<Gpu>) -> Objects {
        Objects { gpu: gpu.clone(), destructors: Vec::new() }
    }

    /// Takes an object that was just `created` on this device. The error calls it `what`.
    pub fn keep<H: Copy + 'static>(
        &mut self,
        created: VkResult<H>,
        destroy: unsafe fn(&ash::Device, H, Allocator<'_>),
        what: &str,
    ) -> Result<H, RunError> {
        // SAFETY: It is destroyed once, on its own device, when no work is pending.
        self.keep_with(created, what, move |device, handle| unsafe { destroy(device, handle, None) })
    }

    /// The same for an object of an extension, which has its own function to destroy it.
    pub fn keep_with<H: Copy + 'static>(
        &mut self,
        created: VkResult<H>,
        what: &str,
        destroy: impl FnOnce(&ash::Device, H) + 'static,
    ) -> Result<H, RunError> {
        let handle = created.to(&format!("create {what}"))?;
        self.destructors.push(Box::new(move |device| destroy(device, handle)));
        Ok(handle)
    }

    /// Runs what `record` records, and waits for its end.
    pub fn submit(&mut self, record: impl FnOnce(Commands<'_>)) -> Result<(), RunError> {
        let gpu = self.gpu.clone();
        let (device, family) = (&gpu.device, gpu.adapter.queue_family);
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: The device has a queue of this family, which only this thread uses. The buffer is recorded
        // once, and has ended before its pool can be destroyed.
        unsafe {
            let pool = self.keep(
                device.create_command_pool(&info, None),
                ash::Device::destroy_command_pool,
                "a pool",
            )?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let buffers = device.allocate_command_buffers(&info).to("allocate commands")?;
            device.begin_command_buffer(buffers[0], &Default::default()).to("record commands")?;
            record(Commands { device, buffer: buffers[0] });
            device.end_command_buffer(buffers[0]).to("record commands")?;
            let (queue, work) =
                (device.get_device_queue(family, 0), vk::SubmitInfo::default().command_buffers(&buffers));
            device.queue_submit(queue, &[work], vk::Fence::null()).to("start the job")?;
            device.queue_wait_idle(queue).to("run the job")
        }
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy(&self.gpu.device));
    }
}

/// A command buffer that is being recorded.
#[derive(Clone, Copy)]
pub(super) struct Commands<'a> {
    pub device: &'a ash::Device,
    pub buffer: vk::CommandBuffer,
}

impl Commands<'_> {
    /// A full pipeline barrier: finishes all earlier commands, and makes their writes visible to later ones and to
    /// the host.
    pub fn barrier(self, transitions: &[vk::ImageMemoryBarrier<'_>]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        // SAFETY: No render pass outlasts the function that begins it.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.buffer,
                before,
                after,
                Default::default(),
                &[memory],
                &[],
                transitions,
            );
        }
    }
}
