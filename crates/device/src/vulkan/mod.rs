//! Runs shaders through Vulkan.
//!
//! Each program gets a logical device of its own, with robust access and just the features that it needs. So a driver, or the
//! validation layer, would notice one that the analysis of needs had missed.
//!
//! `instance` loads Vulkan, `features` chooses what to enable, `matrices` checks cooperative matrices, and `gpu` owns a logical
//! device and its objects. `pipeline` compiles a program, and `bindings` gives it a job, in the buffers and textures of `memory`, with
//! `sampling` to tell how each sampler is used. `companions` completes the pipeline, of `stages`: for a fragment shader,
//! `vertex` writes the stage before it, and `frame` captures its outputs. `alone` runs a stage before the rasteriser, and `rays` a
//! ray stage, in a `scene`. `instrument` brings back their outputs, and what any shader prints. `draw` runs whole graphics pipelines.

mod alone;
mod bindings;
mod companions;
mod draw;
mod features;
mod frame;
mod gpu;
mod instance;
mod instrument;
mod matrices;
mod memory;
mod pipeline;
mod rays;
mod sampling;
mod scene;
mod stages;
mod vertex;

use std::rc::Rc;

use ash::vk;
use spirel_core::Diagnostic;
use spirel_run::{Executor, Interface, Job, Outcome, Program, RunError, Setup, Stage};

use self::bindings::Bound;
use self::companions::Companions;
use self::frame::Frame;
use self::gpu::{Commands, Objects};
use self::instance::{Adapter, Instance};
use self::pipeline::Pipeline;
use crate::recent::Recent;
use crate::{Attempt, Audit, Description, lacks, unsupported};

pub(crate) fn devices() -> Result<Vec<Description>, Diagnostic> {
    Ok(Instance::new(None)?
        .adapters()?
        .iter()
        .map(|adapter| adapter.describe(features::is_robust(adapter)))
        .collect())
}

pub(crate) struct Driver {
    built: Recent<(Vec<u32>, Setup, u32), Pipeline>,
    adapter: Rc<Adapter>,
}

impl Driver {
    /// Opens the device at this position among [`devices`].
    pub fn open(index: usize, audit: Option<Audit>) -> Result<Driver, Diagnostic> {
        let adapter = Instance::new(audit)?.adapters()?.into_iter().nth(index);
        Ok(Driver {
            built: Recent::new(),
            adapter: Rc::new(adapter.ok_or("it is gone").to("find the device")?),
        })
    }
}

impl Executor for Driver {
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError> {
        let (interface, limits) = (program.interface(), &self.adapter.properties.limits);
        let greatest = match interface.stage {
            Stage::Compute => limits.max_compute_work_group_count,
            Stage::Fragment => Frame::greatest_size(limits),
            Stage::Task | Stage::Mesh if job.units() <= draw::MAX_COUNT as usize => [draw::MAX_COUNT; 3],
            stage if stage.is_ray_tracing() => rays::greatest_size(&self.adapter, job)?,
            Stage::Kernel => return Err(unsupported("Vulkan runs no kernel: use an OpenCL device")),
            _ => [draw::MAX_COUNT, 1, 1],
        };
        check_size(job, greatest)?;
        let key = (program.words().to_vec(), program.setup().clone(), job.patch_vertices);
        let pipeline = &*self.built.get(key, || Pipeline::new(&self.adapter, program, job.patch_vertices))?;
        if let Some(Audit { withheld: Some(feature), .. }) = self.adapter.instance.audit {
            // Running the job would be undefined: without addresses, it writes through null pointers.
            return Err(lacks(feature));
        }

        run(&mut Objects::new(pipeline.gpu()), pipeline, interface, job, |commands, frame| {
            let Commands { device, buffer } = commands;
            match (frame, &pipeline.companions, job.size) {
                (_, Companions::Surroundings(surroundings), size) => {
                    surroundings.draw(&self.adapter, commands, size)
                }
                (Some(frame), ..) => {
                    // SAFETY: The vertex shader that feeds the fragments has no attributes.
                    frame.draw(commands, 2.0, || unsafe { device.cmd_draw(buffer, 3, 1, 0, 0) })
                }
                // SAFETY: A compute pipeline and its descriptors are bound, and the size is within the limit.
                (None, _, [x, y, z]) => unsafe { device.cmd_dispatch(buffer, x, y, z) },
            }
        })
    }
}

impl crate::Driver for Driver {
    fn draw(&mut self, stages: &[&[u32]], count: u32, job: &Job) -> Result<Outcome, RunError> {
        check_size(job, Frame::greatest_size(&self.adapter.properties.limits))?;
        draw::draw(&self.adapter, stages, count, job)
    }

    fn trace(&mut self, stages: &[&[u32]], job: &Job) -> Result<Outcome, RunError> {
        check_size(job, [draw::MAX_COUNT, 1, 1])?;
        rays::trace(&self.adapter, stages, job)
    }
}

fn check_size(job: &Job, greatest: [u32; 3]) -> Result<(), RunError> {
    match job.size.iter().zip(greatest).all(|(length, greatest)| (1..=greatest).contains(length)) {
        true => Ok(()),
        false => Err(lacks(format!("room for a size of {:?}: it takes {greatest:?} at most", job.size))),
    }
}

/// Binds a job, runs its rays or else the dispatch or the render pass that `launch` records, and collects the results.
fn run(
    objects: &mut Objects,
    pipeline: &Pipeline,
    interface: &Interface,
    job: &Job,
    launch: impl FnOnce(Commands<'_>, Option<&Frame<'_>>),
) -> Result<Outcome, RunError> {
    let bound = Bound::new(objects, pipeline, interface, job)?;
    let frame = pipeline.drawing.as_ref().map(|drawing| Frame::new(objects, drawing, job)).transpose()?;
    let textures = || bound.textures().chain(frame.iter().flat_map(Frame::textures));
    objects.submit(|commands| {
        textures().for_each(|texture| texture.upload(commands));
        commands.barrier(&[]);
        bound.bind(commands, pipeline);
        match &bound.table {
            Some(table) => table.launch(commands, job.size),
            None => launch(commands, frame.as_ref()),
        }
        commands.barrier(&[]);
        textures().for_each(|texture| texture.download(commands));
        commands.barrier(&[]);
    })?;

    let mut outcome = Outcome { resources: bound.results(job), ..Outcome::default() };
    if let Some(frame) = frame {
        frame.collect(&mut outcome);
    }
    if let Some((shader, buffer)) = pipeline.instrumented.as_ref().zip(bound.log.as_ref()) {
        shader.collect(buffer.bytes(), interface, job, &mut outcome)?;
    }
    Ok(outcome)
}

/// The first level and layer of an image, and all that follow.
fn whole_image(aspect_mask: vk::ImageAspectFlags) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(aspect_mask)
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS)
}
