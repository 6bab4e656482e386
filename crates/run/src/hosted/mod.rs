//! Runs a kernel's job on the compute shader that the kernel was compiled to.
//!
//! This is the work of an OpenCL host on top of Vulkan, and it knows only `NonSemantic.ClspvReflection`. `signature`
//! rebuilds the kernel's interface, against which a job file is read and its results are shown. [`Hosted::launch`] turns
//! such a job into the shader's, which any executor can run, and [`Hosted::outcome`] turns the result back.
//!
//! The shader takes a kernel's pointers and floats as plain words, which random numbers would never get right. So a
//! comparison generates the kernel's jobs, and launches those.

mod print;
mod signature;

use std::collections::BTreeMap;

use spirel_core::Result;
use spirel_core::grammar::ClspvReflection as Reflect;
use spirel_reflect::{KernelInput, contents};

use crate::generate::Generator;
use crate::job::{Format, Link, Numeric, Sampler, Wrap};
use crate::{Binding, Cause, Data, Job, Key, Outcome, Program, RunError, Setup};

/// The most bytes of a block or a buffer of its own that a module may ask for.
const MAX_BYTES: u32 = 1 << 26;

/// OpenCL's addressing modes, by their numbers in a `sampler_t`. The first leaves the choice open.
const WRAPS: [Wrap; 5] = [Wrap::Edge, Wrap::Edge, Wrap::Border, Wrap::Repeat, Wrap::Mirror];

/// A compute shader, seen as the kernel that it was.
pub struct Hosted {
    signature: Program,
    inputs: Vec<KernelInput>,
}

fn bad(problem: impl Into<String>) -> RunError {
    RunError::new(Cause::BadJob, problem)
}

/// Where an input is bound, or the buffer that its address leads to. `position` is its place among the inputs.
fn key_of(input: &KernelInput, position: usize) -> Key {
    let name = input.kind.to_string();
    match input.binding.map(|(set, binding)| Binding { set, binding, element: 0 }) {
        _ if name.contains("Pointer") => Key::Addressed(position as u32),
        None => Key::PushConstants,
        Some(at) if name.ends_with("Sampler") => Key::Sampler(at),
        Some(at) if name.ends_with("Image") || name.ends_with("TexelBuffer") => Key::Image(at),
        Some(at) => Key::Buffer(at),
    }
}

impl Hosted {
    /// Gives nothing unless the module describes the entry point of `shader` as a kernel.
    pub fn new(shader: &Program) -> Result<Option<Hosted>> {
        let mut inputs = spirel_reflect::kernel_inputs(&shader.binary()?);
        inputs.retain(|input| input.kernel.as_ref().is_none_or(|kernel| *kernel == shader.interface().name));
        if inputs.iter().all(|input| input.kind != Reflect::Kernel) {
            return Ok(None);
        }
        Ok(Some(Hosted { signature: signature::build(shader, &inputs)?, inputs }))
    }

    /// A kernel with the same arguments, and no code.
    pub fn signature(&self) -> &Program {
        &self.signature
    }

    /// Whether the module names the type of every argument. Otherwise their contents are only bytes.
    pub fn is_typed(&self) -> bool {
        self.inputs.iter().all(|input| !input.is_argument() || input.type_name.is_some())
    }

    /// `shader` as `job` specialises it, and the job for that.
    pub fn launch(
        &self,
        shader: &Program,
        job: &Job,
        subgroup_size: u32,
    ) -> Result<(Program, Job), RunError> {
        let (setup, mut job) = self.bind(shader, job, subgroup_size)?;
        let program = shader.binary().and_then(|binary| Program::new(&binary, &setup));
        let program = program.map_err(|error| bad(error.message()))?;
        pad(&program, &mut job);
        Ok((program, job))
    }

    /// A new job of the kernel, as one for `shader` with its size of workgroup, and the constants that a host would set.
    pub(crate) fn generate(
        &self,
        shader: &Program,
        generator: &mut Generator,
        subgroup_size: u32,
    ) -> Option<(Setup, Job)> {
        let mut job = generator.job(&self.signature);
        job.local_size = shader.interface().local_size.unwrap_or(job.local_size);
        let (setup, mut job) = self.bind(shader, &job, subgroup_size).ok()?;
        pad(shader, &mut job);
        generator.complete(shader, &mut job);
        Some((setup, job))
    }

