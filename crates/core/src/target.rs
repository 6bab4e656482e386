//! SPIR-V versions, and the environments that consume modules.

use std::fmt;
use std::str::FromStr;

use crate::Diagnostic;

/// A version of SPIR-V, or of a client API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
}

#[allow(missing_docs)]
impl Version {
    pub const V1_0: Self = Self::new(1, 0);
    pub const V1_1: Self = Self::new(1, 1);
    pub const V1_2: Self = Self::new(1, 2);
    pub const V1_3: Self = Self::new(1, 3);
    pub const V1_4: Self = Self::new(1, 4);
    pub const V1_5: Self = Self::new(1, 5);
    pub const V1_6: Self = Self::new(1, 6);
    pub const LATEST: Self = Self::V1_6;

    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Reads the version word of a module's header.
    pub const fn from_word(word: u32) -> Self {
        Self::new((word >> 16) as u8, (word >> 8) as u8)
    }

    /// The version word of a module's header.
    pub const fn word(self) -> u32 {
        (self.major as u32) << 16 | (self.minor as u32) << 8
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A family of environments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// No client API: only the SPIR-V specification applies.
    Universal,
    /// Vulkan.
    Vulkan,
    /// OpenCL's full profile.
    OpenCl,
    /// OpenCL's embedded profile.
    OpenClEmbedded,
    /// OpenGL.
    OpenGl,
}

/// What will consume a module, as `--target-env` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetEnv {
    /// The name on the command line.
    pub name: &'static str,
    /// The client API.
    pub api: Api,
    /// The version of that API.
    pub api_version: Version,
    /// The newest SPIR-V that it takes.
    pub spirv: Version,
}

const fn env(name: &'static str, api: Api, (major, minor): (u8, u8), spirv: Version) -> TargetEnv {
    TargetEnv { name, api, api_version: Version::new(major, minor), spirv }
}

impl TargetEnv {
    /// Every environment. The first is the default.
    pub const ALL: &[TargetEnv] = &[
        env("spv1.6", Api::Universal, (1, 6), Version::V1_6),
        env("spv1.5", Api::Universal, (1, 5), Version::V1_5),
        env("spv1.4", Api::Universal, (1, 4), Version::V1_4),
        env("spv1.3", Api::Universal, (1, 3), Version::V1_3),
        env("spv1.2", Api::Universal, (1, 2), Version::V1_2),
        env("spv1.1", Api::Universal, (1, 1), Version::V1_1),
        env("spv1.0", Api::Universal, (1, 0), Version::V1_0),
        env("vulkan1.0", Api::Vulkan, (1, 0), Version::V1_0),
        env("vulkan1.1", Api::Vulkan, (1, 1), Version::V1_3),
        env("vulkan1.1spv1.4", Api::Vulkan, (1, 1), Version::V1_4),
        env("vulkan1.2", Api::Vulkan, (1, 2), Version::V1_5),
        env("vulkan1.3", Api::Vulkan, (1, 3), Version::V1_6),
        env("vulkan1.4", Api::Vulkan, (1, 4), Version::V1_6),
        env("opencl1.2", Api::OpenCl, (1, 2), Version::V1_0),
        env("opencl1.2embedded", Api::OpenClEmbedded, (1, 2), Version::V1_0),
        env("opencl2.0", Api::OpenCl, (2, 0), Version::V1_0),
        env("opencl2.0embedded", Api::OpenClEmbedded, (2, 0), Version::V1_0),
        env("opencl2.1", Api::OpenCl, (2, 1), Version::V1_0),
        env("opencl2.1embedded", Api::OpenClEmbedded, (2, 1), Version::V1_0),
        env("opencl2.2", Api::OpenCl, (2, 2), Version::V1_2),
        env("opencl2.2embedded", Api::OpenClEmbedded, (2, 2), Version::V1_2),
        env("opencl3.0", Api::OpenCl, (3, 0), Version::V1_6),
        env("opencl3.0embedded", Api::OpenClEmbedded, (3, 0), Version::V1_6),
        env("opengl4.0", Api::OpenGl, (4, 0), Version::V1_0),
        env("opengl4.1", Api::OpenGl, (4, 1), Version::V1_0),
        env("opengl4.2", Api::OpenGl, (4, 2), Version::V1_0),
        env("opengl4.3", Api::OpenGl, (4, 3), Version::V1_0),
        env("opengl4.5", Api::OpenGl, (4, 5), Version::V1_0),
    ];

    /// Checks that it takes a module of this `version`.
    pub fn check_version(self, version: Version) -> Result<(), Diagnostic> {
        if version <= self.spirv {
            return Ok(());
        }
        let message = format!("the module is SPIR-V {version}, but {self} takes at most {}", self.spirv);
        Err(Diagnostic::new("wrong-version", message))
    }
}

impl Default for TargetEnv {
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl FromStr for TargetEnv {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        Self::ALL.iter().copied().find(|env| env.name == name).ok_or_else(|| {
            let names: Vec<&str> = Self::ALL.iter().map(|env| env.name).collect();
            Diagnostic::new("unknown-target-env", format!("unknown target environment `{name}`"))
                .with_help(format!("the environments are {}", names.join(", ")))
        })
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
