//! Lists devices, and opens the one that a user names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use spirel_core::{Diagnostic, Result};

use crate::{Audit, Device, Driver, opencl, vulkan};

/// A kind of driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Api {
    /// It runs shaders.
    Vulkan,
    /// It runs kernels.
    OpenCl,
}

/// A device that is installed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// Its own name.
    pub name: String,
    /// The name and version of its driver or platform.
    pub driver: String,
    /// The version of the API that it has.
    pub version: String,
    /// How many invocations a subgroup has, unless that depends on the module.
    pub subgroup_size: Option<u32>,
    /// Whether it can run a [robust](spirel_run::Job::robust) job.
    pub is_robust: bool,
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}; {}", self.name, self.driver, self.version)?;
        self.subgroup_size.map_or(Ok(()), |size| write!(f, "; subgroups of {size}"))
    }
}

impl Api {
    /// All of them.
    pub const ALL: [Api; 2] = [Api::Vulkan, Api::OpenCl];

    /// The name of the API in a [`Selector`].
    pub fn word(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::OpenCl => "opencl",
        }
    }

    /// Its devices that take SPIR-V. If there is none, the error says what to install.
    pub fn devices(self) -> Result<Vec<Description>> {
        match self {
            Self::Vulkan => vulkan::devices(),
            Self::OpenCl => opencl::devices(),
        }
    }
}

/// `API`, `API:INDEX` or `API:NAME`. A name is any part of the device's or its driver's, in any case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selector {
    api: Api,
    /// In lower case. It is empty for the first device.
    wanted: String,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Selector, Self::Err> {
        let text = text.to_lowercase();
        let (word, wanted) = text.split_once(':').unwrap_or((&text, ""));
        let api = Api::ALL.into_iter().find(|api| api.word() == word);
        let api = api.ok_or("write `vulkan` or `opencl`, and then perhaps `:` and a name or an index")?;
        Ok(Selector { api, wanted: wanted.into() })
    }
}

impl Selector {
    pub(crate) fn api(&self) -> Api {
        self.api
    }

    /// Opens the first device that it matches, in this process.
    pub fn open(&self) -> Result<Device> {
        self.open_under(None)
    }

    /// Opens the first matching device, under `audit` if it is a Vulkan device.
    pub fn open_under(&self, audit: Option<&Audit>) -> Result<Device> {
        let mut all = self.api.devices()?;
        let index = self.position(&all)?;
        let driver: Box<dyn Driver> = match self.api {
            Api::Vulkan => Box::new(vulkan::Driver::open(index, audit.cloned())?),
            Api::OpenCl => Box::new(opencl::Driver::open(index)?),
        };
        Ok(Device { description: all.swap_remove(index), driver })
    }

    fn position(&self, all: &[Description]) -> Result<usize> {
        let has_name = |device: &Description| {
            [&device.driver, &device.name].iter().any(|name| name.to_lowercase().contains(&self.wanted))
        };
        let found = match self.wanted.parse::<usize>() {
            Ok(index) => (index < all.len()).then_some(index),
            Err(_) => all.iter().position(has_name),
        };
        found.ok_or_else(|| {
            let api = self.api.word();
            let show = |(index, device): (usize, &Description)| {
                format!("{api}:{index} is {}, of {}", device.name, device.driver)
            };
            let known: Vec<String> = all.iter().enumerate().map(show).collect();
            Diagnostic::new("no-device", format!("no device matches `{api}:{}`", self.wanted))
                .with_help(known.join("; "))
        })
    }
}
