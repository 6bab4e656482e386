//! The flags that `run` and `equiv` share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_device::{Device, Selector};
use spirel_run::{Program, Setup};

use crate::failure::Failure;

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
    /// Execute on a real driver: `vulkan` or `opencl`, perhaps with `:NAME` or `:INDEX` from `spirel devices`
    #[arg(long, value_name = "DEVICE", conflicts_with = "subgroup_size")]
    device: Option<Selector>,
}

fn parse_constant(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

impl Choices {
    /// The device, if one was asked for.
    pub fn open_device(&self) -> Result<Option<Device>, Failure> {
        let opened = self.device.as_ref().map(Selector::open).transpose();
        opened.map_err(|error| Failure::new("--device", &[], &error))
    }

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
        let constants: Vec<_> = constants.chain(self.constant.iter().cloned()).collect();
        if !constants.is_empty() {
            let program = Program::new(binary, &setup)?;
            setup.constants = constants
                .iter()
                .map(|(name, value)| program.interface().constant(name, value))
                .collect::<Result<_>>()?;
        }
        Ok(setup)
    }
}
