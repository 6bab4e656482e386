//! Real Vulkan and OpenCL drivers, which are loaded at run time.
//!
//! A driver trusts its input. One that runs on the processor shares our memory, so an invalid module or an access out
//! of bounds could crash the program or change its results. A job is therefore validated and interpreted first.

use std::fmt;
use std::str::FromStr;

use spirel_device::{Api, Selector};
use spirel_run::{Cause, Executor, Interpreter};

use super::compare::{Comparer, Verdict};
use super::job::{Job, Outputs};
use super::options::RunOptions;
use crate::diagnostic::{Error, Result, Warning};
use crate::source::Source;

/// How far the interpreter follows a job that is meant for a device. It takes about a second.
const REHEARSAL_STEPS: u64 = 100_000_000;

/// Names a device. It is parsed from `vulkan` or `opencl`, perhaps with `:NAME` or `:INDEX`.
#[derive(Clone, Debug)]
pub struct DeviceSelector(Selector);

impl FromStr for DeviceSelector {
    type Err = Error;

    fn from_str(text: &str) -> Result<DeviceSelector> {
        text.parse()
            .map(DeviceSelector)
            .map_err(|error: <Selector as FromStr>::Err| Error::new("bad-argument", error.to_string()))
    }
}

/// An open driver.
///
/// ```no_run
/// let shader = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// let mut device = spirel::Device::open(&"vulkan".parse()?)?;
/// let job = spirel::Runner::new().prepare(&shader, None)?;
/// let outputs = job.run_on(&mut device, |warning| eprintln!("{warning}"))?;
/// # Ok::<(), spirel::Error>(())
/// ```
pub struct Device(spirel_device::Device);

impl Device {
    /// For each API: its word in a selector, and a description of each of its devices, or why it has none.
    pub fn list() -> impl Iterator<Item = (&'static str, Result<Vec<String>>)> {
        let describe = |api: Api| Ok(api.devices()?.iter().map(ToString::to_string).collect());
        Api::ALL.into_iter().map(move |api| (api.word(), describe(api)))
    }

    /// Opens the first device that `selector` names.
    pub fn open(selector: &DeviceSelector) -> Result<Device> {
        Ok(Device(selector.0.open()?))
    }

    /// How many invocations its subgroups have, if it tells.
    pub fn subgroup_size(&self) -> Option<u32> {
        self.0.description().subgroup_size
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.description().fmt(f)
    }
}

impl Job {
    /// Runs it on `device`, unless the interpreter finds undefined behaviour in it. `warn` is called before the driver
    /// starts, as that may never return.
    pub fn run_on(&self, device: &mut Device, mut warn: impl FnMut(Warning)) -> Result<Outputs> {
        let options: &RunOptions = &self.runner.options;
        options.validate(self.program.words(), true)?;
        let asked = self.written.as_ref().and_then(|written| written.file.subgroup_size);
        if let Some((asked, actual)) =
            asked.zip(device.subgroup_size()).filter(|(asked, actual)| asked != actual)
        {
            warn(Warning(format!("the job asks for subgroups of {asked}, and the device's have {actual}")));
        }
        let subgroup_size = device.subgroup_size().unwrap_or(self.interpreter.subgroup_size);
        let mut rehearsal = Interpreter { max_steps: REHEARSAL_STEPS, subgroup_size, ..self.interpreter };
        if !options.skip_validation
            && let Err(error) = rehearsal.execute(&self.program, &self.inputs)
        {
            if matches!(error.cause, Cause::UndefinedBehavior | Cause::OutOfBounds) {
                let help =
                    "the interpreter found this; --skip-validation gives the job to the device all the same";
                return Err(error.diagnostic.with_help(help).into());
            }
            warn(Warning(format!("the job was not fully checked for undefined behaviour: {error}")));
        }
        let mut outcome = device.0.execute(&self.program, &self.inputs).map_err(|error| error.diagnostic)?;
        outcome.drop_unchanged(&self.inputs);
        Ok(self.outputs(outcome, None))
    }
}

impl Comparer {
    /// As [`compare_sources`](Self::compare_sources), but `variant` runs on `device`.
    pub fn compare_on(&self, original: &Source, variant: &Source, device: &mut Device) -> Result<Verdict> {
        let subgroup_size = device.subgroup_size();
        self.compare_with(original, variant, Some(&mut device.0), subgroup_size)
    }
}