    /// The shader's constants and resources for the kernel's `job`.
    fn bind(&self, shader: &Program, job: &Job, subgroup_size: u32) -> Result<(Setup, Job), RunError> {
        job.check(self.signature.interface())?;
        let mut launch = Launch {
            hosted: self,
            kernel: job,
            subgroup_size,
            setup: shader.setup().clone(),
            job: Job { size: job.size, robust: job.robust, ..Job::default() },
        };
        for (position, input) in self.inputs.iter().enumerate() {
            launch.provide(input, key_of(input, position))?;
        }
        let Launch { setup, job: mut result, .. } = launch;
        for link in &job.links {
            let [from, to] =
                [link.from, link.to].map(|key| self.buffers().find(|it| it.0 == key).map(|it| it.1));
            let (from, to) = from.zip(to).ok_or_else(|| bad("a link must join two buffers"))?;
            result.links.push(Link { from, to, ..*link });
        }
        Ok((setup, result))
    }

    /// Each argument that is a buffer or an image, with its key in the shader's job.
    fn buffers(&self) -> impl Iterator<Item = (Key, Key)> {
        let all = self.inputs.iter().enumerate().filter(|(_, input)| input.is_argument());
        let passed = all.filter(|(_, input)| !input.kind.to_string().contains("Pod"));
        passed.filter_map(|(position, input)| Some((Key::Argument(input.ordinal?), key_of(input, position))))
    }

    /// What the kernel's `job` leaves behind, given the outcome of its launch.
    pub fn outcome(&self, job: &Job, mut outcome: Outcome) -> Outcome {
        let mut all = std::mem::take(&mut outcome.resources);
        let is_printf = |input: &KernelInput| input.kind.to_string().starts_with("PrintfBuffer");
        if let Some(position) = self.inputs.iter().position(is_printf)
            && let Some(contents) = all.get(&key_of(&self.inputs[position], position))
        {
            outcome.printed = print::decode(&self.inputs, contents);
        }
        let restore = |(argument, key): (Key, Key)| {
            let (mut contents, length) = (all.remove(&key)?, job.resources.get(&argument)?.bytes().len());
            contents.bytes.truncate(length);
            contents.error_bound.truncate(length);
            Some((argument, contents))
        };
        outcome.resources = self.buffers().filter_map(restore).collect::<BTreeMap<_, _>>();
        outcome
    }
}

/// A shader reads whole words, and so may read the padding after a block or a buffer.
fn pad(shader: &Program, job: &mut Job) {
    let interface = shader.interface();
    for (&key, data) in &mut job.resources {
        if let Data::Bytes(bytes) = data {
            let least = interface.resource(key).map_or(0, |it| interface.types[it.ty].size.min(MAX_BYTES));
            bytes.resize(bytes.len().max(least as usize).max(1).next_multiple_of(4), 0);
        }
    }
}

struct Launch<'a> {
    hosted: &'a Hosted,
    kernel: &'a Job,
    subgroup_size: u32,
    setup: Setup,
    job: Job,
}

