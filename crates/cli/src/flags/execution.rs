//! The flags that `run`, `equiv` and `precision` share.

use std::time::Duration;

use spirel::{Device, DeviceSelector, Isolation, RunOptions, SubgroupSize};

use super::interest::seconds;
use crate::failure::Failure;
use crate::host;
use crate::input::Limits;

/// What is executed, and how.
#[derive(clap::Args)]
pub struct Choices {
    /// The entry point
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialisation constant, by name or id. It may be given several times
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_constant)]
    constant: Vec<(String, String)>,
    /// How many invocations a subgroup has: a power of two up to 64 [default: 32, and `equiv` tries others too]
    #[arg(long, value_name = "N")]
    subgroup_size: Option<SubgroupSize>,
    /// Do not validate the module
    #[arg(long)]
    skip_validation: bool,
}

/// What executes in place of the interpreter.
#[derive(clap::Args)]
pub struct Driver {
    /// Execute on a real driver: `vulkan` or `opencl`, perhaps with `:NAME` or `:INDEX` from `spirel devices`
    #[arg(long, value_name = "DEVICE", conflicts_with = "subgroup_size")]
    device: Option<DeviceSelector>,
    /// Stop the driver if it takes longer than this to compile and run one job [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "device")]
    timeout: Option<Duration>,
}

fn parse_constant(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

impl Choices {
    /// A device has its own size of subgroup.
    pub fn options(&self, limits: Limits, device: Option<&Device>) -> RunOptions {
        let mut options = RunOptions::default();
        options.entry.clone_from(&self.entry);
        options.constants.clone_from(&self.constant);
        options.subgroup_size = self.subgroup_size.or(device.and_then(Device::subgroup_size));
        options.skip_validation = self.skip_validation;
        options.max_id_bound = limits.max_id_bound;
        options
    }
}

impl Driver {
    /// The device, if one was asked for.
    pub fn open(&self) -> Result<Option<Device>, Failure> {
        let Some(selector) = &self.device else { return Ok(None) };
        let isolation =
            self.timeout.into_iter().fold(Isolation::spirel(host::own_path()?), Isolation::timeout);
        Ok(Some(Device::open(selector, &isolation).map_err(|error| error.in_file("--device"))?))
    }
}
