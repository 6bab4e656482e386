//! Runs kernels through OpenCL. `arguments` binds what they take.

mod arguments;

use std::ffi::c_void;
use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::kernel::Kernel;
use opencl3::platform::{Platform, get_platforms};
use spirel_core::Diagnostic;
use spirel_run::types::Scalar;
use spirel_run::{Cause, Contents, Executor, Job, Outcome, Program, RunError, Setup, Stage};

use self::arguments::Argument;
use crate::recent::Recent;
use crate::{Attempt, Description};

/// Each device that takes SPIR-V, with its platform.
fn find() -> Result<Vec<(Platform, Device)>, Diagnostic> {
    let platforms = match get_platforms() {
        Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => {
            return Err(Diagnostic::new("no-device", "the OpenCL loader is not installed")
                .with_help("install it (`ocl-icd-libopencl1` on Debian), and a driver that takes SPIR-V"));
        }
        // With no driver, the loader gives an error and not an empty list.
        platforms => platforms.unwrap_or_default(),
    };
    let mut found = Vec::new();
    for platform in platforms {
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter();
        let takes_spirv = |device: &Device| device.il_version().is_ok_and(|forms| forms.contains("SPIR-V"));
        found.extend(devices.map(Device::new).filter(takes_spirv).map(|device| (platform, device)));
    }
    if found.is_empty() {
        return Err(Diagnostic::new("no-device", "no OpenCL device takes SPIR-V")
            .with_help("install a driver that does; Intel's CPU runtime and PoCL need no GPU"));
    }
    Ok(found)
}

pub(crate) fn devices() -> Result<Vec<Description>, Diagnostic> {
    let describe = |(platform, device): (Platform, Device)| {
        let version = device.version().unwrap_or_default();
        Description {
            name: device.name().unwrap_or_default().trim().into(),
            driver: [platform.name(), device.driver_version()].map(Result::unwrap_or_default).join(" "),
            version: version.split(' ').take(2).collect::<Vec<_>>().join(" "),
            subgroup_size: None,
            is_robust: false,
        }
    };
    Ok(find()?.into_iter().map(describe).collect())
}

pub(crate) struct Driver {
    built: Recent<(Vec<u32>, Setup), Kernel>,
    queue: CommandQueue,
    context: Context,
}

impl Driver {
    /// Opens the device at this position among [`devices`].
    pub fn open(index: usize) -> Result<Driver, Diagnostic> {
        let (_, device) = *find()?.get(index).ok_or("it is gone").to("find the device")?;
        let context = Context::from_device(&device).to("create a context")?;
        let queue = CommandQueue::create_default(&context, 0).to("create a queue")?;
        Ok(Driver { built: Recent::new(), queue, context })
    }
}

fn build(context: &Context, program: &Program) -> Result<Kernel, RunError> {
    let (interface, module) = (program.interface(), bytemuck::cast_slice(program.words()));
    let mut built = opencl3::program::Program::create_from_il(context, module).to("read the module")?;
    for constant in interface.constants.iter().filter(|one| program.setup().constants.contains_key(&one.id)) {
        let size = if constant.scalar == Scalar::Bool { 1 } else { constant.scalar.size() as usize };
        let bytes = constant.bits.to_le_bytes();
        // SAFETY: No scalar is larger than `bytes`.
        unsafe { built.set_specialization_constant(constant.id, size, bytes.as_ptr().cast::<c_void>()) }
            .to("set a specialisation constant")?;
    }
    let device = context.default_device();
    built.build(&[device], "").to("compile the module").map_err(|stop| {
        let log = built.get_build_log(device).unwrap_or_default();
        RunError { diagnostic: stop.diagnostic.with_notes(log.trim_end().lines()), ..stop }
    })?;
    // A kernel keeps its program alive.
    Kernel::create(&built, &interface.name).to("find the kernel")
}

impl Executor for Driver {
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError> {
        let interface = program.interface();
        if interface.stage != Stage::Kernel {
            return Err(RunError::new(Cause::Unsupported, "OpenCL runs only kernels, and this is a shader"));
        }
        if !job.links.is_empty() {
            return Err(RunError::new(
                Cause::Unsupported,
                "an OpenCL buffer has no address for a link to hold",
            ));
        }
        let key = (program.words().to_vec(), program.setup().clone());
        let kernel = self.built.get(key, || build(&self.context, program))?;
        let mut arguments = Vec::new();
        for resource in &interface.resources {
            let argument = Argument::bind(&self.context, kernel, interface, resource, job)?;
            arguments.push((resource.key, argument));
        }

        let [groups, local, offset] =
            [job.size, job.workgroup_size(interface), job.global_offset].map(|axes| axes.map(|n| n as usize));
        let global = [0, 1, 2].map(|axis| groups[axis].saturating_mul(local[axis]));
        // The interpreter runs every axis, whatever number of dimensions the job gives.
        let used = global.iter().rposition(|&length| length > 1).map_or(1, |axis| axis as u32 + 1);
        let dimensions = job.dimensions.clamp(used, 3);
        let offset = if offset == [0; 3] { ptr::null() } else { offset.as_ptr() };
        // SAFETY: Each array has three lengths, and every argument is bound and lives until the queue is empty.
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                dimensions,
                offset,
                global.as_ptr(),
                local.as_ptr(),
                &[],
            )
        }
        .to("start the kernel")?;
        self.queue.finish().to("run the kernel")?;

        let mut outcome = Outcome::default();
        for (key, argument) in arguments {
            let bytes = argument.read(&self.queue, job.resources[&key].bytes().len())?;
            outcome.resources.extend(bytes.map(|bytes| (key, Contents::exact(bytes))));
        }
        Ok(outcome)
    }
}
