//! The flags that `run`, `equiv` and `precision` share, and the checks that come before a module is executed.
//!
//! A driver trusts its input. One that runs on the processor shares our memory, so an invalid module or an access
//! out of bounds could crash Spirel, or change its results.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_device::{Device, Selector};
use spirel_run::{Cause, Executor, Interpreter, Job, Outcome, Program, Setup};

use crate::failure::Failure;
use crate::input::{Limits, Source};
use crate::{message, validate};

/// How far the interpreter follows a job that is meant for a device. It takes about a second.
const REHEARSAL_STEPS: u64 = 100_000_000;

/// What is executed, and how.
#[derive(clap::Args)]
pub struct Choices {
    /// The entry point
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialisation constant, by name or id. It may be given several times
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_constant)]
    constant: Vec<(String, String)>,
    /// How many invocations a subgroup has [default: 32]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = PossibleValuesParser::new(["4", "8", "16", "32", "64"]).try_map(|size| size.parse::<u32>()))]
    subgroup_size: Option<u32>,
    /// Do not validate the module
    #[arg(long)]
    skip_validation: bool,
}

/// What executes in place of the interpreter.
#[derive(clap::Args)]
pub struct Driver {
    /// Execute on a real driver: `vulkan` or `opencl`, perhaps with `:NAME` or `:INDEX` from `spirel devices`
    #[arg(long, value_name = "DEVICE", conflicts_with = "subgroup_size")]
    device: Option<Selector>,
}

fn parse_constant(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

impl Choices {
    /// Reads a module that is fit to be executed.
    pub fn read(&self, path: &Path, limits: Limits, device: Option<&Device>) -> Result<Source, Failure> {
        let source = Source::read(path, limits, None)?;
        let mut rules = spirel_val::Options::default();
        rules.limits.id_bound = limits.max_id_bound;
        // The interpreter gives a meaning to what HLSL front ends leave for legalisation, and drivers do not.
        rules.before_hlsl_legalization = device.is_none();
        let check = |binary: &Binary<'_>| {
            Ok(if self.skip_validation { Ok(()) } else { spirel_val::validate_binary(binary, &rules) })
        };
        match source.with_binary(check)? {
            Ok(()) => Ok(source),
            Err(errors) => Err(validate::invalid_input(&source, &source.words()?, &errors)),
        }
    }

    /// Runs a job on `device`, unless `interpreter` finds undefined behaviour in it.
    pub fn execute_on(
        &self,
        device: &mut Device,
        interpreter: Interpreter,
        source: &Source,
        program: &Program,
        job: &Job,
    ) -> Result<Outcome, Failure> {
        if !self.skip_validation
            && let Err(stop) =
                (Interpreter { max_steps: REHEARSAL_STEPS, ..interpreter }).execute(program, job)
        {
            if matches!(stop.cause, Cause::UndefinedBehavior | Cause::OutOfBounds) {
                let help =
                    "the interpreter found this; --skip-validation gives the job to the device all the same";
                return Err(source.failure(stop.diagnostic.with_help(help)));
            }
            message::warning(
                source.name(),
                &format!("the job was not fully checked for undefined behaviour: {stop}"),
            );
        }
        let mut outcome = device.execute(program, job).map_err(|stop| source.failure(stop.into()))?;
        outcome.drop_unchanged(job);
        Ok(outcome)
    }
}

impl Driver {
    /// The device, if one was asked for.
    pub fn open(&self) -> Result<Option<Device>, Failure> {
        let opened = self.device.as_ref().map(Selector::open).transpose();
        opened.map_err(|error| Failure::new("--device", &[], &error))
    }
}

impl Choices {
    /// The size of a subgroup, if the flags or the device fix one.
    pub fn subgroup_size(&self, device: Option<&Device>) -> Option<u32> {
        self.subgroup_size.or(device.and_then(|device| device.description().subgroup_size))
    }

    /// The flags, laid over what a job file chose.
    pub fn setup(
        &self,
        binary: &Binary<'_>,
        mut setup: Setup,
        constants: impl Iterator<Item = (String, String)>,
    ) -> Result<Setup> {
        if self.entry.is_some() {
            (setup.entry, setup.stage) = (self.entry.clone(), None);
        }
        setup.with_constants(binary, constants.chain(self.constant.iter().cloned()))
    }
}
