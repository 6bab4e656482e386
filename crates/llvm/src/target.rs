//! The target's properties, from the module's triple and data layout and from the user's options.

use spirel_core::grammar::{Capability, Decoration, Extension, Kind, Op};
use spirel_core::target::Api;
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result, Version};
use spirel_needs::Feature;

use crate::Options;
use crate::model::Module;

/// The newest version that both Intel's runtime and PoCL take.
pub const DEFAULT_VERSION: Version = Version::V1_4;

#[derive(Clone, Copy)]
pub struct Target {
    pub pointer_width: u32,
    /// The alignment in bytes of integers wider than 64 bits.
    pub max_int_align: u64,
    pub version: Version,
    pub features: spirel_needs::Target,
}

impl Target {
    /// The target of a module that is SPIR-V already, and so has no data layout to follow.
    pub fn of_options(options: &Options) -> Result<Target> {
        let env = options.target_env.unwrap_or_default();
        if matches!(env.api, Api::Vulkan | Api::OpenGl) {
            let error = Diagnostic::new("bad-target", format!("LLVM IR cannot be compiled for {}", env.name));
            return Err(
                error.with_help("the result is an OpenCL kernel: name an `opencl` or `spv` environment")
            );
        }
        let version = options.version.or(options.target_env.map(|env| env.spirv)).unwrap_or(DEFAULT_VERSION);
        env.check_version(version)?;
        let mut avoided = options.avoided_capabilities;
        avoided.insert(Capability::Shader);
        let features = spirel_needs::Target {
            env,
            version: Some(version),
            allowed: options.allowed_extensions,
            avoided,
        };
        Ok(Target { pointer_width: 64, max_int_align: 8, version, features })
    }

    pub fn new(module: &Module, options: &Options) -> Result<Target> {
        let target = Target::of_options(options)?;
        let pointer_width = pointer_width(module)?;
        Ok(Target { pointer_width, max_int_align: max_int_align(module, pointer_width)?, ..target })
    }

    pub fn allows(&self, extension: Extension) -> bool {
        self.features.allowed.contains(extension)
    }

    pub fn has_wrap_flags(&self) -> bool {
        self.features.can_express(Feature::Enumerant(Kind::Decoration, Decoration::NoSignedWrap.0))
    }

    /// Whether an atomic addition, minimum or maximum of floats may be one instruction rather than a loop.
    pub fn has_float_atomic(&self, op: Op, width: u32) -> bool {
        let capability = match (op == Op::AtomicFAddEXT, width) {
            (true, 32) => Capability::AtomicFloat32AddEXT,
            (true, _) => Capability::AtomicFloat64AddEXT,
            (false, 32) => Capability::AtomicFloat32MinMaxEXT,
            (false, _) => Capability::AtomicFloat64MinMaxEXT,
        };
        self.features.can_express(Feature::Capability(capability))
            && !self.features.avoided.contains(capability)
    }
}

fn pointer_width(module: &Module) -> Result<u32> {
    let architecture = module.triple.split('-').next().unwrap_or_default();
    let problem = match architecture.split_once("v1.").map_or(architecture, |versioned| versioned.0) {
        "spir" | "spirv32" => return Ok(32),
        "spir64" | "spirv64" => return Ok(64),
        "" => "the module states no target triple".to_owned(),
        _ => format!("the module is for the target `{}`", one_line(&module.triple)),
    };
    let error = Diagnostic::new("llvm-triple", problem).at(module.triple_location.clone());
    Err(error.with_help("compile for spir, spir64, spirv32 or spirv64, as with `clang --target=spirv64`"))
}

/// Refuses a data layout that OpenCL's devices do not have. Only that of wide integers is free.
fn max_int_align(module: &Module, pointer_width: u32) -> Result<u64> {
    let mut align = 8;
    // A layout that says nothing of `i64` aligns it to 4 bytes.
    let mut fits = module.layout.is_empty() || module.layout.contains("i64:");
    for entry in module.layout.split('-') {
        let fields = entry.get(1..).unwrap_or_default().split(':');
        let numbers: Vec<u32> = fields.map(|field| field.parse().unwrap_or(0)).collect();
        fits &= match (entry.chars().next(), &numbers[..]) {
            // Big-endian.
            (Some('E'), _) => false,
            (Some('p'), &[..=6, size, ..]) => size == pointer_width,
            (Some('i'), &[128, bits @ (64 | 128), ..]) => {
                align = u64::from(bits / 8);
                true
            }
            (Some('i' | 'f' | 'v'), &[size @ ..=1024, bits, ..]) => bits == size.next_power_of_two().max(8),
            _ => true,
        };
    }
    if !fits {
        let message = format!("the data layout `{}` is not that of OpenCL", one_line(&module.layout));
        return Err(Diagnostic::new("llvm-layout", message).at(module.layout_location.clone()));
    }
    Ok(align)
}
