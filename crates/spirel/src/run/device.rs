//! Real Vulkan and OpenCL drivers, which are loaded at run time.
//!
//! A driver trusts its input. So a job is validated and interpreted first, and the driver runs in a child process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use spirel_device::{Api, Selector};
use spirel_run::{Cause, Executor, Interpreter};

use super::SubgroupSize;
use super::compare::{Comparer, Verdict};
use super::job::{Job, Outputs};
use super::options::RunOptions;
use crate::diagnostic::{Error, Result, Warning};
use crate::host::{Host, SharedHost};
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

/// The child process in which a driver runs, so that its crash or hang is an error with the code `device`.
///
/// The child is the `spirel` command, or a program of your own that calls [`Device::serve`]:
///
/// ```no_run
/// if std::env::args().nth(1).as_deref() == Some("--serve-driver") {
///     return Ok(spirel::Device::serve()?);
/// }
/// let isolation = spirel::Isolation::command(std::env::current_exe()?, ["--serve-driver"]);
/// let device = spirel::Device::open(&"vulkan".parse()?, &isolation)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Isolation(spirel_device::Isolation);

impl Isolation {
    /// The default of [`timeout`](Self::timeout).
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

    /// Uses the `spirel` command at `path`, which must be of this release.
    pub fn spirel(path: impl Into<PathBuf>) -> Isolation {
        Isolation::command(path, ["devices", "--serve"])
    }

    /// Uses `program`, which must call [`Device::serve`] when it is given `arguments`.
    pub fn command(
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Isolation {
        Isolation(spirel_device::Isolation {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            timeout: Isolation::DEFAULT_TIMEOUT,
            cancel: Default::default(),
        })
    }

    /// Sets how long the driver may take to compile and run one job.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// Lets `host` cancel a job, which stops the child.
    #[must_use]
    pub fn host(mut self, host: impl Host + 'static) -> Self {
        self.0.cancel = SharedHost::new(host).cancel();
        self
    }
}

/// An open driver.
///
/// ```no_run
/// let shader = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// let mut device = spirel::Device::open(&"vulkan".parse()?, &spirel::Isolation::spirel("spirel"))?;
/// let job = spirel::Runner::new().prepare(&shader, None)?;
/// let outputs = job.run_on(&mut device, |warning| eprintln!("{warning}"))?;
/// # Ok::<(), spirel::Error>(())
/// ```
pub struct Device(spirel_device::Device);

impl Device {
    /// For each API: its word in a selector, and a description of each of its devices, or why it has none.
    pub fn list(isolation: &Isolation) -> impl Iterator<Item = (&'static str, Result<Vec<String>>)> {
        let describe = |api: Api| Ok(isolation.0.devices(api)?.iter().map(ToString::to_string).collect());
        Api::ALL.into_iter().map(move |api| (api.word(), describe(api)))
    }

    /// Opens the first device that `selector` names, in a child process. After a crash, the next job starts another.
    pub fn open(selector: &DeviceSelector, isolation: &Isolation) -> Result<Device> {
        Ok(Device(isolation.0.open(&selector.0)?))
    }

    /// The same in this process, which the driver can then crash, corrupt or hold for ever.
    pub fn open_in_process(selector: &DeviceSelector) -> Result<Device> {
        Ok(Device(selector.0.open()?))
    }

    /// Does the work of an [`Isolation`]'s child, on standard input and output. It ends the process when the parent is
    /// done, and so returns only an error.
    pub fn serve() -> io::Result<()> {
        spirel_device::serve()
    }

    /// How many invocations its subgroups have, if it tells.
    pub fn subgroup_size(&self) -> Option<SubgroupSize> {
        self.0.description().subgroup_size.map(SubgroupSize)
    }

    /// Fails if `options` ask for another size of subgroup.
    fn check(&self, options: &RunOptions) -> Result<()> {
        let [asked, own] = [options.subgroup_size, self.subgroup_size()].map(|it| it.map(SubgroupSize::get));
        match asked.filter(|_| asked != own) {
            Some(asked) => {
                Err(Error::new("bad-argument", format!("the device cannot be given subgroups of {asked}"))
                    .with_help("leave out the subgroup size, which a device decides"))
            }
            None => Ok(()),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.description().fmt(f)
    }
}

impl Job {
    /// Runs it on `device`, unless the interpreter finds undefined behaviour in it. `warn` is called before the driver
    /// starts.
    pub fn run_on(&self, device: &mut Device, mut warn: impl FnMut(Warning)) -> Result<Outputs> {
        let options: &RunOptions = &self.runner.options;
        device.check(options)?;
        options.validate(self.program.words(), true)?;
        let asked = self.written.as_ref().and_then(|written| written.file.subgroup_size);
        let own = device.subgroup_size().map(SubgroupSize::get);
        if let Some((asked, actual)) = asked.zip(own).filter(|(asked, actual)| asked != actual) {
            warn(Warning(format!("the job asks for subgroups of {asked}, and the device's have {actual}")));
        }
        let subgroup_size = own.unwrap_or(self.interpreter.subgroup_size);
        let rehearsal = Interpreter { max_steps: REHEARSAL_STEPS, subgroup_size, ..self.interpreter };
        if !options.skip_validation
            && let Err(error) = rehearsal.watch(&self.program, &self.inputs, &mut self.runner.cancel())
        {
            if matches!(error.cause, Cause::Cancelled | Cause::Break) {
                return Err(error.diagnostic.into());
            } else if matches!(error.cause, Cause::UndefinedBehavior | Cause::OutOfBounds) {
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
    /// As [`compare_sources`](Self::compare_sources), but both modules run on `device`. So it can compare what
    /// the interpreter cannot run.
    pub fn compare_on(&self, original: &Source, variant: &Source, device: &mut Device) -> Result<Verdict> {
        device.check(&self.options)?;
        let subgroup_size = device.subgroup_size();
        let comparer = self.clone().trying_robust_jobs(device.0.description().is_robust);
        comparer.compare_with(original, variant, Some(&mut device.0), subgroup_size)
    }
}
