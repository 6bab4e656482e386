//! Runs jobs on real drivers.
//!
//! A [`Selector`] names a device, and opening it gives a [`Device`], which is an [`Executor`] like the
//! interpreter. The loaders are opened only then, so nothing else in Spirel needs them.
//!
//! This crate has `unsafe`. It upholds the rules of the APIs, but a driver trusts a module to be valid and free of
//! undefined behaviour, and one that runs on the processor shares its caller's memory. So users' jobs go through an
//! [`Isolation`], which opens the device in a child process. That contains a crash or a hang, but is no sandbox.
//!
//! `select` finds devices, `opencl` runs kernels, `vulkan` runs shaders, and `recent` keeps what they compiled.
//! `isolated` sends jobs to a [`worker`].
//!
//! This crate is internal to Spirel: its API may change in any release.

mod isolated;
mod opencl;
mod recent;
mod select;
mod vulkan;
pub mod worker;

use std::fmt::Display;
use std::sync::{Arc, Mutex};

pub use isolated::{Isolation, serve};
pub use select::{Api, Description, Selector};
use spirel_run::{Cause, Executor, Job, Outcome, Program, RunError};

/// An open device.
pub struct Device {
    description: Description,
    driver: Box<dyn Driver>,
}

/// What a device does in one API.
trait Driver: Executor {
    fn draw(&mut self, _stages: &[&[u32]], _count: u32, _job: &Job) -> Result<Outcome, RunError> {
        Err(lacks("graphics pipelines"))
    }

    fn trace(&mut self, _stages: &[&[u32]], _job: &Job) -> Result<Outcome, RunError> {
        Err(lacks("ray-tracing pipelines"))
    }
}

impl Driver for opencl::Driver {}

impl Device {
    /// Which one it is.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Draws with a whole graphics or mesh pipeline, and gives what a fragment job of the same size would.
    ///
    /// Each of `stages` is a module with one entry point, and they must match. Only the vertex and the fragment shader
    /// may use resources, which `job` gives together with the inputs of each vertex. `count` is the number of vertices,
    /// of which three make a triangle or a patch, or else of task or mesh workgroups.
    pub fn draw(&mut self, stages: &[&[u32]], count: u32, job: &Job) -> Result<Outcome, RunError> {
        self.driver.draw(stages, count, job)
    }

    /// Runs a whole ray-tracing pipeline, in which each of the job's hits is real geometry that rays must be aimed at.
    ///
    /// Each of `stages` is a module with one entry point, and each is of another stage. The first generates the rays, and the
    /// others may use only the descriptors that it does. Only it may trace, and only with the first record of each kind.
    pub fn trace(&mut self, stages: &[&[u32]], job: &Job) -> Result<Outcome, RunError> {
        self.driver.trace(stages, job)
    }
}

impl Executor for Device {
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError> {
        job.check(program.interface())?;
        if job.size.contains(&0) || job.workgroup_size(program.interface()).contains(&0) {
            return Err(RunError::new(Cause::BadJob, "the job has no invocations"));
        }
        if job.robust && !self.description.is_robust {
            return Err(lacks("robustBufferAccess2, which a robust job needs"));
        }
        self.driver.execute(program, job)
    }
}

/// Runs a Vulkan device under the validation layer, for checks of Spirel itself. Clones share their list of errors.
#[derive(Clone, Default)]
pub struct Audit {
    withheld: Option<&'static str>,
    builds_scenes: bool,
    complaints: Arc<Mutex<Vec<String>>>,
}

impl Audit {
    /// An audit that never enables this feature, to show that the layer would notice. It compiles a program, but runs
    /// no job.
    pub fn withholding(feature: &'static str) -> Audit {
        Audit { withheld: Some(feature), ..Audit::default() }
    }

    /// An audit in which each of a compute job's hits is real geometry, at which the job must aim its rays.
    pub fn with_scenes() -> Audit {
        Audit { builds_scenes: true, ..Audit::default() }
    }

    /// The layer's errors since the last call, each starting with the name of its rule.
    pub fn complaints(&self) -> Vec<String> {
        self.complaints.lock().map(|mut complaints| std::mem::take(&mut *complaints)).unwrap_or_default()
    }
}

/// The error for a job that cannot be run on a device.
fn unsupported(problem: impl Into<String>) -> RunError {
    RunError::new(Cause::Unsupported, problem)
}

/// The error for something that this device, or its API, does not have.
fn lacks(what: impl Display) -> RunError {
    unsupported(format!("the device lacks {what}"))
}

/// Converts a driver's error into a [`RunError`].
trait Attempt<T> {
    /// `aim` completes "the driver failed to".
    fn to(self, aim: &str) -> Result<T, RunError>;
}

impl<T, E: Display> Attempt<T> for Result<T, E> {
    fn to(self, aim: &str) -> Result<T, RunError> {
        self.map_err(|error| RunError::new(Cause::Device, format!("the driver failed to {aim}: {error}")))
    }
}