impl Launch<'_> {
    fn provide(&mut self, input: &KernelInput, key: Key) -> Result<(), RunError> {
        let (name, kernel) = (input.kind.to_string(), self.kernel);
        let unusable =
            || RunError::new(Cause::Unsupported, format!("the module's `{name}` cannot be provided"));
        let argument = || kernel.resources.get(&Key::Argument(input.ordinal?));
        if let Some(property) = name.strip_prefix("SpecConstant") {
            let values = self.grid(property).ok_or_else(unusable)?;
            self.setup.constants.extend(input.numbers.iter().copied().zip(values.map(u64::from)));
            return Ok(());
        }
        if let Some(property) = name.strip_prefix("PushConstant") {
            return self.place(
                input,
                self.grid(property).ok_or_else(unusable)?.map(u32::to_le_bytes).as_flattened(),
            );
        }
        let data = match (input.kind, argument(), &input.numbers[..]) {
            (Reflect::Kernel | Reflect::PropertyRequiredWorkgroupSize | Reflect::PrintfInfo, ..) => {
                return Ok(());
            }
            (Reflect::ArgumentWorkgroup, Some(data), &[id, size @ 1..=u32::MAX]) => {
                self.setup.constants.insert(id, data.bytes().len().div_ceil(size as usize).max(1) as u64);
                return Ok(());
            }
            (Reflect::NormalizedSamplerMaskPushConstant, Some(&Data::Sampler(sampler)), _) => {
                return self.place(input, &mask_of(sampler).to_le_bytes());
            }
            (_, Some(Data::Image(image)), _) if !input.is_argument() => {
                let [order, data_type] = channels(image.format).ok_or_else(unusable)?;
                return self
                    .place(input, &if name.contains("Order") { order } else { data_type }.to_le_bytes());
            }
            (_, Some(data), _) if name.contains("Pod") => return self.place(input, data.bytes()),
            (_, Some(&Data::Sampler(sampler)), _) => {
                let is_mask = |it: &KernelInput| {
                    it.kind == Reflect::NormalizedSamplerMaskPushConstant && it.ordinal == input.ordinal
                };
                Data::Sampler(Sampler {
                    unnormalized: sampler.unnormalized && !self.hosted.inputs.iter().any(is_mask),
                    ..sampler
                })
            }
            (_, Some(data), _) => data.clone(),
            (Reflect::LiteralSampler, _, &[mask]) => Data::Sampler(sampler_of(mask).ok_or_else(unusable)?),
            (_, _, &[size @ ..=MAX_BYTES]) if name.starts_with("PrintfBuffer") => {
                Data::Bytes(vec![0; size as usize])
            }
            _ => {
                let bytes = input.text.as_deref().and_then(|text| contents::decode(text, MAX_BYTES as usize));
                Data::Bytes(bytes.ok_or_else(unusable)?)
            }
        };
        self.job.resources.insert(key, data);
        if let (Key::Addressed(_), Some((offset, _))) = (key, input.range) {
            self.job.links.push(Link { from: block_of(input), offset, to: key });
            self.place(input, &[0; 8])?;
        }
        Ok(())
    }

    /// A property of the range of work-items, which is one region.
    fn grid(&self, property: &str) -> Option<[u32; 3]> {
        let (job, local) = (self.kernel, self.kernel.workgroup_size(self.hosted.signature.interface()));
        Some(match property {
            "GlobalOffset" | "RegionOffset" => job.global_offset,
            "RegionGroupOffset" => [0; 3],
            "GlobalSize" => [0, 1, 2].map(|axis| job.size[axis].saturating_mul(local[axis])),
            "WorkgroupSize" | "EnqueuedLocalSize" => local,
            "NumWorkgroups" => job.size,
            "WorkDim" => [job.dimensions; 3],
            "SubgroupMaxSize" => [self.subgroup_size; 3],
            _ => return None,
        })
    }

    /// Writes `bytes` to the input's range of its block.
    fn place(&mut self, input: &KernelInput, bytes: &[u8]) -> Result<(), RunError> {
        let range = input.range.filter(|&(offset, size)| offset.saturating_add(size) <= MAX_BYTES);
        let (offset, size) =
            range.ok_or_else(|| bad(format!("the module's `{}` is out of range", input.kind)))?;
        let (start, length) = (offset as usize, bytes.len().min(size as usize));
        if let Data::Bytes(block) =
            self.job.resources.entry(block_of(input)).or_insert(Data::Bytes(Vec::new()))
        {
            block.resize(block.len().max(start + size as usize), 0);
            block[start..][..length].copy_from_slice(&bytes[..length]);
        }
        Ok(())
    }
}

fn block_of(input: &KernelInput) -> Key {
    input
        .binding
        .map_or(Key::PushConstants, |(set, binding)| Key::Buffer(Binding { set, binding, element: 0 }))
}

fn sampler_of(mask: u32) -> Option<Sampler> {
    let wrap = *WRAPS.get(mask as usize >> 1 & 7)?;
    Some(Sampler { unnormalized: mask & 1 == 0, wrap, linear: mask & 0x20 != 0, ..Sampler::default() })
}

fn mask_of(sampler: Sampler) -> u32 {
    let addressing = WRAPS.iter().rposition(|&wrap| wrap == sampler.wrap).unwrap_or(0) as u32;
    u32::from(!sampler.unnormalized) | addressing << 1 | 0x10 << u32::from(sampler.linear)
}

/// OpenCL's channel order and channel data type.
fn channels(format: Format) -> Option<[u32; 2]> {
    let order = *[0x10B0, 0x10B2, 0x10B4, 0x10B5].get(format.channels() - 1)?;
    let (first, widths): (u32, &[u8]) = match format.numeric() {
        Numeric::Snorm => (0x10D0, &[8, 16]),
        Numeric::Unorm => (0x10D2, &[8, 16]),
        Numeric::Signed => (0x10D7, &[8, 16, 32]),
        Numeric::Unsigned => (0x10DA, &[8, 16, 32]),
        Numeric::Float => (0x10DD, &[16, 32]),
    };
    Some([order, first + widths.iter().position(|&width| width == format.width())? as u32])
}
